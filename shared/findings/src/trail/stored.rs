//! The bytes of all that the workspace stores, and a report's blobs.

use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use store::BlobKey;

use crate::{Error, Findings, Result, blocking};

const FORMAT: store::Format = store::Format(2);

pub(crate) fn encode(data: &impl Serialize) -> Result<Vec<u8>> {
    FORMAT.encode(data).map_err(|error| Error::damaged("What is to be stored", error))
}

pub(crate) fn decode<T: DeserializeOwned>(what: &str, bytes: &[u8]) -> Result<T> {
    FORMAT.decode(what, bytes)?.map_err(|error| Error::damaged(what, error))
}

pub(crate) fn digest(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

pub(crate) fn folder(report: &str) -> Result<BlobKey> {
    Ok(BlobKey::new(format!("findings/{report}"))?)
}

pub(crate) fn place(report: &str, name: &str) -> Result<BlobKey> {
    BlobKey::new(format!("{}/{name}", folder(report)?)).map_err(|error| Error::damaged(name, error))
}

impl Findings {
    /// Stores the bytes under their digest, and gives that.
    pub(crate) async fn keep(&self, report: &str, bytes: Vec<u8>) -> Result<String> {
        let (name, bytes) = blocking(move || (digest(&bytes), bytes)).await;
        self.put(report, &name, bytes).await?;
        Ok(name)
    }

    pub(crate) async fn kept<T: DeserializeOwned + Send + 'static>(
        &self,
        report: &str,
        name: &str,
    ) -> Result<T> {
        let what = format!("The blob {name}");
        let bytes = self.get(report, name).await?;
        let bytes = bytes.ok_or_else(|| Error::damaged(&what, "it is missing"))?;
        blocking(move || decode(&what, &bytes)).await
    }

    pub(crate) async fn put(&self, report: &str, name: &str, bytes: Vec<u8>) -> Result<()> {
        Ok(self.jobs.stores().blobs.put(&place(report, name)?, bytes).await?)
    }

    pub(crate) async fn get(&self, report: &str, name: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.jobs.stores().blobs.get(&place(report, name)?).await?)
    }
}
