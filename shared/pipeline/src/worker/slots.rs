//! A counting semaphore across all workers.

use std::sync::LazyLock;

use jiff::Timestamp;
use store::{LeaseLock, Locks};

#[derive(Clone)]
pub(crate) struct Slots {
    pub locks: Locks,
    /// True for a server, whose workers all run in one process.
    pub is_only_process: bool,
}

impl Slots {
    /// None while all `count` slots are taken.
    pub async fn take(&self, name: &str, count: u32) -> jobs::Result<Option<LeaseLock>> {
        // With its start time in the names, a restarted server does not wait for its old locks to expire.
        static STARTED: LazyLock<i64> = LazyLock::new(|| Timestamp::now().as_microsecond());
        let process = if self.is_only_process { *STARTED } else { 0 };
        for number in 0..count {
            if let Some(lock) = self.locks.try_lock(&format!("{name}-{process}-{number}")).await? {
                return Ok(Some(lock));
            }
        }
        Ok(None)
    }
}
