//! `pylock.toml` (PEP 751). Its edges are optional and may be partial, so they are not used.

use std::collections::BTreeMap;

use domain::Scope;
use domain::inventory::{Installed, Origin, Version};
use serde::Deserialize;
use serde::de::IgnoredAny;
use source::paths;
use toml::Spanned;

use crate::input::{Input, Unreadable};
use crate::lock::{self, Lock};
use crate::python::{names, package};

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct File {
    lock_version: String,
    #[serde(default)]
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: Spanned<String>,
    version: Option<String>,
    #[serde(default)]
    marker: String,
    vcs: Option<IgnoredAny>,
    directory: Option<Place>,
    archive: Option<Place>,
    sdist: Option<Place>,
    #[serde(default)]
    wheels: Vec<Place>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Place {
    path: Option<String>,
    hashes: BTreeMap<String, String>,
}

pub fn read(input: &Input) -> Result<Lock, Unreadable> {
    let file: File = input.toml()?;
    if file.lock_version.split('.').next() != Some("1") {
        return Err(Unreadable::new("its lock-version is not 1"));
    }
    let most = names::scope_of_lock(&input.path);
    let mut lock = Lock::default();
    for entry in &file.packages {
        let name = entry.name.get_ref();
        if let Some(dir) = entry
            .directory
            .as_ref()
            .and_then(|place| paths::join(input.dir(), place.path.as_ref()?))
        {
            lock.members.push(lock::member(&dir, Some(name.clone())));
            continue;
        }
        let hashes = entry
            .sdist
            .iter()
            .chain(&entry.wheels)
            .chain(&entry.archive)
            .flat_map(|place| &place.hashes);
        let version = entry.version.clone().map_or_else(|| lock::unresolved(""), Version::Resolved);
        lock.add_named(Installed {
            scope: most.min(scope_of(&entry.marker)),
            origin: match entry {
                Package { vcs: Some(_), .. } => Origin::Git,
                Package { directory: Some(_), .. }
                | Package { archive: Some(Place { path: Some(_), .. }), .. } => Origin::Path,
                Package { archive: Some(_), .. } => Origin::Url,
                _ => Origin::Registry,
            },
            hashes: hashes.map(|(algorithm, digest)| format!("{algorithm}:{digest}")).collect(),
            ..lock::installed(package(name), version, input.at(entry.name.span().start))
        });
    }
    Ok(lock)
}

/// Development only if every alternative asks for a development group or extra.
fn scope_of(marker: &str) -> Scope {
    let is_development = |alternative: &str| {
        let parts: Vec<&str> = alternative.split(['"', '\'']).collect();
        parts.windows(2).any(|pair| match pair[1].split_whitespace().collect::<Vec<_>>()[..] {
            ["in", list, ..] if list.starts_with("dependency_groups") => {
                names::scope_of_group(pair[0]) == Scope::Development
            }
            ["in", list, ..] if list.starts_with("extras") => {
                names::scope_of_name(pair[0]) == Scope::Development
            }
            _ => false,
        })
    };
    lock::development_if(marker.split(" or ").all(is_development))
}
