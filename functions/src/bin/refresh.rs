//! Scheduled work: fetching the repositories, and job maintenance.

use agentyzer_functions::{Stack, WarmState, repositories_key};
use anyhow::{Result, anyhow, ensure};
use lambda_runtime::{LambdaEvent, service_fn};
use serde::Deserialize;
use tokio::sync::Mutex;

#[derive(Deserialize)]
#[serde(tag = "task", rename_all = "snake_case")]
enum Event {
    Refresh,
    #[serde(rename = "upkeep")]
    Maintenance,
}

#[tokio::main]
async fn main() -> Result<(), lambda_runtime::Error> {
    let stack = Stack::start().await?;
    let warm = Mutex::new(WarmState::new(&stack.env)?);
    let invoke = async |event: LambdaEvent<Event>| {
        let warm = &mut *warm.lock().await;
        let outcome = match event.payload {
            Event::Refresh => refresh(&stack, warm).await,
            Event::Maintenance => run_maintenance(&stack, warm).await,
        };
        outcome.map_err(|error| format!("{error:#}"))
    };
    lambda_runtime::run(service_fn(invoke)).await
}

/// Stores each repository's mirror, and a snapshot of its head.
async fn refresh(stack: &Stack, warm: &mut WarmState) -> Result<()> {
    warm.reload(stack).await?;
    let repos = warm.worker_services(stack).await?.services.repos.clone();
    let (problem, remotes, mut failed) = (repos.problem(), repos.remotes(), Vec::new());
    for (component, remote) in remotes {
        let mirrors = warm.worker_services(stack).await?.services.mirrors.clone();
        let fetch = move || mirrors.checkout(&remote, None).map(|(commit, _)| commit);
        let fetched = tokio::task::spawn_blocking(fetch).await;
        match fetched.map_err(anyhow::Error::from).and_then(|fetched| Ok(fetched?)) {
            Ok(commit) => tracing::info!(component, %commit, "repository is current"),
            Err(error) => {
                tracing::warn!(component, "{error}");
                failed.push(component);
            }
        }
        warm.evict_if_oversized();
    }
    // Return an error, so that the function's alarm fires.
    ensure!(failed.is_empty(), "not refreshed: {}; the log has the causes", failed.join(", "));
    problem.map_or(Ok(()), |problem| Err(anyhow!(problem)))
}

async fn run_maintenance(stack: &Stack, warm: &mut WarmState) -> Result<()> {
    stack.jobs.maintenance().run(settings::retention(&stack.env)?).await?;
    warm.reload(stack).await?;
    let repos = &warm.worker_services(stack).await?.services.repos;
    let downloads = agentyzer_functions::downloads(&stack.env_with_secrets().await?);
    let json = serde_json::to_vec(&settings::repositories(repos, "S3", &downloads))?;
    Ok(stack.jobs.stores().blobs.put(&repositories_key()?, json).await?)
}
