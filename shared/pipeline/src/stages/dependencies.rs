//! The stages that open the source and find the copies of the advisory's packages in it.

use std::sync::Arc;

use domain::evidence::{Archives, AttributedChain, Chains, FoundCopy, RangeStatus};
use domain::history::History;
use domain::inventory::{Installed, Project, Version};
use domain::{Advisory, Ecosystem, Inventory, PackageId, Scope};

use super::extended::Extended;
use super::review::{self, Reviewed};
use super::step::{Result, Scanned, Step, output};
use super::{attributed, releases};
use crate::worker::{LogLine, Stage};

const MAX_CHAINS: usize = 5;

pub(super) fn prepare_repo(step: &Step) -> Result {
    let snapshot = &step.codebase()?.snapshot;
    output(snapshot, [LogLine::info(format!("Opened {}", snapshot.origin))])
}

pub(super) fn inspect_archives(step: &Step) -> Result {
    let inspected = step.codebase()?.archives().to_vec();
    let partial = inspected.iter().filter(|archive| !archive.gaps.is_empty()).count();
    let log = format!("Archives found: {}; not wholly read: {partial}", inspected.len());
    output(&Archives { inspected }, [LogLine::info(log)])
}

pub(super) fn scan_dependencies(step: &Step) -> Result {
    let (codebase, wanted, advisory) = (step.codebase()?, step.wanted()?, step.advisory()?);
    let history = releases::history(step, &codebase, &advisory, &wanted);
    let is_trusted = step.component().sbom_attributed;
    let find = |inventory: &Arc<Inventory>| {
        let Extended { inventory, first_attributed, .. } =
            step.extended(&codebase, inventory, &wanted);
        let mut presence = packages::presence(&inventory, codebase.tree(), &wanted);
        let repeated_claims = attributed::merge_claims(&mut presence, first_attributed, is_trusted);
        (presence, repeated_claims)
    };
    let (listed, repeated_claims) = find(codebase.listed());
    // Completing a project needs downloads, so it is skipped when the versions alone decide.
    let open = !listed.gaps.is_empty()
        || listed.copies.iter().any(|copy| needs_a_search(&advisory, &history, copy));
    let is_wanted =
        |project: &Project| wanted.iter().any(|it| *it.ecosystem() == project.ecosystem);
    let is_closed = |project: &Project| {
        let has_a_copy = || project.copies.iter().any(|copy| wanted.contains(&copy.package));
        may_hold_webjars(project, &wanted)
            || (open
                && is_wanted(project)
                && (ships(project) || advisory.is_malicious() || has_a_copy()))
    };
    let graph = codebase.complete(is_closed, is_wanted, true);
    let (presence, repeated_claims) = match Arc::ptr_eq(&graph.inventory, codebase.listed()) {
        true => (listed, repeated_claims),
        false => find(&graph.inventory),
    };
    let (copies, gaps) = (presence.copies.len(), presence.gaps.len());
    let log = LogLine::info(format!("Copies found: {copies}; gaps in the inventory: {gaps}"));
    output(&Scanned { presence, graph: graph.id, repeated_claims, history }, [log])
}

/// Whether a Maven project may depend on a WebJar that contains a wanted npm package.
pub(super) fn may_hold_webjars(project: &Project, wanted: &[PackageId]) -> bool {
    project.ecosystem == Ecosystem::Maven
        && ships(project)
        && wanted.iter().any(|package| *package.ecosystem() == Ecosystem::Npm)
}

pub(super) async fn check_transitive_paths(step: Step) -> Result {
    let review = review::part(&step, Stage::CheckTransitivePaths).await?;
    let logs = review::logs(&review);
    output(&Reviewed { output: step.blocking(all_chains).await?, review }, logs)
}

pub(super) fn all_chains(step: &Step) -> Result<Chains> {
    let inventory = step.inventory()?;
    let Scanned { presence, repeated_claims, .. } = step.output_of(Stage::ScanDependencies)?;
    let copies: Vec<_> =
        presence.copies.iter().map(|copy| chains(&inventory, copy.index)).collect();
    let mut attributed = vec![Vec::new(); copies.len()];
    for (copy, claim) in repeated_claims {
        let source = inventory.projects[claim.0].manifests.concat();
        let mut claimed = chains(&inventory, claim);
        claimed.retain(|labels| labels.len() > 1 && !copies[copy].contains(labels));
        attributed[copy].extend(
            claimed.into_iter().map(|labels| AttributedChain { source: source.clone(), labels }),
        );
        attributed[copy].truncate(MAX_CHAINS);
    }
    Ok(Chains { copies, attributed })
}

pub(super) fn chains(inventory: &Inventory, (project, copy): (usize, usize)) -> Vec<Vec<String>> {
    let project = &inventory.projects[project];
    let label = |copy: &Installed| match &copy.version {
        Version::Unresolved { declared, .. } if declared.is_empty() => copy.package.to_string(),
        _ => copy.label(),
    };
    let labels =
        |chain: Vec<usize>| chain.iter().map(|&index| label(&project.copies[index])).collect();
    packages::graph::chains(project, copy, MAX_CHAINS).into_iter().map(labels).collect()
}

pub(super) fn ships(project: &Project) -> bool {
    project.scope == Scope::Production
}

/// False if the copy's version is outside the affected range and no past release was affected.
pub(super) fn needs_a_search(advisory: &Advisory, history: &History, copy: &FoundCopy) -> bool {
    let status = advisory
        .package(&copy.package)
        .map(|it| advisories::check_copy(it, &copy.version, copy.origin).status);
    status != Some(RangeStatus::OutOfRange) || history.affected().next().is_some()
}
