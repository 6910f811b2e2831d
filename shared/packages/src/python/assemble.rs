//! Joins a folder's lock files and manifests into one project.

use std::collections::{HashMap, HashSet};

use domain::inventory::{Installed, Origin, Project};
use domain::{Ecosystem, Scope};
use source::paths;

use super::formats::{Declared, Format};
use super::requirement::{Requirement, normalise};
use super::{Folders, has_lock, manifests, package};
use crate::files::Files;
use crate::lock::{self, Lock, MAX_CANDIDATES, edge};
use crate::{gaps, scope};

/// None when the folder's files turn out to say nothing about a project.
pub fn project(files: &Files, folders: &Folders, dir: &str) -> Option<Project> {
    let mut builder = Builder::new(dir);
    let mut records_roots = false;
    for &(path, format) in folders.get(dir)? {
        if let Format::Lock(read) = format
            && let Some(lock) = files.read(path, &mut builder.project.gaps, read)
        {
            records_roots |= builder.add_lock(path, lock);
        }
    }

    let mut declared = Vec::new();
    let is_for_shipping = |path: &String| super::names::scope_of_lock(path) == Scope::Production;
    let mut speaks_for_shipped_code = builder.project.lock_files.iter().any(is_for_shipping);
    for (index, member) in builder.project.members.iter_mut().enumerate() {
        let Some(found) = folders
            .get(member.dir.as_str())
            .filter(|_| index == 0 || !has_lock(folders, &member.dir))
        else {
            continue;
        };
        let read = manifests::read(files, found);
        member.name = read.name.or(member.name.take());
        records_roots |= index == 0 && read.has_project_file;
        speaks_for_shipped_code |= read.ships;
        builder.project.manifests.extend(read.paths);
        builder.project.gaps.extend(read.gaps);
        builder.overridden.extend(read.overridden);
        declared.extend(read.declared.into_iter().map(|declared| (index, declared)));
    }
    let Project { manifests, lock_files, gaps, .. } = &builder.project;
    if manifests.is_empty() && lock_files.is_empty() && gaps.is_empty() {
        return None;
    }
    if !records_roots {
        scope::infer_direct(&mut builder.project);
    }
    let mut project = builder.finish(declared, folders);
    if !speaks_for_shipped_code {
        note_undeclared_source(&mut project, files, folders);
    }
    Some(project)
}

/// A folder with only `requirements-dev.txt` says nothing of what its shipped code needs.
fn note_undeclared_source(project: &mut Project, files: &Files, folders: &Folders) {
    let mut paths = files.tree.files_in(&project.dir).iter().map(|file| file.path.as_str());
    let shipped = paths.find(|path| {
        path.ends_with(".py")
            && paths::ancestors(paths::parent(path)).find(|dir| folders.contains_key(dir))
                == Some(&project.dir)
            && !crate::layout::is_development_path(path)
            && !crate::layout::is_installed_path(path)
    });
    project.gaps.extend(
        shipped.map(|path| gaps::undeclared_source(&Ecosystem::PyPI, path, Scope::Production)),
    );
}

struct Builder {
    project: Project,
    by_name: HashMap<String, Vec<usize>>,
    /// By name and by version or range, as written.
    by_version: HashMap<(String, String), usize>,
    /// The copies below this index come from lock files.
    locked: usize,
    overridden: HashSet<String>,
    /// The copies that a production file lists, whatever leads to them.
    shipped: Vec<usize>,
}

impl Builder {
    fn new(dir: &str) -> Self {
        Self {
            project: lock::project(Ecosystem::PyPI, dir),
            by_name: HashMap::new(),
            by_version: HashMap::new(),
            locked: 0,
            overridden: HashSet::new(),
            shipped: Vec::new(),
        }
    }

