import { useQuery } from "@tanstack/react-query";
import { type Schemas, api, ok } from "../api/client";

export type Run = Schemas["TriageRun"];

export const triageParams = (triage_id: string) => ({ params: { path: { triage_id } } });

export function isRunning({ finished_at }: Run): boolean {
  return finished_at === null;
}

export function useTriage(id: string) {
  return useQuery({
    queryKey: ["triage", id],
    queryFn: () => ok(api.GET("/triages/{triage_id}", triageParams(id))),
    refetchInterval: ({ state }) => state.data !== undefined && isRunning(state.data) && 700,
  });
}

export function useTriages() {
  return useQuery({
    queryKey: ["triages"],
    queryFn: () => ok(api.GET("/triages", { params: { query: { limit: 1000 } } })),
    refetchInterval: ({ state }) => Boolean(state.data?.items.some(isRunning)) && 2000,
  });
}
