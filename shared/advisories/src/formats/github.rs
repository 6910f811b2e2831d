//! A global security advisory of GitHub's REST API.

use domain::advisory::{AffectedPackage, Interval, IntervalEnd};
use domain::{Advisory, Ecosystem, PackageId};
use packages::version::compare;
use serde::Deserialize;

use super::{empty_record, link_duplicate, or_default, rating, unbounded};

#[derive(Deserialize)]
pub struct Record {
    ghsa_id: String,
    cve_id: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
    summary: Option<String>,
    description: Option<String>,
    severity: Option<String>,
    updated_at: Option<String>,
    withdrawn_at: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    references: Vec<String>,
    #[serde(default, deserialize_with = "or_default")]
    vulnerabilities: Vec<Vulnerability>,
    cvss: Option<Cvss>,
    #[serde(default, deserialize_with = "or_default")]
    cvss_severities: Severities,
    #[serde(default, deserialize_with = "or_default")]
    cwes: Vec<Cwe>,
}

#[derive(Deserialize)]
struct Vulnerability {
    package: Option<Package>,
    vulnerable_version_range: Option<String>,
    first_patched_version: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    vulnerable_functions: Vec<String>,
}

#[derive(Deserialize)]
struct Package {
    ecosystem: String,
    name: Option<String>,
}

#[derive(Default, Deserialize)]
struct Severities {
    cvss_v3: Option<Cvss>,
    cvss_v4: Option<Cvss>,
}

#[derive(Deserialize)]
struct Cvss {
    vector_string: Option<String>,
}

#[derive(Deserialize)]
struct Cwe {
    cwe_id: String,
}

impl Record {
    pub fn read(self) -> Result<Advisory, String> {
        let vectors = [self.cvss_severities.cvss_v3, self.cvss_severities.cvss_v4, self.cvss];
        let malware = (self.kind.as_deref() == Some("malware")).then(|| "CWE-506".to_owned());
        Ok(link_duplicate(Advisory {
            summary: self.summary.unwrap_or_default(),
            details: self.description.unwrap_or_default(),
            withdrawn: self.withdrawn_at,
            modified: self.updated_at,
            affected: self.vulnerabilities.into_iter().filter_map(Vulnerability::read).collect(),
            cvss_vectors: vectors.into_iter().filter_map(|cvss| cvss?.vector_string).collect(),
            severity: self.severity.as_deref().and_then(rating),
            cwe_ids: self.cwes.into_iter().map(|cwe| cwe.cwe_id).chain(malware).collect(),
            references: self.references,
            ..empty_record(&self.ghsa_id, self.cve_id.as_deref())?
        }))
    }
}

impl Vulnerability {
    fn read(self) -> Option<AffectedPackage> {
        let package = self.package?;
        let ecosystem = match package.ecosystem.as_str() {
            "pip" => Ecosystem::PyPI,
            "rust" => Ecosystem::CratesIo,
            "composer" => Ecosystem::Packagist,
            other => Ecosystem::from_name(other),
        };
        let mut affected = unbounded(PackageId::new(ecosystem.clone(), &package.name?));
        affected.symbols = self.vulnerable_functions;
        if let Some(range) = self.vulnerable_version_range.filter(|range| !range.trim().is_empty())
        {
            match interval(&ecosystem, &range, self.first_patched_version) {
                Some(interval) => affected.intervals.push(interval),
                None => affected.opaque_ranges.push(range),
            }
        }
        Some(affected)
    }
}

/// Reads a range such as `>= 1.0, < 1.4`, `<= 2.1` or `= 3.0`.
fn interval(ecosystem: &Ecosystem, range: &str, patched: Option<String>) -> Option<Interval> {
    let (mut start, mut end) = (None, None);
    for bound in range.split(',').map(str::trim) {
        let (operator, version) = bound.split_at(bound.find(|c| !"<=>".contains(c))?);
        let version = version.trim().to_owned();
        compare(ecosystem, &version, &version)?;
        let repeated = match operator {
            // An interval's start is inclusive, which errs towards affected.
            ">=" | ">" => start.replace(version).is_some(),
            "<" => end.replace(IntervalEnd::Limit(version)).is_some(),
            "<=" => end.replace(IntervalEnd::LastAffected(version)).is_some(),
            "=" => {
                start.replace(version.clone()).is_some()
                    | end.replace(IntervalEnd::LastAffected(version)).is_some()
            }
            _ => return None,
        };
        if repeated {
            return None;
        }
    }
    // As in GitHub's own OSV export, a range runs up to the patch that follows it.
    let follows = |patched: &String| match &end {
        Some(IntervalEnd::Limit(end)) => {
            compare(ecosystem, patched, end).is_some_and(|o| o.is_ge())
        }
        Some(IntervalEnd::LastAffected(end)) => {
            compare(ecosystem, patched, end).is_some_and(|o| o.is_gt())
        }
        _ => false,
    };
    let end = patched.filter(follows).map(IntervalEnd::Fixed).or(end).unwrap_or(IntervalEnd::Open);
    Some(Interval { introduced: start.filter(|start| start != "0"), end })
}
