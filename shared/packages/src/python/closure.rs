//! Completes a Python project's graph from its packages' metadata, and checks whether its pins
//! cover every transitive dependency.

use std::collections::{BTreeSet, HashMap, HashSet};

use domain::inventory::{Installed, InventoryGap, Origin, Project, Version};
use domain::{Ecosystem, Gap, GapKind, Scope};
use source::Tree;
use source::published::{Releases, Unavailable, VersionRequest};

use super::assemble::is_pinned;
use super::installed::is_found_in_tree;
use super::marker::Need;
use super::requirement::{Requirement, normalise};
use super::resolver::Choices;
use super::{formats, interpreter, manifests, metadata, names, package};
use crate::files::Files;
use crate::input::Unreadable;
use crate::installs::{Installer, in_parallel};
use crate::lock::{self, MAX_CANDIDATES, edge};
use crate::{gaps, scope};

/// Unpinned packages past this many are listed but not followed.
const MAX_ADDED: usize = 2_000;

/// Whether [`close`] could add anything to this project.
pub fn needs_closing(project: &Project) -> bool {
    project.ecosystem == Ecosystem::PyPI
        && project.copies.iter().any(|copy| copy.dependencies.is_none())
}

/// Fills in the dependencies that the project's files leave out, adds the packages that they
/// require and nothing pins, and leaves an `Unlocked` gap only for what is still open. With an
/// installer, ranges become versions.
pub fn close(
    project: &mut Project,
    tree: &Tree,
    releases: &dyn Releases,
    installer: Option<&Installer>,
) {
    let files = Files::new(tree);
    let mut closure = Closure::new(project, &files);
    if let Some(installer) = installer {
        closure.choose(installer, &files);
    }
    let mut fetched = 0;
    while fetched < closure.project.copies.len() {
        let (copies, limit) = (&closure.project.copies, closure.listed + MAX_ADDED);
        let wave = std::mem::replace(&mut fetched, copies.len())..copies.len();
        let unknown: Vec<usize> =
            wave.filter(|&index| copies[index].dependencies.is_none()).collect();
        let describe =
            |&index: &usize| (index, describe(&copies[index], index < limit, &files, releases));
        let described = in_parallel(&unknown, describe);
        closure.follow(described);
    }
    closure.finish();
}

/// A vendored copy is outside the environment, so no installer fetches its requirements.
fn is_vendored(copy: &Installed) -> bool {
    is_found_in_tree(copy) && copy.origin != Origin::Registry
}

/// A release's version and its requirements.
type Description = Result<(Option<String>, Vec<Requirement>), Unavailable>;

fn describe(
    copy: &Installed,
    within_limit: bool,
    files: &Files,
    releases: &dyn Releases,
) -> Description {
    let unknown = |Unreadable { cause, .. }| Unavailable {
        cause,
        remedy: gaps::how_to_lock(&Ecosystem::PyPI).into(),
    };
    if let Some(folder) = &copy.files_at {
        return Ok((None, metadata::of_installed(files, folder).map_err(unknown)?));
    }
    if copy.origin != Origin::Registry {
        return Err(unknown(Unreadable::new("it does not come from a registry")));
    }
    if !within_limit {
        return Err(unknown(Unreadable::new(format!(
            "more than {MAX_ADDED} packages are not pinned"
        ))));
    }
    let request = match &copy.version {
        Version::Resolved(version) => {
            VersionRequest::Exact { version: version.clone(), hashes: copy.hashes.clone() }
        }
        Version::Unresolved { declared, .. } => VersionRequest::Newest { range: declared.clone() },
    };
    let release = releases.fetch(&copy.package, &request)?;
    Ok((Some(release.version), metadata::of_release(&release.tree).map_err(unknown)?))
}

struct Closure<'a> {
    project: &'a mut Project,
    /// The copies below this index were there before.
    listed: usize,
    by_name: HashMap<String, Vec<usize>>,
    own: HashSet<String>,
    /// The extras that are asked for, by package.
    asked: HashMap<String, BTreeSet<String>>,
    requirements: HashMap<usize, Vec<Requirement>>,
    failures: HashMap<usize, Unavailable>,
    choices: Option<Choices<'a>>,
    python: Option<u64>,
}

