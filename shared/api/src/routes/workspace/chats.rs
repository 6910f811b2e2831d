use axum::Json;
use axum::http::StatusCode;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use findings::WaitLimit;
use findings::chat::Chat;
use findings::chat::ChatPage;
use serde_json::json;

use super::params::{CommonErrors, Context, Input, Paging, TextInput, done_or_accepted};
use crate::error::Result;

/// List the threads, the latest used first
#[utoipa::path(get, path = "/api/chats", tag = "Chat", operation_id = "list_chats",
    params(Paging),
    responses((status = 200, description = "One page", body = ChatPage), CommonErrors),
)]
pub async fn list(cx: Context) -> Result<Json<ChatPage>> {
    Ok(Json(cx.findings().chats.list(&cx.caller, cx.page_range()?).await?))
}

/// Start a thread
#[utoipa::path(post, path = "/api/chats", tag = "Chat", operation_id = "create_chat",
    responses((status = 201, description = "The thread", body = Chat), CommonErrors),
)]
pub async fn create(cx: Context) -> Result<(StatusCode, Json<Chat>)> {
    Ok((StatusCode::CREATED, Json(cx.findings().chats.create(&cx.caller).await?)))
}

/// Read a thread
#[utoipa::path(get, path = "/api/chats/{chat_id}", tag = "Chat", operation_id = "read_chat",
    params(("chat_id" = String, Path)),
    responses((status = 200, description = "The thread", body = Chat), CommonErrors),
)]
pub async fn read(cx: Context) -> Result<Json<Chat>> {
    Ok(Json(cx.findings().chats.get(&cx.caller, &cx.id).await?))
}

/// Delete a thread
#[utoipa::path(delete, path = "/api/chats/{chat_id}", tag = "Chat", operation_id = "delete_chat",
    params(("chat_id" = String, Path)),
    responses((status = 204, description = "Deleted"), CommonErrors),
)]
pub async fn delete(cx: Context) -> Result<StatusCode> {
    cx.findings().chats.delete(&cx.caller, &cx.id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Ask, and wait for the answer
#[utoipa::path(post, path = "/api/chats/{chat_id}/messages", tag = "Chat", operation_id = "ask",
    params(("chat_id" = String, Path)),
    request_body = TextInput,
    responses(
        (status = 200, description = "The thread", body = Chat),
        (status = 202, description = "The question is still pending; read the thread again", body = Chat),
        CommonErrors,
    ),
)]
pub async fn ask(cx: Context, Input(input): Input<TextInput>) -> Result<(StatusCode, Json<Chat>)> {
    let asked = cx
        .findings()
        .chats
        .ask(cx.caller.clone(), &cx.id, &input.text, &cx.app.config.models)
        .await?;
    let chat = cx.findings().tasks.wait_for_answer(asked, cx.wait_limit()).await?;
    Ok((done_or_accepted(chat.pending.is_some()), Json(chat)))
}

/// Stop the answer that is being written
#[utoipa::path(post, path = "/api/chats/{chat_id}/stop", tag = "Chat", operation_id = "stop_answer",
    params(("chat_id" = String, Path)),
    responses((status = 200, description = "The thread", body = Chat), CommonErrors),
)]
pub async fn stop(cx: Context) -> Result<Json<Chat>> {
    Ok(Json(cx.findings().chats.stop_answer(&cx.caller, &cx.id).await?))
}

/// Ask, and get the answer as it is written
#[utoipa::path(post, path = "/api/chats/{chat_id}/messages/stream", tag = "Chat", operation_id = "ask_streamed",
    params(("chat_id" = String, Path)),
    request_body = TextInput,
    responses(
        (status = 200, body = String, content_type = "text/event-stream",
            description = "`token` events with a `text`, then `done` with the thread, whose question may still be pending, or `error` with a `detail`"),
        CommonErrors,
    ),
)]
pub async fn stream(cx: Context, Input(input): Input<TextInput>) -> Result<Response> {
    let asked = cx
        .findings()
        .chats
        .ask(cx.caller.clone(), &cx.id, &input.text, &cx.app.config.models)
        .await?;
    let (sender, events) = futures::channel::mpsc::unbounded();
    let send =
        move |name, data| drop(sender.unbounded_send(Event::default().event(name).json_data(data)));
    let token = send.clone();
    let asked = asked.streamed_to(move |text| token("token", json!({ "text": text })));
    let wait_limit = if cx.app.config.streams { WaitLimit::Unlimited } else { cx.wait_limit() };
    tokio::spawn(async move {
        match cx.findings().tasks.wait_for_answer(asked, wait_limit).await {
            Ok(chat) => {
                // A worker's answer comes in one piece.
                if let (WaitLimit::Limited(_), None, Some(answer)) =
                    (wait_limit, &chat.pending, chat.messages.last())
                {
                    send("token", json!({ "text": answer.text }));
                }
                send("done", json!(chat));
            }
            Err(error) => send("error", json!({ "detail": error.to_string() })),
        }
    });
    Ok(Sse::new(events).keep_alive(KeepAlive::default()).into_response())
}
