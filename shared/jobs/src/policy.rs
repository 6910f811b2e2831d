//! Limits and timings of job processing.

use std::time::Duration;

/// The limits hold across all processes that share the stores. None means no limit.
#[derive(Clone, Copy, Debug)]
pub struct Policy {
    pub max_running: Option<u32>,
    pub max_pending: Option<u32>,
    pub max_unfinished_per_owner: Option<u32>,
    /// How long a lease lasts without renewal.
    pub lease: Duration,
    /// How often one stage may crash or fail before its job fails.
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
