//! Runs one reachability query: selects the packages, gets the call graph, searches it, and
//! assembles the evidence.

use std::collections::BTreeSet;
use std::sync::Arc;

use domain::code::{Answer, CodeEvidence, Coverage, Reach, Targets};
use domain::evidence::Fix;
use domain::flaw::{Condition, ConditionState, Flaw};
use domain::inventory::{Embedded, Installed};
use domain::{Advisory, Ecosystem, Gap, GapKind, Inventory, Scope};
use flaws::{Place, Record};

use crate::downloads::Downloads;
use crate::flaw::{self, Alert, Confidence, FlawNodes};
use crate::graph::Graph;
use crate::index::{
    FileRef, Index, Owners, PROJECT, ProjectView, Selection, UnitId, dependants, unit_for,
};
use crate::{call_sites, gaps, injected, related_paths, search, tooling, unresolved};

const ASSUMPTIONS: [&str; 3] = [
    "Tests, examples and build tooling do not ship, unless shipped code imports them.",
    "No plug-in or setting is added beyond those that the tree names.",
    "A name that is computed wholly from input does not select a member of an object that was never seen there.",
];

/// The analysis of one advisory against one installed copy.
pub struct Query<'q> {
    index: &'q Index,
    inventory: &'q Inventory,
    unit: UnitId,
    advisory: &'q Advisory,
    /// The copy, and those that depend on it.
    declared: BTreeSet<UnitId>,
}

impl<'q> Query<'q> {
    pub fn new(
        index: &'q Index,
        inventory: &'q Inventory,
        copy: usize,
        advisory: &'q Advisory,
    ) -> Self {
        let unit = unit_for(copy);
        Self { index, inventory, unit, advisory, declared: dependants::declared(index, unit) }
    }

    /// Whether shipped code can reach the flaw in the copy.
    pub fn answer(&self, fix: &Fix, downloads: &Downloads) -> CodeEvidence {
        let alert =
            Alert { index: self.index, unit: self.unit, advisory: self.advisory, fix, downloads };
        let mut known = None;
        self.search_in_stages(|view, graph, evidence| {
            let (record, is_listed) = known.get_or_insert_with(|| alert.record());
            let place = self.find_path(view, graph, record, *is_listed, evidence);
            // An advisory that lists functions needs no fix commits, so they are fetched only to be
            // shown with a path.
            if *is_listed && place.is_some() {
                let Flaw { commits, diff, .. } = alert.fix_commits();
                (evidence.flaw.commits, evidence.flaw.diff) = (commits, diff);
            }
            let shown = place.zip(view.code(self.unit));
            evidence.flaw.code =
                shown.and_then(|(it, code)| flaw::code(&*code, it, &evidence.flaw.diff));
        })
    }

    /// Whether shipped code loads the part of the copy that holds another package.
    pub fn answer_embedded(&self, embedded: &Embedded) -> CodeEvidence {
        let mut evidence = self.search_in_stages(|_, graph, evidence| {
            let is_loaded =
                graph.paths().any(|file| file.unit == self.unit && *file.path == embedded.path);
            if is_loaded || !embedded.in_bundle {
                let host = self.index.installed(self.unit).label();
                let cause = format!(
                    "it is in use, and holds a copy of {} in {}",
                    embedded.package, embedded.path
                );
                let remedy = "check whether that package calls the flawed code, or upgrade it";
                evidence.gaps.push(Gap::new(GapKind::AnalysisLimit, host, cause, remedy));
            }
        });
        evidence.imported = if evidence.gaps.is_empty() { Answer::No } else { Answer::Unknown };
        evidence
    }

    /// Searches with the packages that declare the copy. If that finds no path and no gap, searches
    /// again with those that import it without declaring it. The solver analyses all packages at
    /// once, and repeats the search only to leave out the project's tooling.
    fn search_in_stages(
        &self,
        mut examine: impl FnMut(&ProjectView, &Graph, &mut CodeEvidence),
    ) -> CodeEvidence {
        let (index, copy) = (self.index, self.index.installed(self.unit));
        if !self.declared.contains(&self.unit) {
            return not_built_in(copy);
        }
        let owners = Owners::of_copy(self.inventory, &index.project, &copy.package, copy.scope);
        let view = |packages, owners| ProjectView::new(index, Selection { packages, owners });
        if index.language.front_end().is_some() {
            let all = || (0..index.project.copies.len()).map(unit_for).collect();
            let wider = view(all(), owners.with_tooling());
            let evidence = self.search(&wider, &mut examine);
            let is_final = wider.selection().owners == owners
                || !tooling::may_affect(&evidence, &index.graph(&wider), &owners, &self.declared);
            return if is_final {
                evidence
            } else {
                self.search(&view(all(), owners), &mut examine)
            };
        }
        let mut search = |packages| self.search(&view(packages, owners.clone()), &mut examine);
        let evidence = search(self.declared.clone());
        if evidence.reach != Reach::NoPath
            || !evidence.gaps.is_empty()
            || copy.scope != Scope::Production
        {
            return evidence;
        }
        let packages = dependants::with_undeclared_users(index, &self.declared);
        if packages == self.declared { evidence } else { search(packages) }
    }

