//! Anthropic's Messages API.

use domain::Secret;
use domain::review::{Message, Role, ToolCall};
use reqwest::RequestBuilder;
use reqwest::header::HeaderValue;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Reply, Request, arguments};
use crate::error::Feature;

const VERSION: &str = "2026-10-21";

/// A thinking block. It is sent back unchanged, because the server checks its signature.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Thought {
    Thinking { thinking: String, signature: String },
    RedactedThinking { data: String },
}

pub(super) fn authorise(request: RequestBuilder, key: Option<&Secret>) -> RequestBuilder {
    let request = request.header("anthropic-version", VERSION);
    match key.and_then(|key| HeaderValue::try_from(key.expose()).ok()) {
        Some(mut key) => {
            key.set_sensitive(true);
            request.header("x-api-key", key)
        }
        None => request,
    }
}

pub(super) fn body(request: &Request) -> Value {
    let thoughts = request.thoughts.iter().copied().chain(std::iter::repeat(&[][..]));
    let (system, rest): (Vec<_>, Vec<_>) = request
        .messages
        .iter()
        .zip(thoughts)
        .partition(|(message, _)| message.role == Role::System);
    // The results of one turn's tool calls belong in one message from the user.
    let from_model = |message: &Message| message.role == Role::Assistant;
    let messages = rest.chunk_by(|a, b| from_model(a.0) == from_model(b.0)).map(|run| {
        let role = if from_model(run[0].0) { "assistant" } else { "user" };
        let content = run.iter().flat_map(|(message, thoughts)| {
            thoughts.iter().map(|thought| json!(thought)).chain(blocks(message))
        });
        json!({ "role": role, "content": content.collect::<Value>() })
    });
    let mut body = json!({
        "model": request.model,
        "max_tokens": request.max_tokens,
        "stream": true,
        "system": system.iter().map(|(message, _)| message.content.as_str()).collect::<String>(),
        "messages": messages.collect::<Value>(),
    });
    if request.may(Feature::Schema) {
        let format = json!({ "type": "json_schema", "schema": request.schema });
        body["output_config"] = json!({ "format": format });
    }
    if !request.tools.is_empty() {
        let tools = request.tools.iter().map(|tool| {
            json!({ "name": tool.name, "description": tool.about, "input_schema": tool.schema() })
        });
        body["tools"] = tools.collect();
    }
    body
}

fn blocks(message: &Message) -> Vec<Value> {
    if let Some(id) = &message.tool_call_id {
        return vec![
            json!({ "type": "tool_result", "tool_use_id": id, "content": message.content }),
        ];
    }
    let text = Some(&message.content).filter(|text| !text.trim().is_empty());
    let calls = message.tool_calls.iter().map(|call| {
        json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": arguments(call) })
    });
    text.map(|text| json!({ "type": "text", "text": text })).into_iter().chain(calls).collect()
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Event {
    /// A reply that came in one piece.
    Message {
        content: Vec<Block>,
        stop_reason: Option<String>,
        usage: Option<Counts>,
    },
    MessageStart {
        message: Start,
    },
    ContentBlockStart {
        content_block: Block,
    },
    ContentBlockDelta {
        delta: Block,
    },
    MessageDelta {
        delta: Stop,
        usage: Option<Counts>,
    },
    MessageStop,
    #[serde(other)]
    Other,
}

/// Blocks come one after another, so a delta continues the last.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Block {
    #[serde(alias = "text_delta")]
    Text {
        text: String,
    },
    ToolUse {
        id: String,
        name: String,
        input: serde_json::Map<String, Value>,
    },
    InputJsonDelta {
        partial_json: String,
    },
    Thinking {
        #[serde(default)]
        thinking: String,
        #[serde(default)]
        signature: String,
    },
    ThinkingDelta {
        thinking: String,
    },
    SignatureDelta {
        signature: String,
    },
    RedactedThinking {
        data: String,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub(super) struct Start {
    usage: Option<Counts>,
}

#[derive(Deserialize)]
pub(super) struct Stop {
    stop_reason: Option<String>,
}

/// Each is a running total.
#[derive(Deserialize)]
pub(super) struct Counts {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
}

pub(super) fn fold(reply: &mut Reply, event: Event) {
    let (stop_reason, counts) = match event {
        Event::Message { content, stop_reason, usage } => {
            content.into_iter().for_each(|block| add(reply, block));
            reply.finished = true;
            (stop_reason, usage)
        }
        Event::MessageStart { message } => (None, message.usage),
        Event::MessageDelta { delta, usage } => (delta.stop_reason, usage),
        Event::ContentBlockStart { content_block: block }
        | Event::ContentBlockDelta { delta: block } => {
            return add(reply, block);
        }
        Event::MessageStop => return reply.finished = true,
        Event::Other => return,
    };
    reply.is_truncated |=
        matches!(stop_reason.as_deref(), Some("max_tokens" | "model_context_window_exceeded"));
    if stop_reason.as_deref() == Some("refusal") {
        reply.refusal.get_or_insert_default();
    }
    if let Some(counts) = counts {
        let usage = reply.usage.get_or_insert_default();
        usage.prompt_tokens = counts.input_tokens.unwrap_or(usage.prompt_tokens);
        usage.completion_tokens = counts.output_tokens.unwrap_or(usage.completion_tokens);
    }
}

fn add(reply: &mut Reply, block: Block) {
    match block {
        Block::Text { text } => reply.content += &text,
        Block::ToolUse { id, name, input } => {
            // A stream starts with an empty input, and sends the content in deltas.
            let arguments = if input.is_empty() { String::new() } else { json!(input).to_string() };
            reply.tool_calls.push(ToolCall { id, name, arguments });
        }
        Block::InputJsonDelta { partial_json } => {
            if let Some(call) = reply.tool_calls.last_mut() {
                call.arguments += &partial_json;
            }
        }
        Block::Thinking { thinking, signature } => {
            reply.thoughts.push(Thought::Thinking { thinking, signature });
        }
        Block::RedactedThinking { data } => reply.thoughts.push(Thought::RedactedThinking { data }),
        Block::ThinkingDelta { thinking: more } => {
            if let Some(Thought::Thinking { thinking, .. }) = reply.thoughts.last_mut() {
                *thinking += &more;
            }
        }
        Block::SignatureDelta { signature: more } => {
            if let Some(Thought::Thinking { signature, .. }) = reply.thoughts.last_mut() {
                *signature += &more;
            }
        }
        Block::Other => {}
    }
}
