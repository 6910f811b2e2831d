//! A chat as it is stored and shown.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::table::Row;

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct ChatSummary {
    pub id: String,
    /// The start of the first question.
    pub title: String,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

#[derive(Serialize, ToSchema)]
pub struct Chat {
    #[serde(flatten)]
    pub summary: ChatSummary,
    pub messages: Vec<ChatMessage>,
    /// The last question, until it is answered.
    #[schema(required)]
    pub pending: Option<PendingQuestion>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct PendingQuestion {
    pub text: String,
    pub at: Timestamp,
    /// Why the answer failed. Null while the model is writing one.
    #[schema(required)]
    pub error: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct ChatMessage {
    pub role: ChatRole,
    pub text: String,
    pub at: Timestamp,
}

#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChatRole {
    User,
    Assistant,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Thread {
    pub owner: String,
    pub summary: ChatSummary,
    pub turns: usize,
    pub pending: Option<Pending>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Pending {
    pub question: PendingQuestion,
    /// The run id in the name of the background task.
    pub run: String,
    /// The owner whose reports the model may read. None for all reports.
    pub about: Option<String>,
}

pub(super) fn turn_partition(id: &str) -> String {
    format!("chat#{id}")
}

impl Thread {
    pub(super) fn awaited(&mut self) -> Option<&mut Pending> {
        self.pending.as_mut().filter(|it| it.question.error.is_none())
    }
}

impl Row for Thread {
    const PARTITION: &str = "chats";
    const NOUN: &str = "Chat";

    fn id(&self) -> &str {
        &self.summary.id
    }
}
