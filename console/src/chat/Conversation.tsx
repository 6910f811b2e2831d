import { useMutation, useQuery, useQueryClient } from "@tanstack/react-query";
import { MessageSquare, RotateCw, Square } from "lucide-react";
import { useEffect, useRef } from "react";
import { useNavigate } from "react-router";
import { type Schemas, api, ok } from "../api/client";
import { withUiLabels } from "../api/labels";
import { useHasModel } from "../api/service";
import { Empty, ErrorNotice, Loaded, NeedsModel, Notice, Spinner } from "../ui/states";
import { useStore } from "../ui/store";
import { Composer } from "./Composer";
import { answers, ask, chatParams } from "./stream";

const SUGGESTED_QUESTIONS = [
  "What should we fix first?",
  "How many critical findings are still open?",
  "Which findings mention SQL injection?",
];

function isAwaitingAnswer(chat?: Schemas["Chat"]): boolean {
  return chat?.pending?.error === null;
}

/** With no id, the first question starts a thread. */
export function Conversation({ id }: { id: string }) {
  const queries = useQueryClient();
  const navigate = useNavigate();
  const hasModel = useHasModel();
  const answer = useStore(answers)[id] ?? "";
  const thread = useQuery({
    queryKey: ["chat", id],
    queryFn: () => ok(api.GET("/api/chats/{chat_id}", chatParams(id))),
    enabled: Boolean(id),
    refetchInterval: ({ state }) => isAwaitingAnswer(state.data) && 1000,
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
    mutationFn: () => ok(api.POST("/api/chats/{chat_id}/stop", chatParams(id))),
  });
  const isBusy = send.isPending || isAwaitingAnswer(thread.data);
  const end = useAutoScroll(thread.data, answer);

  const turns = ({ messages, pending }: Schemas["Chat"]) => (
    <div className="turns" role="log" aria-label="Messages">
      {messages.map(({ role, text }, index) => (
        <Message key={index} isOwn={role === "user"} text={text} />
      ))}
      {pending && <Message isOwn text={pending.text} />}
      {pending?.error === null && <Message isOwn={false} text={answer} />}
      {pending?.error && (
        <Notice tone="danger">
          <p>{withUiLabels(pending.error)}</p>
          <button className="button" disabled={isBusy} onClick={() => send.mutate(pending.text)}>
            <RotateCw /> Ask again
          </button>
        </Notice>
      )}
    </div>
  );
  return (
    <div className="card conversation">
      {id ? (
        <Loaded query={thread}>{turns}</Loaded>
      ) : (
        <Empty Icon={MessageSquare} title="Ask about every report at once">
          {hasModel && (
            <div className="chips">
              {SUGGESTED_QUESTIONS.map((starter) => (
                <button key={starter} disabled={isBusy} onClick={() => send.mutate(starter)}>
                  {starter}
                </button>
              ))}
            </div>
          )}
        </Empty>
      )}
      {isAwaitingAnswer(thread.data) && (
        <div className="row">
          <button className="button" disabled={stop.isPending} onClick={() => stop.mutate()}>
            <Square /> Stop
          </button>
        </div>
      )}
      <ErrorNotice of={{ error: send.error ?? stop.error }} />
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

/** Keeps the thread scrolled to its end until the reader scrolls up. */
function useAutoScroll(chat: Schemas["Chat"] | undefined, answer: string) {
  const end = useRef<HTMLDivElement>(null);
  const isFollowing = useRef(true);
  useEffect(() => {
    let before = scrollY;
    const onScroll = () => {
      const isAtEnd = (end.current?.getBoundingClientRect().top ?? 0) <= innerHeight + 8;
      if (isAtEnd || scrollY < before) isFollowing.current = isAtEnd;
      before = scrollY;
    };
    addEventListener("scroll", onScroll);
    return () => removeEventListener("scroll", onScroll);
  }, []);
  useEffect(() => {
    // Run after the router, which scrolls a new page to its top.
    const frame = requestAnimationFrame(() => {
      if (chat && isFollowing.current) end.current?.scrollIntoView({ block: "nearest" });
    });
    return () => cancelAnimationFrame(frame);
  }, [chat, answer]);
  return end;
}

function Message({ isOwn, text }: { isOwn: boolean; text: string }) {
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
