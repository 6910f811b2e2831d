//! Named locks across all processes, for work that should be done once, such as a clone.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::oneshot;

use crate::lease::Lease;
use crate::records::Key;
use crate::{Error, Format, Records, Result};

const FORMAT: Format = Format(1);
const FIRST_POLL_DELAY: Duration = Duration::from_millis(100);
const MAX_POLL_DELAY: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Locks {
    pub records: Arc<dyn Records>,
    /// How long a lock outlives a holder that has crashed.
    pub lease: Duration,
}

/// A held lock. Dropping it releases the lock.
pub struct LeaseLock {
    _release: oneshot::Sender<()>,
}

impl Locks {
    /// Waits until the lock is free, and takes it.
    pub async fn lock(&self, name: &str) -> Result<LeaseLock> {
        let mut delay = FIRST_POLL_DELAY;
        loop {
            if let Some(lock) = self.try_lock(name).await? {
                return Ok(lock);
            }
            tokio::time::sleep(delay).await;
            delay = (delay * 2).min(MAX_POLL_DELAY);
        }
    }

    /// None if the lock is held.
    pub async fn try_lock(&self, name: &str) -> Result<Option<LeaseLock>> {
        let key = Key::new(format!("turn#{name}"), "turn");
        let record = self.records.get(&key).await?;
        // A damaged record counts as expired.
        if let Some(record) = &record
            && let Ok(expires) = FORMAT.decode::<Timestamp>("a lock", &record.value)?
            && expires > Timestamp::now()
        {
            return Ok(None);
        }
        let encode = Box::new(|expires| {
            FORMAT.encode(&expires).map_err(|error| Error::unavailable("a lock", error))
        });
        let expired = record.map(|record| record.revision);
        let lease = Lease::acquire(self.records.clone(), key, expired, self.lease, encode).await?;
        Ok(lease.map(|lease| {
            let (release, released) = oneshot::channel();
            tokio::spawn(hold(lease, self.lease / 3, released));
            LeaseLock { _release: release }
        }))
    }
}

async fn hold(mut lease: Lease, interval: Duration, mut released: oneshot::Receiver<()>) {
    while let Err(error) = lease.hold_until(&mut released, interval).await {
        tracing::warn!("cannot renew a lock: {error}");
    }
    if let Err(error) = lease.delete().await {
        tracing::warn!("cannot release a lock, so it stays until it expires: {error}");
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Stores;
    use crate::records::Record;

    #[tokio::test]
    async fn a_lock_is_free_once_it_is_dropped_or_has_expired() {
        let records = Stores::throwaway().unwrap().records;
        let locks = Locks { records, lease: Duration::from_hours(1) };
        let first = locks.lock("clone").await.unwrap();
        assert!(
            tokio::time::timeout(Duration::from_millis(250), locks.lock("clone")).await.is_err()
        );
        drop(first);
        locks.lock("clone").await.unwrap();

        let expired = FORMAT.encode(&Timestamp::now()).unwrap();
        let record = Record::new(Key::new("turn#index", "turn"), None, expired);
        assert!(locks.records.create(record).await.unwrap());
        locks.lock("index").await.unwrap();
    }

    #[tokio::test]
    async fn a_held_lock_is_renewed() {
        let records = Stores::throwaway().unwrap().records;
        let locks = Locks { records, lease: Duration::from_millis(900) };
        let _held = locks.lock("clone").await.unwrap();
        tokio::time::sleep(Duration::from_millis(1200)).await;
        assert!(locks.try_lock("clone").await.unwrap().is_none());
    }
}
