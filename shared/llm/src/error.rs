//! Why a model gave no answer.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const MAX_CAUSE_BYTES: usize = 300;

/// Displays as the cause followed by the remedy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{cause}; {}", kind.remedy())]
pub struct Error {
    pub(crate) kind: Kind,
    pub(crate) cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Offline,
    Unreachable,
    Timeout,
    /// A rate limit, a server error, or an interrupted stream.
    #[serde(rename = "passing")]
    Transient {
        wait: Option<Duration>,
    },
    Credentials,
    UnknownModel,
    /// The prompt is too long. The counts are the server's, if it gave them.
    Context {
        window: Option<u64>,
        prompt: Option<u64>,
    },
    Refused(Feature),
    Rejected,
    /// The response does not follow the protocol.
    Malformed,
    /// The model's answer does not match the schema or fails its check.
    Invalid,
    /// The model or its provider's filter will not answer this question.
    Declined,
    /// The model used all its output tokens for thinking.
    OutOfTokens,
    /// The server rejected earlier thinking blocks, because the messages before them changed.
    StaleThoughts,
}

/// A part of a request that some servers or models refuse, and that a call can do without.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Feature {
    Tools,
    Schema,
    Temperature,
    /// OpenAI's newer models take `max_completion_tokens` in its place.
    MaxTokens,
    StreamUsage,
    /// Extra output tokens for thinking.
    LongReply,
}

impl Error {
    pub(crate) fn new(kind: Kind, cause: impl Into<String>) -> Self {
        Self { kind, cause: cause.into() }
    }

    /// Whether another question would fail in the same way.
    pub fn is_outage(&self) -> bool {
        !matches!(
            self.kind,
            Kind::Context { .. } | Kind::Invalid | Kind::Declined | Kind::OutOfTokens
        )
    }

    pub(crate) fn interrupted() -> Self {
        Self::new(Kind::Transient { wait: None }, "the model's reply broke off")
    }

    /// Classifies a server's error. `status` is 200 for an error inside a stream.
    pub(crate) fn of_reply(status: u16, body: &str, wait: Option<Duration>) -> Self {
        let message = message(body);
        let lower = message.to_lowercase();
        let says = |words: &[&str]| words.iter().any(|word| lower.contains(word));
        let feature = [
            (Feature::Tools, &["tool", "function call"][..]),
            (
                Feature::Schema,
                &["response_format", "json_schema", "output_config", "output format"],
            ),
            (Feature::Temperature, &["temperature"]),
            (Feature::MaxTokens, &["max_completion_tokens"]),
            (Feature::StreamUsage, &["stream_options"]),
            (Feature::LongReply, &["max_tokens"]),
        ];
        let kind = match status {
            401 | 403 => Kind::Credentials,
            429 => Kind::Transient { wait },
            _ if status == 413 || says(&TOO_LONG) => {
                Kind::Context { window: number(&WINDOW, &lower), prompt: number(&PROMPT, &lower) }
            }
            200 | 408 | 500.. => Kind::Transient { wait },
            _ if says(&["`thinking` block", "thinking block"]) => Kind::StaleThoughts,
            _ if says(&["content management policy", "content_filter"]) => Kind::Declined,
            // LiteLLM without a database says this of any key but its own.
            _ if says(&["no connected db", "api key"]) => Kind::Credentials,
            _ if status == 404 || says(&["invalid model", "model not found"]) => Kind::UnknownModel,
            _ => (feature.iter().find(|(_, words)| says(words)))
                .map_or(Kind::Rejected, |(feature, _)| Kind::Refused(*feature)),
        };
        let status = if status == 200 { String::new() } else { format!(" {status}") };
        Self::new(kind, format!("the model's server answered{status}: {message}"))
    }

    /// Shortens the message to one line and removes the key, which some servers echo.
    pub(crate) fn sanitised(mut self, key: Option<&str>) -> Self {
        if let Some(key) = key {
            self.cause = self.cause.replace(key, "[key]");
        }
        self.cause.truncate(self.cause.floor_char_boundary(MAX_CAUSE_BYTES));
        self.cause = self.cause.replace(char::is_control, " ").trim_end_matches([' ', '.']).into();
        self
    }
}

const TOO_LONG: [&str; 7] = [
    "context length",
    "context_length",
    "context size",
    "context window",
    "contextwindow",
    "prompt is too long",
    "maximum model length",
];

static WINDOW: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?:context (?:length|size|window)|model length)\D{1,12}(\d+)|> (\d+) maximum").ok()
});

static PROMPT: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(
        r"(?:request \(|resulted in |too long: )(\d+)|(\d+) (?:in the messages|input tokens)",
    )
    .ok()
});

fn number(pattern: &Option<Regex>, text: &str) -> Option<u64> {
    let found = pattern.as_ref()?.captures(text)?;
    // No real count is beyond 32 bits, and the arithmetic on it relies on that.
    let number: u32 = found.get(1).or(found.get(2))?.as_str().parse().ok()?;
    (number > 0).then_some(number.into())
}

/// The error message in a response body. Servers put it in different fields.
fn message(body: &str) -> String {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let places = ["/error/message", "/error", "/detail", "/message"];
    let text = places.iter().find_map(|place| json.pointer(place)?.as_str());
    text.unwrap_or(body).trim().to_owned()
}

impl Kind {
    fn remedy(&self) -> &'static str {
        match self {
            Self::Offline => "use a model on this machine, or leave offline mode",
            Self::Unreachable => "start it, correct its address, or set LLM_BACKEND=none",
            Self::Timeout => "raise AGENTYZER_LLM_TIMEOUT_SECONDS, or use a faster model",
            Self::Transient { .. } => "check the server and its key, and try again",
            Self::Credentials => "check the key",
            Self::UnknownModel => "check the model's name and the server's address",
            Self::Context { .. } => "use a model with a larger context",
            Self::Refused(_) | Self::Rejected | Self::Malformed | Self::StaleThoughts => {
                "check that the provider and the address belong together"
            }
            Self::Declined => "choose a model that takes security questions, or decide without one",
            Self::OutOfTokens => "raise AGENTYZER_LLM_MAX_COMPLETION_TOKENS",
            Self::Invalid => "use a more capable model",
        }
    }
}
