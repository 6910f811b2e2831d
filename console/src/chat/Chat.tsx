import { useQuery } from "@tanstack/react-query";
import { Plus } from "lucide-react";
import { Link, NavLink, useNavigate } from "react-router";
import { api, ok } from "../api/client";
import { Page } from "../ui/Page";
import { DeleteButton } from "../ui/actions";
import { useRouteId } from "../ui/urlState";
import { Time } from "../ui/format";
import { Conversation } from "./Conversation";
import { chatParams } from "./stream";

export function Chat() {
  const id = useRouteId();
  const navigate = useNavigate();
  const threads = useQuery({
    queryKey: ["chats"],
    queryFn: () => ok(api.GET("/api/chats", { params: { query: { limit: 100 } } })),
  });
  return (
    <Page
      title="Chat"
      lead="Ask about your findings. Counts come from queries, and a chat can change nothing."
      actions={
        id && (
          <>
            <Link to="/chat" className="button">
              <Plus /> New chat
            </Link>
            <DeleteButton
              key={id}
              what="chat"
              consequence="Its questions and answers are deleted too."
              remove={() => ok(api.DELETE("/api/chats/{chat_id}", chatParams(id)))}
              onDeleted={() => navigate("/chat", { replace: true })}
            />
          </>
        )
      }
    >
      <div className={threads.data?.total ? "chat" : undefined}>
        <nav className="threads" aria-label="Chats">
          {threads.data?.items.map(({ id, title, updated_at }) => (
            <NavLink key={id} to={`/chat/${id}`}>
              <span className="clip">{title || "New chat"}</span>
              <small>
                <Time at={updated_at} />
              </small>
            </NavLink>
          ))}
        </nav>
        <Conversation key={id} id={id} />
      </div>
    </Page>
  );
}
