import { EventSourceParserStream } from "eventsource-parser/stream";
import { api, ok } from "../api/client";
import { store } from "../ui/store";

export const chatParams = (chat_id: string) => ({ params: { path: { chat_id } } });

/** The partial answers that are being streamed, by chat id. */
export const answers = store<Record<string, string | undefined>>({});

/** Returns once the question is stored. `ended` settles when the answer's stream does. */
export async function ask(id: string, text: string) {
  const bytes = await ok(
    api.POST("/api/chats/{chat_id}/messages/stream", {
      ...chatParams(id),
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
  // Ignore a broken stream: the stored thread has the outcome.
  return { ended: follow().catch(() => undefined) };
}
