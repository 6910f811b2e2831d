//! Scheduled work: fetching the repositories, and the upkeep of jobs.

use agentyzer_functions::{Site, Stack, repositories_key};
use anyhow::{Result, anyhow, ensure};
use lambda_runtime::{LambdaEvent, service_fn};
use serde::Deserialize;
use tokio::sync::Mutex;

#[derive(Deserialize)]
#[serde(tag = "task", rename_all = "snake_case")]
enum Event {
    Refresh,
    Upkeep,
}

#[tokio::main]
async fn main() -> Result<(), lambda_runtime::Error> {
    let stack = Stack::start().await?;
    let site = Mutex::new(Site::new(&stack.env)?);
    let invoke = async |event: LambdaEvent<Event>| {
        let site = &mut *site.lock().await;
        let outcome = match event.payload {
            Event::Refresh => refresh(&stack, site).await,
            Event::Upkeep => keep_up(&stack, site).await,
        };
        outcome.map_err(|error| format!("{error:#}"))
    };
    lambda_runtime::run(service_fn(invoke)).await
}

/// Stores each repository's mirror, and a snapshot of its head.
async fn refresh(stack: &Stack, site: &mut Site) -> Result<()> {
    site.reload(stack).await?;
    let repos = site.workshop(stack).await?.services.repos.clone();
    let (problem, remotes, mut failed) = (repos.problem(), repos.remotes(), Vec::new());
    for (component, remote) in remotes {
        let mirrors = site.workshop(stack).await?.services.mirrors.clone();
        let fetch = move || mirrors.checkout(&remote, None).map(|(commit, _)| commit);
        let fetched = tokio::task::spawn_blocking(fetch).await;
        match fetched.map_err(anyhow::Error::from).and_then(|fetched| Ok(fetched?)) {
            Ok(commit) => tracing::info!(component, %commit, "repository is current"),
            Err(error) => {
                tracing::warn!(component, "{error}");
                failed.push(component);
            }
        }
        site.tidy();
    }
    // An error, so that the function's alarm rings.
    ensure!(failed.is_empty(), "not refreshed: {}; the log has the causes", failed.join(", "));
    problem.map_or(Ok(()), |problem| Err(anyhow!(problem)))
}

async fn keep_up(stack: &Stack, site: &mut Site) -> Result<()> {
    stack.jobs.keep_up(settings::retention(&stack.env)?).await?;
    site.reload(stack).await?;
    let repos = &site.workshop(stack).await?.services.repos;
    let downloads = agentyzer_functions::downloads(&stack.env_with_secrets().await?);
    let json = serde_json::to_vec(&settings::repositories(repos, "S3", &downloads))?;
    Ok(stack.jobs.stores().blobs.put(&repositories_key()?, json).await?)
}
