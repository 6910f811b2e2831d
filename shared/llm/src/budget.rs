//! Fitting a request into a number of tokens, without the model's tokeniser.

use domain::review::{Message, Role, ToolCall};
use serde::{Deserialize, Serialize};

use crate::protocol::Thought;
use crate::{Prompt, Tuning};

/// Prose takes about four bytes a token and code about three.
pub(crate) const BYTES_PER_TOKEN: u64 = 3;
const TOKENS_PER_MESSAGE: u64 = 8;
/// Quoted texts are never truncated below this length.
const MIN_QUOTE_BYTES: usize = 160;

/// A message whose quoted texts can still be truncated.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Draft {
    pub role: Role,
    pub text: Prompt,
    pub tool_calls: Vec<ToolCall>,
    pub tool_call_id: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub thoughts: Vec<Thought>,
}

pub(crate) struct Fitted {
    pub messages: Vec<Message>,
    pub prompt_tokens: u64,
    pub completion_tokens: u64,
    pub shortened: bool,
}

/// The token limits of a request.
pub(crate) struct Budget<'a> {
    pub prompt: u64,
    pub completion: u64,
    pub window: Option<u64>,
    pub tuning: &'a Tuning,
}

impl Draft {
    pub fn new(role: Role, text: Prompt) -> Self {
        Self { role, text, tool_calls: Vec::new(), tool_call_id: None, thoughts: Vec::new() }
    }

    fn render(&self, cap: usize) -> Message {
        let (tool_calls, tool_call_id) = (self.tool_calls.clone(), self.tool_call_id.clone());
        Message { role: self.role, content: self.text.render(cap), tool_calls, tool_call_id }
    }
}

impl Budget<'_> {
    /// Truncates the longest quoted texts until the request fits. `extra_bytes` is the size of the
    /// tools and the schema.
    pub fn fit(&self, drafts: &[Draft], extra_bytes: usize) -> Option<Fitted> {
        let render = |cap| drafts.iter().map(|draft| draft.render(cap)).collect::<Vec<_>>();
        let tokens = |cap| estimate(&render(cap), extra_bytes);
        let most = self.prompt.min(self.room_for_prompt());
        let longest = drafts.iter().map(|draft| draft.text.longest()).max().unwrap_or(0);
        let mut cap = longest;
        if tokens(cap) > most {
            let mut too_long = longest;
            cap = MIN_QUOTE_BYTES.min(longest);
            while too_long - cap > 1 {
                let middle = cap.midpoint(too_long);
                *(if tokens(middle) <= most { &mut cap } else { &mut too_long }) = middle;
            }
        }
        let prompt_tokens = tokens(cap);
        (prompt_tokens <= most).then(|| Fitted {
            messages: render(cap),
            prompt_tokens,
            completion_tokens: self.completion.min(self.room() - prompt_tokens),
            shortened: cap < longest,
        })
    }

    pub fn room(&self) -> u64 {
        self.window.map_or(u64::MAX, |window| window.saturating_sub(self.tuning.safety_margin))
    }

    /// The space for the answer shrinks before the prompt does, down to a quarter of the window.
    pub fn room_for_prompt(&self) -> u64 {
        let answer = (self.room() / 4).max(self.tuning.min_completion_tokens);
        self.room().saturating_sub(answer.min(self.completion))
    }
}

fn estimate(messages: &[Message], extra_bytes: usize) -> u64 {
    let bytes = |message: &Message| {
        let calls = message.tool_calls.iter().map(|call| call.name.len() + call.arguments.len());
        message.content.len() + calls.sum::<usize>()
    };
    let bytes = messages.iter().map(bytes).sum::<usize>() + extra_bytes;
    (bytes as u64).div_ceil(BYTES_PER_TOKEN) + TOKENS_PER_MESSAGE * messages.len() as u64
}

/// Detects a server that silently truncated the prompt, as Ollama does, and returns its context
/// window. The only sign is a token count equal to the window: the configured one, or else a power
/// of two.
pub(crate) fn detect_truncation(counted: u64, sent: &Fitted, window: Option<u64>) -> Option<u64> {
    let known = window.filter(|&window| counted == window);
    let round = counted >= 512 && counted.is_power_of_two() && counted < sent.prompt_tokens * 3 / 4;
    known.or(round.then_some(counted))
}
