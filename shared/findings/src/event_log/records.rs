//! The records that store a report's event log.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use store::records::{Record, Revision};
use utoipa::ToSchema;

use super::action::Action;
use crate::encoding::decode;
use crate::ids::new_id;
use crate::table::Row;
use crate::{Caller, Result};

/// Names the owner of a report and the last entry of its log.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Head {
    pub owner: String,
    pub length: usize,
    pub digest: String,
    #[serde(skip)]
    pub id: String,
    #[serde(skip)]
    pub revision: Option<Revision>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Entry<A = Action> {
    pub at: Timestamp,
    pub actor: String,
    pub previous: String,
    pub action: StoredAction<A>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StoredAction<A> {
    Inline(A),
    /// The name of the blob, which is its digest.
    Blob(String),
}

impl Head {
    /// For a report that does not exist yet.
    pub fn new(caller: &Caller) -> Self {
        let owner = caller.owner.clone();
        Self { owner, length: 0, digest: String::new(), id: new_id(), revision: None }
    }
}

impl Row for Head {
    const PARTITION: &str = "reports";
    const NOUN: &str = "Report";

    fn id(&self) -> &str {
        &self.id
    }

    fn read(record: &Record) -> Result<Self> {
        let (id, revision) = (record.key.sort.clone(), Some(record.revision));
        Ok(Self { revision, id, ..decode("A report", &record.value)? })
    }
}

pub(crate) fn entry_partition(report: &str) -> String {
    format!("trail#{report}")
}

pub(crate) fn position(number: usize) -> String {
    format!("{number:010}")
}

/// The record that remains of a deleted report.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct DeletedReport {
    pub(crate) id: String,
    pub(crate) owner: String,
    pub(crate) at: Timestamp,
    pub(crate) actor: String,
}

impl Row for DeletedReport {
    const PARTITION: &str = "deleted-reports";
    const NOUN: &str = "Deletion";

    fn id(&self) -> &str {
        &self.id
    }
}
