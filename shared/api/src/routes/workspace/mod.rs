//! The findings workspace.

mod chats;
mod doors;
mod findings;
mod reports;
mod sessions;
mod trail;

use ::findings::listing::Window;
use ::findings::reports::Label;
use ::findings::{Asker, Error as Fault, Patience, Preconditions};
use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use utoipa::{IntoParams, IntoResponses, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub use self::doors::Uploads;
use crate::App;
use crate::access::Caller;
use crate::error::{Error, Problem, Result, ValidationProblem};
use crate::extract::{MAX_BODY_BYTES, Query, bytes, json_object, typed};

const ACTOR_HEADER: &str = "X-Agentyzer-Actor";
const MAX_ACTOR_CHARS: usize = 200;
const MAX_PAGE: usize = 1000;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(doors::import))
        .routes(routes!(doors::upload, reports::list))
        .routes(routes!(doors::manual))
        .routes(routes!(doors::limits, doors::new_upload))
        .routes(routes!(reports::overview))
        .routes(routes!(reports::read, reports::change, reports::delete))
        .routes(routes!(reports::cancel))
        .routes(routes!(reports::retest))
        .routes(routes!(reports::enrich))
        .routes(routes!(reports::vex))
        .routes(routes!(findings::list))
        .routes(routes!(findings::read, findings::edit))
        .routes(routes!(findings::original))
        .routes(routes!(findings::set_goal))
        .routes(routes!(findings::draft_goal))
        .routes(routes!(findings::retest))
        .routes(routes!(findings::decide, findings::withdraw))
        .routes(routes!(findings::renew))
        .routes(routes!(sessions::read))
        .routes(routes!(sessions::steer))
        .routes(routes!(sessions::stop))
        .routes(routes!(sessions::result))
        .routes(routes!(sessions::view))
        .routes(routes!(trail::events))
        .routes(routes!(trail::audit))
        .routes(routes!(trail::export))
        .routes(routes!(trail::schema))
        .routes(routes!(chats::list, chats::create))
        .routes(routes!(chats::read, chats::delete))
        .routes(routes!(chats::ask))
        .routes(routes!(chats::stream))
        .routes(routes!(chats::stop))
}

#[derive(IntoResponses)]
#[expect(dead_code, reason = "describes the refusals that these routes share")]
pub(super) enum Refusals {
    /// What was sent is wrong
    #[response(status = 400)]
    Wrong(Problem),
    /// The caller has no such thing
    #[response(status = 404)]
    Missing(Problem),
    /// It cannot be done as things stand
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
pub(super) struct Paging {
    /// 50 by default, and 1000 at most
    limit: Option<usize>,
    offset: Option<usize>,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
struct Checks {
    /// The number of the last event that you saw. If somebody has changed this since, the answer is 409.
    seen: Option<usize>,
    /// If the change would outdate a verdict or end a decision, answer 428 and change nothing.
    warn: Option<bool>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct TextInput {
    text: String,
}

/// The caller, with the name that the trail records.
pub(super) struct Who(pub Asker);

/// The path's one parameter.
pub(super) struct Id(pub String);

/// A JSON body. An empty one reads as an object without fields.
struct Input<T>(T);

pub(super) fn window(query: &Query) -> Result<Window> {
    let within = |text: &str| text.parse().ok().filter(|limit| (1..=MAX_PAGE).contains(limit));
    let Paging { limit, offset } = Paging {
        limit: query.parsed("limit", &format!("from 1 to {MAX_PAGE}"), within)?,
        offset: query.parsed("offset", "a whole number", |text| text.parse().ok())?,
    };
    Ok(Window { limit: limit.unwrap_or(50), offset: offset.unwrap_or(0) })
}

fn preconditions(query: &Query) -> Result<Preconditions> {
    let Checks { seen, warn } = Checks {
        seen: query.parsed("seen", "an event's number", |text| text.parse().ok())?,
        warn: Some(query.flag("warn", false)?),
    };
    Ok(Preconditions { seen, warn: warn.unwrap_or_default() })
}

fn patience(app: &App) -> Patience {
    app.config.sync_limit.map_or(Patience::Unlimited, Patience::Limited)
}

/// 202 while the model is still at work.
fn done_or_accepted(is_pending: bool) -> StatusCode {
    if is_pending { StatusCode::ACCEPTED } else { StatusCode::OK }
}

/// With a `focus_path` that the access rules permit.
async fn permitted(app: &App, mut label: Label) -> Result<Label> {
    if let Some(target) = &mut label.target {
        let typed = target.focus_path.take().unwrap_or_default();
        if let Some(path) = typed.to_str().map(str::trim).filter(|path| !path.is_empty()) {
            target.focus_path = Some(app.config.access.focus_paths.resolve(path).await?);
        }
    }
    Ok(label)
}

impl FromRequestParts<App> for Who {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let caller = Caller::from_request_parts(parts, app).await?;
        let named = parts.headers.get(ACTOR_HEADER).map_or(&[][..], |value| value.as_bytes());
        let actor = match percent_encoding::percent_decode(named).decode_utf8_lossy().trim() {
            "" => caller.owner().to_owned(),
            name if name.chars().count() <= MAX_ACTOR_CHARS => name.to_owned(),
            _ => Err(Error::bad_request(format!(
                "{ACTOR_HEADER} is over {MAX_ACTOR_CHARS} characters"
            )))?,
        };
        Ok(Self(Asker {
            owner: caller.owner().to_owned(),
            sees_all: caller.scope().is_none(),
            actor,
        }))
    }
}

impl FromRequestParts<App> for Id {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let id = Path::<String>::from_request_parts(parts, app).await;
        Ok(Self(id.map(|id| id.0).unwrap_or_default()))
    }
}

impl<T: DeserializeOwned> FromRequest<App> for Input<T> {
    type Rejection = Error;

    async fn from_request(request: Request, _: &App) -> Result<Self> {
        let body = bytes(request, MAX_BODY_BYTES).await?;
        typed(&json_object(if body.is_empty() { b"{}" } else { &body })?).map(Self)
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        let status = match fault {
            Fault::Jobs(error) => return error.into(),
            Fault::NotFound(_) => StatusCode::NOT_FOUND,
            Fault::Invalid(_) => StatusCode::BAD_REQUEST,
            Fault::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Fault::Conflict(_) | Fault::NoModel | Fault::Source(_) => StatusCode::CONFLICT,
            Fault::Unconfirmed(_) => StatusCode::PRECONDITION_REQUIRED,
            Fault::Model(_) | Fault::Unanswered(_) => StatusCode::BAD_GATEWAY,
            Fault::Damaged { .. } => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, fault)
    }
}
