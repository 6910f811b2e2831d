//! What the three Lambda functions have in common.

mod stack;
mod warm_state;

pub use stack::{SECRETS_TTL, Stack, downloads, repositories_key, required};
pub use warm_state::{WarmState, WorkerServices};