impl<'a> Closure<'a> {
    fn new(project: &'a mut Project, files: &Files) -> Self {
        let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
        for (index, copy) in project.copies.iter().enumerate() {
            let same_name = by_name.entry(copy.package.name().to_owned()).or_default();
            same_name.extend((same_name.len() < MAX_CANDIDATES).then_some(index));
        }
        // An inventory does not keep the extras, so the manifests are read again for them.
        let included = formats::Format::Requirements(Scope::Production);
        let found: Vec<_> = (project.manifests.iter())
            .map(|path| {
                (path.as_str(), formats::recognise(path).map_or(included, |(_, format)| format))
            })
            .collect();
        let mut asked: HashMap<String, BTreeSet<String>> = HashMap::new();
        for declared in manifests::read(files, &found).declared {
            asked.entry(declared.requirement.name).or_default().extend(declared.requirement.extras);
        }
        let own = project
            .members
            .iter()
            .filter_map(|member| member.name.as_deref())
            .map(normalise)
            .collect();
        Self {
            listed: project.copies.len(),
            project,
            by_name,
            own,
            asked,
            requirements: HashMap::new(),
            failures: HashMap::new(),
            choices: None,
            python: None,
        }
    }

    fn choose(&mut self, installer: &'a Installer, files: &Files) {
        self.python = interpreter::minor(files, &self.project.dir);
        let choices = Choices::new(installer, self.project, &self.asked, self.python);
        for copy in self.project.copies.iter_mut().filter(|it| it.origin == Origin::Registry) {
            if let Version::Unresolved { declared, .. } = &copy.version
                && let Some(version) = choices.version(copy.package.name(), declared, true)
            {
                copy.version = version;
            }
        }
        self.choices = Some(choices);
    }

    fn follow(&mut self, described: Vec<(usize, Description)>) {
        let fresh = self.project.copies.len();
        let mut pending = Vec::new();
        for (index, description) in described.into_iter().rev() {
            match description {
                Ok((version, requirements)) => {
                    if let Version::Unresolved { newest, .. } =
                        &mut self.project.copies[index].version
                    {
                        *newest = version;
                    }
                    self.requirements.insert(index, requirements);
                    pending.push(index);
                }
                Err(why) => drop(self.failures.insert(index, why)),
            }
        }
        while let Some(index) = pending.pop() {
            let copy = &self.project.copies[index];
            if is_vendored(copy) {
                continue;
            }
            // An installed environment contains only what its own platform needs.
            let least = if copy.files_at.is_some() { Need::Always } else { Need::Sometimes };
            let needed: Vec<(Requirement, Need)> = self
                .needs(index)
                .filter(|(_, need)| *need >= least)
                .map(|(r, need)| (r.clone(), need))
                .collect();
            for (requirement, need) in needed {
                self.require(index, &requirement, need, fresh);
                let asked = self.asked.entry(requirement.name.clone()).or_default();
                let before = asked.len();
                asked.extend(requirement.extras);
                if asked.len() > before {
                    pending.extend(self.by_name.get(&requirement.name).into_iter().flatten());
                }
            }
        }
    }

    fn needs(&self, index: usize) -> impl Iterator<Item = (&Requirement, Need)> {
        static NONE: BTreeSet<String> = BTreeSet::new();
        let asked = self.asked.get(self.project.copies[index].package.name()).unwrap_or(&NONE);
        self.requirements
            .get(&index)
            .into_iter()
            .flatten()
            .map(|requirement| (requirement, requirement.need(asked, self.python)))
    }

    /// Adds a copy for a requirement that nothing lists. Copies from `fresh` on are not fetched
    /// yet, so their range can still be narrowed.
    fn require(&mut self, by: usize, requirement: &Requirement, need: Need, fresh: usize) {
        if self.own.contains(&requirement.name) {
            return;
        }
        let copies = &mut self.project.copies;
        let same_name = self.by_name.entry(requirement.name.clone()).or_default();
        match same_name.iter().find(|&&index| !is_vendored(&copies[index])) {
            Some(&index) if index >= fresh && need == Need::Always => {
                if let Version::Unresolved { declared, .. } = &mut copies[index].version {
                    let clauses = declared
                        .split(',')
                        .chain(requirement.range.split(','))
                        .filter(|clause| !clause.is_empty());
                    *declared =
                        Vec::from_iter(clauses.collect::<indexmap::IndexSet<_>>()).join(",");
                }
            }
            Some(_) => {}
            None => {
                let Some(at) = copies[by].listed_at.first().cloned() else { return };
                let choices =
                    self.choices.as_ref().filter(|_| requirement.origin == Origin::Registry);
                let version =
                    choices.and_then(|it| it.version(&requirement.name, &requirement.range, false));
                let version = version.unwrap_or_else(|| lock::unresolved(&requirement.range));
                let copy = lock::installed(package(&requirement.name), version, at);
                same_name.push(copies.len());
                copies.push(Installed {
                    scope: Scope::Development,
                    origin: requirement.origin,
                    ..copy
                });
            }
        }
    }

