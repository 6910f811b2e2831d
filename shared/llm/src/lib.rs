//! Model clients: the setting that selects a model, provider protocols, prompts and the tool loop.
//!
//! This crate knows nothing about verdicts. It parses answers, and callers decide how far to trust
//! them.

mod budget;
pub mod citation;
mod config;
mod conversation;
mod endpoint;
mod error;
pub mod guard;
mod model;
mod prompt;
pub mod prompts;
mod protocol;
pub mod schema;
#[cfg(any(test, feature = "scripted"))]
pub mod scripted;
pub mod secrets;
mod switch;
#[cfg(test)]
mod tests;
pub mod tools;
pub mod web;

pub use config::{Config, Limits, Research, Tuning};
pub use conversation::{Answer, Conversation, Task};
pub use endpoint::{Address, BadSetting, Endpoint, Provider};
pub use error::Error;
pub use model::Model;
pub use prompt::Prompt;
pub use switch::{Change, InForce, Models, Source, SwitchError};
