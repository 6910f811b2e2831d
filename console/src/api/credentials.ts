import { persistentStore, store } from "../ui/store";

/** Kept for this tab only, so that closing it signs out. */
export const credentials = persistentStore(sessionStorage, { token: "", owner: "" });

export const tokenRefused = store(false);

/** The name recorded as the actor in the audit trail. */
export const identity = persistentStore(localStorage, { name: "" });
