import { useMutation, useQuery } from "@tanstack/react-query";
import { RotateCw, Square } from "lucide-react";
import { useNavigate } from "react-router";
import { api, ok } from "../api/client";
import { labelled } from "../api/labels";
import { TRAIL } from "../assessments/jobs";
import { Card, Page } from "../ui/Page";
import { ALL_FORMATS, DeleteButton, DownloadMenu } from "../ui/actions";
import { useAddressId } from "../ui/address";
import { Failure, Loaded, Notice } from "../ui/states";
import { Time } from "../ui/words";
import { WorkList } from "./WorkList";
import { type Run, isRunning, ofTriage, useTriage } from "./queries";

export function Triage() {
  return (
    <Loaded query={useTriage(useAddressId())}>{(run) => <OfRun key={run.id} run={run} />}</Loaded>
  );
}

function OfRun({ run }: { run: Run }) {
  const { id, component } = run;
  const navigate = useNavigate();
  const hasList = !isRunning(run) && run.advisories !== null;
  const list = useQuery({
    queryKey: ["work-list", id],
    queryFn: () => ok(api.GET("/triages/{triage_id}/view", ofTriage(id))),
    enabled: hasList,
    staleTime: "static",
  });
  const rerun = useMutation({
    mutationFn: () => ok(api.POST("/triages/{triage_id}/rerun", ofTriage(id))),
    onSuccess: (next) => navigate(`/triage/${next.id}`),
  });
  const report = (format: string) =>
    ok(
      api.GET("/triages/{triage_id}/report", {
        params: { path: { triage_id: id }, query: { format } },
        parseAs: "blob",
      }),
    );
  return (
    <Page
      title={`Triage of ${component}`}
      trail={TRAIL}
      lead={<Time at={run.created_at} />}
      actions={
        <>
          {hasList && <DownloadMenu name={component} formats={ALL_FORMATS} fetch={report} />}
          {!isRunning(run) && (
            <button
              className="button primary"
              disabled={rerun.isPending}
              onClick={() => rerun.mutate()}
            >
              <RotateCw /> Run again
            </button>
          )}
          <DeleteButton
            what="triage"
            consequence="Its work list and its assessments go with it."
            remove={() => ok(api.DELETE("/triages/{triage_id}", ofTriage(id)))}
            onDeleted={() => navigate("/assessments", { replace: true })}
          />
        </>
      }
    >
      <Failure of={rerun} />
      {run.error && <Notice tone="danger">The triage failed. {labelled(run.error)}</Notice>}
      {run.status === "cancelled" && (
        <Notice>The triage was cancelled. What it had not assessed is Inconclusive.</Notice>
      )}
      {isRunning(run) && <UnderWay run={run} />}
      {hasList && <Loaded query={list}>{(list) => <WorkList list={list} />}</Loaded>}
    </Page>
  );
}

function UnderWay({ run: { id, advisories, assessed } }: { run: Run }) {
  const cancel = useMutation({
    mutationFn: () => ok(api.POST("/triages/{triage_id}/cancel", ofTriage(id))),
  });
  return (
    <Card
      title={advisories === null ? "Finding the advisories that match" : "Assessing each advisory"}
      aside={
        <button className="button" disabled={cancel.isPending} onClick={() => cancel.mutate()}>
          <Square /> Cancel
        </button>
      }
    >
      <progress value={assessed} max={advisories ?? 1} aria-label="Assessed" />
      <p className="muted" role="status">
        {advisories !== null && `${assessed} of ${advisories} done. `}This goes on if you leave the
        page.
      </p>
      <Failure of={cancel} />
    </Card>
  );
}
