import type { Schemas } from "../api/client";
import { Card } from "../ui/Page";
import { fileAndLine } from "../ui/format";
import { Code } from "./Code";

/** The flaw's conditions, its code and its fix. */
export function Flaw({ view }: { view: Schemas["View"] }) {
  const { flaw } = view.assessment;
  if (!flaw) return null;
  const { conditions, code, commits, commit_failure, diff } = flaw;
  if (!(conditions.length || code || commits.length || commit_failure || diff.length)) return null;
  return (
    <Card title="The flaw and its fix">
      <ul className="items">
        {conditions.map((condition) => (
          <li key={condition}>Only if {condition}.</li>
        ))}
        {code && (
          <li>
            <div className="row">
              <code>{code.function}</code>
              <small>{fileAndLine(code.file, code.first_line)}</small>
            </div>
            <Code file={code.file} lines={code.lines} first={code.first_line} />
          </li>
        )}
        {commits.map(({ id, url, subject }) => (
          <li key={id}>
            <a href={url.startsWith("https://") ? url : undefined} target="_blank" rel="noreferrer">
              <code>{id.slice(0, 12)}</code>
            </a>{" "}
            {subject}
          </li>
        ))}
        {commit_failure && <li className="muted">{commit_failure}</li>}
        {diff.map(({ file, lines }) => (
          <li key={file}>
            <small>
              {file}, {commits.length ? "in the fix" : "in the fixed release"}
            </small>
            <Diff lines={lines} />
          </li>
        ))}
      </ul>
    </Card>
  );
}

function Diff({ lines }: { lines: string[] }) {
  return (
    <pre className="diff">
      {lines.map((line, index) => {
        const Line = line.startsWith("+") ? "ins" : line.startsWith("-") ? "del" : "span";
        return <Line key={index}>{line}</Line>;
      })}
    </pre>
  );
}
