//! The actions that an event log records. A finding is identified by its index in the report.

use std::collections::BTreeMap;
use std::sync::Arc;

use domain::evidence::Snapshot;
use jobs::JobId;
use scanners::{FindingContent, ReportFormat};
use serde::{Deserialize, Serialize};
use triage::Justification;

use super::outdates::Outdates;
use crate::text::count;
use crate::types::{
    DocumentMetadata, ExtractionProgress, FindingVerdict, Origin, ReportTarget, RetestKind,
    RetestResult,
};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Action {
    Created {
        name: String,
        format: ReportFormat,
        target: Option<ReportTarget>,
        of_image: bool,
        findings: Vec<Arc<FindingContent>>,
    },
    Changed {
        name: Option<String>,
        target: Option<ReportTarget>,
        /// None in format 1.
        outdates: Option<Outdates>,
    },
    PartRead(ExtractionProgress),
    Extracted {
        metadata: DocumentMetadata,
        findings: Vec<Arc<FindingContent>>,
    },
    ExtractionFailed {
        cause: String,
    },
    ExtractionCancelled,
    Revised {
        finding: usize,
        origin: Origin,
        content: Arc<FindingContent>,
        /// None in format 1.
        outdates: Option<Outdates>,
    },
    GoalRequested {
        finding: usize,
    },
    /// The draft becomes the goal if the finding has none, and is otherwise kept as a suggestion.
    GoalDrafted {
        finding: usize,
        draft: Result<String, String>,
    },
    GoalSet {
        finding: usize,
        text: String,
        drafted: bool,
    },
    /// A run is one batch of assessments, or one session.
    RetestStarted {
        run: String,
        kind: RetestKind,
        findings: Vec<usize>,
    },
    Submitted {
        run: String,
        /// The job of each advisory id.
        jobs: BTreeMap<String, JobId>,
    },
    SourceOpened {
        finding: usize,
        snapshot: Snapshot,
    },
    LookedUp {
        finding: usize,
        calls: Vec<Call>,
    },
    Steered {
        finding: usize,
        text: String,
    },
    RetestStopped {
        findings: Vec<usize>,
    },
    Concluded(Vec<Conclusion>),
    Decided {
        finding: usize,
        verdict: FindingVerdict,
        justification: Option<Justification>,
        reason: String,
    },
    DecisionWithdrawn {
        finding: usize,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Call {
    pub asked: String,
    pub output: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Conclusion {
    pub finding: usize,
    pub result: Arc<RetestResult>,
    /// The digest of the evidence, which is also the name of its blob.
    pub evidence: String,
    pub has_assessment: bool,
    /// The version of the rules that gave the result.
    pub rules: String,
    /// The retest failed, so the finding's verdict is unchanged.
    #[serde(default)]
    pub failed: bool,
    /// Whether the current decision lapses. None in format 1.
    pub overturns: Option<bool>,
}

/// The event's kind and summary.
pub(super) fn describe(action: &Action) -> (&'static str, String) {
    let findings = |number| count(number, "finding");
    match action {
        Action::Created { format: ReportFormat::Pdf, name, .. } => {
            ("created", format!("Uploaded {name}"))
        }
        Action::Created { name, findings: all, .. } => {
            ("created", format!("Created {name} with {}", findings(all.len())))
        }
        Action::Changed { name, target, .. } => {
            let name = name.iter().map(|name| format!("Renamed to {name}"));
            let changes = name.chain(target.iter().map(|target| format!("Tied to {target}")));
            ("changed", changes.collect::<Vec<_>>().join(". "))
        }
        Action::PartRead(it) => ("part_read", format!("Read {} of {} parts", it.done, it.total)),
        Action::Extracted { findings: all, .. } => {
            ("extracted", format!("Extracted {}", findings(all.len())))
        }
        Action::ExtractionFailed { cause } => ("extraction_failed", cause.clone()),
        Action::ExtractionCancelled => ("extraction_cancelled", "Stopped the extraction".into()),
        Action::Revised { origin: Origin::Enrichment, content, .. } => {
            ("enriched", format!("Inferred what was missing of {}", content.title))
        }
        Action::Revised { content, .. } => ("edited", format!("Edited {}", content.title)),
        Action::GoalRequested { .. } => ("goal_requested", "Asked the model for a goal".into()),
        Action::GoalDrafted { draft: Ok(text), .. } => ("goal_drafted", format!("Draft: {text}")),
        Action::GoalDrafted { draft: Err(cause), .. } => ("goal_draft_failed", cause.clone()),
        Action::GoalSet { text, .. } => ("goal_set", format!("Goal: {text}")),
        Action::RetestStarted { findings: all, .. } => {
            ("retest_started", format!("Started a retest of {}", findings(all.len())))
        }
        Action::Submitted { .. } => ("submitted", "Submitted the assessments".into()),
        Action::SourceOpened { snapshot, .. } => {
            ("source_opened", format!("Opened the source, with {} files", snapshot.files))
        }
        Action::LookedUp { calls, .. } => {
            ("looked_up", calls.iter().map(|it| &*it.asked).collect::<Vec<_>>().join("; "))
        }
        Action::Steered { text, .. } => ("steered", text.clone()),
        Action::RetestStopped { findings: all } => {
            ("retest_stopped", format!("Stopped the retest of {}", findings(all.len())))
        }
        Action::Concluded(all) if all.iter().all(|it| it.failed) => {
            ("retest_failed", format!("The retest of {} failed", findings(all.len())))
        }
        Action::Concluded(all) => {
            ("concluded", format!("Reached a verdict on {}", findings(all.len())))
        }
        Action::Decided { verdict, reason, .. } => ("decided", format!("{verdict}: {reason}")),
        Action::DecisionWithdrawn { .. } => ("decision_withdrawn", "Withdrew the decision".into()),
    }
}
