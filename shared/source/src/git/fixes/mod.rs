//! The commits that fixed a flaw, from local mirrors or from the repository's host.

mod diff;
mod remote;
pub(super) mod search;

use std::fs;
use std::path::{Path, PathBuf};

use gix::Repository;
use serde::{Deserialize, Serialize};
use url::Url;

use super::objects;

pub use remote::{AddressCheck, RemoteCommits};

/// Calls block, and may come from many threads.
pub trait Commits: Send + Sync {
    /// The error says why the commits are unavailable.
    fn find(&self, repository: &Url, wanted: &CommitQuery) -> Result<Vec<Commit>, String>;

    /// False if it is certain, without a search, that the repository is unavailable.
    fn may_have(&self, _repository: &Url) -> bool {
        true
    }

    /// The folder of local mirrors, if commits come from there rather than from their hosts.
    fn mirrors(&self) -> Option<&Path> {
        None
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum CommitQuery {
    /// By its id, which may be abbreviated.
    Commit(String),
    Search(Search),
}

/// A search for the commits between two releases whose messages refer to a flaw.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Search {
    /// Distinguishes the package's tags from others in the same repository.
    pub package: String,
    pub since: String,
    /// Without it, up to the head of the default branch.
    pub until: Option<String>,
    /// A commit matches if its message contains any of these, ignoring case.
    pub phrases: Vec<String>,
    /// Pull requests, which need not have been merged.
    pub pulls: Vec<u32>,
    pub issues: Vec<u32>,
    /// Commits that change one of these are found too.
    pub files: Vec<String>,
}

/// A commit against its first parent, or a pull request against its base.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Commit {
    pub id: String,
    pub message: String,
    pub is_tagged: bool,
    /// Whether the commit matched only by changing a file in [`Search::files`].
    pub is_found_by_file: bool,
    /// Without tests, prose and copies of other packages.
    pub files: Vec<ChangedFile>,
    /// The nearest manifests above the changed files, each with its path.
    pub manifests: Vec<(String, String)>,
    /// If the commit changes C or C++: all such source before the commit, unless it is too large.
    pub native_sources: Vec<(String, String)>,
}

/// A side is missing if the file is, and empty if the file is not text or is too large.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChangedFile {
    pub path: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

/// A folder with the Git directories `OWNER+NAME` or `OWNER+NAME/repo`.
pub struct MirroredCommits(pub PathBuf);

impl Commits for MirroredCommits {
    fn find(&self, repository: &Url, wanted: &CommitQuery) -> Result<Vec<Commit>, String> {
        let repo = self.open(repository).ok_or("its repository is not among the mirrors")?;
        search::find(&repo, &search::tags(&repo), wanted)
    }

    fn may_have(&self, repository: &Url) -> bool {
        self.open(repository).is_some()
    }

    fn mirrors(&self) -> Option<&Path> {
        Some(&self.0)
    }
}

impl MirroredCommits {
    /// Hosts ignore the case of a repository's name.
    fn open(&self, repository: &Url) -> Option<Repository> {
        let name = repository.path().trim_matches('/').replace('/', "+");
        let mut entries = fs::read_dir(&self.0).ok()?.flatten();
        let folder = entries.find(|it| it.file_name().eq_ignore_ascii_case(&name))?.path();
        let open = |path: &Path| objects::open(path).ok();
        open(&folder.join("repo")).or_else(|| open(&folder))
    }
}

/// C and C++, whose functions are exposed to other languages through registration tables.
pub fn is_c_source(path: &str) -> bool {
    ["c", "h", "cc", "cpp", "cxx", "hpp"].contains(&crate::paths::extension(path))
}
