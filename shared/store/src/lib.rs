//! Persistent state: small [`Records`], large [`Blobs`] and a [`Queue`], with the conditional
//! updates, paging, leases and locks that are built on them.
//!
//! The traits guarantee no more than DynamoDB, S3 and SQS do. [`suite`] tests that every adapter
//! behaves the same.

pub mod blobs;
mod directory;
mod error;
pub mod lease;
mod lock;
mod memory;
mod pager;
pub mod queue;
pub mod records;
mod sqlite;
pub mod suite;
mod update;
mod versioned;

use std::path::Path;
use std::sync::Arc;

pub use blobs::{BlobKey, Blobs};
pub use directory::Directory;
pub use error::{Error, Result};
pub use lock::{LeaseLock, Locks};
pub use memory::MemoryBlobs;
pub use pager::Pager;
pub use queue::{Delivery, Queue};
pub use records::Records;
pub use sqlite::Sqlite;
pub use update::ConflictRetry;
pub use versioned::Format;

/// One adapter of each kind. Cheap to clone.
#[derive(Clone)]
pub struct Stores {
    pub records: Arc<dyn Records>,
    pub blobs: Arc<dyn Blobs>,
    pub queue: Arc<dyn Queue>,
}

impl Stores {
    /// Durable stores in a folder, which is made if it is missing.
    pub fn local(folder: &Path) -> Result<Self> {
        let blobs = Arc::new(Directory::open(&folder.join("blobs"))?);
        let database = Arc::new(Sqlite::open(&folder.join("records.sqlite"))?);
        Ok(Self { records: database.clone(), blobs, queue: database })
    }

    /// In-memory stores, which are lost when the last clone is dropped.
    pub fn throwaway() -> Result<Self> {
        let database = Arc::new(Sqlite::in_memory()?);
        let blobs = Arc::new(MemoryBlobs::default());
        Ok(Self { records: database.clone(), blobs, queue: database })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(flavor = "multi_thread")]
    async fn local_stores_pass_the_suite() {
        let folder = tempfile::tempdir().unwrap();
        suite::all(&Stores::local(folder.path()).unwrap()).await.unwrap();
    }

    #[tokio::test(flavor = "multi_thread")]
    async fn throwaway_stores_pass_the_suite() {
        suite::all(&Stores::throwaway().unwrap()).await.unwrap();
    }
}
