pub type Result<T> = std::result::Result<T, Error>;

pub(crate) const FORMATS: &str = "a JSON report of DefectDojo, Dependency-Track, Trivy, Grype or \
                                  osv-scanner, or a CycloneDX file with vulnerabilities";

/// Why a file cannot be imported.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    TooLarge(String),
    #[error("The file is of another kind; give {FORMATS}")]
    UnknownFormat,
    #[error("The file is an SBOM and lists no findings; assess it with `agentyzer scan --sbom`")]
    Sbom,
}

impl Error {
    pub(crate) fn invalid(message: impl ToString) -> Self {
        Self::Invalid(message.to_string())
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Invalid(match error.is_eof() {
            true => format!("The file is cut off ({error}); export it again"),
            false => format!("The file is not valid JSON: {error}"),
        })
    }
}
