import { CircleDashed } from "lucide-react";
import { Link } from "react-router";
import type { Schemas } from "../api/client";
import { ResultDetails } from "../result/ResultDetails";
import { Banner, KeyFacts } from "../result/Verdict";
import { VexMenu } from "../reports/VexMenu";
import { Card } from "../ui/Page";
import { CopyButton } from "../ui/actions";
import { Badge } from "../ui/badges";
import { Empty, Loaded, Notice } from "../ui/states";
import { humanize } from "../ui/format";
import { Decision } from "./Decision";
import { SessionCitations } from "./Session";
import { Timeline } from "./Timeline";
import { OUTCOMES } from "./statusBadges";
import { useRetestResult, useStageFinding } from "./queries";

export function Verdict() {
  const finding = useStageFinding();
  const { result, decision } = finding;
  const retest = finding.retests.findLast(
    (retest) => retest.result && !retest.outdated && !retest.failed,
  );
  const proof = useRetestResult(retest);
  const view = proof.data;
  return (
    <>
      {decision && (
        <Banner
          status={OUTCOMES[decision.verdict]}
          reason={decision.reason}
          tags={
            <>
              <Badge>Decided by {decision.actor}</Badge>
              {decision.justification && <Badge>{humanize(decision.justification)}</Badge>}
            </>
          }
        />
      )}
      {result && decision && (
        <Notice>
          The retest said <strong>{OUTCOMES[result.verdict].label}</strong>: {result.reason}
        </Notice>
      )}
      {result && !decision && (
        <Banner
          status={OUTCOMES[result.verdict]}
          reason={result.reason}
          nextStep={view?.assessment.next_step}
          tags={retest?.kind === "session" && <Badge tone="model">From a model's reading</Badge>}
        >
          {view && <KeyFacts of={view.assessment} />}
        </Banner>
      )}
      {(result ?? decision) ? (
        <div className="row">
          {view && <CopyButton text={ticket(view, decision)}>Copy as ticket</CopyButton>}
          {finding.advisory && (
            <VexMenu
              id={finding.report_id}
              name={finding.report_name}
              label="Download the report's VEX"
            />
          )}
        </div>
      ) : (
        <Empty Icon={CircleDashed} title="No verdict yet">
          <p>
            <Link to="../retest">Retest it against the code</Link>, or decide it below.
          </p>
        </Empty>
      )}
      {retest?.has_assessment ? (
        <Loaded query={proof}>{(view) => <ResultDetails view={view} />}</Loaded>
      ) : (
        <SessionCitations result={result} />
      )}
      {/* Not inside `ResultDetails`, which can remount while someone types. */}
      <div className="columns">
        <Decision />
        <Card title="Trail">
          <Timeline events={finding.events.toReversed()} />
        </Card>
      </div>
    </>
  );
}

/** Puts the decision before the retest's ticket text, which it may contradict. */
function ticket(view: Schemas["View"], decision: Schemas["FindingDecision"] | null): string {
  if (!decision) return view.ticket;
  return [
    `# ${OUTCOMES[decision.verdict].label}, decided by ${decision.actor}`,
    decision.reason,
    "That decision takes the place of the retest's result below.",
    `#${view.ticket}`,
  ].join("\n\n");
}
