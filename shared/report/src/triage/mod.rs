//! A project's alerts as a work list: one entry for each flaw and installed version of a package.

mod baseline;
mod decisions;
mod entry;
mod sites;
mod upgrades;

use std::collections::HashMap;

use domain::verdict::Rule;
use domain::{Gap, GapKind, Question, Verdict};
use indexmap::IndexSet;

pub use self::baseline::{Baseline, Change};
pub use self::decisions::{Decisions, Lapse, Ruling, Standing};
pub use self::entry::{Alert, Entry, Grounds};
pub(crate) use self::sites::Site;
pub use self::upgrades::Upgrade;
use crate::Assessment;
use crate::wording::{count, listing};

const MAX_NOTICES: usize = 20;

pub struct Triage {
    pub project: String,
    /// As they were asked for.
    pub assessments: Vec<Assessment>,
    /// What to fix first comes first.
    pub entries: Vec<Entry>,
    /// The packages that are no longer maintained, of which no flaw is known.
    pub notices: Vec<Entry>,
    pub scope: Scope,
    /// Whole sentences about the inputs, such as the age of the advisories.
    pub notes: Vec<String>,
    compared: Option<baseline::Compared>,
    /// Why some assessments only stand in for a result.
    pub(crate) missing: Vec<Gap>,
}

/// How the advisories to assess were chosen.
#[derive(Clone, Debug)]
pub enum Scope {
    Named,
    /// A scanner raised them.
    Reported(Vec<Alert>),
    Surveyed(Checked),
}

#[derive(Clone, Debug)]
pub struct Checked {
    pub packages: usize,
    /// Why an advisory may have been missed.
    pub gaps: Vec<Gap>,
}

impl Triage {
    pub fn new(project: &str, assessments: Vec<Assessment>, scope: Scope) -> Self {
        let mut alerts: HashMap<&str, Vec<&Alert>> = HashMap::new();
        if let Scope::Reported(all) = &scope {
            all.iter().for_each(|alert| alerts.entry(&alert.id).or_default().push(alert));
        }
        let mut entries: Vec<Entry> = Vec::new();
        let mut places: HashMap<String, usize> = HashMap::new();
        for assessment in &assessments {
            let raised = assessment.question.vuln_id.as_deref().and_then(|id| alerts.get(id));
            for entry in Entry::split(assessment, raised.map_or(&[], Vec::as_slice)) {
                // Two components of a batch are two projects.
                let key = format!("{} {}", assessment.question.component, entry.key());
                let place = *places.entry(key).or_insert(entries.len());
                match entries.get_mut(place) {
                    Some(twin) => twin.absorb(entry),
                    None => entries.push(entry),
                }
            }
        }
        let is_notice = |it: &mut Entry| {
            matches!(scope, Scope::Surveyed(_)) && *it.assessment.rule() == Rule::Notice
        };
        let notices = entries.extract_if(.., is_notice).collect();
        let (project, notes) = (project.to_owned(), Vec::new());
        let mut triage = Self {
            project,
            assessments,
            entries,
            notices,
            scope,
            notes,
            compared: None,
            missing: Vec::new(),
        };
        triage.sort();
        triage
    }

    /// Each question that got no result is listed as Inconclusive. It may have been about another
    /// commit, so no answer clears its flaw in its component either.
    pub fn with_missing(
        project: &str,
        mut assessments: Vec<Assessment>,
        missing: Vec<(Question, Gap)>,
        scope: Scope,
    ) -> Self {
        let (answered, gaps) = (assessments.len(), missing.iter().map(|it| it.1.clone()).collect());
        assessments.extend(missing.into_iter().map(|(it, gap)| Assessment::unassessed(it, gap)));
        let mut triage = Self { missing: gaps, ..Self::new(project, assessments, scope) };
        let doubts: HashMap<_, _> = (triage.assessments[answered..].iter())
            .map(|it| {
                ((&*it.question.component, it.id().unwrap_or_default()), &it.decision.deciding)
            })
            .collect();
        for entry in triage.entries.iter_mut().filter(|entry| !entry.needs_action()) {
            let component = &*entry.assessment.question.component;
            let doubt = entry
                .ids()
                .into_iter()
                .find_map(|id| Some((*doubts.get(&(component, id))?).clone()));
            if let Some(doubt) = doubt {
                entry.reopen(doubt);
            }
        }
        triage.sort();
        triage
    }

