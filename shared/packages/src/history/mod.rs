//! What past releases installed, from their manifests and lock files alone.
//!
//! A release is split into parts: each lock file with the manifests at and below it. Most parts are
//! the same across releases, and each distinct part is read once.

mod files;
mod part;

use std::collections::{BTreeMap, HashMap, HashSet};

use domain::history::PastCopy;
use domain::{CommitId, Ecosystem, Gap, GapKind, PackageId};
use source::git::{History, HistoryError, Lister, PastFile};
use source::paths;

use self::part::{Copies, Part};
use crate::layout;

/// Caches the parts read from one repository, for any number of questions.
#[derive(Default)]
pub struct HistoryCache {
    ecosystems: HashMap<Ecosystem, Reader>,
}

struct Reader {
    lister: Lister,
    parts: HashMap<Vec<PastFile>, Part>,
    copies: Copies,
}

/// The wanted packages in one release. Their ranges are yet to be checked.
#[derive(Default)]
pub struct Installs {
    pub copies: Vec<PastCopy>,
    /// The first reason why a shipped copy may be missing.
    pub gap: Option<Gap>,
}

impl HistoryCache {
    pub fn installs(
        &mut self,
        history: &mut History,
        commit: &CommitId,
        wanted: &[PackageId],
    ) -> Installs {
        let (mut installs, mut is_described) = (Installs::default(), false);
        let mut ecosystems: Vec<&Ecosystem> = wanted.iter().map(PackageId::ecosystem).collect();
        ecosystems.sort();
        ecosystems.dedup();
        for ecosystem in ecosystems.into_iter().filter(|ecosystem| ecosystem.is_supported()) {
            let reader = self.ecosystems.entry(ecosystem.clone()).or_insert_with_key(Reader::new);
            let listed = match reader.lister.list(history, commit) {
                Ok(listed) => listed,
                Err(HistoryError(cause)) => {
                    let gap = Gap::new(
                        GapKind::SourceUnavailable,
                        commit.as_str(),
                        cause,
                        "fetch that release",
                    );
                    return Installs { gap: Some(gap), ..installs };
                }
            };
            for files in cut(ecosystem, &listed) {
                let read = |files: &Vec<PastFile>| {
                    Part::read(history, ecosystem, files, &mut reader.copies)
                };
                let part = reader.parts.entry(files).or_insert_with_key(read);
                part.find(wanted, &mut installs);
                is_described |= part.has_manifest();
            }
        }
        let mut seen = HashSet::new();
        installs
            .copies
            .retain(|copy| seen.insert((copy.package.clone(), copy.version.clone(), copy.scope)));
        if !is_described {
            let (cause, remedy) =
                ("no manifest says what it depends on", "check that release by hand");
            installs.gap = Some(Gap::new(GapKind::Unlocked, commit.as_str(), cause, remedy));
        }
        installs
    }
}

impl Reader {
    fn new(ecosystem: &Ecosystem) -> Self {
        let ecosystem = ecosystem.clone();
        let lister = Lister::new(move |path, entry| files::is_wanted(&ecosystem, path, entry));
        Self { lister, parts: HashMap::new(), copies: Copies::default() }
    }
}

fn cut(ecosystem: &Ecosystem, files: &[PastFile]) -> Vec<Vec<PastFile>> {
    let starts = files.iter().filter(|file| files::starts_a_project(ecosystem, &file.path));
    let tops: HashSet<&str> = starts.map(|file| paths::parent(&file.path)).collect();
    let mut parts: BTreeMap<&str, Vec<PastFile>> = BTreeMap::new();
    for file in files {
        let top = paths::ancestors(paths::parent(&file.path)).find(|dir| tops.contains(dir));
        parts.entry(top.unwrap_or("")).or_default().push(file.clone());
    }
    // As in the working tree, a demo beside the root project does not ship.
    if parts.contains_key("") {
        parts.retain(|dir, _| !layout::is_development_project(dir));
    }
    parts.into_values().collect()
}
