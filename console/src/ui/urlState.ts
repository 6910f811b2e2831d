import { useParams, useSearchParams } from "react-router";

/** State stored in the URL's query string. The default value is omitted from the URL. */
export function useUrlState(name: string, fallback = ""): [string, (value: string) => void] {
  const [query, setQuery] = useSearchParams();
  const set = (value: string) => {
    // Read `location`, because `query` is stale if there are two changes between renders.
    const next = new URLSearchParams(location.search);
    if (value === fallback) next.delete(name);
    else next.set(name, value);
    setQuery(next, { replace: true, preventScrollReset: true, flushSync: true });
  };
  return [query.get(name) ?? fallback, set];
}

export function useRouteId(): string {
  return useParams().id ?? "";
}
