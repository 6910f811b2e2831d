//! What changed since an earlier scan.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};

use domain::{GapKind, Verdict};
use serde::{Deserialize, Serialize};

use super::sites::without_line;
use super::{Entry, Lapse, Triage};
use crate::dtvp;
use crate::wording::count;

/// The parts of an earlier scan's JSON that a comparison needs.
#[derive(Debug, Deserialize)]
pub struct Baseline {
    triage: Earlier,
    gaps: Vec<EarlierGap>,
}

#[derive(Debug, Deserialize)]
struct Earlier {
    entries: Vec<EarlierEntry>,
}

#[derive(Debug, Deserialize)]
struct EarlierEntry {
    vuln_id: String,
    aliases: Vec<String>,
    package: Option<String>,
    version: Option<String>,
    verdict: dtvp::Verdict,
    evidence: Option<String>,
    decision: Option<EarlierDecision>,
    /// None in a result of release 0.1.0.
    call_sites: Option<Vec<EarlierSite>>,
}

#[derive(Debug, Deserialize)]
struct EarlierDecision {
    status: String,
}

#[derive(Debug, Deserialize)]
struct EarlierSite {
    id: String,
}

#[derive(Debug, Deserialize)]
struct EarlierGap {
    kind: GapKind,
    subject: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    New,
    Worse,
    Better,
    Unchanged,
}

pub(super) struct Compared {
    gone: usize,
    pub has_new_gaps: bool,
}

impl EarlierEntry {
    fn verdict(&self) -> Verdict {
        match self.verdict {
            dtvp::Verdict::Affected => Verdict::Affected,
            dtvp::Verdict::ProbablyAffected => Verdict::ProbablyAffected,
            dtvp::Verdict::Inconclusive => Verdict::Inconclusive,
            dtvp::Verdict::NotAffected => Verdict::NotAffected,
        }
    }

    /// Whether a decision on the same evidence cleared it then.
    fn was_dismissed_like(&self, entry: &Entry) -> bool {
        self.decision.as_ref().is_some_and(|it| it.status == "in_force")
            && self.verdict() == Verdict::NotAffected
            && self.evidence == Some(entry.digest())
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
    fn compare(&mut self, earlier: Option<&EarlierEntry>, trusts_new_decisions: bool) {
        let is_dismissed =
            !self.needs_action() && self.assessment.verdict() != Verdict::NotAffected;
        self.has_new_decision =
            is_dismissed && !earlier.is_some_and(|it| it.was_dismissed_like(self));
        if let Some(standing) =
            self.standing.as_mut().filter(|_| self.has_new_decision && !trusts_new_decisions)
        {
            standing.lapse = Some(Lapse::NotInBaseline);
        }
        let Some(earlier) = earlier else {
            self.change = Some(Change::New);
            return;
        };
        if self.needs_action() {
            self.new_sites = earlier.sites_missing_from(self);
        }
        self.change = Some(match self.verdict().cmp(&earlier.verdict()) {
            Ordering::Greater => Change::Worse,
            _ if !self.new_sites.is_empty() => Change::Worse,
            Ordering::Less => Change::Better,
            Ordering::Equal => Change::Unchanged,
        });
    }

    /// Whether a gate is held against it.
    pub(super) fn counts(&self) -> bool {
        self.change.is_none_or(|change| matches!(change, Change::New | Change::Worse))
            || self.has_new_decision
    }
}

impl Triage {
    /// A decision that the baseline lacks clears nothing, unless `trusts_new_decisions`.
    pub fn compare(&mut self, baseline: &Baseline, trusts_new_decisions: bool) {
        let mut left: HashMap<&str, Vec<&EarlierEntry>> = HashMap::new();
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
        let known: HashSet<_> =
            baseline.gaps.iter().map(|it| (it.kind, without_line(&it.subject))).collect();
        let gaps: Vec<_> = self.gaps().iter().map(|gap| dtvp::Gap::of(gap, true)).collect();
        let has_new_gaps =
            gaps.iter().any(|gap| !known.contains(&(gap.kind, without_line(gap.subject.as_str()))));
        self.compared = Some(Compared { gone: left.values().map(Vec::len).sum(), has_new_gaps });
    }

    pub(super) fn changes(&self) -> Option<String> {
        let gone = self.compared.as_ref()?.gone;
        let [new, worse, better] = [Change::New, Change::Worse, Change::Better]
            .map(|kind| self.entries.iter().filter(|entry| entry.change == Some(kind)).count());
        let unchanged = self.entries.len() - self.shown().count();
        let decisions = match self.entries.iter().filter(|entry| entry.has_new_decision).count() {
            0 => String::new(),
            number => format!(", {}", count(number, "new decision", "new decisions")),
        };
        Some(format!(
            "Since the baseline: {new} new, {worse} worse, {better} better, {gone} gone{decisions}; \
             {unchanged} unchanged and not shown."
        ))
    }
}
