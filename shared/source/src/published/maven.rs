//! Maven's jars and POMs: from the local repository or Gradle's cache, then from a registry or
//! the repositories that `mvn` uses.

use std::fs;
use std::path::PathBuf;
use std::sync::{LazyLock, OnceLock};

use domain::Ecosystem;
use domain::version::maven::compare;
use regex::Regex;
use serde::Deserialize;
use url::Url;

use super::archive::Layout;
use super::cache::Entries;
use super::client::Client;
use super::digest::Hashes;
use super::http::{Address, Http, below, is_http};
use super::registry::{Registry, is_plain, read_local};
use super::{DownloadSettings, ReleaseInfo, Unavailable};
use crate::Tree;

const COPY: &str = "org.apache.maven.plugins:maven-dependency-plugin:copy";

const ORPHAN: &str = "<project><modelVersion>4.0.0</modelVersion><artifactId>a</artifactId><parent>\
    <groupId>junit</groupId><artifactId>junit</artifactId><version>0-none</version><relativePath/>\
    </parent></project>";
const MISSING_PARENT: &str = "junit/junit/0-none/junit-0-none.pom";

pub(super) struct Maven {
    offline: bool,
    client: Client,
    http: Http,
    address: Option<Address>,
    repository: Option<PathBuf>,
    gradle_cache: Option<PathBuf>,
    /// The repositories that `mvn` uses, in its order.
    repositories: OnceLock<Vec<Url>>,
    /// Set once `mvn` could not get its own plug-in, since each further try takes seconds.
    unusable: OnceLock<Unavailable>,
}

/// Gradle's module metadata.
#[derive(Deserialize)]
struct Module {
    variants: Vec<Variant>,
}

#[derive(Deserialize)]
struct Variant {
    #[serde(default)]
    attributes: Attributes,
    #[serde(rename = "available-at")]
    available_at: Option<Coordinates>,
}

#[derive(Default, Deserialize)]
struct Attributes {
    #[serde(default, rename = "org.jetbrains.kotlin.platform.type")]
    platform: String,
}

#[derive(Deserialize)]
struct Coordinates {
    group: String,
    module: String,
    version: String,
}

impl Maven {
    pub fn new(settings: &DownloadSettings, client: Client) -> Self {
        let (http, address) = Http::new(settings, Ecosystem::Maven);
        Self {
            offline: settings.offline,
            client,
            http,
            address,
            repository: settings.maven_folder.clone(),
            gradle_cache: settings
                .gradle_home
                .as_ref()
                .map(|home| home.join("caches/modules-2/files-2.1")),
            repositories: OnceLock::new(),
            unusable: OnceLock::new(),
        }
    }

    pub fn pom(&self, name: &str, version: &str, cache: &Entries) -> Result<Vec<u8>, Unavailable> {
        if !self.is_name(name) {
            return Err(Unavailable::malformed(name, "package name"));
        }
        self.version(version).ok_or_else(|| Unavailable::malformed(version, "version"))?;
        let key = format!("poms/{}/{version}", name.replace(':', "/"));
        if let Some(bytes) = self.on_disk(name, version, ".pom").or_else(|| cache.get(&key)) {
            return Ok(bytes);
        }
        let get = |base: &Url| self.http.page(base, &path(name, version, ".pom"), "*/*");
        let by_mvn = || self.through_mvn(name, version, "pom");
        let body =
            self.first_found("POM for it", |base| Ok(get(base)?.map(|it| it.body)), by_mvn)?;
        // A proxy's sign-in page must not be cached as a POM.
        if crate::decode(&body).contains("</project>") && self.is_final(version) {
            cache.put(&key, &body);
        }
        Ok(body)
    }

    /// The root jar of a Kotlin Multiplatform library holds no classes. Gradle's module metadata
    /// names the artifact that does, with its version.
    pub fn jvm_variant(
        &self,
        name: &str,
        version: &str,
        jar: &Tree,
        cache: &Entries,
    ) -> Option<(String, String)> {
        let paths = || jar.files().iter().map(|file| file.path.as_str());
        if paths().any(|path| path.ends_with(".class") || path.starts_with("META-INF/resources/")) {
            return None;
        }
        let key = format!("modules/{}/{version}", name.replace(':', "/"));
        let published = || {
            let get = |base: &Url| self.http.page(base, &path(name, version, ".module"), "*/*");
            let by_mvn = || self.through_mvn(name, version, "module");
            let bytes =
                self.first_found("module", |base| Ok(get(base)?.map(|it| it.body)), by_mvn).ok()?;
            let module = serde_json::from_slice(&bytes).ok()?;
            cache.put(&key, &bytes);
            Some(module)
        };
        let kept = self.on_disk(name, version, ".module").or_else(|| cache.get(&key));
        let kept = kept.and_then(|bytes| serde_json::from_slice::<Module>(&bytes).ok());
        // Each run of `mvn` takes seconds, and most jars without classes only list dependencies.
        let is_kotlin = || paths().any(|path| path.contains("kotlin") || path.contains("linkdata"));
        let module = kept.or_else(|| (self.address.is_some() || is_kotlin()).then(published)?)?;
        let mut variants = module.variants.into_iter();
        let at =
            variants.find_map(|it| it.available_at.filter(|_| it.attributes.platform == "jvm"))?;
        Some((format!("{}:{}", at.group, at.module), at.version))
    }

