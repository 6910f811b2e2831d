//! Mirrors and snapshots in a cache that workers with no common disk share.
//!
//! Any entry may vanish or be damaged. It then reads as missing, and is made again from the remote.

mod mirror;
mod snapshot;

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use crate::{Cache, CacheLock};

/// The first segments of every key. A new layout gets a new version.
const FORMAT: &str = "git/v1";
/// A large file is held in memory one part at a time.
const PART_BYTES: u64 = 32 << 20;

pub(super) struct SharedGitCache(pub Arc<dyn Cache>);

/// A stored file, as the digests of its parts. Each digest is also the part's key.
#[derive(Clone, Serialize, Deserialize)]
struct Parts(Vec<String>);

impl SharedGitCache {
    pub fn lock(&self, name: &str) -> Option<CacheLock> {
        self.0.lock(&format!("{FORMAT}/{name}"))
    }

    fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_slice(&self.0.get(&format!("{FORMAT}/{key}"))?).ok()
    }

    fn put(&self, key: &str, value: &impl Serialize) -> io::Result<()> {
        self.0.put(&format!("{FORMAT}/{key}"), &serde_json::to_vec(value)?);
        Ok(())
    }

    fn upload(&self, path: &Path) -> io::Result<Parts> {
        let (mut file, mut digests) = (File::open(path)?, Vec::new());
        loop {
            let mut part = Vec::new();
            if (&mut file).take(PART_BYTES).read_to_end(&mut part)? == 0 {
                return Ok(Parts(digests));
            }
            let digest = hex::encode(Sha256::digest(&part));
            self.0.put(&format!("{FORMAT}/parts/{digest}"), &part);
            digests.push(digest);
        }
    }

    /// Writes the file atomically.
    fn download(&self, parts: &Parts, path: &Path) -> io::Result<()> {
        let mut file = beside(path)?;
        for digest in &parts.0 {
            let part = self.0.get(&format!("{FORMAT}/parts/{digest}"));
            let part = part.filter(|part| hex::encode(Sha256::digest(part)) == *digest);
            file.write_all(&part.ok_or(io::ErrorKind::NotFound)?)?;
        }
        Ok(file.persist(path).map(drop)?)
    }
}

fn beside(path: &Path) -> io::Result<NamedTempFile> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    fs::create_dir_all(folder)?;
    NamedTempFile::new_in(folder)
}
