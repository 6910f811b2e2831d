import { useQuery } from "@tanstack/react-query";
import { type Schemas, api, ok } from "../api/client";

export type Job = Schemas["JobState"];

export type JobRequest = Partial<Schemas["AssessRequest"]> & {
  question?: string;
  parent_job_id?: string;
};

export const BREADCRUMBS = [{ to: "/assessments", label: "Assessments" }];

/** `/assess` does not validate `question` and `parent_job_id`, so check their types here. */
export function requestOf(job: Job): JobRequest {
  const { question, parent_job_id, ...rest }: Record<string, unknown> = job.request;
  const hasBoth = typeof question === "string" && typeof parent_job_id === "string";
  return hasBoth ? { ...rest, question, parent_job_id } : rest;
}

export function isActive({ status }: Job): boolean {
  return status === "pending" || status === "running";
}

export function jobParams(job_id: string) {
  return { params: { path: { job_id } } };
}

export function useJob(id: string) {
  return useQuery({
    queryKey: ["job", id],
    queryFn: () => ok(api.GET("/jobs/{job_id}", jobParams(id))),
    refetchInterval: ({ state }) => (state.data && isActive(state.data) ? 700 : false),
  });
}
