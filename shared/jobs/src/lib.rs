//! Jobs, batches and background tasks: their records, leases, progress and retention.
//!
//! The record holds all state, and a queue message only names the record to work on. So messages
//! may be duplicated, reordered or lost. Every change is one conditional write.
//!
//! [`Jobs`] submits, reads, lists and cancels jobs, and gives access to the other parts:
//! [`StageLeases`] and [`Progress`] for workers, [`Batches`], [`BackgroundTasks`], [`Quarantine`] and
//! [`Maintenance`].

mod background;
mod batch;
mod contents;
mod counters;
mod encoding;
mod error;
mod id;
mod input;
mod job;
mod job_record;
mod job_store;
mod listing;
mod log;
mod maintenance;
mod message;
mod outcome;
mod outputs;
mod policy;
mod progress;
mod quarantine;
mod stage;
mod stage_leases;
mod submit;
#[cfg(test)]
mod tests;
mod time;

pub use background::{BackgroundTasks, Next};
pub use batch::{Batch, Batches, Entry, EntryReport, EntryState};
pub use counters::Counts;
pub use error::{Error, Limit, Result};
pub use id::{BatchKey, JobId};
pub use input::{Binding, Input, RequestFields};
pub use job::{Failure, FailureKind, Job, StageStatus, Status};
pub use job_store::Jobs;
pub use listing::Listing;
pub use log::{Level, LogEntry, LogLine};
pub use maintenance::Maintenance;
pub use message::{BackgroundTask, Dispatch, Message, StageRequest, Work};
pub use outcome::Outcome;
pub use outputs::Outputs;
pub use policy::Policy;
pub use progress::Progress;
pub use quarantine::Quarantine;
pub use stage::Stage;
pub use stage_leases::{Committed, StageLease, StageLeases, StageOutput};
