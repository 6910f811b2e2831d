//! Each check goes through the code that a real job uses.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use domain::evidence::AttemptOutcome;
use findings::Findings;
use jiff::Timestamp;
use jobs::{Jobs, Policy};
use source::published::DownloadSettings;
use source::repos::Repos;
use store::{Records, Sqlite, Stores};

use super::Check;
use super::Outcome::{Failure, Pass, Warning};
use crate::settings::{Env, Settings};
use crate::{cache, serve, wiring};

/// No source has a record of it, so each is asked in turn.
const UNKNOWN_ID: &str = "CVE-1999-99999";

pub fn configuration(settings: &Settings) -> Vec<Check> {
    let server = serve::Tuning::read(&Env::of_process(), true).map(|tuning| {
        match tuning.access.tokens.are_required() {
            true => "its variables are valid, and it needs a token",
            false => "its variables are valid; without AGENTYZER_SERVICE_TOKEN it is for loopback",
        }
    });
    let repos = Repos::new(settings.config_dir.clone());
    let summary = repos.summary();
    let components = match (repos.problem(), summary.components.len()) {
        (Some(problem), _) => Err(problem),
        (None, _) if !summary.path.exists() => {
            Ok(format!("there is no {}, which only `serve` reads", summary.path.display()))
        }
        (None, count) => Ok(format!("{count} in {}", summary.path.display())),
    };
    vec![Check::of("Server", Failure, server), Check::of("Components", Failure, components)]
}

pub fn storage(settings: &Settings) -> Vec<Check> {
    // The first check reports a failure.
    settings.create_data_dir().ok();
    let folder = |subject, folder: &Path, variable| {
        let remedy = format!("cannot write to {}; make room, or set {variable}", folder.display());
        let written = try_writing(folder).context(remedy);
        Check::of(subject, Failure, written.map(|()| format!("{} is writable", folder.display())))
    };
    let records = records(settings).map(|_| match crate::server_lock::is_held(settings) {
        true => "readable, and in use by a server",
        false if settings.records_file().exists() => "readable",
        false => "none yet",
    });
    vec![
        folder("Data folder", &settings.data_dir, "AGENTYZER_DATA_DIR"),
        folder("Mirrors", &settings.repos_dir, "AGENTYZER_REPOS_DIR"),
        folder("Temporary files", &std::env::temp_dir(), "TMPDIR"),
        Check::of("Records", Failure, records),
        Check::new(Pass, "Caches", cache::usage(settings)),
    ]
}

/// None if no server has kept records here, or [`storage`] has reported that they do not open.
pub async fn damage(settings: &Settings) -> Option<Check> {
    let stores =
        settings.records_file().exists().then(|| Stores::local(&settings.data_dir).ok())??;
    let jobs = Jobs::new(stores, Policy::default());
    let find = async {
        let reports = Findings::new(jobs.clone()).queries.damaged_reports().await?;
        let reports = reports.iter().map(|id| format!("report {id}")).collect();
        anyhow::Ok(
            [
                jobs.quarantine().names().await?,
                jobs.maintenance().find_damaged_records().await?,
                reports,
            ]
            .concat(),
        )
    };
    Some(match find.await {
        Ok(names) if names.is_empty() => Check::new(Pass, "Damage", "none"),
        Ok(names) => {
            let remedy = "a server rebuilds what it can and goes on without the rest, which only a backup restores";
            Check::new(
                Warning,
                "Damage",
                format!("these cannot be read: {}; {remedy}", names.join(", ")),
            )
        }
        Err(error) => Check::new(Failure, "Damage", error),
    })
}

fn try_writing(folder: &Path) -> std::io::Result<()> {
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::tempfile_in(folder)?;
    file.write_all(&vec![0; 1 << 20])?;
    file.sync_all()
}

/// A server's, if there ever was one.
fn records(settings: &Settings) -> Result<Arc<dyn Records>> {
    let file = settings.records_file();
    let opened = if file.exists() { Sqlite::open(&file) } else { Sqlite::in_memory() };
    Ok(Arc::new(opened.context("restore the file from a backup, or move it away to start anew")?))
}

pub async fn advisories(settings: &Settings) -> Vec<Check> {
    let asked = async {
        let sources = wiring::advisories(settings, None).await?;
        anyhow::Ok((sources.lookup(&UNKNOWN_ID.parse()?).await, sources.age(Timestamp::now())))
    };
    let (lookup, ages) = match asked.await {
        Ok(answers) => answers,
        Err(error) => return vec![Check::new(Failure, "Sources", error)],
    };
    let answers = lookup.attempts.into_iter().map(|attempt| {
        let (outcome, gap) = match attempt.outcome {
            AttemptOutcome::Failed(gap) => (Failure, gap),
            AttemptOutcome::Degraded(gap) => (Warning, gap),
            AttemptOutcome::Found | AttemptOutcome::NotFound => {
                return Check::new(Pass, attempt.source, "it answers");
            }
        };
        Check::new(outcome, attempt.source, format!("{}; {}", gap.cause, gap.remedy))
    });
    answers.chain(ages.into_iter().map(|age| Check::new(Pass, "Age", age))).collect()
}

pub async fn downloads(settings: &Settings) -> Result<Vec<Check>> {
    if settings.offline {
        return Ok(vec![Check::new(
            Pass,
            "Offline",
            "only installed and cached packages are read",
        )]);
    }
    let routes = tokio::task::spawn_blocking(|| DownloadSettings::from_env(false).check()).await?;
    Ok(routes.into_iter().map(|(ecosystem, route)| Check::of(ecosystem, Warning, route)).collect())
}

/// The one that a server would use.
pub async fn model(settings: &Settings) -> Check {
    let in_force = async |fallback| {
        let records = records(settings).or_else(|_| anyhow::Ok(Arc::new(Sqlite::in_memory()?)))?;
        let (models, _) = wiring::review(settings, Some(&settings.config_dir), fallback, records)?;
        anyhow::Ok(models.model(None).await?)
    };
    let (model, is_chosen) = match in_force(None).await {
        Ok(None) => (in_force(Some(llm::Provider::Ollama)).await, false),
        chosen => (chosen, true),
    };
    let model = match model {
        Ok(Some(model)) => model,
        Ok(None) => return Check::new(Pass, "None", "verdicts rest on the static evidence"),
        Err(error) => return Check::new(Failure, "Settings", error),
    };
    let (name, address) = (model.endpoint().label(), &model.endpoint().address);
    let ready = model.ready().await.map(|()| format!("ready at {address}"));
    match is_chosen {
        true => Check::of(name, Failure, ready),
        false => {
            let ready = ready.map_err(|error| format!("{error}, or set LLM_BACKEND=none"));
            Check::of(format!("{name} (the default of `serve`; optional)"), Warning, ready)
        }
    }
}
