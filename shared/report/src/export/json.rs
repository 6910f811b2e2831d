//! `scan`'s JSON: each assessment in full, and the work list.

use serde_json::{Value, json};

use crate::dtvp;
use crate::triage::{Entry, Lapse, Standing, Triage};
use crate::wording::{facts, rule};

pub(super) fn document(triage: &Triage) -> Value {
    let mut document = json!(dtvp::Scan {
        packages_checked: triage.checked().map(|checked| checked.packages),
        gaps: triage.gaps().iter().map(|gap| dtvp::Gap::of(gap, true)).collect(),
        ..dtvp::scan_json(&triage.assessments)
    });
    document["triage"] = json!({
        "alerts": triage.entries.len(),
        "need_action": triage.open().count(),
        "entries": triage.entries.iter().map(entry).collect::<Vec<_>>(),
        "notices": triage.notices.iter().map(notice).collect::<Vec<_>>(),
        "upgrades": triage.upgrades(),
        "notes": triage.notes,
    });
    document
}

fn entry(entry: &Entry) -> Value {
    json!({
        "vuln_id": entry.id(),
        "aliases": entry.ids().into_iter().skip(1).collect::<Vec<_>>(),
        "ecosystem": entry.package().map(|package| package.ecosystem().name()),
        "package": entry.name(),
        "version": entry.version(),
        "verdict": dtvp::Verdict::from(entry.verdict()),
        "rule": rule::key(entry.assessment.rule()),
        "reason": entry.reason(),
        "fix": entry.fix(),
        "score": entry.score(),
        "exploited": entry.threat().exploited,
        "epss": entry.threat().epss,
        "evidence": entry.digest(),
        "call_sites": entry.sites(),
        "decision": entry.standing.as_ref().map(decision),
        "change": entry.change,
    })
}

fn notice(entry: &Entry) -> Value {
    json!({
        "vuln_id": entry.id(),
        "ecosystem": entry.package().map(|package| package.ecosystem().name()),
        "package": entry.name(),
        "version": entry.version(),
        "title": facts::title(&entry.assessment),
    })
}

fn decision(Standing { ruling, lapse }: &Standing) -> Value {
    json!({
        "status": match lapse {
            None => "in_force",
            Some(Lapse::Expired(_)) => "expired",
            Some(Lapse::EvidenceChanged) => "evidence_changed",
            Some(Lapse::NotInBaseline) => "not_in_baseline",
        },
        "verdict": dtvp::Verdict::from(ruling.verdict()),
        "reason": ruling.reason,
        "by": ruling.by,
        "until": ruling.until,
    })
}
