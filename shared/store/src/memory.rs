use std::collections::HashMap;

use async_trait::async_trait;
use tokio::sync::Mutex;

use crate::{BlobKey, Blobs, Result};

/// Blobs in memory, for a run that stores nothing.
#[derive(Default)]
pub struct MemoryBlobs(Mutex<HashMap<String, Vec<u8>>>);

#[async_trait]
impl Blobs for MemoryBlobs {
    async fn put(&self, key: &BlobKey, bytes: Vec<u8>) -> Result<()> {
        self.0.lock().await.insert(key.to_string(), bytes);
        Ok(())
    }

    async fn get(&self, key: &BlobKey) -> Result<Option<Vec<u8>>> {
        Ok(self.0.lock().await.get(key.as_str()).cloned())
    }

    async fn delete(&self, key: &BlobKey) -> Result<()> {
        self.0.lock().await.remove(key.as_str());
        Ok(())
    }

    async fn delete_prefix(&self, prefix: &BlobKey) -> Result<()> {
        let prefix = format!("{prefix}/");
        self.0.lock().await.retain(|key, _| !key.starts_with(&prefix));
        Ok(())
    }
}
