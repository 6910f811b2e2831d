//! Which packages can lead to the vulnerable one. Only those are linked.

use std::collections::BTreeSet;

use domain::{Ecosystem, Scope};
use packages::graph::leading_to;
use rayon::prelude::*;

use super::{Index, UnitId, unit_for};

/// The copy and those that depend on it, as far as they are built in.
pub fn declared(index: &Index, unit: UnitId) -> BTreeSet<UnitId> {
    let mut dependants = dependants(index, unit);
    // If a shipped package brought it in, it would not be for development only.
    let scope = index.installed(unit).scope;
    dependants.retain(|other| index.installed(*other).scope <= scope);
    if index.project.ecosystem == Ecosystem::CratesIo && scope == Scope::Production {
        return built_in(index, &dependants);
    } else if !index.language.traits().flat_environment {
        return dependants.into_iter().collect();
    }
    // Such metadata also lists extras for tests and docs, which the source then shows to be unused.
    let missing = source::parallel(|| {
        dependants.par_iter().copied().filter(|unit| index.code(*unit).is_err()).collect::<Vec<_>>()
    });
    with_users(index, missing.into_iter().chain([unit]).collect(), &dependants)
}

/// With the shipped packages that use one of these without declaring it, as a plug-in or an
/// optional import does. One whose source is missing is not known to, and is left out.
pub fn widened(index: &Index, packages: &BTreeSet<UnitId>) -> BTreeSet<UnitId> {
    if !index.language.traits().reflective {
        return packages.clone();
    }
    let ships = |unit: &UnitId| index.installed(*unit).scope == Scope::Production;
    if index.language.traits().flat_environment {
        let all: Vec<UnitId> =
            (0..index.project.copies.len()).map(unit_for).filter(ships).collect();
        return with_users(index, packages.clone(), &all);
    }
    // Where each package has its own dependencies, only the project's are sure to see each other.
    let direct: BTreeSet<UnitId> =
        index.project.direct().map(|dependency| unit_for(dependency.copy)).filter(ships).collect();
    let offered: BTreeSet<UnitId> = packages.intersection(&direct).copied().collect();
    let others: Vec<UnitId> = direct.difference(packages).copied().collect();
    let users = with_users(index, offered, &others);
    packages
        .iter()
        .copied()
        .chain(users.difference(packages).flat_map(|user| dependants(index, *user)))
        .collect()
}

/// Without the crates that no feature turns on.
fn built_in(index: &Index, units: &[UnitId]) -> BTreeSet<UnitId> {
    source::parallel(|| units.par_iter().for_each(|unit| _ = index.code(*unit)));
    let copies = units.iter().map(|unit| *unit as usize - 1).collect();
    let manifest = |copy| index.code(unit_for(copy)).ok()?.text("Cargo.toml").ok();
    let built = packages::crates_built_in(&index.tree, &index.project, &copies, manifest);
    built.into_iter().map(unit_for).collect()
}

fn dependants(index: &Index, unit: UnitId) -> Vec<UnitId> {
    leading_to(&index.project, unit as usize - 1).into_iter().map(unit_for).collect()
}

/// Adds the candidates whose text imports a member, until none is left.
fn with_users(
    index: &Index,
    mut members: BTreeSet<UnitId>,
    candidates: &[UnitId],
) -> BTreeSet<UnitId> {
    let mut newest: Vec<UnitId> = members.iter().copied().collect();
    while !newest.is_empty() {
        let names: Vec<String> = newest.iter().flat_map(|unit| index.import_names(*unit)).collect();
        // Without its source, the name that a package is imported by is only a guess.
        let unnamed: Vec<UnitId> = newest
            .iter()
            .copied()
            .filter(|unit| index.language.traits().flat_environment && index.code(*unit).is_err())
            .collect();
        let uses = |unit: &UnitId| {
            declares(index, *unit, &unnamed)
                || index
                    .code(*unit)
                    .is_ok_and(|code| names.iter().any(|name| code.may_import(name)))
        };
        let rest = candidates.par_iter().copied().filter(|unit| !members.contains(unit));
        newest = source::parallel(|| rest.filter(uses).collect());
        members.extend(&newest);
    }
    members
}

fn declares(index: &Index, unit: UnitId, any_of: &[UnitId]) -> bool {
    index
        .installed(unit)
        .dependencies
        .iter()
        .flatten()
        .any(|dependency| any_of.contains(&unit_for(dependency.copy)))
}
