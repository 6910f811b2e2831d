//! Downloads and parses imported files on all cores before the single-threaded analysis needs them.

use std::collections::HashSet;

use rayon::prelude::*;

use super::{FileRef, PROJECT, ProjectView};
use crate::facts::{FunctionKind, Op};
use crate::language::ImportTarget;

pub fn imports(view: &ProjectView) {
    follow(view, imported_by);
}

pub fn lowered(view: &ProjectView) {
    if view.language().traits().has_global_namespace {
        view.fetch_shipped();
    }
    follow(view, |view, file| {
        let Some(module) = view.lowered(file) else { return Vec::new() };
        let imports = module.imports_in(module.function(ir::MODULE_BODY)).into_iter();
        let targets = imports.flat_map(|it| view.resolve(file, it.specifier).to_vec());
        targets
            .filter_map(|it| if let ImportTarget::File(file) = it { Some(file) } else { None })
            .collect()
    });
}

fn follow(view: &ProjectView, imported_by: impl Fn(&ProjectView, &FileRef) -> Vec<FileRef> + Sync) {
    let mut frontier: Vec<FileRef> =
        view.shipped_files().iter().map(|path| FileRef::new(PROJECT, path)).collect();
    // Resolving one import may need the facts of every project file.
    source::parallel(|| frontier.par_iter().for_each(|file| view.read(file)));
    let mut seen: HashSet<FileRef> = frontier.iter().cloned().collect();
    while !frontier.is_empty() {
        let found: Vec<FileRef> = source::parallel(|| {
            frontier.par_iter().flat_map_iter(|file| imported_by(view, file)).collect()
        });
        frontier = found.into_iter().filter(|file| seen.insert(file.clone())).collect();
    }
}

/// The files that a file imports at its top level. Other imports may never run.
fn imported_by(view: &ProjectView, file: &FileRef) -> Vec<FileRef> {
    let Some(facts) = view.facts(file) else { return Vec::new() };
    let top_level = facts.functions.iter().filter(|function| function.kind == FunctionKind::Module);
    let specifiers =
        top_level.flat_map(|function| &function.steps).filter_map(|step| match step.op {
            Op::Import { specifier, .. } => Some(facts.name(specifier)),
            _ => None,
        });
    let targets = specifiers.flat_map(|specifier| view.resolve(file, specifier).to_vec());
    let files = |target| match target {
        ImportTarget::File(file) => vec![file],
        ImportTarget::Package(folder) => view.language().parts(view, &folder),
        _ => Vec::new(),
    };
    targets.flat_map(files).collect()
}
