//! Plans the upgrades for many alerts at once, with the planner that `what_if_remediation` uses for one.

use std::cmp::Ordering;
use std::sync::Arc;

use domain::advisory::AffectedPackage;
use domain::evidence::RangeStatus;
use domain::inventory::{Project, Version};
use domain::upgrade::{
    AlertId, BrokenUse, FixPlan, NoUpgrade, PlannedUpgrade, RemainingAlert, VersionChange,
};
use domain::{Gap, Inventory, Question, Verdict};
use indexmap::IndexMap;
use source::Tree;
use triage::Entry;
use upgrades::apply::{self, ChangedFiles};
use upgrades::{Catalog, Goal, Planner, Selection};

use super::{Stages, blocking};
use crate::codebase::Codebase;

/// How often the plan is made again to avoid flaws that only its new releases have.
const MAX_ROUNDS: usize = 3;

/// A plan, with what it takes to apply it.
pub struct Fixes {
    pub plan: FixPlan,
    inventory: Arc<Inventory>,
    catalog: Arc<Catalog>,
}

/// The planning for one sub-project.
#[derive(Clone)]
struct Planning {
    stages: Stages,
    codebase: Arc<Codebase>,
    inventory: Arc<Inventory>,
    catalog: Arc<Catalog>,
    project: usize,
    goals: Vec<Goal>,
    skips_breaking: bool,
}

/// An advisory's id, and what it says of a package whose installed version it does not affect.
type NewFlaw = (String, AffectedPackage);

impl Stages {
    /// `entries` come in the order of their urgency. With `skips_breaking`, an upgrade that breaks a
    /// known use is left out.
    pub async fn plan_fixes(
        &self,
        question: &Question,
        entries: &[&Entry],
        skips_breaking: bool,
    ) -> Result<Fixes, Gap> {
        let (codebase, inventory) = self.full_inventory(question, true).await?;
        let (catalog, mut plan) = (self.catalog(), FixPlan::default());
        let mut by_project: IndexMap<usize, Vec<(AlertId, Goal)>> = IndexMap::new();
        // One newer Go covers all the alerts of its standard library.
        let go_releases = entries.iter().filter_map(|entry| entry.fixed_go_release());
        let go_release = go_releases
            .max_by(|a, b| packages::version::compare_semver(a, b).unwrap_or(Ordering::Equal));
        for entry in entries {
            let of_go = entry
                .fixed_go_release()
                .and(go_release)
                .map(|it| format!("build with Go {it} or later"));
            match of_go.map_or_else(|| goals_of(entry, &inventory), Err) {
                Ok(goals) => goals.into_iter().for_each(|(at, goal)| {
                    by_project.entry(at).or_default().push((entry.alert_id(), goal))
                }),
                Err(why) => plan.remaining.push(RemainingAlert { alert: entry.alert_id(), why }),
            }
        }
        for (project, goals) in by_project {
            let (alerts, goals) = goals.into_iter().unzip();
            let (stages, codebase, inventory, catalog) =
                (self.clone(), codebase.clone(), inventory.clone(), catalog.clone());
            Planning { stages, codebase, inventory, catalog, project, goals, skips_breaking }
                .add_to(&mut plan, alerts)
                .await?;
        }
        // An alert is removed only with all its copies.
        let FixPlan { upgrades, remaining } = &mut plan;
        upgrades
            .iter_mut()
            .for_each(|it| it.fixes.retain(|alert| remaining.iter().all(|it| it.alert != *alert)));
        Ok(Fixes { plan, inventory, catalog })
    }
}

/// Each copy behind the entry that needs action, after its sub-project. The error is a clause.
fn goals_of(entry: &Entry, inventory: &Inventory) -> Result<Vec<(usize, Goal)>, String> {
    let (assessment, mut goals) = (&entry.assessment, Vec::new());
    let loaded = assessment.code().map(|it| it.coverage.packages.clone()).unwrap_or_default();
    let is_decided = entry.decision_in_force().is_some();
    let open = assessment
        .decision
        .findings()
        .filter(|it| is_decided || it.rule.verdict() != Verdict::NotAffected);
    for found in open.filter_map(|finding| assessment.copy(finding.copy)) {
        let Some(affected) = assessment.advisory().and_then(|it| it.package(&found.package)) else {
            continue;
        };
        let is_its_project =
            |it: &(usize, &Project)| it.1.dir == found.project_dir && it.1.pick == found.pick;
        for (at, project) in inventory.projects.iter().enumerate().filter(is_its_project) {
            let copies = project.copies.iter().enumerate();
            let same = copies.filter(|(_, it)| {
                (&it.package, &it.version, it.scope)
                    == (&found.package, &found.version, found.scope)
            });
            for (copy, _) in same {
                if !goals.iter().any(|(other, it): &(usize, Goal)| (*other, it.copy) == (at, copy))
                {
                    goals.push((
                        at,
                        Goal { copy, affected: affected.clone(), loaded: loaded.clone() },
                    ));
                }
            }
        }
    }
    match goals.is_empty() {
        true => Err("no manifest or lock file lists the copy that it is about".to_owned()),
        false => Ok(goals),
    }
}