    /// Returns whether the lock says what the project itself asks for.
    fn add_lock(&mut self, path: &str, lock: Lock) -> bool {
        self.project.lock_files.push(path.to_owned());
        let offset = self.project.copies.len();
        for mut copy in lock.copies {
            copy.dependencies.iter_mut().flatten().for_each(|edge| edge.copy += offset);
            let without_graph = copy.dependencies.is_none() && is_pinned(&copy);
            let (name, scope) = (copy.package.name().to_owned(), copy.scope);
            let index = self.add(copy);
            if without_graph {
                self.project.members[0].dependencies.push(edge(&name, index, scope));
            }
        }
        self.locked = self.project.copies.len();

        let mut places: HashMap<String, usize> = self
            .project
            .members
            .iter()
            .enumerate()
            .map(|(index, member)| (member.dir.clone(), index))
            .collect();
        let records_roots = lock.members.iter().any(|member| member.dir == self.project.dir);
        for mut member in lock.members {
            member.dependencies.iter_mut().for_each(|edge| edge.copy += offset);
            let index = *places.entry(member.dir.clone()).or_insert_with(|| {
                self.project.members.push(lock::member(&member.dir, None));
                self.project.members.len() - 1
            });
            let known = &mut self.project.members[index];
            known.name = known.name.take().or(member.name);
            known.dependencies.extend(member.dependencies);
        }
        records_roots
    }

    fn add(&mut self, copy: Installed) -> usize {
        let index = self.project.copies.len();
        let name = copy.package.name().to_owned();
        self.by_version.entry((name.clone(), copy.version.to_string())).or_insert(index);
        self.by_name.entry(name).or_default().push(index);
        self.project.copies.push(copy);
        index
    }

    fn finish(mut self, mut declared: Vec<(usize, Declared)>, folders: &Folders) -> Project {
        let own: HashMap<String, usize> = (self.project.members.iter().enumerate())
            .filter_map(|(index, member)| Some((normalise(member.name.as_ref()?), index)))
            .collect();
        let shipped = declared.iter().filter(|(_, declared)| declared.scope == Scope::Production);
        let needed: HashSet<String> = shipped
            .filter_map(|(_, declared)| {
                self.project.members[*own.get(&declared.requirement.name)?].name.clone()
            })
            .collect();
        self.adopt_own_entry(&own);
        declared.retain(|(member, declared)| {
            let Requirement { name, path, .. } = &declared.requirement;
            let dir = &self.project.members[*member].dir;
            let mut places = path.iter().flat_map(|path| {
                [dir, paths::parent(&declared.at.file)].map(|from| paths::join(from, path))
            });
            let is_own =
                own.contains_key(name) && (declared.requirement.pin().is_none() || self.locked > 0);
            !is_own
                && !places
                    .any(|place| place.is_some_and(|place| folders.contains_key(place.as_str())))
        });

        // Pins go first, so that ranges find them.
        declared.sort_by_key(|(_, declared)| declared.requirement.pin().is_none());
        let bound: Vec<Vec<usize>> =
            declared.iter().map(|(_, declared)| self.bind(declared)).collect();
        self.link(&declared, &bound);

        let Self { mut project, shipped, locked, .. } = self;
        scope::demote_side_members(&mut project, &needed);
        scope::derive(&mut project, &shipped);
        gaps::note_unlocked(&mut project, |index, copy| {
            copy.dependencies.is_none() && !(index < locked && is_pinned(copy))
        });
        project
    }

    /// A lock may list the project itself without saying that it is local.
    fn adopt_own_entry(&mut self, own: &HashMap<String, usize>) {
        let is_root = |copy: &Installed| own.get(copy.package.name()) == Some(&0);
        let Some(index) = self.project.copies.iter().position(is_root) else { return };
        let members = self.project.members.iter().map(|member| &member.dependencies);
        let copies = self.project.copies.iter().filter_map(|copy| copy.dependencies.as_ref());
        if members.chain(copies).flatten().any(|edge| edge.copy == index) {
            return;
        }
        let mut copies = std::mem::take(&mut self.project.copies);
        self.project.members[0]
            .dependencies
            .extend(copies.remove(index).dependencies.into_iter().flatten());
        let members = self.project.members.iter_mut().map(|member| &mut member.dependencies);
        for edge in
            members.chain(copies.iter_mut().filter_map(|copy| copy.dependencies.as_mut())).flatten()
        {
            edge.copy -= usize::from(edge.copy > index);
        }
        (self.by_name, self.by_version, self.locked) =
            (HashMap::new(), HashMap::new(), copies.len());
        for copy in copies {
            self.add(copy);
        }
    }

