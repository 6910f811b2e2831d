//! One flaw, merged from every record that describes it.

use serde::{Deserialize, Serialize};

use crate::cvss::Vector;
use crate::{PackageId, VulnId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Advisory {
    pub id: VulnId,
    /// The flaw's other ids.
    pub aliases: Vec<VulnId>,
    pub summary: String,
    /// The descriptions of all merged records, separated by blank lines.
    pub details: String,
    /// When it was withdrawn. Set only if no record of the flaw is live.
    pub withdrawn: Option<String>,
    /// The newest modification time among the records.
    pub modified: Option<String>,
    /// One entry for each package.
    pub affected: Vec<AffectedPackage>,
    /// CVSS vectors as published, the preferred one first.
    pub cvss_vectors: Vec<String>,
    /// The database's own rating.
    pub severity: Option<Severity>,
    /// Like `CWE-79`.
    pub cwe_ids: Vec<String>,
    pub references: Vec<String>,
    /// The addresses of the commits that end its Git ranges. Such a commit may only mark a release.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub range_ends: Vec<String>,
    #[serde(default)]
    pub threat: Threat,
    /// Of one record: its packages have each flaw that it names, as OSV's `upstream` says.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub inherits: bool,
    /// It only says that its package is no longer maintained.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_notice: bool,
}

/// How likely an attack is. It orders the work, and changes no verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Threat {
    /// Listed in CISA's catalogue of known exploited vulnerabilities.
    pub exploited: bool,
    /// From 0 to 1.
    pub epss: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Low,
    Medium,
    High,
    Critical,
}

/// Ranges stay with their package, so that one package's bounds never judge another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AffectedPackage {
    pub package: PackageId,
    pub intervals: Vec<Interval>,
    /// Versions listed one by one, affected whatever the intervals say.
    pub versions: Vec<String>,
    /// Ranges that cannot be evaluated, as written. Any version may be inside them.
    pub opaque_ranges: Vec<String>,
    /// Vulnerable functions that the advisory lists.
    pub symbols: Vec<String>,
    /// Those that the user adds.
    #[serde(default)]
    pub stated: Vec<StatedFunction>,
    /// The only systems or processors that have the flaw, if Linux on x86-64 is not among them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub platforms: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StatedFunction {
    pub symbol: String,
    pub file: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub only_if: Option<StatedCondition>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StatedCondition {
    /// Of the function itself.
    Argument { name: String, is: ArgumentValue },
    /// A clause that only a person can check.
    Words(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ArgumentValue {
    True,
    False,
    /// Anything but `None`, `null` and `undefined`.
    Given,
}

/// A run of affected versions. Bounds are versions, never commits.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Interval {
    /// Inclusive; none means from the first release.
    pub introduced: Option<String>,
    pub end: IntervalEnd,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum IntervalEnd {
    /// Exclusive, and that version has the fix.
    Fixed(String),
    /// Inclusive.
    LastAffected(String),
    /// Exclusive, with no promise of a fix.
    Limit(String),
    Open,
}

impl Advisory {
    pub fn ids(&self) -> impl Iterator<Item = &VulnId> {
        std::iter::once(&self.id).chain(&self.aliases)
    }

    pub fn package(&self, package: &PackageId) -> Option<&AffectedPackage> {
        self.affected.iter().find(|affected| &affected.package == package)
    }

    /// The CVSS base score, or else the middle of the band that the database's rating names.
    pub fn score(&self) -> Option<f64> {
        let vector = self.cvss_vectors.iter().find_map(|vector| Vector::parse(vector).ok());
        Some(match (vector, self.severity) {
            _ if self.is_malicious() => 10.0,
            (Some(vector), _) => vector.base_score(),
            (None, Some(Severity::Critical)) => 9.5,
            (None, Some(Severity::High)) => 8.0,
            (None, Some(Severity::Medium)) => 5.5,
            (None, Some(Severity::Low)) => 2.0,
            (None, None) => return None,
        })
    }

    /// Installing such a package is the harm; no call is needed.
    pub fn is_malicious(&self) -> bool {
        self.ids().any(VulnId::is_malicious) || self.cwe_ids.iter().any(|cwe| cwe == "CWE-506")
    }
}

impl Severity {
    /// The band of a CVSS score.
    pub fn of_score(score: f64) -> Self {
        match score {
            9.0.. => Self::Critical,
            7.0.. => Self::High,
            4.0.. => Self::Medium,
            _ => Self::Low,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::Critical => "critical",
        }
    }
}

impl AffectedPackage {
    pub fn names_versions(&self) -> bool {
        !(self.intervals.is_empty() && self.versions.is_empty() && self.opaque_ranges.is_empty())
    }
}

impl std::fmt::Display for Interval {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let start = self.introduced.as_ref().map(|version| format!(">={version}"));
        let end = match &self.end {
            IntervalEnd::Fixed(version) | IntervalEnd::Limit(version) => {
                Some(format!("<{version}"))
            }
            IntervalEnd::LastAffected(version) => Some(format!("<={version}")),
            IntervalEnd::Open => None,
        };
        let bounds: Vec<String> = start.into_iter().chain(end).collect();
        if bounds.is_empty() {
            f.write_str("all versions")
        } else {
            f.write_str(&bounds.join(", "))
        }
    }
}
