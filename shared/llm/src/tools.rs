//! The tools that a model may call, natively or with a line of text (a directive).

use std::collections::BTreeMap;

use async_trait::async_trait;
use domain::review::ToolCall;
use serde_json::{Map, Value, json};

#[derive(Clone, Debug)]
pub struct Tool {
    pub name: &'static str,
    pub about: &'static str,
    /// All are text. The first is required, and a directive gives them in this order.
    pub parameters: &'static [&'static str],
    /// This tool's limit for one question, in addition to the limit on all tools.
    pub max_calls: Option<usize>,
}

/// Read-only research. Whatever it returns is fenced as untrusted, errors too.
#[async_trait]
pub trait Tools: Send + Sync {
    fn list(&self) -> Vec<Tool>;

    /// Only listed tools are called, and always with their first parameter.
    async fn call(&self, name: &str, arguments: &Arguments) -> Result<String, String>;
}

/// Trimmed, and never blank.
#[derive(Clone, Debug, Default)]
pub struct Arguments(BTreeMap<String, String>);

impl Arguments {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// For a tool's first parameter, which is never missing.
    pub fn required(&self, name: &str) -> &str {
        self.get(name).unwrap_or_default()
    }

    pub fn parse(json: &str) -> Self {
        let fields: Map<String, Value> = serde_json::from_str(json).unwrap_or_default();
        let texts = fields.into_iter().filter_map(|(name, value)| match value {
            Value::String(text) => Some((name, text.trim().to_owned())),
            Value::Number(number) => Some((name, number.to_string())),
            _ => None,
        });
        Self(texts.filter(|(_, text)| !text.is_empty()).collect())
    }
}

impl Tool {
    pub const fn new(
        name: &'static str,
        parameters: &'static [&'static str],
        about: &'static str,
    ) -> Self {
        Self { name, about, parameters, max_calls: None }
    }

    pub(crate) fn schema(&self) -> Value {
        let properties: Map<_, _> = self
            .parameters
            .iter()
            .map(|&name| (name.to_owned(), json!({ "type": "string" })))
            .collect();
        let required: Vec<_> = self.parameters.iter().take(1).collect();
        json!({ "type": "object", "properties": properties, "required": required })
    }

    /// Like `READ_FILE: path | line`.
    pub(crate) fn directive(&self) -> String {
        format!("{}: {}", self.name.to_uppercase(), self.parameters.join(" | "))
    }
}

/// The call that a line such as `FETCH_URL: https://example.com` asks for.
pub(crate) fn read_directive(tools: &[Tool], line: &str) -> Option<ToolCall> {
    let (name, rest) = line.trim().trim_start_matches(['-', '*', ' ']).split_once(':')?;
    let tool = tools.iter().find(|tool| tool.name.eq_ignore_ascii_case(name.trim()))?;
    let values = rest.splitn(tool.parameters.len(), '|').map(|value| json!(value.trim()));
    let arguments: Map<_, _> =
        tool.parameters.iter().map(|&name| name.into()).zip(values).collect();
    Some(ToolCall {
        id: String::new(),
        name: tool.name.into(),
        arguments: json!(arguments).to_string(),
    })
}
