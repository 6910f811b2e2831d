//! `scan`'s JSON: each assessment in full, and the work list.

use jiff::civil::Date;
use serde::{Serialize, Serializer};

use crate::dtvp;
use crate::triage::{Change, Entry, Lapse, Site, Standing, Triage, Upgrade};
use crate::wording::{facts, rule};

#[derive(Serialize)]
struct Document<'t, A, E> {
    assessments: A,
    /// Null when the advisories were named.
    packages_checked: Option<usize>,
    /// Why more advisories than those assessed may apply.
    gaps: Vec<dtvp::Gap>,
    triage: WorkList<'t, E>,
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
struct Row<'t> {
    vuln_id: &'t str,
    aliases: Vec<&'t str>,
    ecosystem: Option<&'t str>,
    package: Option<&'t str>,
    version: Option<&'t str>,
    verdict: dtvp::Verdict,
    rule: &'t str,
    reason: String,
    fix: Option<String>,
    score: Option<f64>,
    exploited: bool,
    epss: Option<f64>,
    evidence: String,
    call_sites: Vec<Site>,
    decision: Option<Decision<'t>>,
    change: Option<Change>,
}

#[derive(Serialize)]
struct Notice<'t> {
    vuln_id: &'t str,
    ecosystem: Option<&'t str>,
    package: Option<&'t str>,
    version: Option<&'t str>,
    title: Option<String>,
}

#[derive(Serialize)]
struct Decision<'t> {
    status: &'static str,
    verdict: dtvp::Verdict,
    reason: &'t str,
    by: Option<&'t str>,
    until: Option<Date>,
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
            entries: Streamed(triage.entries.iter().map(row)),
            notices: triage.notices.iter().map(notice).collect(),
            upgrades: triage.upgrades(),
            notes: &triage.notes,
        },
    };
    serde_json::to_string_pretty(&document).expect("its maps have text keys") + "\n"
}

fn row(entry: &Entry) -> Row<'_> {
    let calls = entry.calls();
    Row {
        vuln_id: entry.id(),
        aliases: entry.ids().into_iter().skip(1).collect(),
        ecosystem: entry.package().map(|package| package.ecosystem().name()),
        package: entry.name(),
        version: entry.version(),
        verdict: entry.verdict().into(),
        rule: rule::key(entry.assessment.rule()),
        reason: entry.reason(),
        fix: entry.fix(),
        score: entry.score(),
        exploited: entry.threat().exploited,
        epss: entry.threat().epss,
        evidence: entry.digest_with(&calls),
        call_sites: entry.sites_with(calls),
        decision: entry.standing.as_ref().map(decision),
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

fn decision(Standing { ruling, lapse }: &Standing) -> Decision<'_> {
    Decision {
        status: match lapse {
            None => "in_force",
            Some(Lapse::Expired(_)) => "expired",
            Some(Lapse::EvidenceChanged) => "evidence_changed",
            Some(Lapse::NotInBaseline) => "not_in_baseline",
        },
        verdict: ruling.verdict().into(),
        reason: &ruling.reason,
        by: ruling.by.as_deref(),
        until: ruling.until,
    }
}