    /// Builds the evidence for one view. Calls `examine` if any of the copy's code is loaded.
    fn search(
        &self,
        view: &ProjectView,
        examine: &mut impl FnMut(&ProjectView, &Graph, &mut CodeEvidence),
    ) -> CodeEvidence {
        let (index, graph) = (self.index, self.index.graph(view));
        let entered = &graph.summary.units;
        let is_needed = entered.keys().any(|unit| self.declared.contains(unit));
        let mut evidence = CodeEvidence {
            imported: Answer::Yes,
            targets: Targets::WholePackage { why: "none of its code is loaded".to_owned() },
            reach: Reach::NoPath,
            coverage: coverage(view, &graph, &self.packages_on_paths(view)),
            gaps: gaps::in_graph(
                index,
                view,
                &graph,
                self.unit,
                &self.declared,
                &self.packages_on_paths(view),
            ),
            assumptions: ASSUMPTIONS.map(str::to_owned).into(),
            call_sites: Default::default(),
            related: Default::default(),
            flaw: Flaw::default(),
        };
        let copy = index.installed(self.unit);
        if let Some(code) = view.code(self.unit).filter(|_| copy.package.is_go_library()) {
            let (read, used) = (&code.version, &copy.version);
            evidence.assumptions.extend((used.resolved() != Some(read)).then(|| {
                format!("The standard library of Go {used} makes the calls that it does in Go {read}, which was read.")
            }));
        }
        if entered.contains_key(&self.unit) {
            examine(view, &graph, &mut evidence);
        } else if is_needed || view.is_direct(self.unit) {
            evidence.gaps.extend(gaps::without_import(index, view, self.unit));
            evidence.related.nearest =
                related_paths::nearest_in_dependant(&graph, view, self.unit, &self.declared);
        }
        if evidence.reach == Reach::NoPath {
            self.add_gaps_outside_graph(view, &graph, &mut evidence);
        }
        if !is_needed {
            evidence.imported = if evidence.gaps.is_empty() { Answer::No } else { Answer::Unknown };
        }
        evidence
    }

