//! A job's log, limited in size so that it fits in the job's record.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::stage::Stage;

pub(crate) const MAX_ENTRIES: usize = 200;
const MAX_LINE_BYTES: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Info,
    Warning,
    Error,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogLine {
    pub level: Level,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogEntry {
    pub timestamp: Timestamp,
    pub level: Level,
    pub message: String,
    /// Set if the entry is this stage's heartbeat.
    #[serde(rename = "beat", default, skip_serializing_if = "Option::is_none")]
    pub(crate) heartbeat: Option<Stage>,
}

impl LogLine {
    pub fn info(message: impl Into<String>) -> Self {
        Self { level: Level::Info, message: message.into() }
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self { level: Level::Warning, message: message.into() }
    }
}

/// One bounded line with no control characters, since it may quote analysed code.
pub(crate) fn one_line(text: &str) -> String {
    let end = text.floor_char_boundary(MAX_LINE_BYTES);
    let line = text[..end].replace(char::is_control, " ");
    if end < text.len() { line + "…" } else { line }
}
