//! Crates: from Cargo's download cache, then through `cargo` or from a sparse index.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use domain::Ecosystem;
use semver::{Version, VersionReq};
use serde::Deserialize;
use url::Url;

use super::archive::Layout;
use super::client::{Client, Run};
use super::digest::Hashes;
use super::http::{Address, Http, is_http};
use super::registry::{Registry, is_plain, newest_semver, read_local};
use super::result_cache::ResultCache;
use super::{DownloadSettings, ReleaseDependency, ReleaseInfo, Unavailable, listing};

/// How lock files name crates.io, whichever mirror serves it. It is a label, and is never asked.
const SOURCE: &str = "registry+https://github.com/rust-lang/crates.io-index";
/// A yanked crate often depends on yanked ones, which Cargo reports one at a time.
const MAX_PINS: usize = 8;
const MARKERS: [&str; 5] =
    ["{crate}", "{version}", "{prefix}", "{lowerprefix}", "{sha256-checksum}"];

/// A name and a version.
type Pin = (String, String);

pub(super) struct Crates {
    offline: bool,
    home: Option<PathBuf>,
    client: Client,
    http: Http,
    address: Option<Address>,
    /// The sparse index's pattern for download addresses.
    pattern: ResultCache<String>,
}

#[derive(Deserialize)]
struct Entry {
    vers: String,
    cksum: String,
    #[serde(default)]
    deps: Vec<IndexDependency>,
    #[serde(default)]
    features: BTreeMap<String, Vec<String>>,
    /// Features that use the newer syntax.
    features2: Option<BTreeMap<String, Vec<String>>>,
    yanked: Option<bool>,
    pubtime: Option<String>,
}

#[derive(Deserialize)]
struct IndexDependency {
    name: String,
    req: String,
    package: Option<String>,
    kind: Option<String>,
    optional: Option<bool>,
    default_features: Option<bool>,
    #[serde(default)]
    features: Vec<String>,
}

impl From<Entry> for ReleaseInfo {
    fn from(entry: Entry) -> Self {
        let required = |mut need: IndexDependency| {
            need.features.extend((need.default_features != Some(false)).then(|| "default".into()));
            let IndexDependency { name, req: range, package, features, optional, .. } = need;
            ReleaseDependency {
                name,
                package,
                range,
                is_optional: optional == Some(true),
                features,
            }
        };
        let needs = entry.deps.into_iter().filter(|it| it.kind.as_deref() != Some("dev"));
        Self {
            is_avoided: entry.yanked == Some(true),
            day: entry.pubtime.as_deref().and_then(listing::day),
            requires: needs.map(required).collect(),
            features: entry
                .features
                .into_iter()
                .chain(entry.features2.unwrap_or_default())
                .collect(),
            version: entry.vers,
            python: String::new(),
            sha256: Vec::new(),
        }
    }
}

#[derive(Deserialize)]
struct Config {
    dl: String,
}

impl Crates {
    pub fn new(settings: &DownloadSettings, mut client: Client) -> Self {
        let (http, address) = Http::new(settings, Ecosystem::CratesIo);
        let home = settings.cargo_home.clone();
        client.env.extend(home.clone().map(|home| ("CARGO_HOME", home.into())));
        let pattern = ResultCache::new(1 << 20, None, String::len);
        Self { offline: settings.offline, home, client, http, address, pattern }
    }

    /// Cargo's folders of one kind, one for each registry, the default registry's first.
    fn folders(&self, kind: &str) -> Vec<PathBuf> {
        let listing =
            self.home.iter().flat_map(|home| fs::read_dir(home.join("registry").join(kind)));
        let mut entries: Vec<_> = listing.flatten().flatten().collect();
        entries.sort_by_key(|entry| !entry.file_name().to_string_lossy().contains("crates.io"));
        entries.iter().map(fs::DirEntry::path).collect()
    }

