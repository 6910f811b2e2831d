import type { ReactNode } from "react";
import type { Schemas } from "../api/client";
import { labelled } from "../api/labels";
import { Badge, type Look, type Tone, VERDICTS } from "../ui/badges";

export function Banner(props: {
  look: Look;
  tags?: ReactNode;
  reason: string;
  nextStep?: string | null;
  children?: ReactNode;
}) {
  const { look } = props;
  return (
    <section className={`banner ${look.tone}`} aria-label="Verdict">
      <div className="banner-main">
        <look.Icon />
        <div>
          <div className="row">
            <h2>{look.label}</h2>
            {props.tags}
          </div>
          <p>{labelled(props.reason)}</p>
          {props.nextStep && (
            <p className="next">
              <strong>To decide:</strong> {labelled(props.nextStep)}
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
      look={VERDICTS[verdict]}
      reason={view.reason}
      nextStep={next_step}
      tags={
        <>
          <Badge>{confidence} confidence</Badge>
          {view.advisory?.exploited && <Badge tone="danger">Known to be exploited</Badge>}
        </>
      }
    >
      <Ladder of={view.assessment} />
    </Banner>
  );
}

type Rung = [answer: string, tone: Tone];

/** The three facts that an Affected verdict takes. */
export function Ladder({ of }: { of: Schemas["Conclusion"] }) {
  const rungs = {
    Installed: installed(of),
    "In the affected range": inRange(of),
    "Reached from shipped code": reached(of),
  };
  return (
    <dl className="ladder">
      {Object.entries(rungs).map(([question, [answer, tone]]) => (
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

function installed({ copies: [copy], verdict }: Schemas["Conclusion"]): Rung {
  if (!copy) return verdict === "Not Affected" ? ["No", "good"] : ["Not seen", "neutral"];
  const how = [copy.direct ? "direct" : "transitive", copy.scope === "development" && copy.scope];
  const label = `${copy.package} ${copy.version ?? copy.declared ?? ""}`;
  return [`Yes: ${label}, ${how.filter(Boolean).join(", ")}`, "danger"];
}

function inRange({ copies: [copy], version_analysis }: Schemas["Conclusion"]): Rung {
  if (!copy) return ["No version to compare", "neutral"];
  if (copy.in_range == null) return ["Unknown", "warn"];
  const ranges = version_analysis.affected_ranges_summary;
  if (!copy.in_range) return ["No", "good"];
  return [ranges.length === 1 ? `Yes: ${ranges.join()}` : "Yes", "danger"];
}

function reached({ call_path, code_coverage, rule }: Schemas["Conclusion"]): Rung {
  if (call_path)
    return call_path.resolved ? ["Yes, by resolved calls", "danger"] : ["Possibly", "warn"];
  if (rule === "development_only") return ["No: only development uses it", "good"];
  if (!code_coverage.searched) return ["Not searched", "neutral"];
  return code_coverage.gaps.length ? ["Unknown: a gap could hide a path", "warn"] : ["No", "good"];
}
