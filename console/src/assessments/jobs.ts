import { useQuery } from "@tanstack/react-query";
import { type Schemas, api, ok } from "../api/client";

export type Job = Schemas["JobState"];

export type Asked = Partial<Schemas["AssessRequest"]> & {
  question?: string;
  parent_job_id?: string;
};

export const TRAIL = [{ to: "/assessments", label: "Assessments" }];

/** `/assess` checks neither field of a follow-up, so there they can hold anything. */
export function asked(job: Job): Asked {
  const { question, parent_job_id, ...rest }: Record<string, unknown> = job.request;
  const hasBoth = typeof question === "string" && typeof parent_job_id === "string";
  return hasBoth ? { ...rest, question, parent_job_id } : rest;
}

export function isActive({ status }: Job): boolean {
  return status === "pending" || status === "running";
}

export function ofJob(job_id: string) {
  return { params: { path: { job_id } } };
}

export function useJob(id: string) {
  return useQuery({
    queryKey: ["job", id],
    queryFn: () => ok(api.GET("/jobs/{job_id}", ofJob(id))),
    refetchInterval: ({ state }) => (state.data && isActive(state.data) ? 700 : false),
  });
}
