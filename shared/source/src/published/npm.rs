//! npm releases, through `npm` or from a configured registry.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use domain::Ecosystem;
use nodejs_semver::{Range, Version};
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::archive::Layout;
use super::client::{Client, Run};
use super::digest::Hashes;
use super::http::{Address, Http, below, is_http};
use super::registry::{Registry, is_plain};
use super::{DownloadSettings, ReleaseDependency, ReleaseInfo, Unavailable, listing};

const ABBREVIATED: &str = "application/vnd.npm.install-v1+json; q=1.0, application/json; q=0.8";
const MAX_RANGE_LENGTH: usize = 1024;
/// Plain HTTP is given up after failing this often in a row where npm did not.
const MAX_DIRECT_FAILURES: u32 = 3;
const FLAGS: [&str; 7] = [
    "--ignore-scripts",
    "--json",
    "--workspaces=false",
    "--dry-run=false",
    "--no-update-notifier",
    "--fetch-retries=1",
    "--fetch-retry-mintimeout=1000",
];

pub(super) struct Npm {
    offline: bool,
    client: Client,
    http: Http,
    address: Option<Address>,
    /// The registries in npm's settings, by their key there. None for one that only npm can reach.
    registries: OnceLock<BTreeMap<String, Option<Url>>>,
    direct_failures: AtomicU32,
}

#[derive(Deserialize)]
struct Packument {
    /// Missing once a package is unpublished.
    #[serde(default)]
    versions: BTreeMap<String, Manifest>,
}

/// Old releases have any JSON where a table belongs.
#[derive(Default, Deserialize)]
#[serde(default)]
struct FullPackument {
    versions: BTreeMap<String, Dependencies>,
    time: Value,
    #[serde(rename = "dist-tags")]
    tags: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Dependencies {
    dependencies: Value,
    optional_dependencies: Value,
    peer_dependencies: Value,
    peer_dependencies_meta: Value,
}

impl Dependencies {
    fn required(&self) -> Vec<ReleaseDependency> {
        let mut all = BTreeMap::new();
        for table in [&self.peer_dependencies, &self.dependencies, &self.optional_dependencies] {
            let is_peer = std::ptr::eq(table, &self.peer_dependencies);
            for (name, range) in table.as_object().into_iter().flatten() {
                let is_optional = is_peer && self.peer_dependencies_meta[name]["optional"] == true;
                let range = range.as_str().unwrap_or_default().to_owned();
                all.insert(
                    name,
                    ReleaseDependency {
                        name: name.clone(),
                        range,
                        is_optional,
                        ..ReleaseDependency::default()
                    },
                );
            }
        }
        all.into_values().collect()
    }
}

#[derive(Deserialize)]
struct Manifest {
    dist: Option<Dist>,
}

#[derive(Deserialize)]
struct Dist {
    tarball: String,
    integrity: Option<String>,
    shasum: Option<String>,
}

/// What `npm view` prints: a list of one may be printed as its item.
#[derive(Deserialize)]
#[serde(untagged)]
enum Viewed {
    One(String),
    Many(Vec<String>),
    Nested(Vec<Vec<String>>),
}

#[derive(Deserialize)]
struct Failure {
    error: Reason,
}

#[derive(Deserialize)]
struct Reason {
    code: Option<String>,
    summary: String,
}

impl Npm {
    pub fn new(settings: &DownloadSettings, client: Client) -> Self {
        let (http, address) = Http::new(settings, Ecosystem::Npm);
        let (registries, direct_failures) = Default::default();
        Self { offline: settings.offline, client, http, address, registries, direct_failures }
    }