    /// The copies that a declaration stands for, adding one if none fits.
    fn bind(&mut self, declared: &Declared) -> Vec<usize> {
        let requirement = &declared.requirement;
        if requirement.name.is_empty() {
            let cause = "this installs a package that it does not name";
            self.project.gaps.push(gaps::unsupported(
                &Ecosystem::PyPI,
                &declared.at.to_string(),
                cause,
                declared.scope,
            ));
            return Vec::new();
        }
        let mut copies = self.fitting(requirement);
        if copies.is_empty()
            && requirement.pin().is_none()
            && requirement.is_for_obsolete_interpreters()
        {
            return copies;
        }
        if copies.is_empty() {
            let copy = lock::installed(
                package(&requirement.name),
                requirement.version(),
                declared.at.clone(),
            );
            copies.push(self.add(Installed {
                scope: declared.scope,
                origin: requirement.origin,
                ..copy
            }));
        }
        for &index in &copies {
            let copy = &mut self.project.copies[index];
            if copy.listed_at.last() != Some(&declared.at) {
                copy.listed_at.push(declared.at.clone());
            }
            if copy.hashes.is_empty() {
                copy.hashes.clone_from(&declared.hashes);
            }
            if declared.compiled {
                copy.dependencies.get_or_insert_default();
            }
        }
        copies
    }

    fn fitting(&self, requirement: &Requirement) -> Vec<usize> {
        let same =
            self.by_version.get(&(requirement.name.clone(), requirement.version().to_string()));
        let candidates =
            self.by_name.get(&requirement.name).into_iter().flatten().take(MAX_CANDIDATES);
        let fits = |&index: &usize| {
            let copy = &self.project.copies[index];
            if index < self.locked && self.overridden.contains(&requirement.name) {
                return true;
            }
            match (copy.version.resolved(), requirement.origin) {
                (Some(version), Origin::Registry) => {
                    crate::version::allows(&Ecosystem::PyPI, &requirement.range, version)
                        .unwrap_or(requirement.pin().is_none())
                }
                (_, Origin::Registry) => {
                    copy.origin != Origin::Registry && requirement.pin().is_none()
                }
                _ => copy.origin != Origin::Registry && lock::admits(&requirement.range, copy),
            }
        };
        let fitting: Vec<usize> = candidates.copied().filter(fits).collect();
        let same =
            same.copied().filter(|&index| self.project.copies[index].origin == requirement.origin);
        if fitting.is_empty() { same.into_iter().collect() } else { fitting }
    }

    fn link(&mut self, declared: &[(usize, Declared)], bound: &[Vec<usize>]) {
        let in_file: HashMap<(&str, &str), &Vec<usize>> = (declared.iter().zip(bound))
            .map(|((_, declared), copies)| {
                ((declared.at.file.as_str(), declared.requirement.name.as_str()), copies)
            })
            .collect();
        for ((member, declared), copies) in declared.iter().zip(bound) {
            let parents: Vec<_> = declared
                .via
                .iter()
                .map(|name| in_file.get(&(declared.at.file.as_str(), name.as_str())))
                .collect();
            // A `# via` comment may name the project itself.
            let direct = declared.direct || parents.contains(&None);
            for &copy in copies {
                let edge = edge(&declared.requirement.name, copy, declared.scope);
                for &parent in parents.iter().flatten().copied().copied().flatten() {
                    self.project.copies[parent]
                        .dependencies
                        .iter_mut()
                        .for_each(|edges| edges.push(edge.clone()));
                }
                if direct {
                    let asked = Some(lock::unresolved(&declared.requirement.range));
                    self.project.members[*member].dependencies.push(edge.asking(asked));
                } else if declared.scope == Scope::Production {
                    self.shipped.push(copy);
                }
            }
        }
    }
}

/// Whether a lock file's entry is a real package rather than a placeholder.
pub fn is_pinned(copy: &Installed) -> bool {
    copy.version.resolved().is_some() || copy.origin != Origin::Registry
}
