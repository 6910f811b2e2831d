//! The HTTP API: DTVP's contract over [`jobs`], and the findings workspace. It runs no analysis.

mod access;
mod batches;
mod benchmark;
mod digest;
mod error;
mod extract;
mod json;
mod routes;
#[cfg(test)]
mod tests;
mod uploads;
mod wire;

use std::sync::Arc;
use std::time::Duration;

use jobs::Jobs;

pub use access::{Access, FocusPaths, Hosts, Tokens};
pub use batches::submit_batch_message;
pub use uploads::Uploads;
pub use wire::batch::BatchReport;
pub use wire::job::{JobList, JobState, JobStatus, Submitted};
pub use wire::service::{Health, Repositories};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
/// `AGENTYZER_BUILD` as it was set for the compiler.
pub const BUILD: &str = match option_env!("AGENTYZER_BUILD") {
    Some(build) => build,
    None => "local",
};

/// The router's settings and services.
pub struct Config {
    pub config_dir: String,
    pub repos_config_path: String,
    /// The name of the records adapter, such as `sqlite`.
    pub job_store: String,
    /// Called for each answer that describes the service, so it must be quick.
    pub repositories: Box<dyn Fn() -> Repositories + Send + Sync>,
    /// How many jobs the workers can run at once, when no limit is set.
    pub workers: u32,
    /// How long a request may wait for a job or a model, where a gateway would otherwise cut it off.
    pub sync_limit: Option<Duration>,
    /// Whether responses can be streamed. A streamed response is exempt from `sync_limit`.
    pub streams: bool,
    pub access: Access,
    pub models: llm::Models,
    pub findings: findings::Findings,
    pub uploads: Option<Uploads>,
}

pub fn router(jobs: Jobs, config: Config) -> axum::Router {
    routes::all(Arc::new(Service { jobs, config }))
}

struct Service {
    jobs: Jobs,
    config: Config,
}

type App = Arc<Service>;
