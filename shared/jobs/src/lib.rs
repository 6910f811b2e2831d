//! Jobs and batches: their records, the stage graph, leases, progress, cancellation and retention.
//!
//! The job's record is the truth, and a queue message only says "look at this job". So messages
//! may be duplicated, reordered or lost. Every change is one conditional write.

mod batch;
mod claims;
mod damage;
mod errand;
mod error;
mod id;
mod input;
mod job;
mod ledger;
mod listing;
mod log;
mod midway;
mod outputs;
mod persist;
mod schedule;
mod stage;
mod submit;
#[cfg(test)]
mod tests;
mod turn;
mod upkeep;

use std::sync::Arc;
use std::time::Duration;

use store::Stores;

pub use batch::{Batch, BatchKey, Entry, EntryReport, EntryState, Feed, Outcome};
pub use claims::{Claim, Committed, StageOutput};
pub use errand::{Errand, Next};
pub use error::{Error, Result};
pub use id::JobId;
pub use input::{Binding, Echo, Input};
pub use job::{Failure, FailureKind, Job, StageStatus, Status};
pub use ledger::{Counts, Limit};
pub use listing::Listing;
pub use log::{Level, LogEntry, LogLine};
pub use outputs::Outputs;
pub use persist::back_off;
pub use schedule::{Message, Task, Work};
pub use stage::Stage;
pub use turn::Turn;

/// All operations on jobs. Cheap to clone.
#[derive(Clone)]
pub struct Jobs {
    stores: Stores,
    policy: Policy,
    /// Spares this process's writers from racing each other for the counts.
    counting: Arc<tokio::sync::Mutex<()>>,
    /// Of the messages that this sends.
    hops: u32,
}

/// The limits hold across all processes that share the stores. None means no limit.
#[derive(Clone, Copy, Debug)]
pub struct Policy {
    pub max_running: Option<u32>,
    pub max_pending: Option<u32>,
    pub max_unfinished_per_owner: Option<u32>,
    /// How long a silent worker keeps its stage.
    pub lease: Duration,
    /// How often one stage may crash or fail before its job does.
    pub max_attempts: u32,
    pub retry_delay: Duration,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            max_running: None,
            max_pending: None,
            max_unfinished_per_owner: None,
            lease: Duration::from_secs(60),
            max_attempts: 4,
            retry_delay: Duration::from_secs(1),
        }
    }
}

impl Jobs {
    pub fn new(stores: Stores, policy: Policy) -> Self {
        Self { stores, policy, counting: Arc::default(), hops: 0 }
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    pub fn stores(&self) -> &Stores {
        &self.stores
    }
}
