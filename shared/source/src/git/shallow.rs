//! Shallow clones of untrusted repositories: no credentials, no redirects, and limits on time and
//! size.

use std::fs;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use domain::CommitId;
use gix::progress::Discard;
use gix::protocol::transport::client::blocking_io::http;
use gix::remote::Direction;
use gix::remote::fetch::{Shallow, Tags};
use gix::{ObjectId, Repository};
use reqwest::dns::Resolve;
use sha2::{Digest, Sha256};
use url::Url;

use super::error::innermost;
use super::fixes::search::Tag;
use super::objects::{self, ListError};
use crate::Tree;

/// A new layout gets a new folder.
pub(super) const FORMAT: &str = "v1";
/// A file that holds the commit id. Its modification time is the time of the fetch.
const MARKER: &str = "fetched";
const WATCH: Duration = Duration::from_millis(100);
/// An expired clone stays this much longer, for whoever is still reading it.
const GRACE: Duration = Duration::from_secs(3600);

/// A folder of shallow clones, with their limits.
#[derive(Clone)]
pub struct ShallowClones {
    pub dir: PathBuf,
    pub timeout: Duration,
    pub max_bytes: u64,
    pub lifetime: Duration,
    /// Decides which addresses may be connected to.
    pub resolver: Arc<dyn Resolve>,
}

pub(super) struct Fetch {
    pub refspecs: Vec<String>,
    pub depth: u32,
}

type Choose = Box<dyn FnOnce(&[Tag]) -> Fetch + Send>;

impl ShallowClones {
    /// `revision` is a branch or a tag; without one, the default branch.
    pub fn open(&self, url: &Url, revision: Option<&str>) -> Result<(CommitId, Tree), String> {
        let revision = revision.unwrap_or("HEAD");
        let plain = |c: char| c.is_ascii_alphanumeric() || "._-/".contains(c);
        if !revision.chars().all(plain) || revision.starts_with('-') || revision.contains("..") {
            return Err("the revision must be the name of a branch or a tag".into());
        }
        let (root, home, _lock) = self.locked(&format!("{url} {revision}"))?;

        if age(&home.join(MARKER)).is_none_or(|age| age >= self.lifetime) {
            self.remove_expired(&root);
            let scratch = tempfile::tempdir_in(&root).map_err(storage)?;
            let (url, revision) = (url.clone(), revision.to_owned());
            let commit = self.run_with_limits(scratch.path(), move |clones, repo, stop| {
                let fetch = Fetch { refspecs: vec![revision], depth: 1 };
                let Some(id) = clones.fetch(repo, &url, &fetch, stop)? else { return Ok(None) };
                Ok(Some(repo.find_object(id)?.peel_to_commit()?.id.to_string()))
            })?;
            let commit = commit.ok_or("the repository has no such branch or tag")?;
            fs::remove_dir_all(&home).ok();
            let kept = fs::write(scratch.path().join(MARKER), commit);
            kept.and_then(|()| fs::rename(scratch.path(), &home)).map_err(storage)?;
        }
        let commit = fs::read_to_string(home.join(MARKER)).map_err(storage)?;
        let commit: CommitId = commit.parse().map_err(|_| "the clone is damaged")?;
        let repo = objects::open(&home).map_err(|error| innermost(&error))?;
        match objects::list(repo, &commit, None) {
            Ok(listed) => Ok((commit, listed.tree)),
            Err(ListError::Damaged(why) | ListError::TooLarge(why)) => Err(why),
        }
    }

    /// Fetches what `choose` asks for, given the host's tags. The repository is kept, so that the
    /// next fetch brings only what differs.
    pub(super) fn with_history<T>(
        &self,
        url: &Url,
        choose: Choose,
        read: impl FnOnce(&Repository, &[Tag]) -> T,
    ) -> Result<T, String> {
        let (root, home, _lock) = self.locked(url.as_str())?;
        self.remove_expired(&root);
        let url = url.clone();
        let tags = self.run_with_limits(&home, move |clones, repo, stop| {
            let tags = clones.tags(repo, &url)?;
            clones.fetch(repo, &url, &choose(&tags), stop).map(|_| tags)
        });
        // What a failed fetch leaves may be too large, or half written.
        let tags = tags.inspect_err(|_| _ = fs::remove_dir_all(&home))?;
        Ok(read(&objects::open(&home).map_err(|error| innermost(&error))?, &tags))
    }

    /// The folder of all clones, that of this one, and its lock.
    fn locked(&self, name: &str) -> Result<(PathBuf, PathBuf, fs::File), String> {
        let root = self.dir.join(FORMAT);
        let home = root.join(hex::encode(&Sha256::digest(name)[..16]));
        let lock = fs::create_dir_all(&root).and_then(|()| fs::File::create(lock_of(&home)));
        let lock = lock.and_then(|file| file.lock().map(|()| file)).map_err(storage)?;
        Ok((root, home, lock))
    }

    fn remove_expired(&self, root: &Path) {
        for entry in fs::read_dir(root).into_iter().flatten().flatten() {
            if age(&entry.path()).is_some_and(|age| age > self.lifetime + self.timeout + GRACE) {
                fs::remove_dir_all(entry.path()).ok();
            }
        }
    }

