//! A lock across all workers, for work that should be done once, such as a clone.

use std::time::Duration;

use jiff::Timestamp;
use store::records::{Key, Record, Revision, Write};
use tokio::sync::oneshot;

use crate::damage::unless_damaged;
use crate::persist::{decode, encode};
use crate::{Jobs, Result};

const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// Ends when it is dropped, or one lease after its holder dies.
pub struct Turn {
    _holding: oneshot::Sender<()>,
}

impl Jobs {
    /// Waits until nobody else holds the turn of this name.
    pub async fn turn(&self, name: &str) -> Result<Turn> {
        let key = key(name);
        let mut pause = Duration::from_millis(100);
        let mut stale = None;
        loop {
            if let Some(revision) = self.hold(&key, stale).await? {
                return Ok(self.held(key, revision));
            }
            stale = loop {
                tokio::time::sleep(pause).await;
                pause = (pause * 2).min(LONGEST_PAUSE);
                let Some(record) = self.stores.records.get(&key).await? else { break None };
                if !is_held(&record)? {
                    break Some(record.revision);
                }
            };
        }
    }

    /// None if somebody else holds it.
    pub async fn try_turn(&self, name: &str) -> Result<Option<Turn>> {
        let key = key(name);
        let stale = match self.stores.records.get(&key).await? {
            Some(held) if is_held(&held)? => {
                return Ok(None);
            }
            lapsed => lapsed.map(|record| record.revision),
        };
        Ok(self.hold(&key, stale).await?.map(|revision| self.held(key, revision)))
    }

    fn held(&self, key: Key, revision: Revision) -> Turn {
        let (holding, dropped) = oneshot::channel();
        tokio::spawn(self.clone().keep(key, revision, dropped));
        Turn { _holding: holding }
    }

    async fn hold(&self, key: &Key, replacing: Option<Revision>) -> Result<Option<Revision>> {
        let record = Record::new(key.clone(), None, encode(&self.lease_end())?);
        let revision = record.revision;
        let written = self.stores.records.write(vec![Write::Put { record, replacing }]).await?;
        Ok(written.then_some(revision))
    }

    async fn keep(self, key: Key, mut revision: Revision, mut dropped: oneshot::Receiver<()>) {
        while tokio::time::timeout(self.policy.lease / 3, &mut dropped).await.is_err() {
            match self.hold(&key, Some(revision)).await {
                Ok(Some(renewed)) => revision = renewed,
                Ok(None) => return,
                Err(error) => tracing::warn!("cannot renew a turn: {error}"),
            }
        }
        if let Err(error) = self.stores.records.delete(key, revision).await {
            tracing::warn!("a turn is left to run out: {error}");
        }
    }
}

/// A damaged one has lapsed.
fn is_held(record: &Record) -> Result<bool> {
    let until: Option<Timestamp> = unless_damaged(decode("a turn", &record.value))?;
    Ok(until.is_some_and(|until| until > Timestamp::now()))
}

fn key(name: &str) -> Key {
    Key::new(format!("turn#{name}"), "turn")
}

#[cfg(test)]
mod tests {
    use store::Stores;

    use super::*;
    use crate::Policy;

    #[tokio::test]
    async fn a_turn_passes_on_when_it_is_dropped_or_its_holder_is_silent() {
        let policy = Policy { lease: Duration::from_hours(1), ..Policy::default() };
        let jobs = Jobs::new(Stores::throwaway().unwrap(), policy);
        let first = jobs.turn("clone").await.unwrap();
        assert!(
            tokio::time::timeout(Duration::from_millis(250), jobs.turn("clone")).await.is_err()
        );
        drop(first);
        jobs.turn("clone").await.unwrap();

        let dead = Jobs::new(jobs.stores.clone(), Policy { lease: Duration::ZERO, ..policy });
        dead.hold(&Key::new("turn#index", "turn"), None).await.unwrap().unwrap();
        jobs.turn("index").await.unwrap();
    }
}
