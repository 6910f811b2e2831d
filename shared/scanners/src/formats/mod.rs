//! Detects the format of a report. Each format has its own module.

mod cyclonedx;
mod defectdojo;
mod dependency_track;
mod grype;

mod osv_scanner;

mod trivy;

use serde_json::Value;
use serde_json::value::RawValue;

use crate::error::FORMATS;
use crate::lenient::{Fields, Lenient};
use crate::{Error, FindingContent, ParsedReport, ReportFormat, Result};

pub fn parse_file(bytes: &[u8]) -> Result<ParsedReport> {
    let refuse = |what: &str| Err(Error::invalid(format!("The file {what}")));
    match bytes {
        [b'%', b'P', b'D', b'F', ..] => refuse("is a PDF; upload it to /api/reports"),
        [b'P', b'K', 3, 4, ..] | [0x1f, 0x8b, ..] => refuse("is an archive; unpack it first"),
        _ => parse(&source::decode(bytes)),
    }
}

pub fn parse(text: &str) -> Result<ParsedReport> {
    let text = text.trim();
    match text.chars().next() {
        None => Err(Error::invalid(format!("The file is empty; give {FORMATS}"))),
        Some('<') => cyclonedx::read_xml(text),
        Some('[') => parse_list(serde_json::from_str(text)?),
        Some('{') => parse_object(serde_json::from_str(text)?),
        Some(_) => Err(Error::invalid(format!("The file is not JSON; give {FORMATS}"))),
    }
}

fn parse_object(top: Fields) -> Result<ParsedReport> {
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
        return Err(Error::Sbom);
    }
    if top.has("findings") {
        let records = top.list("findings")?;
        return match first(&records) {
            Some(it) if it.has("vulnerability") => dependency_track::read(&top, records),
            None if top.has("project") => dependency_track::read(&top, records),
            Some(it) if !it.has("title") => Err(Error::UnknownFormat),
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
        _ => Err(Error::UnknownFormat),
    }
}

/// A bare list of records, from an API or from `jq`.
fn parse_list(records: Vec<&RawValue>) -> Result<ParsedReport> {
    let top = Fields::default();
    match first(&records) {
        Some(it) if it.has("Target") => trivy::read(&top, records),
        Some(it) if it.has("title") && it.has("severity") => {
            defectdojo::read(ReportFormat::DefectDojoApi, &top, records)
        }
        Some(it) if !it.has("component") => Err(Error::UnknownFormat),
        _ => dependency_track::read(&top, records),
    }
}

fn first<'a>(records: &[&'a RawValue]) -> Option<Fields<'a>> {
    records.first().map(|record| Fields::of(record).unwrap_or_default())
}

/// One record of Dependency-Track's findings API.
pub fn dependency_track_finding(record: &Value) -> FindingContent {
    dependency_track::finding(Lenient(record)).normalized()
}
