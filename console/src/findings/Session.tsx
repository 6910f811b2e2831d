import { useMutation, useQuery } from "@tanstack/react-query";
import { ArrowRight, Square } from "lucide-react";
import { Link } from "react-router";
import { type Schemas, api, ok } from "../api/client";
import { labelled } from "../api/labels";
import { Stages } from "../assessments/Stages";
import { ofJob } from "../assessments/jobs";
import { Composer } from "../chat/Composer";
import { Citations } from "../result/ModelReview";
import { Proof } from "../result/Proof";
import { Banner } from "../result/Verdict";
import { Card, Page } from "../ui/Page";
import { useAddressId } from "../ui/address";
import { Badge } from "../ui/badges";
import { useDraft } from "../ui/drafts";
import { Failure, Loaded, Notice, Spinner } from "../ui/states";
import { Time } from "../ui/words";
import { OUTCOMES, targetLabel } from "./looks";
import { ofRetest, useProof, useSession } from "./queries";

interface Of {
  session: Schemas["RetestSession"];
}

export function SessionPage() {
  const query = useSession(useAddressId());
  const proof = useProof(query.data);
  return (
    <Loaded query={query}>
      {(session) => (
        <Page
          title={`Retest of ${targetLabel(session.target)}`}
          trail={[{ to: `/findings/${session.finding_id}/retest`, label: session.finding_title }]}
          lead={<Time at={session.started_at} />}
        >
          <Session session={session} />
          {session.has_assessment && (
            <Loaded query={proof}>{(view) => <Proof view={view} />}</Loaded>
          )}
          {session.kind === "session" && <Cited result={session.result} />}
        </Page>
      )}
    </Loaded>
  );
}

export function Session({ session }: Of) {
  const { id, status, result, outdated, failed } = session;
  const stop = useMutation({
    mutationFn: () => ok(api.POST("/api/retest-sessions/{retest_id}/stop", ofRetest(id))),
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
          This retest failed, and changed nothing. {labelled(result.reason)}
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
          look={OUTCOMES[result.verdict]}
          reason={result.reason}
          tags={
            <Link to={`/findings/${session.finding_id}/verdict`}>
              Review and decide <ArrowRight />
            </Link>
          }
        />
      )}
      <Failure of={stop} />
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
  // The job does not exist until its turn in the batch has come.
  const { data } = useQuery({
    queryKey: ["job", job],
    queryFn: () => ok(api.GET("/jobs/{job_id}", ofJob(job))),
    enabled: Boolean(job),
    refetchInterval: 1000,
  });
  return data ? <Stages job={data} /> : <Working>Waiting for its turn</Working>;
}

export function Working({ children }: { children: string }) {
  return (
    <p className="muted" role="status">
      <Spinner /> {children}
    </p>
  );
}

function Transcript({ session }: Of) {
  const [isRunning, draft] = [session.status === "running", `${session.finding_id}/message`];
  const [unsent] = useDraft<string>(draft);
  const steer = useMutation({
    mutationFn: (text: string) =>
      ok(
        api.POST("/api/retest-sessions/{retest_id}/messages", {
          ...ofRetest(session.id),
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
      {isRunning && <Working>The model is reading the code</Working>}
      {!isRunning && unsent && (
        <Notice>The session has ended. This message is kept for the next.</Notice>
      )}
      <Failure of={steer} />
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

/** What a session's verdict rests on. */
export function Cited({ result }: { result?: Schemas["RetestResult"] | null }) {
  if (!result?.citations.length) return null;
  return (
    <Card
      title="What the model cited"
      className="said"
      aside={result.model && <Badge tone="model">{result.model}</Badge>}
    >
      <Citations of={result.citations} />
    </Card>
  );
}
