//! CycloneDX with vulnerabilities, as JSON or XML: a finding for each component that one affects.

use std::collections::HashMap;

use packages::xml::{self, CustomEntities, Element};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value};

use crate::lenient::{Fields, Lenient};
use crate::{
    AffectedPackage, Error, FindingContent, ParsedReport, ReportFormat, Result, StatedCvss,
};

/// The elements that JSON writes as lists.
const LISTS: [&str; 7] =
    ["components", "vulnerabilities", "ratings", "cwes", "affects", "advisories", "references"];

/// The package of each component, by its `bom-ref`.
type Packages = HashMap<String, Option<AffectedPackage>>;

pub fn read(top: &Fields) -> Result<ParsedReport> {
    if !top.has("vulnerabilities") {
        return Err(Error::Sbom);
    }
    let (mut parsed, packages) = read_components(&top.value("metadata"), &top.value("components"));
    for record in top.list("vulnerabilities")? {
        add_findings(
            &mut parsed,
            &packages,
            record,
            Lenient(&serde_json::from_str(record.get())?),
        )?;
    }
    Ok(parsed)
}

pub fn read_xml(text: &str) -> Result<ParsedReport> {
    let bom =
        xml::parse_text(text, "bom", CustomEntities::Reject).map_err(|error| match error {
            xml::Error::OtherRoot(_) => Error::UnknownFormat,
            error => Error::invalid(format!("The file is not valid XML: {error}")),
        })?;
    let part = |name| bom.child(name).map(to_json).unwrap_or_default();
    let (mut parsed, packages) = read_components(&part("metadata"), &part("components"));
    for record in bom.child("vulnerabilities").ok_or(Error::Sbom)?.children.iter().map(to_json) {
        add_findings(&mut parsed, &packages, &to_raw_value(&record)?, Lenient(&record))?;
    }
    Ok(parsed)
}

fn read_components(metadata: &Value, components: &Value) -> (ParsedReport, Packages) {
    let subject = Lenient(metadata).at("component");
    let mut parsed = ParsedReport::new(ReportFormat::CycloneDx, subject.text("name"));
    parsed.of_image = subject.text("type") == "container";
    let mut unread: Vec<Lenient> =
        components.as_array().into_iter().flatten().map(Lenient).collect();
    let mut packages = HashMap::new();
    while let Some(it) = unread.pop() {
        let package = AffectedPackage::new(&it.text("name"), &it.text("version"), &it.text("purl"));
        packages.insert(it.text("bom-ref"), package);
        unread.extend(it.items("components"));
    }
    (parsed, packages)
}

fn add_findings(
    parsed: &mut ParsedReport,
    packages: &Packages,
    record: &RawValue,
    fields: Lenient,
) -> Result<()> {
    let flaw = finding(fields);
    let affected: Vec<String> = fields.items("affects").map(|it| it.text("ref")).collect();
    for reference in &affected {
        let by_purl =
            || AffectedPackage::new("", "", reference).filter(|_| reference.starts_with("pkg:"));
        let package = packages.get(reference).cloned().unwrap_or_else(by_purl);
        parsed.add(record, FindingContent { package, ..flaw.clone() })?;
    }
    if affected.is_empty() { parsed.add(record, flaw) } else { Ok(()) }
}

fn finding(it: Lenient) -> FindingContent {
    let mut ratings: Vec<Lenient> = it.items("ratings").collect();
    let severity = ratings.iter().map(|it| it.severity("severity")).max().unwrap_or_default();
    ratings.retain(|rating| rating.text("method").starts_with("CVSS"));
    ratings.sort_by_key(|rating| rating.text("method") == "CVSSv2");
    FindingContent {
        severity,
        description: format!("{}\n\n{}", it.text("description"), it.text("detail")),
        remediation: it.text("recommendation"),
        vuln_ids: it.texts("id").chain(it.items("references").map(|it| it.text("id"))).collect(),
        cwes: it.cwes("cwes").collect(),
        cvss: StatedCvss::stated(ratings.iter().map(|it| it.rating("vector", "score"))),
        ..FindingContent::default()
    }
}

/// The element as CycloneDX's JSON form has it, which is how a finding's original record is stored.
fn to_json(element: &Element) -> Value {
    let attributes =
        element.attributes.iter().map(|(key, value)| (key.clone(), value.as_str().into()));
    let children = element.children.iter().map(|child| (child.name.clone(), to_json(child)));
    let fields = attributes.chain(children);
    if LISTS.contains(&&*element.name) {
        fields.map(|(_, value)| value).collect()
    } else if element.attributes.is_empty() && element.children.is_empty() {
        element.text().into()
    } else {
        Map::from_iter(fields).into()
    }
}
