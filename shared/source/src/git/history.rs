//! A repository's tags and branches, and chosen files in each, read straight from Git's objects.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use domain::CommitId;
use domain::history::RefKind;
use gix::objs::tree::EntryKind;
use gix::{ObjectId, Repository};

use super::error::innermost;
use super::objects;
use crate::tree::MAX_FILE_BYTES;

const MAX_COMMITS: usize = 20_000;
const MAX_DEPTH: usize = 100;
/// For all listings of one [`History`]. A few nested tree objects can expand to billions of
/// entries.
const MAX_ENTRIES: usize = 10_000_000;

pub struct History {
    repo: Repository,
    /// The folder within the repository that is looked at.
    prefix: String,
    entries: usize,
}

/// Why the history cannot be read.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct HistoryError(pub String);

#[derive(Clone, Debug)]
pub struct Ref {
    /// Like `v1.2.3`, `release/1.2` or `origin/release/1.2`.
    pub name: String,
    /// Without the remote.
    pub short_name: String,
    pub kind: RefKind,
    pub commit: CommitId,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PastFile {
    pub path: Arc<str>,
    /// None for a symlink.
    blob: Option<ObjectId>,
}

/// What a [`Lister`] is asked about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Entry {
    Folder,
    File,
    Submodule,
}

type PathFilter = dyn Fn(&str, Entry) -> bool + Send;

/// Lists the wanted files of many commits, reading each distinct folder once.
pub struct Lister {
    wanted: Box<PathFilter>,
    folders: HashMap<(ObjectId, String), Arc<[PastFile]>>,
}

impl From<gix::Error> for HistoryError {
    fn from(error: gix::Error) -> Self {
        Self(format!("a Git object cannot be read: {}", innermost(&error)))
    }
}

impl History {
    pub(super) fn new(repo: Repository) -> Self {
        Self { repo, prefix: String::new(), entries: 0 }
    }

    /// The history of the checkout that contains this absolute path.
    pub fn of_folder(folder: &Path) -> Result<Self, HistoryError> {
        let none = || HistoryError("the folder is not in a Git repository".to_owned());
        let root = folder.ancestors().find(|dir| dir.join(".git").exists()).ok_or_else(none)?;
        let parts = folder.strip_prefix(root).unwrap_or(folder).iter();
        let prefix = parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
        Ok(Self { prefix, ..Self::new(objects::open(root)?) })
    }

    /// Tags, branches and the branches of every remote, with `wanted` choosing by short name.
    pub fn refs(&self, wanted: impl Fn(&str, RefKind) -> bool) -> Result<Vec<Ref>, HistoryError> {
        let references = self.repo.references()?;
        let mut refs = Vec::new();
        for reference in references.all()? {
            let mut reference = reference.map_err(|error| HistoryError(error.to_string()))?;
            let full = reference.name().as_bstr().to_string();
            let Some((kind, name, short_name)) = parts_of(&full) else { continue };
            // A symbolic ref, such as a remote's `HEAD`, repeats another or names one that is gone.
            let Some(own) = reference.try_id().map(gix::Id::detach) else { continue };
            if !wanted(short_name, kind) {
                continue;
            }
            // A ref whose object is missing is kept, and fails when it is listed. A tag on a blob,
            // such as a signing key, is not a release.
            let id = reference.peel_to_id().map_or(own, gix::Id::detach);
            if self.repo.find_header(id).is_ok_and(|header| !header.kind().is_commit()) {
                continue;
            }
            let commit = id.to_string().parse().ok();
            let (name, short_name) = (name.to_owned(), short_name.to_owned());
            refs.extend(commit.map(|commit| Ref { name, short_name, kind, commit }));
        }
        Ok(refs)
    }

