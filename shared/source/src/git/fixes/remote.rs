//! Fix commits from their public host. Each is fetched once, and then kept in the cache.

use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use sha2::{Digest, Sha256};
use url::Url;

use super::search::{self, Tag};
use super::{Commit, CommitQuery, Commits};
use crate::git::shallow::{Fetch, SizedResolver};
use crate::git::{ADVERTISEMENT, ShallowClones};
use crate::published::FIX_COMMITS;
use crate::text::short_cause;

use crate::{Cache, Checksummed};

const MAX_REDIRECTS: usize = 3;
/// How many commits back a search can see.
const SEARCH_DEPTH: u32 = 300;
/// How long a failure is cached, so that a scan does not wait for it again for each alert.
const RETRY_AFTER: Duration = Duration::from_secs(300);

/// The error is a clause saying why the address may not be used.
pub type AddressCheck = dyn Fn(&Url) -> Result<(), String> + Send + Sync;

pub struct RemoteCommits {
    /// None when only the cache may be read.
    clones: Option<ShallowClones>,
    check: Arc<AddressCheck>,
    cache: Arc<dyn Cache>,
    /// Recent errors, by host or by repository URL.
    failures: moka::sync::Cache<String, String>,
}

impl Commits for RemoteCommits {
    fn find(&self, repository: &Url, wanted: &CommitQuery) -> Result<Vec<Commit>, String> {
        let asked = serde_json::to_vec(&(repository.as_str(), wanted)).unwrap_or_default();
        let key = format!("{FIX_COMMITS}/{}", hex::encode(Sha256::digest(asked)));
        if let Some(commits) = self.cached(&key) {
            return Ok(commits);
        }
        let clones = self.clones.as_ref().ok_or("it is not cached, and fetching is turned off")?;
        (self.check)(repository)?;
        let _guard = self.cache.lock(&key);
        if let Some(commits) = self.cached(&key) {
            return Ok(commits);
        }
        let (commits, is_final) = self.fetch(clones, repository, wanted)?;
        if is_final && let Ok(json) = serde_json::to_vec(&commits) {
            zstd::encode_all(&json[..], 0).inspect(|it| self.cache.put_checksummed(&key, it)).ok();
        }
        Ok(commits)
    }
}

impl RemoteCommits {
    pub fn new(
        clones: Option<ShallowClones>,
        check: Arc<AddressCheck>,
        cache: Arc<dyn Cache>,
    ) -> Self {
        let failures = moka::sync::Cache::builder().time_to_live(RETRY_AFTER).build();
        Self { clones, check, cache, failures }
    }

    fn cached(&self, key: &str) -> Option<Vec<Commit>> {
        let mut json = Vec::new();
        zstd::Decoder::new(&self.cache.get_checksummed(key)?[..])
            .ok()?
            .read_to_end(&mut json)
            .ok()?;
        serde_json::from_slice(&json).ok()
    }

    /// Also returns whether the result is final, and so may be cached.
    fn fetch(
        &self,
        clones: &ShallowClones,
        repository: &Url,
        wanted: &CommitQuery,
    ) -> Result<(Vec<Commit>, bool), String> {
        let host = repository.origin().ascii_serialization();
        if let Some(why) =
            self.failures.get(&host).or_else(|| self.failures.get(repository.as_str()))
        {
            return Err(why);
        }
        let fail = |key: &str, why: String| {
            self.failures.insert(key.to_owned(), why.clone());
            why
        };
        let url = match self.after_redirects(clones, repository) {
            Ok(url) => url.map_err(|why| fail(repository.as_str(), why))?,
            Err(error) => {
                let why = format!("{host} did not answer: {}", short_cause(&error.without_url()));
                return Err(fail(&host, why));
            }
        };
        let asked = wanted.clone();
        let choose = Box::new(move |tags: &[Tag]| to_fetch(&asked, tags));
        let read = |repo: &_, tags: &[Tag]| {
            let commits = search::find(repo, tags, wanted)?;
            let is_final = !commits.is_empty() || until(wanted, tags).is_some();
            Ok((commits, is_final))
        };
        match clones.with_history(&url, choose, read) {
            Ok(found) => found,
            // Not cached: a host that lacks this commit may still have others.
            Err(why) if why.starts_with("the clone failed") => Err(why),
            Err(why) => Err(fail(repository.as_str(), why)),
        }
    }

    /// A clone follows no redirect, and a host gives one for a repository that was renamed.
    fn after_redirects(
        &self,
        clones: &ShallowClones,
        repository: &Url,
    ) -> reqwest::Result<Result<Url, String>> {
        let check = self.check.clone();
        let policy = reqwest::redirect::Policy::custom(move |attempt| {
            match attempt.previous().len() <= MAX_REDIRECTS && check(attempt.url()).is_ok() {
                true => attempt.follow(),
                false => attempt.stop(),
            }
        });
        let client = http_client::blocking_builder()
            .no_proxy()
            .dns_resolver(Arc::new(SizedResolver(clones.resolver.clone())))
            .redirect(policy)
            .timeout(clones.timeout)
            .user_agent("git/agentyzer");
        let address = format!("{}{ADVERTISEMENT}", repository.as_str().trim_end_matches('/'));
        let response = client.build()?.get(address).header("Git-Protocol", "version=2").send()?;
        let moved =
            response.url().as_str().strip_suffix(ADVERTISEMENT).and_then(|it| it.parse().ok());
        let refusal = || format!("its host answered {} for the repository", response.status());
        Ok(moved.filter(|_| response.status().is_success()).ok_or_else(refusal))
    }
}

fn until<'t>(wanted: &CommitQuery, tags: &'t [Tag]) -> Option<&'t Tag> {
    let CommitQuery::Search(search) = wanted else { return None };
    search::tag_of(tags, &search.package, search.until.as_deref()?)
}

fn to_fetch(wanted: &CommitQuery, tags: &[Tag]) -> Fetch {
    let head = "+HEAD:refs/fixes/HEAD".to_owned();
    match wanted {
        CommitQuery::Commit(id) if id.len() == 40 => {
            Fetch { refspecs: vec![format!("+{id}:refs/fixes/{id}")], depth: 2 }
        }
        // A host cannot fetch by an abbreviated id, so recent history is searched.
        CommitQuery::Commit(_) => Fetch { refspecs: vec![head], depth: SEARCH_DEPTH },
        CommitQuery::Search(search) => {
            let same = |name: String| format!("+{name}:{name}");
            let tag = until(wanted, tags).map(|(name, _)| same(format!("refs/tags/{name}")));
            let head = (tag.is_none() || !search.pulls.is_empty()).then_some(head);
            let pulls = search.pulls.iter().map(|number| same(format!("refs/pull/{number}/head")));
            Fetch {
                refspecs: tag.into_iter().chain(head).chain(pulls).collect(),
                depth: SEARCH_DEPTH,
            }
        }
    }
}
