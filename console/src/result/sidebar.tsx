import { ArrowRight } from "lucide-react";
import type { Schemas } from "../api/client";
import { Card, Facts } from "../ui/Page";
import { scoreTone } from "../ui/badges";
import { ExternalLink } from "../ui/format";
import { BulletList } from "./evidence";

interface Props {
  view: Schemas["View"];
}

export function Fix({ view }: Props) {
  const [copy] = view.assessment.copies;
  if (!copy?.fix) return null;
  const isCleared = view.assessment.verdict === "Not Affected";
  return (
    <Card title="Fix" aside={isCleared && <small>Not urgent</small>}>
      {copy.version && copy.fixed_version && (
        <div className="change">
          <code className="danger">{copy.version}</code>
          <ArrowRight aria-label="to" role="img" />
          <code className="good">{copy.fixed_version}</code>
        </div>
      )}
      <p>{copy.fix}</p>
    </Card>
  );
}

export function Cvss({ view }: Props) {
  const cvss = view.assessment.adjusted_cvss;
  if (!cvss) return null;
  const published = new Set(cvss.original_vector.split("/"));
  const scores = { Before: cvss.original_score, "With this evidence": cvss.adjusted_score };
  return (
    <Card title="CVSS" aside={<small>Version {cvss.version}</small>}>
      <dl className="figures">
        {Object.entries(scores).map(([label, score]) => (
          <div key={label} className={scoreTone(score)}>
            <dt>{label}</dt>
            <dd>
              {score.toFixed(1)}
              <span className="gauge">
                <span style={{ width: `${score * 10}%` }} />
              </span>
            </dd>
          </div>
        ))}
      </dl>
      <code className="vector">
        {cvss.adjusted_vector.split("/").map((metric, index) => (
          <span key={metric}>
            {index > 0 && "/"}
            {published.has(metric) ? metric : <ins>{metric}</ins>}
          </span>
        ))}
      </code>
      <BulletList of={cvss.reasons} />
    </Card>
  );
}

export function About({ view }: Props) {
  const { advisory, assessment } = view;
  const epss = advisory?.epss;
  return (
    <Card title="Advisory and source">
      <Facts
        of={{
          "Also known as": advisory?.aliases.join(", "),
          Weakness: assessment.cwe_ids.join(", "),
          Affects: assessment.version_analysis.affected_ranges_summary.join("; "),
          EPSS: epss != null && `${(epss * 100).toFixed(2)}% in 30 days`,
          Source: view.origin ?? "Not read",
          Commit: view.commit && <code title={view.commit}>{view.commit.slice(0, 12)}</code>,
        }}
      />
      {advisory?.details && (
        <details>
          <summary>Description</summary>
          <p className="prose">{advisory.details}</p>
        </details>
      )}
      {advisory && advisory.references.length > 0 && (
        <details>
          <summary>References</summary>
          <ul className="points">
            {advisory.references.map((to) => (
              <li key={to}>
                <ExternalLink to={to} />
              </li>
            ))}
          </ul>
        </details>
      )}
    </Card>
  );
}
