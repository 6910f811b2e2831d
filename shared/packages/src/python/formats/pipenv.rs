//! `Pipfile` and `Pipfile.lock`. The lock lists every package but no edges.

use std::borrow::Cow;
use std::collections::BTreeMap;

use domain::inventory::{Installed, Origin};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::value::RawValue;
use source::paths;

use super::poetry::{Constraint, OneOrMany};
use super::{Manifest, Section};
use crate::input::{Input, Unreadable};
use crate::layout::is_one_of;
use crate::lock::{self, Lock};
use crate::python::requirement::Requirement;
use crate::python::{names, package};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    version: String,
    hashes: Vec<String>,
    #[serde(alias = "hg", alias = "svn")]
    git: Option<String>,
    #[serde(alias = "path")]
    file: Option<String>,
}

pub fn read_lock(input: &Input) -> Result<Lock, Unreadable> {
    let categories: IndexMap<Cow<str>, BTreeMap<String, &RawValue>> = input.json()?;
    if categories.is_empty() {
        return Err(Unreadable::new("it has no sections"));
    }
    let mut lock = Lock::default();
    let mut known: BTreeMap<(String, String), usize> = BTreeMap::new();
    for (category, entries) in categories.iter().filter(|(category, _)| *category != "_meta") {
        let scope = names::scope_of_group(category);
        for (name, raw) in entries {
            let at = input.at_slice(raw.get());
            let entry: Entry = serde_json::from_str(raw.get()).map_err(|_| {
                input.error_in(raw.get(), format!("the entry at {at} has an unexpected shape"))
            })?;
            let source = entry.file.as_deref().map(Requirement::located);
            let folder = source
                .as_ref()
                .filter(|source| source.name.is_empty())
                .and_then(|source| source.path.as_ref());
            if let Some(dir) = folder.and_then(|path| paths::join(input.dir(), path)) {
                lock.members.push(lock::member(&dir, Some(name.clone())));
                continue;
            }
            let pin = Requirement::new(name, &entry.version);
            let copy = *known.entry((pin.name.clone(), pin.range.clone())).or_insert_with(|| {
                let origin = if entry.git.is_some() {
                    Origin::Git
                } else {
                    source.map_or(Origin::Registry, |source| source.origin)
                };
                let copy = lock::installed(package(name), pin.version(), at);
                lock.add(Installed { scope, origin, hashes: entry.hashes, ..copy })
            });
            lock.copies[copy].scope = scope.max(lock.copies[copy].scope);
            lock.register(&pin.name, copy);
        }
    }
    Ok(lock)
}

pub fn read_manifest(input: &Input) -> Result<Manifest, Unreadable> {
    let tables: BTreeMap<String, toml::Spanned<toml::Value>> = input.toml()?;
    let mut manifest = Manifest { describes_project: true, ..Manifest::default() };
    // Any table that is not a setting is a category of packages.
    for (category, table) in
        tables.into_iter().filter(|(name, _)| !is_one_of(name, "source requires scripts pipenv"))
    {
        let at = input.at(table.span().start);
        let entries: BTreeMap<String, OneOrMany<Constraint>> = table
            .into_inner()
            .try_into()
            .map_err(|_| Unreadable::new(format!("the table at {at} has an unexpected shape")))?;
        let section = Section::group(category.trim_end_matches("packages"));
        for (name, constraints) in &entries {
            constraints.as_slice().iter().for_each(|constraint| {
                manifest.add(constraint.requirement(name), &section, at.clone())
            });
        }
    }
    Ok(manifest)
}
