//! The parameters, bodies and errors that the workspace routes share.

use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use findings::reports::ReportSettings;
use findings::{Caller, Error as FindingsError, Findings, PageRange, Preconditions, WaitLimit};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use utoipa::{IntoParams, IntoResponses, ToSchema};

use crate::App;
use crate::access::Principal;
use crate::error::{Error, Problem, Result, ValidationProblem};
use crate::extract::{MAX_BODY_BYTES, Query, bytes};
use crate::json::{json_object, typed};

const ACTOR_HEADER: &str = "X-Agentyzer-Actor";
const MAX_ACTOR_CHARS: usize = 200;
const MAX_PAGE: usize = 1000;

#[derive(IntoResponses)]
#[expect(dead_code, reason = "describes the errors that these routes share")]
pub enum CommonErrors {
    /// The request is invalid
    #[response(status = 400)]
    Invalid(Problem),
    /// Not found, or not visible to the caller
    #[response(status = 404)]
    Missing(Problem),
    /// The current state does not allow this
    #[response(status = 409)]
    Conflict(Problem),
    /// The change was not made, since `warn` is set
    #[response(status = 428)]
    Unconfirmed(Problem),
    /// The body or the query is malformed
    #[response(status = 422)]
    Malformed(ValidationProblem),
}

#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// 50 by default, and 1000 at most
    limit: Option<usize>,
    offset: Option<usize>,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PreconditionQuery {
    /// The number of the last event that you saw. If somebody has changed this since, the answer is 409.
    seen: Option<usize>,
    /// If the change would outdate a verdict or end a decision, answer 428 and change nothing.
    warn: Option<bool>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TextInput {
    pub text: String,
}

/// What every workspace handler needs from its request.
pub struct Context {
    pub app: App,
    pub caller: Caller,
    /// The path's one parameter, or empty.
    pub id: String,
    pub query: Query,
}

/// A JSON body. An empty one reads as an object without fields.
pub struct Input<T>(pub T);

/// 202 while the model is still at work.
pub fn done_or_accepted(is_pending: bool) -> StatusCode {
    if is_pending { StatusCode::ACCEPTED } else { StatusCode::OK }
}

impl Context {
    pub fn findings(&self) -> &Findings {
        &self.app.config.findings
    }

    pub fn page_range(&self) -> Result<PageRange> {
        let within = |text: &str| text.parse().ok().filter(|limit| (1..=MAX_PAGE).contains(limit));
        let Paging { limit, offset } = Paging {
            limit: self.query.parsed("limit", &format!("from 1 to {MAX_PAGE}"), within)?,
            offset: self.query.parsed("offset", "a whole number", |text| text.parse().ok())?,
        };
        Ok(PageRange { limit: limit.unwrap_or(50), offset: offset.unwrap_or(0) })
    }

    pub fn preconditions(&self) -> Result<Preconditions> {
        let PreconditionQuery { seen, warn } = PreconditionQuery {
            seen: self.query.parsed("seen", "an event's number", |text| text.parse().ok())?,
            warn: Some(self.query.flag("warn", false)?),
        };
        Ok(Preconditions { seen, warn: warn.unwrap_or_default() })
    }

    pub fn wait_limit(&self) -> WaitLimit {
        self.app.config.sync_limit.map_or(WaitLimit::Unlimited, WaitLimit::Limited)
    }

    /// Checks and resolves the target's `focus_path` by the access rules.
    pub async fn with_checked_path(&self, mut settings: ReportSettings) -> Result<ReportSettings> {
        if let Some(target) = &mut settings.target {
            let typed = target.focus_path.take().unwrap_or_default();
            if let Some(path) = typed.to_str().map(str::trim).filter(|path| !path.is_empty()) {
                target.focus_path = Some(self.app.config.access.focus_paths.resolve(path).await?);
            }
        }
        Ok(settings)
    }
}

impl FromRequestParts<App> for Context {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let principal = Principal::from_request_parts(parts, app).await?;
        let named = parts.headers.get(ACTOR_HEADER).map_or(&[][..], |value| value.as_bytes());
        let actor = match percent_encoding::percent_decode(named).decode_utf8_lossy().trim() {
            "" => principal.owner().to_owned(),
            name if name.chars().count() <= MAX_ACTOR_CHARS => name.to_owned(),
            _ => Err(Error::bad_request(format!(
                "{ACTOR_HEADER} is over {MAX_ACTOR_CHARS} characters"
            )))?,
        };
        let (owner, sees_all) = (principal.owner().to_owned(), principal.scope().is_none());
        let id =
            Path::<String>::from_request_parts(parts, app).await.map(|id| id.0).unwrap_or_default();
        let query = Query::from_request_parts(parts, app).await?;
        Ok(Self { app: app.clone(), caller: Caller { owner, sees_all, actor }, id, query })
    }
}

impl<T: DeserializeOwned> FromRequest<App> for Input<T> {
    type Rejection = Error;

    async fn from_request(request: Request, _: &App) -> Result<Self> {
        let body = bytes(request, MAX_BODY_BYTES).await?;
        typed(&json_object(if body.is_empty() { b"{}" } else { &body })?).map(Self)
    }
}

impl From<FindingsError> for Error {
    fn from(error: FindingsError) -> Self {
        let status = match error {
            FindingsError::Jobs(error) => return error.into(),
            FindingsError::NotFound(_) => StatusCode::NOT_FOUND,
            FindingsError::Invalid(_) => StatusCode::BAD_REQUEST,
            FindingsError::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            FindingsError::Conflict(_) | FindingsError::NoModel | FindingsError::Source(_) => {
                StatusCode::CONFLICT
            }
            FindingsError::Unconfirmed(_) => StatusCode::PRECONDITION_REQUIRED,
            FindingsError::Model(_) | FindingsError::Unanswered(_) => StatusCode::BAD_GATEWAY,
            FindingsError::Damaged { .. } => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, error)
    }
}
