import { FileCode, FolderGit2, Package } from "lucide-react";
import type { Schemas } from "../api/client";
import { Card } from "../ui/Page";
import { useUrlState } from "../ui/urlState";
import { Badge } from "../ui/badges";
import { moveFocus } from "../ui/keyboard";
import { Notice } from "../ui/states";
import { countOf, fileAndLine } from "../ui/format";
import { Code } from "./Code";

type Hop = Schemas["Hop"];

const RESOLVED: Record<string, string | undefined> = {
  call: "calls",
  import: "imports",
  implicit: "runs through a property or decorator",
  callback: "passes a callback",
  framework: "calls through the framework",
};
const POSSIBLE: Record<string, string | undefined> = {
  same_name: "may call, by name alone",
  escapes: "passes on as a value",
  computed: "may pick by a computed name",
  special: "may call when it prints, compares or converts an object",
};

export function CallPath({ view, path }: { view: Schemas["View"]; path: Schemas["CallPath"] }) {
  const { hops, resolved } = path;
  // Open the last hop in the project's own code, since that is the call the reader can change.
  const lastOwnHop = Math.max(
    hops.findLastIndex((hop) => !hop.package),
    0,
  );
  const [chosen, choose] = useUrlState("hop", String(lastOwnHop + 1));
  const open = hops[Number(chosen) - 1] ? Number(chosen) - 1 : lastOwnHop;
  const omitted = view.assessment.omitted.hops;
  const knowsFunction = view.assessment.vulnerable_functions.length > 0;
  return (
    <Card
      title="Call path"
      className="flush"
      aside={
        <div className="row">
          <small>
            {countOf(hops.length + omitted, "step")} from {view.entry}
            {omitted > 0 && `; ${omitted} in the middle are left out`}
          </small>
          <Badge tone={resolved ? "danger" : "warn"}>
            {resolved ? "Every call resolved" : "Possible, not proved"}
          </Badge>
        </div>
      }
    >
      <div className={`path ${resolved ? "danger" : "warn"}`}>
        <div
          className="lanes"
          onKeyDown={(event) => {
            const next = moveFocus(event.key, [...event.currentTarget.querySelectorAll("button")]);
            if (next) event.preventDefault();
            next?.click();
          }}
        >
          {lanes(hops).map(({ start, members }) => (
            <div key={start} className="lane">
              <h3>
                {members[0]?.package ? <Package /> : <FolderGit2 />}
                <span className="clip">{members[0]?.package ?? view.component}</span>
                {!members[0]?.package && <small>your code</small>}
              </h3>
              <ol start={start + 1}>
                {members.map((hop, offset) => {
                  const index = start + offset;
                  const isLast = index === hops.length - 1;
                  return (
                    <li key={index} className={POSSIBLE[hop.link ?? ""] && "possible"}>
                      <button aria-current={index === open} onClick={() => choose(`${index + 1}`)}>
                        <span className={isLast ? "node end" : "node"}>{index + 1}</span>
                        <span className="hop-name">
                          <code>{hop.function}</code>
                          {index === 0 && <Badge tone="info">Entry</Badge>}
                          {isLast && knowsFunction && (
                            <Badge tone={resolved ? "danger" : "warn"}>Vulnerable</Badge>
                          )}
                        </span>
                        <small>
                          {[fileAndLine(hop.file, hop.line), linkLabel(hop)]
                            .filter(Boolean)
                            .join(" · ")}
                        </small>
                      </button>
                    </li>
                  );
                })}
              </ol>
            </div>
          ))}
        </div>
        {hops[open] && <HopSource hop={hops[open]} excerpt={view.excerpts[open]} />}
      </div>
    </Card>
  );
}

function linkLabel({ link }: Hop) {
  return link && (RESOLVED[link] ?? POSSIBLE[link]);
}

/** Groups consecutive hops that are in the same package. */
function lanes(hops: Hop[]) {
  const starts = [...hops.keys()].filter(
    (index) => index === 0 || hops[index]?.package !== hops[index - 1]?.package,
  );
  return starts.map((start, at) => ({ start, members: hops.slice(start, starts[at + 1]) }));
}

function HopSource({ hop, excerpt }: { hop: Hop; excerpt?: Schemas["SourceExcerpt"] | null }) {
  const lines = excerpt?.lines ?? (hop.code ? [hop.code] : undefined);
  return (
    <div className="hop-source">
      <figure aria-label="Source of the chosen step">
        <figcaption>
          <FileCode />
          <code>{fileAndLine(hop.file, hop.line) || hop.function}</code>
          {hop.package && <small>{hop.package}</small>}
        </figcaption>
        {lines ? (
          <Code
            file={hop.file ?? ""}
            lines={lines}
            first={excerpt?.first_line ?? hop.line ?? 1}
            marked={hop.line ?? undefined}
          />
        ) : (
          <p className="muted">
            No source is available for this step: the package is compiled, or was not downloaded.
          </p>
        )}
        {hop.doubts.map((doubt) => (
          <Notice key={doubt} tone="warn">
            Uncertain: {doubt}.
          </Notice>
        ))}
      </figure>
    </div>
  );
}