    /// Yanked releases too: the one before a fix often is.
    fn listed(&self, name: &str) -> Result<Vec<Entry>, Unavailable> {
        let path = format!("{}/{name}", prefix(name)).to_ascii_lowercase();
        if let Some(address) = &self.address {
            let page = self.http.page(&address.clone()?, &path, "*/*")?;
            let page = page.ok_or_else(|| Unavailable::not_published("package of this name"))?;
            let listed = entries(&page.body);
            return if listed.is_empty() {
                Err(self.http.not_a_registry(&page))
            } else {
                Ok(listed)
            };
        }
        // No command lists versions, but looking for one makes Cargo refresh its copy of the list.
        let run = if self.offline { None } else { Some(self.info(name, "0.0.0-none", &[])?) };
        if let Some(run) = run.filter(|run| !run.succeeded && !is_not_found(run)) {
            return Err(self.failed(&run));
        }
        let copies = self.folders("index").into_iter();
        let mut copies =
            copies.filter_map(|folder| fs::read(folder.join(".cache").join(&path)).ok());
        copies.next().map(|bytes| entries(&bytes)).ok_or_else(|| match self.offline {
            true => Unavailable::offline(),
            false => Unavailable::not_published("package of this name"),
        })
    }

    /// Downloads that one crate, where `cargo fetch` would bring its dependencies too.
    fn info(&self, name: &str, version: &str, pins: &[Pin]) -> Result<Run, Unavailable> {
        self.run(
            pins,
            &["info", "--color=never", "--registry=crates-io", &format!("{name}@{version}")],
        )
    }

    /// Runs Cargo in a temporary project that depends on the first pin. Its lock file lists all
    /// pins, so that they may be yanked.
    fn run(&self, pins: &[Pin], arguments: &[&str]) -> Result<Run, Unavailable> {
        let mut manifest = "[package]\nname = 'agentyzer-scratch'\nversion = '0.0.0'\n\
                            [lib]\npath = 'lib.rs'\n[workspace]\n[dependencies]\n"
            .to_owned();
        if let Some((name, version)) = pins.first() {
            manifest +=
                &format!("{name} = {{ version = '={version}', default-features = false }}\n");
        }
        let mut lock = "version = 3\n".to_owned();
        for (name, version) in pins {
            lock += &format!(
                "[[package]]\nname = '{name}'\nversion = '{version}'\nsource = '{SOURCE}'\n"
            );
        }
        let files = [("Cargo.toml", manifest.as_str()), ("Cargo.lock", &lock), ("lib.rs", "")];
        self.client.run_among(&files, arguments)
    }

    fn through_cargo(
        &self,
        name: &str,
        version: &str,
        hashes: &Hashes,
    ) -> Result<Vec<u8>, Unavailable> {
        if self.offline {
            return Err(Unavailable::offline());
        }
        let mut pins = Vec::new();
        loop {
            let run = self.info(name, version, &pins)?;
            // Cargo can fail to make sense of an old manifest after it has saved the crate.
            let saved = self.local(name, version, hashes);
            if let Some(bytes) = saved.or_else(|| self.local(name, version, &Hashes::default())) {
                return Ok(bytes);
            }
            if !is_not_found(&run) || pins.len() == MAX_PINS {
                return Err(self.failed(&run));
            }
            let pin = if !pins.is_empty() {
                // `info` does not say why the project cannot be resolved.
                let run = self.run(&pins, &["update", "--color=never", "--workspace"])?;
                yanked(&run.stderr).ok_or_else(|| self.failed(&run))?
            } else if self.is_listed(name, version) {
                (name.to_owned(), version.to_owned())
            } else {
                return Err(Unavailable::not_published("such version"));
            };
            pins.push(pin);
        }
    }

    fn is_listed(&self, name: &str, version: &str) -> bool {
        self.listed(name).is_ok_and(|all| all.iter().any(|listed| listed.vers == version))
    }

    fn failed(&self, run: &Run) -> Unavailable {
        let said = run.stderr.split_once("error: ");
        self.client.failed(said.map_or("it saved no archive", |(_, error)| error))
    }

    fn archive_address(&self, index: &Url, name: &str, listed: &Entry) -> Result<Url, Unavailable> {
        let pattern = self.pattern.get_or("", || {
            let page = self.http.page(index, "config.json", "*/*")?;
            let page =
                page.ok_or_else(|| Unavailable::not_published("config.json in its index"))?;
            let config = serde_json::from_slice(&page.body);
            let Config { dl } = config.map_err(|_| self.http.not_a_registry(&page))?;
            let has_markers = MARKERS.iter().any(|marker| dl.contains(marker));
            Ok(if has_markers { dl } else { format!("{dl}/{{crate}}/{{version}}/download") })
        })?;
        let prefix = prefix(name);
        let values = [name, &listed.vers, &prefix, &prefix.to_ascii_lowercase(), &listed.cksum];
        let address = (MARKERS.iter().zip(values))
            .fold(pattern, |address, (marker, value)| address.replace(marker, value));
        let address = Url::parse(&address).ok().filter(is_http);
        address.ok_or_else(|| Unavailable::not_published("archive for it"))
    }
}

