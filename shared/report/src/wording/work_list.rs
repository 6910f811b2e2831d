//! Sentences about a work list and its entries.

use domain::untrusted::{name, prose};
use domain::{Ecosystem, PackageId};
use indexmap::IndexSet;
use triage::{
    Assessment, Change, DecidedAs, Entry, Lapse, MatchedDecision, TeamDecision, Triage, Upgrade,
};

use super::{count, facts, listing, rule};

const MAX_NOTICES: usize = 20;

pub trait Reason {
    /// One sentence that says why it has its verdict.
    fn reason(&self) -> String;
}

impl Reason for Assessment {
    fn reason(&self) -> String {
        rule::reason(self, &self.decision.deciding)
    }
}

impl Reason for Entry {
    fn reason(&self) -> String {
        let Some(TeamDecision { by, reason, .. }) = self.decision_in_force() else {
            return self.assessment.reason();
        };
        let decided = if self.is_accepted_risk() { "Risk accepted" } else { "Decided" };
        format!("{decided} by {}: {}", name(by.as_deref().unwrap_or("the team")), prose(reason))
    }
}

pub(crate) fn fix(entry: &Entry) -> Option<String> {
    facts::fix(&entry.assessment, entry.copy()?.0)
}

pub(crate) fn decision(MatchedDecision { decision, lapse }: &MatchedDecision) -> String {
    let verdict = match decision.verdict {
        DecidedAs::AcceptedRisk => "an accepted risk".to_owned(),
        _ => decision.verdict().to_string(),
    };
    let says = format!("{verdict}: {}", prose(&decision.reason));
    match (lapse, decision.until) {
        (Some(Lapse::Expired(day)), _) => format!("The decision lapsed after {day}. It was {says}"),
        (Some(Lapse::EvidenceChanged), _) => {
            format!("The decision lapsed, since the evidence changed. It was {says}")
        }
        (Some(Lapse::NotInBaseline), _) => format!(
            "The decision is new since the baseline, and counts only with \
             --trust-new-decisions. It says {says}"
        ),
        (None, Some(until)) => format!("It holds until {until}, or until the evidence changes."),
        (None, None) => "It holds until the evidence changes.".to_owned(),
    }
}

pub(crate) fn upgrades(triage: &Triage) -> Vec<String> {
    let describe = |it: &Upgrade| {
        let [package, from, to] = [&it.package, &it.from, &it.to].map(name);
        let alerts = count(it.fixes.len(), "alert", "alerts");
        match PackageId::new(Ecosystem::from_name(&it.ecosystem), &it.package).is_go_library() {
            true => format!("the build to Go {to} or later fixes {alerts}"),
            false if it.with.is_empty() => format!("{package} {from} → {to} fixes {alerts}"),
            false => {
                format!("{package} {from} → {to}, with {}, fixes {alerts}", listing(&it.with, 4))
            }
        }
    };
    triage.upgrades().iter().map(describe).collect()
}

/// Like `12 alerts, 3 need action`.
pub(crate) fn headline(triage: &Triage) -> String {
    let packages = triage.checked().map(|it| count(it.packages, "package", "packages"));
    match packages.filter(|_| triage.entries.is_empty()) {
        Some(_) if !triage.unread_advisories().is_empty() => {
            "The scan failed: advisories that may match could not be read.".to_owned()
        }
        Some(packages) if !triage.gaps().is_empty() => {
            format!(
                "No advisory matches the {packages} checked, but not everything could be checked."
            )
        }
        Some(packages) => format!("No advisory matches the {packages} checked."),
        None => format!(
            "{}, {} action",
            count(triage.entries.len(), "alert", "alerts"),
            count(triage.open().count(), "needs", "need")
        ),
    }
}

/// What the figures rest on, as sentences.
pub(crate) fn remarks(triage: &Triage) -> Vec<String> {
    let checked = triage.checked().filter(|_| !triage.entries.is_empty());
    let checked = checked.map(|it| count(it.packages, "package", "packages") + " checked.");
    let notes = triage.notes.iter().map(|note| prose(note));
    let unmaintained: IndexSet<String> = triage.notices.iter().map(Entry::label).collect();
    let unmaintained = (!unmaintained.is_empty())
        .then(|| format!("No longer maintained: {}.", listing(unmaintained, MAX_NOTICES)));
    let hidden = triage.entries.len() - triage.selected().count();
    let hidden =
        (hidden > 0).then(|| format!("The filters hide {}.", count(hidden, "alert", "alerts")));
    checked
        .into_iter()
        .chain(hidden)
        .chain(unmaintained)
        .chain(notes)
        .chain(changes(triage))
        .collect()
}

/// Against a baseline: what the change did, like `This change adds 2 alerts that need action`.
pub(crate) fn change_headline(triage: &Triage) -> Option<String> {
    let comparison = triage.comparison.as_ref()?;
    let open = |kind| triage.open().filter(|entry| entry.change == Some(kind)).count();
    let better = triage.entries.iter().filter(|entry| entry.change == Some(Change::Better)).count();
    let decisions = triage.entries.iter().filter(|entry| entry.has_new_decision).count();
    let effects = [
        (open(Change::New), "adds", "alert that needs action", "alerts that need action"),
        (open(Change::Worse), "worsens", "alert", "alerts"),
        (decisions, "adds", "decision", "decisions"),
        (comparison.gone, "removes", "alert", "alerts"),
        (better, "improves", "alert", "alerts"),
    ];
    let effects = effects.into_iter().filter(|it| it.0 > 0);
    let effects =
        effects.map(|(number, verb, one, many)| format!("{verb} {}", count(number, one, many)));
    let unchecked =
        comparison.has_new_gaps.then(|| "adds something that could not be checked".to_owned());
    Some(match &*listing(effects.chain(unchecked), 6) {
        "" => "This change adds no alert that needs action".to_owned(),
        effects => format!("This change {effects}"),
    })
}

fn changes(triage: &Triage) -> Option<String> {
    let (gone, entries) = (triage.comparison.as_ref()?.gone, &triage.entries);
    let [new, worse, better] = [Change::New, Change::Worse, Change::Better]
        .map(|kind| entries.iter().filter(|entry| entry.change == Some(kind)).count());
    let unchanged = entries.iter().filter(|entry| !entry.has_changed()).count();
    let decisions = match entries.iter().filter(|entry| entry.has_new_decision).count() {
        0 => String::new(),
        number => format!(", {}", count(number, "new decision", "new decisions")),
    };
    Some(format!(
        "Since the baseline: {new} new, {worse} worse, {better} better, {gone} gone{decisions}; \
         {unchanged} unchanged and not shown."
    ))
}
