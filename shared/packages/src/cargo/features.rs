//! Which of a crate's dependencies its features turn on. A lock file lists some that none does.

use std::collections::{BTreeSet, HashMap};

use domain::inventory::{Dependency, Project};
use domain::{Ecosystem, Scope};
use source::published::{ReleaseDependency, ReleaseInfo};
use source::{Tree, paths};

use super::manifest::{self, Manifest};
use crate::files::Files;
use crate::input::Input;

type Features = BTreeSet<String>;

/// The enabled dependencies, each with the features requested from it.
pub fn active<'l>(
    release: &'l ReleaseInfo,
    asked: &Features,
) -> Vec<(&'l ReleaseDependency, Features)> {
    let (mut seen, mut enabled, mut passed) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
    let mut pending: Vec<&str> = asked.iter().map(String::as_str).collect();
    while let Some(item) = pending.pop() {
        if !seen.insert(item) {
            continue;
        } else if let Some((dependency, feature)) = item.split_once('/') {
            passed.push((dependency.trim_end_matches('?'), feature));
            // A feature of the dependency's name is turned on with it.
            let is_optional =
                release.requires.iter().any(|it| it.name == dependency && it.is_optional);
            enabled.insert(dependency);
            pending.extend(is_optional.then_some(dependency));
        } else if let Some(items) = release.features.get(item) {
            pending.extend(items.iter().map(String::as_str));
        } else {
            enabled.insert(item.trim_start_matches("dep:"));
        }
    }
    let built = release.requires.iter().filter(|it| !it.is_optional || enabled.contains(&*it.name));
    let with_features = |required: &'l ReleaseDependency| {
        let passed = passed.iter().filter(|it| it.0 == required.name).map(|it| it.1.to_owned());
        (required, required.features.iter().cloned().chain(passed).collect())
    };
    built.map(with_features).collect()
}

fn all_features(release: &ReleaseInfo) -> Features {
    let optional = release.requires.iter().map(|it| format!("dep:{}", it.name));
    release.features.keys().cloned().chain(optional).collect()
}

/// The features that the workspace members request from each package, with all their own features
/// on.
pub(crate) fn asked_by_members(tree: &Tree, project: &Project) -> HashMap<String, Features> {
    let files = Files::new(tree);
    let read = |dir: &str| manifest::read(&files.open(&files.find(dir, "Cargo.toml")?).ok()?).ok();
    let mut asked: HashMap<String, Features> = HashMap::new();
    for member in project.members.iter().filter(|_| project.ecosystem == Ecosystem::CratesIo) {
        let workspace = paths::ancestors(&member.dir)
            .find_map(|dir| read(dir).filter(|it| it.workspace.is_some()));
        let Some(release) = read(&member.dir).map(|it| release(&it, workspace.as_ref())) else {
            continue;
        };
        for (required, features) in active(&release, &all_features(&release)) {
            asked.entry(required.package().to_owned()).or_default().extend(features);
        }
    }
    asked
}

fn release(manifest: &Manifest, workspace: Option<&Manifest>) -> ReleaseInfo {
    let shipped = manifest.declared.iter().filter(|it| it.scope == Scope::Production);
    let requires = shipped.map(|declared| {
        let inherited = workspace.and_then(|it| it.workspace.as_ref()?.get(&declared.key));
        let sources =
            inherited.filter(|_| declared.source.workspace).into_iter().chain([&declared.source]);
        let mut features: Vec<String> =
            sources.clone().flat_map(|it| it.features.clone()).collect();
        let is_default =
            sources.clone().next().is_some_and(|it| it.default_features != Some(false))
                || declared.source.default_features == Some(true);
        features.extend(is_default.then(|| "default".to_owned()));
        ReleaseDependency {
            name: declared.key.clone(),
            package: sources.clone().find_map(|it| it.package.clone()),
            is_optional: declared.source.optional,
            range: String::new(),
            features,
        }
    });
    ReleaseInfo {
        requires: requires.collect(),
        features: manifest.features.clone(),
        ..ReleaseInfo::default()
    }
}

/// Which of these copies are compiled in. The copies must include every dependant of each.
/// `text_of` gives a copy's `Cargo.toml`; without one, all its locked dependencies count.
pub fn built_in(
    tree: &Tree,
    project: &Project,
    copies: &BTreeSet<usize>,
    text_of: impl Fn(usize) -> Option<String>,
) -> BTreeSet<usize> {
    let read = |copy| manifest::read(&Input::new("Cargo.toml", text_of(copy)?)).ok();
    let releases: HashMap<usize, ReleaseInfo> =
        copies.iter().filter_map(|it| Some((*it, release(&read(*it)?, None)))).collect();
    let everything = |copy: usize| releases.get(&copy).map(all_features).unwrap_or_default();
    let name_of = |edge: &Dependency| project.copies[edge.copy].package.name();
    let is_among = |edge: &&Dependency| copies.contains(&edge.copy);

    let by_members = asked_by_members(tree, project);
    let direct = project.direct().filter(is_among).filter(|it| it.scope == Scope::Production);
    let mut pending: Vec<(usize, Features)> = direct
        .map(|it| {
            (it.copy, by_members.get(name_of(it)).cloned().unwrap_or_else(|| everything(it.copy)))
        })
        .collect();
    // Nothing depends on these, so any of their features may be enabled.
    let led_to = project.copies.iter().flat_map(|it| it.dependencies.iter().flatten());
    let led_to: BTreeSet<usize> = led_to.chain(project.direct()).map(|it| it.copy).collect();
    pending.extend(copies.difference(&led_to).map(|it| (*it, everything(*it))));

    let mut asked: HashMap<usize, Features> = HashMap::new();
    while let Some((copy, features)) = pending.pop() {
        if asked.get(&copy).is_some_and(|known| features.is_subset(known)) {
            continue;
        }
        let all = asked.entry(copy).or_default();
        all.extend(features);
        let Some(edges) = &project.copies[copy].dependencies else { return copies.clone() };
        let release = releases.get(&copy);
        let active = release.map(|it| active(it, all)).unwrap_or_default();
        for edge in edges.iter().filter(is_among) {
            let is_it = |it: &ReleaseDependency| it.package() == name_of(edge);
            if release.is_none_or(|it| !it.requires.iter().any(is_it)) {
                pending.push((edge.copy, everything(edge.copy)));
            }
            pending
                .extend(active.iter().filter(|it| is_it(it.0)).map(|it| (edge.copy, it.1.clone())));
        }
    }
    asked.into_keys().collect()
}
