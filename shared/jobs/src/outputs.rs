//! What stages have committed.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Error, Job, Jobs, Result, Stage};

/// Up to this size, an output rides in the record and costs no write of its own.
pub(crate) const INLINE_BYTES: usize = 1 << 10;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StoredOutput {
    Inline(Arc<str>),
    /// The blob's name holds the lease's token, so a worker that lost its lease overwrites nothing.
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

    pub fn insert(&mut self, stage: Stage, json: Arc<str>) {
        self.0.insert(stage, json);
    }

    /// What `stage` may read. The other branch is left out, so timing never changes a result.
    pub fn before(&self, stage: Stage) -> Self {
        let mut earlier = self.clone();
        earlier.0.retain(|&other, _| stage.follows(other));
        earlier
    }
}

impl Jobs {
    /// Adds the job's committed outputs that `outputs` lacks.
    pub async fn load_outputs(&self, job: &Job, outputs: &mut Outputs) -> Result<()> {
        self.load_some(job, outputs, |_| true).await
    }

    /// One stage's output; none if it has not committed any.
    pub async fn output<T: DeserializeOwned>(&self, job: &Job, stage: Stage) -> Result<Option<T>> {
        let mut outputs = Outputs::default();
        self.load_some(job, &mut outputs, |other| other == stage).await?;
        outputs.get(stage)
    }

    async fn load_some(
        &self,
        job: &Job,
        outputs: &mut Outputs,
        wanted: impl Fn(Stage) -> bool,
    ) -> Result<()> {
        for (&stage, state) in &job.stages {
            match &state.output {
                Some(_) if outputs.0.contains_key(&stage) || !wanted(stage) => {}
                Some(StoredOutput::Inline(json)) => outputs.insert(stage, json.clone()),
                Some(StoredOutput::Blob(name)) => {
                    let json = String::from_utf8(self.blob(job, name).await?)
                        .map_err(|error| Error::damaged(format!("the output of {stage}"), error))?;
                    outputs.insert(stage, json.into());
                }
                None => {}
            }
        }
        Ok(())
    }

    /// The rendered result, byte for byte as it was stored. None unless the job completed.
    pub async fn result(&self, job: &Job) -> Result<Option<Vec<u8>>> {
        match &job.result {
            Some(name) => self.blob(job, name).await.map(Some),
            None => Ok(None),
        }
    }

    pub(crate) async fn blob(&self, job: &Job, name: &str) -> Result<Vec<u8>> {
        let key = job.id.blob(name)?;
        self.stores.blobs.get(&key).await?.ok_or_else(|| Error::damaged(key, "it is missing"))
    }
}
