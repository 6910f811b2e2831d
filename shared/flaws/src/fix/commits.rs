//! Fetches the commits that an advisory leads to, and reads what they change in this package.

use std::sync::{Arc, LazyLock};

use domain::flaw::FixCommit;
use domain::{Ecosystem, PackageId};
use regex::Regex;
use source::git::fixes::{Commit, CommitQuery, Commits, Search};
use source::paths;
use url::Url;

use super::changes::{Changes, OtherFile, SourceFile, Version, is_development, other_file};
use super::lines::shortened;
use crate::Subject;
use crate::advisory::links::{self, Links};

/// The most links to follow. Further ones repeat the fix for other release lines.
const MAX_LINKED: usize = 16;

static RELEASE_MESSAGE: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(
        r"(?i)^(?:\w+(?:\(\w*\))?: *)?(?:(?:prepare|bump|release|publish|version|for|to):? +)*v?\d+\.\d+\S*$",
    )
});
static PACKAGE_NAME: LazyLock<Regex> =
    LazyLock::new(|| crate::regex(r#"(?m)^(?:\s{0,4}"name"\s*:|name *=) *"([^"]+)""#));
static PSEUDO_VERSION: LazyLock<Regex> = LazyLock::new(|| crate::regex(r"\d{14}-([0-9a-f]{12})$"));

/// A commit that may be the fix.
pub struct Candidate {
    pub commit: Commit,
    pub repository: Url,
    /// Whether the repository is the package's own, or has the same name.
    pub is_own: bool,
    /// Whether the commit may only mark a release, so that its changes need not be the fix.
    pub marks_release: bool,
}

#[derive(Default)]
pub struct Found {
    pub candidates: Vec<Candidate>,
    /// A clause that says why a linked commit could not be fetched.
    pub failure: Option<String>,
    /// Whether only some linked commits of a repository were fetched, so that part of the fix may
    /// be missing.
    pub is_partial: bool,
}

/// Fetches the linked commits. If none of them changes code, searches for commits that refer to the
/// advisory.
pub fn find(subject: &Subject, commits: &dyn Commits) -> Found {
    let mut found = Found::default();
    let all = links::of(subject.advisory, &subject.copy.package, subject.installed);
    for (repository, links) in &all {
        let (before, mut failure) = (found.candidates.len(), None);
        for id in links.commits.iter().chain(&links.range_ends).take(MAX_LINKED) {
            match commits.find(repository, &CommitQuery::Commit(id.clone())) {
                Ok(got) => found.add(got, repository, links, links.range_ends.contains(id)),
                Err(why) if links.commits.contains(id) => failure = Some(why),
                Err(_) => {}
            }
        }
        found.is_partial |= failure.is_some() && found.candidates.len() > before;
        found.failure = found.failure.or(failure);
    }
    let has_fix = |found: &Found| {
        found.candidates.iter().any(|it| !it.marks_release && !it.commit.files.is_empty())
    };
    for (repository, links) in all.iter().filter(|(_, links)| links.is_own || links.has_fix()) {
        // A linked commit may be only one of several in its pull request.
        if has_fix(&found)
            && links.pulls.is_empty()
            && links.phrases.is_empty()
            && !found.is_partial
        {
            continue;
        }
        match commits.find(repository, &CommitQuery::Search(search(subject, links))) {
            Ok(got) => found.add(got, repository, links, false),
            Err(why) => found.failure = found.failure.or(links.has_fix().then_some(why)),
        }
    }
    let named = subject.fixed_version().and_then(|it| PSEUDO_VERSION.captures(it));
    if let Some((named, (repository, links))) = named.zip(all.first()).filter(|_| !has_fix(&found))
        && let Ok(got) = commits.find(repository, &CommitQuery::Commit(named[1].to_owned()))
    {
        found.add(got, repository, links, true);
    }
    found
}

fn search(subject: &Subject, links: &Links) -> Search {
    let ids = subject.advisory.ids().map(ToString::to_string);
    let mut phrases: Vec<String> = ids.chain(links.phrases.iter().cloned()).collect();
    phrases.sort();
    Search {
        package: subject.copy.package.name().to_owned(),
        since: subject.copy.version.to_string(),
        until: subject.fixed_version().map(str::to_owned),
        phrases,
        pulls: links.pulls.iter().copied().take(MAX_LINKED).collect(),
        issues: links.issues.iter().copied().take(MAX_LINKED).collect(),
        files: links.native_files.iter().take(MAX_LINKED).cloned().collect(),
    }
}

impl Found {
    fn add(&mut self, commits: Vec<Commit>, repository: &Url, links: &Links, ends_range: bool) {
        for commit in commits {
            let title = commit.message.lines().next().unwrap_or_default().trim();
            let marks_release = RELEASE_MESSAGE.is_match(title) || (ends_range && commit.is_tagged);
            let (repository, is_own) = (repository.clone(), links.is_own);
            if self.candidates.iter().all(|known| known.commit.id != commit.id) {
                self.candidates.push(Candidate { commit, repository, is_own, marks_release });
            }
        }
    }
}

impl Candidate {
    pub fn describe(&self) -> FixCommit {
        let Commit { id, message, .. } = &self.commit;
        FixCommit {
            id: id.clone(),
            url: format!("{}/commit/{id}", self.repository.as_str().trim_end_matches('/')),
            subject: shortened(message.lines().next().unwrap_or_default()),
        }
    }

    /// The commit's changes, with paths relative to the package's folder.
    pub fn changes(&self, subject: &Subject) -> Changes {
        let (language, package) = (subject.language, &subject.copy.package);
        let (mut sources, mut changes) = (Vec::new(), Changes::default());
        for file in &self.commit.files {
            let Some(path) = self.in_package(&file.path, package) else { continue };
            let is_development = is_development(path);
            let [before, after] = [&file.before, &file.after].map(|it| it.as_deref());
            match other_file(path) {
                Some(OtherFile::Manifest) => {
                    changes.add_manifest(before.unwrap_or_default(), after.unwrap_or_default());
                }
                _ if is_development && !is_installed(subject, path) => {}
                _ if language.is_source(path) && before == Some("") && after == Some("") => {
                    changes.unread.push((path.to_owned(), "it is too large, or not text".into()));
                }
                _ if language.is_source(path) => {
                    let version = |text: &str| Version {
                        text: text.to_owned(),
                        outline: Arc::new(language.outline(path, text)),
                    };
                    let (before, after) = (before.map(version), after.map(version));
                    sources.push(SourceFile { path: path.into(), before, after, is_development });
                }
                Some(OtherFile::Native) => changes.native.push(file.path.clone()),
                Some(OtherFile::Script | OtherFile::Data) if before.is_some() => {
                    changes.resources.push(path.to_owned());
                }
                _ => {}
            }
        }
        let Changes { definitions, rebound, minified, .. } = Changes::in_sources(sources);
        Changes { definitions, rebound, minified, ..changes }
    }

    /// The path relative to the package's folder. Returns `None` for a file of another package in
    /// the repository.
    fn in_package<'p>(&self, path: &'p str, package: &PackageId) -> Option<&'p str> {
        let name = match package.ecosystem() {
            Ecosystem::Npm => "package.json",
            Ecosystem::CratesIo => "Cargo.toml",
            Ecosystem::Go => "go.mod",
            _ => return Some(path),
        };
        let manifests =
            || self.commit.manifests.iter().filter(|it| paths::file_name(&it.0) == name);
        let is_own = |text: &str| PACKAGE_NAME.captures(text).map(|it| package.is_named(&it[1]));
        let above = manifests().filter_map(|(at, text)| {
            // A manifest with no name only says how its folder's files are loaded.
            let is_own = if name == "go.mod" { Some(true) } else { is_own(text) }?;
            Some((paths::below(paths::parent(at), path)?, is_own, paths::parent(at).is_empty()))
        });
        match above.min_by_key(|(inner, ..)| inner.len()) {
            None => Some(path),
            Some((inner, true, _)) => Some(inner),
            // A repository's one package may be published under several names.
            Some((inner, false, is_root)) => {
                (is_root && manifests().all(|it| is_own(&it.1) != Some(true))).then_some(inner)
            }
        }
    }
}

/// Whether the installed release has the file. A repository may keep the package in a folder such
/// as `src`.
fn is_installed(subject: &Subject, path: &str) -> bool {
    let inner = path.split_once('/').map(|(_, it)| it).filter(|it| it.contains('/'));
    [path].into_iter().chain(inner).any(|it| subject.installed.has(it))
}
