//! Reading and changing the model setting.

use axum::Json;
use axum::extract::{FromRequestParts, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use domain::Secret;
use llm::SwitchError;

use super::workspace::params::Context;
use crate::App;
use crate::access::{Principal, peer};
use crate::error::{Error, Problem, Result, ValidationProblem};
use crate::extract::Body;
use crate::json::typed;
use crate::wire::model::{ModelSettings, ModelStatus, Probe, SettingsChange};

/// A client that may change the setting, with its name for the log.
pub struct Operator(String);

impl FromRequestParts<App> for Operator {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        app.config.access.tokens.operator(parts)?;
        let caller = Context::from_request_parts(parts, app).await?.caller;
        let from = peer(parts).map(|address| format!(" at {address}")).unwrap_or_default();
        Ok(Self(format!("{:?}{from}", caller.actor)))
    }
}

/// Read the model setting in use
#[utoipa::path(get, path = "/api/settings", tag = "Settings", operation_id = "read_settings",
    responses((status = 200, description = "The setting, without its key", body = ModelSettings)),
)]
pub async fn read(State(app): State<App>, _: Principal) -> Result<Json<ModelSettings>> {
    in_force(&app).await
}

/// Save a model setting, which then wins over the environment
#[utoipa::path(put, path = "/api/settings", tag = "Settings", operation_id = "save_settings",
    request_body = SettingsChange,
    responses(
        (status = 200, description = "The setting now in use", body = ModelSettings),
        (status = 403, description = "This needs the admin token", body = Problem),
        (status = 422, description = "The setting is malformed", body = ValidationProblem),
    ),
)]
pub async fn save(
    State(app): State<App>,
    operator: Operator,
    Body(body): Body,
) -> Result<Json<ModelSettings>> {
    logged(&app, operator, app.config.models.save(typed(&body)?)).await
}

/// Delete the saved setting, so that the environment applies again
#[utoipa::path(delete, path = "/api/settings", tag = "Settings", operation_id = "forget_settings",
    responses(
        (status = 200, description = "The setting now in use", body = ModelSettings),
        (status = 403, description = "This needs the admin token", body = Problem),
    ),
)]
pub async fn forget(State(app): State<App>, operator: Operator) -> Result<Json<ModelSettings>> {
    logged(&app, operator, app.config.models.forget()).await
}

/// Check the model in use
#[utoipa::path(get, path = "/api/settings/status", tag = "Settings", operation_id = "settings_status",
    responses((status = 200, description = "The setting, and how its server answers", body = ModelStatus)),
)]
pub async fn status(State(app): State<App>, _: Principal) -> Result<Json<ModelStatus>> {
    let in_force = app.config.models.in_force().await?;
    let model = in_force.endpoint.clone().map(|endpoint| app.config.models.at(endpoint));
    let mut probe = Probe::of(model.as_ref()).await;
    // The server may be reachable but lack the model.
    if let Some(model) = model.filter(|_| probe.error.is_none()) {
        probe.error = model.verify().await.err().map(|error| error.to_string());
    }
    Ok(Json(ModelStatus { settings: in_force.into(), probe }))
}

/// List the models of the server that a setting would name, without saving it
#[utoipa::path(post, path = "/api/settings/probe", tag = "Settings", request_body = SettingsChange,
    responses(
        (status = 200, description = "What the server offers, or why it did not say", body = Probe),
        (status = 403, description = "This needs the admin token", body = Problem),
        (status = 422, description = "The setting is malformed", body = ValidationProblem),
    ),
)]
pub async fn probe(State(app): State<App>, _: Operator, Body(body): Body) -> Result<Json<Probe>> {
    let model = app.config.models.preview(typed(&body)?).await?;
    Ok(Json(Probe::of(model.as_ref()).await))
}

async fn logged(
    app: &App,
    Operator(who): Operator,
    change: impl Future<Output = std::result::Result<(), SwitchError>>,
) -> Result<Json<ModelSettings>> {
    let before = app.config.models.in_force().await.ok().and_then(|it| it.endpoint);
    change.await?;
    let now = app.config.models.in_force().await?;
    let [from, to] = [&before, &now.endpoint].map(|endpoint| {
        endpoint
            .as_ref()
            .map_or("no model".to_owned(), |it| format!("{:?} at {}", it.label(), it.address))
    });
    let key = match [&before, &now.endpoint].map(|it| it.as_ref()?.key.as_ref().map(Secret::expose))
    {
        [before, now] if before == now => "",
        [_, None] => ", and removed the key",
        _ => ", with a new key",
    };
    tracing::warn!("{who} changed the model setting from {from} to {to}{key}");
    Ok(Json(now.into()))
}

async fn in_force(app: &App) -> Result<Json<ModelSettings>> {
    Ok(Json(app.config.models.in_force().await?.into()))
}

impl From<SwitchError> for Error {
    fn from(error: SwitchError) -> Self {
        match error {
            SwitchError::Bad(_) => Self::invalid(&["body"], "value_error", error),
            SwitchError::Store(error) => jobs::Error::from(error).into(),
            SwitchError::Contended => Self::conflict(error),
            SwitchError::Unreadable => Self::new(StatusCode::INTERNAL_SERVER_ERROR, error),
        }
    }
}