    pub fn read(&self, file: &PastFile) -> Result<Vec<u8>, HistoryError> {
        let blob =
            file.blob.ok_or_else(|| HistoryError("it is a symlink or a submodule".into()))?;
        if self.repo.find_header(blob)?.size() > MAX_FILE_BYTES {
            return Err(HistoryError(format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20)));
        }
        Ok(self.repo.find_blob(blob)?.take_data())
    }

    /// None if the commit has no such file, or it cannot be read.
    pub fn read_path(&self, commit: &CommitId, path: &str) -> Option<Vec<u8>> {
        let path = crate::paths::join(&self.prefix, path)?;
        let blob = self.object_at(commit, &path).ok()?;
        self.read(&PastFile { path: path.into(), blob }).ok()
    }

    /// When one of the files last changed, in seconds since 1970, going back from a commit or from
    /// the checked-out one. None if the history does not tell.
    pub fn last_change(&self, from: Option<&CommitId>, paths: &[String]) -> Option<i64> {
        let state = |commit: &gix::Commit| -> Option<Vec<Option<ObjectId>>> {
            let (tree, paths) = (commit.tree().ok()?, paths.iter());
            let entry = |path: String| tree.lookup_entry(path.split('/')).ok()?;
            let entries = paths.map(|path| crate::paths::join(&self.prefix, path).and_then(entry));
            Some(entries.map(|it| it.map(|it| it.object_id())).collect())
        };
        let mut commit = match from {
            Some(id) => self.repo.find_commit(objects::object_id(id)?).ok()?,
            None => self.repo.head_commit().ok()?,
        };
        let now = state(&commit).filter(|all| all.iter().all(Option::is_some))?;
        for _ in 0..MAX_COMMITS {
            // The parent that a shallow clone lacks may have had the same files.
            let parent = commit.parent_ids().next().map(|id| self.repo.find_commit(id));
            match parent.transpose().ok()? {
                Some(parent) if state(&parent)? == now => commit = parent,
                _ => return commit.time().ok().map(|time| time.seconds),
            }
        }
        None
    }

    fn object_at(&self, commit: &CommitId, path: &str) -> gix::Result<Option<ObjectId>> {
        let Some(id) = objects::object_id(commit) else { return Ok(None) };
        let root = self.repo.find_commit(id)?.tree_id()?.detach();
        if path.is_empty() {
            return Ok(Some(root));
        }
        let entry = self.repo.find_tree(root)?.lookup_entry(path.split('/'))?;
        Ok(entry.map(|entry| entry.object_id()))
    }
}

fn parts_of(full: &str) -> Option<(RefKind, &str, &str)> {
    match full.strip_prefix("refs/")?.split_once('/')? {
        ("tags", name) => Some((RefKind::Tag, name, name)),
        ("heads", name) => Some((RefKind::Branch, name, name)),
        ("remotes", name) => Some((RefKind::Branch, name, name.split_once('/')?.1)),
        _ => None,
    }
}

impl Lister {
    /// A folder that is not wanted is not entered.
    pub fn new(wanted: impl Fn(&str, Entry) -> bool + Send + 'static) -> Self {
        Self { wanted: Box::new(wanted), folders: HashMap::new() }
    }

    pub fn list(
        &mut self,
        history: &mut History,
        commit: &CommitId,
    ) -> Result<Arc<[PastFile]>, HistoryError> {
        match history.object_at(commit, &history.prefix)? {
            Some(root) => self.folder(history, root, String::new(), 0),
            None => Ok(Arc::default()),
        }
    }

    fn folder(
        &mut self,
        history: &mut History,
        id: ObjectId,
        dir: String,
        depth: usize,
    ) -> Result<Arc<[PastFile]>, HistoryError> {
        let key = (id, dir);
        if let Some(files) = self.folders.get(&key) {
            return Ok(files.clone());
        }
        let (mut files, mut folders) = (Vec::new(), Vec::new());
        let mut path = if key.1.is_empty() { String::new() } else { format!("{}/", key.1) };
        let dir_length = path.len();
        for entry in history.repo.find_tree(id)?.iter() {
            let entry = entry?;
            history.entries += 1;
            path.truncate(dir_length);
            path.push_str(&String::from_utf8_lossy(entry.filename()));
            let (kind, blob) = match entry.kind() {
                EntryKind::Tree => (Entry::Folder, None),
                EntryKind::Commit => (Entry::Submodule, None),
                EntryKind::Link => (Entry::File, None),
                _ => (Entry::File, Some(entry.object_id())),
            };
            match kind {
                _ if !(self.wanted)(&path, kind) => {}
                Entry::Folder => folders.push((entry.object_id(), path.clone())),
                _ => files.push(PastFile { path: path.as_str().into(), blob }),
            }
        }
        if depth > MAX_DEPTH || history.entries > MAX_ENTRIES {
            let limits = format!("more than {MAX_DEPTH} levels or {MAX_ENTRIES} entries");
            return Err(HistoryError(format!("the releases' folders have {limits}")));
        }
        for (id, dir) in folders {
            files.extend_from_slice(&self.folder(history, id, dir, depth + 1)?);
        }
        Ok(self.folders.entry(key).or_insert(files.into()).clone())
    }
}
