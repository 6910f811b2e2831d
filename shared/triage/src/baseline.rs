//! What changed since an earlier scan.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};

use domain::untrusted::name;
use domain::{GapKind, Verdict};
use serde::Deserialize;

use crate::scan_json::{DecisionStatus, Row};
use crate::sites::without_line;
use crate::{Change, Entry, Lapse, Triage};

/// The parts of an earlier scan's JSON that a comparison needs.
#[derive(Debug, Deserialize)]
pub struct Baseline {
    triage: Rows,
    gaps: Vec<EarlierGap>,
}

#[derive(Debug, Deserialize)]
struct Rows {
    entries: Vec<Row>,
}

#[derive(Debug, Deserialize)]
struct EarlierGap {
    kind: GapKind,
    subject: String,
}

/// What a baseline shows beyond each entry's change.
pub struct Comparison {
    /// How many of its entries the work list no longer has.
    pub gone: usize,
    pub has_new_gaps: bool,
}

impl Row {
    /// Whether a decision on the same evidence cleared it then.
    fn was_dismissed_like(&self, entry: &Entry) -> bool {
        let is_alike = if entry.is_accepted_risk() {
            self.was_accepted()
        } else {
            self.verdict == Verdict::NotAffected
        };
        self.decision.as_ref().is_some_and(|it| it.status == DecisionStatus::InForce)
            && is_alike
            && self.evidence == Some(entry.digest())
    }

    fn was_accepted(&self) -> bool {
        self.decision
            .as_ref()
            .is_some_and(|it| it.accepted_risk && it.status == DecisionStatus::InForce)
    }

    /// Where the entry has sites that this lacks. Two equal lines are two sites.
    fn sites_missing_from(&self, entry: &Entry) -> Vec<String> {
        let Some(earlier) = &self.call_sites else { return Vec::new() };
        let mut left: HashMap<&str, usize> = HashMap::new();
        earlier.iter().for_each(|site| *left.entry(&site.id).or_default() += 1);
        let mut is_known = |id: &str| {
            left.get_mut(id).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
        };
        entry.sites().into_iter().filter(|site| !is_known(&site.id)).map(|site| site.at).collect()
    }

    /// A shared alias is not enough: a record that bundles two flaws is an alias of both.
    fn is_flaw_of(&self, entry: &Entry) -> bool {
        entry.ids().contains(&*self.vuln_id) || self.aliases.iter().any(|id| id == entry.id())
    }
}

impl Entry {
    fn compare(&mut self, earlier: Option<&Row>, trusts_new_decisions: bool) {
        let is_dismissed =
            !self.needs_action() && self.assessment.verdict() != Verdict::NotAffected;
        self.has_new_decision =
            is_dismissed && !earlier.is_some_and(|it| it.was_dismissed_like(self));
        if let Some(matched) =
            self.matched.as_mut().filter(|_| self.has_new_decision && !trusts_new_decisions)
        {
            matched.lapse = Some(Lapse::NotInBaseline);
        }
        let Some(earlier) = earlier else {
            self.change = Some(Change::New);
            return;
        };
        if self.needs_action() {
            self.new_sites = earlier.sites_missing_from(self);
        }
        self.change = Some(match self.verdict().cmp(&earlier.verdict) {
            Ordering::Greater => Change::Worse,
            _ if !self.new_sites.is_empty() || (self.needs_action() && earlier.was_accepted()) => {
                Change::Worse
            }
            Ordering::Less => Change::Better,
            Ordering::Equal => Change::Unchanged,
        });
    }

    /// Whether it can fail a gate.
    pub(crate) fn counts(&self) -> bool {
        self.change.is_none_or(|change| matches!(change, Change::New | Change::Worse))
            || self.has_new_decision
    }
}

impl Triage {
    /// A decision that the baseline lacks clears nothing, unless `trusts_new_decisions`.
    pub fn compare(&mut self, baseline: &Baseline, trusts_new_decisions: bool) {
        let mut left: HashMap<&str, Vec<&Row>> = HashMap::new();
        for earlier in &baseline.triage.entries {
            left.entry(earlier.package.as_deref().unwrap_or_default()).or_default().push(earlier);
        }
        // An upgrade to a version with the same flaw is no new alert; a further copy is one.
        for any_version in [false, true] {
            for entry in self.entries.iter_mut().filter(|entry| entry.change.is_none()) {
                let candidates = left.get_mut(entry.name().unwrap_or_default());
                let earlier = candidates.and_then(|candidates| {
                    let place = candidates.iter().position(|it| {
                        (any_version || it.version.as_deref() == entry.version())
                            && it.is_flaw_of(entry)
                    });
                    Some(candidates.swap_remove(place?))
                });
                if earlier.is_some() || any_version {
                    entry.compare(earlier, trusts_new_decisions);
                }
            }
        }
        self.sort();
        // A result shortens a gap's subject, and may write its `[` as `(`.
        let key = |kind, subject: &str| (kind, without_line(&name(subject)).replace('[', "("));
        let known: HashSet<_> = baseline.gaps.iter().map(|it| key(it.kind, &it.subject)).collect();
        let has_new_gaps = self.gaps().iter().any(|it| !known.contains(&key(it.kind, &it.subject)));
        let gone = left.values().map(Vec::len).sum();
        self.comparison = Some(Comparison { gone, has_new_gaps });
    }
}
