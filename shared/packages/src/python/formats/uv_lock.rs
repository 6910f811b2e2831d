//! `uv.lock`.

use std::collections::{BTreeMap, HashSet};

use domain::Scope;
use domain::inventory::{Dependency, Installed, Member, Origin, Version};
use serde::Deserialize;
use source::paths;
use toml::Spanned;

use crate::input::{Input, Unreadable};
use crate::lock::{self, Lock, edge};
use crate::python::requirement::normalise;
use crate::python::{names, package};

#[derive(Deserialize)]
struct File {
    version: u32,
    #[serde(default, alias = "distribution")]
    package: Vec<Package>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Package {
    name: Spanned<String>,
    version: Option<String>,
    #[serde(default)]
    source: Source,
    #[serde(default)]
    dependencies: Vec<Reference>,
    #[serde(default)]
    optional_dependencies: BTreeMap<String, Vec<Reference>>,
    #[serde(default, alias = "dependency-groups")]
    dev_dependencies: BTreeMap<String, Vec<Reference>>,
    sdist: Option<Archive>,
    #[serde(default)]
    wheels: Vec<Archive>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Source {
    git: Option<String>,
    url: Option<String>,
    path: Option<String>,
    #[serde(alias = "editable", alias = "virtual")]
    directory: Option<String>,
}

/// It has a version only where the lock holds several.
#[derive(Deserialize)]
struct Reference {
    name: String,
    version: Option<String>,
    #[serde(default)]
    extra: Vec<String>,
}

#[derive(Deserialize)]
struct Archive {
    hash: Option<String>,
}

pub fn read(input: &Input) -> Result<Lock, Unreadable> {
    let file: File = input.toml()?;
    if file.version != 1 {
        return Err(Unreadable::new(format!(
            "version {} of this format is not known",
            file.version
        )));
    }
    let mut lock = Lock::default();
    let mut own = HashSet::new();
    let mut places = Vec::new();
    for entry in &file.package {
        let name = normalise(entry.name.get_ref());
        match entry.source.directory.as_ref().and_then(|dir| paths::join(input.dir(), dir)) {
            Some(dir) => {
                own.insert(name);
                places.push(Ok(dir));
            }
            None => {
                let copy = lock.add(entry.copy(input));
                lock.register(&name, copy);
                places.push(Err(copy));
            }
        }
    }

    let shipped_extras = shipped_extras(&file.package, &own);
    for (entry, place) in file.package.iter().zip(places) {
        let name = normalise(entry.name.get_ref());
        let extras = entry.optional_dependencies.iter().map(|(extra, list)| {
            let asked = shipped_extras.contains(&(name.clone(), normalise(extra)));
            let scope =
                if place.is_ok() { names::scope_of_name(extra) } else { Scope::Development };
            (list, scope.max(lock::development_if(!asked)))
        });
        let groups =
            entry.dev_dependencies.iter().map(|(group, list)| (list, names::scope_of_group(group)));
        let mut edges: Vec<Dependency> = Vec::new();
        for (list, scope) in
            [(&entry.dependencies, Scope::Production)].into_iter().chain(extras).chain(groups)
        {
            for wanted in list {
                let name = normalise(&wanted.name);
                let range = wanted
                    .version
                    .as_ref()
                    .map(|version| format!("=={version}"))
                    .unwrap_or_default();
                let mut copies = lock.matching(&name, &range);
                if copies.is_empty() && !own.contains(&name) {
                    copies.push(lock.add_placeholder(
                        package(&name),
                        &range,
                        input.at(entry.name.span().start),
                    ));
                }
                edges.extend(copies.into_iter().map(|copy| edge(&name, copy, scope)));
            }
        }
        match place {
            Ok(dir) => lock.members.push(Member { name: Some(name), dir, dependencies: edges }),
            Err(copy) => lock.copies[copy].dependencies = Some(edges),
        }
    }
    Ok(lock)
}

/// The extras, by package, that anything but the project's own development lists asks for.
fn shipped_extras(packages: &[Package], own: &HashSet<String>) -> HashSet<(String, String)> {
    let mut asked = HashSet::new();
    for entry in packages {
        let is_own = own.contains(&normalise(entry.name.get_ref()));
        let extras = (entry.optional_dependencies.iter())
            .filter(|(extra, _)| !is_own || names::scope_of_name(extra) == Scope::Production);
        let groups = entry
            .dev_dependencies
            .iter()
            .filter(|(group, _)| names::scope_of_group(group) == Scope::Production);
        for wanted in extras.chain(groups).flat_map(|(_, list)| list).chain(&entry.dependencies) {
            asked.extend(
                wanted.extra.iter().map(|extra| (normalise(&wanted.name), normalise(extra))),
            );
        }
    }
    asked
}

impl Package {
    fn copy(&self, input: &Input) -> Installed {
        let version = self.version.clone().map_or_else(|| lock::unresolved(""), Version::Resolved);
        Installed {
            origin: match &self.source {
                Source { git: Some(_), .. } => Origin::Git,
                Source { url: Some(_), .. } => Origin::Url,
                Source { path: Some(_), .. } | Source { directory: Some(_), .. } => Origin::Path,
                _ => Origin::Registry,
            },
            hashes: self
                .sdist
                .iter()
                .chain(&self.wheels)
                .filter_map(|archive| archive.hash.clone())
                .collect(),
            ..lock::installed(
                package(self.name.get_ref()),
                version,
                input.at(self.name.span().start),
            )
        }
    }
}
