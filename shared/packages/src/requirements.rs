//! Matches the requirements in manifests to the entries of a lock file that is indexed by name.

use std::collections::HashMap;

use domain::inventory::{Dependency, FileLine, Installed, Origin, Project, Version};
use domain::{PackageId, Scope};

use crate::lock::{self, Lock, edge};
use crate::{gaps, scope};

/// One dependency in a manifest.
#[derive(Clone)]
pub struct Requirement {
    pub package: PackageId,
    /// The name that the project's code uses.
    pub name: String,
    /// What the declaration alone says of the version.
    pub version: Version,
    pub scope: Scope,
    pub origin: Origin,
    pub at: FileLine,
}

impl Requirement {
    pub fn new(package: PackageId, version: Version, scope: Scope, at: FileLine) -> Self {
        let name = package.name().to_owned();
        Self { package, name, version, scope, origin: Origin::Registry, at }
    }

    fn admits(&self, copy: &Installed) -> bool {
        match (&self.version, copy.version.resolved()) {
            (Version::Unresolved { declared, .. }, _) => lock::admits(declared, copy),
            (Version::Resolved(pin), locked) => locked.is_none_or(|locked| {
                crate::version::compare(self.package.ecosystem(), pin, locked)
                    .is_none_or(|order| order.is_eq())
            }),
        }
    }
}

pub struct LockMatcher {
    pub lock: Lock,
    /// The copies below this index are the lock's.
    locked: usize,
    declared: HashMap<(PackageId, String), usize>,
}

impl LockMatcher {
    /// The lock's copies must be registered under their lower-case names.
    pub fn new(lock: Lock) -> Self {
        Self { locked: lock.copies.len(), lock, declared: HashMap::new() }
    }

    /// The locked copies of a package, whatever their version.
    pub fn locked(&self, package: &PackageId) -> Vec<usize> {
        self.lock.matching(&package.name().to_ascii_lowercase(), "")
    }

    /// Edges to the locked copies that fit, or else to a copy that is only declared.
    pub fn satisfy(&mut self, requirement: &Requirement) -> Vec<Dependency> {
        let mut copies = self.locked(&requirement.package);
        copies.retain(|&copy| requirement.admits(&self.lock.copies[copy]));
        self.link(requirement, copies)
    }

    /// Edges to `copies`, or if there are none to a copy that is only declared.
    pub fn link(&mut self, requirement: &Requirement, mut copies: Vec<usize>) -> Vec<Dependency> {
        if copies.is_empty() {
            let key = (requirement.package.clone(), requirement.version.to_string());
            copies.push(*self.declared.entry(key).or_insert_with(|| {
                let copy = lock::installed(
                    requirement.package.clone(),
                    requirement.version.clone(),
                    requirement.at.clone(),
                );
                self.lock.add(Installed {
                    origin: requirement.origin,
                    listed_at: Vec::new(),
                    ..copy
                })
            }));
        }
        for &copy in &copies {
            self.lock.copies[copy].listed_at.push(requirement.at.clone());
        }
        let link = |copy| {
            edge(&requirement.name, copy, requirement.scope)
                .asking(Some(requirement.version.clone()))
        };
        copies.into_iter().map(link).collect()
    }

    /// Moves the copies into the project, derives their scope, and adds gaps for what is not
    /// locked. In a lock file without edges, copies marked as production stay so.
    pub fn finish(self, project: &mut Project) {
        self.finish_keeping(project, |copy| {
            copy.dependencies.is_none() && !lock::is_placeholder(copy)
        });
    }

    /// Like [`Self::finish`], for a lock file whose own scopes are authoritative.
    pub fn finish_as_marked(self, project: &mut Project) {
        self.finish_keeping(project, |_| true);
    }

    fn finish_keeping(self, project: &mut Project, keeps_mark: fn(&Installed) -> bool) {
        project.copies = self.lock.copies;
        let ships = |copy: &Installed| keeps_mark(copy) && copy.scope == Scope::Production;
        let shipped: Vec<usize> =
            (0..self.locked).filter(|&index| ships(&project.copies[index])).collect();
        if project.direct().next().is_none() && project.manifests.is_empty() {
            scope::infer_direct(project);
        }
        scope::derive(project, &shipped);
        gaps::note_unlocked(project, |index, copy| {
            index >= self.locked || lock::is_placeholder(copy)
        });
    }
}
