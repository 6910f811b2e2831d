//! The keys under which a job is stored and listed.

use store::records::{Key, Record, Revision, Write};

use crate::encoding::{decode, encode};
use crate::{Job, JobId, Result, Status};

pub(crate) const FINISHED: &str = "finished";

pub(crate) fn key(id: &JobId) -> Key {
    Key::new(format!("job#{id}"), "job")
}

/// The index partition that lists jobs of this status.
pub(crate) fn status_partition(status: Status) -> &'static str {
    if status.is_finished() { FINISHED } else { status.name() }
}

/// The partition that lists an owner's finished jobs, sorted by [`Job::position`].
pub(crate) fn finished_by(owner: &str) -> String {
    format!("finished#{owner}")
}

impl Job {
    pub(crate) fn from_record(record: &Record) -> Result<Self> {
        let job: Self = decode(&record.key.partition, &record.value)?;
        Ok(Self { revision: Some(record.revision), ..job })
    }

    /// The write that stores this job, and the revision that it then has.
    pub(crate) fn write(&self) -> Result<(Write, Revision)> {
        let index = Key::new(status_partition(self.status), self.position());
        let record = Record::new(key(&self.id), Some(index), encode(self)?);
        let revision = record.revision;
        Ok((Write::Put { record, replacing: self.revision }, revision))
    }

    /// The sort key: the time of finishing, or else of creation, and then the id.
    pub(crate) fn position(&self) -> String {
        format!("{:020}-{}", self.finished_at.unwrap_or(self.created_at).as_microsecond(), self.id)
    }
}
