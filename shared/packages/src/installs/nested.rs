//! Resolution for npm and Cargo. They install a second version when the first does not fit, so no
//! backtracking is needed.

use std::collections::{BTreeSet, HashMap};

use domain::inventory::{Installed, Origin, Project, Version};
use domain::{Ecosystem, GapKind, PackageId, Scope};
use source::published::ReleaseDependency;

use super::installer::{Candidate, Installer, in_parallel};
use crate::cargo::features;
use crate::files::Files;
use crate::lock::{self, edge};
use crate::{gaps, npm, scope};

/// Packages beyond this limit stay unresolved.
const MAX_COPIES: usize = 10_000;

struct Resolver<'a> {
    project: &'a mut Project,
    installer: &'a Installer<'a>,
    /// npm's overrides by package. None for an override that applies only below certain dependants.
    overrides: HashMap<String, Option<String>>,
    /// By copy: its release, and the features that are asked of it.
    chosen: HashMap<usize, (Candidate, BTreeSet<String>)>,
    by_package: HashMap<PackageId, Vec<usize>>,
    pending: BTreeSet<usize>,
}

/// Resolves what ships. Development packages stay as they are declared.
pub fn resolve(project: &mut Project, files: &Files, installer: &Installer) {
    let overrides = npm::overrides(files, project);
    let asked = features::asked_by_members(files.tree, project);
    let (chosen, by_package, pending) = Default::default();
    let mut resolver = Resolver { project, installer, overrides, chosen, by_package, pending };
    resolver.choose_direct(&asked);
    while !resolver.pending.is_empty() {
        let wave = std::mem::take(&mut resolver.pending).into_iter();
        let needs: Vec<_> = wave.flat_map(|copy| resolver.needs(copy)).collect();
        let ecosystem = &resolver.project.ecosystem;
        in_parallel(&needs, |(_, required, _)| {
            drop(installer.releases.listing(&wanted(ecosystem, required).0));
        });
        needs
            .into_iter()
            .for_each(|(by, required, features)| resolver.require(by, &required, features));
    }
    scope::derive(project, &[]);
    let Project { gaps, manifests, .. } = &mut *project;
    gaps.retain(|it| it.gap.kind != GapKind::Unlocked || !manifests.contains(&it.gap.subject));
    gaps::note_unlocked(project, |_, copy| copy.dependencies.is_none());
}

fn wanted<'r>(
    ecosystem: &Ecosystem,
    required: &'r ReleaseDependency,
) -> (PackageId, &'r str, Origin) {
    let (name, range, origin) = match ecosystem {
        Ecosystem::Npm => npm::wanted(&required.name, &required.range),
        _ => (required.package(), &*required.range, Origin::Registry),
    };
    (PackageId::new(ecosystem.clone(), name), range, origin)
}

impl Resolver<'_> {
    fn choose_direct(&mut self, asked: &HashMap<String, BTreeSet<String>>) {
        let choose = |copy: &Installed| match &copy.version {
            _ if copy.scope != Scope::Production || copy.origin != Origin::Registry => None,
            Version::Resolved(version) => self.installer.release(&copy.package, version),
            Version::Unresolved { declared, .. } => {
                self.installer.candidates(&copy.package, declared, true).into_iter().next()
            }
        };
        for (index, release) in in_parallel(&self.project.copies, choose).into_iter().enumerate() {
            let Some(release) = release else { continue };
            let features = asked.get(self.project.copies[index].package.name()).cloned();
            self.choose(index, release);
            self.ask(index, features.unwrap_or_default());
        }
    }

    fn choose(&mut self, index: usize, release: Candidate) {
        let copy = &mut self.project.copies[index];
        if copy.version.resolved().is_none() {
            copy.version = self.installer.chose(&release.version);
        }
        copy.dependencies = Some(Vec::new());
        self.by_package.entry(copy.package.clone()).or_default().push(index);
        self.chosen.insert(index, (release, BTreeSet::new()));
        self.pending.insert(index);
    }

    fn ask(&mut self, index: usize, features: BTreeSet<String>) {
        if let Some((_, asked)) =
            self.chosen.get_mut(&index).filter(|it| !features.is_subset(&it.1))
        {
            asked.extend(features);
            self.pending.insert(index);
        }
    }

    fn needs(&self, index: usize) -> Vec<(usize, ReleaseDependency, BTreeSet<String>)> {
        let (release, asked) = &self.chosen[&index];
        let active = features::active(release, asked).into_iter();
        active.map(|(required, features)| (index, required.clone(), features)).collect()
    }

    fn require(&mut self, by: usize, required: &ReleaseDependency, features: BTreeSet<String>) {
        let (package, declared, origin) = wanted(&self.project.ecosystem, required);
        let range =
            self.overrides.get(package.name()).cloned().unwrap_or(Some(declared.to_owned()));
        let range =
            range.filter(|_| origin == Origin::Registry && self.project.copies.len() < MAX_COPIES);
        let mut present = self.by_package.get(&package).into_iter().flatten().copied();
        let fits = |it: &usize| {
            range.as_ref().is_none_or(|range| lock::admits(range, &self.project.copies[*it]))
        };
        let is_open = |it: &usize| range.is_some() || !self.chosen.contains_key(it);
        let index = present.find(|it| fits(it) && is_open(it)).unwrap_or_else(|| {
            let (index, at) =
                (self.project.copies.len(), self.project.copies[by].listed_at[0].clone());
            let version = lock::unresolved(range.as_deref().unwrap_or_default());
            self.project
                .copies
                .push(Installed { origin, ..lock::installed(package.clone(), version, at) });
            let candidates = range.map(|range| self.installer.candidates(&package, &range, false));
            match candidates.into_iter().flatten().next() {
                Some(release) => self.choose(index, release),
                None => self.by_package.entry(package).or_default().push(index),
            }
            index
        });
        self.ask(index, features);
        // A lock file of Cargo's has the package's own name too.
        let name = required.package();
        let edge = edge(name, index, Scope::Production).asking(Some(lock::unresolved(declared)));
        self.project.copies[by].dependencies.get_or_insert_default().push(edge);
    }
}
