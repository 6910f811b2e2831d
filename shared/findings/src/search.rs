//! Filtering and sorting findings.

use regex::{Regex, RegexBuilder};
use scanners::{AffectedPackage, MAX_LINE_BYTES, Severity};

use crate::event_log::FindingState;
use crate::text::within;
use crate::types::{FindingVerdict, time};
use crate::{Error, Result};

/// An empty field matches every finding.
#[derive(Default)]
pub struct Filter {
    pub report: Option<String>,
    /// Each word must occur, in any case.
    pub words: String,
    pub severities: Vec<Severity>,
    /// None stands for untested.
    pub verdicts: Vec<Option<FindingVerdict>>,
    pub only_proposed: bool,
    pub only_lapsed: bool,
    pub only_failed: bool,
}

#[derive(Clone, Copy, Default)]
pub enum Sort {
    #[default]
    Severity,
    Title,
    Verdict,
    Cvss,
    Updated,
    /// The order within the report.
    Number,
}

impl Filter {
    pub const VERDICTS: &str = "still_open, fixed, not_affected, inconclusive or untested";

    /// Parses a comma-separated list.
    pub fn severities(typed: &str) -> Option<Vec<Severity>> {
        items(typed).map(Severity::parse).collect()
    }

    pub fn verdicts(typed: &str) -> Option<Vec<Option<FindingVerdict>>> {
        let verdict = |word: &str| match word.eq_ignore_ascii_case("untested") {
            true => Some(None),
            false => FindingVerdict::parse(word).map(Some),
        };
        items(typed).map(verdict).collect()
    }

    pub(crate) fn patterns(&self) -> Result<Vec<Regex>> {
        let pattern = |word| RegexBuilder::new(&regex::escape(word)).case_insensitive(true).build();
        let words = within("The search", &self.words, MAX_LINE_BYTES)?.split_whitespace();
        words.map(|word| pattern(word).map_err(Error::invalid)).collect()
    }

    pub(crate) fn admits(
        &self,
        report_name: &String,
        finding: &FindingState,
        patterns: &[Regex],
    ) -> bool {
        let it = &*finding.content;
        let mentions = |pattern: &Regex| {
            let prose = [&it.title, &it.description, &it.impact, &it.steps, &it.remediation];
            let mut texts =
                it.vuln_ids.iter().chain(&it.locations).chain(prose).chain([report_name]);
            texts.any(|text| pattern.is_match(text)) || pattern.is_match(&labels(finding))
        };
        (self.severities.is_empty() || self.severities.contains(&it.severity))
            && (self.verdicts.is_empty() || self.verdicts.contains(&finding.verdict()))
            && (!self.only_proposed || finding.awaits_confirmation())
            && (!self.only_lapsed || finding.lapsed.is_some())
            && (!self.only_failed || finding.failure().is_some())
            && patterns.iter().all(mentions)
    }
}

/// The finding's displayed values, as one text for the search.
fn labels(finding: &FindingState) -> String {
    let it = &*finding.content;
    let mut labels = vec![format!("{:?}", it.severity)];
    labels.extend(it.package.as_ref().map(AffectedPackage::label));
    labels.extend(it.cwes.iter().map(|cwe| format!("CWE-{cwe}")));
    labels.extend(it.cvss.as_ref().and_then(|it| it.score).map(|score| format!("{score:.1}")));
    labels.extend(it.attack.iter().flat_map(|it| &it.techniques).cloned());
    labels.extend(finding.verdict().map(|verdict| verdict.to_string()));
    labels.join(" ")
}

fn items(typed: &str) -> impl Iterator<Item = &str> {
    typed.split(',').map(str::trim).filter(|item| !item.is_empty())
}

impl Sort {
    pub const NAMES: &str = "severity, title, verdict, cvss, updated or number";

    pub fn parse(typed: &str) -> Option<Self> {
        Some(match &*typed.to_ascii_lowercase() {
            "severity" => Self::Severity,
            "title" => Self::Title,
            "verdict" => Self::Verdict,
            "cvss" => Self::Cvss,
            "updated" => Self::Updated,
            "number" => Self::Number,
            _ => return None,
        })
    }

    /// Whether the default order is descending.
    pub fn descends(self) -> bool {
        !matches!(self, Self::Title | Self::Number)
    }

    pub(crate) fn key(self, index: usize, finding: &FindingState) -> (i64, String) {
        let content = &finding.content;
        let score =
            content.cvss.as_ref().and_then(|it| it.score).map_or(0, |it| (it * 10.0) as i64 + 1);
        let rank = match self {
            Self::Title => return (0, content.title.to_lowercase()),
            Self::Severity => content.severity as i64 * 1000 + score,
            Self::Cvss => score,
            Self::Updated => time(finding.events.last()).as_microsecond(),
            Self::Number => index as i64,
            Self::Verdict => match finding.verdict() {
                Some(FindingVerdict::StillOpen) => 4,
                Some(FindingVerdict::Inconclusive) => 3,
                None => 2,
                Some(FindingVerdict::Fixed) => 1,
                Some(FindingVerdict::NotAffected) => 0,
            },
        };
        (rank, String::new())
    }
}
