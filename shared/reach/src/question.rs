//! One question, from the packages that matter to the evidence.

use std::collections::BTreeSet;
use std::sync::Arc;

use domain::code::{Answer, CodeEvidence, Coverage, Reach, Targets};
use domain::evidence::Fix;
use domain::inventory::Version;
use domain::{Advisory, Gap, GapKind, Inventory, Scope};

use packages::layout::is_installed_path;

use source::paths;
use source::tree::Skip;

use crate::graph::{Graph, NodeId};
use crate::index::{Index, Owners, Selection, UnitId, World, chain, is_shipped, unit_for};
use crate::search;
use crate::targets::{self, Sought, Suspicion};

const ASSUMPTIONS: [&str; 3] = [
    "Tests, examples and build tooling do not ship, unless shipped code imports them.",
    "No plug-in or setting is added beyond those that the tree names.",
    "A name that is computed wholly from input does not select a member of an object that was never seen there.",
];

pub fn answer(
    index: &Index,
    inventory: &Inventory,
    copy: usize,
    advisory: &Advisory,
    fix: &Fix,
) -> CodeEvidence {
    let (unit, installed) = (unit_for(copy), &index.project.copies[copy]);
    let owners = Owners::of_copy(inventory, &index.project, &installed.package, installed.scope);
    let packages = chain::declared(index, unit);
    let world = World::new(index, Selection { packages: packages.clone(), owners: owners.clone() });
    let mut question = Question { index, unit, advisory, fix, declared: packages, sought: None };
    let evidence = question.search(&world);
    if evidence.reach != Reach::NoPath
        || !evidence.gaps.is_empty()
        || installed.scope != Scope::Production
    {
        return evidence;
    }
    let packages = chain::widened(index, &question.declared);
    if packages == question.declared {
        evidence
    } else {
        question.search(&World::new(index, Selection { packages, owners }))
    }
}

struct Question<'q> {
    index: &'q Index,
    unit: UnitId,
    advisory: &'q Advisory,
    fix: &'q Fix,
    /// The copy, and those that depend on it.
    declared: BTreeSet<UnitId>,
    sought: Option<Sought>,
}