    fn finish(mut self) {
        let mut certain_edges = vec![Vec::new(); self.project.copies.len()];
        let mut optional_edges = Vec::new();
        let described: Vec<usize> = self.requirements.keys().copied().collect();
        for index in described {
            let mut edges = Vec::new();
            for (requirement, need) in self.needs(index) {
                let same_name = self.by_name.get(&requirement.name).map_or(&[][..], Vec::as_slice);
                for copy in lock::admitted(&self.project.copies, same_name, &requirement.range) {
                    if copy == index {
                        continue;
                    }
                    certain_edges[index].extend((need == Need::Always).then_some(copy));
                    if need == Need::Never && !requirement.is_for_development() {
                        optional_edges.push((index, copy));
                    }
                    edges.push(edge(
                        &requirement.name,
                        copy,
                        lock::development_if(need == Need::Never),
                    ));
                }
            }
            scope::merge_edges(&mut edges);
            self.project.copies[index].dependencies = Some(edges);
        }
        scope::spread_production(self.project);
        // An unrequested extra makes nothing ship, but its edge counts if both packages ship
        // anyway.
        let in_use: HashSet<(usize, usize)> = optional_edges
            .into_iter()
            .filter(|&(_, to)| self.project.copies[to].scope == Scope::Production)
            .collect();
        for (index, copy) in self.project.copies.iter_mut().enumerate() {
            let edges = copy.dependencies.iter_mut().flatten();
            edges
                .filter(|edge| in_use.contains(&(index, edge.copy)))
                .for_each(|edge| edge.scope = Scope::Production);
        }
        let certain = self.certain(&certain_edges);
        self.note_gaps(&certain);
    }

    /// The copies that every install has and that no lock accounts for.
    fn certain(&self, edges: &[Vec<usize>]) -> Vec<bool> {
        let Project { copies, lock_files, .. } = &*self.project;
        let is_accounted_for = |copy: &Installed| {
            is_found_in_tree(copy)
                || (is_pinned(copy)
                    && copy.listed_at.first().is_some_and(|at| lock_files.contains(&at.file)))
        };
        let mut certain = vec![false; copies.len()];
        let mut pending: Vec<usize> = (0..self.listed).collect();
        while let Some(index) = pending.pop() {
            if !is_accounted_for(&copies[index]) && !std::mem::replace(&mut certain[index], true) {
                pending.extend(&edges[index]);
            }
        }
        certain
    }

    fn note_gaps(&mut self, certain: &[bool]) {
        let project = &mut *self.project;
        let places = project.copies.iter().filter_map(|copy| Some(&copy.listed_at.first()?.file));
        let listing: HashSet<&String> =
            project.manifests.iter().chain(&project.lock_files).chain(places).collect();
        project.gaps.retain(|InventoryGap { gap, .. }| {
            gap.kind != GapKind::Unlocked || !listing.contains(&gap.subject)
        });

        let direct: HashSet<usize> = project.direct().map(|edge| edge.copy).collect();
        let is_open = |index: usize, copy: &Installed| {
            let Some(edges) = &copy.dependencies else { return false };
            // A package that is listed as unresolved and itself requires nothing can hide no other.
            let is_leaf = edges.is_empty()
                || self.requirements.get(&index).is_some_and(|all| {
                    let asked = self.asked.get(copy.package.name()).cloned().unwrap_or_default();
                    all.iter()
                        .all(|requirement| requirement.need(&asked, self.python) == Need::Never)
                });
            let is_harmless =
                names::is_installer(copy.package.name()) || (is_leaf && !direct.contains(&index));
            certain[index]
                && copy.version.resolved().is_none()
                && self.requirements.contains_key(&index)
                && !is_harmless
        };
        gaps::note_open(project, is_open, |names| {
            format!("nothing pins {names}, so what else is installed can vary")
        });

        for scope in [Scope::Production, Scope::Development] {
            let failed: Vec<(&Installed, &Unavailable)> = (project.copies.iter().enumerate())
                .filter(|&(index, copy)| certain[index] && copy.scope == scope)
                .filter_map(|(index, copy)| Some((copy, self.failures.get(&index)?)))
                .collect();
            let Some((first, why)) = failed.first() else { continue };
            let names = gaps::names(&failed.iter().map(|(copy, _)| *copy).collect::<Vec<_>>());
            let cause = format!(
                "the dependencies of {names} are not known ({}: {})",
                first.package, why.cause
            );
            let subject = first.listed_at.first().map_or(&project.dir, |at| &at.file);
            let gap = Gap::new(GapKind::Unlocked, subject, cause, &why.remedy);
            project.gaps.push(InventoryGap { scope, gap });
        }
    }
}
