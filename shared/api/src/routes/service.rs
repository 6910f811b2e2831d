use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use crate::App;
use crate::access::Principal;
use crate::error::{Problem, Result, ValidationProblem};
use crate::extract::Query;
use crate::wire::service::{Health, PromptBundle, Prompts, Readiness};

/// Describe the service and its load
#[utoipa::path(get, path = "/health", tag = "Service", responses(
    (status = 200, description = "The service is up", body = Health),
    (status = 401, description = "The token is missing or wrong", body = Problem),
))]
pub async fn health(State(app): State<App>, caller: Principal) -> Result<Json<Health>> {
    let (about, damaged_records) =
        (app.about(&caller).await?, app.jobs.quarantine().names().await?);
    Ok(Json(Health { status: "ok".into(), about, damaged_records }))
}

/// The same as /health
#[utoipa::path(get, path = "/configuration", tag = "Service", responses(
    (status = 200, description = "The service's settings, without credentials", body = Health),
))]
pub async fn configuration(app: State<App>, caller: Principal) -> Result<Json<Health>> {
    health(app, caller).await
}

/// Check that the job store answers
#[utoipa::path(get, path = "/readyz", tag = "Service", security(()), responses(
    (status = 200, description = "Ready", body = Readiness),
    (status = 503, description = "Not ready", body = Readiness),
))]
pub async fn readiness(State(app): State<App>) -> (StatusCode, Json<Readiness>) {
    match tokio::try_join!(app.jobs.counts(None), app.jobs.quarantine().names()) {
        Ok((_, damaged)) => {
            let damaged_records = Some(damaged.len()).filter(|count| *count > 0);
            (StatusCode::OK, Json(Readiness { status: "ready", damaged_records }))
        }
        Err(error) => {
            tracing::error!("{error}");
            (
                StatusCode::SERVICE_UNAVAILABLE,
                Json(Readiness { status: "not_ready", damaged_records: None }),
            )
        }
    }
}

/// List the prompts that a model is given
#[utoipa::path(get, path = "/prompts", tag = "Service",
    params(
        ("include_values" = Option<bool>, Query, description = "Add the texts; default false"),
        ("system_only" = Option<bool>, Query, description = "System prompts only; default true"),
    ),
    responses(
        (status = 200, description = "The prompt bundles", body = Prompts),
        (status = 422, description = "A parameter is malformed", body = ValidationProblem),
    ),
)]
pub async fn prompts(State(app): State<App>, _: Principal, query: Query) -> Result<Json<Prompts>> {
    let system_only = query.flag("system_only", true)?;
    let include_values = query.flag("include_values", false)?;
    let bundles = app.config.models.prompts().all().map(|(bundle, texts)| {
        let mut shown = texts.clone();
        shown.retain(|key, _| !system_only || *key == "system");
        let (required_keys, keys) =
            (texts.keys().copied().collect(), shown.keys().copied().collect());
        PromptBundle { bundle, required_keys, keys, values: include_values.then_some(shown) }
    });
    Ok(Json(Prompts {
        schema_version: "agentyzer.prompts/v1",
        config_dir: app.config.config_dir.clone(),
        system_only,
        include_values,
        bundles: bundles.collect(),
    }))
}
