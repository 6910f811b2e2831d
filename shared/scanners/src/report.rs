//! A report that is being read, with the limits on its size.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use crate::lenient::Lenient;
use crate::{Error, FindingContent, Result};

pub const MAX_FILE_BYTES: usize = 64 << 20;
pub const MAX_FINDINGS: usize = 100_000;
/// One record can yield many findings, each with a copy of it, so the file's size is no bound.
const MAX_ORIGINAL_BYTES: usize = 512 << 20;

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

pub struct ParsedReport {
    pub format: ReportFormat,
    /// The name of what was scanned.
    pub name: String,
    /// Whether a container image was scanned, which has packages that its repository does not list.
    pub of_image: bool,
    pub findings: Vec<FindingContent>,
    /// Each finding's original record, including the fields that the import ignores.
    pub originals: Vec<Box<RawValue>>,
    original_bytes: usize,
}

impl ParsedReport {
    pub(crate) fn new(format: ReportFormat, name: String) -> Self {
        let (findings, originals) = Default::default();
        Self { format, name, of_image: false, findings, originals, original_bytes: 0 }
    }

    /// Reads one record as one finding.
    pub(crate) fn read(
        &mut self,
        record: &RawValue,
        read: impl FnOnce(Lenient) -> FindingContent,
    ) -> Result<()> {
        let value: Value = serde_json::from_str(record.get())?;
        self.add(record, read(Lenient(&value)))
    }

    pub(crate) fn add(&mut self, record: &RawValue, finding: FindingContent) -> Result<()> {
        let finding = finding.normalized();
        if finding.title.is_empty() {
            let number = self.findings.len() + 1;
            let fault = "has no title, id or description, so nothing was imported";
            return Err(Error::invalid(format!("Finding {number} of the file {fault}")));
        }
        self.original_bytes += record.get().len();
        if self.findings.len() == MAX_FINDINGS || self.original_bytes > MAX_ORIGINAL_BYTES {
            let limits =
                format!("{MAX_FINDINGS} findings or {} MiB of them", MAX_ORIGINAL_BYTES >> 20);
            return Err(Error::TooLarge(format!("The file has more than {limits}; split it")));
        }
        self.findings.push(finding);
        self.originals.push(record.to_owned());
        Ok(())
    }
}
