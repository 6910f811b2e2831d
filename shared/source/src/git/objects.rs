//! A commit as a tree, read straight from Git's objects.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{fs, io};

use domain::CommitId;
use gix::object::Kind;
use gix::objs::tree::EntryKind;
use gix::{ObjectId, Repository};

use super::error::innermost;
use crate::sync::lock;
use crate::tree::{Contents, File, Skip, Skipped};
use crate::{Tree, decode, paths};

/// A few nested tree objects can expand to billions of paths.
const MAX_ENTRIES: usize = 2_000_000;
const MAX_PATH_BYTES: usize = 4096;
const MAX_LISTING_BYTES: usize = 512 << 20;

/// Opens a repository with none of the user's Git settings, so that no helper program starts.
pub(super) fn open(path: &Path) -> gix::Result<Repository> {
    let ssh = std::env::var("GIT_SSH_COMMAND").unwrap_or_else(|_| {
        "ssh -o BatchMode=yes -o ConnectTimeout=20 -o ServerAliveInterval=30".into()
    });
    let settings = [
        // Set explicitly, because the default for another user's repository is far lower.
        "gitoxide.objects.allocLimit=2g".to_owned(),
        "core.logAllRefUpdates=false".to_owned(),
        format!("core.sshCommand={ssh}"),
    ];
    let mut repo = gix::open::Options::isolated().config_overrides(settings).open(path)?;
    // A replacement ref would put other content behind a commit's id.
    repo.objects.ignore_replacements = true;
    Ok(repo)
}

pub(super) fn object_id(commit: &CommitId) -> Option<ObjectId> {
    commit.as_str().parse().ok()
}

pub(super) fn has_commit(repo: &Repository, commit: &CommitId) -> bool {
    let header = object_id(commit).and_then(|id| repo.find_header(id).ok());
    header.is_some_and(|header| header.kind() == Kind::Commit)
}

/// The commit at `HEAD`. In a bare repository `HEAD` often names a branch that was never pushed;
/// then `main`, `master` or the only branch is used.
pub(super) fn default_head(repo: &Repository) -> Option<CommitId> {
    let named = ["HEAD", "refs/heads/main", "refs/heads/master"]
        .into_iter()
        .find_map(|name| repo.find_reference(name).ok()?.peel_to_id().ok().map(gix::Id::detach));
    let only = || {
        let references = repo.references().ok()?;
        let mut branches = references.local_branches().ok()?;
        let first = branches.next()?.ok()?.try_id()?.detach();
        branches.next().is_none().then_some(first)
    };
    named.or_else(only)?.to_string().parse().ok()
}

pub(super) struct Listed {
    pub tree: Tree,
    /// False if an object is missing or damaged.
    pub is_intact: bool,
}

pub(super) enum ListError {
    Damaged(String),
    TooLarge(String),
}

#[derive(Default)]
struct Walk {
    files: Vec<File>,
    skipped: Vec<Skipped>,
    blobs: HashMap<String, ObjectId>,
    folders: Vec<(String, ObjectId)>,
    entries: usize,
    path_bytes: usize,
    damaged: usize,
}

