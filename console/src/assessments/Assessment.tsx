import { useMutation, useQuery } from "@tanstack/react-query";
import { RotateCw } from "lucide-react";
import { Link, useNavigate } from "react-router";
import { type Schemas, api, ok } from "../api/client";
import { useHasModel } from "../api/service";
import { ResultDetails } from "../result/ResultDetails";
import { Verdict } from "../result/Verdict";
import { BulletList } from "../result/evidence";
import { Field, Form } from "../ui/Form";
import { Card, Page } from "../ui/Page";
import { ALL_FORMATS, CopyButton, DeleteButton, DownloadMenu, SubmitButton } from "../ui/actions";
import { useRouteId } from "../ui/urlState";
import { Badge } from "../ui/badges";
import { ErrorNotice, Loaded, NeedsModel } from "../ui/states";
import { Time } from "../ui/format";
import { Log, Progress, Stages } from "./Stages";
import { type Job, BREADCRUMBS, requestOf, isActive, jobParams, useJob } from "./jobs";

export function Assessment() {
  return (
    <Loaded query={useJob(useRouteId())}>{(job) => <JobPage key={job.job_id} job={job} />}</Loaded>
  );
}

function JobPage({ job }: { job: Job }) {
  const navigate = useNavigate();
  const id = job.job_id;
  const query = useQuery({
    queryKey: ["view", id],
    queryFn: () => ok(api.GET("/jobs/{job_id}/view", jobParams(id))),
    enabled: job.status === "completed",
    staleTime: "static",
  });
  const view = query.data;
  const request = requestOf(job);
  const [advisory, component] = [view?.vuln_id ?? request.vuln_id, request.component_name ?? ""];
  const again = new URLSearchParams({ like: id, vuln: advisory ?? "" });
  const report = (format: string) =>
    ok(
      api.GET("/jobs/{job_id}/report", {
        params: { path: { job_id: id }, query: { format } },
        parseAs: "blob",
      }),
    );
  return (
    <Page
      title={`${advisory ?? "Known advisories"} in ${component}`}
      breadcrumbs={BREADCRUMBS}
      lead={
        <>
          {view?.advisory?.title && `${view.advisory.title} · `}
          <Time at={job.created_at} />
        </>
      }
      actions={
        !isActive(job) && (
          <>
            {view && <CopyButton text={view.ticket}>Copy as ticket</CopyButton>}
            {view && (
              <DownloadMenu
                name={`${component}-${advisory ?? id}`}
                formats={ALL_FORMATS}
                fetch={report}
              />
            )}
            <Link
              className="button icon"
              to={`/assessments/new?${again.toString()}`}
              aria-label="Assess again"
              title="Assess again"
            >
              <RotateCw />
            </Link>
            <DeleteButton
              what="assessment"
              consequence="Its result can no longer be read, here or by DTVP."
              remove={() => ok(api.DELETE("/jobs/{job_id}", jobParams(id)))}
              onDeleted={() => navigate("/assessments", { replace: true })}
            />
          </>
        )
      }
    >
      {job.status === "completed" ? (
        <Loaded query={query}>{(view) => <Result job={job} view={view} />}</Loaded>
      ) : (
        <Progress job={job} />
      )}
    </Page>
  );
}

function Result({ job, view }: { job: Job; view: Schemas["View"] }) {
  const { question, parent_job_id: parent } = requestOf(job);
  return (
    <>
      {view.is_follow_up && (
        <Card
          title="Follow-up"
          className="model-text"
          aside={parent && <Link to={`/assessments/${parent}`}>The earlier result</Link>}
        >
          <blockquote className="prose">{question}</blockquote>
          <p>
            <Badge tone="model">Model</Badge>{" "}
            {view.assessment.model_review?.follow_up_answer ??
              "No model answered. Below is the static evidence again."}
          </p>
        </Card>
      )}
      <Verdict view={view} />
      <ResultDetails view={view}>
        <FollowUp id={job.job_id} />
      </ResultDetails>
      <Card title="Stages">
        <Stages job={job} steps={view.steps} />
        <details>
          <summary>What each stage found</summary>
          <ul className="items">
            {view.steps.map(({ step, title, evidence }) => (
              <li key={step}>
                <h3>{title}</h3>
                <BulletList of={evidence} />
              </li>
            ))}
          </ul>
        </details>
        <Log job={job} />
      </Card>
    </>
  );
}

function FollowUp({ id }: { id: string }) {
  const navigate = useNavigate();
  const hasModel = useHasModel();
  const ask = useMutation({
    mutationFn: (question: string) =>
      ok(api.POST("/jobs/{job_id}/follow-up", { ...jobParams(id), body: { question } })),
    onSuccess: ({ job_id }) => navigate(`/assessments/${job_id}`),
  });
  if (hasModel === false) return <NeedsModel>A follow-up question needs a model.</NeedsModel>;
  return (
    <Form
      className="card"
      draft={`${id}/follow-up/`}
      onSubmit={(field) => ask.mutateAsync(field("question") ?? "")}
    >
      <Field
        label="Ask a follow-up"
        hint="The code is assessed again, and the model answers from it."
      >
        <textarea
          name="question"
          rows={2}
          required
          placeholder="Can outside input reach this call?"
        />
      </Field>
      <ErrorNotice of={ask} />
      <div className="row">
        <SubmitButton busy={ask.isPending}>Ask</SubmitButton>
      </div>
    </Form>
  );
}
