//! Other tools' reports, recognised by their content. A format is one module.

mod cyclonedx;
mod defectdojo;
mod dependency_track;
mod grype;
mod loose;
mod osv_scanner;
#[cfg(test)]
mod tests;
mod trivy;

use serde_json::Value;
use serde_json::value::RawValue;
use triage::Alert;

use self::loose::{Fields, Loose};
use crate::content::FindingContent;
use crate::{Error, ReportFormat, Result};

pub const MAX_FILE_BYTES: usize = 64 << 20;
pub const MAX_FINDINGS: usize = 100_000;
/// One record can stand for many findings, so the file's size does not bound theirs.
const MAX_KEPT_BYTES: usize = 512 << 20;
const FORMATS: &str = "a JSON report of DefectDojo, Dependency-Track, Trivy, Grype or \
                       osv-scanner, or a CycloneDX file with vulnerabilities";

pub struct Parsed {
    pub format: ReportFormat,
    /// What the report says that it is about.
    pub name: String,
    /// An image holds packages that its repository does not list.
    pub of_image: bool,
    pub findings: Vec<FindingContent>,
    /// Each finding's record as it was written, with the fields that are not read.
    pub originals: Vec<Box<RawValue>>,
    kept_bytes: usize,
}

pub fn parse_file(bytes: &[u8]) -> Result<Parsed> {
    let refuse = |what: &str| Err(Error::invalid(format!("The file {what}")));
    match bytes {
        [b'%', b'P', b'D', b'F', ..] => refuse("is a PDF; upload it to /api/reports"),
        [b'P', b'K', 3, 4, ..] | [0x1f, 0x8b, ..] => refuse("is an archive; unpack it first"),
        _ => parse(&encoding_rs::UTF_8.decode(bytes).0),
    }
}

pub fn parse(text: &str) -> Result<Parsed> {
    let text = text.trim();
    match text.chars().next() {
        None => Err(Error::invalid(format!("The file is empty; give {FORMATS}"))),
        Some('<') => cyclonedx::read_xml(text),
        Some('[') => of_list(serde_json::from_str(text).map_err(not_json)?),
        Some('{') => of_object(serde_json::from_str(text).map_err(not_json)?),
        Some(_) => Err(Error::invalid(format!("The file is not JSON; give {FORMATS}"))),
    }
}

fn of_object(top: Fields) -> Result<Parsed> {
    if top.has("ClusterName") || (top.has("Resources") && top.has("SchemaVersion")) {
        return trivy::read_cluster(&top);
    }
    if top.has("SchemaVersion") && (top.has("ArtifactName") || !top.has("artifacts")) {
        return trivy::read(&top, top.list("Results")?);
    }
    if top.has("matches") {
        return grype::read(&top);
    }
    if top.has("bomFormat") {
        return cyclonedx::read(&top);
    }
    if top.has("spdxVersion") {
        return Err(lists_no_findings());
    }
    if top.has("findings") {
        let records = top.list("findings")?;
        return match first(&records) {
            Some(it) if it.has("vulnerability") => dependency_track::read(&top, records),
            None if top.has("project") => dependency_track::read(&top, records),
            Some(it) if !it.has("title") => Err(of_another_kind()),
            _ => defectdojo::read(ReportFormat::DefectDojoGeneric, &top, records),
        };
    }
    let records = top.list("results")?;
    match first(&records) {
        Some(it) if it.has("packages") => osv_scanner::read(records),
        Some(it) if it.has("title") => defectdojo::read(ReportFormat::DefectDojoApi, &top, records),
        None if top.has("count") && top.has("results") => {
            defectdojo::read(ReportFormat::DefectDojoApi, &top, records)
        }
        None if top.has("results") => osv_scanner::read(records),
        _ => Err(of_another_kind()),
    }
}

