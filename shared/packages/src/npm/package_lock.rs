//! `package-lock.json` and `npm-shrinkwrap.json`, versions 1 to 3.
//!
//! Both layouts describe folders, so edges are found as Node finds a module: in the nearest
//! `node_modules` above.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use domain::Scope;
use domain::inventory::{Dependency, FileLine, Installed, Origin};
use indexmap::IndexMap;
use serde::Deserialize;
use source::paths;

use super::package;
use super::package_json::Specs;
use super::spec::{self, Spec};
use crate::input::{Input, Key, Unreadable, object};
use crate::lock::{self, Lock, edge};

const NEWEST_VERSION: u32 = 3;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File<'a> {
    lockfile_version: Option<u32>,
    #[serde(borrow)]
    packages: Option<IndexMap<Key<'a>, Folder<'a>>>,
    #[serde(borrow)]
    dependencies: Option<IndexMap<Key<'a>, Nested<'a>>>,
}

/// An entry of versions 2 and 3.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Folder<'a> {
    name: Option<String>,
    version: String,
    resolved: Address,
    integrity: Option<String>,
    link: bool,
    dev: bool,
    #[serde(borrow, deserialize_with = "object")]
    dependencies: Specs<'a>,
    #[serde(borrow, deserialize_with = "object")]
    dev_dependencies: Specs<'a>,
    #[serde(borrow, deserialize_with = "object")]
    optional_dependencies: Specs<'a>,
    #[serde(borrow, deserialize_with = "object")]
    peer_dependencies: Specs<'a>,
}

/// An entry of version 1.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Nested<'a> {
    version: String,
    resolved: Address,
    integrity: Option<String>,
    dev: bool,
    #[serde(borrow, deserialize_with = "object")]
    requires: Specs<'a>,
    #[serde(borrow, deserialize_with = "object")]
    dependencies: IndexMap<Key<'a>, Nested<'a>>,
}

/// Some releases of npm wrote `false` for an unknown address.
#[derive(Default, Deserialize)]
#[serde(from = "serde_json::Value")]
struct Address(String);

impl From<serde_json::Value> for Address {
    fn from(value: serde_json::Value) -> Self {
        Self(value.as_str().unwrap_or_default().to_owned())
    }
}

type Folders<'a> = BTreeMap<Cow<'a, str>, (FileLine, Folder<'a>)>;

pub fn read(input: &Input) -> Result<Lock, Unreadable> {
    let file: File = input.json()?;
    let mut folders = Folders::new();
    match (file.lockfile_version, file.packages, file.dependencies) {
        (Some(version), ..) if version > NEWEST_VERSION => {
            return Err(Unreadable::new(format!("lockfileVersion {version} is not known")));
        }
        (_, Some(packages), nested) if !packages.is_empty() || nested.is_none() => {
            for (Key(path), folder) in packages {
                let at = input.at_slice(&path);
                folders.insert(path, (at, folder));
            }
        }
        (_, _, Some(nested)) => flatten(input, "", nested, &mut folders),
        (Some(_), ..) => {}
        (None, ..) => {
            return Err(Unreadable::new("it has neither a lockfileVersion nor packages"));
        }
    }
    folders.iter().try_for_each(|(path, (at, _))| super::check_path(path, at))?;
    Ok(link(input, &folders))
}

/// Rewrites version 1 as folders. The JSON parser has bounded the depth.
fn flatten<'a>(
    input: &Input,
    above: &str,
    entries: IndexMap<Key<'a>, Nested<'a>>,
    folders: &mut Folders<'a>,
) {
    for (Key(key), entry) in entries {
        let path = module_path(above, &key);
        let spec = Spec::parse(&key, &entry.version);
        let from_registry = spec.origin == Origin::Registry;
        let folder = Folder {
            name: Some(spec.name.to_owned()),
            version: spec.range.to_owned(),
            resolved: if from_registry { entry.resolved } else { Address(entry.version.clone()) },
            integrity: entry.integrity,
            dev: entry.dev,
            dependencies: entry.requires,
            ..Folder::default()
        };
        flatten(input, &path, entry.dependencies, folders);
        folders.insert(path.into(), (input.at_slice(&key), folder));
    }
}

