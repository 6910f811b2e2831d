//! A folder on disk as a tree.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::{Contents, File, Skip, Skipped, Stream, Tree};
use crate::paths;

const MAX_FILES: usize = 2_000_000;
/// FAT keeps a file's times in steps of this.
const COARSEST_TIME: Duration = Duration::from_secs(2);
const VERSION_CONTROL: [&str; 3] = [".git", ".hg", ".svn"];

#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}; {remedy}", path.display())]
pub struct FolderError {
    pub path: PathBuf,
    /// Both are clauses for a [`domain::Gap`].
    pub cause: String,
    pub remedy: &'static str,
}

pub(crate) struct Folder {
    root: PathBuf,
    /// Each file's metadata at the time of listing.
    stamps: FxHashMap<String, Stamp>,
    /// Whether a file was written so recently that another write might not change its timestamp.
    pub is_recent: bool,
    /// Whether a file has been read that changed after the listing.
    pub has_changed: AtomicBool,
}

/// Changes when a file does.
#[derive(PartialEq)]
struct Stamp {
    size: u64,
    inode: u64,
    /// Nanoseconds since 1970.
    times: [u64; 2],
}

impl Folder {
    fn file(&self, path: &str) -> io::Result<fs::File> {
        let file = fs::File::open(self.root.join(path))?;
        self.check(path, &file)?;
        Ok(file)
    }

    fn check(&self, path: &str, file: &fs::File) -> io::Result<()> {
        let has_changed = self.stamps.get(path) != Some(&Stamp::of(&file.metadata()?));
        self.has_changed.fetch_or(has_changed, Ordering::Relaxed);
        Ok(())
    }
}

impl Contents for Folder {
    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        let (mut file, mut bytes) = (fs::File::open(self.root.join(path))?, Vec::new());
        file.read_to_end(&mut bytes)?;
        self.check(path, &file)?;
        Ok(bytes)
    }

    fn open(&self, path: &str) -> io::Result<Box<dyn Stream>> {
        Ok(Box::new(self.file(path)?))
    }

    fn folder(&self) -> Option<&Folder> {
        Some(self)
    }
}

impl Tree {
    pub fn folder(path: &Path) -> Result<Self, FolderError> {
        let refuse = |cause, remedy| FolderError { path: path.to_owned(), cause, remedy };
        let open = |error: io::Error| {
            refuse(format!("it cannot be opened: {error}"), "check the path and its permissions")
        };
        let root = path.canonicalize().map_err(open)?;
        if !root.is_dir() {
            let remedy = "give the folder that holds the project";
            return Err(refuse("it is not a folder".to_owned(), remedy));
        }
        fs::read_dir(&root).map_err(open)?;

        let (mut files, mut skipped, mut stamps) = (Vec::new(), Vec::new(), FxHashMap::default());
        let mut digest = Sha256::new_with_prefix(root.as_os_str().as_encoded_bytes());
        let walk = WalkDir::new(&root).min_depth(1).sort_by_file_name().into_iter();
        for entry in walk
            .filter_entry(|entry| !VERSION_CONTROL.iter().any(|name| entry.file_name() == *name))
        {
            let (entry, metadata) = match entry
                .and_then(|e| e.metadata().map(|metadata| (e, metadata)))
            {
                Ok(found) => found,
                Err(error) => {
                    let path = error.path().map(|path| relative(&root, path)).unwrap_or_default();
                    let cause =
                        error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
                    skipped.push(Skipped { path, why: Skip::Unreadable(cause) });
                    continue;
                }
            };
            let path = relative(&root, entry.path());
            if metadata.is_symlink() {
                let link = fs::read_link(entry.path()).ok();
                let target =
                    link.and_then(|link| paths::join(paths::parent(&path), link.to_str()?));
                skipped.push(Skipped { path, why: Skip::Symlink { target } });
            } else if metadata.is_file() {
                let stamp @ Stamp { size, inode, times } = Stamp::of(&metadata);
                digest.update([&path, "\0"].concat());
                digest
                    .update([size, inode, times[0], times[1]].map(u64::to_le_bytes).as_flattened());
                stamps.insert(path.clone(), stamp);
                files.push(File { path, size: metadata.len() });
            }
            if files.len() > MAX_FILES {
                let cause = format!("it holds more than {MAX_FILES} files");
                return Err(refuse(cause, "give one project's folder"));
            }
        }
        digest.update(format!("{skipped:?}"));
        let since = nanoseconds(SystemTime::now() - COARSEST_TIME);
        let is_recent = stamps.values().any(|it| it.times[1] > since);
        let folder = Folder { root, stamps, is_recent, has_changed: false.into() };
        Ok(Self::new(files, skipped, hex::encode(digest.finalize()), folder))
    }
}

fn relative(root: &Path, path: &Path) -> String {
    let parts = path.strip_prefix(root).unwrap_or(path).iter().map(|part| part.to_string_lossy());
    parts.collect::<Vec<_>>().join("/")
}

impl Stamp {
    /// Archives and `cp -p` set the modification time, so where there is a change time it counts too.
    fn of(metadata: &fs::Metadata) -> Self {
        let modified = metadata.modified().map_or(0, nanoseconds);
        #[cfg(unix)]
        let (inode, changed) = {
            use std::os::unix::fs::MetadataExt;
            let seconds = metadata.ctime().wrapping_mul(1_000_000_000);
            (metadata.ino(), seconds.wrapping_add(metadata.ctime_nsec()) as u64)
        };
        #[cfg(not(unix))]
        let (inode, changed) = (0, modified);
        Self { size: metadata.len(), inode, times: [modified, changed] }
    }
}

fn nanoseconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64
}
