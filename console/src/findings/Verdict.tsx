import { CircleDashed } from "lucide-react";
import { Link } from "react-router";
import type { Schemas } from "../api/client";
import { Proof } from "../result/Proof";
import { Banner, Ladder } from "../result/Verdict";
import { VexMenu } from "../reports/VexMenu";
import { Card } from "../ui/Page";
import { CopyButton } from "../ui/actions";
import { Badge } from "../ui/badges";
import { Empty, Loaded, Notice } from "../ui/states";
import { words } from "../ui/words";
import { Decision } from "./Decision";
import { Cited } from "./Session";
import { Timeline } from "./Timeline";
import { OUTCOMES } from "./looks";
import { useProof, useStageFinding } from "./queries";

export function Verdict() {
  const finding = useStageFinding();
  const { result, decision } = finding;
  const retest = finding.retests.findLast(
    (retest) => retest.result && !retest.outdated && !retest.failed,
  );
  const proof = useProof(retest);
  const view = proof.data;
  return (
    <>
      {decision && (
        <Banner
          look={OUTCOMES[decision.verdict]}
          reason={decision.reason}
          tags={
            <>
              <Badge>Decided by {decision.actor}</Badge>
              {decision.justification && <Badge>{words(decision.justification)}</Badge>}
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
          look={OUTCOMES[result.verdict]}
          reason={result.reason}
          nextStep={view?.assessment.next_step}
          tags={retest?.kind === "session" && <Badge tone="model">From a model's reading</Badge>}
        >
          {view && <Ladder of={view.assessment} />}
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
        <Loaded query={proof}>{(view) => <Proof view={view} />}</Loaded>
      ) : (
        <Cited result={result} />
      )}
      {/* Outside the proof, which comes and goes while someone types. */}
      <div className="columns">
        <Decision />
        <Card title="Trail">
          <Timeline events={finding.events.toReversed()} />
        </Card>
      </div>
    </>
  );
}

/** The retest's ticket knows nothing of a decision, which may say the opposite. */
function ticket(view: Schemas["View"], decision: Schemas["FindingDecision"] | null): string {
  if (!decision) return view.ticket;
  return [
    `# ${OUTCOMES[decision.verdict].label}, decided by ${decision.actor}`,
    decision.reason,
    "That decision takes the place of the retest's result below.",
    `#${view.ticket}`,
  ].join("\n\n");
}
