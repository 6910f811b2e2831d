import { useSyncExternalStore } from "react";
import { credentials } from "../api/credentials";
import { store } from "./store";

const PREFIX = "agentyzer.v1.draft.";

const drafts = new Map<string, unknown>();
const changes = store(0);

function keyOf(name: string): string {
  return PREFIX + JSON.stringify([credentials.get().owner, name]);
}

export function readDraft(name: string): unknown {
  const key = keyOf(name);
  if (!drafts.has(key))
    drafts.set(key, JSON.parse(sessionStorage.getItem(key) ?? "null") ?? undefined);
  return drafts.get(key);
}

/** A draft survives a reload unless it is `inMemory`, which is for secrets and files. */
export function writeDraft(name: string, value: unknown, inMemory = false) {
  const key = keyOf(name);
  drafts.set(key, value);
  if (value === undefined) sessionStorage.removeItem(key);
  else if (!inMemory) sessionStorage.setItem(key, JSON.stringify(value));
  changes.set(changes.get() + 1);
}

/** State for unsaved input, which survives navigation to other pages. */
export function useDraft<T>(name: string, inMemory = false) {
  const value = useSyncExternalStore(changes.subscribe, () => readDraft(name) as T | undefined);
  return [value, (next: T | undefined) => writeDraft(name, next, inMemory)] as const;
}

/** Discards the drafts whose names begin with `start`. */
export function discardDrafts(start: string) {
  const prefix = keyOf(start).slice(0, -'"]'.length);
  for (const key of [...drafts.keys(), ...Object.keys(sessionStorage)]) {
    if (!key.startsWith(prefix)) continue;
    drafts.delete(key);
    sessionStorage.removeItem(key);
  }
  changes.set(changes.get() + 1);
}
