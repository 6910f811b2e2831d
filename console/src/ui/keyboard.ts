import { useEffect, useEffectEvent } from "react";

/** Handles keys that are pressed outside any field. `handle` returns true if it used the key. */
export function useKeys(handle: (key: string) => boolean) {
  const onKey = useEffectEvent((event: KeyboardEvent) => {
    const { target, key, ctrlKey, metaKey, altKey } = event;
    const isTyping = target instanceof Element && target.closest("input, textarea, select, dialog");
    if (!isTyping && !ctrlKey && !metaKey && !altKey && handle(key)) event.preventDefault();
  });
  useEffect(() => {
    const listener = (event: KeyboardEvent) => onKey(event);
    window.addEventListener("keydown", listener);
    return () => window.removeEventListener("keydown", listener);
  }, []);
}

/** Moves the focus among `items` for j and k, and for the arrows once it is on one of them. */
export function moveFocus(key: string, items: HTMLElement[]): HTMLElement | undefined {
  const at = items.indexOf(document.activeElement as HTMLElement);
  const step = { j: 1, k: -1, ...(at >= 0 && { ArrowDown: 1, ArrowUp: -1 }) }[key];
  if (!step) return undefined;
  const next =
    at < 0 ? items.find((item) => item.getBoundingClientRect().top > 0) : items[at + step];
  next?.focus();
  return next;
}
