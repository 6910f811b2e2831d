import { useMutation } from "@tanstack/react-query";
import { Circle, CircleCheck, CircleMinus, CircleX, Square } from "lucide-react";
import { type Schemas, api, ok } from "../api/client";
import { Card } from "../ui/Page";
import { ErrorNotice, Notice, Spinner } from "../ui/states";
import { type Job, isActive, jobParams } from "./jobs";

/** Phases run in order. The branches of one phase run in parallel. */
const PHASES: Record<string, Record<string, string>>[] = [
  {
    Advisory: {
      discover_vuln: "Choose the advisory",
      fetch_advisory: "Look it up",
      filter_advisory: "Check that it can apply",
    },
  },
  {
    Source: {
      prepare_repo: "Open the source",
      inspect_archives: "Inspect archives",
      scan_dependencies: "Read dependencies",
    },
  },
  {
    Code: {
      scan_code: "Search for a call path",
      llm_analyze_code: "Model: reachability",
      llm_deep_analyze: "Model: exploitability",
    },
    Versions: { analyze_versions: "Compare versions", what_if_remediation: "Find the fix" },
  },
  { Verdict: { check_transitive_paths: "Trace chains", aggregate_verdict: "Decide" } },
];

const STATE_ICONS = {
  waiting: <Circle />,
  running: <Spinner />,
  completed: <CircleCheck />,
  failed: <CircleX />,
  skipped: <CircleMinus />,
};

function stateOf(job: Job, stage: string, steps: Schemas["Step"][]): keyof typeof STATE_ICONS {
  const status = job.progress.step_statuses[stage];
  if (steps.some((step) => step.step === stage && step.status === "skipped")) return "skipped";
  if (status === "completed" || status === "failed") return status;
  if (!isActive(job)) return "skipped";
  return status === "running" ? status : "waiting";
}

export function Stages({ job, steps = [] }: { job: Job; steps?: Schemas["Step"][] }) {
  return (
    <div className="phases">
      {PHASES.map((branches, index) => (
        <div key={index} className="phase">
          {Object.entries(branches).map(([branch, stages]) => (
            <div key={branch} className="branch">
              <h3>{branch}</h3>
              <ol>
                {Object.entries(stages).map(([stage, label]) => {
                  const state = stateOf(job, stage, steps);
                  return (
                    <li key={stage} data-state={state}>
                      <span role="img" aria-label={state} title={state}>
                        {STATE_ICONS[state]}
                      </span>
                      {label}
                    </li>
                  );
                })}
              </ol>
            </div>
          ))}
        </div>
      ))}
    </div>
  );
}

/** Shows a job that has no result: pending, running, failed or cancelled. */
export function Progress({ job }: { job: Job }) {
  const cancel = useMutation({
    mutationFn: async () => {
      // Check first, because `DELETE` would remove a job that finished since the last poll.
      const now = await ok(api.GET("/jobs/{job_id}", jobParams(job.job_id)));
      if (isActive(now)) await ok(api.DELETE("/jobs/{job_id}", jobParams(job.job_id)));
    },
  });
  const { completed_steps, total_steps, active_agents } = job.progress;
  const activity = active_agents.map(({ activity }) => activity).join(" · ");
  return (
    <>
      {job.error && (
        <Notice tone={job.status === "failed" ? "danger" : "neutral"}>{job.error}</Notice>
      )}
      <ErrorNotice of={cancel} />
      <Card
        title="Stages"
        aside={
          isActive(job) && (
            <button className="button" disabled={cancel.isPending} onClick={() => cancel.mutate()}>
              <Square /> Cancel
            </button>
          )
        }
      >
        <progress value={completed_steps} max={total_steps} aria-label="Stages completed" />
        <p className="muted" role="status">
          {completed_steps} of {total_steps} done
          {isActive(job) && ` · ${activity || "Waiting for a worker"}`}
        </p>
        <Stages job={job} />
        <Log job={job} />
      </Card>
    </>
  );
}

export function Log({ job }: { job: Job }) {
  return (
    <details>
      <summary>Log</summary>
      <ol className="log">
        {job.logs.map(({ timestamp, level, message }, index) => (
          <li key={index} data-level={level}>
            <time dateTime={timestamp}>{new Date(timestamp).toLocaleTimeString()}</time> {message}
          </li>
        ))}
      </ol>
    </details>
  );
}
