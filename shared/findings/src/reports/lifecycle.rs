//! Changing, stopping and deleting a report.

use jiff::Timestamp;
use jobs::Jobs;
use store::records::{Record, Write};

use super::extraction::Extraction;
use super::settings::ReportSettings;
use crate::event_log::{Action, DeletedReport, EventLog, Head, Outdates};
use crate::retest::Retests;
use crate::table::Row;
use crate::table::Table;
use crate::tasks::kind::TaskKind;
use crate::types::ReportStatus;
use crate::view::Report;
use crate::{Caller, Error, Preconditions, Result};

/// Changes whole reports.
#[derive(Clone)]
pub struct Reports {
    pub(crate) log: EventLog,
    pub(crate) jobs: Jobs,
    pub(crate) extraction: Extraction,
    pub(crate) retests: Retests,
}

impl Reports {
    pub async fn change(
        &self,
        caller: &Caller,
        id: &str,
        settings: ReportSettings,
        given: Preconditions,
    ) -> Result<Report> {
        let settings = settings.checked()?;
        let changed = self.log.append(caller, id, |state| {
            given.check_unchanged(&state.events, &["changed"])?;
            let name = settings.name.clone().filter(|name| *name != state.name);
            let target = settings.target.clone().filter(|it| Some(it) != state.target.as_ref());
            if target.is_some() && state.findings.iter().any(|it| it.running().is_some()) {
                return Err(Error::conflict("The report is being retested; stop that first"));
            }
            let outdates = Outdates::by_target(state.target.as_ref(), target.as_ref());
            given.check_confirmed(state.findings.iter().map(|it| &**it), outdates)?;
            let is_new = name.is_some() || target.is_some();
            Ok(is_new.then_some(Action::Changed { name, target, outdates: Some(outdates) }))
        });
        Ok(changed.await?.view())
    }

    /// Stops the extraction, or every running retest.
    pub async fn cancel(&self, caller: &Caller, id: &str) -> Result<Report> {
        if self.log.state(caller, id).await?.status == ReportStatus::Extracting {
            return self.extraction.end(caller, id, || Action::ExtractionCancelled).await;
        }
        Ok(self
            .retests
            .stop(caller, id, |state| Ok(state.indexes(|it| it.running().is_some())))
            .await?
            .view())
    }

    /// Hides the report at once. A background task then deletes its log and blobs.
    pub async fn delete(&self, caller: &Caller, id: &str) -> Result<()> {
        let state = self.log.state(caller, id).await;
        let purge = TaskKind::Purge.task(id);
        let delete = |record: Option<Record>| {
            let record = record.ok_or(Error::NotFound("Report"))?;
            let owner = match Head::read(&record) {
                // The owner is unknown, so only a caller who sees all reports may delete it.
                Err(Error::Damaged { .. }) if caller.sees_all => caller.owner.clone(),
                head => Some(head?.owner)
                    .filter(|owner| caller.can_see(owner))
                    .ok_or(Error::NotFound("Report"))?,
            };
            let (id, actor) = (id.to_owned(), caller.actor.clone());
            let deleted = DeletedReport { id, owner, at: Timestamp::now(), actor };
            Ok::<_, Error>((
                (),
                vec![deleted.write(None)?, purge.creation()?, Write::delete(&record)],
            ))
        };
        self.log.heads.records.update(&Table::<Head>::key(id)?, delete).await?;
        self.jobs.tasks().cancel(&TaskKind::Extract.task(id)).await?;
        // A damaged report has no state, but can still be deleted.
        if let Ok(state) = state {
            self.retests.cancel_model_calls(&state, 0..state.findings.len()).await?;
        }
        self.jobs.tasks().start(&purge).await;
        Ok(())
    }
}
