import { useQueryClient } from "@tanstack/react-query";
import { useEffect } from "react";
import { credentials, tokenRefused } from "../api/credentials";
import { Field, Form } from "../ui/Form";
import { Notice } from "../ui/states";
import logo from "./logo.svg";

export function TokenPrompt() {
  const queries = useQueryClient();
  const { token, owner } = credentials.get();
  // A modal dialog on the hidden page would leave this form inert.
  useEffect(() => document.querySelector<HTMLDialogElement>("dialog[open]")?.close(), []);
  return (
    <main className="sign-in">
      <title>Sign in · Agentyzer</title>
      <Form
        className="card"
        onSubmit={(field) => {
          credentials.set({ token: field("token") ?? "", owner: field("owner") ?? "" });
          // Reload, so that the new owner sees none of the previous owner's data.
          if (credentials.get().owner !== owner) {
            location.reload();
            return;
          }
          void queries.invalidateQueries();
          tokenRefused.set(false);
        }}
      >
        <img src={logo} alt="" width={40} height={40} />
        <h1>Sign in to Agentyzer</h1>
        {token && <Notice tone="danger">The server refused that token.</Notice>}
        <Field
          label="Token"
          hint="The server's service token, or its admin token. Only this tab keeps it."
        >
          <input name="token" type="password" pattern="\s*[!-~]+\s*" required autoFocus />
        </Field>
        <Field label="Owner" optional hint="Whose work to open. The default is “service”.">
          <input name="owner" defaultValue={owner} maxLength={200} />
        </Field>
        <button className="button primary">Sign in</button>
      </Form>
    </main>
  );
}
