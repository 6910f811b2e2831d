//! Which entries are shown, and which fail a scan. An advisory without a score counts as being of
//! any severity, so that it is neither hidden nor let through.

use domain::Verdict;
use domain::advisory::Severity;

use crate::{Entry, Triage};

/// The default shows everything.
#[derive(Clone, Default, PartialEq)]
pub struct Filter {
    pub verdicts: Vec<Verdict>,
    /// Each is `name` or `name@version`.
    pub packages: Vec<String>,
    /// The lowest that is shown.
    pub severity: Option<Severity>,
}

/// An entry fails the gate if it meets all of these.
#[derive(Clone, Copy)]
pub struct Gate {
    /// The best verdict that fails.
    pub verdict: Verdict,
    pub severity: Option<Severity>,
    pub only_exploited: bool,
    pub only_fixable: bool,
}

impl Filter {
    pub fn selects(&self, entry: &Entry) -> bool {
        (self.verdicts.is_empty() || self.verdicts.contains(&entry.verdict()))
            && (self.packages.is_empty() || self.packages.iter().any(|it| entry.is_of_package(it)))
            && entry.may_be(self.severity)
    }
}

impl Entry {
    /// Whether a user means this entry's package by `name` or `name@version`.
    pub fn is_of_package(&self, typed: &str) -> bool {
        match self.package() {
            Some(package) => package.is_meant_by(typed, self.version()),
            None => self.name().is_some_and(|name| name.eq_ignore_ascii_case(typed.trim())),
        }
    }

    pub fn severity(&self) -> Option<Severity> {
        self.score().map(Severity::of_score)
    }

    fn may_be(&self, lowest: Option<Severity>) -> bool {
        self.severity().is_none_or(|severity| Some(severity) >= lowest)
    }
}

impl Triage {
    /// What was not checked may have any flaw, so it counts as an Inconclusive entry that meets the
    /// other conditions.
    pub fn fails(&self, gate: Gate) -> bool {
        let has_unchecked = match &self.comparison {
            Some(comparison) => comparison.has_new_gaps,
            None => !self.gaps().is_empty(),
        };
        let fails = |entry: &Entry| {
            let is_unknown = entry.copy().is_none();
            entry.counts()
                && entry.verdict() >= gate.verdict
                && entry.may_be(gate.severity)
                && (!gate.only_exploited
                    || entry.is_exploited()
                    || entry.assessment.advisory().is_none())
                && (!gate.only_fixable
                    || entry.has_fixed_release()
                    || entry.is_malicious()
                    || is_unknown)
        };
        self.open().any(fails) || (has_unchecked && Verdict::Inconclusive >= gate.verdict)
    }
}
