//! Dependency-Track: its findings export, and its API's list.

use serde_json::value::RawValue;

use crate::lenient::{Fields, Lenient};
use crate::{
    AffectedPackage, FindingContent, ParsedReport, ReportFormat, Result, StatedCvss, filled,
};

pub fn read(top: &Fields, records: Vec<&RawValue>) -> Result<ParsedReport> {
    let name = Lenient(&top.value("project")).text("name");
    let mut parsed = ParsedReport::new(ReportFormat::DependencyTrack, name);
    records.into_iter().try_for_each(|record| parsed.read(record, finding))?;
    Ok(parsed)
}

pub fn finding(it: Lenient) -> FindingContent {
    let (component, flaw) = (it.at("component"), it.at("vulnerability"));
    let aliases = flaw.items("aliases").flat_map(|it| [it.text("cveId"), it.text("ghsaId")]);
    let (name, version) = (component.text("name"), component.text("version"));
    FindingContent {
        title: flaw.text("title"),
        severity: flaw.severity("severity"),
        description: flaw.text("description"),
        remediation: flaw.text("recommendation"),
        vuln_ids: flaw.texts("vulnId").chain(aliases).collect(),
        id_source: filled(&flaw.text("source")),
        package: AffectedPackage::new(&name, &version, &component.text("purl")),
        cwes: flaw.cwes("cweId").chain(flaw.cwes("cwes")).collect(),
        cvss: StatedCvss::stated([
            flaw.rating("cvssV3Vector", "cvssV3BaseScore"),
            flaw.rating("cvssV4Vector", "cvssV4Score"),
            flaw.rating("cvssV2Vector", "cvssV2BaseScore"),
        ]),
        ..FindingContent::default()
    }
}