    /// An empty `classifier` means the main jar.
    pub fn jar(&self, name: &str, version: &str, classifier: &str) -> Result<Vec<u8>, Unavailable> {
        let (ending, kind) = match classifier {
            "" => (".jar".to_owned(), "jar".to_owned()),
            _ => (format!("-{classifier}.jar"), format!("jar:{classifier}")),
        };
        if let Some(bytes) = self.on_disk(name, version, &ending).filter(|_| !classifier.is_empty())
        {
            return Ok(bytes);
        }
        let path = path(name, version, &ending);
        let get = |base: &Url| {
            let Some(bytes) = self.http.archive_if_any(&below(base, &path))? else {
                return Ok(None);
            };
            let stated = self.http.page(base, &format!("{path}.sha1"), "*/*")?;
            let stated = stated.map(|page| crate::decode(&page.body)).unwrap_or_default();
            // Some have the file's name before or after the hash.
            let is_hash =
                |word: &&str| word.len() == 40 && word.bytes().all(|b| b.is_ascii_hexdigit());
            let stated = stated.split_whitespace().find(is_hash).map(|hex| format!("sha1:{hex}"));
            match Hashes::parse(stated).accept(&bytes) {
                true => Ok(Some(bytes)),
                false => Err(Unavailable::mismatch("the registry's")),
            }
        };
        self.first_found("archive for it", get, || self.through_mvn(name, version, &kind))
    }

    /// Tries plain HTTP first. `mvn` takes seconds to start, so it is used only when its
    /// credentials or proxy are needed.
    fn first_found(
        &self,
        what: &str,
        get: impl Fn(&Url) -> Result<Option<Vec<u8>>, Unavailable>,
        by_mvn: impl FnOnce() -> Result<Vec<u8>, Unavailable>,
    ) -> Result<Vec<u8>, Unavailable> {
        if let Some(address) = &self.address {
            return get(&address.clone()?)?.ok_or_else(|| Unavailable::not_published(what));
        } else if self.offline {
            return Err(Unavailable::offline());
        }
        let repositories = self.repositories();
        match repositories.iter().find_map(|base| get(base).transpose()) {
            Some(Ok(bytes)) => Ok(bytes),
            None if !repositories.is_empty() => Err(Unavailable::not_published(what)),
            Some(Err(_)) | None => by_mvn(),
        }
    }

    /// Maven logs each address that it tries for a parent that no repository has.
    fn repositories(&self) -> &[Url] {
        self.repositories.get_or_init(|| {
            let files = [(".mvn/maven.config", ""), ("pom.xml", ORPHAN)];
            let run = self
                .client
                .run_among(&files, &["--batch-mode", "-Dmaven.repo.local=m2", "validate"]);
            let log = run.map(|it| it.stdout).unwrap_or_default();
            let tried = log.lines().filter(|line| line.contains("Downloading"));
            let tried =
                tried.filter_map(|line| line.rsplit(' ').next()?.strip_suffix(MISSING_PARENT));
            let mut all: Vec<Url> = tried.filter_map(|it| Url::parse(it).ok()).collect();
            all.dedup();
            // Maven masks passwords in its log, so such a URL is unusable.
            all.retain(|url| is_http(url) && url.username().is_empty());
            all
        })
    }

    fn on_disk(&self, name: &str, version: &str, ending: &str) -> Option<Vec<u8>> {
        let path = path(name, version, ending);
        let by_maven = self.repository.iter().map(|folder| folder.join(&path));
        // Gradle keeps each file in a folder named for its hash.
        let release = format!("{}/{version}", name.replace(':', "/"));
        let hashes = self.gradle_cache.iter().flat_map(|cache| fs::read_dir(cache.join(&release)));
        let by_gradle =
            hashes.flatten().flatten().map(|hash| hash.path().join(crate::paths::file_name(&path)));
        by_maven.chain(by_gradle).find_map(|file| read_local(&file))
    }

    fn through_mvn(&self, name: &str, version: &str, kind: &str) -> Result<Vec<u8>, Unavailable> {
        if self.offline {
            return Err(Unavailable::offline());
        }
        if let Some(cause) = self.unusable.get() {
            return Err(cause.clone());
        }
        let artifact = format!("-Dartifact={name}:{version}:{kind}");
        // Maven looks upwards for its project settings until it meets this folder.
        let run = self.client.run_among(
            &[(".mvn/maven.config", "")],
            &["--batch-mode", "--quiet", COPY, &artifact, "-DoutputDirectory=."],
        )?;
        if run.succeeded {
            return self.client.saved(&run, kind.split(':').next().unwrap_or(kind));
        }
        let said = run.stdout.split_once("ERROR").map_or(run.stderr.as_str(), |(_, error)| error);
        let failure = self.client.failed(said.split_once("] ").map_or(said, |(_, error)| error));
        if !said.contains("Failed to execute goal") {
            self.unusable.get_or_init(|| failure.clone());
        }
        Err(failure)
    }
}

