//! Finds the modules that a JavaScript import can load when its specifier is computed.
//!
//! A module's own path is absolute, and its first folder is the number of its unit.

use domain::Scope;
use ir::{WILDCARD, is_unconstrained};
use packages::layout::is_installed_path;
use source::paths;

use super::modules::{in_package, resolve, split_package};
use crate::index::{FileRef, PROJECT, ProjectView, UnitId};
use crate::language::ImportTarget;

pub fn absolute_path(file: &FileRef) -> String {
    format!("/{}/{}", file.unit, file.path)
}

/// Splits a module's absolute path into its unit and the path within the unit.
pub fn split_absolute(view: &ProjectView, path: &str) -> Option<(UnitId, String)> {
    let (unit, inner) = path.strip_prefix('/')?.split_once('/').unwrap_or((&path[1..], ""));
    let unit: UnitId =
        unit.parse().ok().filter(|unit| *unit as usize <= view.project().copies.len())?;
    Some((unit, paths::join("", inner.trim_start_matches('/'))?))
}

pub fn matching(view: &ProjectView, from: &FileRef, pattern: &str) -> Vec<ImportTarget> {
    if let Some((unit, pattern)) = split_absolute(view, pattern) {
        return files_matching(view, unit, &pattern);
    } else if pattern.starts_with('.') {
        let anchored = paths::join(paths::parent(&from.path), pattern);
        return anchored.map_or_else(Vec::new, |it| files_matching(view, from.unit, &it));
    } else if let Some(end) = pattern.strip_prefix("*/") {
        // The pattern is a path below an unknown folder.
        let end = end.rsplit("./").next().unwrap_or(end);
        let ends =
            [end.to_owned(), format!("*/{end}")].into_iter().filter(|it| !is_unconstrained(it));
        return ends.flat_map(|it| files_matching(view, from.unit, &it)).collect();
    }
    let (mut targets, (package, inner)) = (Vec::new(), split_package(pattern));
    if pattern.starts_with(WILDCARD) && !is_unconstrained(pattern) {
        targets = files_matching(view, from.unit, pattern);
    }
    let start = package.split(WILDCARD).next().unwrap_or_default();
    let packages = view.module_names(|| list_packages(view));
    let below = packages[packages.partition_point(|(name, _)| name.as_str() < start)..].iter();
    for (name, FileRef { unit, .. }) in below.take_while(|(name, _)| name.starts_with(start)) {
        let unit = *unit;
        if ir::matches(pattern, name) && (from.unit == PROJECT || !is_unconstrained(pattern)) {
            targets.extend(in_package(view, from, name));
        } else if name == package {
            targets.extend(files_matching(view, unit, inner));
            targets.extend(
                view.code(unit)
                    .is_none()
                    .then(|| ImportTarget::Opaque { unit, name: String::new() }),
            );
        }
    }
    targets
}

/// The shipped packages, sorted by name.
fn list_packages(view: &ProjectView) -> Vec<(String, FileRef)> {
    let shipped =
        view.package_units().filter(|unit| view.installed(*unit).scope == Scope::Production);
    let mut packages: Vec<_> = shipped
        .map(|unit| (view.installed(unit).package.name().to_owned(), FileRef::new(unit, "")))
        .collect();
    packages.sort();
    packages
}

fn files_matching(view: &ProjectView, unit: UnitId, pattern: &str) -> Vec<ImportTarget> {
    let Some(code) = view.code(unit) else { return Vec::new() };
    let ships = |path: &str| code.is_shipped_source(path) && (unit != PROJECT || view.ships(path));
    // A file that does not ship is loaded only by a pattern that spells out its folder.
    let is_asked_for = !ships(&format!("{}.js", pattern.replace(WILDCARD, "x")));
    let fits = |path: &&str| {
        let stem = path.rsplit_once('.').map_or(*path, |(stem, _)| stem);
        [*path, stem, stem.trim_end_matches("/index")].iter().any(|name| ir::matches(pattern, name))
            && code.is_source(path)
            && !is_installed_path(path)
            && (is_asked_for || ships(path))
    };
    let start = pattern.split(WILDCARD).next().unwrap_or_default();
    code.files_starting(start)
        .filter(fits)
        .map(|path| ImportTarget::File(FileRef::new(unit, path)))
        .collect()
}

pub fn named_by(view: &ProjectView, from: &FileRef, string: &str) -> Vec<ImportTarget> {
    if string.contains(WILDCARD) {
        let is_anchored = match split_absolute(view, string) {
            Some((unit, _)) => {
                [PROJECT, from.unit].contains(&unit) || view.declares(unit, from.unit)
            }
            None => !string.starts_with([WILDCARD, '.', '/']),
        };
        return if is_anchored && !is_unconstrained(string) {
            matching(view, from, string)
        } else {
            Vec::new()
        };
    }
    let is_path = split_absolute(view, string).is_some()
        || string.starts_with("./")
        || string.starts_with("../");
    let is_plugin = |unit: &UnitId| {
        view.installed(*unit).scope == Scope::Production && may_be_loaded_by_name(view, from, *unit)
    };
    match is_path || view.units_called(split_package(string).0).iter().any(is_plugin) {
        true => {
            // Code that is given a folder may load everything in it.
            let folder = split_absolute(view, string)
                .filter(|(unit, path)| may_be_given(view, from, *unit, path));
            let inside = folder
                .map(|(unit, path)| files_matching(view, unit, &format!("{path}/{WILDCARD}")));
            [resolve(view, from, string), inside.unwrap_or_default()].concat()
        }
        false => Vec::new(),
    }
}

/// Whether `owner` may pass this folder to `to` for loading. A package passes folders to its
/// dependencies. To its own code, the folder that contains that code is only a prefix of other
/// paths.
fn may_be_given(view: &ProjectView, to: &FileRef, owner: UnitId, folder: &str) -> bool {
    match owner == to.unit {
        _ if folder.is_empty() => false,
        _ if owner == PROJECT => true,
        true => !to.path.starts_with(folder),
        false => view.declares(owner, to.unit),
    }
}

/// Whether a string may load the package. Many packages are named by a common word, so the string
/// does not count if every dependant imports the package statically.
fn may_be_loaded_by_name(view: &ProjectView, from: &FileRef, unit: UnitId) -> bool {
    let name = view.installed(unit).package.name();
    let imports_it = |other: UnitId| view.code(other).is_some_and(|code| code.has_import_of(name));
    let mut dependants = view.package_units().filter(|other| view.declares(*other, unit));
    view.is_direct(unit) || view.declares(from.unit, unit) || !dependants.all(imports_it)
}
