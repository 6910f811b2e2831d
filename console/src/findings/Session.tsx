import { useMutation, useQuery } from "@tanstack/react-query";
import { ArrowRight, Square } from "lucide-react";
import { Link } from "react-router";
import { type Schemas, api, ok } from "../api/client";
import { withUiLabels } from "../api/labels";
import { Stages } from "../assessments/Stages";
import { jobParams } from "../assessments/jobs";
import { Composer } from "../chat/Composer";
import { Citations } from "../result/ModelReview";
import { ResultDetails } from "../result/ResultDetails";
import { Banner } from "../result/Verdict";
import { Card, Page } from "../ui/Page";
import { useRouteId } from "../ui/urlState";
import { Badge } from "../ui/badges";
import { useDraft } from "../ui/drafts";
import { ErrorNotice, Loaded, Notice, Spinner } from "../ui/states";
import { Time } from "../ui/format";
import { OUTCOMES, targetLabel } from "./statusBadges";
import { retestParams, useRetestResult, useSession } from "./queries";

interface Props {
  session: Schemas["RetestSession"];
}

export function SessionPage() {
  const query = useSession(useRouteId());
  const proof = useRetestResult(query.data);
  return (
    <Loaded query={query}>
      {(session) => (
        <Page
          title={`Retest of ${targetLabel(session.target)}`}
          breadcrumbs={[
            { to: `/findings/${session.finding_id}/retest`, label: session.finding_title },
          ]}
          lead={<Time at={session.started_at} />}
        >
          <Session session={session} />
          {session.has_assessment && (
            <Loaded query={proof}>{(view) => <ResultDetails view={view} />}</Loaded>
          )}
          {session.kind === "session" && <SessionCitations result={session.result} />}
        </Page>
      )}
    </Loaded>
  );
}

export function Session({ session }: Props) {
  const { id, status, result, outdated, failed } = session;
  const stop = useMutation({
    mutationFn: () => ok(api.POST("/api/retest-sessions/{retest_id}/stop", retestParams(id))),
  });
  const stopButton = status === "running" && (
    <button className="button" disabled={stop.isPending} onClick={() => stop.mutate()}>
      <Square /> Stop
    </button>
  );
  return (
    <>
      {status === "stopped" && (
        <Notice>This retest was stopped before it reached a verdict.</Notice>
      )}
      {result && failed && (
        <Notice tone="warn">
          This retest failed, and changed nothing. {withUiLabels(result.reason)}
        </Notice>
      )}
      {result && outdated && !failed && (
        <Notice tone="warn">
          This retest no longer counts: the finding's advisory or package, or the report's code, has
          changed. It said {OUTCOMES[result.verdict].label}: {result.reason}
        </Notice>
      )}
      {result && !outdated && !failed && (
        <Banner
          status={OUTCOMES[result.verdict]}
          reason={result.reason}
          tags={
            <Link to={`/findings/${session.finding_id}/verdict`}>
              Review and decide <ArrowRight />
            </Link>
          }
        />
      )}
      <ErrorNotice of={stop} />
      {session.kind === "session" ? (
        <Card title="Session" aside={stopButton}>
          <Transcript session={session} />
        </Card>
      ) : (
        status === "running" && (
          <Card title="Stages" aside={stopButton}>
            <LiveStages job={session.job_id ?? ""} />
          </Card>
        )
      )}
    </>
  );
}

function LiveStages({ job }: { job: string }) {
  // The job does not exist until the batch starts it.
  const { data } = useQuery({
    queryKey: ["job", job],
    queryFn: () => ok(api.GET("/jobs/{job_id}", jobParams(job))),
    enabled: Boolean(job),
    refetchInterval: 1000,
  });
  return data ? <Stages job={data} /> : <BusyStatus>Waiting to start</BusyStatus>;
}

export function BusyStatus({ children }: { children: string }) {
  return (
    <p className="muted" role="status">
      <Spinner /> {children}
    </p>
  );
}

function Transcript({ session }: Props) {
  const [isRunning, draft] = [session.status === "running", `${session.finding_id}/message`];
  const [unsent] = useDraft<string>(draft);
  const steer = useMutation({
    mutationFn: (text: string) =>
      ok(
        api.POST("/api/retest-sessions/{retest_id}/messages", {
          ...retestParams(session.id),
          body: { text },
        }),
      ),
  });
  return (
    <>
      {session.goal && (
        <p className="prose">
          <strong>Goal:</strong> {session.goal}
        </p>
      )}
      <div className="turns" role="log" aria-label="Steps">
        {session.steps.map(({ kind, text, output, actor }, index) =>
          kind === "tool" ? (
            <details key={index} className="call">
              <summary>
                <code>{text}</code>
              </summary>
              <pre tabIndex={0}>{output}</pre>
            </details>
          ) : (
            <div key={index} className="turn own">
              <small>{actor}</small>
              <p>{text}</p>
            </div>
          ),
        )}
      </div>
      {isRunning && <BusyStatus>The model is reading the code</BusyStatus>}
      {!isRunning && unsent && (
        <Notice>The session has ended. Your message is kept for the next session.</Notice>
      )}
      <ErrorNotice of={steer} />
      {(isRunning || unsent) && (
        <Composer
          label="Steer the model"
          draft={draft}
          disabled={steer.isPending || !isRunning}
          onSend={steer.mutateAsync}
        />
      )}
    </>
  );
}

/** The citations behind a session's verdict. */
export function SessionCitations({ result }: { result?: Schemas["RetestResult"] | null }) {
  if (!result?.citations.length) return null;
  return (
    <Card
      title="What the model cited"
      className="model-text"
      aside={result.model && <Badge tone="model">{result.model}</Badge>}
    >
      <Citations of={result.citations} />
    </Card>
  );
}
