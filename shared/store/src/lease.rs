//! Leases: exclusive use of a record, which expires unless its holder renews it.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use crate::records::{Key, Record, Revision, Write};
use crate::{Records, Result};

/// When a lease that is taken or renewed now expires.
pub fn expiry(duration: Duration) -> Timestamp {
    Timestamp::now().checked_add(duration).unwrap_or(Timestamp::MAX)
}

/// A lease is renewed once a third of it has passed.
pub fn needs_renewal(expires: Timestamp, duration: Duration) -> bool {
    expiry(duration).duration_since(expires).unsigned_abs() >= duration / 3
}

/// Gives the value of a leased record for an expiry time.
pub type Encode = Box<dyn Fn(Timestamp) -> Result<Vec<u8>> + Send + Sync>;

/// A lease on one record. It is lost when anyone else replaces or deletes that record.
pub struct Lease {
    records: Arc<dyn Records>,
    key: Key,
    duration: Duration,
    encode: Encode,
    revision: Option<Revision>,
    expires: Timestamp,
}

impl Lease {
    /// `expired` is the revision of the record, if there is one; the caller has checked that its
    /// lease is over. None if another writer was first.
    pub async fn acquire(
        records: Arc<dyn Records>,
        key: Key,
        expired: Option<Revision>,
        duration: Duration,
        encode: Encode,
    ) -> Result<Option<Self>> {
        let expires = Timestamp::UNIX_EPOCH;
        let mut lease = Self { records, key, duration, encode, revision: expired, expires };
        Ok(lease.expire_at(expiry(duration)).await?.then_some(lease))
    }

    /// Renews the lease until `done` completes, and checks every `interval` that it is still held.
    /// False as soon as it is lost. A renewal that has started is never interrupted by `done`.
    pub async fn hold_until(&mut self, done: impl Future, interval: Duration) -> Result<bool> {
        let mut done = pin!(done);
        while tokio::time::timeout(interval, &mut done).await.is_err() {
            let is_held = match needs_renewal(self.expires, self.duration) {
                true => self.expire_at(expiry(self.duration)).await?,
                false => self.records.get(&self.key).await?.map(|it| it.revision) == self.revision,
            };
            if !is_held {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Ends the lease and leaves this value in the record. False if the lease was lost.
    pub async fn release(self, value: Vec<u8>) -> Result<bool> {
        self.records.write(vec![Write::put(self.key, value, self.revision)]).await
    }

    /// Ends the lease and deletes the record, unless the lease was lost.
    pub async fn delete(self) -> Result<()> {
        let Some(revision) = self.revision else { return Ok(()) };
        self.records.delete(self.key, revision).await.map(drop)
    }

    async fn expire_at(&mut self, expires: Timestamp) -> Result<bool> {
        let record = Record::new(self.key.clone(), None, (self.encode)(expires)?);
        let (revision, replacing) = (record.revision, self.revision);
        let is_written = self.records.write(vec![Write::Put { record, replacing }]).await?;
        if is_written {
            (self.revision, self.expires) = (Some(revision), expires);
        }
        Ok(is_written)
    }
}
