import { once } from "node:events";
import { type IncomingMessage, type ServerResponse, createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

/** What the model says as JSON, or the tool that it calls. */
export type Act = { say: object } | { call: string; with: object };

interface Message {
  role: string;
  content: string;
}

/** A server that speaks OpenAI's chat completions from a script. */
export class ScriptedModel {
  /** The text of each request so far. */
  readonly asked: string[] = [];
  script: (asked: string, hasLookedUp: boolean) => Act = () => ({ say: {} });
  private gate = Promise.resolve();
  private readonly server = createServer((request, reply) => void this.answer(request, reply));

  get url(): string {
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}/v1`;
  }

  async start() {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
  }

  stop() {
    this.server.close().closeAllConnections();
  }

  /** Pauses every reply halfway until the returned function is called. */
  hold(): () => void {
    let release = () => {};
    this.gate = new Promise((resolve) => (release = resolve));
    return release;
  }

  private async answer(request: IncomingMessage, reply: ServerResponse) {
    if (request.method === "GET") {
      reply.end(JSON.stringify({ data: [{ id: "scripted" }, { id: "scripted-large" }] }));
      return;
    }
    const { messages } = JSON.parse(await text(request)) as { messages: Message[] };
    const asked = messages.map(({ content }) => content).join("\n");
    this.asked.push(asked);
    const act = this.script(
      asked,
      messages.some(({ role }) => role === "tool"),
    );
    const send = (delta: object, finish_reason?: string) =>
      reply.write(`data: ${JSON.stringify({ choices: [{ delta, finish_reason }] })}\n\n`);
    reply.setHeader("Content-Type", "text/event-stream");
    if ("call" in act) {
      const call = { name: act.call, arguments: JSON.stringify(act.with) };
      send({ tool_calls: [{ index: 0, id: "call", function: call }] }, "tool_calls");
    } else {
      const content = JSON.stringify(act.say);
      send({ content: content.slice(0, content.length / 2) });
      await this.gate;
      send({ content: content.slice(content.length / 2) }, "stop");
    }
    reply.end("data: [DONE]\n\n");
  }
}
