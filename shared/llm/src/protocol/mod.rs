//! The three wire formats. Each writes a request and folds the events of a reply.

mod anthropic;
mod ollama;
mod openai;

use domain::review::{Durations, Message, ToolCall, Usage};
use reqwest::RequestBuilder;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub(crate) use self::anthropic::Thought;
use crate::error::{Feature, Kind};
use crate::tools::Tool;
use crate::{Endpoint, Error, Provider};

pub(crate) struct Request<'a> {
    pub model: &'a str,
    pub messages: &'a [Message],
    /// The thinking blocks to send back with each message.
    pub thoughts: &'a [&'a [Thought]],
    pub schema: &'a Value,
    pub tools: &'a [Tool],
    pub max_tokens: u64,
    pub window: Option<u64>,
    pub refused: &'a [Feature],
}

#[derive(Debug, Default)]
pub(crate) struct Reply {
    pub content: String,
    pub tool_calls: Vec<ToolCall>,
    pub usage: Option<Usage>,
    pub durations: Option<Durations>,
    /// Whether the reply stopped at the token limit.
    pub is_truncated: bool,
    pub thoughts: Vec<Thought>,
    /// Set if the model or a content filter refused, with any reason given.
    pub refusal: Option<String>,
    /// Whether the server marked the end. An interrupted stream otherwise looks complete.
    finished: bool,
}

/// The chat route below the prefix, and the body for it.
pub(crate) fn chat(provider: Provider, request: &Request) -> (&'static str, Value) {
    match provider {
        Provider::Ollama => ("chat", ollama::body(request)),
        Provider::Anthropic => ("messages", anthropic::body(request)),
        _ => ("chat/completions", openai::body(request)),
    }
}

pub(crate) fn models_route(provider: Provider) -> &'static str {
    if provider == Provider::Ollama { "tags" } else { "models" }
}

pub(crate) fn authorise(endpoint: &Endpoint, request: RequestBuilder) -> RequestBuilder {
    match (endpoint.provider, &endpoint.key) {
        (Provider::Anthropic, key) => anthropic::authorise(request, key.as_ref()),
        (_, Some(key)) => request.bearer_auth(key.expose()),
        (_, None) => request,
    }
}

/// A server may answer in one piece although it was asked for a stream.
pub(crate) fn reply(provider: Provider, body: &str) -> Result<Reply, Error> {
    let mut reply = Reply::default();
    for event in events(body)? {
        if event.get("error").is_some_and(|error| !error.is_null()) {
            return Err(Error::of_reply(200, &event.to_string(), None));
        }
        fold(provider, &mut reply, event)?;
    }
    if let Some(words) = &reply.refusal {
        let words = if words.trim().is_empty() { String::new() } else { format!(": {words}") };
        return Err(Error::new(Kind::Declined, format!("the model declined to answer{words}")));
    }
    if !reply.finished && !body.lines().any(|line| data(line) == Some("[DONE]")) {
        return Err(Error::interrupted());
    }
    for (number, call) in reply.tool_calls.iter_mut().enumerate() {
        if call.id.is_empty() {
            call.id = format!("call_{number}");
        }
    }
    Ok(reply)
}

impl Reply {
    /// Thinking counts towards the limit on length, and may use all of it.
    pub fn ran_out_while_thinking(&self) -> bool {
        self.is_truncated && self.content.trim().is_empty() && self.tool_calls.is_empty()
    }
}

fn fold(provider: Provider, reply: &mut Reply, event: Value) -> Result<(), Error> {
    match provider {
        Provider::Ollama => ollama::fold(reply, typed(event)?),
        Provider::Anthropic => anthropic::fold(reply, typed(event)?),
        _ => openai::fold(reply, typed(event)?),
    }
    Ok(())
}

/// A reply that is still streaming. Errors are ignored here, and reported by [`reply`].
#[derive(Default)]
pub(crate) struct PartialReply {
    reply: Reply,
    bytes_read: usize,
}

impl PartialReply {
    pub fn push(&mut self, provider: Provider, received: &[u8], listener: &dyn Fn(&str)) {
        let lines = received[self.bytes_read..].split_inclusive(|&byte| byte == b'\n');
        for line in lines.filter(|line| line.ends_with(b"\n")) {
            self.bytes_read += line.len();
            for event in events(&String::from_utf8_lossy(line)).into_iter().flatten() {
                if fold(provider, &mut self.reply, event).is_ok() {
                    listener(&self.reply.content);
                }
            }
        }
    }
}

/// Parses a body of one JSON document, several in a row, or server-sent events.
fn events(body: &str) -> Result<Vec<Value>, Error> {
    let body = body.trim_start();
    let events: serde_json::Result<Vec<Value>> = if body.starts_with('{') {
        serde_json::Deserializer::from_str(body).into_iter().collect()
    } else if body.is_empty() || body.lines().any(|line| data(line).is_some()) {
        let payloads = body.lines().filter_map(data).filter(|data| !["", "[DONE]"].contains(data));
        payloads.map(serde_json::from_str).collect()
    } else {
        return Err(malformed());
    };
    events.map_err(|error| if error.is_eof() { Error::interrupted() } else { malformed() })
}

fn data(line: &str) -> Option<&str> {
    line.strip_prefix("data:").map(str::trim)
}

fn typed<T: DeserializeOwned>(event: Value) -> Result<T, Error> {
    serde_json::from_value(event).map_err(|_| malformed())
}

fn malformed() -> Error {
    Error::new(Kind::Malformed, "the server's reply is not in the provider's format")
}

/// The names in a server's list of models.
pub(crate) fn models(body: &str) -> Result<Vec<String>, Error> {
    #[derive(Deserialize)]
    struct List {
        data: Option<Vec<Entry>>,
        models: Option<Vec<Entry>>,
    }
    #[derive(Deserialize)]
    struct Entry {
        id: Option<String>,
        name: Option<String>,
    }
    let list: List = serde_json::from_str(body).map_err(|_| malformed())?;
    let entries = list.data.or(list.models).ok_or_else(malformed)?;
    Ok(entries.into_iter().filter_map(|entry| entry.id.or(entry.name)).collect())
}

impl Request<'_> {
    fn may(&self, feature: Feature) -> bool {
        !self.refused.contains(&feature)
    }
}

/// A call's arguments as they are sent back. Servers refuse a history with broken ones.
fn arguments(call: &ToolCall) -> Value {
    Value::Object(serde_json::from_str(&call.arguments).unwrap_or_default())
}
