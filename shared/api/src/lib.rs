//! The HTTP API: DTVP's contract over [`jobs`], and the findings workspace. It runs no analysis.

mod about;
mod access;
mod app;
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

use jobs::Jobs;

pub use access::{Access, FocusPaths, Hosts, Tokens};
pub use app::Config;
use app::{App, Service};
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

pub fn router(jobs: Jobs, config: Config) -> axum::Router {
    routes::all(Arc::new(Service { jobs, config }))
}
