//! A report's life: the three doors, changes, and its deletion.

mod enrichment;
mod extraction;
mod listed;
mod uploads;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use store::records::{Key, Record, Write};
use utoipa::ToSchema;

pub use self::enrichment::Enriched;
pub use self::uploads::new_upload;
use crate::content::{FindingContent, FindingInput, MAX_LINE_BYTES, filled, required};
use crate::errands::Chore;
use crate::import::{self, MAX_FINDINGS};
use crate::trail::{Action, Head, Outdates, decode, encode, entries_of, folder};
use crate::view::{Report, ReportStatus, locate};
use crate::{Asker, Error, Findings, Preconditions, Result, blocking};

const DELETED: &str = "deleted-reports";
const ORIGINALS_PER_BLOB: usize = 1000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReportFormat {
    Pdf,
    #[default]
    Manual,
    #[serde(rename = "defectdojo_api")]
    DefectDojoApi,
    #[serde(rename = "defectdojo_generic")]
    DefectDojoGeneric,
    DependencyTrack,
    Trivy,
    Grype,
    OsvScanner,
    #[serde(rename = "cyclonedx")]
    CycloneDx,
}

/// The code that a report's findings are retested against.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReportTarget {
    /// A repository of `repos.yaml`, or any label when `focus_path` is given.
    pub component: String,
    /// A commit, a branch or a tag. Without one, the latest.
    pub revision: Option<String>,
    /// The absolute path of a checkout on the server.
    #[schema(value_type = Option<String>)]
    pub focus_path: Option<PathBuf>,
}

/// What the caller says about a report. The caller has checked its `focus_path`.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = ReportChange)]
pub struct Label {
    pub name: Option<String>,
    pub target: Option<ReportTarget>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct DocumentMetadata {
    #[schema(required)]
    pub title: Option<String>,
    #[schema(required)]
    pub author: Option<String>,
    /// As the document writes it.
    #[schema(required)]
    pub date: Option<String>,
    pub pages: usize,
    /// Blank or scanned, counted from 1. A finding on such a page was not read.
    pub pages_without_text: Vec<usize>,
}

/// In parts of the document.
#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
pub struct ExtractionProgress {
    pub done: usize,
    pub total: usize,
}

/// All that stays of a deleted report.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct DeletedReport {
    id: String,
    owner: String,
    #[schema(value_type = String, format = DateTime)]
    at: Timestamp,
    actor: String,
}

impl fmt::Display for ReportTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} at {}",
            self.component,
            self.revision.as_deref().unwrap_or("its latest revision")
        )
    }
}

impl Label {
    fn checked(self) -> Result<Self> {
        let target = |it: ReportTarget| {
            let component = required("component", &it.component, MAX_LINE_BYTES)?;
            Ok::<_, Error>(ReportTarget {
                component,
                revision: it.revision.as_deref().and_then(filled),
                ..it
            })
        };
        Ok(Self {
            name: self.name.as_deref().and_then(filled),
            target: self.target.map(target).transpose()?,
        })
    }

    fn creation(
        self,
        default_name: &str,
        format: ReportFormat,
        of_image: bool,
        findings: Vec<FindingContent>,
    ) -> Result<Action> {
        let Self { name, target } = self.checked()?;
        let name = name.or_else(|| filled(default_name));
        let name =
            name.unwrap_or_else(|| Timestamp::now().strftime("Report of %Y-%m-%d").to_string());
        let findings = findings.into_iter().map(Arc::new).collect();
        Ok(Action::Created { name, format, target, of_image, findings })
    }
}

fn originals(index: usize) -> String {
    format!("originals-{}", index / ORIGINALS_PER_BLOB)
}

impl Findings {
    pub async fn import(&self, asker: &Asker, label: Label, file: Vec<u8>) -> Result<Report> {
        let parsed = blocking(move || import::parse_file(&file)).await?;
        let created =
            label.creation(&parsed.name, parsed.format, parsed.of_image, parsed.findings)?;
        let head = Self::new_head(asker);
        for (number, some) in parsed.originals.chunks(ORIGINALS_PER_BLOB).enumerate() {
            self.put(&head.id, &originals(number * ORIGINALS_PER_BLOB), encode(&some)?).await?;
        }
        Ok(self.begin(asker, head, (created, Vec::new())).await?.view())
    }

