//! One question, from the packages that matter to the evidence.

use std::collections::BTreeSet;
use std::sync::Arc;

use domain::code::{Answer, CodeEvidence, Coverage, Reach, Targets};
use domain::evidence::Fix;
use domain::flaw::{Condition, ConditionState, Flaw};
use domain::inventory::{Embedded, Installed};
use domain::{Advisory, Ecosystem, Gap, GapKind, Inventory, Scope};
use flaws::{Place, Record};

use crate::downloads::Downloads;
use crate::flaw::{self, Alert, Suspects, Suspicion};
use crate::graph::Graph;
use crate::index::{FileRef, Index, Owners, PROJECT, Selection, UnitId, World, chain, unit_for};
use crate::{gaps, injected, search, sites, tooling, unresolved};

const ASSUMPTIONS: [&str; 3] = [
    "Tests, examples and build tooling do not ship, unless shipped code imports them.",
    "No plug-in or setting is added beyond those that the tree names.",
    "A name that is computed wholly from input does not select a member of an object that was never seen there.",
];

pub struct Question<'q> {
    index: &'q Index,
    inventory: &'q Inventory,
    unit: UnitId,
    advisory: &'q Advisory,
    /// The copy, and those that depend on it.
    declared: BTreeSet<UnitId>,
}

impl<'q> Question<'q> {
    pub fn new(
        index: &'q Index,
        inventory: &'q Inventory,
        copy: usize,
        advisory: &'q Advisory,
    ) -> Self {
        let unit = unit_for(copy);
        Self { index, inventory, unit, advisory, declared: chain::declared(index, unit) }
    }

    /// Whether shipped code can reach the flaw in the copy.
    pub fn answer(&self, fix: &Fix, downloads: &Downloads) -> CodeEvidence {
        let alert =
            Alert { index: self.index, unit: self.unit, advisory: self.advisory, fix, downloads };
        let mut known = None;
        self.widening(|world, graph, evidence| {
            let (record, is_listed) = known.get_or_insert_with(|| alert.record());
            let place = self.find_path(world, graph, record, *is_listed, evidence);
            // A list places the flaw without its fix, which is then worth fetching only for a reader.
            if *is_listed && place.is_some() {
                let Flaw { commits, diff, .. } = alert.fix_commits();
                (evidence.flaw.commits, evidence.flaw.diff) = (commits, diff);
            }
            let shown = place.zip(world.code(self.unit));
            evidence.flaw.code =
                shown.and_then(|(it, code)| flaw::code(&*code, it, &evidence.flaw.diff));
        })
    }