    /// The registry that npm would ask for this package.
    fn registry_of(&self, name: &str) -> Option<&Url> {
        let ask = || {
            let run = self.run("config", &["list"]).ok()?;
            let settings: BTreeMap<String, Value> = serde_json::from_str(&run.stdout).ok()?;
            let is_set = |key: &str| settings.get(key).is_some_and(Value::is_string);
            // npm hides a password in an address, so such an address cannot be used.
            let usable = |url: &Url| is_http(url) && url.username().is_empty();
            let registries = settings.iter().filter(|(key, _)| key.ends_with("registry"));
            let urls = registries.map(|(key, value)| {
                (key.clone(), value.as_str().and_then(|it| Url::parse(it).ok()).filter(usable))
            });
            (!is_set("proxy") && !is_set("https-proxy")).then(|| urls.collect())
        };
        let registries = self.registries.get_or_init(|| ask().unwrap_or_default());
        let scoped = name.split_once('/').map(|(scope, _)| format!("{scope}:registry"));
        scoped.and_then(|key| registries.get(&key)).or(registries.get("registry"))?.as_ref()
    }

    /// Tries plain HTTP to npm's registry first, since npm takes half a second to start.
    fn download_with_npm_settings(
        &self,
        name: &str,
        version: &str,
        hashes: &Hashes,
    ) -> Result<Vec<u8>, Unavailable> {
        let is_open =
            !self.offline && self.direct_failures.load(Ordering::Relaxed) < MAX_DIRECT_FAILURES;
        let direct = is_open.then(|| self.registry_of(name)).flatten().and_then(|base| {
            let usual = format!("{name}/-/{}-{version}.tgz", crate::paths::file_name(name));
            let locked = (!hashes.is_empty()).then(|| self.http.archive(&below(base, &usual)).ok());
            let locked = locked.flatten().filter(|bytes| hashes.accept(bytes));
            locked.or_else(|| self.listed_archive(&Ok(base.clone()), name, version).ok())
        });
        if let Some(bytes) = direct {
            self.direct_failures.store(0, Ordering::Relaxed);
            return Ok(bytes);
        }
        let run = self.run("pack", &[&format!("{name}@{version}")])?;
        self.direct_failures.fetch_add(1, Ordering::Relaxed);
        self.client.saved(&run, "tgz")
    }

    fn listed_archive(
        &self,
        address: &Address,
        name: &str,
        version: &str,
    ) -> Result<Vec<u8>, Unavailable> {
        let (page, packument) = self.packument(address, name)?;
        let (url, dist) = (packument.versions.into_iter())
            .find(|(listed, _)| self.version(listed).as_deref() == Some(version))
            .and_then(|(_, manifest)| manifest.dist)
            .and_then(|dist| Some((page.join(&dist.tarball).ok()?, dist)))
            .ok_or_else(|| Unavailable::not_published("such version"))?;
        let bytes = self.http.archive(&url)?;
        let stated = dist.integrity.or(dist.shasum.map(|hex| format!("sha1:{hex}")));
        if !Hashes::parse(stated).accept(&bytes) {
            return Err(Unavailable::mismatch("the registry's"));
        }
        Ok(bytes)
    }

    fn packument(&self, address: &Address, name: &str) -> Result<(Url, Packument), Unavailable> {
        let page = self.http.page(&address.clone()?, &name.replace('/', "%2f"), ABBREVIATED)?;
        let page = page.ok_or_else(|| Unavailable::not_published("package of this name"))?;
        let packument =
            serde_json::from_slice(&page.body).map_err(|_| self.http.not_a_registry(&page))?;
        Ok((page.url, packument))
    }

    fn versions(&self, name: &str) -> Result<Vec<String>, Unavailable> {
        if let Some(address) = &self.address {
            return Ok(self.packument(address, name)?.1.versions.into_keys().collect());
        }
        match serde_json::from_str(&self.run("view", &[name, "versions"])?.stdout) {
            Ok(Viewed::One(version)) => Ok(vec![version]),
            Ok(Viewed::Many(versions)) => Ok(versions),
            Ok(Viewed::Nested(lists)) => Ok(lists.concat()),
            Err(_) => Err(self.client.failed("it listed no versions")),
        }
    }

