import { useQuery } from "@tanstack/react-query";
import { api, ok } from "./client";

export function useService() {
  return useQuery({
    queryKey: ["service"],
    queryFn: () => ok(api.GET("/health")),
    staleTime: 30_000,
    refetchInterval: 30_000,
    // Almost every page mounts this query, and each would call a failing server again.
    retryOnMount: false,
  });
}

/** Undefined until the server has answered. */
export function useHasModel(): boolean | undefined {
  const { data } = useService();
  return data && Boolean(data.model);
}
