import { ArrowRight } from "lucide-react";
import { Fragment } from "react";
import type { Schemas } from "../api/client";
import { withUiLabels } from "../api/labels";
import { Card } from "../ui/Page";
import { Badge, StatusBadge, VERDICTS } from "../ui/badges";
import { capitalize, countOf, fileAndLine } from "../ui/format";

interface Props {
  view: Schemas["View"];
}

/** What was searched and assumed when no call path was found. */
export function Search({ view }: Props) {
  const { entry_points, files, functions, packages, assumptions } = view.assessment.code_coverage;
  if (!view.searched) return null;
  const figures = { "Entry points": entry_points, Files: files, Functions: functions };
  return (
    <Card title="No call path was found">
      <dl className="figures">
        {Object.entries(figures).map(([label, number]) => (
          <div key={label}>
            <dt>{label} searched</dt>
            <dd>{number.toLocaleString("en")}</dd>
          </div>
        ))}
      </dl>
      {packages.length > 0 && <p className="muted">With the source of {packages.join(", ")}.</p>}
      {assumptions.length > 0 && <h3>The search assumes</h3>}
      <BulletList of={assumptions} />
    </Card>
  );
}

export function BulletList({ of }: { of: string[] }) {
  if (!of.length) return null;
  return (
    <ul className="points">
      {of.map((point, index) => (
        <li key={index}>{point}</li>
      ))}
    </ul>
  );
}

export function Functions({ view }: Props) {
  const { vulnerable_functions: functions, omitted } = view.assessment;
  if (!functions.length) return null;
  const item = (target: Schemas["VulnerableFunction"], index: number) => (
    <li key={index}>
      <div className="row">
        <code>{target.name}</code>
        <small>{fileAndLine(target.file, target.line)}</small>
        {!target.certain && <Badge tone="warn">May not hold the flaw</Badge>}
      </div>
      <small>{capitalize(target.sources.join("; "))}</small>
    </li>
  );
  return (
    <Card title="Vulnerable functions">
      <ul className="items">{functions.slice(0, 4).map(item)}</ul>
      {functions.length > 4 && (
        <details>
          <summary>{functions.length - 4 + omitted.vulnerable_functions} more</summary>
          <ul className="items">{functions.slice(4).map(item)}</ul>
        </details>
      )}
    </Card>
  );
}

export function Copies({ view }: Props) {
  const { copies } = view.assessment;
  if (!copies.length) return null;
  return (
    <Card
      title="Dependency chain"
      aside={<small>{countOf(copies.length, "installed copy", "installed copies")}</small>}
    >
      <ul className="items">
        {copies.map((copy, index) => (
          <li key={index}>
            {chainsOf(copy).map((chain, at) => (
              <div key={at} className={`chain ${VERDICTS[copy.verdict].tone}`}>
                <code>{copy.project || view.component}</code>
                {chain.map((link, position) => (
                  <Fragment key={position}>
                    <ArrowRight aria-label="depends on" role="img" />
                    <code>{link}</code>
                  </Fragment>
                ))}
              </div>
            ))}
            <small>
              {copy.attributed_to
                ? `According to ${copy.attributed_to}; the tree does not show it`
                : `${copy.ecosystem}, ${copy.scope}, at ${copy.listed_at.join(", ")}`}
            </small>
            {copies.length > 1 && (
              <p>
                <StatusBadge status={VERDICTS[copy.verdict]} /> {copy.reason}
              </p>
            )}
          </li>
        ))}
      </ul>
    </Card>
  );
}

function chainsOf(copy: Schemas["InstalledCopy"]): string[][] {
  const label = `${copy.package} ${copy.version ?? copy.declared ?? ""}`;
  return copy.chains.length ? copy.chains : [copy.direct ? [label] : ["…", label]];
}

export function Gaps({ gaps, title = "Gaps" }: { gaps: Schemas["Gap"][]; title?: string }) {
  if (!gaps.length) return null;
  const harmless = gaps.filter((gap) => !gap.blocking);
  const list = (some: Schemas["Gap"][]) =>
    some.length > 0 && (
      <ul className="items">
        {some.map((gap, index) => (
          <li key={index}>
            <p>
              <code>{gap.subject}</code>: {withUiLabels(gap.cause)}
            </p>
            <p className="remedy">
              <ArrowRight /> {capitalize(withUiLabels(gap.remedy))}
            </p>
          </li>
        ))}
      </ul>
    );
  const blocking = gaps.length - harmless.length;
  return (
    <Card title={title} aside={blocking > 0 && <Badge tone="warn">{blocking} blocking</Badge>}>
      {list(gaps.filter((gap) => gap.blocking))}
      {harmless.length > 0 && (
        <details>
          <summary>{countOf(harmless.length, "gap")} that cannot change the verdict</summary>
          {list(harmless)}
        </details>
      )}
    </Card>
  );
}

export function Releases({ view }: Props) {
  const { checked_versions: rows, affected_ranges_summary: ranges } =
    view.assessment.version_analysis;
  if (!rows.length) return null;
  return (
    <Card
      title="Releases"
      className="flush"
      aside={ranges.length > 0 && <small>Affected: {ranges.join("; ")}</small>}
    >
      <div className="scroll" tabIndex={0} role="group" aria-label="Releases that were checked">
        <table>
          <thead>
            <tr>
              <th>Release</th>
              <th>Installs</th>
              <th>Version</th>
            </tr>
          </thead>
          <tbody>
            {rows.map((row, index) => (
              <tr key={index}>
                <td>
                  {row.ref_type === "worktree" ? (
                    "As assessed"
                  ) : (
                    <>
                      <code>{row.ref}</code> <small>{row.ref_type}</small>
                    </>
                  )}
                </td>
                <td className="muted">{row.notes}</td>
                <td>
                  {row.affected == null && <Badge>Unknown</Badge>}
                  {row.affected === true && <Badge tone="danger">In range</Badge>}
                  {row.affected === false && <Badge tone="good">Not in range</Badge>}
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </Card>
  );
}
