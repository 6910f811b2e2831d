import createClient from "openapi-fetch";
import { credentials, identity, tokenRefused } from "./credentials";
import { withUiLabels } from "./labels";
import type { components, paths } from "./schema";

export type Schemas = components["schemas"];

/** The server's root, with any gateway stage or proxy prefix. Read once, because `<base>` is relative. */
export const ROOT = new URL(document.baseURI);

export const api = createClient<paths>({ baseUrl: ROOT.href });

api.use({
  onRequest({ request }) {
    const { token, owner } = credentials.get();
    if (token) request.headers.set("Authorization", `Bearer ${token}`);
    if (owner) request.headers.set("X-Agentyzer-Owner", asHeaderBytes(owner));
    const { name } = identity.get();
    if (name) request.headers.set("X-Agentyzer-Actor", encodeURIComponent(name));
  },
  onResponse({ request, response }) {
    // A 401 for an earlier token can arrive after a new one was typed.
    const { token } = credentials.get();
    const isCurrent = !token || request.headers.get("Authorization") === `Bearer ${token}`;
    if (response.status === 401 && isCurrent) tokenRefused.set(true);
  },
  onError({ error }) {
    if (error instanceof TypeError) {
      return new Error("The server did not answer. Check that it is running, then try again.");
    }
  },
});

/** The server reads the header as UTF-8, and a browser sends one byte for each character. */
function asHeaderBytes(text: string): string {
  return String.fromCharCode(...new TextEncoder().encode(text));
}

export class ApiError extends Error {
  constructor(
    readonly status: number,
    body: unknown,
  ) {
    super(withUiLabels(describe(body) ?? `The server answered with status ${status}.`));
  }
}

function describe(body: unknown): string | undefined {
  const detail = (body as Partial<Schemas["Problem"] | Schemas["ValidationProblem"]> | undefined)
    ?.detail;
  if (!Array.isArray(detail)) return detail;
  return detail.map(({ loc, msg }) => [...loc.slice(1), msg].join(": ")).join("; ");
}

/** Returns the response's data, or throws an `ApiError`. */
export async function ok<T>(
  call: Promise<{ data?: T; error?: unknown; response: Response }>,
): Promise<T> {
  const { data, error, response } = await call;
  if (!response.ok) throw new ApiError(response.status, error);
  return data as T;
}
