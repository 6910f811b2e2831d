use crate::stage::Stage;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error(transparent)]
    Full(#[from] Limit),
    #[error("{what} cannot be read: {cause}; submit the assessment again")]
    Damaged { what: String, cause: String },
    #[error("the stage {0} has left no output")]
    NoOutput(Stage),

    #[error(
        "the idempotency key {0:?} belongs to a batch with other assessments; choose a new key"
    )]
    KeyReused(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Limit {
    #[error("{0} jobs are already waiting; try again when some have finished")]
    Pending(u32),
    #[error("this owner already has {0} unfinished jobs; try again when some have finished")]
    Owner(u32),
    #[error("{0} jobs are already running")]
    Running(u32),
}

impl Error {
    pub(crate) fn damaged(what: impl ToString, cause: impl ToString) -> Self {
        Self::Damaged { what: what.to_string(), cause: cause.to_string() }
    }
}

/// Turns the error for damaged data into None. Data in a newer format stays an error.
pub(crate) fn unless_damaged<T>(read: Result<T>) -> Result<Option<T>> {
    match read {
        Err(Error::Damaged { .. }) => Ok(None),
        read => read.map(Some),
    }
}
