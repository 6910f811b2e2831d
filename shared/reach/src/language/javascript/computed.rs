//! The modules that an import can load when its specifier is computed.
//!
//! A module knows itself by an absolute path whose first folder is the number of its unit.

use domain::Scope;
use ir::{WILDCARD, is_unconstrained};
use packages::layout::is_installed_path;
use source::paths;

use super::modules::{in_package, resolve, split_package};
use crate::index::{FileRef, PROJECT, UnitId, World};
use crate::language::Place;

pub fn absolute_path(file: &FileRef) -> String {
    format!("/{}/{}", file.unit, file.path)
}

/// The unit and the path in it.
pub fn split_absolute(world: &World, path: &str) -> Option<(UnitId, String)> {
    let (unit, inner) = path.strip_prefix('/')?.split_once('/').unwrap_or((&path[1..], ""));
    let unit: UnitId =
        unit.parse().ok().filter(|unit| *unit as usize <= world.project().copies.len())?;
    Some((unit, paths::join("", inner.trim_start_matches('/'))?))
}

pub fn matching(world: &World, from: &FileRef, pattern: &str) -> Vec<Place> {
    if let Some((unit, pattern)) = split_absolute(world, pattern) {
        return files_matching(world, unit, &pattern);
    } else if pattern.starts_with('.') {
        let anchored = paths::join(paths::parent(&from.path), pattern);
        return anchored.map_or_else(Vec::new, |it| files_matching(world, from.unit, &it));
    } else if let Some(end) = pattern.strip_prefix("*/") {
        // It is a path, from a folder that is not known.
        let end = end.rsplit("./").next().unwrap_or(end);
        let ends =
            [end.to_owned(), format!("*/{end}")].into_iter().filter(|it| !is_unconstrained(it));
        return ends.flat_map(|it| files_matching(world, from.unit, &it)).collect();
    }
    let (mut places, (package, inner)) = (Vec::new(), split_package(pattern));
    if pattern.starts_with(WILDCARD) && !is_unconstrained(pattern) {
        places = files_matching(world, from.unit, pattern);
    }
    let start = package.split(WILDCARD).next().unwrap_or_default();
    let packages = world.module_names(|| list_packages(world));
    let below = packages[packages.partition_point(|(name, _)| name.as_str() < start)..].iter();
    for (name, FileRef { unit, .. }) in below.take_while(|(name, _)| name.starts_with(start)) {
        let unit = *unit;
        if ir::matches(pattern, name) && (from.unit == PROJECT || !is_unconstrained(pattern)) {
            places.extend(in_package(world, from, name));
        } else if name == package {
            places.extend(files_matching(world, unit, inner));
            places.extend(
                world.code(unit).is_none().then(|| Place::Opaque { unit, name: String::new() }),
            );
        }
    }
    places
}

/// The shipped ones, sorted by name.
fn list_packages(world: &World) -> Vec<(String, FileRef)> {
    let shipped =
        world.package_units().filter(|unit| world.installed(*unit).scope == Scope::Production);
    let mut packages: Vec<_> = shipped
        .map(|unit| (world.installed(unit).package.name().to_owned(), FileRef::new(unit, "")))
        .collect();
    packages.sort();
    packages
}

fn files_matching(world: &World, unit: UnitId, pattern: &str) -> Vec<Place> {
    let Some(code) = world.code(unit) else { return Vec::new() };
    let ships = |path: &str| code.is_shipped_source(path) && (unit != PROJECT || world.ships(path));
    // What does not ship is loaded only by a pattern that spells out its folder.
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
        .map(|path| Place::File(FileRef::new(unit, path)))
        .collect()
}

pub fn named_by(world: &World, from: &FileRef, string: &str) -> Vec<Place> {
    if string.contains(WILDCARD) {
        let is_anchored = match split_absolute(world, string) {
            Some((unit, _)) => {
                [PROJECT, from.unit].contains(&unit) || world.declares(unit, from.unit)
            }
            None => !string.starts_with([WILDCARD, '.', '/']),
        };
        return if is_anchored && !is_unconstrained(string) {
            matching(world, from, string)
        } else {
            Vec::new()
        };
    }
    let is_path = split_absolute(world, string).is_some()
        || string.starts_with("./")
        || string.starts_with("../");
    let is_plugin = |unit: &UnitId| {
        world.installed(*unit).scope == Scope::Production
            && may_be_loaded_by_name(world, from, *unit)
    };
    match is_path || world.units_called(split_package(string).0).iter().any(is_plugin) {
        true => {
            // Whoever is given a folder may load all that is in it.
            let folder = split_absolute(world, string)
                .filter(|(unit, path)| may_be_given(world, from, *unit, path));
            let inside = folder
                .map(|(unit, path)| files_matching(world, unit, &format!("{path}/{WILDCARD}")));
            [resolve(world, from, string), inside.unwrap_or_default()].concat()
        }
        false => Vec::new(),
    }
}

/// A package hands a folder to one that it depends on. To its own code, the folder that the code
/// lies in is only the start of other paths.
fn may_be_given(world: &World, to: &FileRef, owner: UnitId, folder: &str) -> bool {
    match owner == to.unit {
        _ if folder.is_empty() => false,
        _ if owner == PROJECT => true,
        true => !to.path.starts_with(folder),
        false => world.declares(owner, to.unit),
    }
}

/// Many packages are named by a common word. Such a string is no sign that one is loaded, if each
/// package that asks for it imports it in the usual way.
fn may_be_loaded_by_name(world: &World, from: &FileRef, unit: UnitId) -> bool {
    let name = world.installed(unit).package.name();
    let imports_it = |other: UnitId| world.code(other).is_some_and(|code| code.has_import_of(name));
    let mut dependants = world.package_units().filter(|other| world.declares(*other, unit));
    world.is_direct(unit) || world.declares(from.unit, unit) || !dependants.all(imports_it)
}
