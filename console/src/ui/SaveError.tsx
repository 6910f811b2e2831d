import { ApiError } from "../api/client";
import type { FieldReader } from "./Form";
import { ErrorNotice, Notice } from "./states";

/** The `seen` and `warn` parameters of a save. The `waive` button of `SaveError` relaxes them. */
export function saveGuards(field: FieldReader, seen: number, latest: number) {
  const waived = field("waive");
  return { seen: waived ? latest : seen, warn: waived !== "warning" };
}

/** Shows why a save failed. For a conflict or a warning, it offers a button to save anyway. */
export function SaveError(props: {
  of: { error: Error | null };
  isStale: boolean;
  onMerge?: () => void;
}) {
  const { error } = props.of;
  const status = error instanceof ApiError ? error.status : undefined;
  const isConflict = status === 409 && props.isStale;
  if (!error || !(isConflict || status === 428)) return <ErrorNotice of={props.of} />;
  return (
    <Notice tone="warn">
      <p>{isConflict ? `${error.message}. What you typed is still here.` : error.message}</p>
      {isConflict && props.onMerge ? (
        <button type="button" className="button" onClick={props.onMerge}>
          Merge their changes with mine
        </button>
      ) : (
        <button className="button" name="waive" value={isConflict ? "conflict" : "warning"}>
          {isConflict ? "Replace theirs with mine" : "Change it anyway"}
        </button>
      )}
    </Notice>
  );
}
