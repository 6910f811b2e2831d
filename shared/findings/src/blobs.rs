//! The blobs of a report or a triage, which share one folder.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use store::{BlobKey, Blobs};

use crate::encoding::{decode, digest};
use crate::{Error, Result, blocking};

#[derive(Clone)]
pub(crate) struct ReportBlobs(pub Arc<dyn Blobs>);

impl ReportBlobs {
    pub async fn put(&self, report: &str, name: &str, bytes: Vec<u8>) -> Result<()> {
        Ok(self.0.put(&key(report, name)?, bytes).await?)
    }

    /// Stores the bytes under their digest, and returns that name.
    pub async fn put_by_digest(&self, report: &str, bytes: Vec<u8>) -> Result<String> {
        let (name, bytes) = blocking(move || (digest(&bytes), bytes)).await;
        self.put(report, &name, bytes).await?;
        Ok(name)
    }

    pub async fn get(&self, report: &str, name: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.0.get(&key(report, name)?).await?)
    }

    /// Decodes a blob that must exist.
    pub async fn load<T: DeserializeOwned + Send + 'static>(
        &self,
        report: &str,
        name: &str,
    ) -> Result<T> {
        let what = format!("The blob {name}");
        let bytes = self.get(report, name).await?;
        let bytes = bytes.ok_or_else(|| Error::damaged(&what, "it is missing"))?;
        blocking(move || decode(&what, &bytes)).await
    }

    pub async fn delete_folder(&self, report: &str, name: &str) -> Result<()> {
        Ok(self.0.delete_prefix(&key(report, name)?).await?)
    }

    pub async fn delete_all(&self, report: &str) -> Result<()> {
        Ok(self.0.delete_prefix(&BlobKey::new(format!("findings/{report}"))?).await?)
    }
}

fn key(report: &str, name: &str) -> Result<BlobKey> {
    BlobKey::new(format!("findings/{report}/{name}")).map_err(|error| Error::damaged(name, error))
}
