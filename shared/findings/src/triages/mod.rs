//! Triages: a job surveys a component, and a batch assesses each advisory that it found.
//!
//! A triage has the id of its survey job. It copies each result, so it outlives its jobs.

mod record;
mod requests;
mod results;
mod run;

pub use record::{BATCH_PREFIX, TriageRun, TriageStatus, batch_key};
pub use requests::TriagePage;
pub use run::Triages;
