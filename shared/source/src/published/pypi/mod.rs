//! Python releases, from a configured index or from those that pip uses.

mod file;
mod pip;
mod simple;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use domain::Ecosystem;
use pep440_rs::{Version, VersionSpecifiers};
use url::Url;

use self::file::IndexFile;
use self::pip::Pip;
use super::archive::Layout;
use super::client::Client;
use super::digest::Hashes;
use super::http::{Address, Http};
use super::registry::{Registry, is_plain};
use super::result_cache::ResultCache;
use super::{DownloadSettings, ReleaseInfo, Unavailable};
use crate::sync::lock;

/// Long enough for a range, its release and that release's neighbours to share one listing.
const LISTING_LIFETIME: Duration = Duration::from_secs(60);
/// Plain HTTP is given up after failing this often in a row where pip may do better.
const MAX_DIRECT_FAILURES: u32 = 3;

pub(super) struct PyPi {
    offline: bool,
    http: Http,
    address: Option<Address>,
    pip: Pip,
    direct: Mutex<Direct>,
    listings: ResultCache<Arc<[IndexFile]>>,
}

/// Reading pip's indexes without it, since each start of pip costs about a second.
#[derive(Default)]
struct Direct {
    /// None until pip has been asked; empty if only pip can read them.
    indexes: Option<Vec<Url>>,
    failures: u32,
}

impl PyPi {
    pub fn new(settings: &DownloadSettings, pip: Client) -> Self {
        let (http, address) = Http::new(settings, Ecosystem::PyPI);
        let listings =
            ResultCache::<Arc<[IndexFile]>>::new(32 << 20, Some(LISTING_LIFETIME), |f| {
                f.len() * 512
            });
        let (offline, direct) = (settings.offline, Mutex::default());
        Self { offline, http, address, pip: Pip(pip), direct, listings }
    }

    /// Picks from the package's files. Where plain HTTP finds nothing, pip may still: it has the
    /// user's credentials, proxy and local folders.
    fn find<T>(
        &self,
        name: &str,
        what: &str,
        pick: impl Fn(&[IndexFile]) -> Option<T>,
    ) -> Result<T, Unavailable> {
        if self.offline {
            return Err(Unavailable::offline());
        }
        let mut files = self.listings.get_or(name, || self.list(name))?;
        if self.address.is_none() && pick(&files).is_none() {
            files = self.list_by_pip(name)?;
        }
        let missing = if files.is_empty() { "package of this name" } else { what };
        pick(&files).ok_or_else(|| Unavailable::not_published(missing))
    }

    fn list(&self, name: &str) -> Result<Arc<[IndexFile]>, Unavailable> {
        if let Some(address) = &self.address {
            return Ok(simple::list(&self.http, &address.clone()?, name)?.into());
        }
        let indexes = self.indexes(name)?;
        let pages = indexes.iter().map(|index| simple::list(&self.http, index, name));
        let pages: Result<Vec<_>, _> = pages.collect();
        let mut direct = lock(&self.direct);
        direct.failures = if pages.is_ok() { 0 } else { direct.failures + 1 };
        if direct.failures >= MAX_DIRECT_FAILURES {
            direct.indexes = Some(Vec::new());
        }
        Ok(pages.unwrap_or_default().concat().into())
    }

    fn list_by_pip(&self, name: &str) -> Result<Arc<[IndexFile]>, Unavailable> {
        self.listings.get_or(&format!("pip/{name}"), || Ok(self.pip.search(name)?.files?.into()))
    }

    /// Other threads wait here for the one run of pip that answers them all.
    fn indexes(&self, name: &str) -> Result<Vec<Url>, Unavailable> {
        let mut direct = lock(&self.direct);
        if let Some(indexes) = &direct.indexes {
            return Ok(indexes.clone());
        }
        // If pip itself fails, it does so for each package in parallel rather than here in turn.
        direct.indexes = Some(Vec::new());
        Ok(direct.indexes.insert(self.pip.search(name)?.indexes.unwrap_or_default()).clone())
    }

    fn download_file(&self, name: &str, file: &IndexFile) -> Result<Vec<u8>, Unavailable> {
        let direct = if pip::is_open(&file.url) {
            self.http.archive(&file.url)
        } else {
            Err(Unavailable::new(
                "it has only a source distribution, in a place that only pip can read, \
                 and pip would run its build script",
                "set AGENTYZER_REGISTRY_PYPI to the index's address with its credentials",
            ))
        };
        match (direct, &file.wheel) {
            (Ok(bytes), _) if file.hashes.accept(&bytes) => Ok(bytes),
            (Ok(_), _) => Err(Unavailable::mismatch("the registry's")),
            (Err(_), Some(tags)) if self.address.is_none() => {
                self.pip.wheel(name, &file.version, tags)
            }
            (Err(error), _) => Err(error),
        }
    }
}

impl Registry for PyPi {
    fn is_name(&self, name: &str) -> bool {
        is_plain(name, "-")
    }

    fn version(&self, text: &str) -> Option<String> {
        let version = text.parse::<Version>().ok()?.to_string();
        is_plain(&version, ".+!").then_some(version)
    }

    fn address_of_client(&self) -> Option<Url> {
        self.indexes("pip").ok()?.into_iter().next()
    }

    fn layout(&self) -> Layout {
        Layout::Python
    }

    fn newest(&self, name: &str, text: &str) -> Result<String, Unavailable> {
        let range = match text {
            "" | "*" => VersionSpecifiers::empty(),
            _ => text.parse().map_err(|_| Unavailable::malformed(text, "range"))?,
        };
        self.find(name, "release in this range", |files| {
            file::newest(files, &range).map(Version::to_string)
        })
    }

    fn listing(&self, name: &str) -> Result<Vec<ReleaseInfo>, Unavailable> {
        self.find(name, "release", |files| (!files.is_empty()).then(|| file::releases(files)))
    }

    /// PEP 658 puts it at the wheel's address, followed by `.metadata`.
    fn metadata(&self, name: &str, text: &str) -> Result<Vec<u8>, Unavailable> {
        let version = text.parse().map_err(|_| Unavailable::malformed(text, "version"))?;
        let choose =
            |files: &[IndexFile]| file::choose(files, &version, &Hashes::default()).cloned();
        let IndexFile { mut url, wheel, .. } = self.find(name, "such version", choose)?;
        url.set_path(&format!("{}.metadata", url.path()));
        let is_served = wheel.is_some() && pip::is_open(&url);
        let bytes = if is_served { self.http.archive_if_any(&url)? } else { None };
        let bytes = bytes.filter(|it| it.starts_with(b"Metadata-Version:"));
        bytes.ok_or_else(|| Unavailable::not_published("metadata file for it"))
    }

    fn download(&self, name: &str, text: &str, hashes: &Hashes) -> Result<Vec<u8>, Unavailable> {
        let version = text.parse().map_err(|_| Unavailable::malformed(text, "version"))?;
        let chosen = self
            .find(name, "such version", |files| file::choose(files, &version, hashes).cloned())?;
        self.download_file(name, &chosen)
    }

    fn download_source(&self, name: &str, text: &str) -> Result<Vec<u8>, Unavailable> {
        let version: Version = text.parse().map_err(|_| Unavailable::malformed(text, "version"))?;
        let sdist = self.find(name, "source distribution of this version", |files| {
            files.iter().find(|file| file.version == version && file.wheel.is_none()).cloned()
        })?;
        self.download_file(name, &sdist)
    }
}