    /// Records the best path to the flaw in `evidence`, and returns the place that the path ends
    /// at.
    fn find_path<'r>(
        &self,
        view: &ProjectView,
        graph: &Graph,
        record: &'r Record,
        is_listed: bool,
        evidence: &mut CodeEvidence,
    ) -> Option<&'r Place> {
        let flaw_nodes = FlawNodes::among(&graph.summary.units[&self.unit], record, graph);
        let certain = flaw_nodes.at_least(Confidence::Certain);
        // A path that only loads the package is a proof only for a listed function: a release
        // changes much load-time code that is unrelated to the flaw.
        let is_exact = self.index.language.front_end().is_some();
        let runs_on_load = is_exact || self.index.project.ecosystem == Ecosystem::Go;
        let loaded =
            || (runs_on_load && is_listed).then(|| search::resolved_or_loaded(graph, &certain))?;
        let proof = search::resolved(graph, self.unit, &certain).or_else(loaded);
        let is_resolved = proof.is_some();
        let nearest = |least| {
            let nodes = flaw_nodes.at_least(least);
            search::resolved(graph, self.unit, &nodes).or_else(|| search::possible(graph, &nodes))
        };
        let path = proof.or_else(|| search::possible(graph, &certain)).or_else(|| {
            [Confidence::Possible, Confidence::Unplaced, Confidence::Loaded]
                .into_iter()
                .find_map(nearest)
        });
        let end = path.as_ref().and_then(|path| path.nodes().next_back());

        let mut conditions = flaw_nodes.conditions(end);
        conditions.extend(path.iter().flat_map(|path| self.settings(graph, record, path)));
        let affected = self.advisory.package(&self.index.installed(self.unit).package);
        conditions.extend(affected.filter(|_| path.is_some()).and_then(flaw::platform));
        let is_proven =
            is_resolved && conditions.iter().all(|it| it.state != ConditionState::Unconfirmed);
        evidence.reach = match path.map(|path| path.describe(graph, view)) {
            Some(path) if is_proven => Reach::Resolved(path),
            Some(path) => Reach::Possible(path),
            None => Reach::NoPath,
        };
        if end.is_some() {
            let (all, between) =
                (flaw_nodes.at_least(Confidence::Loaded), self.packages_on_paths(view));
            evidence.call_sites =
                call_sites::find(graph, view, &all, &between, is_resolved && is_exact).into();
        }
        match evidence.reach.path() {
            Some(shown) => {
                let targets: Vec<_> = certain.into_iter().chain(end).collect();
                evidence.related.from_other_entries =
                    related_paths::from_other_entries(graph, view, shown, &targets);
            }
            None => {
                evidence.related.nearest =
                    related_paths::nearest_in_package(graph, view, self.unit, &record.places)
            }
        }
        let place = end.and_then(|end| flaw_nodes.place_of(end));
        evidence.targets = match &record.unplaced {
            Some(why) if place.is_none() && (end.is_some() || record.places.is_empty()) => {
                Targets::WholePackage { why: why.clone() }
            }
            _ => Targets::Functions(record.places.iter().map(Place::target).collect()),
        };
        evidence.flaw = Flaw { conditions, ..record.flaw.clone() };
        evidence.gaps.extend(record.gaps.iter().cloned());
        place
    }

    /// The conditions for the settings that the advisory's text names. The project, or a package on
    /// the path, may make such a setting.
    fn settings(&self, graph: &Graph, record: &Record, path: &search::Path) -> Vec<Condition> {
        let units: BTreeSet<UnitId> = path.nodes().map(|node| graph.unit_of(node)).collect();
        let is_named = |name: &String, is_own: bool| {
            let files = graph.lowered.iter().filter(|it| units.contains(&it.path.unit));
            files
                .filter(|it| (it.path.unit == self.unit) == is_own)
                .any(|it| it.module.names.contains(name))
        };
        let settings = record.settings.iter().filter(|(name, _)| is_named(name, true));
        settings.map(|it| flaw::setting(it, is_named(&it.0, false))).collect()
    }

    /// The packages that a path to the copy can pass through.
    fn packages_on_paths(&self, view: &ProjectView) -> Arc<BTreeSet<UnitId>> {
        match self.index.language.front_end() {
            Some(_) => self.index.users.get_or(self.unit, || {
                Arc::new(dependants::with_undeclared_users(self.index, &self.declared))
            }),
            None => Arc::new(view.selection().packages.clone()),
        }
    }

    /// Adds a gap for each way in which the flaw could run without a path in the graph.
    fn add_gaps_outside_graph(
        &self,
        view: &ProjectView,
        graph: &Graph,
        evidence: &mut CodeEvidence,
    ) {
        let (index, gaps) = (self.index, &mut evidence.gaps);
        if index.language.traits().runs_in_browser {
            // A package's browser build may hold its dependencies.
            let mut copies = self.declared.iter().map(|unit| index.installed(*unit));
            let copied =
                copies.find_map(|copy| index.copied().gap(copy)).filter(|gap| !gaps.contains(gap));
            gaps.extend(copied);
            let unloaded = self.declared.iter().filter(|it| !graph.summary.units.contains_key(it));
            let is_loaded = |unit: &UnitId| {
                let package = &index.installed(*unit).package;
                graph.summary.units.keys().any(|it| index.installed(*it).package == *package)
            };
            let mut bundled = unloaded.filter(|it| !is_loaded(it)).map(|it| index.installed(*it));
            let is_held = index.bundles().gap(index.installed(self.unit)).is_some();
            gaps.extend(bundled.find_map(|copy| index.bundles().gap(copy)).filter(|_| is_held));
            evidence.assumptions.extend(index.bundles().assumption());
        }
        gaps.extend(injected::gap(index, self.unit, self.advisory));
        gaps.extend(gaps::started_by_dependant(index, view, self.unit));
        let own = graph.paths().filter(|file| file.unit == PROJECT);
        let mut own: Vec<FileRef> = own.cloned().collect();
        own.sort();
        for import in unresolved::among(index, self.inventory, view, &own) {
            match import.is_optional {
                true => evidence.assumptions.push(import.assumption()),
                false => gaps.push(import.gap()),
            }
        }
    }
}

fn not_built_in(copy: &Installed) -> CodeEvidence {
    CodeEvidence {
        imported: Answer::No,
        targets: Targets::WholePackage { why: "it is not built in".to_owned() },
        reach: Reach::NoPath,
        coverage: Coverage::default(),
        gaps: Vec::new(),
        assumptions: vec![format!(
            "The build turns on no feature beyond the project's own and those that these ask for; none of them builds in {}.",
            copy.label()
        )],
        call_sites: Default::default(),
        related: Default::default(),
        flaw: Flaw::default(),
    }
}

fn coverage(view: &ProjectView, graph: &Graph, between: &BTreeSet<UnitId>) -> Coverage {
    let linked = graph
        .summary
        .units
        .keys()
        .filter(|unit| between.contains(unit) && view.code(**unit).is_some());
    Coverage {
        entry_points: graph.summary.entry_points,
        files: graph.paths().count(),
        functions: graph.summary.functions,
        packages: linked.map(|unit| view.installed(*unit).label()).collect(),
    }
}
