//! Derives a finding's verdict from evidence. No I/O and no clock, so the audit can repeat it.

use std::sync::LazyLock;

use domain::evidence::{RangeStatus, Snapshot};
use domain::inventory::Version;
use domain::review::Claim;
use domain::verdict::{Proposal, Rule};
use domain::{Decision, Evidence, GapKind, PackageId, Question, Verdict};
use report::Reason;
use scanners::FindingContent;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use triage::Assessment;
use triage::{Alert, Entry, Justification, Scope, Triage};

use crate::encoding::digest;
use crate::event_log::FindingState;
use crate::types::FindingVerdict::{Fixed, Inconclusive, NotAffected, StillOpen};
use crate::types::{FindingCitation, FindingVerdict, ProposedClearing, RetestResult};

const MAX_CITATIONS: usize = 12;

/// The evidence for a verdict. It is copied out of its job, and kept as long as the report.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RetestEvidence {
    Assessment {
        question: Box<Question>,
        evidence: Box<Evidence>,
        decision: Decision,
    },
    #[serde(rename = "reading")]
    Session(SessionResult),
    Failure {
        code: String,
        cause: String,
    },
}

/// A model's answer at the end of a session.
#[derive(Serialize, Deserialize)]
pub(crate) struct SessionResult {
    pub model: String,
    /// Whether the operator allows a model to clear a finding without approval.
    pub trusted: bool,
    pub snapshot: Snapshot,
    #[serde(rename = "said")]
    pub verdict: ModelVerdict,
    pub reason: String,
    /// Each has been checked against the source.
    pub claims: Vec<Claim>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ModelVerdict {
    StillOpen,
    Fixed,
    NotAffected,
    NotFound,
    NeedsRuntime,
    Unsure,
}

/// The part of an assessment that concerns one finding.
pub(crate) struct FindingAssessment {
    /// The entry for the package and version that the finding names, if it names any.
    pub reported: Option<Entry>,
    /// The entries for the installed versions, when they decide the finding in place of `reported`.
    pub installed: Vec<Entry>,
}

/// A hash of the source files of all rules that affect a verdict.
pub(crate) fn rules_version() -> &'static str {
    static VERSION: LazyLock<String> = LazyLock::new(|| {
        let sources = [
            include_str!("rules.rs"),
            include_str!("../../../advisories/src/declared.rs"),
            include_str!("../../../advisories/src/interval.rs"),
            include_str!("../../../advisories/src/ranges.rs"),
            include_str!("../../../domain/src/verdict/mod.rs"),
            include_str!("../../../domain/src/verdict/model.rs"),
            include_str!("../../../domain/src/verdict/rules.rs"),
            include_str!("../../../triage/src/entry.rs"),
            include_str!("../../../triage/src/justification.rs"),
        ];
        format!("{}+{}", env!("CARGO_PKG_VERSION"), &digest(sources.concat().as_bytes())[..12])
    });
    &VERSION
}

impl RetestEvidence {
    pub fn failure(code: &str, cause: impl ToString) -> Self {
        Self::Failure { code: code.to_owned(), cause: cause.to_string() }
    }

    /// Whether the retest gave no verdict because the source, an advisory database or a job failed.
    pub fn has_failed(&self, result: &RetestResult) -> bool {
        match self {
            Self::Assessment { evidence, decision, .. } => {
                let has_no_source = evidence.snapshot.is_none()
                    && decision
                        .deciding
                        .gaps
                        .iter()
                        .any(|it| it.kind == GapKind::SourceUnavailable);
                result.verdict == Inconclusive
                    && (has_no_source || evidence.lookup.failures().next().is_some())
            }
            Self::Session(_) => false,
            Self::Failure { .. } => true,
        }
    }

    /// Whether a model's review failed because of an outage.
    pub fn lacks_review(&self) -> bool {
        let Self::Assessment { evidence, .. } = self else { return false };
        evidence.review.failures.iter().any(|failure| failure.outage)
    }

    /// The assessment with the verdict that its job gave, even if the rules have changed since.
    pub fn as_concluded(&self) -> Option<Assessment> {
        let Self::Assessment { question, evidence, decision } = self else { return None };
        let rescoring = domain::cvss::rescore(None, evidence, decision);
        let (question, evidence) = ((**question).clone(), (**evidence).clone());
        Some(Assessment { question, evidence, decision: decision.clone(), rescoring })
    }
}

impl From<Assessment> for RetestEvidence {
    fn from(Assessment { question, evidence, decision, .. }: Assessment) -> Self {
        Self::Assessment { question: question.into(), evidence: evidence.into(), decision }
    }
}