    /// The fetch has a thread of its own, because a stalled read cannot be interrupted.
    fn run_with_limits<T: Send + 'static>(
        &self,
        path: &Path,
        work: impl FnOnce(&Self, &Repository, &AtomicBool) -> gix::Result<T> + Send + 'static,
    ) -> Result<T, String> {
        let (stop, (done, result)) = (Arc::new(AtomicBool::new(false)), mpsc::channel());
        let (clones, folder, stopped) = (self.clone(), path.to_owned(), stop.clone());
        let run = move || {
            if !folder.join("HEAD").exists() {
                gix::create::into(&folder, gix::create::Kind::Bare, Default::default())?;
            }
            work(&clones, &objects::open(&folder)?, &stopped)
        };
        std::thread::spawn(move || done.send(run()).ok());
        let start = Instant::now();
        let outcome = loop {
            match result.recv_timeout(WATCH) {
                _ if size(path) > self.max_bytes => {
                    break Err(format!("the repository is larger than {} bytes", self.max_bytes));
                }
                Ok(Ok(fetched)) => break Ok(fetched),
                Ok(Err(error)) => break Err(format!("the clone failed: {}", innermost(&error))),
                Err(RecvTimeoutError::Timeout) if start.elapsed() < self.timeout => {}
                Err(_) => {
                    break Err(format!(
                        "the clone did not finish in {} seconds",
                        self.timeout.as_secs()
                    ));
                }
            }
        };
        stop.store(true, Ordering::Relaxed);
        outcome
    }

    fn tags(&self, repo: &Repository, url: &Url) -> gix::Result<Vec<Tag>> {
        let origin = repo.remote_at(url.as_str())?;
        let origin = origin.with_refspecs(["refs/tags/*:refs/tags/*"], Direction::Fetch)?;
        let mut connection = origin.connect(Direction::Fetch)?;
        connection.set_credentials(|_| Ok(None));
        connection.set_transport_options(self.transport());
        let (listed, _) = connection.ref_map(Discard, Default::default())?;
        let tags = listed.remote_refs.iter().filter_map(|it| {
            let (name, target, peeled) = it.unpack();
            Some((
                name.to_string().strip_prefix("refs/tags/")?.to_owned(),
                peeled.or(target)?.to_owned(),
            ))
        });
        Ok(tags.collect())
    }

    /// Returns the object of the first refspec that the host has.
    fn fetch(
        &self,
        repo: &Repository,
        url: &Url,
        Fetch { refspecs, depth }: &Fetch,
        stop: &AtomicBool,
    ) -> gix::Result<Option<ObjectId>> {
        let refspecs = refspecs.iter().map(String::as_str);
        let origin = repo.remote_at(url.as_str())?.with_refspecs(refspecs, Direction::Fetch)?;
        let origin = origin.with_fetch_tags(Tags::None);
        let mut connection = origin.connect(Direction::Fetch)?;
        connection.set_credentials(|_| Ok(None));
        connection.set_transport_options(self.transport());
        let prepared = connection.prepare_fetch(Discard, Default::default())?;
        let mut mappings = prepared.ref_map().mappings.iter();
        let id = mappings.find_map(|mapping| mapping.remote.as_id()).map(ToOwned::to_owned);
        if id.is_some() {
            let depth = NonZeroU32::new(*depth).unwrap_or(NonZeroU32::MIN);
            prepared.with_shallow(Shallow::DepthAtRemote(depth)).receive(Discard, stop)?;
        }
        Ok(id)
    }

    fn transport(&self) -> Box<http::Options> {
        let (resolver, timeout) = (self.resolver.clone(), self.timeout);
        let backend = http::reqwest::Options {
            configure_client: Some(Box::new(move |client| {
                Ok(client
                    .no_proxy()
                    .dns_resolver(Arc::new(SizedResolver(resolver.clone())))
                    .timeout(timeout))
            })),
            configure_request: None,
        };
        Box::new(http::Options {
            backend: Some(Arc::new(Mutex::new(backend))),
            follow_redirects: http::options::FollowRedirects::None,
            ..http::Options::default()
        })
    }
}

fn storage(error: std::io::Error) -> String {
    format!("the clone cannot be kept: {error}")
}

/// The blocking client wants a sized resolver.
pub(super) struct SizedResolver(pub Arc<dyn Resolve>);

impl Resolve for SizedResolver {
    fn resolve(&self, name: reqwest::dns::Name) -> reqwest::dns::Resolving {
        self.0.resolve(name)
    }
}

pub(super) fn lock_of(home: &Path) -> PathBuf {
    home.with_extension("lock")
}

fn age(path: &Path) -> Option<Duration> {
    Some(fs::metadata(path).ok()?.modified().ok()?.elapsed().unwrap_or_default())
}

fn size(path: &Path) -> u64 {
    let entries = walkdir::WalkDir::new(path.join("objects")).into_iter().flatten();
    entries.filter_map(|entry| entry.metadata().ok()).filter(|m| m.is_file()).map(|m| m.len()).sum()
}