    fn sort(&mut self) {
        let urgency = |entry: &Entry| {
            let threat = entry.threat();
            let is_abused = threat.exploited || entry.is_malicious();
            let scores = (threat.epss.unwrap_or_default(), entry.score().unwrap_or_default());
            (entry.needs_action(), is_abused, entry.verdict(), scores)
        };
        let mut ranked: Vec<_> = self.entries.drain(..).map(|e| (urgency(&e), e)).collect();
        ranked.sort_by(|(a, _), (b, _)| b.partial_cmp(a).unwrap_or(std::cmp::Ordering::Equal));
        self.entries = ranked.into_iter().map(|(_, entry)| entry).collect();
    }

    /// What a person is shown: everything, or against a baseline what changed.
    pub fn shown(&self) -> impl Iterator<Item = &Entry> {
        self.entries
            .iter()
            .filter(|entry| entry.change != Some(Change::Unchanged) || entry.has_new_decision)
    }

    /// The verdict that a gate is held against. What was not checked may be affected by anything.
    pub fn worst(&self) -> Option<Verdict> {
        let unchecked = match &self.compared {
            Some(compared) => compared.has_new_gaps,
            None => !self.gaps().is_empty(),
        };
        let verdicts = self.entries.iter().filter(|entry| entry.counts()).map(Entry::verdict);
        verdicts.chain(unchecked.then_some(Verdict::Inconclusive)).max()
    }

    /// The advisories that may match, but could not be read. With any, the scan has failed.
    pub fn unread_advisories(&self) -> IndexSet<&Gap> {
        let undecided =
            self.entries.iter().filter(|it| it.assessment.verdict() == Verdict::Inconclusive);
        let failures = undecided.flat_map(|entry| entry.assessment.evidence.lookup.failures());
        self.gaps()
            .iter()
            .filter(|gap| gap.kind == GapKind::AdvisoryLookup)
            .chain(failures)
            .collect()
    }

    /// Whether there is more to say than the named assessments do.
    pub(crate) fn is_work_list(&self) -> bool {
        !matches!(self.scope, Scope::Named)
            || self.compared.is_some()
            || self.entries.iter().any(|entry| entry.standing.is_some())
    }

    pub(crate) fn checked(&self) -> Option<&Checked> {
        match &self.scope {
            Scope::Surveyed(checked) => Some(checked),
            _ => None,
        }
    }

    pub(crate) fn gaps(&self) -> &[Gap] {
        self.checked().map_or(&[], |checked| &checked.gaps)
    }

    pub(crate) fn open(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.needs_action())
    }

    /// Like `12 alerts, 3 need action`.
    pub(crate) fn headline(&self) -> String {
        let packages = self.checked().map(|it| count(it.packages, "package", "packages"));
        match packages.filter(|_| self.entries.is_empty()) {
            Some(_) if !self.unread_advisories().is_empty() => {
                "The scan failed: advisories that may match could not be read.".to_owned()
            }
            Some(packages) if !self.gaps().is_empty() => {
                format!(
                    "No advisory matches the {packages} checked, but not everything could be checked."
                )
            }
            Some(packages) => format!("No advisory matches the {packages} checked."),
            None => format!(
                "{}, {} action",
                count(self.entries.len(), "alert", "alerts"),
                count(self.open().count(), "needs", "need")
            ),
        }
    }

    /// What the figures rest on, as sentences.
    pub(crate) fn remarks(&self) -> Vec<String> {
        let checked = self.checked().filter(|_| !self.entries.is_empty());
        let checked = checked.map(|it| count(it.packages, "package", "packages") + " checked.");
        let notes = self.notes.iter().map(|note| crate::foreign::prose(note));
        let unmaintained: IndexSet<String> = self.notices.iter().map(Entry::label).collect();
        let unmaintained = (!unmaintained.is_empty())
            .then(|| format!("No longer maintained: {}.", listing(unmaintained, MAX_NOTICES)));
        checked.into_iter().chain(unmaintained).chain(notes).chain(self.changes()).collect()
    }
}
