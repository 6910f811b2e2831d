//! The stage that picks the advisory to assess, and the search for all advisories that match.

use std::collections::{BTreeSet, HashMap, HashSet};

use domain::cvss::Vector;
use domain::evidence::{Discovery, RangeStatus, Snapshot, Surveyed};
use domain::inventory::{Origin, Version};
use domain::{Advisory, Gap, GapKind, Inventory, PackageId, Question, Scope, VulnId};

use super::Stages;
use super::step::{Discovered, Result, Step, output};
use crate::codebase::Codebase;
use crate::worker::LogLine;

/// The advisories that match what a source installs.
#[derive(Clone, Debug)]
pub struct Survey {
    /// One for each flaw, the most severe first.
    pub ids: Vec<VulnId>,
    /// How many versions of packages were checked.
    pub packages: usize,
    /// Reasons why an advisory for a shipped package may be missing.
    pub gaps: Vec<Gap>,
    snapshot: Snapshot,
}

impl Stages {
    pub async fn survey(&self, question: &Question) -> std::result::Result<Survey, Gap> {
        let (codebase, inventory) = self.full_inventory(question, true).await?;
        let installed = installed(&inventory, question);
        let mut matches = self.services.advisories.matching(&installed).await?;
        let copies = by_package(&inventory);
        matches.advisories.retain(|advisory| may_apply(advisory, &copies));
        let (stages, opened) = (self.clone(), codebase.clone());
        let unchecked = super::blocking(move || stages.unchecked(&opened, &inventory)).await;
        Ok(Survey {
            ids: matches.advisories.into_iter().map(|advisory| advisory.id).collect(),
            packages: installed.len(),
            gaps: matches.gaps.into_iter().chain(unchecked).collect(),
            snapshot: codebase.snapshot.clone(),
        })
    }

    /// Gaps for shipped code that cannot be matched against advisories.
    fn unchecked(&self, codebase: &Codebase, inventory: &Inventory) -> Vec<Gap> {
        let of_projects = inventory.projects.iter().flat_map(|project| &project.gaps);
        let shipped = of_projects.filter(|gap| gap.scope == Scope::Production).map(|gap| &gap.gap);
        let unlisted = inventory.unlisted.iter().map(|unlisted| &unlisted.gap);
        let mut gaps: Vec<Gap> = shipped.chain(&inventory.gaps).chain(unlisted).cloned().collect();
        // One gap may be listed for several ecosystems.
        gaps.dedup();
        let tree = codebase.tree();
        gaps.extend(self.analyzer.cached(tree, &("unlisted", inventory), |analyzer| {
            analyzer.unlisted_imports(tree, inventory, |_| true)
        }));
        gaps.extend(packages::embedded::gaps(inventory));
        gaps.extend(codebase.no_project_gap().filter(|_| self.sboms.projects.is_empty()));
        gaps
    }
}

fn installed(inventory: &Inventory, question: &Question) -> Vec<(PackageId, Option<String>)> {
    let listed = inventory.projects.iter().flat_map(|project| &project.copies);
    let listed = listed.map(|copy| {
        let version = copy.version.resolved().filter(|_| copy.origin != Origin::Git);
        (copy.package.clone(), version.map(str::to_owned))
    });
    let embedded = inventory.embedded.iter().filter(|it| it.version.is_some());
    let mut versions: BTreeSet<_> =
        listed.chain(embedded.map(|it| (it.package.clone(), it.version.clone()))).collect();
    let selected = question.select(versions.iter().map(|(package, _)| package.clone()).collect());
    let selected: BTreeSet<PackageId> = selected.into_iter().collect();
    versions.retain(|(package, _)| selected.contains(package));
    versions.into_iter().collect()
}

type Copies = HashMap<PackageId, HashSet<(Version, Origin)>>;

fn by_package(inventory: &Inventory) -> Copies {
    let listed = inventory.projects.iter().flat_map(|project| &project.copies);
    let listed = listed.map(|copy| (&copy.package, copy.version.clone(), copy.origin));
    let embedded = inventory
        .embedded
        .iter()
        .filter_map(|it| Some((&it.package, Version::Resolved(it.version.clone()?), Origin::Path)));
    let mut copies = Copies::new();
    for (package, version, origin) in listed.chain(embedded) {
        copies.entry(package.folded()).or_default().insert((version, origin));
    }
    copies
}

/// False if the advisory matched only because a version is unresolved, and every declared range is
/// outside the affected ones.
fn may_apply(advisory: &Advisory, copies: &Copies) -> bool {
    let pairs = advisory.affected.iter().flat_map(|affected| {
        copies.get(&affected.package.folded()).into_iter().flatten().map(move |it| (affected, it))
    });
    let is_outside = |(affected, (version, origin)): (_, &(Version, Origin))| {
        advisories::check_copy(affected, version, *origin).status == RangeStatus::OutOfRange
    };
    pairs.clone().all(|(_, (version, _))| version.resolved().is_some())
        || !pairs.clone().all(is_outside)
}

pub(super) async fn discover_vuln(step: Step) -> Result {
    let failed =
        |gap| Discovered { discovery: Discovery::Failed(gap), survey: None, snapshot: None };
    let discovered = discover(&step).await.unwrap_or_else(failed);
    let log = match &discovered.discovery {
        Discovery::Provided(id) => LogLine::info(format!("Assessing {id}")),
        Discovery::Discovered { id, candidates } => {
            LogLine::info(format!("Assessing {id}, the most severe of {candidates} that match"))
        }
        Discovery::Clean { .. } => LogLine::info("No advisory matches the installed packages"),
        Discovery::Failed(gap) => LogLine::warning(gap.to_string()),
    };
    output(&discovered, [log])
}

async fn discover(step: &Step) -> std::result::Result<Discovered, Gap> {
    let question = &step.question;
    if let Some(Err(bad)) = given(&question.cvss_vector).map(Vector::parse) {
        return Err(Gap::new(GapKind::BadRequest, "cvss_vector", bad.cause, bad.remedy));
    }
    if let Some(typed) = given(&question.vuln_id) {
        let id = typed.parse::<VulnId>().map_err(|bad| bad.gap())?;
        step.stages.codebases.check(question)?;
        return Ok(Discovered { discovery: Discovery::Provided(id), survey: None, snapshot: None });
    }
    let Survey { ids, packages, gaps, snapshot } = step.stages.survey(question).await?;
    let discovery = match ids.first() {
        Some(id) => Discovery::Discovered { id: id.clone(), candidates: ids.len() },
        None => Discovery::Clean { packages, gaps: gaps.clone() },
    };
    let survey = Some(Surveyed { ids, packages, gaps });
    Ok(Discovered { discovery, survey, snapshot: Some(snapshot) })
}

fn given(field: &Option<String>) -> Option<&str> {
    field.as_deref().filter(|text| !text.trim().is_empty())
}
