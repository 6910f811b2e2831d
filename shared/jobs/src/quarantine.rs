//! Quarantine for damaged records that cannot be rebuilt. Such a record is moved to its own
//! partition, where it blocks nothing and an operator can see it.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use store::Records;
use store::records::{By, Key, Record, Write};

use crate::Result;
use crate::time::age;

/// Holds the damaged bytes, sorted by the time of quarantine.
const PARTITION: &str = "damaged";

pub(crate) fn name(key: &Key) -> String {
    format!("{}/{}", key.partition, key.sort)
}

fn entry(record: &Record) -> Option<(Timestamp, &str)> {
    let (at, name) = record.key.sort.split_once(' ')?;
    Some((Timestamp::from_microsecond(at.parse().ok()?).ok()?, name))
}

#[derive(Clone, Copy)]
pub struct Quarantine<'a>(pub(crate) &'a Arc<dyn Records>);

impl Quarantine<'_> {
    pub async fn add(self, record: Record) -> Result<()> {
        let (name, Record { key, revision, value, .. }) = (name(&record.key), record);
        let place =
            Key::new(PARTITION, format!("{:020} {name}", Timestamp::now().as_microsecond()));
        let copy = Write::put(place, value, None);
        if self.0.write(vec![Write::Delete { key, revision }, copy]).await? {
            tracing::error!("the record {name} cannot be read, and was quarantined");
        }
        Ok(())
    }

    /// The names of the quarantined records, oldest first.
    pub async fn names(self) -> Result<Vec<String>> {
        let records = self.0.list_all(By::Key, PARTITION).await?;
        Ok(records.iter().filter_map(entry).map(|(_, name)| name.to_owned()).collect())
    }

    pub(crate) async fn expire(self, retention: Duration) -> Result<()> {
        for record in self.0.list_all(By::Key, PARTITION).await? {
            if entry(&record).is_none_or(|(at, _)| age(at) >= retention) {
                self.0.delete(record.key, record.revision).await?;
            }
        }
        Ok(())
    }
}
