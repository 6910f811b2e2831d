//! Small keyed values that change only by conditional writes.

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt};

use crate::{Error, Result};

/// Leaves room for the keys inside DynamoDB's 400 KB item.
pub const MAX_VALUE_BYTES: usize = 350_000;
/// The most writes that one call of [`Records::write`] takes.
pub const MAX_WRITES: usize = 10;
const PARALLEL_READS: usize = 16;

#[async_trait]
pub trait Records: Send + Sync {
    /// Sees every write that has returned.
    async fn get(&self, key: &Key) -> Result<Option<Record>>;

    /// Applies all writes atomically and durably. Returns false and applies none if a condition
    /// fails or a concurrent write conflicts. Takes up to [`MAX_WRITES`], each to a different key.
    async fn write(&self, writes: Vec<Write>) -> Result<bool>;

    /// One page of a partition, in byte order of `sort`. A page may be short, or empty, and still
    /// have a `next`.
    async fn list(&self, query: &Query) -> Result<Page>;

    /// As [`Self::get`] for each key, in their order, without the missing ones.
    async fn get_all(&self, keys: Vec<Key>) -> Result<Vec<Record>> {
        let reads = futures::stream::iter(keys).map(|key| async move { self.get(&key).await });
        let found: Vec<Option<Record>> = reads.buffered(PARALLEL_READS).try_collect().await?;
        Ok(found.into_iter().flatten().collect())
    }

    /// Erases the old content of replaced and deleted records from disk. Slow.
    async fn erase_leftovers(&self) -> Result<()> {
        Ok(())
    }

    async fn create(&self, record: Record) -> Result<bool> {
        self.write(vec![Write::Put { record, replacing: None }]).await
    }

    async fn replace(&self, record: Record, revision: Revision) -> Result<bool> {
        self.write(vec![Write::Put { record, replacing: Some(revision) }]).await
    }

    async fn delete(&self, key: Key, revision: Revision) -> Result<bool> {
        self.write(vec![Write::Delete { key, revision }]).await
    }
}

/// Both parts are non-empty and at most 1,024 bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key {
    pub partition: String,
    pub sort: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub key: Key,
    /// The record's key in the secondary index. Must be unique.
    pub index: Option<Key>,
    pub value: Vec<u8>,
    pub revision: Revision,
}

/// Random, so that a record that was deleted and created again has another revision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Revision(pub i64);

#[derive(Clone, Debug)]
pub enum Write {
    /// With `replacing: None`, the key must not exist.
    Put {
        record: Record,
        replacing: Option<Revision>,
    },
    Delete {
        key: Key,
        revision: Revision,
    },
}

#[derive(Clone, Debug)]
pub struct Query {
    pub by: By,
    pub partition: String,
    pub descending: bool,
    /// Starts past this `sort`, which need not exist.
    pub after: Option<String>,
    pub limit: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum By {
    Key,
    /// May lag behind the writes.
    Index,
}

#[derive(Clone, Debug)]
pub struct Page {
    pub records: Vec<Record>,
    /// The next query's `after`.
    pub next: Option<String>,
}

impl Key {
    pub fn new(partition: impl Into<String>, sort: impl Into<String>) -> Self {
        Self { partition: partition.into(), sort: sort.into() }
    }
}

impl Record {
    /// A record with a fresh revision.
    pub fn new(key: Key, index: Option<Key>, value: Vec<u8>) -> Self {
        let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
        Self { key, index, value, revision: Revision((high ^ low).cast_signed()) }
    }
}

impl Write {
    /// Stores a value in a record that has no index entry.
    pub fn put(key: Key, value: Vec<u8>, replacing: Option<Revision>) -> Self {
        Self::Put { record: Record::new(key, None, value), replacing }
    }

    pub fn delete(record: &Record) -> Self {
        Self::Delete { key: record.key.clone(), revision: record.revision }
    }

    /// Checks the size limit. Every adapter calls this, so all have the same limit.
    pub fn check(&self) -> Result<()> {
        match self {
            Self::Put { record, .. } => {
                Error::check_size("a record", record.value.len(), MAX_VALUE_BYTES)
            }
            Self::Delete { .. } => Ok(()),
        }
    }
}

impl Query {
    /// The first page, ascending.
    pub fn new(by: By, partition: impl Into<String>, limit: usize) -> Self {
        Self { by, partition: partition.into(), descending: false, after: None, limit }
    }
}
