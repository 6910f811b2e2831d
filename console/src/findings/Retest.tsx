import { useMutation } from "@tanstack/react-query";
import { Play } from "lucide-react";
import { Link } from "react-router";
import { api, ok } from "../api/client";
import { useHasModel } from "../api/service";
import { TargetForm } from "../reports/Target";
import { Card } from "../ui/Page";
import { StatusBadge } from "../ui/badges";
import { ErrorNotice, Loaded, NeedsModel } from "../ui/states";
import { Time, capitalize } from "../ui/format";
import { Session } from "./Session";
import { OUTCOMES, targetLabel } from "./statusBadges";
import { findingParams, useReport, useSession, useStageFinding } from "./queries";

export function Retest() {
  const finding = useStageFinding();
  const latest = finding.retests.at(-1);
  return (
    <>
      {!finding.retesting && <Start />}
      {latest && !latest.outdated && <Latest id={latest.id} />}
      {latest && (
        <Card title="All retests">
          <ul className="items">
            {finding.retests
              .toReversed()
              .map(({ id, target, started_at, status, result, outdated, failed }) => (
                <li key={id}>
                  <div className="row spread">
                    <Link to={`/retest-sessions/${id}`}>
                      {targetLabel(target)} · <Time at={started_at} />
                    </Link>
                    {result && !outdated && !failed ? (
                      <StatusBadge status={OUTCOMES[result.verdict]} />
                    ) : (
                      <small>
                        {failed ? "Failed" : outdated ? "Outdated" : capitalize(status)}
                      </small>
                    )}
                  </div>
                </li>
              ))}
          </ul>
        </Card>
      )}
    </>
  );
}

function Latest({ id }: { id: string }) {
  return <Loaded query={useSession(id)}>{(session) => <Session session={session} />}</Loaded>;
}

function Start() {
  const { id, report_id, advisory, retests } = useStageFinding();
  const report = useReport(report_id);
  const hasModel = useHasModel();
  const lacksModel = hasModel === false && !advisory;
  const start = useMutation({
    mutationFn: () => ok(api.POST("/api/findings/{finding_id}/retest", findingParams(id))),
  });
  if (lacksModel) {
    return (
      <NeedsModel>
        A finding without an advisory is retested by a model that reads the code. Without one, you
        can still <Link to="../verdict">decide it yourself</Link>.
      </NeedsModel>
    );
  }
  return (
    <Loaded query={report}>
      {(report) =>
        report.target ? (
          <div className="card">
            <div className="row spread">
              <p>
                {advisory ? `Search for a path to ${advisory} in` : "Have the model read"}{" "}
                <strong>{targetLabel(report.target)}</strong>. The application is neither run nor
                contacted.
                {hasModel &&
                  ` Parts of its source ${advisory ? "may be" : "are"} sent to the model's server.`}
              </p>
              <button
                className={retests.length ? "button" : "button primary"}
                disabled={start.isPending}
                onClick={() => start.mutate()}
              >
                <Play /> {retests.length ? "Retest again" : "Start the retest"}
              </button>
            </div>
            <ErrorNotice of={start} />
          </div>
        ) : (
          <TargetForm report={report} />
        )
      }
    </Loaded>
  );
}
