//! Talking to a model: the one switch that picks it, its protocols, prompts and research loop.
//!
//! Nothing here knows what a verdict is. An answer leaves this crate parsed, but not yet believed.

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
