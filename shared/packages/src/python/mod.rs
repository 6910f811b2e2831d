//! Python projects: all the manifests and lock files of a folder, with its workspace's members.

mod assemble;
pub mod closure;
pub mod formats;
pub mod installed;
pub mod interpreter;
mod manifests;
pub mod marker;
pub mod metadata;
mod names;
pub mod requirement;
mod resolver;
pub mod script;

use std::collections::{BTreeMap, HashSet};

use domain::inventory::Project;
use domain::{Ecosystem, PackageId};
use source::paths;

use self::formats::Format;
pub use self::names::import_names;
use crate::files::Files;

/// The recognised files, by the folder of the project that they describe.
type Folders<'a> = BTreeMap<&'a str, Vec<(&'a str, Format)>>;

pub(crate) fn package(name: &str) -> PackageId {
    PackageId::new(Ecosystem::PyPI, name)
}

pub fn projects(files: &Files, own_paths: &[&str]) -> Vec<Project> {
    let mut folders = Folders::new();
    for &path in own_paths {
        if let Some((dir, format)) = formats::recognise(path) {
            folders.entry(dir).or_default().push((path, format));
        }
    }
    for (path, by) in &files.requirement_files {
        let around = paths::ancestors(paths::parent(by)).find(|dir| folders.contains_key(dir));
        let holds_it = |dir: &&str| paths::below(dir, path).is_some();
        let dir = around.or_else(|| paths::ancestors(paths::parent(by)).find(holds_it));
        let stem = paths::file_name(path).split('.').next().unwrap_or_default();
        let format = Format::Requirements(names::scope_of_name(stem));
        folders.entry(dir.unwrap_or_default()).or_default().push((path, format));
    }
    // Locks go first, since they say which other folders are their members.
    let (locked, unlocked): (Vec<&str>, Vec<&str>) =
        folders.keys().partition(|dir| has_lock(&folders, dir));
    let mut projects: Vec<Project> =
        locked.into_iter().filter_map(|dir| assemble::project(files, &folders, dir)).collect();
    let claimed: HashSet<String> = projects
        .iter()
        .flat_map(|project| &project.members)
        .map(|member| member.dir.clone())
        .collect();
    let unclaimed = unlocked.into_iter().filter(|dir| !claimed.contains(*dir));
    projects.extend(unclaimed.filter_map(|dir| assemble::project(files, &folders, dir)));
    projects
}

fn has_lock(folders: &Folders, dir: &str) -> bool {
    folders
        .get(dir)
        .is_some_and(|found| found.iter().any(|(_, format)| matches!(format, Format::Lock(_))))
}
