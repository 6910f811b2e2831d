//! The findings that a model lists from a document, checked against its text and merged.

use std::sync::Arc;

use indexmap::IndexMap;
use llm::Answer;
use scanners::{AffectedPackage, Attack, FindingContent, Severity, StatedCvss};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
pub(super) struct ExtractedPart {
    // Accept any JSON type, so that odd metadata cannot fail the extraction.
    #[serde(default)]
    #[schemars(with = "String")]
    pub title: serde_json::Value,
    #[serde(default)]
    #[schemars(with = "String")]
    pub author: serde_json::Value,
    #[serde(default)]
    #[schemars(with = "String")]
    pub date: serde_json::Value,
    pub findings: Vec<ExtractedFinding>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct ExtractedFinding {
    title: String,
    #[schemars(extend("enum" = ["critical", "high", "medium", "low", "info", "unknown"]))]
    severity: String,
    description: String,
    impact: String,
    remediation: String,
    steps: String,
    locations: Vec<String>,
    vuln_ids: Vec<String>,
    package: String,
    version: String,
    cwes: Vec<String>,
    cvss_vector: String,
    cvss_score: String,
    attack_techniques: Vec<String>,
}

impl Answer for ExtractedPart {
    fn check(&self) -> std::result::Result<(), &'static str> {
        let has_titles = self.findings.iter().all(|finding| !finding.title.trim().is_empty());
        has_titles.then_some(()).ok_or("a finding has no title")
    }
}

impl ExtractedFinding {
    /// Checks the model's values against the document to tell stated ones from inferred ones. An id
    /// that is not in the document is dropped, since a retest would assess the wrong flaw.
    pub fn content(self, part: &str) -> FindingContent {
        let part = comparable(part);
        let is_stated = |value: &str| !value.trim().is_empty() && part.contains(&comparable(value));
        let score = self
            .cvss_score
            .trim()
            .replace(',', ".")
            .parse()
            .ok()
            .filter(|_| is_stated(&self.cvss_score));
        let metrics = self.cvss_vector.find("AV:").map_or("", |at| &self.cvss_vector[at..]);
        let cvss = match (is_stated(metrics), score) {
            (true, _) => StatedCvss::stated([(self.cvss_vector.clone(), score)]),
            (false, Some(_)) => StatedCvss::stated([(String::new(), score)]),
            (false, None) => StatedCvss::inferred(&self.cvss_vector),
        };
        let techniques = || self.attack_techniques.iter().filter_map(|it| Attack::technique(it));
        let cwe = |it: &String| it.trim().to_uppercase().trim_start_matches("CWE-").parse().ok();
        FindingContent {
            severity: Severity::parse(&self.severity).unwrap_or_default(),
            vuln_ids: self.vuln_ids.iter().filter(|id| is_stated(id)).cloned().collect(),
            id_source: None,
            package: AffectedPackage::new(&self.package, &self.version, ""),
            cwes: self
                .cwes
                .iter()
                .filter_map(cwe)
                .filter(|cwe| is_stated(&format!("CWE-{cwe}")))
                .collect(),
            cvss,
            attack: Attack::of(techniques().filter(|it| is_stated(it)), false)
                .or_else(|| Attack::of(techniques(), true)),
            title: self.title,
            description: self.description,
            impact: self.impact,
            remediation: self.remediation,
            steps: self.steps,
            locations: self.locations,
        }
        .normalized()
    }
}

/// Lower-cases the text, and drops the spaces and punctuation that PDF layout can add to a value.
fn comparable(text: &str) -> String {
    let counts = |c: &char| c.is_alphanumeric() || ":/.,".contains(*c);
    text.chars().filter(counts).map(|c| c.to_ascii_lowercase()).collect()
}

/// Merges findings with the same title, since a summary table and a finding's own section may be in
/// different parts. They stay apart if their locations or ids differ.
pub(super) fn merged(findings: &[FindingContent]) -> Vec<Arc<FindingContent>> {
    let mut by_title: IndexMap<String, Vec<FindingContent>> = IndexMap::new();
    let agree = |a: &[String], b: &[String]| {
        a.is_empty() || b.is_empty() || a.iter().any(|it| b.contains(it))
    };
    for new in findings.iter().cloned() {
        let alike = by_title.entry(comparable(&new.title)).or_default();
        let is_duplicate = |old: &&mut FindingContent| {
            agree(&old.locations, &new.locations) && agree(&old.vuln_ids, &new.vuln_ids)
        };
        match alike.iter_mut().find(is_duplicate) {
            Some(old) => *old = joined(std::mem::take(old), new),
            None => alike.push(new),
        }
    }
    by_title.into_values().flatten().map(Arc::new).collect()
}

fn joined(old: FindingContent, new: FindingContent) -> FindingContent {
    let longer = |a: String, b: String| if b.len() > a.len() { b } else { a };
    FindingContent {
        severity: old.severity.max(new.severity),
        description: longer(old.description, new.description),
        impact: longer(old.impact, new.impact),
        remediation: longer(old.remediation, new.remediation),
        steps: longer(old.steps, new.steps),
        locations: [old.locations, new.locations].concat(),
        vuln_ids: [old.vuln_ids, new.vuln_ids].concat(),
        package: old.package.or(new.package),
        cwes: [old.cwes, new.cwes].concat(),
        cvss: old
            .cvss
            .into_iter()
            .chain(new.cvss)
            .min_by_key(|it| (it.inferred, it.vector.is_none())),
        attack: old.attack.into_iter().chain(new.attack).min_by_key(|it| it.inferred),
        ..old
    }
    .normalized()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_title_is_one_finding_unless_the_places_differ() {
        let finding = |title: &str, place: &str| {
            let locations = vec![place.to_owned()];
            FindingContent { title: title.into(), locations, ..FindingContent::default() }
                .normalized()
        };
        let found = merged(&[
            finding("Stored XSS", ""),
            finding("stored  XSS", "/a"),
            finding("Stored XSS", "/b"),
        ]);
        assert_eq!(found.iter().map(|it| it.locations.concat()).collect::<Vec<_>>(), ["/a", "/b"]);
    }
}
