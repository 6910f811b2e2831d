import { useId } from "react";
import { useService } from "../api/service";
import { Field } from "../ui/Form";
import { Notice } from "../ui/states";

const WHOLE_COMMIT = { pattern: "\\s*[0-9a-fA-F]{40}\\s*", title: "40 hexadecimal digits" };

/** Which code to read: the fields `component`, `folder` and `commit`. */
export function SourceFields(props: {
  optional?: boolean;
  /** Whether the commit field also accepts a branch or a tag. */
  anyRevision?: boolean;
  defaults?: Partial<Record<"component" | "folder" | "commit", string | null>>;
}) {
  const configuration = useService().data?.configuration;
  const list = useId();
  const repositories = configuration?.repositories;
  const readsFolders = configuration?.features.focus_path;
  return (
    <>
      {repositories?.problem && <Notice tone="warn">{repositories.problem}</Notice>}
      <Field
        label="Component"
        optional={props.optional}
        hint={`A repository in repos.yaml${readsFolders ? ", or any name for the folder below" : ""}.`}
      >
        <input
          name="component"
          list={list}
          required={!props.optional}
          autoComplete="off"
          defaultValue={props.defaults?.component ?? ""}
        />
      </Field>
      <datalist id={list}>
        {[...(repositories?.components ?? []), ...(repositories?.aliases ?? [])].map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
      <div className="pair">
        {readsFolders && (
          <Field label="Folder" optional hint="An absolute path on the server.">
            <input name="folder" defaultValue={props.defaults?.folder ?? ""} />
          </Field>
        )}
        <Field
          label={props.anyRevision ? "Commit, branch or tag" : "Commit"}
          optional
          hint="Leave blank for the default branch."
        >
          <input
            name="commit"
            {...(!props.anyRevision && WHOLE_COMMIT)}
            defaultValue={props.defaults?.commit ?? ""}
          />
        </Field>
      </div>
    </>
  );
}