    /// Whether shipped code loads the part of the copy that holds another package.
    pub fn answer_for(&self, embedded: &Embedded) -> CodeEvidence {
        let mut evidence = self.widening(|_, graph, evidence| {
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

    /// Searches the packages that declare the copy and, before clearing it, those that only use it.
    fn widening(&self, mut examine: impl FnMut(&World, &Graph, &mut CodeEvidence)) -> CodeEvidence {
        let (index, copy) = (self.index, self.index.installed(self.unit));
        if !self.declared.contains(&self.unit) {
            return not_built_in(copy);
        }
        let owners = Owners::of_copy(self.inventory, &index.project, &copy.package, copy.scope);
        let world = |packages, owners| World::new(index, Selection { packages, owners });
        if index.language.front_end().is_some() {
            let all = || (0..index.project.copies.len()).map(unit_for).collect();
            let wider = world(all(), owners.with_tooling());
            let evidence = self.search(&wider, &mut examine);
            let is_final = wider.selection().owners == owners
                || !tooling::may_explain(&evidence, &index.graph(&wider), &owners, &self.declared);
            return if is_final {
                evidence
            } else {
                self.search(&world(all(), owners), &mut examine)
            };
        }
        let mut search = |packages| self.search(&world(packages, owners.clone()), &mut examine);
        let evidence = search(self.declared.clone());
        if evidence.reach != Reach::NoPath
            || !evidence.gaps.is_empty()
            || copy.scope != Scope::Production
        {
            return evidence;
        }
        let packages = chain::widened(index, &self.declared);
        if packages == self.declared { evidence } else { search(packages) }
    }

    /// `examine` is called if any of the copy's code is loaded.
    fn search(
        &self,
        world: &World,
        examine: &mut impl FnMut(&World, &Graph, &mut CodeEvidence),
    ) -> CodeEvidence {
        let (index, graph) = (self.index, self.index.graph(world));
        let entered = &graph.extent.units;
        let is_needed = entered.keys().any(|unit| self.declared.contains(unit));
        let mut evidence = CodeEvidence {
            imported: Answer::Yes,
            targets: Targets::WholePackage { why: "none of its code is loaded".to_owned() },
            reach: Reach::NoPath,
            coverage: coverage(world, &graph, &self.between(world)),
            gaps: gaps::in_graph(
                index,
                world,
                &graph,
                self.unit,
                &self.declared,
                &self.between(world),
            ),
            assumptions: ASSUMPTIONS.map(str::to_owned).into(),
            call_sites: Default::default(),
            flaw: Flaw::default(),
        };
        let copy = index.installed(self.unit);
        if let Some(code) = world.code(self.unit).filter(|_| copy.package.is_go_library()) {
            let (read, used) = (&code.version, &copy.version);
            evidence.assumptions.extend((used.resolved() != Some(read)).then(|| {
                format!("The standard library of Go {used} makes the calls that it does in Go {read}, which was read.")
            }));
        }
        if entered.contains_key(&self.unit) {
            examine(world, &graph, &mut evidence);
        } else if is_needed || world.is_direct(self.unit) {
            evidence.gaps.extend(gaps::without_import(index, world, self.unit));
        }
        if evidence.reach == Reach::NoPath {
            self.check_other_ways(world, &graph, &mut evidence);
        }
        if !is_needed {
            evidence.imported = if evidence.gaps.is_empty() { Answer::No } else { Answer::Unknown };
        }
        evidence
    }

    /// Gives the place that the path ends at.
    fn find_path<'r>(
        &self,
        world: &World,
        graph: &Graph,
        record: &'r Record,
        is_listed: bool,
        evidence: &mut CodeEvidence,
    ) -> Option<&'r Place> {
        let suspects = Suspects::among(&graph.extent.units[&self.unit], record, graph);
        let certain = suspects.at_least(Suspicion::Certain);
        // A release changes much that loading runs. A listed function is the flaw whatever calls it.
        let is_exact = self.index.language.front_end().is_some();
        let runs_on_load = is_exact || self.index.project.ecosystem == Ecosystem::Go;
        let loaded =
            || (runs_on_load && is_listed).then(|| search::resolved_or_loaded(graph, &certain))?;
        let proof = search::resolved(graph, self.unit, &certain).or_else(loaded);
        let is_resolved = proof.is_some();
        let nearest = |least| {
            let nodes = suspects.at_least(least);
            search::resolved(graph, self.unit, &nodes).or_else(|| search::possible(graph, &nodes))
        };
        let path = proof.or_else(|| search::possible(graph, &certain)).or_else(|| {
            [Suspicion::Possible, Suspicion::Unplaced, Suspicion::Loaded]
                .into_iter()
                .find_map(nearest)
        });
        let end = path.as_ref().and_then(|path| path.nodes().next_back());

        let mut conditions = suspects.conditions(end);
        conditions.extend(path.iter().flat_map(|path| self.settings(graph, record, path)));
        let affected = self.advisory.package(&self.index.installed(self.unit).package);
        conditions.extend(affected.filter(|_| path.is_some()).and_then(flaw::platform));
        let is_proven =
            is_resolved && conditions.iter().all(|it| it.state != ConditionState::Unconfirmed);
        evidence.reach = match path.map(|path| path.describe(graph, world)) {
            Some(path) if is_proven => Reach::Resolved(path),
            Some(path) => Reach::Possible(path),
            None => Reach::NoPath,
        };
        if end.is_some() {
            let (all, between) = (suspects.at_least(Suspicion::Loaded), self.between(world));
            evidence.call_sites =
                sites::find(graph, world, &all, &between, is_resolved && is_exact).into();
        }
        let place = end.and_then(|end| suspects.place_of(end));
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

    /// A setting is made by the project, or by a package that the path passes through.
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
    fn between(&self, world: &World) -> Arc<BTreeSet<UnitId>> {
        match self.index.language.front_end() {
            Some(_) => self
                .index
                .users
                .get_or(self.unit, || Arc::new(chain::widened(self.index, &self.declared))),
            None => Arc::new(world.selection().packages.clone()),
        }
    }

    /// Adds the ways in which the flaw could run with no path in the graph.
    fn check_other_ways(&self, world: &World, graph: &Graph, evidence: &mut CodeEvidence) {
        let (index, gaps) = (self.index, &mut evidence.gaps);
        if index.language.traits().runs_in_pages {
            // A package's browser build may hold its dependencies.
            let mut copies = self.declared.iter().map(|unit| index.installed(*unit));
            let copied =
                copies.find_map(|copy| index.copied().gap(copy)).filter(|gap| !gaps.contains(gap));
            gaps.extend(copied);
            let unloaded = self.declared.iter().filter(|it| !graph.extent.units.contains_key(it));
            let is_loaded = |unit: &UnitId| {
                let package = &index.installed(*unit).package;
                graph.extent.units.keys().any(|it| index.installed(*it).package == *package)
            };
            let mut bundled = unloaded.filter(|it| !is_loaded(it)).map(|it| index.installed(*it));
            let is_held = index.bundles().gap(index.installed(self.unit)).is_some();
            gaps.extend(bundled.find_map(|copy| index.bundles().gap(copy)).filter(|_| is_held));
            evidence.assumptions.extend(index.bundles().assumption());
        }
        gaps.extend(injected::gap(index, self.unit, self.advisory));
        gaps.extend(gaps::started_by_dependant(index, world, self.unit));
        let own = graph.paths().filter(|file| file.unit == PROJECT);
        let mut own: Vec<FileRef> = own.cloned().collect();
        own.sort();
        for import in unresolved::among(index, self.inventory, world, &own) {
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
        flaw: Flaw::default(),
    }
}

fn coverage(world: &World, graph: &Graph, between: &BTreeSet<UnitId>) -> Coverage {
    let linked = graph
        .extent
        .units
        .keys()
        .filter(|unit| between.contains(unit) && world.code(**unit).is_some());
    Coverage {
        entry_points: graph.extent.entry_points,
        files: graph.paths().count(),
        functions: graph.extent.functions,
        packages: linked.map(|unit| world.installed(*unit).label()).collect(),
    }
}