/// `finding` is the state before this retest ended.
pub(crate) fn derive(
    stored: &RetestEvidence,
    finding: &FindingState,
    of_image: bool,
) -> RetestResult {
    // A finding counts as fixed only if it was open in different files.
    let was_open = |now: Option<&Snapshot>| {
        let now = now.map(|snapshot| &snapshot.fingerprint);
        let mut earlier = finding.history().map(|it| &it.result);
        earlier.any(|it| it.verdict == StillOpen && it.fingerprint.as_ref() != now)
    };
    match stored {
        RetestEvidence::Assessment { question, evidence, .. } => {
            let whole = Assessment::new((**question).clone(), (**evidence).clone());
            of_assessment(&whole, &finding.content, of_image, was_open(evidence.snapshot.as_ref()))
        }
        RetestEvidence::Session(session) => of_session(session, was_open(Some(&session.snapshot))),
        RetestEvidence::Failure { code, cause } => result(Inconclusive, code, cause.clone(), None),
    }
}

fn result(
    verdict: FindingVerdict,
    code: &str,
    reason: String,
    at: Option<&Snapshot>,
) -> RetestResult {
    RetestResult {
        verdict,
        reason_code: code.to_owned(),
        reason,
        citations: Vec::new(),
        proposal: None,
        model: None,
        commit: at.and_then(Snapshot::commit).map(ToString::to_string),
        fingerprint: at.map(|snapshot| snapshot.fingerprint.clone()),
    }
}

impl FindingAssessment {
    pub fn of(whole: &Assessment, content: &FindingContent, of_image: bool) -> Self {
        let entries =
            |alerts| Triage::new("", vec![whole.clone()], Scope::Reported(alerts)).entries;
        let Some(reported_alert) = alert(whole, content) else {
            return Self { reported: None, installed: entries(Vec::new()) };
        };
        let asked = Alert {
            id: whole.question.vuln_id.clone().unwrap_or_default(),
            ..reported_alert.clone()
        };
        let mut reported = entries(vec![asked]).into_iter().find(|entry| !entry.alerts.is_empty());
        let is_installed =
            |entry: &Entry| entry.assessment.decision.findings().any(|it| it.copy.is_some());
        // The source code cannot clear a package that the advisory does not name, that was found in
        // a container image, or whose ecosystem the project does not use.
        let can_clear =
            reported_alert.package.as_ref().is_some_and(|it| whole.packages().contains(&it))
                && !of_image
                && whole.decision.deciding.rule != Rule::ForeignEcosystem;
        let uses_installed = !reported.as_ref().is_some_and(is_installed)
            && (can_clear || whole.verdict() != Verdict::NotAffected);
        reported.iter_mut().for_each(|entry| entry.alerts = vec![reported_alert.clone()]);
        Self { reported, installed: if uses_installed { entries(Vec::new()) } else { Vec::new() } }
    }

    /// The assessment narrowed to the reported version. None if the whole assessment applies.
    pub fn own(&self) -> Option<&Assessment> {
        self.reported.as_ref().filter(|_| self.installed.is_empty()).map(|entry| &entry.assessment)
    }
}

/// The finding's alert, with the advisory's name for the package. A report without a purl may give
/// only part of that name.
fn alert(whole: &Assessment, content: &FindingContent) -> Option<Alert> {
    let mut alert = content.alert().filter(|alert| !alert.name.is_empty())?;
    if content.vuln_ids.is_empty() {
        alert.id = whole.question.vuln_id.clone()?;
    }
    let matches_alert = |package: &&PackageId| match (&alert.package, &alert.purl) {
        (Some(own), _) => own.ecosystem() == package.ecosystem() && package.is_named(own.name()),
        (None, Some(_)) => false,
        (None, None) => {
            let artifact = package.name().rsplit(':').next().unwrap_or_default();
            package.is_named(&alert.name) || artifact.eq_ignore_ascii_case(&alert.name)
        }
    };
    alert.package =
        whole.packages().into_iter().find(matches_alert).cloned().or(alert.package.take());
    Some(alert)
}

fn of_assessment(
    whole: &Assessment,
    content: &FindingContent,
    of_image: bool,
    was_open: bool,
) -> RetestResult {
    let narrowed = FindingAssessment::of(whole, content, of_image);
    let own = narrowed.own();
    let assessment = own.unwrap_or(whole);
    let (deciding, review) = (&assessment.decision.deciding, &assessment.evidence.review);
    let was_upgraded =
        own.is_none() && deciding.rule == Rule::OutOfRange && was_in_range(whole, content);
    let (verdict, history) = match assessment.verdict() {
        Verdict::Affected => (StillOpen, ""),
        Verdict::ProbablyAffected | Verdict::Inconclusive => (Inconclusive, ""),
        Verdict::NotAffected if was_upgraded => (Fixed, " The reported version was affected."),
        Verdict::NotAffected if was_open => (Fixed, " An earlier retest found it open."),
        Verdict::NotAffected => (NotAffected, ""),
    };
    let proposal = deciding.copy.filter(|_| deciding.rule == Rule::ModelProposal);
    let proposal = proposal.and_then(|copy| Proposal::of(review, copy)).map(|it| {
        ProposedClearing { verdict: NotAffected, justification: Some(it.justification().into()) }
    });
    let (reason, snapshot) = (assessment.reason() + history, whole.evidence.snapshot.as_ref());
    RetestResult {
        citations: citations(assessment),
        proposal,
        model: review.model.clone(),
        ..result(verdict, assessment.rule().name(), reason, snapshot)
    }
}

