import type { ReactNode } from "react";
import type { Schemas } from "../api/client";
import { withUiLabels } from "../api/labels";
import { Badge, type StatusStyle, type Tone, VERDICTS } from "../ui/badges";

export function Banner(props: {
  status: StatusStyle;
  tags?: ReactNode;
  reason: string;
  nextStep?: string | null;
  children?: ReactNode;
}) {
  const { status } = props;
  return (
    <section className={`banner ${status.tone}`} aria-label="Verdict">
      <div className="banner-main">
        <status.Icon />
        <div>
          <div className="row">
            <h2>{status.label}</h2>
            {props.tags}
          </div>
          <p>{withUiLabels(props.reason)}</p>
          {props.nextStep && (
            <p className="next">
              <strong>To decide:</strong> {withUiLabels(props.nextStep)}
            </p>
          )}
        </div>
      </div>
      {props.children}
    </section>
  );
}

export function Verdict({ view }: { view: Schemas["View"] }) {
  const { verdict, confidence, next_step } = view.assessment;
  return (
    <Banner
      status={VERDICTS[verdict]}
      reason={view.reason}
      nextStep={next_step}
      tags={
        <>
          <Badge>{confidence} confidence</Badge>
          {view.advisory?.exploited && <Badge tone="danger">Known to be exploited</Badge>}
        </>
      }
    >
      <KeyFacts of={view.assessment} />
    </Banner>
  );
}

type Fact = [answer: string, tone: Tone];

/** The three facts that an Affected verdict requires. */
export function KeyFacts({ of }: { of: Schemas["Conclusion"] }) {
  const facts = {
    Installed: installed(of),
    "In the affected range": inRange(of),
    "Reached from shipped code": reached(of),
  };
  return (
    <dl className="key-facts">
      {Object.entries(facts).map(([question, [answer, tone]]) => (
        <div key={question}>
          <dt>{question}</dt>
          <dd>
            <span className={`dot ${tone}`} /> {answer}
          </dd>
        </div>
      ))}
    </dl>
  );
}

function installed({ copies: [copy], verdict }: Schemas["Conclusion"]): Fact {
  if (!copy) return verdict === "Not Affected" ? ["No", "good"] : ["Not seen", "neutral"];
  const how = [copy.direct ? "direct" : "transitive", copy.scope === "development" && copy.scope];
  const label = `${copy.package} ${copy.version ?? copy.declared ?? ""}`;
  return [`Yes: ${label}, ${how.filter(Boolean).join(", ")}`, "danger"];
}

function inRange({ copies: [copy], version_analysis }: Schemas["Conclusion"]): Fact {
  if (!copy) return ["No version to compare", "neutral"];
  if (copy.in_range == null) return ["Unknown", "warn"];
  const ranges = version_analysis.affected_ranges_summary;
  if (!copy.in_range) return ["No", "good"];
  return [ranges.length === 1 ? `Yes: ${ranges.join()}` : "Yes", "danger"];
}

function reached({ call_path, code_coverage, rule }: Schemas["Conclusion"]): Fact {
  if (call_path)
    return call_path.resolved ? ["Yes, by resolved calls", "danger"] : ["Possibly", "warn"];
  if (rule === "development_only") return ["No: only development uses it", "good"];
  if (!code_coverage.searched) return ["Not searched", "neutral"];
  return code_coverage.gaps.length ? ["Unknown: a gap could hide a path", "warn"] : ["No", "good"];
}
