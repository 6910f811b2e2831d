//! DefectDojo: its API's list of findings, and its generic import format.

use serde_json::value::RawValue;

use crate::lenient::{Fields, Lenient, place, upgrade_to};
use crate::{
    AffectedPackage, Attack, FindingContent, ParsedReport, ReportFormat, Result, StatedCvss, filled,
};

pub fn read(format: ReportFormat, top: &Fields, records: Vec<&RawValue>) -> Result<ParsedReport> {
    let mut parsed = ParsedReport::new(format, top.text("name"));
    records.into_iter().try_for_each(|record| parsed.read(record, finding))?;
    Ok(parsed)
}

fn finding(it: Lenient) -> FindingContent {
    let ids = it.items("vulnerability_ids").map(|id| id.own_text() + &id.text("vulnerability_id"));
    let file = place(it.text("file_path"), it.text("line"));
    let ratings = [it.rating("cvssv3", "cvssv3_score"), it.rating("cvssv4", "cvssv4_score")];
    FindingContent {
        title: it.text("title"),
        severity: it.severity("severity"),
        description: it.text("description"),
        impact: it.text("impact"),
        remediation: match it.text("mitigation") {
            none if none.is_empty() => upgrade_to(&it.text("fix_version")),
            advice => advice,
        },
        steps: it.text("steps_to_reproduce"),
        locations: it.items("endpoints").filter_map(endpoint).chain([file]).collect(),
        vuln_ids: it.texts("cve").chain(ids).collect(),
        id_source: None,
        package: AffectedPackage::new(
            &it.text("component_name"),
            &it.text("component_version"),
            "",
        ),
        cwes: it.cwes("cwe").chain(it.cwes("cwes")).collect(),
        cvss: StatedCvss::stated(ratings),
        attack: Attack::of(it.texts("tags"), false),
    }
}

/// None or empty for the API's endpoints, which are only numbers.
fn endpoint(it: Lenient) -> Option<String> {
    if it.0.is_string() {
        return Some(it.own_text());
    }
    let part = |key, before, after| {
        filled(it.text(key).trim_start_matches('/')).map(|text| format!("{before}{text}{after}"))
    };
    let parts = [
        part("protocol", "", "://"),
        part("host", "", ""),
        part("port", ":", ""),
        part("path", "/", ""),
    ];
    Some(parts.into_iter().flatten().collect())
}
