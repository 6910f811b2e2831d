//! The content caches, kept in the blob store.

use std::sync::Arc;

use jobs::Jobs;
use sha2::{Digest, Sha256};
use store::{BlobKey, Blobs};
use tokio::runtime::Handle;

/// For blocking code only: its calls wait for the store, which would stall an async task.
pub struct BlobCache {
    blobs: Arc<dyn Blobs>,
    runtime: Handle,
    locks: Option<store::Locks>,
}

impl BlobCache {
    /// The prefix of every entry's key. Any entry may be deleted.
    pub const PREFIX: &str = "cache";

    /// The folder below [`Self::PREFIX`] for entries that can be recomputed without the network.
    pub const DERIVED: &str = "derived";

    pub fn new(blobs: Arc<dyn Blobs>, runtime: Handle) -> Self {
        Self { blobs, runtime, locks: None }
    }

    /// For a cache that workers share. They lock a key while they compute its entry.
    pub fn shared(jobs: &Jobs, runtime: Handle) -> Self {
        Self { blobs: jobs.stores().blobs.clone(), runtime, locks: Some(jobs.locks()) }
    }
}

impl source::Cache for BlobCache {
    fn get(&self, key: &str) -> Option<Vec<u8>> {
        let found = self.runtime.block_on(async { self.blobs.get(&blob_key(key)?).await });
        found.inspect_err(|error| tracing::warn!("cannot read the cache: {error}")).ok()?
    }

    fn put(&self, key: &str, bytes: &[u8]) {
        let write = async { self.blobs.put_losable(&blob_key(key)?, bytes.to_vec()).await };
        if let Err(error) = self.runtime.block_on(write) {
            tracing::warn!("cannot write to the cache: {error}");
        }
    }

    fn lock(&self, key: &str) -> Option<source::CacheLock> {
        let lock = self.runtime.block_on(self.locks.as_ref()?.lock(key));
        Some(Box::new(
            lock.inspect_err(|error| tracing::warn!("cannot take the cache lock: {error}")).ok()?,
        ))
    }
}

/// Hashed, because a package's name need not be a valid file name.
fn blob_key(key: &str) -> store::Result<BlobKey> {
    let digest = hex::encode(Sha256::digest(key));
    let folder = match source::published::is_download(key) {
        true => BlobCache::PREFIX.to_owned(),
        false => format!("{}/{}", BlobCache::PREFIX, BlobCache::DERIVED),
    };
    BlobKey::new(format!("{folder}/{}/{digest}", &digest[..2]))
}
