//! Chats about the workspace. Only the messages are stored: tool results are fetched again for each
//! question.

mod answers;
mod record;
mod threads;
mod tokens;
mod tools;

pub use answers::StoredQuestion;
pub use record::{Chat, ChatMessage, ChatRole, ChatSummary, PendingQuestion};
pub use threads::{ChatPage, Chats};
