//! The stages that compare installed versions with the affected ranges and find the fixed version.

use domain::evidence::{Fix, Remediation, Versions};
use domain::history::History;
use domain::inventory::Origin;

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
    let (advisory, inventory) = (step.advisory()?, step.inventory()?);
    let mut remediation = Remediation::default();
    for copy in step.copies()? {
        let fix = advisories::fix(entry(&advisory, &copy)?, &copy.version);
        remediation.demands.push(match &fix {
            Fix::Upgrade { to } if copy.origin == Origin::Registry => {
                let (project, releases) =
                    (&inventory.projects[copy.index.0], &step.stages.services.releases);
                packages::fix_constraints(project, copy.index.1, to, &**releases)
            }
            _ => Vec::new(),
        });
        remediation.copies.push(fix);
    }
    output(&remediation, [])
}