    pub async fn enter(
        &self,
        asker: &Asker,
        label: Label,
        typed: Vec<FindingInput>,
    ) -> Result<Report> {
        if !(1..=MAX_FINDINGS).contains(&typed.len()) {
            return Err(Error::invalid(format!("A report has 1 to {MAX_FINDINGS} findings")));
        }
        let checked = typed.into_iter().zip(1..).map(|(input, number)| {
            input.checked().map_err(|fault| Error::invalid(format!("Finding {number}: {fault}")))
        });
        let created =
            label.creation("", ReportFormat::Manual, false, checked.collect::<Result<_>>()?)?;
        Ok(self.begin(asker, Self::new_head(asker), (created, Vec::new())).await?.view())
    }

    /// An imported finding's record, with the fields that are not read.
    pub async fn original(&self, asker: &Asker, finding_id: &str) -> Result<Box<RawValue>> {
        let (report, index) = locate(finding_id)?;
        self.head(asker, report).await?;
        let missing = || Error::NotFound("Original record");
        let bytes = self.get(report, &originals(index)).await?.ok_or_else(missing)?;
        let records: Vec<Box<RawValue>> = decode("An original record", &bytes)?;
        records.into_iter().nth(index % ORIGINALS_PER_BLOB).ok_or_else(missing)
    }

    pub async fn change_report(
        &self,
        asker: &Asker,
        id: &str,
        label: Label,
        given: Preconditions,
    ) -> Result<Report> {
        let label = label.checked()?;
        let changed = self.append(asker, id, |state| {
            given.check_unchanged(&state.events, &["changed"])?;
            let name = label.name.clone().filter(|name| *name != state.name);
            let target = label.target.clone().filter(|it| Some(it) != state.target.as_ref());
            if target.is_some() && state.findings.iter().any(|it| it.running().is_some()) {
                return Err(Error::conflict("The report is being retested; stop that first"));
            }
            let outdates = Outdates::by_target(state.target.as_ref(), target.as_ref());
            given.check_harmless(state.findings.iter().map(|it| &**it), outdates)?;
            let is_new = name.is_some() || target.is_some();
            Ok(is_new.then_some(Action::Changed { name, target, outdates: Some(outdates) }))
        });
        Ok(changed.await?.view())
    }

    /// Stops the extraction, or every running retest.
    pub async fn cancel(&self, asker: &Asker, id: &str) -> Result<Report> {
        if self.state(asker, id).await?.status == ReportStatus::Extracting {
            return self.end_extraction(asker, id, || Action::ExtractionCancelled).await;
        }
        Ok(self
            .stop(asker, id, |state| Ok(state.indexes(|it| it.running().is_some())))
            .await?
            .view())
    }

    /// The report is gone at once. An errand then deletes what it stored.
    pub async fn delete_report(&self, asker: &Asker, id: &str) -> Result<()> {
        let state = self.state(asker, id).await;
        let purge = Chore::Purge.errand(id);
        for tries in 0..10 {
            let head = self.head_to_delete(asker, id).await?;
            let writes = [Self::tombstone(asker, &head)?, purge.creation()?];
            if self.records().write(writes.into_iter().chain(head.removal()).collect()).await? {
                self.forget(id);
                self.jobs.cancel_errand(&Chore::Extract.errand(id)).await?;
                // A damaged report can be deleted too.
                if let Ok(state) = state {
                    self.interrupt_sessions(&state, 0..state.findings.len()).await?;
                }
                self.jobs.start_errand(&purge).await;
                return Ok(());
            }
            jobs::back_off(tries).await;
        }
        Err(jobs::Error::Contended.into())
    }

    fn tombstone(asker: &Asker, head: &Head) -> Result<Write> {
        let (id, owner, actor) = (head.id.clone(), head.owner.clone(), asker.actor.clone());
        let value = encode(&DeletedReport { id, owner, at: Timestamp::now(), actor })?;
        Ok(Write::Put {
            record: Record::new(Key::new(DELETED, &head.id), None, value),
            replacing: None,
        })
    }

    pub(crate) async fn purge(&self, id: &str) -> Result<()> {
        self.delete_partition(&entries_of(id)).await?;
        Ok(self.jobs.stores().blobs.delete_prefix(&folder(id)?).await?)
    }

    /// Each with its id.
    pub(crate) async fn deleted_reports(
        &self,
        asker: &Asker,
    ) -> Result<Vec<(String, Result<DeletedReport>)>> {
        let read = |it: Record| (it.key.sort, decode::<DeletedReport>("A deletion", &it.value));
        let mut all: Vec<_> = self.partition(DELETED, None).await?.into_iter().map(read).collect();
        all.retain(|(_, report)| report.iter().all(|it| asker.sees(&it.owner)));
        Ok(all)
    }
}