/// As an API gives them, or as `jq` cuts them out.
fn of_list(records: Vec<&RawValue>) -> Result<Parsed> {
    let top = Fields::default();
    match first(&records) {
        Some(it) if it.has("Target") => trivy::read(&top, records),
        Some(it) if it.has("title") && it.has("severity") => {
            defectdojo::read(ReportFormat::DefectDojoApi, &top, records)
        }
        Some(it) if !it.has("component") => Err(of_another_kind()),
        _ => dependency_track::read(&top, records),
    }
}

fn first<'a>(records: &[&'a RawValue]) -> Option<Fields<'a>> {
    records.first().map(|record| Fields::of(record).unwrap_or_default())
}

fn not_json(error: serde_json::Error) -> Error {
    match error.is_eof() {
        true => Error::invalid(format!("The file is cut off ({error}); export it again")),
        false => Error::invalid(format!("The file is not valid JSON: {error}")),
    }
}

fn of_another_kind() -> Error {
    Error::invalid(format!("The file is of another kind; give {FORMATS}"))
}

fn lists_no_findings() -> Error {
    Error::invalid(
        "The file is an SBOM and lists no findings; assess it with `agentyzer scan --sbom`",
    )
}

impl Parsed {
    fn new(format: ReportFormat, name: String) -> Self {
        let (findings, originals) = Default::default();
        Self { format, name, of_image: false, findings, originals, kept_bytes: 0 }
    }

    /// Reads one record as one finding.
    fn read(
        &mut self,
        record: &RawValue,
        read: impl FnOnce(Loose) -> FindingContent,
    ) -> Result<()> {
        let value: Value = serde_json::from_str(record.get()).map_err(not_json)?;
        self.add(record, read(Loose(&value)))
    }

    fn add(&mut self, record: &RawValue, finding: FindingContent) -> Result<()> {
        let finding = finding.tidied();
        if finding.title.is_empty() {
            let number = self.findings.len() + 1;
            let fault = "has no title, id or description, so nothing was imported";
            return Err(Error::invalid(format!("Finding {number} of the file {fault}")));
        }
        self.kept_bytes += record.get().len();
        if self.findings.len() == MAX_FINDINGS || self.kept_bytes > MAX_KEPT_BYTES {
            let limits = format!("{MAX_FINDINGS} findings or {} MiB of them", MAX_KEPT_BYTES >> 20);
            return Err(Error::TooLarge(format!("The file has more than {limits}; split it")));
        }
        self.findings.push(finding);
        self.originals.push(record.to_owned());
        Ok(())
    }
}

/// One record of Dependency-Track's findings API.
pub fn track_finding(record: &Value) -> FindingContent {
    dependency_track::finding(Loose(record)).tidied()
}

impl FindingContent {
    /// As the scanner raised it. None with neither an id nor a package.
    pub fn alert(&self) -> Option<Alert> {
        let package = self.package.as_ref();
        let purl = package.and_then(|it| it.purl.clone());
        let id = self.vuln_ids.first().map(String::as_str).or(package.map(|_| ""))?;
        let name = package.map(|it| it.name.clone()).unwrap_or_default();
        let named = purl.as_deref().and_then(|purl| packages::sbom::parse_named_purl(purl, &name));
        let named = named.map(|(id, _)| id);
        let version = package.and_then(|it| it.version.clone()).unwrap_or_default();
        Some(Alert {
            // A blank id would ask for a discovery.
            id: id
                .parse::<domain::VulnId>()
                .map_or_else(|_| format!("{id:?}"), |id| id.to_string()),
            source: self.id_source.clone(),
            version: named
                .as_ref()
                .map(|it| packages::sbom::release(it, &version))
                .unwrap_or(version),
            package: named,
            purl,
            name,
        })
    }
}

/// For a tool that names the ecosystem in place of a purl.
fn built_purl(ecosystem: Option<domain::Ecosystem>, name: &str, version: &str) -> String {
    let package = ecosystem.map(|ecosystem| domain::PackageId::new(ecosystem, name));
    let purl = package.and_then(|it| domain::Purl::new(it.ecosystem(), it.name(), version));
    purl.map(|it| it.to_string()).unwrap_or_default()
}
