//! Resolves Go import paths to folders, and finds a module's entry points.

use std::collections::BTreeMap;

use domain::code::EntryKind;
use domain::inventory::Installed;
use source::paths;

use super::library;
use crate::index::{Code, FileRef, PROJECT, ProjectView, UnitId};
use crate::language::{Entry, Exports, ImportTarget};

pub fn is_standard(path: &str) -> bool {
    !path.split('/').next().unwrap_or(path).contains('.')
}

pub fn sources_in<'c>(code: &'c Code, folder: &'c str) -> impl Iterator<Item = &'c str> {
    let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
    code.files_starting(&prefix)
        .filter(move |path| paths::parent(path) == folder && code.is_source(path))
}

pub fn resolve(view: &ProjectView, path: &str) -> Vec<ImportTarget> {
    let package_at = |unit: UnitId, folder: &str| {
        let code = view.code(unit)?;
        sources_in(&code, folder).next().map(|_| ImportTarget::Package(FileRef::new(unit, folder)))
    };
    let own = view.project().members.iter().find_map(|member| {
        package_at(
            PROJECT,
            &paths::join(&member.dir, paths::below(member.name.as_deref()?, path)?)?,
        )
    });
    if let Some(own) = own {
        return vec![own];
    }
    let opaque = |unit| ImportTarget::Opaque { unit, name: path.to_owned() };
    let name_of = |unit: UnitId| view.installed(unit).package.name();
    // Of nested modules, the one with the longest path that has the folder is used.
    let mut modules: Vec<(UnitId, &str)> = view
        .package_units()
        .filter_map(|unit| Some((unit, paths::below(name_of(unit), path)?)))
        .collect();
    modules.sort_by_key(|(_, folder)| folder.len());
    let found = modules
        .iter()
        .find(|(unit, folder)| view.code(*unit).is_none() || package_at(*unit, folder).is_some());
    let Some(&(found, folder)) = found else {
        if !is_standard(path) {
            return vec![ImportTarget::Foreign];
        }
        let libraries =
            view.package_units().filter(|it| view.installed(*it).package.is_go_library());
        let targets: Vec<ImportTarget> =
            libraries.flat_map(|unit| in_library(view, unit, path)).collect();
        return if targets.is_empty() { vec![ImportTarget::Platform] } else { targets };
    };
    // A fork has its own name, but lies in the same folder as the module that it replaces.
    let at = &view.installed(found).files_at;
    let is_same = |unit: &UnitId| {
        name_of(*unit) == name_of(found) || (at.is_some() && view.installed(*unit).files_at == *at)
    };
    view.package_units()
        .filter(is_same)
        .map(|unit| package_at(unit, folder).unwrap_or_else(|| opaque(unit)))
        .collect()
}

/// Resolves an import within the standard library, which has its own copies of the modules that it
/// uses.
pub fn in_library(view: &ProjectView, unit: UnitId, path: &str) -> Vec<ImportTarget> {
    let folder = if is_standard(path) { path.to_owned() } else { format!("vendor/{path}") };
    match view.code(unit) {
        Some(code) if sources_in(&code, &folder).next().is_some() => {
            vec![ImportTarget::Package(FileRef::new(unit, &folder))]
        }
        Some(_) if path == "C" || !library::is_read(path) => vec![ImportTarget::Platform],
        _ => vec![ImportTarget::Opaque { unit, name: path.to_owned() }, ImportTarget::Platform],
    }
}

/// Whether the path belongs to no module that the project requires, and to no folder of its own.
pub fn is_missing(view: &ProjectView, path: &str) -> bool {
    let is_required = |copy: &Installed| paths::below(copy.package.name(), path).is_some();
    !is_standard(path)
        && !view.project().copies.iter().any(is_required)
        && resolve(view, path) == [ImportTarget::Foreign]
}

/// The commands, and every package that another module can import. Such a package is a library's
/// API if it is at the module's root or if the module has no command.
pub fn entries(view: &ProjectView) -> Vec<Entry> {
    let mut folders: BTreeMap<&str, (&String, bool)> = BTreeMap::new();
    let is_built = |path: &&String| {
        !paths::parent(path).split('/').any(|part| part == "vendor" || part.starts_with(['_', '.']))
    };
    for path in view.shipped_files().iter().filter(is_built) {
        let is_main =
            view.facts(&FileRef::new(PROJECT, path)).is_some_and(|facts| facts.main.is_some());
        folders.entry(paths::parent(path)).or_insert((path, false)).1 |= is_main;
    }
    let has_command = folders.values().any(|(_, is_main)| *is_main);
    let entry = |(folder, (path, is_main)): (&str, (&String, bool))| {
        let is_root = view.member_of(path).is_some_and(|member| member.dir == folder);
        let (kind, exports) = match is_main {
            true => (EntryKind::Program, Exports::Closed),
            false if folder.split('/').any(|part| part == "internal") => return None,
            false => (EntryKind::ModuleCode, Exports::called_if(is_root || !has_command)),
        };
        Some(Entry { path: path.clone(), kind, exports })
    };
    folders.into_iter().filter_map(entry).collect()
}
