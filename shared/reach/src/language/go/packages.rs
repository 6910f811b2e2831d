//! From import paths to folders, and where a module starts.

use std::collections::BTreeMap;

use domain::code::EntryKind;
use domain::inventory::Installed;
use source::paths;

use super::library;
use crate::index::{Code, FileRef, PROJECT, UnitId, World};
use crate::language::{Entry, Exports, Place};

pub fn is_standard(path: &str) -> bool {
    !path.split('/').next().unwrap_or(path).contains('.')
}

pub fn sources_in<'c>(code: &'c Code, folder: &'c str) -> impl Iterator<Item = &'c str> {
    let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
    code.files_starting(&prefix)
        .filter(move |path| paths::parent(path) == folder && code.is_source(path))
}

pub fn resolve(world: &World, path: &str) -> Vec<Place> {
    let package_at = |unit: UnitId, folder: &str| {
        let code = world.code(unit)?;
        sources_in(&code, folder).next().map(|_| Place::Package(FileRef::new(unit, folder)))
    };
    let own = world.project().members.iter().find_map(|member| {
        package_at(
            PROJECT,
            &paths::join(&member.dir, paths::below(member.name.as_deref()?, path)?)?,
        )
    });
    if let Some(own) = own {
        return vec![own];
    }
    let opaque = |unit| Place::Opaque { unit, name: path.to_owned() };
    let name_of = |unit: UnitId| world.installed(unit).package.name();
    // Of nested modules, the longest path that has the folder wins.
    let mut modules: Vec<(UnitId, &str)> = world
        .package_units()
        .filter_map(|unit| Some((unit, paths::below(name_of(unit), path)?)))
        .collect();
    modules.sort_by_key(|(_, folder)| folder.len());
    let found = modules
        .iter()
        .find(|(unit, folder)| world.code(*unit).is_none() || package_at(*unit, folder).is_some());
    let Some(&(found, folder)) = found else {
        if !is_standard(path) {
            return vec![Place::Foreign];
        }
        let libraries =
            world.package_units().filter(|it| world.installed(*it).package.is_go_library());
        let places: Vec<Place> = libraries.flat_map(|unit| in_library(world, unit, path)).collect();
        return if places.is_empty() { vec![Place::Platform] } else { places };
    };
    // A fork has a name of its own, but stands where the module that it replaces does.
    let at = &world.installed(found).files_at;
    let is_same = |unit: &UnitId| {
        name_of(*unit) == name_of(found) || (at.is_some() && world.installed(*unit).files_at == *at)
    };
    world
        .package_units()
        .filter(is_same)
        .map(|unit| package_at(unit, folder).unwrap_or_else(|| opaque(unit)))
        .collect()
}

/// The standard library has its own copies of the modules that it uses.
pub fn in_library(world: &World, unit: UnitId, path: &str) -> Vec<Place> {
    let folder = if is_standard(path) { path.to_owned() } else { format!("vendor/{path}") };
    match world.code(unit) {
        Some(code) if sources_in(&code, &folder).next().is_some() => {
            vec![Place::Package(FileRef::new(unit, &folder))]
        }
        Some(_) if path == "C" || !library::is_read(path) => vec![Place::Platform],
        _ => vec![Place::Opaque { unit, name: path.to_owned() }, Place::Platform],
    }
}

/// Whether the path belongs to no module that the project requires, and to no folder of its own.
pub fn is_missing(world: &World, path: &str) -> bool {
    let is_required = |copy: &Installed| paths::below(copy.package.name(), path).is_some();
    !is_standard(path)
        && !world.project().copies.iter().any(is_required)
        && resolve(world, path) == [Place::Foreign]
}

/// Commands, and every package that another module can import. Those are a library's API when
/// they stand at the module's root or it has no command.
pub fn entries(world: &World) -> Vec<Entry> {
    let mut folders: BTreeMap<&str, (&String, bool)> = BTreeMap::new();
    let is_built = |path: &&String| {
        !paths::parent(path).split('/').any(|part| part == "vendor" || part.starts_with(['_', '.']))
    };
    for path in world.shipped_files().iter().filter(is_built) {
        let is_main =
            world.facts(&FileRef::new(PROJECT, path)).is_some_and(|facts| facts.main.is_some());
        folders.entry(paths::parent(path)).or_insert((path, false)).1 |= is_main;
    }
    let has_command = folders.values().any(|(_, is_main)| *is_main);
    let entry = |(folder, (path, is_main)): (&str, (&String, bool))| {
        let is_root = world.member_of(path).is_some_and(|member| member.dir == folder);
        let (kind, exports) = match is_main {
            true => (EntryKind::Program, Exports::Closed),
            false if folder.split('/').any(|part| part == "internal") => return None,
            false => (EntryKind::ModuleCode, Exports::called_if(is_root || !has_command)),
        };
        Some(Entry { path: path.clone(), kind, exports })
    };
    folders.into_iter().filter_map(entry).collect()
}
