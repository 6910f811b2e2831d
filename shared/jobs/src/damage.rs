//! Records that cannot be read. What can be derived is made again where it is used. The rest is
//! moved out of the way, under its name, so that it stops nothing and an operator can see it.

use std::time::Duration;

use jiff::Timestamp;
use store::records::{By, Key, Query, Record, Write};

use crate::batch::{FED, FEEDING};
use crate::ledger::counts_key;
use crate::listing::PAGE;
use crate::persist::{FINISHED, decode, shelf};
use crate::upkeep::age;
use crate::{Batch, Counts, Error, Job, Jobs, Result, Status, errand};

/// Its records are sorted by when they were set aside, and hold the damaged bytes.
const SET_ASIDE: &str = "damaged";

/// None if it is damaged. A later release's record stays an error.
pub(crate) fn unless_damaged<T>(read: Result<T>) -> Result<Option<T>> {
    match read {
        Err(Error::Damaged { .. }) => Ok(None),
        read => read.map(Some),
    }
}

pub(crate) fn name(key: &Key) -> String {
    format!("{}/{}", key.partition, key.sort)
}

fn entry(record: &Record) -> Option<(Timestamp, &str)> {
    let (at, name) = record.key.sort.split_once(' ')?;
    Some((Timestamp::from_microsecond(at.parse().ok()?).ok()?, name))
}

impl Jobs {
    pub async fn set_aside(&self, record: Record) -> Result<()> {
        let (name, Record { key, revision, value, .. }) = (name(&record.key), record);
        let place =
            Key::new(SET_ASIDE, format!("{:020} {name}", Timestamp::now().as_microsecond()));
        let copy = Write::Put { record: Record::new(place, None, value), replacing: None };
        if self.stores.records.write(vec![Write::Delete { key, revision }, copy]).await? {
            tracing::error!("the record {name} cannot be read, and was set aside");
        }
        Ok(())
    }

    /// The names of the records that were set aside, oldest first.
    pub async fn damaged_records(&self) -> Result<Vec<String>> {
        let records = self.all_of(By::Key, SET_ASIDE).await?;
        Ok(records.iter().filter_map(entry).map(|(_, name)| name.to_owned()).collect())
    }

    /// The names of those that no server has come upon yet. It changes nothing.
    pub async fn find_damaged_records(&self) -> Result<Vec<String>> {
        type Check = fn(&Record) -> Result<()>;
        let job: Check = |it| Job::from_record(it).map(drop);
        let batch: Check = |it| Batch::from_record(it).map(drop);
        let counts = counts_key(None).partition;
        let lists: [(By, &str, Check); 7] = [
            (By::Key, &counts, |it| decode::<Counts>("", &it.value).map(drop)),
            (By::Key, errand::PARTITION, |it| decode::<errand::Stored>("", &it.value).map(drop)),
            (By::Index, shelf(Status::Pending), job),
            (By::Index, shelf(Status::Running), job),
            (By::Index, FINISHED, job),
            (By::Index, FEEDING, batch),
            (By::Index, FED, batch),
        ];
        let mut names = Vec::new();
        for (by, partition, check) in lists {
            for record in self.all_of(by, partition).await? {
                names.extend(unless_damaged(check(&record))?.is_none().then(|| name(&record.key)));
            }
        }
        Ok(names)
    }

    /// The jobs in these records. One that is damaged is set aside, and no longer counted.
    pub(crate) async fn readable(&self, records: Vec<Record>) -> Result<Vec<Job>> {
        let (mut jobs, mut has_damage) = (Vec::new(), false);
        for record in records {
            match Job::from_record(&record) {
                Ok(job) => jobs.push(job),
                Err(Error::Damaged { .. }) => {
                    has_damage = self.set_aside(record).await.map(|()| true)?
                }
                Err(error) => tracing::warn!("{error}"),
            }
        }
        if has_damage {
            self.recount_all().await?;
        }
        Ok(jobs)
    }

    pub(crate) async fn expire_damaged(&self, retention: Duration) -> Result<()> {
        for record in self.all_of(By::Key, SET_ASIDE).await? {
            if entry(&record).is_none_or(|(at, _)| age(at) >= retention) {
                self.stores.records.delete(record.key, record.revision).await?;
            }
        }
        Ok(())
    }

    pub(crate) async fn all_of(&self, by: By, partition: &str) -> Result<Vec<Record>> {
        let (mut query, mut all) = (Query::new(by, partition, 10 * PAGE), Vec::new());
        loop {
            let page = self.stores.records.list(&query).await?;
            all.extend(page.records);
            query.after = page.next;
            if query.after.is_none() {
                return Ok(all);
            }
        }
    }
}
