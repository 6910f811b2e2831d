pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A retry may succeed.
    #[error("cannot use {store}: {cause}")]
    Unavailable { store: String, cause: String },
    #[error(
        "{what} has format {found}, but this release reads up to format {known}; \
         upgrade Agentyzer, or use another data folder"
    )]
    NewerFormat { what: String, found: u32, known: u32 },
    #[error("{what} is {size} bytes, and the limit is {limit}")]
    TooLarge { what: &'static str, size: usize, limit: usize },
    #[error("{0:?} is not a blob key; use letters, digits and `._-`, in segments joined by `/`")]
    BadKey(String),
    /// A conditional write conflicted on every attempt.
    #[error("too many writers are changing the same records at once; try again")]
    Contended,
}

impl Error {
    pub fn unavailable(store: impl ToString, cause: impl ToString) -> Self {
        Self::Unavailable { store: store.to_string(), cause: cause.to_string() }
    }

    pub fn check_size(what: &'static str, size: usize, limit: usize) -> Result<()> {
        if size > limit { Err(Self::TooLarge { what, size, limit }) } else { Ok(()) }
    }
}
