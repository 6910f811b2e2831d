//! Packages that no manifest lists, and that a container recipe installs or a page loads by address.

mod pages;
mod recipes;

use std::collections::{BTreeMap, HashSet};

use domain::inventory::{Installed, Project};
use domain::{Gap, GapKind, Scope};
use rayon::prelude::*;

use crate::input::{Files, Input};
use crate::lock::{self, edge};
use crate::{layout, standard_library};

/// Larger ones are generated.
const MAX_BYTES: u64 = 1 << 20;

fn reader(path: &str) -> Option<fn(&Input) -> Vec<Installed>> {
    match path {
        _ if recipes::is_recipe(path) => Some(recipes::read),
        _ if pages::is_page(path) => Some(pages::read),
        _ => None,
    }
}

/// One for each file and ecosystem that adds something to the `listed` projects.
pub fn projects(files: &Files, own_paths: &[&str], listed: &[Project]) -> Vec<Project> {
    let read = |path: &&str| {
        let read = reader(path).filter(|_| !layout::is_development_path(path))?;
        files.tree.file(path).filter(|file| file.size <= MAX_BYTES)?;
        Some(read(&files.open(path).ok()?))
    };
    let found: Vec<Installed> = own_paths.par_iter().filter_map(read).flatten().collect();
    if found.is_empty() {
        return Vec::new();
    }
    let copies = listed.iter().flat_map(|project| &project.copies);
    let shipped: HashSet<_> =
        copies.filter(|copy| copy.scope == Scope::Production).map(|copy| &copy.package).collect();
    let (mut projects, mut seen) = (BTreeMap::new(), HashSet::new());
    for copy in found {
        let (file, ecosystem) = (copy.listed_at[0].file.clone(), copy.package.ecosystem().clone());
        // An installer that is given no version leaves what is there.
        let is_there = recipes::is_recipe(&file)
            && copy.version.resolved().is_none()
            && (shipped.contains(&copy.package)
                || standard_library::platform_of(&copy.package).is_some());
        if is_there || !seen.insert((copy.package.clone(), copy.version.clone())) {
            continue;
        }
        let project = projects
            .entry((file, ecosystem))
            .or_insert_with_key(|(file, ecosystem)| lock::project_of_file(ecosystem.clone(), file));
        let edge = edge(copy.package.name(), project.copies.len(), Scope::Production);
        project.members[0].dependencies.push(edge);
        project.copies.push(Installed { dependencies: Some(Vec::new()), ..copy });
    }
    projects.into_values().collect()
}

/// Why no search can clear a copy of this project, if it is one of these.
pub fn unsearchable(project: &Project) -> Option<Gap> {
    let file = project.manifests.first().filter(|file| reader(file).is_some())?;
    let cause = "it fetches the package itself, which may then run without being imported";
    Some(Gap::new(GapKind::AnalysisLimit, file, cause, "list the package in a manifest instead"))
}
