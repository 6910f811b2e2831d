//! The published releases of packages: their versions, requirements and files.

use std::cmp::Ordering;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::UNIX_EPOCH;

use domain::PackageId;
use domain::upgrade::NoUpgrade;
use packages::release_requirements::{self, Required};
use packages::version::compare;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use source::published::{ReleaseInfo, Releases, VersionRequest};
use source::{Cache, Checksummed, Memo, Tree};

use crate::compatibility::python::Summary;

type Fetched<T> = Result<Arc<T>, NoUpgrade>;

/// Remembers every answer, including failures, so keep one for minutes and not for days.
pub struct Catalog {
    pub(crate) releases: Arc<dyn Releases>,
    cache: Arc<dyn Cache>,
    sorted: Memo<PackageId, Fetched<[ReleaseInfo]>>,
    required: Memo<(PackageId, String, Option<u64>), Fetched<[Required]>>,
    summaries: Memo<(PackageId, String), Fetched<Summary>>,
    has_failed: AtomicBool,
}

impl Catalog {
    pub fn new(releases: Arc<dyn Releases>, cache: Arc<dyn Cache>) -> Self {
        let (sorted, required, summaries) = (Memo::new(512), Memo::new(4096), Memo::new(512));
        Self { releases, cache, sorted, required, summaries, has_failed: false.into() }
    }

    /// Returns the cached result of `work`, or runs it. A result is kept for the day, since lists of
    /// releases are, and not at all if a download failed.
    pub fn cached<T: Serialize + DeserializeOwned>(
        &self,
        inputs: &impl Serialize,
        work: impl FnOnce() -> T,
    ) -> T {
        let day = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() / (24 * 60 * 60);
        let digest =
            Sha256::digest(serde_json::to_vec(&(day, inputs)).expect("its maps have text keys"));
        let key = format!("upgrades/{}/{}", crate::BUILD, hex::encode(digest));
        if let Some(result) =
            self.cache.get_checksummed(&key).and_then(|it| serde_json::from_slice(&it).ok())
        {
            return result;
        }
        let result = work();
        if let (false, Ok(json)) = (self.has_failed.load(Relaxed), serde_json::to_vec(&result)) {
            self.cache.put_checksummed(&key, &json);
        }
        result
    }

    fn failed(&self, why: String) -> NoUpgrade {
        self.has_failed.store(true, Relaxed);
        NoUpgrade::Unknown(why)
    }

    fn unread(&self, package: &PackageId, version: &str, why: &str) -> NoUpgrade {
        self.failed(format!("{package} {version} cannot be read: {why}"))
    }

    /// In ascending order.
    pub(crate) fn listing(&self, package: &PackageId) -> Fetched<[ReleaseInfo]> {
        self.sorted.get_or(package.clone(), || {
            let listed = self.releases.listing(package).map_err(|why| {
                self.failed(format!("the releases of {package} are not known: {}", why.cause))
            })?;
            let is_version = |it: &&ReleaseInfo| order(package, &it.version, &it.version).is_some();
            let mut all: Vec<ReleaseInfo> = listed.iter().filter(is_version).cloned().collect();
            all.sort_by(|a, b| order(package, &a.version, &b.version).unwrap_or(Ordering::Equal));
            Ok(all.into())
        })
    }

    pub(crate) fn requirements(
        &self,
        package: &PackageId,
        version: &str,
        python: Option<u64>,
    ) -> Fetched<[Required]> {
        self.required.get_or((package.clone(), version.to_owned(), python), || {
            let found = release_requirements::of_release(&*self.releases, package, version, python);
            found.map(Into::into).map_err(|why| self.unread(package, version, &why))
        })
    }

    pub(crate) fn files(&self, package: &PackageId, version: &str) -> Result<Tree, NoUpgrade> {
        let request = VersionRequest::Exact { version: version.to_owned(), hashes: Vec::new() };
        let release = self.releases.fetch(package, &request);
        release.map(|it| it.tree).map_err(|why| self.unread(package, version, &why.cause))
    }

    /// What a Python release defines and imports.
    pub(crate) fn summary(&self, package: &PackageId, version: &str) -> Fetched<Summary> {
        self.summaries.get_or((package.clone(), version.to_owned()), || {
            let key =
                format!("python-interfaces/{}/{package}/{}", crate::BUILD, hex::encode(version));
            let cached = self.cache.get_checksummed(&key);
            if let Some(summary) = cached.and_then(|bytes| postcard::from_bytes(&bytes).ok()) {
                return Ok(Arc::new(summary));
            }
            let summary = Summary::of_release(&self.files(package, version)?, package);
            if let Ok(bytes) = postcard::to_stdvec(&summary) {
                self.cache.put_checksummed(&key, &bytes);
            }
            Ok(Arc::new(summary))
        })
    }
}

fn order(package: &PackageId, a: &str, b: &str) -> Option<Ordering> {
    compare(package.ecosystem(), a, b)
}

pub(crate) fn is_later(package: &PackageId, version: &str, than: &str) -> bool {
    order(package, version, than) == Some(Ordering::Greater)
}
