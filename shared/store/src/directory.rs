//! Blobs as files below one folder.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use tempfile::NamedTempFile;

use crate::{BlobKey, Blobs, Error, Result};

pub struct Directory {
    root: PathBuf,
}

impl Directory {
    pub fn open(root: &Path) -> Result<Self> {
        fs::create_dir_all(root).map_err(|error| Error::unavailable(root.display(), error))?;
        Ok(Self { root: root.to_owned() })
    }

    async fn at<T: Send + 'static>(
        &self,
        key: &BlobKey,
        action: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let path = self.root.join(key.as_str());
        tokio::task::spawn_blocking(move || {
            action(&path).map_err(|error| Error::unavailable(path.display(), error))
        })
        .await
        .map_err(|error| Error::unavailable(self.root.display(), error))?
    }
}

#[async_trait]
impl Blobs for Directory {
    async fn put(&self, key: &BlobKey, bytes: Vec<u8>) -> Result<()> {
        self.at(key, move |path| {
            draft(path, &bytes)?.persist(path)?;
            sync_entry(path)
        })
        .await
    }

    async fn put_losable(&self, key: &BlobKey, bytes: Vec<u8>) -> Result<()> {
        self.at(key, move |path| {
            let folder = path.parent().ok_or(ErrorKind::InvalidInput)?;
            fs::create_dir_all(folder)?;
            Ok(written_in(folder, &bytes)?.persist(path).map(drop)?)
        })
        .await
    }

    async fn get(&self, key: &BlobKey) -> Result<Option<Vec<u8>>> {
        self.at(key, |path| if_present(fs::read(path))).await
    }

    async fn delete(&self, key: &BlobKey) -> Result<()> {
        self.at(key, |path| if_present(fs::remove_file(path)).map(drop)).await
    }

    async fn delete_prefix(&self, prefix: &BlobKey) -> Result<()> {
        self.at(prefix, |path| if_present(fs::remove_dir_all(path)).map(drop)).await
    }
}

/// Writes the bytes to a temporary file beside `path`. No valid key has its name.
fn draft(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let folder = path.parent().ok_or(ErrorKind::InvalidInput)?;
    if !folder.is_dir() {
        fs::create_dir_all(folder)?;
        sync_entry(folder)?;
    }
    let file = written_in(folder, bytes)?;
    file.as_file().sync_all()?;
    Ok(file)
}

fn written_in(folder: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::with_prefix_in(".draft", folder)?;
    file.write_all(bytes)?;
    Ok(file)
}

/// Makes a new name survive a power cut. Only Unix can open a folder to do so.
fn sync_entry(path: &Path) -> io::Result<()> {
    match path.parent() {
        Some(folder) if cfg!(unix) => fs::File::open(folder)?.sync_all(),
        _ => Ok(()),
    }
}

fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    use ErrorKind::{IsADirectory, NotADirectory, NotFound};
    match result {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory | IsADirectory) => Ok(None),
        other => other.map(Some),
    }
}
