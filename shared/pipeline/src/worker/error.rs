//! Why a stage returned no output.

use std::time::Duration;

use jobs::FailureKind;

/// Fails the attempt. Missing information is not an error: a stage reports it as a gap in its
/// output.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct StageError {
    pub message: String,
    pub kind: FailureKind,
    /// Whether another attempt may succeed.
    pub retryable: bool,
    /// Set if the stage only paused, and continues in a new message after this delay.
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
            jobs::Error::Store(_) => Self { kind: FailureKind::Storage, ..Self::retryable(error) },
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
