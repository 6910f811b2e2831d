import { EventSourceParserStream } from "eventsource-parser/stream";
import { api, ok } from "../api/client";
import { store } from "../ui/store";

export const ofChat = (chat_id: string) => ({ params: { path: { chat_id } } });

/** The answers that are being written, by their threads. */
export const answers = store<Record<string, string | undefined>>({});

/** Returns once the question is stored. `ended` settles when the answer's stream does. */
export async function ask(id: string, text: string) {
  const bytes = await ok(
    api.POST("/api/chats/{chat_id}/messages/stream", {
      ...ofChat(id),
      body: { text },
      parseAs: "stream",
    }),
  );
  const events = bytes
    ?.pipeThrough(new TextDecoderStream())
    .pipeThrough(new EventSourceParserStream())
    .getReader();
  const follow = async () => {
    let answer = "";
    answers.set({ ...answers.get(), [id]: answer });
    for (let next = await events?.read(); next?.value; next = await events?.read()) {
      if (next.value.event !== "token") continue;
      answer += (JSON.parse(next.value.data) as { text: string }).text;
      answers.set({ ...answers.get(), [id]: answer });
    }
  };
  // The stored thread has the outcome, also of a stream that broke off.
  return { ended: follow().catch(() => undefined) };
}
