//! `scan`'s JSON: each assessment in full, and the work list.

use serde::{Serialize, Serializer};
use triage::scan_json::{Decision, DecisionStatus, Row, VERSION};
use triage::{DecidedAs, Entry, Lapse, MatchedDecision, Triage, Upgrade};

use crate::wording::{facts, work_list};
use crate::{Reason, dtvp};

#[derive(Serialize)]
struct Document<'t, A, E> {
    assessments: A,
    /// Null when the advisories were named.
    packages_checked: Option<usize>,
    /// Why more advisories than those assessed may apply.
    gaps: Vec<dtvp::Gap>,
    triage: WorkList<'t, E>,
    version: u32,
}

#[derive(Serialize)]
struct WorkList<'t, E> {
    alerts: usize,
    need_action: usize,
    entries: E,
    notices: Vec<Notice<'t>>,
    upgrades: Vec<Upgrade>,
    notes: &'t [String],
}

#[derive(Serialize)]
struct Notice<'t> {
    vuln_id: &'t str,
    ecosystem: Option<&'t str>,
    package: Option<&'t str>,
    version: Option<&'t str>,
    title: Option<String>,
}

/// A list whose items are made as they are written, so that only one is in memory.
struct Streamed<I>(I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for Streamed<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

pub(super) fn text(triage: &Triage) -> String {
    let document = Document {
        assessments: Streamed(triage.assessments.iter().map(dtvp::scan_entry)),
        packages_checked: triage.checked().map(|checked| checked.packages),
        gaps: triage.gaps().iter().map(|gap| dtvp::Gap::of(gap, true)).collect(),
        triage: WorkList {
            alerts: triage.entries.len(),
            need_action: triage.open().count(),
            entries: Streamed(triage.selected().map(row)),
            notices: triage.notices.iter().map(notice).collect(),
            upgrades: triage.upgrades(),
            notes: &triage.notes,
        },
        version: VERSION,
    };
    serde_json::to_string_pretty(&document).expect("its maps have text keys") + "\n"
}

fn row(entry: &Entry) -> Row {
    let calls = entry.calls();
    Row {
        vuln_id: entry.id().to_owned(),
        aliases: entry.ids().into_iter().skip(1).map(str::to_owned).collect(),
        ecosystem: entry.package().map(|package| package.ecosystem().name().to_owned()),
        package: entry.name().map(str::to_owned),
        version: entry.version().map(str::to_owned),
        verdict: entry.verdict(),
        rule: entry.assessment.rule().name().to_owned(),
        reason: entry.reason(),
        fix: work_list::fix(entry),
        score: entry.score(),
        exploited: entry.threat().exploited,
        epss: entry.threat().epss,
        evidence: Some(entry.digest_with(&calls)),
        call_sites: Some(entry.sites_with(calls)),
        decision: entry.matched.as_ref().map(decision),
        change: entry.change,
    }
}

fn notice(entry: &Entry) -> Notice<'_> {
    Notice {
        vuln_id: entry.id(),
        ecosystem: entry.package().map(|package| package.ecosystem().name()),
        package: entry.name(),
        version: entry.version(),
        title: facts::title(&entry.assessment),
    }
}

fn decision(MatchedDecision { decision, lapse }: &MatchedDecision) -> Decision {
    Decision {
        status: match lapse {
            None => DecisionStatus::InForce,
            Some(Lapse::Expired(_)) => DecisionStatus::Expired,
            Some(Lapse::EvidenceChanged) => DecisionStatus::EvidenceChanged,
            Some(Lapse::NotInBaseline) => DecisionStatus::NotInBaseline,
        },
        verdict: decision.verdict(),
        accepted_risk: decision.verdict == DecidedAs::AcceptedRisk,
        reason: decision.reason.clone(),
        by: decision.by.clone(),
        until: decision.until,
    }
}
