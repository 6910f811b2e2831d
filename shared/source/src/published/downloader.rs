//! Gets releases from memory, the package manager's cache, Agentyzer's cache or a registry, in that
//! order.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use domain::{Ecosystem, PackageId};
use serde::Serialize;
use serde::de::DeserializeOwned;
use url::Url;

use super::archive::{self, Unpacked};
use super::cache::{Cache, Entries};
use super::client::Clients;
use super::crates::Crates;
use super::digest::{Hashes, short_digest};
use super::go::Go;
use super::go_library::GoLibrary;
use super::maven::{self, Maven};
use super::npm::Npm;
use super::pypi::PyPi;
use super::registry::{Registry, is_plain};
use super::result_cache::ResultCache;
use super::{DownloadSettings, Release, ReleaseInfo, Releases, Unavailable, VersionRequest};
use crate::Tree;

const MEMORY_BYTES: u32 = 512 << 20;
const NEWEST_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);
const NEWEST_IN_MEMORY: Duration = Duration::from_secs(10 * 60);

/// Downloads releases without running any of their code. Share one within a process.
pub struct Downloader {
    offline: bool,
    registries: BTreeMap<Ecosystem, Arc<dyn Registry>>,
    maven: Arc<Maven>,
    go_library: GoLibrary,
    cache: Entries,
    archives: ResultCache<Unpacked>,
    newest: ResultCache<String>,
    listings: ResultCache<Arc<[ReleaseInfo]>>,
}

/// A package whose name has been checked, with its registry.
struct Package<'a> {
    registry: &'a dyn Registry,
    name: &'a str,
    key: String,
}

impl Downloader {
    pub fn new(settings: DownloadSettings, cache: Arc<dyn Cache>) -> Self {
        Self::with_clients(&settings, cache, Clients::default())
    }

    pub(super) fn with_clients(
        settings: &DownloadSettings,
        cache: Arc<dyn Cache>,
        clients: Clients,
    ) -> Self {
        let mut registries = BTreeMap::<_, Arc<dyn Registry>>::new();
        let maven = Arc::new(Maven::new(settings, clients.mvn));
        registries.insert(Ecosystem::Npm, Arc::new(Npm::new(settings, clients.npm)));
        registries.insert(Ecosystem::PyPI, Arc::new(PyPi::new(settings, clients.pip)));
        registries.insert(Ecosystem::CratesIo, Arc::new(Crates::new(settings, clients.cargo)));
        registries.insert(Ecosystem::Go, Arc::new(Go::new(settings, clients.go)));
        registries.insert(Ecosystem::Maven, maven.clone());
        Self {
            offline: settings.offline,
            registries,
            maven,
            go_library: GoLibrary::new(settings.go_root.clone()),
            cache: Entries(cache),
            archives: ResultCache::new(MEMORY_BYTES, None, |unpacked| unpacked.memory),
            newest: ResultCache::new(16 << 20, Some(NEWEST_IN_MEMORY), String::len),
            listings: ResultCache::<Arc<[ReleaseInfo]>>::new(
                64 << 20,
                Some(NEWEST_IN_MEMORY),
                |all| all.iter().map(|it| 160 * (1 + it.requires.len() + it.features.len())).sum(),
            ),
        }
    }

    /// For each ecosystem, the registry that its client is set to use. It starts the clients.
    pub fn addresses_of_clients(&self) -> Vec<(Ecosystem, Option<Url>)> {
        let ask = |(ecosystem, registry): (&Ecosystem, &Arc<dyn Registry>)| {
            (ecosystem.clone(), registry.address_of_client())
        };
        self.registries.iter().map(ask).collect()
    }

    /// A release's source with its manifests, to be scanned as a project. For Python this is the
    /// sdist.
    pub fn project(&self, id: &PackageId, typed: &str) -> Result<Tree, Unavailable> {
        let package = self.package(id)?;
        let version = package
            .registry
            .version(typed)
            .ok_or_else(|| Unavailable::malformed(typed, "version"))?;
        let key = format!("projects/{}/{}", package.key, version.replace('!', "_"));
        let download = || package.registry.download_source(package.name, &version);
        Ok(self.load(&key, &package, &version, &Hashes::default(), download)?.tree)
    }

    fn package<'a>(&'a self, id: &'a PackageId) -> Result<Package<'a>, Unavailable> {
        let (ecosystem, name) = (id.ecosystem(), id.name());
        let registry = self.registries.get(ecosystem).ok_or_else(|| {
            Unavailable::new(
                format!("{ecosystem} packages cannot be downloaded"),
                "put the package's source into the project",
            )
        })?;
        if !registry.is_name(name) {
            return Err(Unavailable::malformed(name, "package name"));
        }
        let key = format!("{ecosystem}/{}", name.replace(['/', ':'], "+").replace('~', "@"));
        Ok(Package { registry: registry.as_ref(), name, key })
    }

    fn newest(&self, package: &Package, range: &str) -> Result<String, Unavailable> {
        let key = format!("newest/{}/{}", package.key, short_digest(range));
        self.newest.get_or(&key, || {
            self.cached_for_a_day(&key, || package.registry.newest(package.name, range))
        })
    }

    /// Asks again once the cached answer is a day old.
    fn cached_for_a_day<T: Serialize + DeserializeOwned>(
        &self,
        key: &str,
        ask: impl FnOnce() -> Result<T, Unavailable>,
    ) -> Result<T, Unavailable> {
        match self.cache.dated(key) {
            Some((answer, age)) if self.offline || age < NEWEST_LIFETIME => Ok(answer),
            _ => {
                let answer = ask()?;
                // An offline answer comes from a client's cache, of unknown age.
                if !self.offline {
                    self.cache.put_dated(key, &answer, SystemTime::now());
                }
                Ok(answer)
            }
        }
    }

