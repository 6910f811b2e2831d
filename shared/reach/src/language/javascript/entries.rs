//! Finds the entry points of a JavaScript project, and of a package's commands.

use std::collections::HashSet;

use domain::code::EntryKind;
use source::paths;

use super::knowledge;
use super::manifest::{Loader, Manifest};
use super::modules::{files_at, package_files};
use crate::index::{FileRef, PROJECT, ProjectView, UnitId};
use crate::language::syntax::listed;
use crate::language::{Entry, Exports};

/// All top-level code is an entry point. Exports count as called in a package's main files and in
/// routed folders. They do so in every file if a package has no main or command, or one that is not
/// built.
pub fn of_project(view: &ProjectView) -> Vec<Entry> {
    let Some(code) = view.code(PROJECT) else { return Vec::new() };
    let (mut programs, mut mains, mut undeclared) =
        (HashSet::new(), HashSet::new(), HashSet::new());
    for member in &view.project().members {
        let manifest = Manifest::read(&code, &member.dir);
        let scripts = manifest.start_words().into_iter().filter(|word| word.contains(['.', '/']));
        let commands =
            files_at(&code, &member.dir, manifest.commands().into_iter().chain(scripts).collect());
        let exported = files_at(
            &code,
            &member.dir,
            [manifest.mains(Loader::Any), manifest.all_exported()].concat(),
        );
        let is_unbuilt = manifest
            .declared_files()
            .into_iter()
            .any(|file| files_at(&code, &member.dir, vec![file]).is_empty());
        if is_unbuilt || (commands.is_empty() && exported.is_empty()) {
            undeclared.insert(member.dir.as_str());
        }
        programs.extend(commands);
        mains.extend(exported);
    }

    let mut files: Vec<&String> =
        view.shipped_files().iter().chain(&programs).chain(&mains).collect();
    files.sort_unstable();
    files.dedup();
    let entry = |path: &String| {
        let dir = view.member_of(path).map_or("", |member| &member.dir);
        let mut folders = paths::parent(paths::below(dir, path).unwrap_or(path)).split('/');
        let is_routed = folders.any(|folder| listed(knowledge::ROUTED_FOLDERS, folder));
        let is_component = listed(knowledge::COMPONENTS, paths::extension(path));
        let exports_called =
            mains.contains(path) || undeclared.contains(dir) || is_routed || is_component;
        let kind = if programs.contains(path) { EntryKind::Program } else { EntryKind::ModuleCode };
        Entry { path: path.clone(), kind, exports: Exports::called_if(exports_called) }
    };
    files.into_iter().map(entry).collect()
}

pub fn programs(view: &ProjectView, unit: UnitId) -> Vec<FileRef> {
    let Some(code) = view.code(unit) else { return Vec::new() };
    files_at(&code, "", Manifest::read(&code, "").commands())
        .iter()
        .map(|path| FileRef::new(unit, path))
        .collect()
}

pub fn public_files(view: &ProjectView, unit: UnitId) -> Vec<FileRef> {
    let Some(code) = view.code(unit) else { return Vec::new() };
    let mut files = package_files(&code, "", "", Loader::Any);
    files.extend(files_at(&code, "", Manifest::read(&code, "").all_exported()));
    if files.is_empty() {
        files.extend(code.shipped_sources().map(str::to_owned));
    }
    files.iter().map(|path| FileRef::new(unit, path)).collect()
}
