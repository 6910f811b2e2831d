//! The content of a finding, whether imported, extracted from a PDF or entered by hand.

use domain::VulnId;
use domain::cvss::Vector;
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use triage::Alert;
use utoipa::ToSchema;

use crate::text::{MAX_PROSE_BYTES, clipped, filled};

/// The longest that a list of a finding may be.
pub const MAX_ITEMS: usize = 200;
/// Prefixes of the databases that the pipeline can ask.
const PUBLIC_ID_PREFIXES: [&str; 6] = ["CVE-", "GHSA-", "MAL-", "GO-", "PYSEC-", "RUSTSEC-"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FindingContent {
    pub title: String,
    pub severity: Severity,
    pub description: String,
    pub impact: String,
    pub remediation: String,
    /// How to reproduce it.
    pub steps: String,
    /// Endpoints and files.
    pub locations: Vec<String>,
    /// The primary id first, then aliases.
    pub vuln_ids: Vec<String>,
    /// The database of the primary id, as Dependency-Track spells it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id_source: Option<String>,
    #[schema(required)]
    pub package: Option<AffectedPackage>,
    pub cwes: Vec<u32>,
    #[schema(required)]
    pub cvss: Option<StatedCvss>,
    #[schema(required)]
    pub attack: Option<Attack>,
}

/// Ordered so that `max` gives the worst.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema,
)]
#[serde(rename_all = "snake_case")]
#[schema(as = FindingSeverity)]
pub enum Severity {
    #[default]
    Unknown,
    Info,
    Low,
    Medium,
    High,
    Critical,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AffectedPackage {
    pub name: String,
    #[schema(required)]
    pub version: Option<String>,
    #[schema(required)]
    pub purl: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StatedCvss {
    #[schema(required)]
    pub vector: Option<String>,
    #[schema(required)]
    pub score: Option<f64>,
    /// Estimated by a model, not stated in the report.
    pub inferred: bool,
}

/// MITRE ATT&CK.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Attack {
    /// Like `T1190` or `T1059.007`.
    pub techniques: Vec<String>,
    /// Estimated by a model, not stated in the report.
    pub inferred: bool,
}

impl Severity {
    pub const NAMES: &str = "critical, high, medium, low, info or unknown";

    pub fn parse(typed: &str) -> Option<Self> {
        Some(match &*typed.trim().to_lowercase() {
            "critical" => Self::Critical,
            "high" | "important" => Self::High,
            "medium" | "moderate" => Self::Medium,
            "low" => Self::Low,
            "info" | "informational" | "information" | "negligible" | "none" => Self::Info,
            "" | "unknown" | "unassigned" => Self::Unknown,
            _ => return None,
        })
    }

    pub fn of_score(score: f64) -> Self {
        match score {
            9.0.. => Self::Critical,
            7.0.. => Self::High,
            4.0.. => Self::Medium,
            0.1.. => Self::Low,
            _ => Self::Info,
        }
    }
}

impl StatedCvss {
    /// Takes the first valid vector with its score. If there is none, takes the first score alone.
    pub fn stated(ratings: impl IntoIterator<Item = (String, Option<f64>)>) -> Option<Self> {
        let mut bare = None;
        for (vector, score) in ratings {
            let score = score.filter(|score| (0.0..=10.0).contains(score));
            if let Ok(vector) = Vector::parse(&vector) {
                let score = score.or(Some(vector.base_score()));
                return Some(Self { vector: Some(vector.to_string()), score, inferred: false });
            }
            bare = bare.or(score);
        }
        bare.map(|score| Self { vector: None, score: Some(score), inferred: false })
    }

    /// None unless the vector is valid.
    pub fn inferred(vector: &str) -> Option<Self> {
        Self::stated([(vector.to_owned(), None)]).map(|cvss| Self { inferred: true, ..cvss })
    }
}

impl Attack {
    /// Ignores anything that is not a technique id.
    pub fn of(ids: impl IntoIterator<Item = impl AsRef<str>>, inferred: bool) -> Option<Self> {
        let ids = ids.into_iter().filter_map(|id| Self::technique(id.as_ref()));
        let techniques = distinct(ids);
        (!techniques.is_empty()).then_some(Self { techniques, inferred })
    }

    /// Parses a technique id. Also accepts a tag like `attack.t1190`, and an id followed by a name.
    pub fn technique(typed: &str) -> Option<String> {
        let typed = typed.trim().to_ascii_uppercase();
        let id = typed.trim_start_matches("ATTACK.").split([' ', ':']).next()?;
        let digits = |text: &str, n| text.len() == n && text.bytes().all(|b| b.is_ascii_digit());
        let (main, sub) = id.strip_prefix('T').map(|n| n.split_once('.').unwrap_or((n, "000")))?;
        (digits(main, 4) && digits(sub, 3)).then(|| id.to_owned())
    }
}

impl AffectedPackage {
    /// None with neither a name nor a purl. The purl's name is preferred, since it has the group or
    /// scope.
    pub fn new(name: &str, version: &str, purl: &str) -> Option<Self> {
        let (id, of_purl) = packages::sbom::parse_purl(purl).unzip();
        let name = id.as_ref().map(|id| id.name()).into_iter().chain([name, purl]).find_map(filled);
        let version = of_purl.as_deref().and_then(filled).or_else(|| filled(version));
        Some(Self { name: name?, version, purl: filled(purl) })
    }

