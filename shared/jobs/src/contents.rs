//! Reading and storing a job's input, stage outputs and result, each of which may be in a blob.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::encoding::{decode, encode};
use crate::input::StoredInput;
use crate::outputs::StoredOutput;
use crate::{Error, Input, Job, JobId, Jobs, Outputs, Result, Stage};

const INLINE_INPUT_BYTES: usize = 4 << 10;
const INPUT_BLOB: &str = "input.json";

impl Jobs {
    pub async fn input(&self, job: &Job) -> Result<Input> {
        match &job.input {
            StoredInput::Inline(input) => Ok((**input).clone()),
            StoredInput::Blob { .. } => {
                decode("the job's input", &self.blob(job, INPUT_BLOB).await?)
            }
        }
    }

    pub(crate) async fn store_input(&self, id: &JobId, input: Input) -> Result<StoredInput> {
        let encoded = encode(&input)?;
        let bytes = encoded.len();
        if bytes <= INLINE_INPUT_BYTES {
            return Ok(StoredInput::Inline(Box::new(input)));
        }
        self.stores.blobs.put(&id.blob(INPUT_BLOB)?, encoded).await?;
        let short = |(key, value): &(String, Value)| {
            value.as_str().is_some_and(|text| key.len() + text.len() <= 300)
        };
        let brief = input.request.into_iter().filter(short).take(16).collect();
        Ok(StoredInput::Blob { bytes, brief })
    }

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
                Some(_) if outputs.contains(stage) || !wanted(stage) => {}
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
