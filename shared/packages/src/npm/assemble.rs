//! Joins a lock with the manifests of its workspace, and notices where they disagree.

use std::collections::{HashMap, HashSet};

use domain::inventory::{Dependency, Member, Origin, Project};
use domain::{Ecosystem, Scope};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use source::paths;

use super::package_json::{Manifest, Requirement};
use super::spec::Spec;
use super::{Manifests, package};
use crate::lock::{self, Lock, edge};
use crate::{gaps, scope};

pub fn project(
    dir: &str,
    lock_file: Option<&str>,
    mut lock: Lock,
    manifests: &Manifests,
) -> Project {
    let mut project = lock::project(Ecosystem::Npm, dir);
    project.lock_files.extend(lock_file.map(str::to_owned));
    let root = manifests.get(dir).and_then(|(_, manifest)| manifest.as_ref().ok());
    let roots_are_known = root.is_some() || !lock.members.is_empty();
    project.members = members(dir, std::mem::take(&mut lock.members), root, manifests);

    let mut linker = Linker {
        lock,
        manifests,
        overridden: root.map(|root| root.overridden.clone()).unwrap_or_default(),
        member_dirs: (project.members.iter())
            .filter_map(|member| Some((member.name.clone()?, member.dir.clone())))
            .collect(),
        declared: HashMap::new(),
    };
    let mut needed = HashSet::new();
    for member in &mut project.members {
        let Some((path, manifest)) = manifests.get(member.dir.as_str()) else { continue };
        project.manifests.push((*path).to_owned());
        match manifest {
            Ok(manifest) => {
                linker.link(member, manifest);
                let shipped = manifest
                    .requirements
                    .iter()
                    .filter(|requirement| requirement.scope == Scope::Production);
                needed.extend(shipped.map(|requirement| requirement.name.clone()));
            }
            Err(why) => project.gaps.push(gaps::unreadable(path, why, Scope::Production)),
        }
    }
    project.copies = linker.lock.copies;
    if !roots_are_known {
        scope::infer_direct(&mut project);
    }
    scope::demote_side_members(&mut project, &needed);
    scope::derive(&mut project, &[]);
    gaps::note_unlocked(&mut project, |_, copy| copy.dependencies.is_none());
    project
}

/// The root, then those that the lock records or the root's patterns match.
fn members(
    dir: &str,
    recorded: Vec<Member>,
    root: Option<&Manifest>,
    manifests: &Manifests,
) -> Vec<Member> {
    let mut members = indexmap::IndexMap::from([(dir.to_owned(), lock::member(dir, None))]);
    members.extend(recorded.into_iter().map(|member| (member.dir.clone(), member)));
    if let Some(root) = root.filter(|root| !root.workspaces.is_empty()) {
        let (wanted, excluded) =
            (patterns(&root.workspaces, false), patterns(&root.workspaces, true));
        let nested = manifests.range(dir..).map(|(found, _)| *found);
        for found in nested.take_while(|found| found.starts_with(dir)) {
            if paths::below(dir, found)
                .is_some_and(|at| wanted.is_match(at) && !excluded.is_match(at))
            {
                members.entry(found.to_owned()).or_insert_with(|| lock::member(found, None));
            }
        }
    }
    for member in members.values_mut() {
        if let Some((_, Ok(Manifest { name: Some(name), .. }))) = manifests.get(member.dir.as_str())
        {
            member.name = Some(name.clone());
        }
    }
    members.into_values().collect()
}

/// A folder that a broken pattern fails to match becomes a project of its own, so nothing is lost.
fn patterns(workspaces: &[String], negated: bool) -> GlobSet {
    let mut set = GlobSetBuilder::new();
    for pattern in workspaces.iter().filter(|pattern| pattern.starts_with('!') == negated) {
        let pattern =
            pattern.trim_start_matches('!').trim_start_matches("./").trim_end_matches('/');
        if let Ok(glob) = GlobBuilder::new(pattern).literal_separator(true).build() {
            set.add(glob);
        }
    }
    set.build().unwrap_or_default()
}

struct Linker<'a> {
    lock: Lock,
    manifests: &'a Manifests<'a>,
    overridden: HashSet<String>,
    member_dirs: HashMap<String, String>,
    /// Placeholder copies for requirements missing from the lock file, by name and declaration.
    declared: HashMap<(String, String), usize>,
}

impl Linker<'_> {
    fn link(&mut self, member: &mut Member, manifest: &Manifest) {
        let mut recorded: HashMap<String, Vec<Dependency>> = HashMap::new();
        for edge in member.dependencies.drain(..) {
            recorded.entry(edge.name.clone()).or_default().push(edge);
        }
        for requirement in &manifest.requirements {
            let recorded = recorded.remove(&requirement.name).unwrap_or_default();
            for copy in self.copies_for(requirement, &member.dir, &recorded) {
                self.lock.copies[copy].listed_at.push(requirement.at.clone());
                let asked = super::asked(&requirement.name, &requirement.spec);
                member
                    .dependencies
                    .push(edge(&requirement.name, copy, requirement.scope).asking(asked));
            }
        }
        member.dependencies.extend(recorded.into_values().flatten());
    }

    fn copies_for(
        &mut self,
        requirement: &Requirement,
        dir: &str,
        recorded: &[Dependency],
    ) -> Vec<usize> {
        let spec = Spec::parse(&requirement.name, &requirement.spec);
        let mut copies: Vec<usize> = recorded.iter().map(|edge| edge.copy).collect();
        if copies.is_empty() {
            let descriptor = format!("{}@{}", requirement.name, requirement.spec);
            copies = self.lock.by_key.get(&descriptor).cloned().unwrap_or_default();
        }
        if copies.is_empty() {
            if self.is_own_code(&spec, dir) {
                return copies;
            }
            copies = self.lock.matching(&requirement.name, spec.range);
        }
        let is_met = copies.iter().map(|&copy| &self.lock.copies[copy]).any(|copy| {
            let fits = match spec.origin {
                Origin::Registry => {
                    copy.package.name() == spec.name && lock::admits(spec.range, copy)
                }
                _ => copy.origin != Origin::Registry || spec.origin == Origin::Url,
            };
            fits || self.overridden.contains(&requirement.name)
        });
        if !is_met && !requirement.only_if_present {
            copies.push(self.declare(requirement, &spec));
        }
        copies
    }

    /// Whether it is a folder of this tree, whose own manifest is read.
    fn is_own_code(&self, spec: &Spec, dir: &str) -> bool {
        match spec.origin {
            Origin::Path if spec.path.is_empty() => true,
            Origin::Path => paths::join(dir, spec.path)
                .is_some_and(|at| self.manifests.contains_key(at.as_str())),
            _ => self.member_dirs.get(spec.name).is_some_and(|member| member != dir),
        }
    }

    fn declare(&mut self, requirement: &Requirement, spec: &Spec) -> usize {
        *self.declared.entry((requirement.name.clone(), requirement.spec.clone())).or_insert_with(
            || {
                let mut copy =
                    lock::installed(package(spec.name), spec.version(), requirement.at.clone());
                copy.origin = spec.origin;
                copy.listed_at.clear();
                self.lock.add(copy)
            },
        )
    }
}