    pub fn label(&self) -> String {
        format!("{} {}", self.name, self.version.as_deref().unwrap_or_default()).trim().to_owned()
    }
}

impl FindingContent {
    /// The advisory that a retest assesses. A public alias is preferred to a scanner's private id.
    pub fn advisory(&self) -> Option<VulnId> {
        let ids = || self.vuln_ids.iter().filter_map(|id| advisory_id(id));
        ids()
            .find(|id| PUBLIC_ID_PREFIXES.iter().any(|it| id.as_str().starts_with(it)))
            .or(ids().next())
    }

    /// Applies the length limits, normalises the ids, and derives a missing title and severity.
    pub fn normalized(mut self) -> Self {
        for text in
            [&mut self.description, &mut self.impact, &mut self.remediation, &mut self.steps]
        {
            *text = clipped(&text.replace("\r\n", "\n"), MAX_PROSE_BYTES);
        }
        self.locations = distinct(self.locations.iter().filter_map(|text| filled(text)));
        let spelled = |id: &String| advisory_id(id).map(|id| id.to_string()).or_else(|| filled(id));
        self.vuln_ids = distinct(self.vuln_ids.iter().filter_map(spelled));
        self.cwes = distinct(self.cwes.iter().copied().filter(|&cwe| cwe > 0));
        let title = self.title.split_whitespace().collect::<Vec<_>>().join(" ");
        self.title =
            filled(&title).unwrap_or_else(|| match (self.vuln_ids.first(), &self.package) {
                (Some(id), Some(package)) => format!("{id} in {}", package.label()),
                (Some(id), None) => id.clone(),
                (None, Some(package)) if self.description.is_empty() => package.label(),
                _ => clipped(self.description.lines().next().unwrap_or_default(), 120),
            });
        if let (Severity::Unknown, Some(StatedCvss { score: Some(score), inferred: false, .. })) =
            (self.severity, &self.cvss)
        {
            self.severity = Severity::of_score(*score);
        }
        self
    }

    /// The finding as a scanner's alert. None with neither an id nor a package.
    pub fn alert(&self) -> Option<Alert> {
        let package = self.package.as_ref();
        let purl = package.and_then(|it| it.purl.clone());
        let id = self.vuln_ids.first().map(String::as_str).or(package.map(|_| ""))?;
        let name = package.map(|it| it.name.clone()).unwrap_or_default();
        let named = purl.as_deref().and_then(|purl| packages::sbom::parse_named_purl(purl, &name));
        let named = named.map(|(id, _)| id);
        let version = package.and_then(|it| it.version.clone()).unwrap_or_default();
        Some(Alert {
            // Quote an invalid id, since a blank one would start a search for any advisory.
            id: id
                .parse::<domain::VulnId>()
                .map_or_else(|_| format!("{id:?}"), |id| id.to_string()),
            source: self.id_source.clone(),
            version: named
                .as_ref()
                .map(|it| packages::sbom::release(it, &version))
                .unwrap_or(version),
            package: named,
            purl,
            name,
        })
    }

    /// The finding as text for a model's prompt.
    pub fn text(&self) -> String {
        let cwes: Vec<String> = self.cwes.iter().map(|cwe| format!("CWE-{cwe}")).collect();
        let package = self.package.as_ref().map(AffectedPackage::label).unwrap_or_default();
        let fields = [
            ("Title", &self.title),
            ("Severity", &format!("{:?}", self.severity)),
            ("Ids", &self.vuln_ids.join(", ")),
            ("Package", &package),
            ("Weaknesses", &cwes.join(", ")),
            ("Locations", &self.locations.join(", ")),
            ("Description", &self.description),
            ("Steps", &self.steps),
            ("Impact", &self.impact),
            ("Remediation", &self.remediation),
        ];
        let given = fields.iter().filter(|(_, text)| !text.is_empty());
        given.map(|(name, text)| format!("{name}: {text}\n")).collect()
    }
}

/// Excludes UUIDs and CWE ids, which parse as advisory ids but are in no advisory database.
fn advisory_id(text: &str) -> Option<VulnId> {
    let id = text.parse::<VulnId>().ok().filter(|id| !id.as_str().starts_with("CWE-"));
    id.filter(|_| uuid::Uuid::try_parse(text.trim()).is_err())
}

fn distinct<T: std::hash::Hash + Eq>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.collect::<IndexSet<T>>().into_iter().take(MAX_ITEMS).collect()
}
