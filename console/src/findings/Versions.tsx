import type { Schemas } from "../api/client";
import { Card, Facts } from "../ui/Page";
import { Time, capitalize, humanize } from "../ui/format";
import { textSections } from "./FindingFields";

type Content = Schemas["FindingContent"];

function fieldsOf(content: Content): Record<string, string> {
  return {
    Title: content.title,
    Severity: capitalize(content.severity),
    "Advisory ids": content.vuln_ids.join(", "),
    Package: [content.package?.name, content.package?.version].filter(Boolean).join(" "),
    CVSS: [content.cvss?.score, content.cvss?.vector].filter((it) => it != null).join(" "),
    "ATT&CK techniques": content.attack?.techniques.join(", ") ?? "",
    CWEs: content.cwes.map((cwe) => `CWE-${cwe}`).join(", "),
    Locations: content.locations.join("\n"),
    ...Object.fromEntries(textSections(content)),
  };
}

/** Shows every field of a version, with the previous values struck out. */
function VersionDiff({ now, before }: { now: Content; before: Content }) {
  const [fields, earlier] = [fieldsOf(now), fieldsOf(before)];
  const shown = Object.keys({ ...fields, ...earlier }).map((label) => {
    const [text = "", old = ""] = [fields[label], earlier[label]];
    const changed = (
      <span className="prose">
        {old && <del>{old}</del>} {text && <ins>{text}</ins>}
      </span>
    );
    return [label, text === old ? text && <span className="prose">{text}</span> : changed] as const;
  });
  return <Facts of={Object.fromEntries(shown)} />;
}

export function Versions({ of }: { of: Schemas["FindingVersion"][] }) {
  return (
    <Card title="Versions">
      <ol className="timeline">
        {of.toReversed().map(({ number, origin, actor, at, content }) => (
          <li key={number}>
            <details>
              <summary>
                Version {number}: {humanize(origin).toLowerCase()}
              </summary>
              <VersionDiff now={content} before={of[number - 2]?.content ?? content} />
            </details>
            <small>
              {actor} · <Time at={at} />
            </small>
          </li>
        ))}
      </ol>
    </Card>
  );
}
