//! Optimistic updates: read, change, write on condition, and repeat after a conflict.

use std::time::Duration;

use crate::records::{By, Key, MAX_WRITES, Record, Write};
use crate::{Error, Records, Result};

const MAX_ATTEMPTS: u32 = 40;

/// The retry policy of conditional writes. Use it directly for a change that depends on several
/// records; for a single record, use `update`.
#[derive(Default)]
pub struct ConflictRetry {
    conflicts: u32,
}

impl ConflictRetry {
    /// Call it after a conflict. Sleeps for a random, growing time, or fails after too many attempts.
    pub async fn wait(&mut self) -> Result<()> {
        self.conflicts += 1;
        if self.conflicts >= MAX_ATTEMPTS {
            return Err(Error::Contended);
        }
        if self.conflicts > 2 {
            let jitter = Duration::from_micros(uuid::Uuid::new_v4().as_bytes()[0].into());
            tokio::time::sleep(jitter * self.conflicts * 20).await;
        }
        Ok(())
    }
}

impl dyn Records {
    /// Passes the record to `change`, and makes the writes that it returns, if any. After a conflict
    /// the record is read again and `change` is called again.
    pub async fn update<T, E: From<Error>>(
        &self,
        key: &Key,
        mut change: impl FnMut(Option<Record>) -> std::result::Result<(T, Vec<Write>), E>,
    ) -> std::result::Result<T, E> {
        let mut retry = ConflictRetry::default();
        loop {
            let record = self.get(key).await?;
            let (value, writes) = change(record)?;
            if writes.is_empty() || self.write(writes).await? {
                return Ok(value);
            }
            retry.wait().await?;
        }
    }

    pub async fn delete_partition(&self, partition: &str) -> Result<()> {
        for records in self.list_all(By::Key, partition).await?.chunks(MAX_WRITES) {
            self.write_once(records.iter().map(Write::delete).collect()).await?;
        }
        Ok(())
    }

    /// For writes that are not worth repeating: a conflict is an error.
    pub async fn write_once(&self, writes: Vec<Write>) -> Result<()> {
        self.write(writes).await?.then_some(()).ok_or(Error::Contended)
    }
}
