//! Go modules: from the module cache, then through `go` or from a module proxy.

use std::path::PathBuf;

use domain::Ecosystem;
use semver::{Version, VersionReq};
use serde::Deserialize;
use url::Url;

use super::archive::Layout;
use super::client::Client;
use super::digest::Hashes;
use super::http::{Address, Http, below, is_http};
use super::registry::{Registry, is_plain, newest_semver, read_local};
use super::{DownloadSettings, Unavailable};

pub(super) struct Go {
    offline: bool,
    modules: Option<PathBuf>,
    client: Client,
    http: Http,
    address: Option<Address>,
}

/// What `go mod download` and `go list -m` print.
#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Reply {
    error: Option<String>,
    zip: Option<PathBuf>,
    go_mod: Option<PathBuf>,
    #[serde(default)]
    versions: Vec<String>,
}

impl Go {
    pub fn new(settings: &DownloadSettings, client: Client) -> Self {
        let (http, address) = Http::new(settings, Ecosystem::Go);
        let modules = settings.go_modules.clone();
        Self { offline: settings.offline, modules, client, http, address }
    }

    fn run(&self, arguments: &[&str]) -> Result<Reply, Unavailable> {
        if self.offline {
            return Err(Unavailable::offline());
        }
        let run = self.client.run(arguments)?;
        match serde_json::from_str(&run.stdout) {
            // It saves a module that needs a newer Go, and then reports that as an error.
            Ok(Reply { error: Some(error), .. }) if error.contains("requires go >=") => {
                Ok(Reply::default())
            }
            Ok(Reply { error: Some(error), .. }) => Err(self.client.failed(&error)),
            Ok(reply) if run.succeeded => Ok(reply),
            _ => Err(self.client.failed(&run.stderr)),
        }
    }

    fn versions(&self, name: &str) -> Result<Vec<String>, Unavailable> {
        let Some(address) = &self.address else {
            return Ok(self
                .run(&["list", "-m", "-json", "-versions", "-retracted", name])?
                .versions);
        };
        let page = self.http.page(&address.clone()?, &escape(&format!("{name}/@v/list")), "*/*")?;
        let page = page.ok_or_else(|| Unavailable::not_published("package of this name"))?;
        Ok(crate::decode(&page.body).split_whitespace().map(str::to_owned).collect())
    }
}

impl Registry for Go {
    /// A module path starts with a host name, which excludes the standard library.
    fn is_name(&self, name: &str) -> bool {
        let host = name.split('/').next().unwrap_or_default();
        name.len() <= 200
            && host.contains('.')
            && !name.contains("...")
            && name.split('/').all(|part| is_plain(part, "._~-"))
    }

    fn version(&self, text: &str) -> Option<String> {
        let bare = text.strip_prefix('v').unwrap_or(text);
        (is_plain(bare, ".+-") && Version::parse(bare).is_ok()).then(|| format!("v{bare}"))
    }

    fn address_of_client(&self) -> Option<Url> {
        let list = self.client.run(&["env", "GOPROXY"]).ok()?.stdout;
        list.trim().split([',', '|']).filter_map(|it| Url::parse(it).ok()).find(is_http)
    }

    fn layout(&self) -> Layout {
        Layout::GoModule
    }

    fn newest(&self, name: &str, text: &str) -> Result<String, Unavailable> {
        let range = text.replace("<v", "<").replace("=v", "=");
        let range = VersionReq::parse(if text.is_empty() { "*" } else { &range });
        let range = range.map_err(|_| Unavailable::malformed(text, "range"))?;
        newest_semver(self.versions(name)?.iter().filter_map(|text| text.strip_prefix('v')), &range)
    }

    fn local(&self, name: &str, version: &str, hashes: &Hashes) -> Option<Vec<u8>> {
        let file = self.modules.as_ref()?.join("cache/download").join(zip_path(name, version));
        read_local(&file).filter(|bytes| hashes.accept(bytes))
    }

    fn metadata(&self, name: &str, version: &str) -> Result<Vec<u8>, Unavailable> {
        let path = escape(&format!("{name}/@v/{version}.mod"));
        let cached = || read_local(&self.modules.as_ref()?.join("cache/download").join(&path));
        if let Some(bytes) = cached() {
            return Ok(bytes);
        } else if let Some(address) = &self.address {
            return self.http.archive(&below(&address.clone()?, &path));
        }
        let reply = self.run(&["list", "-m", "-json", &format!("{name}@{version}")])?;
        let saved = reply.go_mod.and_then(|file| read_local(&file)).or_else(cached);
        saved.ok_or_else(|| self.client.failed("it saved no go.mod"))
    }

    fn download(&self, name: &str, version: &str, _: &Hashes) -> Result<Vec<u8>, Unavailable> {
        if let Some(address) = &self.address {
            return self.http.archive(&below(&address.clone()?, &zip_path(name, version)));
        }
        let reply = self.run(&["mod", "download", "-json", &format!("{name}@{version}")])?;
        let saved = reply.zip.and_then(|file| read_local(&file));
        let saved = saved.or_else(|| self.local(name, version, &Hashes::default()));
        saved.ok_or_else(|| self.client.failed("it saved no archive that can be read"))
    }
}

fn zip_path(name: &str, version: &str) -> String {
    escape(&format!("{name}/@v/{version}.zip"))
}

/// Proxies and the cache write a capital as `!` and its small letter.
fn escape(path: &str) -> String {
    let mut escaped = String::with_capacity(path.len());
    for letter in path.chars() {
        escaped.extend(letter.is_ascii_uppercase().then_some('!'));
        escaped.push(letter.to_ascii_lowercase());
    }
    escaped
}
