import { useMutation, useQuery, useQueryClient } from "@tanstack/react-query";
import { MessageSquare, RotateCw, Square } from "lucide-react";
import { useEffect, useRef } from "react";
import { useNavigate } from "react-router";
import { type Schemas, api, ok } from "../api/client";
import { labelled } from "../api/labels";
import { useHasModel } from "../api/service";
import { Empty, Failure, Loaded, NeedsModel, Notice, Spinner } from "../ui/states";
import { useStore } from "../ui/store";
import { Composer } from "./Composer";
import { answers, ask, ofChat } from "./stream";

const STARTERS = [
  "What should we fix first?",
  "How many critical findings are still open?",
  "Which findings mention SQL injection?",
];

function isAwaited(chat?: Schemas["Chat"]): boolean {
  return chat?.pending?.error === null;
}

/** With no id, the first question starts a thread. */
export function Talk({ id }: { id: string }) {
  const queries = useQueryClient();
  const navigate = useNavigate();
  const hasModel = useHasModel();
  const answer = useStore(answers)[id] ?? "";
  const thread = useQuery({
    queryKey: ["chat", id],
    queryFn: () => ok(api.GET("/api/chats/{chat_id}", ofChat(id))),
    enabled: Boolean(id),
    refetchInterval: ({ state }) => isAwaited(state.data) && 1000,
  });
  const send = useMutation({
    mutationFn: async (question: string) => {
      const chat = id || (await ok(api.POST("/api/chats"))).id;
      const refresh = () => queries.invalidateQueries({ queryKey: ["chat", chat] });
      const { ended } = await ask(chat, question);
      void ended.then(refresh);
      await (id ? refresh() : navigate(`/chat/${chat}`));
    },
  });
  const stop = useMutation({
    mutationFn: () => ok(api.POST("/api/chats/{chat_id}/stop", ofChat(id))),
  });
  const isBusy = send.isPending || isAwaited(thread.data);
  const end = useFollowing(thread.data, answer);

  const turns = ({ messages, pending }: Schemas["Chat"]) => (
    <div className="turns" role="log" aria-label="Messages">
      {messages.map(({ role, text }, index) => (
        <Turn key={index} isOwn={role === "user"} text={text} />
      ))}
      {pending && <Turn isOwn text={pending.text} />}
      {pending?.error === null && <Turn isOwn={false} text={answer} />}
      {pending?.error && (
        <Notice tone="danger">
          <p>{labelled(pending.error)}</p>
          <button className="button" disabled={isBusy} onClick={() => send.mutate(pending.text)}>
            <RotateCw /> Ask again
          </button>
        </Notice>
      )}
    </div>
  );
  return (
    <div className="card talk">
      {id ? (
        <Loaded query={thread}>{turns}</Loaded>
      ) : (
        <Empty Icon={MessageSquare} title="Ask about every report at once">
          {hasModel && (
            <div className="chips">
              {STARTERS.map((starter) => (
                <button key={starter} disabled={isBusy} onClick={() => send.mutate(starter)}>
                  {starter}
                </button>
              ))}
            </div>
          )}
        </Empty>
      )}
      {isAwaited(thread.data) && (
        <div className="row">
          <button className="button" disabled={stop.isPending} onClick={() => stop.mutate()}>
            <Square /> Stop
          </button>
        </div>
      )}
      <Failure of={{ error: send.error ?? stop.error }} />
      {hasModel === false ? (
        <NeedsModel>The chat needs a model.</NeedsModel>
      ) : (
        <Composer
          label="Ask a question"
          draft={`chat/${id}`}
          disabled={isBusy}
          onSend={send.mutateAsync}
        />
      )}
      <div ref={end} className="anchor" />
    </div>
  );
}

/** A thread opens at its end, and follows what is added there until the reader scrolls up. */
function useFollowing(chat: Schemas["Chat"] | undefined, answer: string) {
  const end = useRef<HTMLDivElement>(null);
  const isFollowing = useRef(true);
  useEffect(() => {
    let before = scrollY;
    const note = () => {
      const isAtEnd = (end.current?.getBoundingClientRect().top ?? 0) <= innerHeight + 8;
      if (isAtEnd || scrollY < before) isFollowing.current = isAtEnd;
      before = scrollY;
    };
    addEventListener("scroll", note);
    return () => removeEventListener("scroll", note);
  }, []);
  useEffect(() => {
    // After the router, which scrolls a new page to its top.
    const frame = requestAnimationFrame(() => {
      if (chat && isFollowing.current) end.current?.scrollIntoView({ block: "nearest" });
    });
    return () => cancelAnimationFrame(frame);
  }, [chat, answer]);
  return end;
}

function Turn({ isOwn, text }: { isOwn: boolean; text: string }) {
  return (
    <div className={isOwn ? "turn own" : "turn"}>
      <small>{isOwn ? "You" : "Model"}</small>
      <p>
        {text || (
          <span className="muted">
            <Spinner /> Answering
          </span>
        )}
      </p>
    </div>
  );
}
