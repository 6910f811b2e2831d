//! OpenAI's chat completions, which LiteLLM and OpenWebUI speak too.

use domain::review::{Message, ToolCall, Usage};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Reply, Request, arguments};
use crate::error::Feature;

/// A stream numbers its calls; this bounds what a number can allocate.
const MAX_CALLS: usize = 64;

pub(super) fn body(request: &Request) -> Value {
    let messages: Vec<Value> = request.messages.iter().map(message).collect();
    let mut body = json!({ "model": request.model, "messages": messages, "stream": true });
    let limit =
        if request.may(Feature::MaxTokens) { "max_tokens" } else { "max_completion_tokens" };
    body[limit] = request.max_tokens.into();
    if request.may(Feature::StreamUsage) {
        body["stream_options"] = json!({ "include_usage": true });
    }
    if request.may(Feature::Temperature) {
        body["temperature"] = 0.into();
    }
    if request.may(Feature::Schema) {
        let schema = json!({ "name": "answer", "strict": true, "schema": request.schema });
        body["response_format"] = json!({ "type": "json_schema", "json_schema": schema });
    }
    if !request.tools.is_empty() {
        let tools = request.tools.iter().map(|tool| {
            let function =
                json!({ "name": tool.name, "description": tool.about, "parameters": tool.schema() });
            json!({ "type": "function", "function": function })
        });
        body["tools"] = tools.collect();
    }
    body
}

fn message(message: &Message) -> Value {
    let mut wire = json!({ "role": message.role, "content": message.content });
    if let Some(id) = &message.tool_call_id {
        wire["tool_call_id"] = json!(id);
    }
    if !message.tool_calls.is_empty() {
        let calls = message.tool_calls.iter().map(|call| {
            let function = json!({ "name": call.name, "arguments": arguments(call).to_string() });
            json!({ "id": call.id, "type": "function", "function": function })
        });
        wire["tool_calls"] = calls.collect();
    }
    wire
}

#[derive(Deserialize)]
pub(super) struct Event {
    choices: Option<Vec<Choice>>,
    usage: Option<Counts>,
}

#[derive(Deserialize)]
struct Choice {
    delta: Option<Delta>,
    /// In a reply that came in one piece.
    message: Option<Delta>,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct Delta {
    content: Option<String>,
    refusal: Option<String>,
    tool_calls: Option<Vec<CallDelta>>,
}

#[derive(Deserialize)]
struct CallDelta {
    index: Option<usize>,
    id: Option<String>,
    function: Option<Function>,
}

#[derive(Deserialize)]
struct Function {
    name: Option<String>,
    arguments: Option<Value>,
}

#[derive(Deserialize)]
struct Counts {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
}

pub(super) fn fold(reply: &mut Reply, event: Event) {
    if let Some(Counts { prompt_tokens: Some(prompt_tokens), completion_tokens }) = event.usage {
        let completion_tokens = completion_tokens.unwrap_or(0);
        reply.usage = Some(Usage { prompt_tokens, completion_tokens });
    }
    let Some(choice) = event.choices.into_iter().flatten().next() else { return };
    reply.finished |= choice.finish_reason.is_some() || choice.message.is_some();
    reply.is_truncated |= choice.finish_reason.as_deref() == Some("length");
    if choice.finish_reason.as_deref() == Some("content_filter") {
        reply.refusal.get_or_insert_with(|| "the provider's content filter stopped it".into());
    }
    let Some(delta) = choice.message.or(choice.delta) else { return };
    if let Some(words) = delta.refusal.filter(|words| !words.is_empty()) {
        *reply.refusal.get_or_insert_default() += &words;
    }
    reply.content.extend(delta.content);
    for piece in delta.tool_calls.into_iter().flatten() {
        let calls = &mut reply.tool_calls;
        let index = piece.index.unwrap_or(calls.len()).min(calls.len());
        if index == calls.len() && index < MAX_CALLS {
            calls.push(ToolCall::default());
        }
        let (Some(call), Some(function)) = (calls.get_mut(index), piece.function) else { continue };
        if call.id.is_empty() {
            call.id.extend(piece.id);
        }
        if call.name.is_empty() {
            call.name.extend(function.name);
        }
        call.arguments.extend(function.arguments.map(|arguments| match arguments {
            Value::String(text) => text,
            object => object.to_string(),
        }));
    }
}
