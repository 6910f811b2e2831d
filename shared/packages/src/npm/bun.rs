//! `bun.lock`. A key such as `a/b` is the `b` that is installed inside `a`.

use std::collections::{BTreeMap, HashMap, HashSet};

use domain::Scope;
use domain::inventory::{Dependency, FileLine, Installed, Member, Origin};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::value::RawValue;
use source::paths;

use super::package;
use super::spec::{self, Spec};
use crate::input::{Input, Key, Unreadable};
use crate::lock::{self, Lock, edge};

type Ranges = BTreeMap<String, String>;

#[derive(Deserialize)]
struct File<'a> {
    workspaces: BTreeMap<String, Needs>,
    /// Each is `name@resolution` followed, depending on its origin, by a URL, dependencies and a
    /// hash.
    #[serde(borrow, default)]
    packages: IndexMap<Key<'a>, Vec<&'a RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Needs {
    name: Option<String>,
    dependencies: Ranges,
    dev_dependencies: Ranges,
    optional_dependencies: Ranges,
    peer_dependencies: Ranges,
}

pub fn read(input: &Input) -> Result<Lock, Unreadable> {
    let mut text = input.text.clone();
    json_strip_comments::strip(&mut text).map_err(|_| Unreadable::new("it is not valid JSON"))?;
    let input = &Input::new(&input.path, text);
    let file: File = input.json()?;

    let mut lock = Lock::default();
    // None for the project's own packages.
    let mut copies: HashMap<&str, Option<usize>> = HashMap::new();
    let mut pending = Vec::new();
    for (Key(key), fields) in &file.packages {
        let at = input.at_slice(key);
        super::check_path(key, &at)?;
        let invalid = || input.error_at(&at, format!("the entry at {at} has an unexpected shape"));
        let texts: Vec<String> =
            fields.iter().filter_map(|raw| serde_json::from_str(raw.get()).ok()).collect();
        let (name, resolution) = spec::split_name(texts.first().ok_or_else(invalid)?);
        let resolution = resolution.ok_or_else(invalid)?;
        if resolution.starts_with("workspace:") || resolution.starts_with("root:") {
            copies.insert(key, None);
            continue;
        }
        let spec = Spec::parse(name, resolution);
        let hashes = texts
            .iter()
            .skip(1)
            .filter(|text| text.starts_with("sha") && spec.origin == Origin::Registry);
        let copy = lock.add(Installed {
            origin: spec.origin,
            files_at: paths::join(input.dir(), spec.path).filter(|_| !spec.path.is_empty()),
            hashes: hashes.cloned().collect(),
            ..lock::installed(package(name), spec::locked_version(spec.range), at.clone())
        });
        copies.insert(key, Some(copy));
        let needs = fields
            .iter()
            .find(|raw| raw.get().starts_with('{'))
            .map(|raw| serde_json::from_str(raw.get()));
        pending.push((
            copy,
            key,
            at.clone(),
            needs.transpose().map_err(|_| invalid())?.unwrap_or_default(),
        ));
    }
    for (copy, key, at, needs) in pending {
        let needs = Needs { dev_dependencies: Ranges::new(), ..needs };
        lock.copies[copy].dependencies = Some(edges(key, &needs, &at, &copies, &mut lock));
    }
    for (path, needs) in &file.workspaces {
        let key = needs.name.as_deref().filter(|_| !path.is_empty()).unwrap_or_default();
        super::check_path(key, &input.whole())?;
        let dependencies = edges(key, needs, &input.whole(), &copies, &mut lock);
        let dir = paths::join(input.dir(), path).unwrap_or_else(|| input.dir().to_owned());
        lock.members.push(Member { name: needs.name.clone(), dir, dependencies });
    }
    Ok(lock)
}

fn edges(
    key: &str,
    needs: &Needs,
    at: &FileLine,
    copies: &HashMap<&str, Option<usize>>,
    lock: &mut Lock,
) -> Vec<Dependency> {
    // `@scope` alone is not a package that anything lies in.
    let places: Vec<&str> =
        paths::ancestors(key).filter(|place| !paths::file_name(place).starts_with('@')).collect();
    let mut seen = HashSet::new();
    let mut edges = Vec::new();
    for (ranges, scope, required) in [
        (&needs.optional_dependencies, Scope::Production, false),
        (&needs.dependencies, Scope::Production, true),
        (&needs.peer_dependencies, Scope::Production, false),
        (&needs.dev_dependencies, Scope::Development, false),
    ] {
        for (name, range) in ranges.iter().filter(|(name, _)| seen.insert(*name)) {
            let found = places
                .iter()
                .find_map(|place| copies.get(format!("{place}/{name}").trim_start_matches('/')));
            let copy = found.copied().unwrap_or_else(|| {
                let spec = Spec::parse(name, range);
                (required && spec.origin != Origin::Path)
                    .then(|| lock.add_placeholder(package(spec.name), spec.range, at.clone()))
            });
            edges.extend(copy.map(|copy| edge(name, copy, scope)));
        }
    }
    edges
}
