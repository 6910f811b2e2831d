import { skipToken, useQuery } from "@tanstack/react-query";
import { useOutletContext } from "react-router";
import { type Schemas, api, ok } from "../api/client";

const POLL_MS = 1000;

export const findingParams = (finding_id: string) => ({ params: { path: { finding_id } } });
export const reportParams = (report_id: string) => ({ params: { path: { report_id } } });
export const retestParams = (retest_id: string) => ({ params: { path: { retest_id } } });

export function useFinding(id: string) {
  return useQuery({
    queryKey: ["finding", id],
    queryFn: () => ok(api.GET("/api/findings/{finding_id}", findingParams(id))),
    refetchInterval: ({ state }) =>
      Boolean(state.data?.retesting === true || state.data?.goal_draft?.pending) && POLL_MS,
  });
}

export function lastEvent(finding: Schemas["FindingDetail"]): number {
  return finding.events.at(-1)?.number ?? 0;
}

/** The finding that the parent route has loaded. */
export function useStageFinding() {
  return useOutletContext<Schemas["FindingDetail"]>();
}

export function isBusy(report: Schemas["Report"]): boolean {
  return report.status === "extracting" || report.findings.retesting > 0;
}

export function useReport(id: string) {
  return useQuery({
    queryKey: ["report", id],
    queryFn: () => ok(api.GET("/api/reports/{report_id}", reportParams(id))),
    refetchInterval: ({ state }) => state.data !== undefined && isBusy(state.data) && POLL_MS,
  });
}

export function useSession(id: string) {
  return useQuery({
    queryKey: ["session", id],
    queryFn: () => ok(api.GET("/api/retest-sessions/{retest_id}", retestParams(id))),
    refetchInterval: ({ state }) => state.data?.status === "running" && POLL_MS,
  });
}

export function useRetestResult(retest?: Schemas["Retest"]) {
  return useQuery({
    queryKey: ["proof", retest?.id],
    queryFn: retest?.has_assessment
      ? () => ok(api.GET("/api/retest-sessions/{retest_id}/view", retestParams(retest.id)))
      : skipToken,
    staleTime: "static",
  });
}
