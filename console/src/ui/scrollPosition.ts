import { type RefObject, useEffect, useLayoutEffect, useRef } from "react";
import { useLocation } from "react-router";

/** By the entry in the browser's history. */
const places = new Map<string, number>();

/**
 * Back returns to the same place in a list, although its rows arrive later than its page. Another
 * filter or order starts at the top.
 */
export function usePlace(list: RefObject<HTMLElement | null>) {
  const { key, search } = useLocation();
  const shown = useRef(search);
  useLayoutEffect(() => {
    const [place, isOther] = [places.get(key), shown.current !== search];
    const isScrolledPast = (list.current?.getBoundingClientRect().top ?? 0) < 0;
    shown.current = search;
    if (place === undefined && isOther && isScrolledPast) scrollTo({ top: 0 });
    // After the router, which would put it where the page ended before the rows came.
    const frame = requestAnimationFrame(() => place && scrollTo({ top: place }));
    return () => cancelAnimationFrame(frame);
  }, [key, search, list]);
  useEffect(() => {
    const note = () => list.current?.isConnected && places.set(key, scrollY);
    addEventListener("scroll", note);
    return () => removeEventListener("scroll", note);
  }, [key, list]);
}