/// If `damage_marker` is given, that file is created when a blob turns out to be unreadable.
pub(super) fn list(
    repo: Repository,
    commit: &CommitId,
    damage_marker: Option<PathBuf>,
) -> Result<Listed, ListError> {
    let damaged = |error: gix::Error| ListError::Damaged(innermost(&error));
    let id = object_id(commit).ok_or_else(|| ListError::Damaged("its id is malformed".into()))?;
    let root = repo.find_commit(id).map_err(damaged)?.tree_id().map_err(damaged)?.detach();

    let mut walk = Walk { folders: vec![(String::new(), root)], ..Walk::default() };
    while let Some((dir, id)) = walk.folders.pop() {
        match walk.folder(&repo, &dir, id) {
            Ok(()) => {}
            Err(error) if dir.is_empty() => return Err(damaged(error)),
            Err(error) => {
                walk.damaged += 1;
                walk.skip(dir, Skip::Unreadable(innermost(&error)));
            }
        }
        if walk.is_too_large() {
            let why = format!("it has more than {MAX_ENTRIES} entries, or 512 MiB of paths");
            return Err(ListError::TooLarge(why));
        }
    }

    // Results from a damaged repository must not be cached under the intact tree's id.
    let fingerprint = match walk.damaged {
        0 => root.to_string(),
        count => format!("{root}-lacking-{count}"),
    };
    walk.skipped.sort_by(|a, b| a.path.cmp(&b.path));
    let blobs =
        Blobs { repo: repo.into_sync(), idle: Mutex::default(), ids: walk.blobs, damage_marker };
    let tree = Tree::new(walk.files, walk.skipped, fingerprint, blobs);
    Ok(Listed { tree, is_intact: walk.damaged == 0 })
}

impl Walk {
    fn is_too_large(&self) -> bool {
        self.entries > MAX_ENTRIES || self.path_bytes > MAX_LISTING_BYTES
    }

    fn folder(&mut self, repo: &Repository, dir: &str, id: ObjectId) -> gix::Result<()> {
        let tree = repo.find_tree(id)?;
        for entry in tree.iter() {
            let entry = entry?;
            let name = entry.filename().to_string();
            let path = if dir.is_empty() { name.clone() } else { format!("{dir}/{name}") };
            (self.entries, self.path_bytes) = (self.entries + 1, self.path_bytes + path.len());
            if self.is_too_large() {
                break;
            }
            let is_name = !matches!(name.as_str(), "" | "." | "..") && !name.contains('/');
            if !is_name || path.len() > MAX_PATH_BYTES || self.blobs.contains_key(&path) {
                self.skip(
                    path,
                    Skip::Unreadable("its path is not one that a file can have".into()),
                );
                continue;
            }
            let id = entry.object_id();
            match entry.kind() {
                EntryKind::Tree => self.folders.push((path, id)),
                EntryKind::Commit => self.skip(path, Skip::Submodule),
                EntryKind::Link => {
                    let target = link_target(repo, id).and_then(|link| paths::join(dir, &link));
                    self.skip(path, Skip::Symlink { target });
                }
                EntryKind::Blob | EntryKind::BlobExecutable => {
                    let size = repo.find_header(id).ok().map(|header| header.size());
                    self.damaged += usize::from(size.is_none());
                    self.blobs.insert(path.clone(), id);
                    // Not 0, or a caller might take a missing file for an empty one.
                    self.files.push(File { path, size: size.unwrap_or(1) });
                }
            }
        }
        Ok(())
    }

    fn skip(&mut self, path: String, why: Skip) {
        self.skipped.push(Skipped { path, why });
    }
}

fn link_target(repo: &Repository, id: ObjectId) -> Option<String> {
    (repo.find_header(id).ok()?.size() <= MAX_PATH_BYTES as u64).then_some(())?;
    Some(decode(&repo.find_blob(id).ok()?.data))
}

struct Blobs {
    repo: gix::ThreadSafeRepository,
    /// A handle serves one thread at a time, and is kept for its cache of delta bases.
    idle: Mutex<Vec<Repository>>,
    ids: HashMap<String, ObjectId>,
    damage_marker: Option<PathBuf>,
}

impl Contents for Blobs {
    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        let id = *self.ids.get(path).ok_or(io::ErrorKind::NotFound)?;
        let mut repo = lock(&self.idle).pop().unwrap_or_else(|| self.repo.to_thread_local());
        repo.objects.ignore_replacements = true;
        let bytes = repo.find_blob(id).map(|mut blob| blob.take_data());
        lock(&self.idle).push(repo);
        bytes.map_err(|error| {
            if let Some(damage_marker) = &self.damage_marker {
                fs::write(damage_marker, "").ok();
            }
            io::Error::other(format!("its Git object cannot be read: {}", innermost(&error)))
        })
    }
}