fn link(input: &Input, folders: &Folders) -> Lock {
    let mut lock = Lock::default();
    // None for the project's own packages.
    let mut copies: HashMap<&str, Option<usize>> = HashMap::new();
    for (path, (at, folder)) in folders.iter().filter(|(_, (_, folder))| !folder.link) {
        let is_own = installed_name(path).is_none() && paths::join(input.dir(), path).is_some();
        copies.insert(path, (!is_own).then(|| lock.add(copy(input, path, at, folder))));
    }
    for (path, (at, folder)) in folders.iter().filter(|(_, (_, folder))| folder.link) {
        let target = copies.get(folder.resolved.0.as_str()).copied().unwrap_or_else(|| {
            let copy = copy(input, path, at, folder);
            Some(lock.add(Installed { origin: Origin::Path, ..copy }))
        });
        copies.insert(path, target);
    }

    for (path, (at, folder)) in folders {
        let copy = copies.get(&**path).copied().flatten();
        if let (Some(name), Some(copy)) = (path.strip_prefix("node_modules/"), copy) {
            lock.register(name, copy);
        }
        if folder.link {
            continue;
        }
        let edges = edges(path, at, folder, &copies, &mut lock);
        if let Some(copy) = copy {
            lock.copies[copy].dependencies = Some(edges);
        } else if let Some(dir) = paths::join(input.dir(), path) {
            let name = folder
                .name
                .clone()
                .or_else(|| (!path.is_empty()).then(|| paths::file_name(path).to_owned()));
            lock.members.push(domain::inventory::Member { name, dir, dependencies: edges });
        }
    }
    lock
}

fn copy(input: &Input, path: &str, at: &FileLine, folder: &Folder) -> Installed {
    let installed_name = installed_name(path);
    let name = folder.name.as_deref().or(installed_name).unwrap_or(paths::file_name(path));
    let address = &folder.resolved.0;
    let origin = if installed_name.is_some() { spec::origin(address) } else { Origin::Path };
    let place = if origin == Origin::Path { Spec::parse(name, address).path } else { path };
    Installed {
        scope: lock::development_if(folder.dev),
        origin,
        files_at: paths::join(input.dir(), place).filter(|_| !place.is_empty()),
        hashes: spec::hashes(folder.integrity.as_deref().unwrap_or_default()),
        ..lock::installed(package(name), spec::locked_version(&folder.version), at.clone())
    }
}

fn edges(
    path: &str,
    at: &FileLine,
    folder: &Folder,
    copies: &HashMap<&str, Option<usize>>,
    lock: &mut Lock,
) -> Vec<Dependency> {
    let is_own = copies.get(path) == Some(&None);
    let mut sections = vec![
        (&folder.dependencies, Scope::Production, true),
        (&folder.optional_dependencies, Scope::Production, false),
        (&folder.peer_dependencies, Scope::Production, false),
    ];
    if is_own {
        sections.push((&folder.dev_dependencies, Scope::Development, true));
    }
    let mut edges = Vec::new();
    for (specs, scope, required) in sections {
        for (key @ Key(name), value) in specs {
            let found =
                paths::ancestors(path).find_map(|dir| copies.get(module_path(dir, name).as_str()));
            let copy = match found {
                Some(copy) => *copy,
                None if required && !folder.optional_dependencies.contains_key(key) => {
                    let spec = Spec::parse(name, value.as_deref().unwrap_or_default());
                    let copy = lock.add_placeholder(package(spec.name), spec.range, at.clone());
                    lock.copies[copy].origin = spec.origin;
                    Some(copy)
                }
                None => None,
            };
            let asked = value.as_deref().and_then(|value| super::asked(name, value));
            edges.extend(copy.map(|copy| edge(name, copy, scope).asking(asked)));
        }
    }
    edges
}

fn module_path(dir: &str, name: &str) -> String {
    if dir.is_empty() {
        format!("node_modules/{name}")
    } else {
        format!("{dir}/node_modules/{name}")
    }
}

fn installed_name(path: &str) -> Option<&str> {
    let nested = path.rsplit_once("/node_modules/").map(|(_, name)| name);
    nested.or_else(|| path.strip_prefix("node_modules/"))
}