    fn exact(&self, package: &Package, typed: &str, hashes: &Hashes) -> Result<Tree, Unavailable> {
        let registry = package.registry;
        let version = registry
            .version(typed.trim())
            .ok_or_else(|| Unavailable::malformed(typed, "version"))?;
        let download = || registry.download(package.name, &version, hashes);
        let key = format!("archives/{}/{}", package.key, version.replace('!', "_"));
        let usual = self.load(&key, package, &version, hashes, download)?;
        if usual.matches(hashes) {
            return Ok(usual.tree);
        }

        // The release's entry may be another platform's file, or have come from another registry.
        let locked =
            self.load(&format!("{key}@{}", hashes.key()), package, &version, hashes, || {
                let bytes = download()?;
                if !hashes.accept(&bytes) {
                    return Err(Unavailable::mismatch("the lock file's"));
                }
                Ok(bytes)
            });
        match locked {
            Ok(locked) if locked.matches(hashes) => Ok(locked.tree),
            Err(error) if !self.offline => Err(error),
            _ => Err(Unavailable::mismatch("the lock file's")),
        }
    }

    fn load(
        &self,
        key: &str,
        Package { registry, name, .. }: &Package,
        version: &str,
        hashes: &Hashes,
        download: impl FnOnce() -> Result<Vec<u8>, Unavailable>,
    ) -> Result<Unpacked, Unavailable> {
        self.archives.get_or(key, || {
            let unpack = |bytes: Vec<u8>| archive::unpack(bytes.into(), registry.layout());
            let local = registry.local(name, version, hashes).and_then(|bytes| unpack(bytes).ok());
            if let Some(unpacked) = local.or_else(|| unpack(self.cache.get(key)?).ok()) {
                return Ok(unpacked);
            }
            tracing::debug!(key, "downloading a release");
            let unpacked = unpack(download()?)?;
            if registry.is_final(version) {
                self.cache.put(key, &unpacked.archive);
            }
            Ok(unpacked)
        })
    }
}

impl Releases for Downloader {
    fn fetch(&self, id: &PackageId, want: &VersionRequest) -> Result<Release, Unavailable> {
        if id.is_go_library() {
            return self.go_library.fetch(self, want);
        }
        let package = self.package(id)?;
        let (version, hashes) = match want {
            VersionRequest::Exact { version, hashes } => (version.clone(), Hashes::parse(hashes)),
            VersionRequest::Newest { range } => {
                (self.newest(&package, range.trim())?, Hashes::default())
            }
        };
        let is_maven = *id.ecosystem() == Ecosystem::Maven;
        let mut tree = match self.exact(&package, &version, &hashes) {
            Err(_) if is_maven && self.pom(id, &version).is_ok_and(|it| maven::has_no_jar(&it)) => {
                return Ok(Release { version, tree: Tree::from_files::<&str, &str>([]) });
            }
            tree => tree?,
        };
        if is_maven
            && let Some((name, version)) =
                self.maven.jvm_variant(id.name(), &version, &tree, &self.cache)
        {
            let variant = PackageId::new(Ecosystem::Maven, &name);
            tree = self.exact(&self.package(&variant)?, &version, &Hashes::default())?;
        }
        Ok(Release { version, tree })
    }

    fn version(&self, id: &PackageId, want: &VersionRequest) -> Result<String, Unavailable> {
        let installed =
            id.is_go_library().then(|| self.go_library.installed_version(want)).flatten();
        installed.map_or_else(|| self.fetch(id, want).map(|release| release.version), Ok)
    }

    fn listing(&self, id: &PackageId) -> Result<Arc<[ReleaseInfo]>, Unavailable> {
        let package = self.package(id)?;
        let (key, ask) =
            (format!("listings/v2/{}", package.key), || package.registry.listing(package.name));
        self.listings.get_or(&key, || Ok(self.cached_for_a_day(&key, ask)?.into()))
    }

    fn classified(
        &self,
        id: &PackageId,
        typed: &str,
        classifier: &str,
    ) -> Result<Release, Unavailable> {
        let package = self.package(id)?;
        let [version, classifier] = [typed, classifier].map(|it| {
            is_plain(it, "._-+").then_some(it).ok_or_else(|| Unavailable::malformed(it, "version"))
        });
        let (version, classifier) = (version?, classifier?);
        let key = format!("archives/{}/{version}@{classifier}", package.key);
        let load = || {
            let cached = self.cache.get(&key);
            let bytes =
                cached.map_or_else(|| self.maven.jar(id.name(), version, classifier), Ok)?;
            let unpacked = archive::unpack(bytes.into(), package.registry.layout())?;
            if package.registry.is_final(version) {
                self.cache.put(&key, &unpacked.archive);
            }
            Ok(unpacked)
        };
        Ok(Release { version: version.to_owned(), tree: self.archives.get_or(&key, load)?.tree })
    }

    fn metadata(&self, id: &PackageId, typed: &str) -> Result<String, Unavailable> {
        let Package { registry, name, key } = self.package(id)?;
        let version =
            registry.version(typed).ok_or_else(|| Unavailable::malformed(typed, "version"))?;
        let key = format!("metadata/{key}/{}", version.replace('!', "_"));
        let download = || registry.metadata(name, &version).inspect(|it| self.cache.put(&key, it));
        self.cache.get(&key).map_or_else(download, Ok).map(|bytes| crate::decode(&bytes))
    }

    fn pom(&self, package: &PackageId, version: &str) -> Result<String, Unavailable> {
        self.maven.pom(package.name(), version, &self.cache).map(|bytes| crate::decode(&bytes))
    }
}
