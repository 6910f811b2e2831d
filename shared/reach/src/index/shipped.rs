//! Which of a tree's files run with a project's packages.

use std::collections::HashSet;

use domain::inventory::Project;
use domain::{Ecosystem, Inventory, PackageId, Scope};
use packages::layout::{is_development_path, is_installed_path};
use source::{Tree, paths};

use crate::language::Language;
use crate::language::syntax::listed;

/// Scripts here may ship, but they are no sign that a development package does.
const TOOLING_FOLDERS: &str = "scripts script tools tooling build hack dev";

/// The folders of an ecosystem's projects. A file belongs to the nearest one above it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Owners {
    /// Deepest first, each with whether its files count.
    folders: Vec<(String, bool)>,
    /// Whether a file with no project above it counts.
    strays: bool,
    tooling: bool,
}

impl Owners {
    /// The files that can use `project`'s copy of a package: its own, and those of a project above
    /// or below it that has no copy.
    pub fn of_copy(
        inventory: &Inventory,
        project: &Project,
        package: &PackageId,
        scope: Scope,
    ) -> Self {
        let counts = |other: &Project| {
            let related = paths::below(&other.dir, &project.dir)
                .or(paths::below(&project.dir, &other.dir))
                .is_some();
            let has_copy = other.copies.iter().any(|copy| copy.package == *package);
            project.scope == Scope::Production
                && (other.dir == project.dir || (related && !has_copy))
        };
        let strays = project.scope == Scope::Production;
        Self {
            strays,
            tooling: scope == Scope::Production,
            ..Self::new(inventory, package.ecosystem(), counts)
        }
    }

    /// A project's own files.
    pub fn of_project(inventory: &Inventory, project: &Project) -> Self {
        Self::new(inventory, &project.ecosystem, |other| other.dir == project.dir)
    }

    /// The files that have no copy of the package within reach.
    pub fn without_copy(inventory: &Inventory, package: &PackageId) -> Self {
        let has_copy =
            |project: &&Project| project.copies.iter().any(|copy| copy.package == *package);
        let holders: Vec<&Project> = inventory
            .projects
            .iter()
            .filter(has_copy)
            .filter(|p| p.scope == Scope::Production)
            .collect();
        let counts = |other: &Project| {
            let related = |holder: &&Project| {
                paths::below(&other.dir, &holder.dir)
                    .or(paths::below(&holder.dir, &other.dir))
                    .is_some()
            };
            !holders.iter().any(related)
        };
        Self { strays: holders.is_empty(), ..Self::new(inventory, package.ecosystem(), counts) }
    }

    pub fn with_tooling(&self) -> Self {
        Self { tooling: true, ..self.clone() }
    }

    /// Whether it would be shipped for any package but one that only development uses.
    pub fn excludes_as_tooling(&self, path: &str) -> bool {
        !self.tooling && is_in_tooling(self.nearest(path).0)
    }

    /// Whether a file belongs to a project that counts.
    pub fn owns(&self, path: &str) -> bool {
        self.nearest(path).1 && !is_installed_path(path)
    }

    /// The path within the nearest project, and whether that counts.
    fn nearest<'p>(&self, path: &'p str) -> (&'p str, bool) {
        let mut folders = self.folders.iter();
        let owned = folders.find_map(|(dir, counts)| Some((paths::below(dir, path)?, *counts)));
        owned.unwrap_or((path, self.strays))
    }

    fn new(
        inventory: &Inventory,
        ecosystem: &Ecosystem,
        counts: impl Fn(&Project) -> bool,
    ) -> Self {
        let mut folders = Vec::new();
        for project in inventory.projects.iter().filter(|project| project.ecosystem == *ecosystem) {
            let counts = project.scope == Scope::Production && counts(project);
            for member in &project.members {
                let inner = paths::below(&project.dir, &member.dir).unwrap_or(&member.dir);
                folders.push((member.dir.clone(), counts && !is_development_path(inner)));
            }
        }
        folders.sort_by_key(|(dir, counts)| (std::cmp::Reverse(dir.len()), !counts));
        Self { folders, strays: false, tooling: true }
    }
}

/// Whether a file of any kind is part of what these owners ship.
pub fn is_shipped(owners: &Owners, path: &str) -> bool {
    let (inner, counts) = owners.nearest(path);
    counts
        && !is_development_path(inner)
        && !is_installed_path(path)
        && (owners.tooling || !is_in_tooling(inner))
}

fn is_in_tooling(inner: &str) -> bool {
    inner.split_once('/').is_some_and(|(top, _)| listed(TOOLING_FOLDERS, top))
}

/// The shipped files of every kind, without those of packages that lie in the tree.
pub fn files(
    language: &dyn Language,
    tree: &Tree,
    project: &Project,
    owners: &Owners,
) -> Vec<String> {
    let mut vendored = HashSet::new();
    for copy in &project.copies {
        if let Some(at) = copy.files_at.as_deref().filter(|at| !is_installed_path(at)) {
            let (root, files) = language.package_files(tree, Some(at), &copy.package);
            vendored.extend(files.iter().filter_map(|path| paths::join(&root, path)));
        }
    }
    let paths = tree.files().iter().map(|file| &file.path);
    paths.filter(|path| is_shipped(owners, path) && !vendored.contains(*path)).cloned().collect()
}
