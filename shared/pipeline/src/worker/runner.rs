//! The seam between the loop and the stages.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use domain::Question;
use jobs::{FailureKind, Outputs, Stage, StageOutput};

use super::Desk;

/// Runs one stage. It may be asked again for the same stage, on any worker, and its future is
/// dropped when the job is cancelled. Blocking work belongs in `spawn_blocking`.
#[async_trait]
pub trait StageRunner: Send + Sync {
    async fn run(&self, input: StageInput) -> Result<StageOutput, StageError>;
}

#[derive(Clone)]
pub struct StageInput {
    pub stage: Stage,
    pub question: Arc<Question>,
    /// Of the stages that this one follows.
    pub outputs: Outputs,
    pub desk: Desk,
}

/// Fails the job. What a stage could not find out belongs in its output instead, as a gap.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct StageError {
    pub message: String,
    pub kind: FailureKind,
    /// Whether another attempt may succeed.
    pub retryable: bool,
    /// It is no failure: the stage goes on in a new message, after this long.
    pub(super) pause: Option<Duration>,
}

impl StageError {
    pub fn fatal(message: impl ToString) -> Self {
        Self {
            message: message.to_string(),
            kind: FailureKind::Internal,
            retryable: false,
            pause: None,
        }
    }

    pub fn retryable(message: impl ToString) -> Self {
        Self { retryable: true, ..Self::fatal(message) }
    }

    pub(super) fn panicked(payload: &(dyn std::any::Any + Send)) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Self::retryable(format!("it panicked ({text}); please report this as a bug"))
    }
}

impl From<jobs::Error> for StageError {
    fn from(error: jobs::Error) -> Self {
        match error {
            jobs::Error::Store(_) | jobs::Error::Contended => {
                Self { kind: FailureKind::Storage, ..Self::retryable(error) }
            }
            _ => Self::fatal(error),
        }
    }
}

impl From<serde_json::Error> for StageError {
    fn from(error: serde_json::Error) -> Self {
        Self::fatal(error)
    }
}

impl From<tokio::task::JoinError> for StageError {
    fn from(error: tokio::task::JoinError) -> Self {
        error.try_into_panic().map_or_else(Self::retryable, |payload| Self::panicked(&*payload))
    }
}
