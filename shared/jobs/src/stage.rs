//! The stages and the order among them.

use std::fmt;

use serde::{Deserialize, Serialize};

/// In the order in which results list them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    DiscoverVuln,
    FetchAdvisory,
    FilterAdvisory,
    PrepareRepo,
    InspectArchives,
    ScanDependencies,
    ScanCode,
    LlmAnalyzeCode,
    LlmDeepAnalyze,
    AnalyzeVersions,
    WhatIfRemediation,
    CheckTransitivePaths,
    AggregateVerdict,
}

use Stage::*;

impl Stage {
    pub const ALL: [Self; 13] = [
        DiscoverVuln,
        FetchAdvisory,
        FilterAdvisory,
        PrepareRepo,
        InspectArchives,
        ScanDependencies,
        ScanCode,
        LlmAnalyzeCode,
        LlmDeepAnalyze,
        AnalyzeVersions,
        WhatIfRemediation,
        CheckTransitivePaths,
        AggregateVerdict,
    ];

    /// The stages of a job whose advisory cannot apply.
    pub const SHORT_CUT: [Self; 4] =
        [DiscoverVuln, FetchAdvisory, FilterAdvisory, AggregateVerdict];

    /// The stages that come directly before this one.
    pub(crate) fn needs(self, short_cut: bool) -> &'static [Self] {
        match self {
            DiscoverVuln => &[],
            FetchAdvisory => &[DiscoverVuln],
            FilterAdvisory => &[FetchAdvisory],
            PrepareRepo => &[FilterAdvisory],
            InspectArchives => &[PrepareRepo],
            ScanDependencies => &[InspectArchives],
            ScanCode | AnalyzeVersions => &[ScanDependencies],
            LlmAnalyzeCode => &[ScanCode],
            LlmDeepAnalyze => &[LlmAnalyzeCode],
            WhatIfRemediation => &[AnalyzeVersions],
            CheckTransitivePaths => &[LlmDeepAnalyze, WhatIfRemediation],
            AggregateVerdict if short_cut => &[FilterAdvisory],
            AggregateVerdict => &[CheckTransitivePaths],
        }
    }

    /// Whether `earlier` always ends before this stage starts, if it runs at all.
    pub fn follows(self, earlier: Self) -> bool {
        self.needs(false).iter().any(|&need| need == earlier || need.follows(earlier))
    }

    /// The stage's name in the API.
    pub fn name(self) -> &'static str {
        self.labels().0
    }

    pub fn title(self) -> &'static str {
        self.labels().1
    }

    pub fn agent(self) -> &'static str {
        match self {
            DiscoverVuln | FetchAdvisory => "web_fetcher",
            FilterAdvisory | AggregateVerdict => "verdict",
            PrepareRepo | ScanDependencies => "dependency_scanner",
            InspectArchives => "archive_inspector",
            ScanCode | LlmAnalyzeCode | LlmDeepAnalyze | CheckTransitivePaths => "code_scanner",
            AnalyzeVersions | WhatIfRemediation => "version_analyzer",
        }
    }

    /// The progress text while the stage runs.
    pub fn activity(self) -> &'static str {
        self.labels().2
    }

    #[rustfmt::skip]
    fn labels(self) -> (&'static str, &'static str, &'static str) {
        match self {
            DiscoverVuln => ("discover_vuln", "Vulnerability Discovery", "Choosing the advisory"),
            FetchAdvisory => ("fetch_advisory", "Advisory Fetch", "Looking up the advisory"),
            FilterAdvisory => ("filter_advisory", "Advisory Relevance Filter", "Checking that the advisory can apply"),
            PrepareRepo => ("prepare_repo", "Repository Preparation", "Opening the source"),
            InspectArchives => ("inspect_archives", "Archive Inspection", "Looking for archives"),
            ScanDependencies => ("scan_dependencies", "Dependency Scan", "Reading manifests and lock files"),
            ScanCode => ("scan_code", "Code Scan", "Searching for a path to the vulnerable code"),
            LlmAnalyzeCode => ("llm_analyze_code", "LLM Reachability Analysis", "Reviewing reachability"),
            LlmDeepAnalyze => ("llm_deep_analyze", "Deep Code Analysis", "Reviewing exploitability"),
            AnalyzeVersions => ("analyze_versions", "Version Analysis", "Comparing versions with the advisory"),
            WhatIfRemediation => ("what_if_remediation", "Remediation Analysis", "Finding the nearest fix"),
            CheckTransitivePaths => ("check_transitive_paths", "Transitive Path Analysis", "Tracing dependency chains"),
            AggregateVerdict => ("aggregate_verdict", "Final Verdict", "Deciding the verdict"),
        }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
