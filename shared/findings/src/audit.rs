//! Replays each event log from the store, checks its digests, and derives each verdict again.

use std::collections::BTreeMap;

use serde::Serialize;
use store::records::{By, Record};
use utoipa::ToSchema;

use self::DiscrepancyKind::{
    EvidenceAltered, RulesChanged, TrailAltered, Unreadable, VerdictDiffers,
};
use crate::encoding::{decode, digest};
use crate::event_log::Entry;
use crate::event_log::{
    Action, Conclusion, DeletedReport, EventLog, Head, ReportState, StoredAction, entry_partition,
};
use crate::retest::{RetestEvidence, derive, rules_version};
use crate::table::Row;
use crate::types::RetestResult;
use crate::{Caller, Error, Result};

#[derive(Default, Serialize, ToSchema)]
pub struct Audit {
    /// The number of retest verdicts, including superseded ones.
    pub total: usize,
    pub reproduced: usize,
    /// False if there is a discrepancy of any kind but `rules_changed`.
    pub intact: bool,
    pub rules_version: &'static str,
    pub discrepancies: Vec<Discrepancy>,
    pub deleted_reports: Vec<DeletedReport>,
}

#[derive(Serialize, ToSchema)]
pub struct Discrepancy {
    pub kind: DiscrepancyKind,
    pub report_id: String,
    #[schema(required)]
    pub finding_id: Option<String>,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DiscrepancyKind {
    /// The same rules give another verdict from the stored evidence.
    VerdictDiffers,
    /// The stored verdict was derived by another version of the rules.
    RulesChanged,
    TrailAltered,
    EvidenceAltered,
    Unreadable,
}

impl Audit {
    fn add(&mut self, kind: DiscrepancyKind, report: &str, detail: impl ToString) {
        let (report_id, detail) = (report.to_owned(), detail.to_string());
        self.discrepancies.push(Discrepancy { kind, report_id, finding_id: None, detail });
    }
}

/// Checks stored reports for tampering and for verdicts that no longer follow from their evidence.
#[derive(Clone)]
pub struct Auditor {
    pub(crate) log: EventLog,
}

impl Auditor {
    /// Reads the store directly, bypassing the cache.
    pub async fn audit(&self, caller: &Caller, only: Option<&str>) -> Result<Audit> {
        let mut audit = Audit { rules_version: rules_version(), ..Audit::default() };
        match only {
            Some(id) => self.audit_report(&self.log.head(caller, id).await?, &mut audit).await?,
            None => {
                for head in self.readable::<Head>(&mut audit).await? {
                    if caller.can_see(&head.owner) {
                        self.audit_report(&head, &mut audit).await?;
                    }
                }
                audit.deleted_reports = self.readable(&mut audit).await?;
                audit.deleted_reports.retain(|it| caller.can_see(&it.owner));
            }
        }
        audit.intact = audit.discrepancies.iter().all(|it| it.kind == RulesChanged);
        Ok(audit)
    }

    /// All rows of a table. A damaged one becomes a discrepancy.
    async fn readable<T: Row>(&self, audit: &mut Audit) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        for record in self.log.heads.records.list_all(By::Key, T::PARTITION).await? {
            match T::read(&record) {
                Ok(row) => rows.push(row),
                Err(error) => audit.add(Unreadable, &record.key.sort, error),
            }
        }
        Ok(rows)
    }

    async fn audit_report(&self, head: &Head, audit: &mut Audit) -> Result<()> {
        let mut records =
            self.log.heads.records.list_all(By::Key, &entry_partition(&head.id)).await?;
        // Entries past `head` may be new, so read the head again to see whether it was rolled back.
        let now = match self.log.head(&Caller::worker(), &head.id).await {
            Err(Error::NotFound(_)) => return Ok(()),
            now => now?,
        };
        if records.len() > now.length {
            audit.add(TrailAltered, &head.id, "The trail goes on past its head");
        }
        records.truncate(head.length);
        match self.replay(head, &records, audit).await {
            Err(error @ Error::Jobs(_)) => return Err(error),
            Err(error) => audit.add(Unreadable, &head.id, error),
            Ok(()) => {}
        }
        Ok(())
    }

    async fn replay(&self, head: &Head, records: &[Record], audit: &mut Audit) -> Result<()> {
        let (mut state, mut previous) = (ReportState::new(head), String::new());
        let altered = |audit: &mut Audit, number: usize| {
            let detail =
                format!("Event {number} is not as it was written, or its neighbour is missing");
            audit.add(TrailAltered, &head.id, detail);
        };
        for (before, record) in records.iter().enumerate() {
            let entry: Entry = decode("An event", &record.value)?;
            if entry.previous != std::mem::replace(&mut previous, digest(&record.value)) {
                altered(audit, before.max(1));
            }
            let action = match entry.action {
                StoredAction::Inline(action) => action,
                StoredAction::Blob(name) => {
                    let bytes = self.log.blobs.get(&head.id, &name).await?.unwrap_or_default();
                    if digest(&bytes) != name {
                        altered(audit, before + 1);
                    }
                    decode("An event", &bytes)?
                }
            };
            if let Action::Concluded(conclusions) = &action {
                self.derive_again(&state, conclusions, audit).await?;
            }
            state.apply(entry.at, &entry.actor, action)?;
        }
        if previous != head.digest {
            altered(audit, head.length);
        }
        Ok(())
    }

    async fn derive_again(
        &self,
        state: &ReportState,
        all: &[Conclusion],
        audit: &mut Audit,
    ) -> Result<()> {
        let mut by_evidence: BTreeMap<&str, Vec<&Conclusion>> = BTreeMap::new();
        all.iter().for_each(|it| by_evidence.entry(&it.evidence).or_default().push(it));
        for (name, conclusions) in by_evidence {
            let bytes =
                self.log.blobs.get(&state.id, name).await?.filter(|bytes| digest(bytes) == name);
            let evidence = bytes.map(|bytes| decode::<RetestEvidence>("Its evidence", &bytes));
            for conclusion in conclusions {
                audit.total += 1;
                let finding = state.finding(conclusion.finding)?;
                let difference = match &evidence {
                    None => {
                        Some((EvidenceAltered, "Its evidence is missing or altered".to_owned()))
                    }
                    Some(Err(error)) => Some((Unreadable, error.to_string())),
                    Some(Ok(evidence)) => {
                        compare(conclusion, &derive(evidence, finding, state.of_image))
                    }
                };
                let Some((kind, detail)) = difference else {
                    audit.reproduced += 1;
                    continue;
                };
                let (report_id, finding_id) =
                    (state.id.clone(), Some(state.finding_id(conclusion.finding)));
                audit.discrepancies.push(Discrepancy { kind, report_id, finding_id, detail });
            }
        }
        Ok(())
    }
}

/// None if the derived result matches the stored one.
fn compare(stored: &Conclusion, derived: &RetestResult) -> Option<(DiscrepancyKind, String)> {
    let RetestResult { verdict, reason_code, proposal, .. } = &*stored.result;
    if (verdict, reason_code, proposal)
        == (&derived.verdict, &derived.reason_code, &derived.proposal)
    {
        return None;
    }
    let derived = format!("{} ({})", derived.verdict, derived.reason_code);
    let detail = format!("Stored: {verdict} ({reason_code}). Derived: {derived}");
    Some(match stored.rules == rules_version() {
        true => (VerdictDiffers, detail),
        false => (RulesChanged, format!("{detail}. The rules were {}", stored.rules)),
    })
}
