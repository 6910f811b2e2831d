//! Finds where a Python distribution keeps its modules, and their import names.

use std::collections::BTreeSet;

use domain::PackageId;
use packages::layout::is_development_path;
use packages::python_import_names;
use source::{Tree, paths};

use crate::index::Code;
use crate::language::syntax::listed;

pub fn package_files(
    tree: &Tree,
    files_at: Option<&str>,
    package: &PackageId,
) -> (String, BTreeSet<String>) {
    let root = match files_at {
        Some(metadata) => paths::parent(metadata),
        None if tree.contains("PKG-INFO") => source_root(tree, package),
        // Some wheels keep their modules in a data folder, which an installer moves to the top.
        None => tree.files().iter().find_map(|file| moved_root(&file.path)).unwrap_or(""),
    };
    let below = tree.files_in(root).iter().filter_map(|file| paths::below(root, &file.path));
    let Some(metadata) = files_at else {
        let is_script =
            |path: &&str| path.split_once('/').is_some_and(|(top, _)| top.ends_with(".data"));
        return (
            root.to_owned(),
            below.filter(|path| !is_script(path)).map(str::to_owned).collect(),
        );
    };

    // An installed distribution shares its folder with others.
    let read = |name: &str| tree.read_text(&format!("{metadata}/{name}")).ok();
    if let Some(record) = read("RECORD") {
        let listed = record
            .lines()
            .filter_map(|line| line.split(',').next())
            .map(|path| path.trim_matches('"'));
        let present = |path: &&str| {
            !path.contains("..") && paths::join(root, path).is_some_and(|p| tree.contains(&p))
        };
        return (root.to_owned(), listed.filter(present).map(str::to_owned).collect());
    }
    let tops = match read("top_level.txt") {
        Some(text) => text.split_whitespace().map(str::to_ascii_lowercase).collect(),
        None => python_import_names(package),
    };
    let owned = |path: &&str| tops.contains(&top_name(path).to_ascii_lowercase());
    (root.to_owned(), below.filter(owned).map(str::to_owned).collect())
}

fn moved_root(path: &str) -> Option<&str> {
    let at = path.find(".data/purelib/").or_else(|| path.find(".data/platlib/"))?;
    Some(&path[..at + ".data/purelib".len()])
        .filter(|root| root.matches('/').count() == 1 && path.ends_with(".py"))
}

/// The folder that holds a source distribution's modules. Examples may have their own `.egg-info`,
/// and the distribution's need not lie beside the modules.
fn source_root<'t>(tree: &'t Tree, package: &PackageId) -> &'t str {
    let files = || tree.files().iter().map(|file| file.path.as_str());
    let is_own = |path: &&str| {
        let name = path.strip_suffix(".egg-info/top_level.txt").map(paths::file_name);
        name.is_some_and(|name| package.is_named(name))
    };
    let listing = files().filter(is_own).min_by_key(|path| path.len());
    let tops = match listing.and_then(|path| tree.read_text(path).ok()) {
        Some(text) => text.split_whitespace().map(str::to_ascii_lowercase).collect(),
        None => python_import_names(package),
    };
    let root_of = |path: &'t str| {
        let module = path.strip_suffix("/__init__.py").or_else(|| path.strip_suffix(".py"))?;
        let is_top = tops.contains(&paths::file_name(module).to_ascii_lowercase());
        let root = paths::parent(module);
        let is_package = !root.is_empty() && tree.contains(&format!("{root}/__init__.py"));
        (is_top && !is_package && !is_development_path(module)).then_some(root)
    };
    let beside = listing.map(|path| paths::parent(paths::parent(path)));
    let has_modules = |dir: &&str| tree.files_in(dir).iter().any(|file| file.path.ends_with(".py"));
    let conventional = ["src", "lib3", "lib"].into_iter().find(has_modules);
    let rank = |root: &&str| (Some(*root) != beside, Some(*root) != conventional, root.len());
    files().filter_map(root_of).min_by_key(rank).or(beside).or(conventional).unwrap_or("")
}

fn top_name(path: &str) -> &str {
    path.split(['/', '.']).next().unwrap_or(path)
}

pub fn import_names(package: &PackageId, code: Option<&Code>) -> Vec<String> {
    let Some(code) = code else { return python_import_names(package) };
    let importable = |path: &&str| listed("py pyc so pyd", paths::extension(path));
    let names: BTreeSet<&str> = code.files().filter(importable).map(top_name).collect();
    let is_stray = |name: &&str| {
        name.contains('-') || listed("test tests docs doc examples example setup conftest", name)
    };
    names.into_iter().filter(|name| !is_stray(name)).map(str::to_owned).collect()
}
