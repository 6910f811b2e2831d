pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0} not found")]
    NotFound(&'static str),
    /// The request is invalid.
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    TooLarge(String),
    /// The current state does not allow the operation.
    #[error("{0}")]
    Conflict(String),
    /// The change would invalidate verdicts or decisions, and the caller asked for a warning.
    #[error("{0}")]
    Unconfirmed(String),
    #[error("This needs a model, and none is set; choose one in the settings")]
    NoModel,
    #[error("The source cannot be read: {0}")]
    Source(String),
    #[error("The model gave no answer: {0}")]
    Model(#[from] llm::Error),
    /// The stored error of the task that asked the model.
    #[error("{0}")]
    Unanswered(String),
    #[error("{what} cannot be read: {cause}; the audit lists the damage")]
    Damaged { what: String, cause: String },
    #[error(transparent)]
    Jobs(#[from] jobs::Error),
}

impl Error {
    pub(crate) fn invalid(why: impl ToString) -> Self {
        Self::Invalid(why.to_string())
    }

    pub(crate) fn conflict(why: impl ToString) -> Self {
        Self::Conflict(why.to_string())
    }

    pub(crate) fn damaged(what: impl ToString, cause: impl ToString) -> Self {
        Self::Damaged { what: what.to_string(), cause: cause.to_string() }
    }
}

impl From<scanners::Error> for Error {
    fn from(error: scanners::Error) -> Self {
        match error {
            scanners::Error::TooLarge(message) => Self::TooLarge(message),
            error => Self::invalid(error),
        }
    }
}

impl From<store::Error> for Error {
    fn from(error: store::Error) -> Self {
        Self::Jobs(error.into())
    }
}
