//! Finds the gaps that could hide a path to the flaw in one copy.

use std::collections::BTreeSet;
use std::fmt::Display;

use domain::inventory::Version;
use domain::{Gap, GapKind, Scope};
use packages::layout::is_installed_path;
use source::paths;
use source::tree::Skip;

use crate::graph::Graph;
use crate::index::{Index, PROJECT, ProjectView, UnitId, is_shipped, unit_for};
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

/// The gaps for code that is missing from the graph. `declared` are the copy and its dependants,
/// and `between` are the packages that a path to the copy can pass through.
pub fn in_graph(
    index: &Index,
    view: &ProjectView,
    graph: &Graph,
    unit: UnitId,
    declared: &BTreeSet<UnitId>,
    between: &BTreeSet<UnitId>,
) -> Vec<Gap> {
    let mut gaps = Vec::new();
    for &entered in graph.summary.units.keys().filter(|it| between.contains(it)) {
        let copy = view.installed(entered);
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
    let copy = view.installed(unit);
    if graph.truncated {
        let cause = "the code that leads to it is too large to link";
        let remedy = "scan each program of the project from its own folder";
        gaps.push(Gap::new(GapKind::AnalysisLimit, copy.label(), cause, remedy));
    }
    if view.shipped_files().is_empty()
        && view.project().scope == Scope::Production
        && copy.scope == Scope::Production
    {
        let cause =
            "it is installed for production, but the tree holds no shipped code that could use it";
        let remedy = "scan the tree that holds the application";
        gaps.push(Gap::new(GapKind::SourceUnavailable, copy.label(), cause, remedy));
    }
    gaps.extend(unlisted(view));
    gaps
}

/// The gap for a shipped copy that is declared and never imported, but may still run.
pub fn without_import(index: &Index, view: &ProjectView, unit: UnitId) -> Option<Gap> {
    let copy = Some(index.installed(unit)).filter(|it| it.scope == Scope::Production)?;
    let gap = |cause: &str, remedy| Gap::new(GapKind::AnalysisLimit, copy.label(), cause, remedy);
    let may_be_linked = match index.code(unit) {
        Ok(code) => index.language.links_unimported(code),
        // By Cargo's convention, such a crate only carries a native library's source.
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
    let other = view.is_direct(unit).then(|| view.language().called_by_macros(view, unit))??;
    let cause = format!("macros of {} may write calls to it", view.installed(other).label());
    Some(gap(&cause, "read the expanded code"))
}

/// The gap for a copy that a shipped dependant may start as a program.
pub fn started_by_dependant(index: &Index, view: &ProjectView, unit: UnitId) -> Option<Gap> {
    let copy = Some(index.installed(unit)).filter(|it| it.scope == Scope::Production)?;
    let needs_it = |other: &usize| {
        let other = &index.project.copies[*other];
        let mut edges =
            other.dependencies.iter().flatten().filter(|it| it.scope == Scope::Production);
        other.scope == Scope::Production && edges.any(|edge| unit_for(edge.copy) == unit)
    };
    let mut dependants = (0..index.project.copies.len()).filter(needs_it).map(unit_for).peekable();
    dependants.peek().filter(|_| index.language.traits().reflective)?;
    let commands = Some(index.language.commands(view, unit)).filter(|it| !it.is_empty())?;
    dependants.find_map(|other| {
        let file = spawned::starter(index.code(other).ok()?, &commands)?;
        let cause =
            format!("{file} of {} may start it as a program", index.installed(other).label());
        Some(Gap::new(GapKind::AnalysisLimit, copy.label(), cause, "check whether that code runs"))
    })
}

/// The gaps for symbolic links, submodules and unreadable entries that may hide shipped code.
fn unlisted(view: &ProjectView) -> Vec<Gap> {
    let skipped = view.tree().skipped().iter();
    let shipped = skipped.filter(|entry| {
        is_shipped(&view.selection().owners, &entry.path) && !is_installed_path(&entry.path)
    });
    let may_be_code =
        |path: &str| view.language().is_source(path) || !paths::file_name(path).contains('.');
    let gap = |entry: &source::tree::Skipped| {
        let (cause, remedy) = match &entry.why {
            Skip::Symlink { .. } => crate::symlinks::hidden_by(view, &entry.path)?,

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