impl Registry for Maven {
    fn is_name(&self, name: &str) -> bool {
        name.split_once(':').is_some_and(|(group, artifact)| {
            group.split('.').all(|part| is_plain(part, "_-")) && is_plain(artifact, "._-")
        })
    }

    fn version(&self, text: &str) -> Option<String> {
        (is_plain(text, "._-+") && compare(text, text).is_some()).then(|| text.to_owned())
    }

    fn address_of_client(&self) -> Option<Url> {
        self.repositories().last().cloned()
    }

    fn layout(&self) -> Layout {
        Layout::Unchanged
    }

    fn is_final(&self, version: &str) -> bool {
        !version.ends_with("SNAPSHOT")
    }

    fn newest(&self, name: &str, range: &str) -> Result<String, Unavailable> {
        let admits = interval(range).ok_or_else(|| Unavailable::malformed(range, "range"))?;
        let newest =
            self.listing(name)?.into_iter().filter(|it| admits(&it.version)).max_by(|a, b| {
                let order = compare(&a.version, &b.version).unwrap_or(std::cmp::Ordering::Equal);
                b.is_avoided.cmp(&a.is_avoided).then(order)
            });
        Ok(newest.ok_or_else(|| Unavailable::not_published("release in this range"))?.version)
    }

    fn listing(&self, name: &str) -> Result<Vec<ReleaseInfo>, Unavailable> {
        static VERSION: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(r"<version>\s*([^<\s]+)\s*</version>").ok());
        let path = format!("{}/maven-metadata.xml", folder(name));
        let get = |base: &Url| Ok(self.http.page(base, &path, "*/*")?.map(|it| it.body));
        let unlisted = || {
            let cause = "its versions must be listed, which takes plain HTTP to a repository";
            Err(Unavailable::new(cause, "set AGENTYZER_REGISTRY_MAVEN"))
        };
        let text = crate::decode(&self.first_found("package of this name", get, unlisted)?);
        let listed = VERSION.iter().flat_map(|version| version.captures_iter(&text));
        let versions = listed.filter_map(|found| self.version(&found[1]));
        let release = |version: String| ReleaseInfo {
            is_avoided: is_prerelease(&version),
            version,
            ..ReleaseInfo::default()
        };
        Ok(versions.filter(|version| self.is_final(version)).map(release).collect())
    }

    fn local(&self, name: &str, version: &str, hashes: &Hashes) -> Option<Vec<u8>> {
        self.on_disk(name, version, ".jar").filter(|bytes| hashes.accept(bytes))
    }

    fn download(&self, name: &str, version: &str, _: &Hashes) -> Result<Vec<u8>, Unavailable> {
        self.jar(name, version, "")
    }
}

/// Whether a POM is of a release that only lists dependencies, or only says where it has moved.
pub(super) fn has_no_jar(pom: &str) -> bool {
    pom.contains("<packaging>pom</packaging>") || pom.contains("<relocation>")
}

/// Whether the version is a milestone, release candidate or other pre-release.
fn is_prerelease(version: &str) -> bool {
    let numbers =
        version.split(|c: char| !c.is_ascii_digit() && c != '.').next().unwrap_or(version);
    compare(version, numbers.trim_end_matches('.')).is_some_and(|it| it.is_lt())
}

fn folder(name: &str) -> String {
    let (group, artifact) = name.split_once(':').unwrap_or_default();
    format!("{}/{artifact}", group.replace('.', "/"))
}

fn path(name: &str, version: &str, ending: &str) -> String {
    let (_, artifact) = name.split_once(':').unwrap_or_default();
    format!("{}/{version}/{artifact}-{version}{ending}", folder(name))
}

/// Reads one interval such as `[1.2,2)`, an upper bound such as `<2`, or nothing for any version.
fn interval(range: &str) -> Option<impl Fn(&str) -> bool> {
    let (low, high) = match range.strip_prefix('<') {
        Some(bound) => ("", bound),
        None if range.is_empty() => ("", ""),
        None => range.strip_prefix(['[', '('])?.strip_suffix([']', ')'])?.split_once(',')?,
    };
    let (low, high) = (low.trim(), high.trim());
    let is_bound = |bound: &str| bound.is_empty() || compare(bound, bound).is_some();
    (is_bound(low) && is_bound(high)).then_some(move |version: &str| {
        compare(version, low)
            .is_none_or(|order| order.is_gt() || order.is_eq() && range.starts_with('['))
            && compare(version, high)
                .is_none_or(|order| order.is_lt() || order.is_eq() && range.ends_with(']'))
    })
}
