//! Values of any size, written whole.

use std::fmt;

use async_trait::async_trait;

use crate::{Error, Result};

/// A reader sees a whole value or none. A write is durable when it returns.
#[async_trait]
pub trait Blobs: Send + Sync {
    async fn put(&self, key: &BlobKey, bytes: Vec<u8>) -> Result<()>;

    /// Writes a cache entry. A power cut may lose or truncate the value.
    async fn put_losable(&self, key: &BlobKey, bytes: Vec<u8>) -> Result<()> {
        self.put(key, bytes).await
    }

    async fn get(&self, key: &BlobKey) -> Result<Option<Vec<u8>>>;

    /// Deleting a missing blob succeeds.
    async fn delete(&self, key: &BlobKey) -> Result<()>;

    /// Deletes every blob whose key starts with `prefix` and a slash.
    async fn delete_prefix(&self, prefix: &BlobKey) -> Result<()>;
}

/// A relative path that means the same on every file system and cannot leave its root. A key in
/// use must not be the prefix of another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BlobKey(String);

impl BlobKey {
    pub fn new(key: impl Into<String>) -> Result<Self> {
        let key = key.into();
        let plain = |segment: &str| {
            (1..=200).contains(&segment.len())
                && !segment.starts_with('.')
                && segment.bytes().all(|b| b.is_ascii_alphanumeric() || b"._-".contains(&b))
        };
        if key.len() <= 900 && key.split('/').all(plain) {
            Ok(Self(key))
        } else {
            Err(Error::BadKey(key))
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for BlobKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_key_leads_out_of_the_root() {
        for key in ["", "/etc", "a/../b", "..", "a//b", "a/", "a\\b", "C:x", ".hidden", "a\0"] {
            assert!(BlobKey::new(key).is_err(), "{key:?}");
        }
        assert!(BlobKey::new("jobs/0a1b/scan_code.7.json").is_ok());
    }
}
