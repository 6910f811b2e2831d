//! Downloads and parses on all cores what the linker, which runs on one, is about to ask for.

use std::collections::HashSet;

use rayon::prelude::*;

use super::{FileRef, PROJECT, World};
use crate::facts::{FunctionKind, Op};
use crate::language::Place;

pub fn imports(world: &World) {
    follow(world, imported_by);
}

pub fn lowered(world: &World) {
    if world.language().traits().flat_environment {
        world.fetch_shipped();
    }
    follow(world, |world, file| {
        let Some(module) = world.lowered(file) else { return Vec::new() };
        let imports = module.imports_in(module.function(ir::MODULE_BODY)).into_iter();
        let places = imports.flat_map(|it| world.resolve(file, it.specifier).to_vec());
        places.filter_map(|it| if let Place::File(file) = it { Some(file) } else { None }).collect()
    });
}

fn follow(world: &World, imported_by: impl Fn(&World, &FileRef) -> Vec<FileRef> + Sync) {
    let mut wave: Vec<FileRef> =
        world.shipped_files().iter().map(|path| FileRef::new(PROJECT, path)).collect();
    // Resolving one import may need the facts of all of them.
    world.parallel(|| wave.par_iter().for_each(|file| world.read(file)));
    let mut seen: HashSet<FileRef> = wave.iter().cloned().collect();
    while !wave.is_empty() {
        let found: Vec<FileRef> = world
            .parallel(|| wave.par_iter().flat_map_iter(|file| imported_by(world, file)).collect());
        wave = found.into_iter().filter(|file| seen.insert(file.clone())).collect();
    }
}

/// Only top-level imports are sure to run.
fn imported_by(world: &World, file: &FileRef) -> Vec<FileRef> {
    let Some(facts) = world.facts(file) else { return Vec::new() };
    let top_level = facts.functions.iter().filter(|function| function.kind == FunctionKind::Module);
    let specifiers =
        top_level.flat_map(|function| &function.steps).filter_map(|step| match step.op {
            Op::Import { specifier, .. } => Some(facts.name(specifier)),
            _ => None,
        });
    let places = specifiers.flat_map(|specifier| world.resolve(file, specifier).to_vec());
    let files = |place| match place {
        Place::File(file) => vec![file],
        Place::Package(folder) => world.language().parts(world, &folder),
        _ => Vec::new(),
    };
    places.flat_map(files).collect()
}
