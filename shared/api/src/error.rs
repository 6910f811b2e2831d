//! Error responses, in the shapes that DTVP shows to its users.

use std::fmt;

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub enum Error {
    Refused(StatusCode, String),
    Invalid(Violation),
}

#[derive(Serialize, ToSchema)]
pub struct Problem {
    detail: String,
}

#[derive(Serialize, ToSchema)]
pub struct ValidationProblem {
    detail: Vec<Violation>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Violation {
    /// `body` or `query`, then the path to the value.
    pub loc: Vec<Place>,
    pub msg: String,
    pub r#type: &'static str,
}

#[derive(Debug, Serialize, ToSchema)]
#[serde(untagged)]
pub enum Place {
    Field(String),
    Index(usize),
}

impl Error {
    pub fn new(status: StatusCode, detail: impl ToString) -> Self {
        Self::Refused(status, detail.to_string())
    }

    pub fn bad_request(detail: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }

    pub fn conflict(detail: impl ToString) -> Self {
        Self::new(StatusCode::CONFLICT, detail)
    }

    pub fn no_job() -> Self {
        Self::new(StatusCode::NOT_FOUND, "Job not found")
    }

    pub fn invalid(place: &[&str], kind: &'static str, message: impl ToString) -> Self {
        let loc = place.iter().map(|&field| Place::Field(field.into())).collect();
        Self::Invalid(Violation { loc, msg: message.to_string(), r#type: kind })
    }

    /// For JSON that this server wrote itself.
    pub fn stored(error: serde_json::Error) -> Self {
        tracing::error!("a stored job cannot be read: {error}");
        let detail = "The stored job cannot be read; submit the assessment again";
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, detail)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused(_, detail) => f.write_str(detail),
            Self::Invalid(Violation { loc, msg, .. }) => {
                for place in loc.iter().skip(1) {
                    match place {
                        Place::Field(field) => write!(f, "{field}: "),
                        Place::Index(index) => write!(f, "item {index}: "),
                    }?;
                }
                f.write_str(msg)
            }
        }
    }
}

impl From<jobs::Error> for Error {
    fn from(error: jobs::Error) -> Self {
        let status = match error {
            jobs::Error::Full(_) => return Self::new(StatusCode::TOO_MANY_REQUESTS, error),
            jobs::Error::KeyReused(_) => return Self::conflict(error),
            jobs::Error::Store(_) => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        tracing::error!("{error}");
        Self::new(status, error)
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let mut response = match self {
            Self::Refused(status, detail) => (status, Json(Problem { detail })).into_response(),
            Self::Invalid(violation) => {
                let problem = ValidationProblem { detail: vec![violation] };
                (StatusCode::UNPROCESSABLE_ENTITY, Json(problem)).into_response()
            }
        };
        let (name, value) = match response.status() {
            StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, "Bearer"),
            StatusCode::TOO_MANY_REQUESTS => (header::RETRY_AFTER, "30"),
            _ => return response,
        };
        response.headers_mut().insert(name, HeaderValue::from_static(value));
        response
    }
}