impl Planning {
    async fn add_to(self, plan: &mut FixPlan, alerts: Vec<AlertId>) -> Result<(), Gap> {
        let mut avoided: Vec<NewFlaw> = Vec::new();
        let mut rounds = 1..MAX_ROUNDS;
        let (selection, new_flaws) = loop {
            let (planning, flaws): (_, Vec<_>) =
                (self.clone(), avoided.iter().map(|it| it.1.clone()).collect());
            let selection = blocking(move || planning.select(&flaws)).await;
            let new_flaws = self.new_flaws(&selection.changes).await?;
            let unseen: Vec<_> =
                new_flaws.iter().filter(|it| !avoided.contains(it)).cloned().collect();
            if unseen.is_empty() || rounds.next().is_none() {
                break (selection, new_flaws);
            }
            avoided.extend(unseen);
        };
        let (planning, changes) = (self.clone(), selection.changes.clone());
        let broken = blocking(move || planning.broken_uses(&changes)).await;
        let mut positions = Vec::new();
        for (change, broken) in selection.changes.into_iter().zip(broken) {
            let planned = plan.upgrades.iter().position(|it| self.repeats(it, &change));
            positions.push(planned.unwrap_or(plan.upgrades.len()));
            if planned.is_some() {
                continue;
            }
            let adds = new_flaws
                .iter()
                .filter(|it| it.1.package == change.package && affects(&it.1, &change.to));
            plan.upgrades.push(PlannedUpgrade {
                project: self.project,
                project_dir: self.project().dir.clone(),
                fixes: Vec::new(),
                adds: adds.map(|it| it.0.clone()).collect(),
                not_compared: broken.as_ref().err().map(ToString::to_string),
                breaks: broken.unwrap_or_default(),
                change,
            });
        }
        for (alert, outcome) in alerts.into_iter().zip(selection.outcomes) {
            match outcome.map(|index| positions.get(index).map(|at| &mut plan.upgrades[*at])) {
                Ok(Some(upgrade)) => {
                    upgrade.fixes.extend((!upgrade.fixes.contains(&alert)).then_some(alert))
                }
                _ if plan.remaining.iter().any(|it| it.alert == alert) => {}
                Ok(None) => plan
                    .remaining
                    .push(RemainingAlert { alert, why: "no upgrade was found".into() }),
                Err(why) => plan.remaining.push(RemainingAlert { alert, why: why.to_string() }),
            }
        }
        Ok(())
    }

    fn project(&self) -> &Project {
        &self.inventory.projects[self.project]
    }

    /// The two installs of an unlocked project share its manifests, so one edit serves both.
    fn repeats(&self, planned: &PlannedUpgrade, change: &VersionChange) -> bool {
        let (this, other) = (self.project(), &self.inventory.projects[planned.project]);
        let VersionChange { package, from, to, .. } = &planned.change;
        this.pick != other.pick
            && this.manifests == other.manifests
            && (package, from, to) == (&change.package, &change.from, &change.to)
    }

    fn tree_digest(&self) -> &str {
        self.codebase.tree().digest(&*self.stages.services.cache)
    }

    fn select(&self, avoided: &[AffectedPackage]) -> Selection {
        let objection = |changes: &[VersionChange]| {
            let broken = self.skips_breaking.then(|| self.broken_uses(changes))?;
            let first = broken.into_iter().flatten().flatten().next()?;
            Some(format!(
                "its upgrade breaks {}:{}, where {} {}",
                first.file, first.line, first.name, first.problem
            ))
        };
        let inputs =
            ("plan", self.tree_digest(), self.project(), &self.goals, avoided, self.skips_breaking);
        self.catalog.cached(&inputs, || {
            Planner::new(&self.catalog, self.codebase.tree(), self.project()).many(
                &self.goals,
                avoided,
                objection,
            )
        })
    }

    fn broken_uses(&self, changes: &[VersionChange]) -> Vec<Result<Vec<BrokenUse>, NoUpgrade>> {
        let called = |change: &VersionChange| {
            let mut copies = self.project().copies.iter();
            let copy = copies.position(|it| {
                it.package == change.package && it.version.resolved() == change.from.as_deref()
            });
            let usage = copy.and_then(|copy| {
                self.stages.usage_of(&self.codebase, &self.inventory, (self.project, copy))
            });
            usage.map(|it| it.functions).unwrap_or_default()
        };
        self.catalog.cached(&("breaks", self.tree_digest(), self.project(), changes), || {
            upgrades::broken_uses(
                &self.catalog,
                self.codebase.tree(),
                self.project(),
                changes,
                called,
            )
        })
    }

    async fn new_flaws(&self, changes: &[VersionChange]) -> Result<Vec<NewFlaw>, Gap> {
        let releases: Vec<_> =
            changes.iter().map(|it| (it.package.clone(), Some(it.to.clone()))).collect();
        let mut flaws = Vec::new();
        for advisory in self.stages.services.advisories.matching(&releases).await?.advisories {
            let is_new = |change: &VersionChange| {
                let affected = advisory.package(&change.package).filter(|_| !advisory.is_notice)?;
                let is_new = affects(affected, &change.to)
                    && change.from.as_ref().is_none_or(|it| !affects(affected, it));
                is_new.then(|| (advisory.id.to_string(), affected.clone()))
            };
            flaws.extend(changes.iter().filter_map(is_new));
        }
        Ok(flaws)
    }
}

fn affects(affected: &AffectedPackage, version: &str) -> bool {
    advisories::check(affected, &Version::Resolved(version.to_owned())).status
        != RangeStatus::OutOfRange
}

impl Fixes {
    /// The sub-projects that change.
    pub fn projects(&self) -> Vec<usize> {
        let mut projects: Vec<usize> = self.plan.upgrades.iter().map(|it| it.project).collect();
        projects.dedup();
        projects
    }

    /// The files of `tree` that change with one sub-project's upgrades. It blocks.
    pub fn changed_files(&self, tree: &Tree, project: usize) -> Result<ChangedFiles, apply::Error> {
        let upgrades = self.plan.upgrades.iter().filter(|it| it.project == project);
        let changes: Vec<VersionChange> = upgrades.map(|it| it.change.clone()).collect();
        apply::changed_files(&self.catalog, tree, &self.inventory.projects[project], &changes)
    }
}
