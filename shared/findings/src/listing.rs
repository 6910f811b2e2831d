//! Lists and counts, over the reports in memory.

use std::cmp::Ordering;
use std::sync::Arc;

use regex::{Regex, RegexBuilder};
use serde::Serialize;
use utoipa::ToSchema;

use crate::chat::ChatSummary;
use crate::content::{AffectedPackage, MAX_LINE_BYTES, Severity, within};
use crate::retest::FindingVerdict;
use crate::trail::FindingState;
use crate::triages::TriageRun;
use crate::view::{FindingRow, Report, ReportStatus, TrailEvent, time};
use crate::{Asker, Error, Findings, Result};

#[derive(Clone, Copy)]
pub struct Window {
    pub offset: usize,
    pub limit: usize,
}

macro_rules! pages {
    ($($page:ident of $item:ident),*) => {$(
        #[derive(Serialize, ToSchema)]
        pub struct $page {
            /// Of all pages.
            pub total: usize,
            pub items: Vec<$item>,
        }
    )*};
}

pages!(ReportPage of Report, FindingPage of FindingRow, EventPage of TrailEvent, ChatPage of ChatSummary, TriagePage of TriageRun);

/// An empty part admits every finding.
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
    /// As in their reports.
    Number,
}

#[derive(Serialize, ToSchema)]
pub struct Overview {
    pub reports: usize,
    pub extracting: usize,
    pub failed: usize,
    pub findings: FindingCounts,
}

#[derive(Default, Serialize, ToSchema)]
pub struct FindingCounts {
    pub total: usize,
    pub retesting: usize,
    pub with_advisory: usize,
    pub decided: usize,
    /// A model's clearings that wait for a person.
    pub proposed: usize,
    /// Decisions that lapsed, and wait to be renewed or withdrawn.
    pub lapsed: usize,
    /// Findings whose latest retest failed.
    pub retest_failed: usize,
    pub by_severity: SeverityCounts,
    pub by_verdict: VerdictCounts,
    /// Of those that are neither fixed nor not affected.
    pub open_by_severity: SeverityCounts,
}

#[derive(Default, Serialize, ToSchema)]
pub struct SeverityCounts {
    critical: usize,
    high: usize,
    medium: usize,
    low: usize,
    info: usize,
    unknown: usize,
}

#[derive(Default, Serialize, ToSchema)]
pub struct VerdictCounts {
    untested: usize,
    still_open: usize,
    fixed: usize,
    not_affected: usize,
    inconclusive: usize,
}

impl Window {
    pub(crate) fn of<T>(self, all: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
        all.into_iter().skip(self.offset).take(self.limit)
    }
}

impl FindingCounts {
    pub(crate) fn of<'a>(findings: impl IntoIterator<Item = &'a Arc<FindingState>>) -> Self {
        let mut counts = Self::default();
        for finding in findings {
            let (severity, verdict) = (finding.content.severity, finding.verdict());
            counts.total += 1;
            counts.retesting += usize::from(finding.running().is_some());
            counts.with_advisory += usize::from(finding.advisory.is_some());
            counts.decided += usize::from(finding.decision().is_some());
            counts.proposed += usize::from(finding.awaits_confirmation());
            counts.lapsed += usize::from(finding.lapsed.is_some());
            counts.retest_failed += usize::from(finding.failure().is_some());
            *counts.by_severity.of(severity) += 1;
            *counts.open_by_severity.of(severity) +=
                usize::from(!verdict.is_some_and(FindingVerdict::clears));
            *match verdict {
                None => &mut counts.by_verdict.untested,
                Some(FindingVerdict::StillOpen) => &mut counts.by_verdict.still_open,
                Some(FindingVerdict::Fixed) => &mut counts.by_verdict.fixed,
                Some(FindingVerdict::NotAffected) => &mut counts.by_verdict.not_affected,
                Some(FindingVerdict::Inconclusive) => &mut counts.by_verdict.inconclusive,
            } += 1;
        }
        counts
    }
}

impl SeverityCounts {
    fn of(&mut self, severity: Severity) -> &mut usize {
        match severity {
            Severity::Critical => &mut self.critical,
            Severity::High => &mut self.high,
            Severity::Medium => &mut self.medium,
            Severity::Low => &mut self.low,
            Severity::Info => &mut self.info,
            Severity::Unknown => &mut self.unknown,
        }
    }
}

impl Filter {
    pub const VERDICTS: &str = "still_open, fixed, not_affected, inconclusive or untested";

    /// Of a list with commas.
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

    fn patterns(&self) -> Result<Vec<Regex>> {
        let pattern = |word| RegexBuilder::new(&regex::escape(word)).case_insensitive(true).build();
        let words = within("The search", &self.words, MAX_LINE_BYTES)?.split_whitespace();
        words.map(|word| pattern(word).map_err(Error::invalid)).collect()
    }

    fn admits(&self, report_name: &String, finding: &FindingState, patterns: &[Regex]) -> bool {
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

/// The values that a finding is shown with, as they are spelled there.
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

    /// Whether the greatest usually comes first.
    pub fn descends(self) -> bool {
        !matches!(self, Self::Title | Self::Number)
    }

    fn key(self, index: usize, finding: &FindingState) -> (i64, String) {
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

impl Findings {
    pub async fn overview(&self, asker: &Asker) -> Result<Overview> {
        let reports = self.states(asker, None).await?;
        let with = |status| reports.iter().filter(|report| report.status == status).count();
        Ok(Overview {
            reports: reports.len(),
            extracting: with(ReportStatus::Extracting),
            failed: with(ReportStatus::Failed),
            findings: FindingCounts::of(reports.iter().flat_map(|report| &report.findings)),
        })
    }

    /// Newest first.
    pub async fn reports(&self, asker: &Asker, window: Window) -> Result<ReportPage> {
        let reports = self.states(asker, None).await?;
        Ok(ReportPage {
            total: reports.len(),
            items: window.of(reports).map(|it| it.view()).collect(),
        })
    }

    /// Newest first.
    pub async fn events(&self, asker: &Asker, report: &str, window: Window) -> Result<EventPage> {
        let events = &self.state(asker, report).await?.events;
        let items = window.of(events.iter().rev()).map(|event| (**event).clone()).collect();
        Ok(EventPage { total: events.len(), items })
    }

    /// Equal findings keep their order, so pages neither overlap nor skip.
    pub async fn find(
        &self,
        asker: &Asker,
        filter: &Filter,
        (sort, descending): (Sort, bool),
        window: Window,
    ) -> Result<FindingPage> {
        let (patterns, mut found) = (filter.patterns()?, Vec::new());
        let reports = self.states(asker, filter.report.as_deref()).await?;
        for report in &reports {
            let admitted = report
                .indexes(|finding| filter.admits(&report.name, finding, &patterns))
                .into_iter();
            found.extend(admitted.map(|at| (sort.key(at, &report.findings[at]), report, at)));
        }
        let directed = if descending { Ordering::reverse } else { std::convert::identity };
        found.sort_by(|a, b| directed(a.0.cmp(&b.0)));
        let total = found.len();
        let rows = window.of(found).map(|(_, report, index)| report.row(index));
        Ok(FindingPage { total, items: rows.collect::<Result<_>>()? })
    }
}