impl Registry for Crates {
    fn is_name(&self, name: &str) -> bool {
        is_plain(name, "_-")
    }

    fn version(&self, text: &str) -> Option<String> {
        (is_plain(text, ".+-") && Version::parse(text).is_ok()).then(|| text.to_owned())
    }

    fn address_of_client(&self) -> Option<Url> {
        let settings =
            fs::read_to_string(self.home.as_ref()?.join("config.toml")).unwrap_or_default();
        if settings.contains("replace-with") {
            return Url::parse(settings.split_once("sparse+")?.1.split(['"', '\'']).next()?).ok();
        }
        // Cargo names its copy of an index after the host.
        self.info("itoa", "0.0.0-none", &[]).ok()?;
        let folder = self.folders("index").into_iter().next()?;
        let (host, _) = folder.file_name()?.to_str()?.rsplit_once('-')?;
        let url = Url::parse(&format!("https://{host}/")).ok()?;
        self.http.page(&url, "config.json", "*/*").ok()?.map(|_| url)
    }

    fn layout(&self) -> Layout {
        Layout::InOneFolder
    }

    fn newest(&self, name: &str, text: &str) -> Result<String, Unavailable> {
        let range = VersionReq::parse(if text.is_empty() { "*" } else { text });
        let range = range.map_err(|_| Unavailable::malformed(text, "range"))?;
        newest_semver(self.listed(name)?.iter().map(|listed| listed.vers.as_str()), &range)
    }

    fn listing(&self, name: &str) -> Result<Vec<ReleaseInfo>, Unavailable> {
        Ok(self.listed(name)?.into_iter().map(ReleaseInfo::from).collect())
    }

    fn local(&self, name: &str, version: &str, hashes: &Hashes) -> Option<Vec<u8>> {
        let files = self.folders("cache").into_iter();
        let files = files.map(|folder| folder.join(format!("{name}-{version}.crate")));
        files.filter_map(|file| read_local(&file)).find(|bytes| hashes.accept(bytes))
    }

    fn download(&self, name: &str, version: &str, hashes: &Hashes) -> Result<Vec<u8>, Unavailable> {
        let Some(address) = &self.address else { return self.through_cargo(name, version, hashes) };
        let listed = self.listed(name)?.into_iter().find(|listed| listed.vers == version);
        let listed = listed.ok_or_else(|| Unavailable::not_published("such version"))?;
        let bytes =
            self.http.archive(&self.archive_address(&address.clone()?, name, &listed)?)?;
        if !Hashes::parse([format!("sha256:{}", listed.cksum)]).accept(&bytes) {
            return Err(Unavailable::mismatch("the registry's"));
        }
        Ok(bytes)
    }
}

/// The folders under which the index stores a crate's name.
fn prefix(name: &str) -> String {
    match name.len() {
        length @ ..=2 => length.to_string(),
        3 => format!("3/{}", &name[..1]),
        _ => format!("{}/{}", &name[..2], &name[2..4]),
    }
}

/// Parses index entries: one per line, or in Cargo's cached copy between zero bytes.
fn entries(bytes: &[u8]) -> Vec<Entry> {
    let pieces = bytes.split(|byte| matches!(byte, 0 | b'\n'));
    pieces.filter_map(|piece| serde_json::from_slice(piece).ok()).collect()
}

fn is_not_found(run: &Run) -> bool {
    run.stderr.contains("could not find `")
}

/// The highest of the yanked releases that stopped Cargo's resolver.
fn yanked(stderr: &str) -> Option<Pin> {
    let name = stderr.split_once("for the requirement `")?.1.split(' ').next()?;
    let versions = stderr.lines().filter_map(|line| {
        Version::parse(line.trim().strip_prefix("version ")?.strip_suffix(" is yanked")?).ok()
    });
    Some((name.to_owned(), versions.max()?.to_string())).filter(|_| is_plain(name, "_-"))
}
