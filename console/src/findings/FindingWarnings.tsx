import { useMutation } from "@tanstack/react-query";
import { Link } from "react-router";
import { type Schemas, api, ok } from "../api/client";
import { withUiLabels } from "../api/labels";
import { ErrorNotice, Notice } from "../ui/states";
import { OUTCOMES } from "./statusBadges";
import { findingParams } from "./queries";

interface Props {
  finding: Schemas["FindingDetail"];
}

/** Warns of a lapsed or blocked decision, and of a failed or outdated retest. */
export function FindingWarnings({ finding }: Props) {
  const latest = finding.retests.at(-1);
  return (
    <>
      <LapsedDecision finding={finding} />
      {finding.retest_failed && !finding.retesting && (
        <Notice tone="warn">
          The last retest failed, and changed nothing. {withUiLabels(latest?.result?.reason ?? "")}
        </Notice>
      )}
      {!finding.result && !finding.retesting && latest?.outdated && (
        <Notice>The finding or the report's code has changed, so its retests are outdated.</Notice>
      )}
      {finding.blocked_by.map((duplicate) => (
        <Notice key={duplicate} tone="warn">
          This decision is left out of the VEX, because{" "}
          <Link to={`/findings/${duplicate}/verdict`}>a duplicate of this finding</Link> is open.
          Decide that one too.
        </Notice>
      ))}
    </>
  );
}

function LapsedDecision({ finding: { id, lapsed_decision } }: Props) {
  const renew = useMutation({
    mutationFn: () => ok(api.POST("/api/findings/{finding_id}/decision/renew", findingParams(id))),
  });
  const drop = useMutation({
    mutationFn: () => ok(api.DELETE("/api/findings/{finding_id}/decision", findingParams(id))),
  });
  if (!lapsed_decision) return null;
  const { decision, cause } = lapsed_decision;
  return (
    <Notice tone="warn">
      <p>
        The decision by {decision.actor} lapsed, since {cause}. It was{" "}
        <strong>{OUTCOMES[decision.verdict].label}</strong>: {decision.reason}
      </p>
      <div className="row">
        <button className="button" disabled={renew.isPending} onClick={() => renew.mutate()}>
          Renew the decision
        </button>
        <button className="button" disabled={drop.isPending} onClick={() => drop.mutate()}>
          Withdraw it
        </button>
      </div>
      <ErrorNotice of={{ error: renew.error ?? drop.error }} />
    </Notice>
  );
}
