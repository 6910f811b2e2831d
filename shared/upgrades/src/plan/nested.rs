//! Planning for npm and Cargo, which can install several versions of a package.
//!
//! Their tools update a package to the newest release in its range. So each way from the project to
//! a flawed copy is repaired as far down as a range allows, and a manifest changes only if no range
//! does.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use domain::inventory::{Dependency, Origin, Project, Version};
use domain::untrusted::listing;
use domain::upgrade::{AlertPlan, NoUpgrade, VersionChange};
use domain::{Ecosystem, PackageId, Scope};
use packages::version::allows;
use source::Tree;
use source::published::ReleaseInfo;

use super::goal::Wanted;
use crate::Catalog;
use crate::apply::{cargo, ranges};
use crate::catalog::is_later;

pub(super) struct Nested<'a> {
    catalog: &'a Catalog,
    project: &'a Project,
    /// For each copy, the copies that require it.
    dependants: Vec<Vec<usize>>,
    /// npm's overrides by package.
    pub overrides: BTreeMap<String, Option<String>>,
    /// The Cargo features that the project asks of each crate.
    pub features: BTreeMap<String, BTreeSet<String>>,
}

/// The search below one direct dependency.
struct Search<'a> {
    nested: &'a Nested<'a>,
    wanted: Wanted<'a>,
    /// The copies from which a flawed one is required, and the flawed ones.
    leading: BTreeSet<usize>,
    clean: RefCell<HashMap<(PackageId, String), Result<bool, NoUpgrade>>>,
    repaired: RefCell<HashMap<(usize, String), AlertPlan>>,
}

impl<'a> Nested<'a> {
    pub fn new(catalog: &'a Catalog, tree: &Tree, project: &'a Project) -> Self {
        let mut dependants = vec![Vec::new(); project.copies.len()];
        for (index, copy) in project.copies.iter().enumerate() {
            copy.dependencies.iter().flatten().for_each(|edge| dependants[edge.copy].push(index));
        }
        let overrides = packages::npm_overrides(tree, project).into_iter().collect();
        Self { catalog, project, dependants, overrides, features: cargo::features(tree, project) }
    }

    pub fn resolve(&self, wanted: &Wanted) -> AlertPlan {
        let leading: Vec<_> = wanted.goals.iter().map(|goal| self.leading_to(goal.copy)).collect();
        let (mut changes, mut unmet) = (Vec::new(), vec![true; leading.len()]);
        for edge in self.project.direct() {
            // Development tools may keep their own copy of a package that also ships.
            let is_below = |index: &usize| {
                let (goal, copies) = (wanted.goals[*index], &self.project.copies);
                leading[*index].contains(&edge.copy)
                    && (edge.scope == Scope::Production
                        || copies[goal.copy].scope == Scope::Development
                        || goal.loaded.contains(&copies[edge.copy].label()))
            };
            let below: Vec<usize> = (0..leading.len()).filter(is_below).collect();
            below.iter().for_each(|index| unmet[*index] = false);
            let goals: Vec<_> = below.iter().map(|index| wanted.goals[*index]).collect();
            let search = Search {
                nested: self,
                wanted: Wanted { goals: &goals, ..*wanted },
                leading: below.iter().flat_map(|index| &leading[*index]).copied().collect(),
                clean: RefCell::default(),
                repaired: RefCell::default(),
            };
            merge(&mut changes, search.repair_direct(edge)?);
        }
        match unmet.contains(&true) {
            true => Err(NoUpgrade::Unknown("it is not known what requires it".to_owned())),
            false => Ok(changes),
        }
    }

    fn leading_to(&self, copy: usize) -> HashSet<usize> {
        let (mut found, mut pending) = (HashSet::from([copy]), vec![copy]);
        while let Some(next) = pending.pop() {
            pending.extend(self.dependants[next].iter().filter(|it| found.insert(**it)));
        }
        found
    }

    fn admits(&self, range: &str, version: &str) -> bool {
        range == "latest" || allows(&self.project.ecosystem, range, version) == Some(true)
    }

    /// What the package manager picks.
    fn newest(&self, package: &PackageId, range: &str) -> Result<Option<ReleaseInfo>, NoUpgrade> {
        let listed = self.catalog.listing(package)?;
        let fitting = listed.iter().rev().filter(|it| self.admits(range, &it.version));
        Ok(fitting.clone().find(|it| !it.is_avoided).or(fitting.clone().next()).cloned())
    }

    fn declared(&self, edge: &Dependency) -> Option<String> {
        Some(match edge.asked.as_ref()? {
            Version::Resolved(pin) => format!("={pin}"),
            Version::Unresolved { declared, .. } => declared.clone(),
        })
    }