/// Whether the version that the report names is affected.
fn was_in_range(whole: &Assessment, content: &FindingContent) -> bool {
    let status = || {
        let alert = alert(whole, content)?;
        let affected = whole.evidence.lookup.advisory.as_ref()?.package(&alert.package?)?;
        Some(advisories::check(affected, &Version::Resolved(alert.version)).status)
    };
    status() == Some(RangeStatus::InRange)
}

/// Cites where the package is listed, a model's verified claims, and the path to the flaw.
fn citations(assessment: &Assessment) -> Vec<FindingCitation> {
    let evidence = &assessment.evidence;
    let cite = |statement, file: &String, line| FindingCitation {
        statement,
        file: file.clone(),
        line,
        quote: None,
        package: None,
    };
    let Some((index, copy)) =
        assessment.decision.deciding.copy.and_then(|at| Some((at, evidence.copies().get(at)?)))
    else {
        let searched = evidence.presence.iter().flat_map(|it| &it.lock_files).take(MAX_CITATIONS);
        return searched
            .map(|file| cite("It was searched for the package".into(), file, None))
            .collect();
    };
    let listed = copy
        .listed_at
        .iter()
        .take(2)
        .map(|at| cite(format!("Lists {}", copy.label()), &at.file, at.line));
    let opinions = evidence.review.about(index).filter(|opinion| opinion.counts());
    let claims = opinions.flat_map(|opinion| opinion.verified()).map(cited);
    let hops =
        assessment.code().and_then(|code| code.reach.path()).map_or(&[][..], |path| &path.hops);
    let path = hops.iter().enumerate().filter_map(|(at, hop)| {
        let statement = match hops.get(at + 1) {
            Some(next) => format!("{} leads to {}", hop.function, next.function),
            None => format!("The path ends in {}", hop.function),
        };
        let place = cite(statement, hop.file.as_ref()?, hop.line);
        Some(FindingCitation { quote: hop.code.clone(), package: hop.package.clone(), ..place })
    });
    listed.chain(claims).chain(path).take(MAX_CITATIONS).collect()
}

fn cited(claim: &Claim) -> FindingCitation {
    let Claim { statement, package, file, line, quote, .. } = claim.clone();
    FindingCitation { statement, file, line: Some(line), quote: Some(quote), package }
}

/// "Still open" needs one verified claim. "Fixed" and "not affected" need every claim to be
/// verified.
fn of_session(session: &SessionResult, was_open: bool) -> RetestResult {
    let citations: Vec<_> =
        session.claims.iter().filter(|it| it.dropped.is_none()).map(cited).collect();
    let is_supported = match session.verdict {
        ModelVerdict::StillOpen => !citations.is_empty(),
        _ => !citations.is_empty() && citations.len() == session.claims.len(),
    };
    let (verdict, code, preface) = match session.verdict {
        ModelVerdict::NotFound => (Inconclusive, "code_not_found", ""),
        ModelVerdict::NeedsRuntime => (Inconclusive, "needs_runtime", ""),
        ModelVerdict::Unsure => (Inconclusive, "model_unsure", ""),
        _ if !is_supported => {
            (Inconclusive, "citations_failed", "The source does not support the model's answer: ")
        }
        ModelVerdict::StillOpen => (StillOpen, "model_confirmed", ""),
        _ if !session.trusted => (Inconclusive, "model_proposal", "The model would clear it: "),
        _ => (if was_open { Fixed } else { NotAffected }, "model_cleared", ""),
    };
    let proposal = (code == "model_proposal").then_some(match session.verdict {
        ModelVerdict::Fixed => {
            ProposedClearing { verdict: Fixed, justification: Some(Justification::CodeNotPresent) }
        }
        _ => ProposedClearing { verdict: NotAffected, justification: None },
    });
    let reason = format!("{preface}{}", session.reason);
    let model = Some(session.model.clone());
    RetestResult {
        citations,
        proposal,
        model,
        ..result(verdict, code, reason, Some(&session.snapshot))
    }
}
