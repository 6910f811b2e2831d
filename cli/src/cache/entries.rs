//! What can be deleted and made again, and the order in which it goes.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use anyhow::{Context, Result};
use pipeline::BlobCache;
use source::git::StoredClone;
use walkdir::WalkDir;

use crate::settings::Settings;

/// The least recently used first.
pub struct Caches(Vec<Entry>);

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Downloads, opened archives and code facts.
    Content,
    Mirror,
    Research,
}

struct Entry {
    kind: Kind,
    place: Place,
    bytes: u64,
    used: SystemTime,
    /// Only the network can bring it back.
    is_fetched: bool,
}

enum Place {
    File(PathBuf),
    Clone(StoredClone),
}

impl Caches {
    pub fn read(settings: &Settings) -> Self {
        let root = settings.blobs_dir().join(BlobCache::PREFIX);
        let derived = root.join(BlobCache::DERIVED);
        let content = files(&root).filter_map(|(path, file)| {
            // A file system that records no reads makes this the order of writing.
            let used = file.modified().ok().max(file.accessed().ok())?;
            let (is_fetched, place) = (!path.starts_with(&derived), Place::File(path));
            Some(Entry { kind: Kind::Content, place, bytes: file.len(), used, is_fetched })
        });
        let clones = |kind, clones: Vec<StoredClone>| {
            clones.into_iter().filter_map(move |clone| {
                let (bytes, used) = (size(&clone.folder), clone.last_used().ok()?);
                Some(Entry {
                    kind,
                    place: Place::Clone(clone),
                    bytes,
                    used,
                    is_fetched: kind == Kind::Mirror,
                })
            })
        };
        let mut entries: Vec<Entry> = content
            .chain(clones(Kind::Mirror, StoredClone::mirrors(&settings.repos_dir)))
            .chain(clones(Kind::Research, StoredClone::shallow(&settings.research_dir())))
            .collect();
        entries.sort_by_key(|entry| entry.used);
        Self(entries)
    }

    pub fn bytes(&self) -> u64 {
        self.0.iter().map(|entry| entry.bytes).sum()
    }

    pub fn bytes_of(&self, kind: Kind) -> u64 {
        self.0.iter().filter(|entry| entry.kind == kind).map(|entry| entry.bytes).sum()
    }

    /// Gives the bytes freed. A repository stays if it was used within `spare`: unlike a file, it
    /// is read piece by piece.
    pub fn prune(&mut self, limit: u64, spare: Duration, keep_fetched: bool) -> Result<u64> {
        let (excess, mut freed) = (self.bytes().saturating_sub(limit), 0);
        for entry in self.0.iter_mut().filter(|entry| !(keep_fetched && entry.is_fetched)) {
            if freed >= excess {
                break;
            }
            if entry.bytes > 0 && entry.remove(spare)? {
                freed += std::mem::take(&mut entry.bytes);
            }
        }
        Ok(freed)
    }
}

impl Entry {
    fn remove(&self, spare: Duration) -> Result<bool> {
        let (path, removed) = match &self.place {
            Place::File(path) => (path, fs::remove_file(path).map(|()| true)),
            Place::Clone(_) if self.used.elapsed().unwrap_or_default() < spare => return Ok(false),
            Place::Clone(clone) => (&clone.folder, clone.remove()),
        };
        match removed {
            // Another process is pruning too.
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(true),
            other => other.with_context(|| format!("cannot delete {}", path.display())),
        }
    }
}

/// Of a file, or of all files below a folder.
pub fn size(path: &Path) -> u64 {
    files(path).map(|(_, file)| file.len()).sum()
}

fn files(root: &Path) -> impl Iterator<Item = (PathBuf, fs::Metadata)> + use<> {
    let files = WalkDir::new(root).into_iter().flatten().filter(|it| it.file_type().is_file());
    files.filter_map(|file| file.metadata().ok().map(|metadata| (file.into_path(), metadata)))
}