    /// Each package that a release requires from a registry, with its range.
    fn requirements(&self, release: &ReleaseInfo) -> Vec<(PackageId, String, bool)> {
        let ecosystem = &self.project.ecosystem;
        let required = release.requires.iter().filter_map(|it| {
            let (name, range, origin) = match ecosystem {
                Ecosystem::Npm => packages::npm_dependency(&it.name, &it.range),
                _ => (it.package(), &*it.range, Origin::Registry),
            };
            let range = self.overrides.get(name).cloned().flatten().unwrap_or(range.to_owned());
            let package = PackageId::new(ecosystem.clone(), name);
            (origin == Origin::Registry).then_some((package, range, it.is_optional))
        });
        required.collect()
    }
}

impl Search<'_> {
    fn repair_direct(&self, edge: &Dependency) -> AlertPlan {
        let Nested { project, catalog, .. } = self.nested;
        let copy = &project.copies[edge.copy];
        let (package, installed) = (&copy.package, copy.version.to_string());
        let range = self.nested.declared(edge).unwrap_or_else(|| format!("^{installed}"));
        let direct = |mut changes: Vec<VersionChange>, edits_manifest| {
            for change in changes.iter_mut().filter(|it| it.package == *package).take(1) {
                // Without a lock file, only the manifest can rule out the flawed release.
                change.edits_manifest = edits_manifest || project.lock_files.is_empty();
                change.is_direct = true;
            }
            changes
        };
        let conflict = match self.repair(edge.copy, &range) {
            Err(NoUpgrade::Conflict(why)) if copy.origin == Origin::Registry => why,
            outcome => return outcome.map(|changes| direct(changes, false)),
        };
        let listed = catalog.listing(package)?;
        let mut lacking = None;
        for lowest in
            listed.iter().filter(|it| !it.is_avoided && is_later(package, &it.version, &installed))
        {
            if !self.is_clean(package, lowest)? {
                continue;
            }
            let range = ranges::starting_at(&project.ecosystem, &range, &lowest.version);
            let Some(picked) = self.nested.newest(package, &range)? else { continue };
            if let Some(feature) = self.missing_feature(package, &picked) {
                lacking.get_or_insert(format!(
                    "{package} {} has no feature {feature}, which the project asks for",
                    picked.version
                ));
            } else if self.is_clean(package, &picked)? {
                return Ok(direct(self.replace(edge.copy, &picked)?, true));
            }
        }
        Err(NoUpgrade::Conflict(lacking.unwrap_or_else(|| {
            match self.wanted.rejects(package, &installed) {
                true => format!("{package} has no later release without the flaw"),
                false => format!("{conflict}, and no later release of {package} changes that"),
            }
        })))
    }

    fn missing_feature(&self, package: &PackageId, release: &ReleaseInfo) -> Option<&String> {
        let is_offered = |feature: &String| {
            feature == "default"
                || release.features.contains_key(feature)
                || release.requires.iter().any(|it| it.is_optional && it.name == *feature)
        };
        self.nested.features.get(package.name())?.iter().find(|it| !is_offered(it))
    }

    /// The changes within `range` that leave no flawed copy at or below this one.
    fn repair(&self, copy: usize, range: &str) -> AlertPlan {
        if !self.leading.contains(&copy) {
            return Ok(Vec::new());
        }
        let key = (copy, range.to_owned());
        if let Some(known) = self.repaired.borrow().get(&key) {
            return known.clone();
        }
        // A cycle of dependencies needs nothing more on its second visit.
        self.repaired.borrow_mut().insert(key.clone(), Ok(Vec::new()));
        let outcome = self.repair_below(copy).or_else(|why| {
            let installed = &self.nested.project.copies[copy];
            let (package, version) = (&installed.package, installed.version.to_string());
            if installed.origin != Origin::Registry || matches!(why, NoUpgrade::Unknown(_)) {
                return Err(why);
            }
            match self.nested.newest(package, range)? {
                Some(it)
                    if is_later(package, &it.version, &version)
                        && self.is_clean(package, &it)? =>
                {
                    self.replace(copy, &it)
                }
                _ => Err(why),
            }
        });
        self.repaired.borrow_mut().insert(key, outcome.clone());
        outcome
    }

    /// Keeps the copy, and repairs its dependencies. The conflict is empty if the copy is flawed.
    fn repair_below(&self, copy: usize) -> AlertPlan {
        let copies = &self.nested.project.copies;
        let (installed, mut changes) = (&copies[copy], Vec::new());
        if self.wanted.goals.iter().any(|goal| goal.copy == copy) {
            return Err(NoUpgrade::Conflict(String::new()));
        }
        for edge in
            installed.dependencies.iter().flatten().filter(|it| self.leading.contains(&it.copy))
        {
            let (package, range) = (&copies[edge.copy].package, self.range_of(copy, edge)?);
            let by = match self.nested.overrides.contains_key(package.name()) {
                true => "the override in package.json".to_owned(),
                false => installed.label(),
            };
            let repaired = self.repair(edge.copy, &range).map_err(|why| match why {
                NoUpgrade::Conflict(why) if why.is_empty() => {
                    NoUpgrade::Conflict(format!("{by} requires {package} {range}"))
                }
                why => why,
            });
            merge(&mut changes, repaired?);
        }
        Ok(changes)
    }

    fn range_of(&self, dependant: usize, edge: &Dependency) -> Result<String, NoUpgrade> {
        let copies = &self.nested.project.copies;
        let (by, required) = (&copies[dependant], &copies[edge.copy]);
        let overridden = self.nested.overrides.get(required.package.name()).cloned().flatten();
        if let Some(range) = overridden.or_else(|| self.nested.declared(edge)) {
            return Ok(range);
        }
        let version = required.version.to_string();
        let listed =
            (by.origin == Origin::Registry).then(|| self.nested.catalog.listing(&by.package));
        let listed = listed.transpose()?;
        let release = listed
            .iter()
            .flat_map(|all| &**all)
            .find(|it| Some(&*it.version) == by.version.resolved());
        let mut all = release.into_iter().flat_map(|it| self.nested.requirements(it));
        let published =
            all.find(|it| it.0 == required.package && self.nested.admits(&it.1, &version));
        Ok(published.map_or_else(|| format!("^{version}"), |it| it.1))
    }

    /// The requirements of a release on packages that lead to a flaw today.
    fn leading_requirements(
        &self,
        package: &PackageId,
        release: &ReleaseInfo,
    ) -> Vec<(PackageId, String)> {
        let copies = &self.nested.project.copies;
        let leads = |(other, _, is_optional): &(PackageId, String, bool)| {
            let mut same = self.leading.iter().filter(|it| copies[**it].package == *other);
            let is_used = |it: &usize| {
                self.nested.dependants[*it].iter().any(|by| copies[*by].package == *package)
            };
            same.any(|it| !is_optional || is_used(it))
        };
        self.nested.requirements(release).into_iter().filter(leads).map(|it| (it.0, it.1)).collect()
    }

    /// Whether a new install of the release has none of the flaws.
    fn is_clean(&self, package: &PackageId, release: &ReleaseInfo) -> Result<bool, NoUpgrade> {
        let key = (package.clone(), release.version.clone());
        if let Some(known) = self.clean.borrow().get(&key) {
            return known.clone();
        }
        self.clean.borrow_mut().insert(key.clone(), Ok(true));
        let check = || {
            if self.wanted.rejects(package, &release.version) {
                return Ok(false);
            }
            for (other, range) in self.leading_requirements(package, release) {
                match self.nested.newest(&other, &range)? {
                    Some(picked) if self.is_clean(&other, &picked)? => {}
                    _ => return Ok(false),
                }
            }
            Ok(true)
        };
        let outcome = check();
        self.clean.borrow_mut().insert(key, outcome.clone());
        outcome
    }

    /// Moves a copy to a clean release, and updates the locked copies that this release could reuse.
    fn replace(&self, copy: usize, release: &ReleaseInfo) -> AlertPlan {
        let copies = &self.nested.project.copies;
        let (package, from) = (&copies[copy].package, copies[copy].version.to_string());
        let is_flawed = |it: &usize| self.wanted.goals.iter().any(|goal| goal.copy == *it);
        let brought = self
            .leading
            .iter()
            .filter(|it| is_flawed(it) && self.nested.leading_to(**it).contains(&copy));
        let brought: BTreeSet<String> = brought.map(|it| copies[*it].label()).collect();
        let mut changes = vec![VersionChange {
            package: package.clone(),
            from: Some(from),
            to: release.version.clone(),
            is_direct: false,
            edits_manifest: false,
            because: (!is_flawed(&copy)).then(|| format!("it brings in {}", listing(&brought, 4))),
        }];
        for (other, range) in self.leading_requirements(package, release) {
            let is_reused = |it: &&usize| {
                copies[**it].package == other
                    && self.nested.admits(&range, &copies[**it].version.to_string())
            };
            for &locked in self.leading.iter().filter(is_reused) {
                merge(&mut changes, self.repair(locked, &range)?);
            }
        }
        Ok(changes)
    }
}

fn merge(changes: &mut Vec<VersionChange>, more: Vec<VersionChange>) {
    for change in more {
        let is_same = |it: &&mut VersionChange| {
            (&it.package, &it.from, &it.to) == (&change.package, &change.from, &change.to)
        };
        match changes.iter_mut().find(is_same) {
            Some(same) => {
                same.is_direct |= change.is_direct;
                same.edits_manifest |= change.edits_manifest;
            }
            None => changes.push(change),
        }
    }
}
