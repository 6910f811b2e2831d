import { useSyncExternalStore } from "react";

export interface Store<T> {
  get: () => T;
  set: (value: T) => void;
  subscribe: (listener: () => void) => () => void;
}

export function store<T>(value: T): Store<T> {
  const listeners = new Set<() => void>();
  return {
    get: () => value,
    set(next) {
      value = next;
      for (const listener of listeners) listener();
    },
    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
  };
}

/** A store of text fields that is persisted in `storage`, one key for each field. */
export function persistentStore<T extends Record<string, string>>(storage: Storage, defaults: T) {
  const key = (field: string) => `agentyzer.v1.${field}`;
  const read = Object.entries(defaults).map(([field, fallback]) => [
    field,
    storage.getItem(key(field)) ?? fallback,
  ]);
  const saved = store(Object.fromEntries(read) as T);
  saved.subscribe(() => {
    for (const [field, value] of Object.entries(saved.get())) storage.setItem(key(field), value);
  });
  return saved;
}

export function useStore<T>({ subscribe, get }: Store<T>): T {
  return useSyncExternalStore(subscribe, get);
}
