//! Validation of findings that a person enters.

use domain::VulnId;
use domain::cvss::Vector;
use scanners::{
    AffectedPackage, Attack, FindingContent, MAX_ITEMS, MAX_LINE_BYTES, MAX_PROSE_BYTES, Severity,
    StatedCvss, filled,
};
use serde::Deserialize;
use utoipa::ToSchema;

use crate::text::{required, within};
use crate::{Error, Result};

/// A finding as a person enters it.
#[derive(Clone, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct FindingInput {
    pub title: String,
    /// By default, derived from the CVSS score.
    pub severity: Option<String>,
    pub description: Option<String>,
    pub impact: Option<String>,
    pub remediation: Option<String>,
    pub steps: Option<String>,
    pub locations: Option<Vec<String>>,
    pub vuln_ids: Option<Vec<String>>,
    pub package: Option<AffectedPackage>,
    pub cwes: Option<Vec<u32>>,
    pub cvss_vector: Option<String>,
    pub cvss_score: Option<f64>,
    pub attack_techniques: Option<Vec<String>>,
}

impl FindingInput {
    /// Rejects invalid values, which an import would skip.
    pub fn checked(self) -> Result<FindingContent> {
        let prose = |name, text: Option<String>| {
            within(name, &text.unwrap_or_default(), MAX_PROSE_BYTES).map(str::to_owned)
        };
        let severity = self.severity.unwrap_or_default();
        let severity = Severity::parse(&severity)
            .ok_or_else(|| Error::invalid(format!("severity must be {}", Severity::NAMES)))?;
        let vector = self.cvss_vector.unwrap_or_default();
        if let Some(Err(fault)) = filled(&vector).map(|vector| Vector::parse(&vector)) {
            return Err(Error::invalid(format!("cvss_vector: {}; {}", fault.cause, fault.remedy)));
        }
        if self.cvss_score.is_some_and(|score| !(0.0..=10.0).contains(&score)) {
            return Err(Error::invalid("cvss_score must be from 0 to 10"));
        }
        let techniques = items("attack_techniques", self.attack_techniques)?;
        if let Some(wrong) = techniques.iter().find(|id| Attack::technique(id).is_none()) {
            let rule = "is not an ATT&CK technique; write it like T1190 or T1059.007";
            return Err(Error::invalid(format!("{wrong:?} {rule}")));
        }
        let vuln_ids = items("vuln_ids", self.vuln_ids)?;
        for id in &vuln_ids {
            id.parse::<VulnId>().map_err(Error::invalid)?;
        }
        if let Some(AffectedPackage { name, version: Some(version), purl }) = &self.package
            && filled(version).is_some()
            && filled(name).or(purl.as_deref().and_then(filled)).is_none()
        {
            return Err(Error::invalid("A version needs its package; name the package too"));
        }
        let content = FindingContent {
            title: required("title", &self.title, MAX_LINE_BYTES)?,
            severity,
            description: prose("description", self.description)?,
            impact: prose("impact", self.impact)?,
            remediation: prose("remediation", self.remediation)?,
            steps: prose("steps", self.steps)?,
            locations: items("locations", self.locations)?,
            vuln_ids,
            id_source: None,
            package: self.package.and_then(|it| {
                let (version, purl) = (it.version.unwrap_or_default(), it.purl.unwrap_or_default());
                AffectedPackage::new(&it.name, &version, &purl)
            }),
            cwes: self.cwes.unwrap_or_default(),
            cvss: StatedCvss::stated([(vector, self.cvss_score)]),
            attack: Attack::of(techniques, false),
        };
        Ok(content.normalized())
    }
}

fn items(name: &str, typed: Option<Vec<String>>) -> Result<Vec<String>> {
    let typed = typed.unwrap_or_default();
    if typed.len() > MAX_ITEMS {
        return Err(Error::invalid(format!("{name} may have {MAX_ITEMS} items at most")));
    }
    typed.iter().try_for_each(|item| within(name, item, MAX_LINE_BYTES).map(drop))?;
    Ok(typed.iter().filter_map(|item| filled(item)).collect())
}
