//! Creating reports: from a scanner's file, from a PDF, or from findings entered by hand.

use jobs::Jobs;
use scanners::{MAX_FINDINGS, ReportFormat};
use serde_json::value::RawValue;
use store::BlobKey;

use super::extraction::PDF;
use super::settings::ReportSettings;
use crate::encoding::{decode, digest, encode};
use crate::event_log::{EventLog, Head};
use crate::ids::{is_id, new_id, parse_finding_id};
use crate::tasks::kind::TaskKind;
use crate::view::Report;
use crate::{Caller, Error, FindingInput, Result, blocking};

const ORIGINALS_PER_BLOB: usize = 1000;

/// Creates reports.
#[derive(Clone)]
pub struct Ingest {
    pub(crate) log: EventLog,
    pub(crate) jobs: Jobs,
}

impl Ingest {
    pub async fn import(
        &self,
        caller: &Caller,
        settings: ReportSettings,
        file: Vec<u8>,
    ) -> Result<Report> {
        let parsed = blocking(move || scanners::parse_file(&file)).await?;
        let created =
            settings.creation(&parsed.name, parsed.format, parsed.of_image, parsed.findings)?;
        let head = Head::new(caller);
        for (number, some) in parsed.originals.chunks(ORIGINALS_PER_BLOB).enumerate() {
            self.log
                .blobs
                .put(&head.id, &originals(number * ORIGINALS_PER_BLOB), encode(&some)?)
                .await?;
        }
        Ok(self.log.create(caller, head, (created, Vec::new())).await?.view())
    }

    pub async fn enter(
        &self,
        caller: &Caller,
        settings: ReportSettings,
        typed: Vec<FindingInput>,
    ) -> Result<Report> {
        if !(1..=MAX_FINDINGS).contains(&typed.len()) {
            return Err(Error::invalid(format!("A report has 1 to {MAX_FINDINGS} findings")));
        }
        let checked = typed.into_iter().zip(1..).map(|(input, number)| {
            input.checked().map_err(|fault| Error::invalid(format!("Finding {number}: {fault}")))
        });
        let created =
            settings.creation("", ReportFormat::Manual, false, checked.collect::<Result<_>>()?)?;
        Ok(self.log.create(caller, Head::new(caller), (created, Vec::new())).await?.view())
    }

    pub async fn upload(
        &self,
        caller: &Caller,
        settings: ReportSettings,
        pdf: Vec<u8>,
    ) -> Result<Report> {
        // PDF readers accept a header anywhere in the first kilobyte.
        if !pdf[..pdf.len().min(1024)].windows(5).any(|bytes| bytes == b"%PDF-") {
            return Err(Error::invalid(
                "The file is not a PDF; send a JSON report to /api/findings/import",
            ));
        }
        let created = settings.creation("", ReportFormat::Pdf, false, Vec::new())?;
        let head = Head::new(caller);
        let task = TaskKind::Extract.task(&head.id);
        self.log.blobs.put(&head.id, PDF, pdf).await?;
        let state = self.log.create(caller, head, (created, vec![task.creation()?])).await?;
        self.jobs.tasks().start(&task).await;
        Ok(state.view())
    }

    /// An uploaded file. It is kept until the store expires it, so that a failed request can be
    /// retried.
    pub async fn uploaded(&self, caller: &Caller, id: &str) -> Result<Vec<u8>> {
        let key = upload_key(caller, id)?;
        self.jobs.stores().blobs.get(&key).await?.ok_or(Error::NotFound("Upload"))
    }

    /// An imported finding's original record, including the fields that the import ignores.
    pub async fn original(&self, caller: &Caller, finding_id: &str) -> Result<Box<RawValue>> {
        let (report, index) = parse_finding_id(finding_id)?;
        self.log.head(caller, report).await?;
        let missing = || Error::NotFound("Original record");
        let bytes = self.log.blobs.get(report, &originals(index)).await?.ok_or_else(missing)?;
        let records: Vec<Box<RawValue>> = decode("An original record", &bytes)?;
        records.into_iter().nth(index % ORIGINALS_PER_BLOB).ok_or_else(missing)
    }
}

/// A new upload's id, and the key to which the caller may write the file.
pub fn new_upload(caller: &Caller) -> Result<(String, BlobKey)> {
    let id = new_id();
    upload_key(caller, &id).map(|key| (id, key))
}

fn upload_key(caller: &Caller, id: &str) -> Result<BlobKey> {
    let id = Some(id).filter(|id| is_id(id)).ok_or(Error::NotFound("Upload"))?;
    Ok(BlobKey::new(format!("uploads/{}/{id}", digest(caller.owner.as_bytes())))?)
}

fn originals(index: usize) -> String {
    format!("originals-{}", index / ORIGINALS_PER_BLOB)
}
