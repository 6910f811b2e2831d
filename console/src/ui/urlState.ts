import { useParams, useSearchParams } from "react-router";

/** A piece of a page's state that lives in its address. Its default is left out there. */
export function useAddressState(name: string, otherwise = ""): [string, (value: string) => void] {
  const [query, setQuery] = useSearchParams();
  const set = (value: string) => {
    // The address itself, since two changes may come between two renders.
    const next = new URLSearchParams(location.search);
    if (value === otherwise) next.delete(name);
    else next.set(name, value);
    setQuery(next, { replace: true, preventScrollReset: true, flushSync: true });
  };
  return [query.get(name) ?? otherwise, set];
}

export function useAddressId(): string {
  return useParams().id ?? "";
}
