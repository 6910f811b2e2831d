import { type RefObject, useEffect, useLayoutEffect, useRef } from "react";
import { useLocation } from "react-router";

/** Scroll positions by the key of their history entry. */
const positions = new Map<string, number>();

/**
 * Restores a list's scroll position after Back, although the rows load later than the page.
 * A change of filter or order scrolls to the top.
 */
export function useScrollPosition(list: RefObject<HTMLElement | null>) {
  const { key, search } = useLocation();
  const shown = useRef(search);
  useLayoutEffect(() => {
    const [position, searchChanged] = [positions.get(key), shown.current !== search];
    const isScrolledPast = (list.current?.getBoundingClientRect().top ?? 0) < 0;
    shown.current = search;
    if (position === undefined && searchChanged && isScrolledPast) scrollTo({ top: 0 });
    // Run after the router, which restores the position before the rows have loaded.
    const frame = requestAnimationFrame(() => position && scrollTo({ top: position }));
    return () => cancelAnimationFrame(frame);
  }, [key, search, list]);
  useEffect(() => {
    const onScroll = () => list.current?.isConnected && positions.set(key, scrollY);
    addEventListener("scroll", onScroll);
    return () => removeEventListener("scroll", onScroll);
  }, [key, list]);
}
