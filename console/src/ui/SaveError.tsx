import { Refusal } from "../api/client";
import type { Typed } from "./Form";
import { Failure, Notice } from "./states";

/** What the server is to check first, as far as the button that sent the form has not waived it. */
export function checks(typed: Typed, seen: number, latest: number) {
  const waived = typed("waive");
  return { seen: waived ? latest : seen, warn: waived !== "warning" };
}

/** Why a form was not saved, with a button that saves it all the same where that can be done. */
export function Objection(props: {
  of: { error: Error | null };
  isStale: boolean;
  onMerge?: () => void;
}) {
  const { error } = props.of;
  const status = error instanceof Refusal ? error.status : undefined;
  const isConflict = status === 409 && props.isStale;
  if (!error || !(isConflict || status === 428)) return <Failure of={props.of} />;
  return (
    <Notice tone="warn">
      <p>{isConflict ? `${error.message}. What you typed is still here.` : error.message}</p>
      {isConflict && props.onMerge ? (
        <button type="button" className="button" onClick={props.onMerge}>
          Take in their changes, and keep mine
        </button>
      ) : (
        <button className="button" name="waive" value={isConflict ? "conflict" : "warning"}>
          {isConflict ? "Replace theirs with mine" : "Change it anyway"}
        </button>
      )}
    </Notice>
  );
}
