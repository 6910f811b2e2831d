//! `Cargo.lock`, versions 1 to 4.

use std::collections::{BTreeMap, HashMap, HashSet};

use domain::inventory::{Installed, Member, Origin};
use domain::{Ecosystem, Scope};
use serde::Deserialize;
use toml::Spanned;

use super::package;
use crate::input::{Input, Unreadable};
use crate::lock::{self, Lock, edge};

#[derive(Deserialize)]
struct File {
    root: Option<Package>,
    package: Option<Vec<Package>>,
    /// Version 1 keeps the checksums here.
    #[serde(default)]
    metadata: BTreeMap<String, toml::Value>,
}

#[derive(Deserialize)]
struct Package {
    name: Spanned<String>,
    version: String,
    source: Option<String>,
    checksum: Option<String>,
    /// Each is `name`, `name version` or `name version (source)`.
    #[serde(default)]
    dependencies: Vec<String>,
    /// The replacement that `[replace]` specifies.
    replace: Option<String>,
}

/// A crate without a source is a workspace member, unless it is in `patched`. The lock file does
/// not record members' folders, so all get the lock file's folder.
pub fn read(input: &Input, patched: &HashSet<&str>) -> Result<Lock, Unreadable> {
    let file: File = input.toml()?;
    let entries: Vec<&Package> = file.root.iter().chain(file.package.iter().flatten()).collect();
    if entries.is_empty() {
        return Err(Unreadable::new("it lists no package"));
    }
    let mut lock = Lock::default();
    // None for the project's own crates.
    let mut answers: HashMap<String, Vec<Option<usize>>> = HashMap::new();
    let mut places = Vec::new();
    for entry in &entries {
        let name = entry.name.get_ref();
        let is_own = entry.source.is_none() && !patched.contains(name.as_str());
        let place = (!is_own).then(|| lock.add_named(entry.copy(input, &file.metadata)));
        for key in [name.clone(), format!("{name} {}", entry.version)] {
            let answers = answers.entry(key).or_default();
            answers.extend((answers.len() < lock::MAX_CANDIDATES).then_some(place));
        }
        places.push(place);
    }
    for (entry, place) in entries.iter().zip(places) {
        let mut edges = Vec::new();
        for wanted in entry.dependencies.iter().chain(&entry.replace) {
            let key = wanted.split(" (").next().unwrap_or(wanted);
            let name = key.split(' ').next().unwrap_or(key);
            let copies = match answers.get(key) {
                Some(places) => places.iter().flatten().copied().collect(),
                None => {
                    vec![lock.add_placeholder(package(name), "", input.at(entry.name.span().start))]
                }
            };
            edges.extend(copies.into_iter().map(|copy| edge(name, copy, Scope::Production)));
        }
        match place {
            Some(copy) => lock.copies[copy].dependencies = Some(edges),
            None => lock.members.push(Member {
                name: Some(entry.name.get_ref().clone()),
                dir: input.dir().to_owned(),
                dependencies: edges,
            }),
        }
    }
    Ok(lock)
}

impl Package {
    fn copy(&self, input: &Input, metadata: &BTreeMap<String, toml::Value>) -> Installed {
        let (name, source) = (self.name.get_ref(), self.source.as_deref().unwrap_or_default());
        let in_metadata =
            || metadata.get(&format!("checksum {name} {} ({source})", self.version))?.as_str();
        let checksum = self.checksum.as_deref().or_else(in_metadata).filter(|sum| *sum != "<none>");
        let version = lock::version(&Ecosystem::CratesIo, &self.version);
        Installed {
            origin: match source {
                "" => Origin::Path,
                _ if source.starts_with("git+") => Origin::Git,
                _ => Origin::Registry,
            },
            hashes: checksum.map(|sum| format!("sha256:{sum}")).into_iter().collect(),
            ..lock::installed(package(name), version, input.at(self.name.span().start))
        }
    }
}
