//! Where a JavaScript project, or a package's command, starts.

use std::collections::HashSet;

use domain::code::EntryKind;
use source::paths;

use super::knowledge;
use super::manifest::{Loader, Manifest};
use super::modules::{files_at, package_files};
use crate::index::{FileRef, PROJECT, UnitId, World};
use crate::language::syntax::listed;
use crate::language::{Entry, Exports};

/// All top-level code is an entry. Exports are known to be called in a package's main files and in
/// routed folders; in every file, when a package has no main or command, or one that is not built.
pub fn of_project(world: &World) -> Vec<Entry> {
    let Some(code) = world.code(PROJECT) else { return Vec::new() };
    let (mut programs, mut mains, mut undeclared) =
        (HashSet::new(), HashSet::new(), HashSet::new());
    for member in &world.project().members {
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
        world.shipped_files().iter().chain(&programs).chain(&mains).collect();
    files.sort_unstable();
    files.dedup();
    let entry = |path: &String| {
        let dir = world.member_of(path).map_or("", |member| &member.dir);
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

pub fn programs(world: &World, unit: UnitId) -> Vec<FileRef> {
    let Some(code) = world.code(unit) else { return Vec::new() };
    files_at(&code, "", Manifest::read(&code, "").commands())
        .iter()
        .map(|path| FileRef::new(unit, path))
        .collect()
}

pub fn public_files(world: &World, unit: UnitId) -> Vec<FileRef> {
    let Some(code) = world.code(unit) else { return Vec::new() };
    let mut files = package_files(&code, "", "", Loader::Any);
    files.extend(files_at(&code, "", Manifest::read(&code, "").all_exported()));
    if files.is_empty() {
        files.extend(code.shipped_sources().map(str::to_owned));
    }
    files.iter().map(|path| FileRef::new(unit, path)).collect()
}
