//! Grype's JSON.

use crate::lenient::{Fields, Lenient, upgrade_to};
use crate::{AffectedPackage, FindingContent, ParsedReport, ReportFormat, Result, StatedCvss};

pub fn read(top: &Fields) -> Result<ParsedReport> {
    let source = top.value("source");
    let source = Lenient(&source);
    let name = source.text("target") + &source.at("target").text("userInput");
    let mut parsed = ParsedReport::new(ReportFormat::Grype, name);
    parsed.of_image = source.text("type") == "image";
    top.list("matches")?.into_iter().try_for_each(|record| parsed.read(record, finding))?;
    Ok(parsed)
}

fn finding(it: Lenient) -> FindingContent {
    let (flaw, artifact) = (it.at("vulnerability"), it.at("artifact"));
    let records = || [flaw].into_iter().chain(it.items("relatedVulnerabilities"));
    let mut ratings: Vec<Lenient> = records().flat_map(|record| record.items("cvss")).collect();
    ratings.sort_by_key(|rating| rating.text("version").starts_with('2'));
    let rating = |it: Lenient| (it.text("vector"), it.at("metrics").text("baseScore").parse().ok());
    let mut descriptions = records().map(|record| record.text("description"));
    let (name, version) = (artifact.text("name"), artifact.text("version"));
    FindingContent {
        severity: flaw.severity("severity"),
        description: descriptions.find(|text| !text.is_empty()).unwrap_or_default(),
        remediation: upgrade_to(&flaw.at("fix").texts("versions").collect::<Vec<_>>().join(", ")),
        locations: artifact.items("locations").map(|it| it.text("path")).collect(),
        vuln_ids: records().map(|record| record.text("id")).collect(),
        package: AffectedPackage::new(&name, &version, &artifact.text("purl")),
        cwes: records().flat_map(|record| record.cwes("cwes")).collect(),
        cvss: StatedCvss::stated(ratings.into_iter().map(rating)),
        ..FindingContent::default()
    }
}
