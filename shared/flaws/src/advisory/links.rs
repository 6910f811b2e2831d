//! Extracts the repositories, commits, pull requests and files that an advisory links.

use std::sync::LazyLock;

use domain::{Advisory, Ecosystem, PackageId};
use indexmap::IndexMap;
use regex::Regex;
use source::git::fixes::is_c_source;
use url::Url;

use crate::Release;

/// Go's own modules are reviewed on another host, which GitHub mirrors.
static GO_SOURCE: LazyLock<Regex> =
    LazyLock::new(|| crate::regex(r"^https://go\.googlesource\.com/([\w-]+)/\+/([0-9a-f]{7,40})"));
static GO_CHANGE: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(
        r"^https://(?:(?:go\.dev|golang\.org)/cl|go-review\.googlesource\.com/c/[\w-]+/\+)/(\d+)",
    )
});
static LINK: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(concat!(
        r"^(?<repository>https?://[^/]+(?:/[\w.-]+){1,4}?)(?:/-)?/(?:",
        r"(?:pull/\d+/)?commits?/(?<commit>[0-9a-fA-F]{7,40})(?-u:\b)",
        r"|pull/(?<pull>\d+)|issues/(?<issue>\d+)|blob/[^/]+/(?<file>[^#?]+)",
        r"|security/advisories|releases)"
    ))
});
static REPOSITORY: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(r"(?:github\.com|gitlab\.com|bitbucket\.org)[/:][\w.-]+/[\w.-]+")
});
/// Matches the manifest fields that give the package's own repository.
static OWN_FIELD: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(concat!(
        r#"(?im)"repository"\s*:\s*(?:"[^"]*"|\{[^}]*\})|<scm>(?s:.*?)</scm>"#,
        r"|^(?:repository *=|home-page:|project-url: *(?:source|code|repo|github|home|issue|bug)).*"
    ))
});
static SHORTHAND: LazyLock<Regex> =
    LazyLock::new(|| crate::regex(r#"^"repository"\s*:\s*"(?:github:)?([\w.-]+/[\w.-]+)"$"#));

/// What an advisory links in one repository.
#[derive(Debug, Default, PartialEq)]
pub struct Links {
    pub commits: Vec<String>,
    /// Commits that appear only as the end of a Git range.
    pub range_ends: Vec<String>,
    pub pulls: Vec<u32>,
    pub issues: Vec<u32>,
    /// Text that a fix's commit message may contain, besides the advisory's ids.
    pub phrases: Vec<String>,
    pub native_files: Vec<String>,
    /// Whether the repository is the package's own, or has the same name.
    pub is_own: bool,
}

impl Links {
    pub fn has_fix(&self) -> bool {
        !(self.commits.is_empty() && self.pulls.is_empty() && self.phrases.is_empty())
    }
}

/// The links by repository, the package's own first. An advisory about a protocol links the fixes
/// of many products, so other repositories count only if they are few.
pub fn of(
    advisory: &Advisory,
    package: &PackageId,
    installed: &dyn Release,
) -> IndexMap<Url, Links> {
    const MAX_OTHERS: usize = 2;
    let own = own_repository(package, installed);
    let mut all: IndexMap<Url, Links> =
        own.iter().map(|it| (it.clone(), Links::default())).collect();
    for address in &advisory.references {
        add(&mut all, address, own.as_ref());
    }
    for found in advisory.range_ends.iter().filter_map(|address| LINK.captures(address)) {
        let Some((url, id)) = repository(&found["repository"]).zip(found.name("commit")) else {
            continue;
        };
        let (links, id) = (all.entry(url).or_default(), id.as_str().to_ascii_lowercase());
        links.range_ends.extend((!links.commits.contains(&id)).then_some(id));
    }
    let names = [package.name()].into_iter().chain(own.as_ref().map(Url::path));
    // The repository that publishes the advisory may be the package's own under a later name.
    let publishers =
        advisory.references.iter().filter_map(|it| it.split_once("/security/advisories/"));
    let publishers: Vec<&str> = publishers.map(|(repository, _)| repository).collect();
    let names = names.chain(publishers.first().copied().filter(|_| publishers.len() == 1));
    let names: Vec<String> = names.map(last_name).collect();
    for (url, links) in &mut all {
        links.is_own = names.contains(&last_name(url.path()));
    }
    let is_fixing = |links: &Links| links.has_fix() || !links.range_ends.is_empty();
    let has_own_fix = all.values().any(|links| links.is_own && is_fixing(links));
    let others = all.values().filter(|links| !links.is_own && is_fixing(links)).count();
    all.retain(|_, links| {
        links.is_own || (is_fixing(links) && !has_own_fix && others <= MAX_OTHERS)
    });
    all
}

fn add(all: &mut IndexMap<Url, Links>, address: &str, own: Option<&Url>) {
    if let Some(found) = GO_SOURCE.captures(address) {
        let url = repository(&format!("https://github.com/golang/{}", &found[1]));
        url.into_iter()
            .for_each(|url| all.entry(url).or_default().commits.push(found[2].to_owned()));
    } else if let Some((found, own)) = GO_CHANGE.captures(address).zip(own) {
        // The commit message of a merged change links its review.
        all.entry(own.clone()).or_default().phrases.push(format!("/+/{}", &found[1]));
    } else if let Some(found) = LINK.captures(address)
        && let Some(url) = repository(&found["repository"])
        && !url.path().ends_with("advisory-database")
    {
        let (links, part) = (all.entry(url).or_default(), |name| Some(found.name(name)?.as_str()));
        let commit = part("commit").map(str::to_ascii_lowercase);
        links.commits.extend(commit.filter(|id| !links.commits.contains(id)));
        links.pulls.extend(part("pull").and_then(|it| it.parse::<u32>().ok()));
        links.issues.extend(part("issue").and_then(|it| it.parse::<u32>().ok()));
        links.native_files.extend(part("file").filter(|it| is_c_source(it)).map(str::to_owned));
    }
}

fn repository(address: &str) -> Option<Url> {
    let address = address.trim_end_matches('.').trim_end_matches(".git").to_ascii_lowercase();
    address.replace("://www.", "://").replace("http://github.", "https://github.").parse().ok()
}

/// The last part of a path, without a major version or words that name a language.
fn last_name(path: &str) -> String {
    let is_version = |it: &str| it.strip_prefix('v').is_some_and(|it| it.parse::<u32>().is_ok());
    let last = path.rsplit(['/', ':']).find(|part| !is_version(part)).unwrap_or(path);
    let words = last.split(['-', '_', '.']).filter(|word| !is_version(word));
    let words = words.filter(|word| !crate::listed("node js python py rust rs go", word));
    words.collect::<String>().to_ascii_lowercase()
}

fn own_repository(package: &PackageId, installed: &dyn Release) -> Option<Url> {
    let on_host = |text: &str| {
        repository(&format!("https://{}", REPOSITORY.find(text)?.as_str().replace(':', "/")))
    };
    if *package.ecosystem() == Ecosystem::Go {
        return on_host(&package.name().replace("golang.org/x/", "github.com/golang/"));
    }
    let is_manifest = |path: &&str| {
        crate::listed("package.json Cargo.toml PKG-INFO", path)
            || ["-info/METADATA", "-info/PKG-INFO", "/pom.xml"]
                .iter()
                .any(|end| path.ends_with(end))
    };
    let texts =
        installed.files().into_iter().filter(is_manifest).filter_map(|it| installed.text(it));
    let texts: String = texts.collect();
    OWN_FIELD.find_iter(&texts).find_map(|field| match SHORTHAND.captures(field.as_str()) {
        Some(short) => on_host(&format!("github.com/{}", &short[1])),
        None => on_host(field.as_str()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_link_is_read() {
        let mut all = IndexMap::new();
        let own = repository("https://git.example/acme/kit");
        for address in [
            "https://git.example/Acme/kit.git/commit/ABCDEF1#diff",
            "https://git.example/acme/kit/pull/4/commits/1234567",
            "https://git.example/acme/kit/-/commit/abcdef1",
            "https://git.example/acme/kit/pull/5/files",
            "https://git.example/acme/kit/issues/6#comment",
            "https://git.example/acme/kit/blob/main/src/a.c#L3",
            "https://git.example/acme/kit/blob/main/src/a.py",
            "https://go.dev/cl/7",
            "https://blog.example/post",
        ] {
            add(&mut all, address, own.as_ref());
        }
        let links = Links {
            commits: vec!["abcdef1".into(), "1234567".into()],
            pulls: vec![5],
            issues: vec![6],
            phrases: vec!["/+/7".into()],
            native_files: vec!["src/a.c".into()],
            ..Links::default()
        };
        assert_eq!(all, IndexMap::from([(own.unwrap(), links)]));
    }
}
