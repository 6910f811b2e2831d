//! What could hide a path to the flaw in one copy.

use std::collections::BTreeSet;
use std::fmt::Display;

use domain::inventory::Version;
use domain::{Gap, GapKind, Scope};
use packages::layout::is_installed_path;
use source::paths;
use source::tree::Skip;

use crate::graph::Graph;
use crate::index::{Index, PROJECT, UnitId, World, is_shipped, unit_for};
use crate::spawned;

pub fn unreadable(path: &str, cause: &dyn Display) -> Gap {
    let cause = format!("it could not be read: {cause}");
    Gap::new(
        GapKind::UnreadableFile,
        path,
        cause,
        "scan a checkout that holds its text, or review it",
    )
}

/// What the linked program lacks. `declared` are the copy and those that depend on it.
pub fn in_graph(
    index: &Index,
    world: &World,
    graph: &Graph,
    unit: UnitId,
    declared: &BTreeSet<UnitId>,
    between: &BTreeSet<UnitId>,
) -> Vec<Gap> {
    let mut gaps = Vec::new();
    for &entered in graph.extent.units.keys().filter(|it| between.contains(it)) {
        let copy = world.installed(entered);
        let code = match index.code(entered) {
            Ok(code) => code,
            Err(gap) => {
                gaps.push(gap.clone());
                continue;
            }
        };
        let unread = code.unread_files();
        gaps.extend(
            unread.map(|(path, cause)| unreadable(&format!("{}/{path}", copy.label()), cause)),
        );
        let is_unpinned = matches!(copy.version, Version::Unresolved { .. });
        if entered != unit
            && declared.contains(&entered)
            && is_unpinned
            && !copy.package.is_go_library()
        {
            let cause = "only its newest release was searched, and another may be installed";
            gaps.push(Gap::new(
                GapKind::UnresolvedVersion,
                copy.label(),
                cause,
                "commit a lock file",
            ));
        }
    }
    let unread = graph
        .unreadable
        .iter()
        .filter(|(file, _)| file.unit == PROJECT || between.contains(&file.unit));
    gaps.extend(unread.map(|(file, cause)| unreadable(&file.path, cause)));
    let partial = graph.lowered.iter().filter(|it| it.path.unit == unit && it.module.is_partial);
    gaps.extend(partial.map(|it| {
        unreadable(&it.path.path, &"it has a syntax error, which may hide the flawed function")
    }));
    let copy = world.installed(unit);
    if graph.truncated {
        let cause = "the code that leads to it is too large to link";
        let remedy = "scan each program of the project from its own folder";
        gaps.push(Gap::new(GapKind::AnalysisLimit, copy.label(), cause, remedy));
    }
    if world.shipped_files().is_empty()
        && world.project().scope == Scope::Production
        && copy.scope == Scope::Production
    {
        let cause =
            "it is installed for production, but the tree holds no shipped code that could use it";
        let remedy = "scan the tree that holds the application";
        gaps.push(Gap::new(GapKind::SourceUnavailable, copy.label(), cause, remedy));
    }
    gaps.extend(unlisted(world));
    gaps
}

/// How a shipped copy that is asked for, but that nothing imports, may still run.
pub fn without_import(index: &Index, world: &World, unit: UnitId) -> Option<Gap> {
    let copy = Some(index.installed(unit)).filter(|it| it.scope == Scope::Production)?;
    let gap = |cause: &str, remedy| Gap::new(GapKind::AnalysisLimit, copy.label(), cause, remedy);
    let may_be_linked = match index.code(unit) {
        Ok(code) => index.language.links_unimported(code),
        // Cargo's convention for a crate that only carries a library's source.
        Err(_) => copy.package.name().ends_with("-src"),
    };
    if may_be_linked {
        let cause = "its native code may be linked into the program although nothing imports it";
        return Some(gap(cause, "check whether the build links it, and what calls it"));
    }
    if index.code(unit).is_ok_and(|code| code.shipped_sources().next().is_none()) {
        let cause = "its files hold no code that is read, so an import of it would not be seen";
        return Some(gap(cause, "check where its code is published, and what uses that"));
    }
    let other = world.is_direct(unit).then(|| world.language().called_by_macros(world, unit))??;
    let cause = format!("macros of {} may write calls to it", world.installed(other).label());
    Some(gap(&cause, "read the expanded code"))
}

/// A shipped package that depends on the copy, and may start it as a program.
pub fn started_by_dependant(index: &Index, world: &World, unit: UnitId) -> Option<Gap> {
    let copy = Some(index.installed(unit)).filter(|it| it.scope == Scope::Production)?;
    let needs_it = |other: &usize| {
        let other = &index.project.copies[*other];
        let mut edges =
            other.dependencies.iter().flatten().filter(|it| it.scope == Scope::Production);
        other.scope == Scope::Production && edges.any(|edge| unit_for(edge.copy) == unit)
    };
    let mut dependants = (0..index.project.copies.len()).filter(needs_it).map(unit_for).peekable();
    dependants.peek().filter(|_| index.language.traits().reflective)?;
    let commands = Some(index.language.commands(world, unit)).filter(|it| !it.is_empty())?;
    dependants.find_map(|other| {
        let file = spawned::starter(index.code(other).ok()?, &commands)?;
        let cause =
            format!("{file} of {} may start it as a program", index.installed(other).label());
        Some(Gap::new(GapKind::AnalysisLimit, copy.label(), cause, "check whether that code runs"))
    })
}

/// Parts of the shipped tree that may hold code, but are not files.
fn unlisted(world: &World) -> Vec<Gap> {
    let skipped = world.tree().skipped().iter();
    let shipped = skipped.filter(|entry| {
        is_shipped(&world.selection().owners, &entry.path) && !is_installed_path(&entry.path)
    });
    let may_be_code =
        |path: &str| world.language().is_source(path) || !paths::file_name(path).contains('.');
    let gap = |entry: &source::tree::Skipped| {
        let (cause, remedy) = match &entry.why {
            Skip::Symlink { .. } => crate::symlinks::hidden_by(world, &entry.path)?,

            Skip::Submodule => (
                "it is a submodule, whose files are not in the commit".to_owned(),
                "scan a checkout with its submodules",
            ),
            Skip::Unreadable(cause) => {
                (format!("it could not be read: {cause}"), "make it readable")
            }
        };
        (entry.why == Skip::Submodule || may_be_code(&entry.path))
            .then(|| Gap::new(GapKind::UnreadableFile, &entry.path, cause, remedy))
    };
    shipped.filter_map(gap).collect()
}
