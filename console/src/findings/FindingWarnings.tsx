import { useMutation } from "@tanstack/react-query";
import { Link } from "react-router";
import { type Schemas, api, ok } from "../api/client";
import { labelled } from "../api/labels";
import { Failure, Notice } from "../ui/states";
import { OUTCOMES } from "./looks";
import { ofFinding } from "./queries";

interface Of {
  finding: Schemas["FindingDetail"];
}

/** What keeps a finding's verdict from being what somebody would expect. */
export function Cautions({ finding }: Of) {
  const latest = finding.retests.at(-1);
  return (
    <>
      <Lapse finding={finding} />
      {finding.retest_failed && !finding.retesting && (
        <Notice tone="warn">
          The last retest failed, and changed nothing. {labelled(latest?.result?.reason ?? "")}
        </Notice>
      )}
      {!finding.result && !finding.retesting && latest?.outdated && (
        <Notice>The finding or the report's code has changed, so its retests are outdated.</Notice>
      )}
      {finding.blocked_by.map((twin) => (
        <Notice key={twin} tone="warn">
          This decision does not reach the VEX, since{" "}
          <Link to={`/findings/${twin}/verdict`}>a duplicate of this finding</Link> is open. Decide
          that one too.
        </Notice>
      ))}
    </>
  );
}

function Lapse({ finding: { id, lapsed_decision } }: Of) {
  const renew = useMutation({
    mutationFn: () => ok(api.POST("/api/findings/{finding_id}/decision/renew", ofFinding(id))),
  });
  const drop = useMutation({
    mutationFn: () => ok(api.DELETE("/api/findings/{finding_id}/decision", ofFinding(id))),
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
          Let it go
        </button>
      </div>
      <Failure of={{ error: renew.error ?? drop.error }} />
    </Notice>
  );
}
