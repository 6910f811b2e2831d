//! The committed outputs of stages.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, Stage};

/// An output up to this size is stored in the job's record, which saves a blob write.
pub(crate) const INLINE_BYTES: usize = 1 << 10;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StoredOutput {
    Inline(Arc<str>),
    /// The blob's name contains the lease's token, so a worker that lost its lease overwrites
    /// nothing.
    Blob(String),
}

/// Stage outputs as JSON, read back as types. Cheap to clone.
#[derive(Clone, Debug, Default)]
pub struct Outputs(BTreeMap<Stage, Arc<str>>);

impl Outputs {
    /// None if the stage did not run.
    pub fn get<T: DeserializeOwned>(&self, stage: Stage) -> Result<Option<T>> {
        let parsed = self.0.get(&stage).map(|json| serde_json::from_str(json)).transpose();
        parsed.map_err(|error| Error::damaged(format!("the output of {stage}"), error))
    }

    pub fn require<T: DeserializeOwned>(&self, stage: Stage) -> Result<T> {
        self.get(stage)?.ok_or(Error::NoOutput(stage))
    }

    pub(crate) fn contains(&self, stage: Stage) -> bool {
        self.0.contains_key(&stage)
    }

    pub fn insert(&mut self, stage: Stage, json: Arc<str>) {
        self.0.insert(stage, json);
    }

    /// The outputs that `stage` may read. Those of the parallel branch are left out, so that timing
    /// never changes a result.
    pub fn before(&self, stage: Stage) -> Self {
        let mut earlier = self.clone();
        earlier.0.retain(|&other, _| stage.follows(other));
        earlier
    }
}