    fn run(&self, command: &str, operands: &[&str]) -> Result<Run, Unavailable> {
        let mut arguments = [&[command], &FLAGS[..], &["--pack-destination=."]].concat();
        arguments.extend(self.offline.then_some("--offline"));
        let run = self.client.run(&[&arguments, &["--"][..], operands].concat())?;
        if run.succeeded {
            return Ok(run);
        }
        let Ok(Failure { error }) = serde_json::from_str(&run.stdout) else {
            return Err(self.client.failed(&run.stderr));
        };
        Err(match error.code.as_deref() {
            _ if self.offline => Unavailable::offline(),
            Some("E404") => Unavailable::not_published("package of this name"),
            Some("ETARGET") => Unavailable::not_published("such version"),
            _ => self.client.failed(&error.summary),
        })
    }
}

impl Registry for Npm {
    fn is_name(&self, name: &str) -> bool {
        let is_part = |part| is_plain(part, "._-");
        match name.strip_prefix('@') {
            Some(scoped) => scoped.split_once('/').is_some_and(|(a, b)| is_part(a) && is_part(b)),
            None => is_part(name),
        }
    }

    fn version(&self, text: &str) -> Option<String> {
        let version = Version::parse(text).ok().filter(|_| is_plain(text, ".+-"))?.to_string();
        // Build metadata is no part of a release's identity.
        version.split('+').next().filter(|version| is_plain(version, ".-")).map(str::to_owned)
    }

    fn address_of_client(&self) -> Option<Url> {
        self.registry_of("").cloned()
    }

    fn layout(&self) -> Layout {
        Layout::InOneFolder
    }

    // `npm pack name@range` would prefer the `latest` tag and pass over deprecated releases.
    fn newest(&self, name: &str, text: &str) -> Result<String, Unavailable> {
        let range = parse_range(text).ok_or_else(|| Unavailable::malformed(text, "range"))?;
        let versions = self.versions(name)?;
        let versions = versions.iter().filter_map(|text| Version::parse(text).ok());
        let newest = versions
            .filter(|version| range.as_ref().is_none_or(|range| range.satisfies(version)))
            .max_by_key(|version| (!version.is_prerelease(), version.clone()));
        Ok(newest.ok_or_else(|| Unavailable::not_published("release in this range"))?.to_string())
    }

    fn listing(&self, name: &str) -> Result<Vec<ReleaseInfo>, Unavailable> {
        if self.offline {
            return Err(Unavailable::offline());
        }
        let by_npm = || {
            let remedy = "set AGENTYZER_REGISTRY_NPM to its address, or commit a lock file";
            let unknown = || Unavailable::new("its registry cannot be read without npm", remedy);
            self.registry_of(name).cloned().ok_or_else(unknown)
        };
        let base = self.address.clone().unwrap_or_else(by_npm)?;
        // Only the full document has the dates.
        let page = self.http.page(&base, &name.replace('/', "%2f"), "application/json")?;
        let page = page.ok_or_else(|| Unavailable::not_published("package of this name"))?;
        let FullPackument { versions, time, tags } =
            serde_json::from_slice(&page.body).map_err(|_| self.http.not_a_registry(&page))?;
        let latest = tags["latest"].as_str().and_then(|it| Version::parse(it).ok());
        let listed = versions.into_iter().filter_map(|(version, needs)| {
            let parsed = Version::parse(&version).ok()?;
            Some(ReleaseInfo {
                day: time[&version].as_str().and_then(listing::day),
                is_avoided: parsed.is_prerelease()
                    || latest.as_ref().is_some_and(|it| parsed > *it),
                requires: needs.required(),
                version,
                ..ReleaseInfo::default()
            })
        });
        Ok(listed.collect())
    }

    fn download(&self, name: &str, version: &str, hashes: &Hashes) -> Result<Vec<u8>, Unavailable> {
        match &self.address {
            Some(address) => self.listed_archive(address, name, version),
            None => self.download_with_npm_settings(name, version, hashes),
        }
    }
}

/// The inner None stands for any release. The parser skips words that it does not know, so an
/// address or a path is refused first.
fn parse_range(text: &str) -> Option<Option<Range>> {
    if matches!(text, "" | "*" | "latest") {
        return Some(None);
    }
    let allowed = |c: char| c.is_ascii_alphanumeric() || ".+-*^~<>=| ".contains(c);
    (text.len() <= MAX_RANGE_LENGTH && text.chars().all(allowed)).then_some(())?;
    Range::parse(text).ok().map(Some)
}
