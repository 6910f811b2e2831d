//! Starting, listing, cancelling and deleting triages.

use jiff::Timestamp;
use jobs::{Input, RequestFields};

use super::record::{REQUEST, TriageRecord, TriageRun, TriageStatus};
use super::run::Triages;
use crate::ids::new_id;
use crate::page::page_type;
use crate::tasks::kind::TaskKind;
use crate::{Caller, Error, PageRange, Result};

page_type!(TriagePage of TriageRun);

impl Triages {
    pub async fn start(&self, caller: &Caller, input: Input) -> Result<TriageRun> {
        if input.question.vuln_id.is_some() {
            return Err(Error::invalid("A triage assesses every advisory; leave out vuln_id"));
        }
        let survey = self.jobs.submit(&caller.owner, input).await?;
        Ok(self.create_from_survey(&survey, Timestamp::now()).await?.run)
    }

    /// Newest first.
    pub async fn list(&self, caller: &Caller, range: PageRange) -> Result<TriagePage> {
        let mut all: Vec<TriageRun> =
            self.all_visible(caller).await?.into_iter().map(|it| it.run).collect();
        all.sort_by_key(|run| std::cmp::Reverse(run.created_at));
        Ok(TriagePage { total: all.len(), items: range.of(all).collect() })
    }

    pub async fn get(&self, caller: &Caller, id: &str) -> Result<TriageRun> {
        Ok(self.visible(caller, id).await?.run)
    }

    /// The request body that started the triage.
    pub async fn request(&self, caller: &Caller, id: &str) -> Result<RequestFields> {
        self.visible(caller, id).await?;
        self.blobs.load(id, REQUEST).await
    }

    /// The results so far stay on the work list.
    pub async fn cancel(&self, caller: &Caller, id: &str) -> Result<TriageRun> {
        if self.visible(caller, id).await?.is_running() {
            self.collect_results(id).await?;
            self.stop_jobs(&self.change(id, |it| it.finish(TriageStatus::Cancelled)).await?)
                .await?;
        }
        self.get(caller, id).await
    }

    /// Hides the triage at once. A background task then deletes its jobs and blobs.
    pub async fn delete(&self, caller: &Caller, id: &str) -> Result<()> {
        self.visible(caller, id).await?;
        let task = TaskKind::Triage(&new_id()).task(id);
        let hide = |stored: &mut TriageRecord| {
            stored.deleted = true;
            Ok(Some(vec![task.creation()?]))
        };
        self.table.update(id, hide).await?;
        self.jobs.tasks().start(&task).await;
        Ok(())
    }
}
