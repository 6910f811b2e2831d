//! Ollama's own chat route, the only one that can be told not to truncate.

use domain::review::{Durations, Usage};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Reply, Request};
use crate::error::Feature;

pub(super) fn body(request: &Request) -> Value {
    let messages = request.messages.iter().map(|m| json!({ "role": m.role, "content": m.content }));
    let mut body = json!({
        "model": request.model,
        "messages": messages.collect::<Value>(),
        "stream": true,
        "truncate": false,
        "options": { "temperature": 0, "num_predict": request.max_tokens },
    });
    if let Some(window) = request.window {
        body["options"]["num_ctx"] = window.into();
    }
    if request.may(Feature::Schema) {
        body["format"] = request.schema.clone();
    }
    body
}

#[derive(Deserialize)]
pub(super) struct Event {
    message: Option<Piece>,
    #[serde(default)]
    done: bool,
    done_reason: Option<String>,
    prompt_eval_count: Option<u64>,
    eval_count: Option<u64>,
    #[serde(flatten)]
    durations: Durations,
}

#[derive(Deserialize)]
struct Piece {
    content: Option<String>,
}

pub(super) fn fold(reply: &mut Reply, event: Event) {
    reply.content.extend(event.message.and_then(|piece| piece.content));
    if event.done {
        reply.finished = true;
        reply.is_truncated = event.done_reason.as_deref() == Some("length");
        reply.durations = Some(event.durations);
        let completion_tokens = event.eval_count.unwrap_or(0);
        reply.usage =
            event.prompt_eval_count.map(|prompt_tokens| Usage { prompt_tokens, completion_tokens });
    }
}
