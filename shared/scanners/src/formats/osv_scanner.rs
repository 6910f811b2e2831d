//! osv-scanner's JSON. Two records of one flaw are two findings, as in the file.

use domain::Ecosystem;
use serde_json::value::RawValue;

use crate::lenient::{Fields, Lenient, built_purl};
use crate::{AffectedPackage, FindingContent, ParsedReport, ReportFormat, Result, StatedCvss};

pub fn read(results: Vec<&RawValue>) -> Result<ParsedReport> {
    let mut parsed = ParsedReport::new(ReportFormat::OsvScanner, String::new());
    for result in results {
        let result = Fields::of(result)?;
        let source = result.value("source");
        let (path, kind) = (Lenient(&source).text("path"), Lenient(&source).text("type"));
        parsed.of_image |= matches!(&*kind, "docker" | "os" | "artifact");
        for entry in result.list("packages")? {
            let entry = Fields::of(entry)?;
            let package = package(Lenient(&entry.value("package")));
            for record in entry.list("vulnerabilities")? {
                parsed.read(record, |it| finding(it, package.clone(), &path))?;
            }
        }
    }
    Ok(parsed)
}

fn package(it: Lenient) -> Option<AffectedPackage> {
    let (name, version) = (it.text("name"), it.text("version"));
    let purl = built_purl(Some(Ecosystem::from_name(&it.text("ecosystem"))), &name, &version);
    AffectedPackage::new(&name, &version, &purl)
}

fn finding(it: Lenient, package: Option<AffectedPackage>, path: &str) -> FindingContent {
    let extra = it.at("database_specific");
    FindingContent {
        title: it.text("summary"),
        severity: extra.severity("severity"),
        description: it.text("details"),
        locations: vec![path.to_owned()],
        vuln_ids: it.texts("id").chain(it.texts("aliases")).collect(),
        package,
        cwes: extra.cwes("cwe_ids").collect(),
        cvss: StatedCvss::stated(it.items("severity").map(|it| (it.text("score"), None))),
        ..FindingContent::default()
    }
}
