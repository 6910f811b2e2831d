//! Replays each trail from the store, checks its digests, and derives each verdict again.

use std::collections::BTreeMap;

use serde::Serialize;
use store::records::Record;
use utoipa::ToSchema;

use crate::reports::DeletedReport;
use crate::retest::{Basis, derive, rules_version};
use crate::trail::{
    Action, Conclusion, Entry, Head, Kept, ReportState, decode, digest, entries_of,
};
use crate::{Asker, Error, Findings, Result};

#[derive(Default, Serialize, ToSchema)]
pub struct Audit {
    /// The machine's verdicts, superseded ones too.
    pub total: usize,
    pub reproduced: usize,
    /// False if a discrepancy is anything but a change of the rules.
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
    /// Other rules gave the stored verdict.
    RulesChanged,
    TrailAltered,
    EvidenceAltered,
    Unreadable,
}

impl Audit {
    fn note(
        &mut self,
        kind: DiscrepancyKind,
        report: &str,
        finding_id: Option<String>,
        detail: String,
    ) {
        self.discrepancies.push(Discrepancy {
            kind,
            report_id: report.to_owned(),
            finding_id,
            detail,
        });
    }
}

impl Findings {
    /// Nothing that is kept in memory is used.
    pub async fn audit(&self, asker: &Asker, only: Option<&str>) -> Result<Audit> {
        let mut audit = Audit { rules_version: rules_version(), ..Audit::default() };
        match only {
            Some(id) => self.audit_report(&self.head(asker, id).await?, &mut audit).await?,
            None => {
                for record in self.head_records().await? {
                    match Head::read(&record) {
                        Ok(head) if asker.sees(&head.owner) => {
                            self.audit_report(&head, &mut audit).await?
                        }
                        Ok(_) => {}
                        Err(error) => audit.note(
                            DiscrepancyKind::Unreadable,
                            &record.key.sort,
                            None,
                            error.to_string(),
                        ),
                    }
                }
                for (id, deletion) in self.deleted_reports(asker).await? {
                    match deletion {
                        Ok(deletion) => audit.deleted_reports.push(deletion),
                        Err(error) => {
                            audit.note(DiscrepancyKind::Unreadable, &id, None, error.to_string())
                        }
                    }
                }
            }
        }
        audit.intact =
            audit.discrepancies.iter().all(|it| it.kind == DiscrepancyKind::RulesChanged);
        Ok(audit)
    }

    async fn audit_report(&self, head: &Head, audit: &mut Audit) -> Result<()> {
        let mut records = self.partition(&entries_of(&head.id), None).await?;
        // Entries past the head that was read are new, unless the head has been set back.
        let now = match self.head(&Asker::worker(), &head.id).await {
            Err(Error::NotFound(_)) => return Ok(()),
            now => now?,
        };
        if records.len() > now.length {
            audit.note(
                DiscrepancyKind::TrailAltered,
                &head.id,
                None,
                "The trail goes on past its head".into(),
            );
        }
        records.truncate(head.length);
        match self.replay(head, &records, audit).await {
            Err(error @ Error::Jobs(_)) => return Err(error),
            Err(error) => {
                audit.note(DiscrepancyKind::Unreadable, &head.id, None, error.to_string())
            }
            Ok(()) => {}
        }
        Ok(())
    }

    async fn replay(&self, head: &Head, records: &[Record], audit: &mut Audit) -> Result<()> {
        let (mut state, mut previous) = (ReportState::new(head), String::new());
        let altered = |audit: &mut Audit, number: usize| {
            let detail =
                format!("Event {number} is not as it was written, or its neighbour is missing");
            audit.note(DiscrepancyKind::TrailAltered, &head.id, None, detail);
        };
        for (before, record) in records.iter().enumerate() {
            let entry: Entry = decode("An event", &record.value)?;
            if entry.previous != std::mem::replace(&mut previous, digest(&record.value)) {
                altered(audit, before.max(1));
            }
            let action = match entry.action {
                Kept::Inline(action) => action,
                Kept::Blob(name) => {
                    let bytes = self.get(&head.id, &name).await?.unwrap_or_default();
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
            let bytes = self.get(&state.id, name).await?.filter(|bytes| digest(bytes) == name);
            let basis = bytes.map(|bytes| decode::<Basis>("Its evidence", &bytes));
            for Conclusion { finding, result, rules, .. } in conclusions {
                audit.total += 1;
                let (kind, detail) = match &basis {
                    None => (
                        DiscrepancyKind::EvidenceAltered,
                        "Its evidence is missing or altered".to_owned(),
                    ),
                    Some(Err(error)) => (DiscrepancyKind::Unreadable, error.to_string()),
                    Some(Ok(basis)) => {
                        match derive(basis, state.finding(*finding)?, state.of_image) {
                            again
                                if (again.verdict, &again.reason_code, &again.proposal)
                                    == (result.verdict, &result.reason_code, &result.proposal) =>
                            {
                                audit.reproduced += 1;
                                continue;
                            }
                            again => {
                                let (stored, code) = (result.verdict, &result.reason_code);
                                let detail = format!(
                                    "Stored: {stored} ({code}). Derived: {} ({})",
                                    again.verdict, again.reason_code
                                );
                                (DiscrepancyKind::VerdictDiffers, detail)
                            }
                        }
                    }
                };
                // Other rules explain another verdict, but never evidence that cannot be read.
                let (kind, detail) = match rules != rules_version()
                    && kind == DiscrepancyKind::VerdictDiffers
                {
                    true => {
                        (DiscrepancyKind::RulesChanged, format!("{detail}. The rules were {rules}"))
                    }
                    false => (kind, detail),
                };
                audit.note(kind, &state.id, Some(state.finding_id(*finding)), detail);
            }
        }
        Ok(())
    }
}
