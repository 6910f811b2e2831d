import { useMutation, useQuery } from "@tanstack/react-query";
import { RotateCw, Square } from "lucide-react";
import { useNavigate } from "react-router";
import { api, ok } from "../api/client";
import { withUiLabels } from "../api/labels";
import { BREADCRUMBS } from "../assessments/jobs";
import { Card, Page } from "../ui/Page";
import { ALL_FORMATS, DeleteButton, DownloadMenu } from "../ui/actions";
import { useRouteId } from "../ui/urlState";
import { ErrorNotice, Loaded, Notice } from "../ui/states";
import { Time } from "../ui/format";
import { WorkList } from "./WorkList";
import { type Run, isRunning, triageParams, useTriage } from "./queries";

export function Triage() {
  return (
    <Loaded query={useTriage(useRouteId())}>
      {(run) => <TriagePage key={run.id} run={run} />}
    </Loaded>
  );
}

function TriagePage({ run }: { run: Run }) {
  const { id, component } = run;
  const navigate = useNavigate();
  const hasList = !isRunning(run) && run.advisories !== null;
  const list = useQuery({
    queryKey: ["work-list", id],
    queryFn: () => ok(api.GET("/triages/{triage_id}/view", triageParams(id))),
    enabled: hasList,
    staleTime: "static",
  });
  const rerun = useMutation({
    mutationFn: () => ok(api.POST("/triages/{triage_id}/rerun", triageParams(id))),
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
      breadcrumbs={BREADCRUMBS}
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
            consequence="Its work list and its assessments are deleted too."
            remove={() => ok(api.DELETE("/triages/{triage_id}", triageParams(id)))}
            onDeleted={() => navigate("/assessments", { replace: true })}
          />
        </>
      }
    >
      <ErrorNotice of={rerun} />
      {run.error && <Notice tone="danger">The triage failed. {withUiLabels(run.error)}</Notice>}
      {run.status === "cancelled" && (
        <Notice>The triage was cancelled. What it had not assessed is Inconclusive.</Notice>
      )}
      {isRunning(run) && <ProgressCard run={run} />}
      {hasList && <Loaded query={list}>{(list) => <WorkList list={list} />}</Loaded>}
    </Page>
  );
}

function ProgressCard({ run: { id, advisories, assessed } }: { run: Run }) {
  const cancel = useMutation({
    mutationFn: () => ok(api.POST("/triages/{triage_id}/cancel", triageParams(id))),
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
        {advisories !== null && `${assessed} of ${advisories} done. `}This continues if you leave
        the page.
      </p>
      <ErrorNotice of={cancel} />
    </Card>
  );
}
