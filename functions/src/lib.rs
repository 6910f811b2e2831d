//! What the three Lambda functions have in common.

mod site;

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use aws::{Aws, Bucket, Secrets};
use domain::Secret;
use findings::Findings;
use jobs::Jobs;
use settings::Env;
use source::published::DownloadSettings;
use store::BlobKey;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

pub use site::{Site, Workshop};

/// How long a warm function goes on with the secrets that it has read.
pub const SECRETS_LIFE: Duration = Duration::from_secs(60);

/// The stack, as a function's variables describe it.
pub struct Stack {
    pub env: Env,
    pub jobs: Jobs,
    pub findings: Findings,
    pub bucket: Bucket,
    secrets: Secrets,
}

impl Stack {
    /// Also starts the log.
    pub async fn start() -> Result<Self> {
        let env = Env::of_process();
        start_log(settings::log_level(&env)?);
        tracing::info!("Agentyzer {}, build {}", api::VERSION, api::BUILD);
        let aws = Aws::from_env().await;
        let stores = aws.stores(
            required(&env, "AGENTYZER_TABLE")?,
            required(&env, "AGENTYZER_BUCKET")?,
            required(&env, "AGENTYZER_QUEUE_URL")?,
        );
        let jobs = Jobs::new(stores, settings::policy(&env, true)?);
        let bucket = aws.bucket(required(&env, "AGENTYZER_BUCKET")?);
        Ok(Self {
            env,
            findings: Findings::new(jobs.clone()),
            jobs,
            bucket,
            secrets: aws.secrets(),
        })
    }

    /// With the prompts that are compiled in, and no model unless one is chosen.
    pub fn models(&self, env: &Env) -> Result<llm::Models> {
        settings::models(env, None, false, None, self.jobs.stores().records.clone())
    }

    /// The secret whose id is in this variable.
    async fn secret(&self, variable: &str) -> Result<Secret> {
        Ok(self.secrets.get(required(&self.env, variable)?).await?)
    }

    /// The YAML that states vulnerable functions. A stack need not have its secret.
    async fn stated_functions(&self) -> Result<String> {
        let Some(id) = self.env.text("AGENTYZER_FUNCTIONS_SECRET")? else {
            return Ok(String::new());
        };
        Ok(self.secrets.get(id).await?.expose().trim_start_matches('\u{feff}').to_owned())
    }

    /// The function's variables, and over them those of the JSON object in its secret.
    pub async fn env_with_secrets(&self) -> Result<Env> {
        let text = self.secret("AGENTYZER_SECRET").await?;
        // The parser's own message could quote a value.
        let json = text.expose().trim_start_matches('\u{feff}');
        let values: HashMap<String, Secret> = serde_json::from_str(json).map_err(|_| {
            anyhow!("the secret that AGENTYZER_SECRET names must be a JSON object of strings")
        })?;
        Ok(Env::of_process().with(values))
    }
}

/// A function has no package client and no client's cache.
pub fn downloads(env: &Env) -> DownloadSettings {
    let registries = DownloadSettings::registries(|name| Some(env.text(name).ok()??.into()));
    DownloadSettings { registries, ..DownloadSettings::default() }
}

pub fn required<'a>(env: &'a Env, name: &str) -> Result<&'a str> {
    env.text(name)?.with_context(|| format!("{name} is not set; deploy infra/template.yaml"))
}

/// Where `refresh` leaves the names in `repos.yaml`, so that `api` needs no right to its credentials.
pub fn repositories_key() -> store::Result<BlobKey> {
    BlobKey::new("config/repositories.v1.json")
}

/// One JSON object a line. Libraries log only their warnings: their details can hold credentials.
fn start_log(level: Level) {
    let ours = ["agentyzer", "api", "worker", "refresh"].map(|target| (target, level));
    let targets = Targets::new().with_default(level.min(Level::WARN)).with_targets(ours);
    let lines = tracing_subscriber::fmt::layer().json().flatten_event(true).with_span_list(false);
    tracing_subscriber::registry().with(lines.with_target(false)).with(targets).init();
}
