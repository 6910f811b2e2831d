//! `pdm.lock`. A package has one entry of its own and one for each set of extras.

use std::collections::{BTreeMap, HashMap, HashSet};

use domain::Scope;
use domain::inventory::{Installed, Origin, Version};
use serde::Deserialize;
use source::paths;
use toml::Spanned;

use crate::input::{Input, Unreadable};
use crate::lock::{self, Lock, edge};
use crate::python::requirement::{Requirement, normalise};
use crate::python::{names, package};

#[derive(Deserialize)]
struct File {
    /// A file without it is not PDM's.
    #[serde(rename = "metadata")]
    _metadata: BTreeMap<String, serde::de::IgnoredAny>,
    #[serde(default)]
    package: Vec<Package>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Archive {
    hash: String,
}

#[derive(Deserialize)]
struct Package {
    name: Spanned<String>,
    version: Option<String>,
    #[serde(default)]
    groups: Vec<String>,
    #[serde(default)]
    dependencies: Vec<String>,
    #[serde(default)]
    files: Vec<Archive>,
    git: Option<String>,
    url: Option<String>,
    path: Option<String>,
}

pub fn read(input: &Input) -> Result<Lock, Unreadable> {
    let file: File = input.toml()?;
    let mut lock = Lock::default();
    let mut releases = HashMap::new();
    let mut own = HashSet::new();
    let mut places = Vec::new();
    for entry in &file.package {
        let name = normalise(entry.name.get_ref());
        let scope = entry
            .groups
            .iter()
            .map(|group| names::scope_of_group(group))
            .max()
            .unwrap_or(Scope::Production);
        let folder = entry.path.as_ref().filter(|path| Requirement::located(path).name.is_empty());
        if let Some(dir) = folder.and_then(|path| paths::join(input.dir(), path)) {
            places.push((Err(lock.members.len()), scope));
            lock.members.push(lock::member(&dir, Some(name.clone())));
            own.insert(name);
            continue;
        }
        let copy = *releases
            .entry((name, &entry.version))
            .or_insert_with(|| lock.add_named(Installed { scope, ..entry.copy(input) }));
        lock.copies[copy].scope = scope.max(lock.copies[copy].scope);
        places.push((Ok(copy), Scope::Production));
    }
    for (entry, (place, scope)) in file.package.iter().zip(places) {
        let at = input.at(entry.name.span().start);
        let mut edges = Vec::new();
        for text in &entry.dependencies {
            let wanted = Requirement::parse(text.trim_start_matches("-e ")).ok_or_else(|| {
                input.error_at(&at, format!("a dependency of the entry at {at} cannot be read"))
            })?;
            let mut copies = lock.matching(&wanted.name, &wanted.range);
            let may_lack = !wanted.marker.is_empty()
                || wanted.name.is_empty()
                || own.contains(&wanted.name)
                || names::is_installer(&wanted.name);
            if copies.is_empty() && !may_lack {
                copies.push(lock.add_placeholder(package(&wanted.name), &wanted.range, at.clone()));
            }
            edges.extend(
                copies
                    .into_iter()
                    .filter(|&copy| Ok(copy) != place)
                    .map(|copy| edge(&wanted.name, copy, scope)),
            );
        }
        match place {
            Ok(copy) => lock.copies[copy].dependencies.get_or_insert_default().extend(edges),
            Err(member) => lock.members[member].dependencies.extend(edges),
        }
    }
    Ok(lock)
}

impl Package {
    fn copy(&self, input: &Input) -> Installed {
        let version = self.version.clone().map_or_else(|| lock::unresolved(""), Version::Resolved);
        Installed {
            origin: match self {
                Self { git: Some(_), .. } => Origin::Git,
                Self { url: Some(_), .. } => Origin::Url,
                Self { path: Some(_), .. } => Origin::Path,
                _ => Origin::Registry,
            },
            hashes: self.files.iter().map(|archive| archive.hash.clone()).collect(),
            ..lock::installed(
                package(self.name.get_ref()),
                version,
                input.at(self.name.span().start),
            )
        }
    }
}