impl Question<'_> {
    fn search(&mut self, world: &World) -> CodeEvidence {
        let graph: Arc<Graph> = self.index.graph(world);
        let entered = &graph.extent.units;
        let mut gaps = self.gaps(world, &graph);
        let (mut targets, mut reach) =
            (Targets::WholePackage { why: "none of its code is loaded".to_owned() }, Reach::NoPath);
        if entered.contains_key(&self.unit) {
            let sought = self.sought.get_or_insert_with(|| {
                targets::find(self.index, self.unit, self.advisory, self.fix)
            });
            let suspects = sought.suspects(&graph);
            let at_least = |least| -> Vec<NodeId> {
                suspects
                    .iter()
                    .filter(|(_, level)| *level >= least)
                    .map(|(node, _)| *node)
                    .collect()
            };
            let describe = |path: search::Path| path.describe(&graph, world);
            let possible = || {
                let likeliest = || search::possible(&graph, &at_least(Suspicion::Certain));
                let called = || search::resolved(&graph, self.unit, &at_least(Suspicion::Possible));
                likeliest()
                    .or_else(called)
                    .or_else(|| search::possible(&graph, &at_least(Suspicion::Loaded)))
            };
            reach = match search::resolved(&graph, self.unit, &at_least(Suspicion::Certain)) {
                Some(path) => Reach::Resolved(describe(path)),
                None => possible().map(describe).map_or(Reach::NoPath, Reach::Possible),
            };
            targets = sought.describe();
            gaps.extend(sought.gaps.iter().cloned());
        }
        let is_needed = entered.keys().any(|unit| self.declared.contains(unit));
        if !entered.contains_key(&self.unit) && (is_needed || world.is_direct(self.unit)) {
            gaps.extend(self.linked_natively());
            gaps.extend(self.called_by_macros(world));
        }
        if reach == Reach::NoPath && self.index.language.traits().runs_in_pages {
            // A package's browser build may hold its dependencies.
            let mut copies = self.declared.iter().map(|unit| self.index.installed(*unit));
            gaps.extend(copies.find_map(|copy| self.index.copied().gap(copy)));
        }
        let imported = match is_needed {
            true => Answer::Yes,
            false if gaps.is_empty() => Answer::No,
            false => Answer::Unknown,
        };
        let coverage = coverage(world, &graph);
        CodeEvidence {
            imported,
            targets,
            reach,
            coverage,
            gaps,
            assumptions: ASSUMPTIONS.map(str::to_owned).into(),
        }
    }

    fn called_by_macros(&self, world: &World) -> Option<Gap> {
        let copy = world.installed(self.unit);
        let is_asked_for = copy.scope == Scope::Production && world.is_direct(self.unit);
        let other = is_asked_for.then(|| world.language().called_by_macros(world, self.unit))??;
        let cause = format!("macros of {} may write calls to it", world.installed(other).label());
        Some(Gap::new(GapKind::AnalysisLimit, copy.label(), cause, "read the expanded code"))
    }

    fn linked_natively(&self) -> Option<Gap> {
        let copy =
            Some(self.index.installed(self.unit)).filter(|it| it.scope == Scope::Production)?;
        let may_be_linked = match self.index.code(self.unit) {
            Ok(code) => self.index.language.links_unimported(code),
            // Cargo's convention for a crate that only carries a library's source.
            Err(_) => copy.package.name().ends_with("-src"),
        };
        let cause = "its native code may be linked into the program although nothing imports it";
        let remedy = "check whether the build links it, and what calls it";
        may_be_linked.then(|| Gap::new(GapKind::AnalysisLimit, copy.label(), cause, remedy))
    }

    fn gaps(&self, world: &World, graph: &Graph) -> Vec<Gap> {
        let mut gaps = Vec::new();
        for &unit in graph.extent.units.keys() {
            let copy = world.installed(unit);
            match self.index.code(unit) {
                Err(gap) => gaps.push(gap.clone()),
                Ok(_)
                    if unit != self.unit
                        && self.declared.contains(&unit)
                        && matches!(copy.version, Version::Unresolved { .. }) =>
                {
                    let cause =
                        "only its newest release was searched, and another may be installed";
                    gaps.push(Gap::new(
                        GapKind::UnresolvedVersion,
                        copy.label(),
                        cause,
                        "commit a lock file",
                    ));
                }
                Ok(_) => {}
            }
        }
        for (file, cause) in &graph.unreadable {
            gaps.push(Gap::new(
                GapKind::UnreadableFile,
                &*file.path,
                format!("it could not be read: {cause}"),
                "review it by hand",
            ));
        }
        let copy = world.installed(self.unit);
        if graph.truncated {
            gaps.push(Gap::new(
                GapKind::AnalysisLimit,
                copy.label(),
                "the code that leads to it is too large to link",
                "review its use by hand",
            ));
        }
        if world.shipped_files().is_empty()
            && world.project().scope == Scope::Production
            && copy.scope == Scope::Production
        {
            let cause = "it is installed for production, but the tree holds no shipped code that could use it";
            gaps.push(Gap::new(
                GapKind::SourceUnavailable,
                copy.label(),
                cause,
                "scan the tree that holds the application",
            ));
        }
        gaps.extend(unlisted(world));
        gaps
    }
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

fn coverage(world: &World, graph: &Graph) -> Coverage {
    let linked = graph.extent.units.keys().filter(|unit| world.code(**unit).is_some());
    Coverage {
        entry_points: graph.extent.entry_points,
        files: graph.files.len(),
        functions: graph.extent.functions,
        packages: linked.map(|unit| world.installed(*unit).label()).collect(),
    }
}
