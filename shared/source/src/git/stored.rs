//! Lists and removes the clones on disk, for pruning the cache to a size.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{mirror, shallow};

/// A mirror or a shallow clone. Either is fetched again when it is next needed.
pub struct StoredClone {
    pub folder: PathBuf,
    /// Held while it is fetched, and touched whenever it is opened.
    lock: PathBuf,
}

impl StoredClone {
    /// Those of a [`super::Mirrors`] in `dir`.
    pub fn mirrors(dir: &Path) -> Vec<Self> {
        Self::below(&dir.join(mirror::FORMAT), |folder| folder.join(mirror::LOCK))
    }

    /// Those of a [`super::ShallowClones`] in `dir`.
    pub fn shallow(dir: &Path) -> Vec<Self> {
        Self::below(&dir.join(shallow::FORMAT), shallow::lock_of)
    }

    /// The user chooses the folder, so anything without Agentyzer's lock file is left alone.
    fn below(root: &Path, lock_of: impl Fn(&Path) -> PathBuf) -> Vec<Self> {
        let entries = fs::read_dir(root).into_iter().flatten().flatten();
        let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        let clones =
            folders.map(|entry| Self { lock: lock_of(&entry.path()), folder: entry.path() });
        clones.filter(|clone| clone.lock.is_file()).collect()
    }

    pub fn last_used(&self) -> io::Result<SystemTime> {
        fs::metadata(&self.lock)?.modified()
    }

    /// False while it is being fetched. The lock file stays, since others may be waiting on it.
    pub fn remove(&self) -> io::Result<bool> {
        let lock = File::open(&self.lock)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(false),
            locked => locked?,
        }
        // Renamed first, so that a crash cannot leave a half-deleted repository in use.
        let bin = tempfile::tempdir_in(&self.folder)?;
        let contents: Vec<_> = fs::read_dir(&self.folder)?.collect::<io::Result<_>>()?;
        for entry in contents {
            if entry.path() != self.lock && entry.path() != bin.path() {
                fs::rename(entry.path(), bin.path().join(entry.file_name()))?;
            }
        }
        bin.close().map(|()| true)
    }
}
