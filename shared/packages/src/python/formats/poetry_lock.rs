//! `poetry.lock`.

use std::collections::BTreeMap;

use domain::Scope;
use domain::inventory::{Installed, Origin, Version};
use serde::Deserialize;
use source::paths;
use toml::Spanned;

use super::poetry::{Constraint, OneOrMany};
use crate::input::{Input, Unreadable};
use crate::lock::{self, Lock, edge};
use crate::python::requirement::normalise;
use crate::python::{names, package};

#[derive(Deserialize)]
struct File {
    package: Vec<Package>,
    #[serde(default)]
    metadata: Metadata,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    files: BTreeMap<String, Vec<Archive>>,
}

#[derive(Deserialize)]
struct Package {
    name: Spanned<String>,
    version: String,
    /// A `category` until Poetry 1.5, `groups` from Poetry 2.
    #[serde(alias = "category")]
    groups: Option<OneOrMany<String>>,
    #[serde(default)]
    files: Vec<Archive>,
    #[serde(default)]
    dependencies: BTreeMap<String, OneOrMany<Constraint>>,
    #[serde(default)]
    source: Source,
}

#[derive(Deserialize)]
struct Archive {
    hash: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Source {
    r#type: String,
    url: String,
}

pub fn read(input: &Input) -> Result<Lock, Unreadable> {
    let file: File = input.toml()?;
    let archives: BTreeMap<String, _> =
        file.metadata.files.iter().map(|(name, files)| (normalise(name), files)).collect();
    let mut lock = Lock::default();
    let mut own = std::collections::HashSet::new();
    let mut places = Vec::new();
    for entry in &file.package {
        let name = normalise(entry.name.get_ref());
        if let Some(dir) = paths::join(input.dir(), &entry.source.url)
            .filter(|_| entry.source.r#type == "directory")
        {
            own.insert(name);
            places.push(Ok(dir));
            continue;
        }
        let files = entry.files.iter().chain(archives.get(&name).into_iter().copied().flatten());
        let copy = lock.add(Installed {
            scope: entry.mark(),
            origin: match entry.source.r#type.as_str() {
                "git" | "hg" => Origin::Git,
                "url" => Origin::Url,
                "directory" | "file" => Origin::Path,
                _ => Origin::Registry,
            },
            hashes: files.filter_map(|archive| archive.hash.clone()).collect(),
            ..lock::installed(
                package(&name),
                Version::Resolved(entry.version.clone()),
                input.at(entry.name.span().start),
            )
        });
        lock.register(&name, copy);
        places.push(Err(copy));
    }

    for (entry, place) in file.package.iter().zip(places) {
        let scope = if place.is_ok() { entry.mark() } else { Scope::Production };
        let mut edges = Vec::new();
        for (name, constraints) in &entry.dependencies {
            for constraint in constraints.as_slice() {
                let wanted = constraint.requirement(name);
                let mut copies = lock.matching(&wanted.name, &wanted.range);
                let may_lack = constraint.is_conditional()
                    || own.contains(&wanted.name)
                    || names::is_installer(&wanted.name);
                if copies.is_empty() && !may_lack {
                    copies.push(lock.add_placeholder(
                        package(name),
                        &wanted.range,
                        input.at(entry.name.span().start),
                    ));
                }
                let asked = Some(lock::unresolved(&wanted.range));
                edges.extend(
                    copies
                        .into_iter()
                        .map(|copy| edge(&wanted.name, copy, scope).asking(asked.clone())),
                );
            }
        }
        match place {
            Ok(dir) => lock.members.push(domain::inventory::Member {
                name: Some(entry.name.get_ref().clone()),
                dir,
                dependencies: edges,
            }),
            Err(copy) => lock.copies[copy].dependencies = Some(edges),
        }
    }
    Ok(lock)
}

impl Package {
    fn mark(&self) -> Scope {
        let groups = self.groups.iter().flat_map(OneOrMany::as_slice);
        groups.map(|group| names::scope_of_group(group)).max().unwrap_or(Scope::Production)
    }
}
