//! The stages that compare installed versions with the affected ranges and find the fixed version.

use domain::evidence::{Fix, Remediation, Versions};
use domain::history::History;
use domain::inventory::Origin;
use domain::{Ecosystem, Scope};
use upgrades::{Goal, Planner};

use super::step::{Result, Scanned, Step, entry, output};
use crate::worker::{LogLine, Stage};

pub(super) fn analyze_versions(step: &Step) -> Result {
    let versions = ranges(step)?;
    let log = match &versions.history {
        History::NotAsked => "Release history was not asked for".to_owned(),
        History::Unavailable(why) => format!("Release history was not read: {why}"),
        history @ History::Read(all) => {
            format!("Releases read: {}; affected: {}", all.len(), history.affected().count())
        }
    };
    output(&versions, [LogLine::info(log)])
}

pub(super) fn ranges(step: &Step) -> Result<Versions> {
    let advisory = step.advisory()?;
    let Scanned { presence, history, .. } = step.output_of(Stage::ScanDependencies)?;
    let copies = (presence.copies.iter())
        .map(|copy| Ok(advisories::check_copy(entry(&advisory, copy)?, &copy.version, copy.origin)))
        .collect::<Result<_>>()?;
    Ok(Versions { copies, history })
}

pub(super) fn what_if_remediation(step: &Step) -> Result {
    let (advisory, inventory, codebase) = (step.advisory()?, step.inventory()?, step.codebase()?);
    let Scanned { presence, graph, .. } = step.output_of(Stage::ScanDependencies)?;
    let (as_read, catalog) = (step.inventory_as_read()?, step.stages.catalog());
    let mut remediation = Remediation::default();
    for copy in presence.copies {
        let (affected, project) = (entry(&advisory, &copy)?, &inventory.projects[copy.index.0]);
        let fix = advisories::fix(affected, &copy.version);
        let to = match &fix {
            Fix::Upgrade { to } if copy.origin == Origin::Registry => Some(to),
            _ => None,
        };
        let releases = &*step.stages.services.releases;
        let constraints =
            to.map(|to| packages::fix_constraints(project, copy.index.1, to, releases));
        remediation.demands.push(constraints.unwrap_or_default());
        // In Go, any upgrade resolves: `go get` raises whatever else it needs.
        let is_planned = to.is_some()
            && !advisory.is_malicious()
            && copy.scope == Scope::Production
            && project.ecosystem != Ecosystem::Go
            && copy.index.0 < as_read.projects.len();
        remediation.plans.push(is_planned.then(|| {
            let planner = Planner::new(&catalog, codebase.tree(), project);
            let goal = Goal { copy: copy.index.1, affected: affected.clone(), loaded: Vec::new() };
            let inventory = codebase.inventory_digest(&graph, &as_read);
            catalog
                .cached(&(inventory, copy.index, planner.settings(), &goal), || planner.one(&goal))
        }));
        remediation.copies.push(fix);
    }
    output(&remediation, [])
}
