//! Downloads releases and fix commits, and logs the requests whose outcome may change.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use domain::PackageId;
use indexmap::IndexSet;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use source::git::fixes::{Commit, CommitQuery, Commits};
use source::published::{Release, Releases, Unavailable, VersionRequest};
use source::{Cache, Checksummed};
use url::Url;

pub struct Downloads {
    releases: Arc<dyn Releases>,
    commits: Arc<dyn Commits>,
    log: Mutex<IndexSet<LoggedRequest>>,
}

/// A request and a short description of its outcome.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LoggedRequest(Request, String);

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
enum Request {
    Release(Published),
    Commits(Url, CommitQuery),
    /// A repository in which commits were found. Commits never change, but a mirror can be removed.
    Repository(Url),
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Published {
    pub package: PackageId,
    pub want: VersionRequest,
    pub classifier: Option<String>,
}

impl Downloads {
    pub fn new(releases: Arc<dyn Releases>, commits: Arc<dyn Commits>) -> Self {
        Self { releases, commits, log: Mutex::default() }
    }

    /// A downloader with the same sources and an empty log.
    pub fn with_empty_log(&self) -> Self {
        Self::new(self.releases.clone(), self.commits.clone())
    }

    pub fn log(&self) -> MutexGuard<'_, IndexSet<LoggedRequest>> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Downloads the release that a project has installed.
    pub fn installed(&self, wanted: Published) -> Result<Release, Unavailable> {
        let is_final = matches!(&wanted.want, VersionRequest::Exact { version, .. } if !version.ends_with("SNAPSHOT"))
            && !wanted.package.is_go_library();
        self.release(wanted, is_final)
    }

    /// Downloads a release to compare with the installed one. A success is not logged, because a
    /// later release in the same range shows the same fix.
    pub fn compared(
        &self,
        package: &PackageId,
        want: &VersionRequest,
    ) -> Result<Release, Unavailable> {
        self.release(
            Published { package: package.clone(), want: want.clone(), classifier: None },
            true,
        )
    }

    fn release(&self, wanted: Published, is_final: bool) -> Result<Release, Unavailable> {
        let release = self.fetch(&wanted);
        if !is_final || release.is_err() {
            let answer = describe_release(&wanted, &release);
            self.log().insert(LoggedRequest(Request::Release(wanted), answer));
        }
        release
    }

    fn fetch(&self, wanted: &Published) -> Result<Release, Unavailable> {
        match (&wanted.classifier, &wanted.want) {
            (Some(classifier), VersionRequest::Exact { version, .. }) => {
                self.releases.classified(&wanted.package, version, classifier)
            }
            _ => self.releases.fetch(&wanted.package, &wanted.want),
        }
    }

    /// The result that [`Self::keep`] cached, if each logged request still has the same outcome.
    pub fn kept<T: DeserializeOwned>(&self, cache: &dyn Cache, key: &str) -> Option<T> {
        let (log, result): (Vec<LoggedRequest>, T) =
            serde_json::from_slice(&cache.get_checksummed(key)?).ok()?;
        log.iter().all(|it| self.is_unchanged(it)).then(|| {
            self.log().extend(log);
            result
        })
    }

    /// Caches a result together with the log.
    pub fn keep(&self, cache: &dyn Cache, key: &str, result: &impl Serialize) {
        let json = serde_json::to_vec(&(&*self.log(), result));
        json.inspect(|json| cache.put_checksummed(key, json)).ok();
    }

    fn is_unchanged(&self, LoggedRequest(request, answer): &LoggedRequest) -> bool {
        *answer
            == match request {
                Request::Release(Published { package, want, .. }) if package.is_go_library() => {
                    self.releases.version(package, want).unwrap_or_else(|why| why.to_string())
                }
                Request::Release(wanted) => describe_release(wanted, &self.fetch(wanted)),
                Request::Repository(url) => self.commits.may_have(url).to_string(),
                Request::Commits(url, wanted) => describe_commits(&self.commits.find(url, wanted)),
            }
    }
}

impl Commits for Downloads {
    fn find(&self, repository: &Url, wanted: &CommitQuery) -> Result<Vec<Commit>, String> {
        let found = self.commits.find(repository, wanted);
        self.log().insert(match found.as_ref().is_ok_and(|it| !it.is_empty()) {
            true => LoggedRequest(Request::Repository(repository.clone()), true.to_string()),
            false => LoggedRequest(
                Request::Commits(repository.clone(), wanted.clone()),
                describe_commits(&found),
            ),
        });
        found
    }

    fn mirrors(&self) -> Option<&std::path::Path> {
        self.commits.mirrors()
    }
}

fn describe_release(wanted: &Published, release: &Result<Release, Unavailable>) -> String {
    match release {
        // A local Go installation has a different fingerprint on each machine.
        Ok(release) if wanted.package.is_go_library() => release.version.clone(),
        Ok(release) => format!("{} {}", release.version, release.tree.fingerprint()),
        Err(why) => why.to_string(),
    }
}

fn describe_commits(found: &Result<Vec<Commit>, String>) -> String {
    format!("{:?}", found.as_ref().map(Vec::len))
}
