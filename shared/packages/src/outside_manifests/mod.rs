//! Packages that are added outside the manifests: by a command, a URL or a file header. Each such
//! file becomes one project for each ecosystem that it adds packages to.

mod addresses;
pub(crate) mod copied;
mod headers;
mod installs;
pub(crate) mod webjars;

use std::collections::{BTreeMap, HashSet};

use domain::inventory::{
    Candidates, FileLine, Installed, Inventory, InventoryGap, Project, Unlisted,
};
use domain::{Ecosystem, Gap, GapKind, Scope};
use rayon::prelude::*;

pub(crate) use self::installs::requirement_files;
use crate::commands::Commands;
use crate::files::Files;
use crate::input::Input;
use crate::lock::{self, edge};
use crate::{gaps, layout};

/// What the readers find. A copy with unknown dependencies is run, so its dependencies may run too.
#[derive(Default)]
struct Found {
    copies: Vec<Installed>,
    unlisted: Vec<Unlisted>,
}

impl Found {
    fn extend(&mut self, other: Self) {
        self.copies.extend(other.copies);
        self.unlisted.extend(other.unlisted);
    }

    fn note(&mut self, ecosystem: Ecosystem, candidates: Candidates, at: &FileLine, cause: String) {
        let remedy = "list it in a manifest, with a lock file";
        let gap = Gap::new(GapKind::UnlistedCopy, at.to_string(), cause, remedy);
        self.unlisted.push(Unlisted { ecosystem, candidates, gap });
    }
}

type Reader = fn(&Input) -> Found;

/// Adds what the inventory's projects do not list.
pub fn attach(files: &Files, own_paths: &[&str], commands: &Commands, inventory: &mut Inventory) {
    let mut found = installs::read(files.tree, commands, &mut inventory.projects);
    let in_files: Vec<Found> =
        own_paths.par_iter().filter_map(|path| in_file(files, path)).collect();
    in_files.into_iter().for_each(|it| found.extend(it));
    found.extend(copied::read(files, own_paths, &inventory.projects));
    found.copies.extend(webjars::copies(&inventory.projects));

    inventory.projects.extend(projects(found.copies));
    let mut seen = HashSet::new();
    found.unlisted.retain(|it| {
        // Many pages may load one script.
        let place = (it.gap.kind == GapKind::UnreadableFile).then(|| it.gap.subject.clone());
        seen.insert((it.ecosystem.clone(), it.gap.cause.clone(), place))
    });
    inventory.unlisted.extend(found.unlisted);
}

fn in_file(files: &Files, path: &str) -> Option<Found> {
    let readers = [addresses::reader(path), headers::reader(path)];
    let is_read = readers.iter().any(Option::is_some) && !layout::is_development_path(path);
    let mut found = Found::default();
    match is_read.then(|| files.open(path))? {
        Ok(input) => readers.iter().flatten().for_each(|read| found.extend(read(&input))),
        // A POM's own reader reports it.
        Err(_) if path.ends_with(".xml") => {}
        Err(why) => found.unlisted.push(Unlisted {
            ecosystem: crate::source_files::ecosystem_of(path),
            candidates: Candidates::Unshipped,
            gap: gaps::unread_code(path, &why),
        }),
    }
    Some(found)
}

/// One project for each file and ecosystem. Each release is listed once.
pub(crate) fn projects(copies: Vec<Installed>) -> Vec<Project> {
    let (mut projects, mut seen) = (BTreeMap::new(), HashSet::new());
    for copy in copies {
        let is_open = copy.dependencies.is_none();
        if !seen.insert((
            copy.package.clone(),
            copy.version.clone(),
            is_open,
            copy.files_at.clone(),
        )) {
            continue;
        }
        let key = (copy.listed_at[0].file.clone(), copy.package.ecosystem().clone());
        let project = projects
            .entry(key)
            .or_insert_with_key(|(file, ecosystem)| lock::project_of_file(ecosystem.clone(), file));
        let edge = edge(copy.package.name(), project.copies.len(), copy.scope);
        project.members[0].dependencies.push(edge);
        project.copies.push(copy);
    }
    projects.into_values().map(with_open_gap).collect()
}

fn with_open_gap(mut project: Project) -> Project {
    let open: Vec<&Installed> =
        project.copies.iter().filter(|it| it.dependencies.is_none()).collect();
    if !open.is_empty() {
        let cause = format!("no lock file gives the dependencies of {}", gaps::names(&open));
        let remedy = "list them in a manifest, with a lock file";
        let gap = Gap::new(GapKind::Unlocked, &project.manifests[0], cause, remedy);
        project.gaps.push(InventoryGap { scope: Scope::Production, gap });
    }
    project.copies.iter_mut().for_each(|copy| copy.dependencies = Some(Vec::new()));
    project
}

/// A copy without dependencies.
fn standalone(copy: Installed) -> Installed {
    Installed { dependencies: Some(Vec::new()), ..copy }
}

/// For a project from this module, the reason why a call-path search cannot clear its copies.
pub fn unsearchable(project: &Project) -> Option<Gap> {
    let file = lock::file_of(project)?;
    let (cause, remedy) = match project.ecosystem {
        Ecosystem::GitHubActions => ("a workflow runs the action", "upgrade the action"),
        _ => (
            "it brings in the package itself, which may then run without being imported",
            "list the package in a manifest instead",
        ),
    };
    Some(Gap::new(GapKind::AnalysisLimit, file, cause, remedy))
}
