pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0} not found")]
    NotFound(&'static str),
    /// What was sent is wrong.
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    TooLarge(String),
    /// It cannot be done as things stand.
    #[error("{0}")]
    Conflict(String),
    /// It would end verdicts or decisions, and the caller asked to be told first.
    #[error("{0}")]
    Unconfirmed(String),
    #[error("This needs a model, and none is set; choose one in the settings")]
    NoModel,
    #[error("The source cannot be read: {0}")]
    Source(String),
    #[error("The model gave no answer: {0}")]
    Model(#[from] llm::Error),
    /// As it was stored by whoever asked the model.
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

impl From<store::Error> for Error {
    fn from(error: store::Error) -> Self {
        Self::Jobs(error.into())
    }
}
