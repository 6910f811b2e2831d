//! Selects the proving changes: those of a small fix commit, or those that the advisory's text
//! agrees with.

use std::collections::HashSet;

use domain::Advisory;

use crate::fix::changes::Change;
use crate::fix::ranking;

/// A commit that changes more definitions than this does more than fix the flaw.
const MAX_COMMIT_CHANGES: usize = 6;
/// The most proving changes in a release, and the most that a name or the ranking may select.
pub const MAX_PICKED: usize = 3;
const MIN_SCORE: f64 = 3.0;
/// With more changes than this, one may match the text by chance, so a higher score is needed.
const MANY_CHANGES: usize = 50;
/// The share of the best score that a selected change needs. No other change may reach `RUNNER_UP`.
const AMONG_BEST: f64 = 0.8;
const RUNNER_UP: f64 = 0.6;

fn names<'c>(changes: impl IntoIterator<Item = &'c Change>) -> HashSet<&'c str> {
    changes.into_iter().map(|it| it.definition().name()).collect()
}

/// Whether the changes are few and related enough to be one fix. `changes` modify or remove
/// definitions, and `added` names the new ones. `is_all` says that nothing else in the package
/// changed.
pub fn is_single_fix(changes: &[&Change], added: &[&str], is_commit: bool, is_all: bool) -> bool {
    let names = names(changes.iter().copied());
    let is_linked = |one: &&Change| {
        changes.iter().any(|other| {
            let has =
                |it: &Change, name: &str| it.difference.text().any(|line| line.contains(name));
            let share_a_helper = added.iter().any(|name| has(one, name) && has(other, name));
            let (one, other) = (one.definition(), other.definition());
            one != other
                && (share_a_helper
                    || one.has_mention(other.short_name())
                    || other.has_mention(one.short_name()))
        })
    };
    match names.len() {
        count if is_commit => count <= MAX_COMMIT_CHANGES,
        1 => is_all,
        count => is_all && count <= MAX_PICKED && changes.iter().all(is_linked),
    }
}

/// Whether any change shares a word with the advisory. If none does, the advisory may name the
/// wrong release.
pub fn fit_at_all(advisory: &Advisory, description: &[String], changes: &[&Change]) -> bool {
    ranking::scores(advisory, description, changes).iter().any(|score| *score > 0.0)
}

/// Leaves out changed functions that another changed function calls. Such a helper may only have
/// gained an option, and has other callers.
pub fn outermost<'c>(changes: &[&'c Change]) -> Vec<&'c Change> {
    let calls = |one: &Change, other: &Change| {
        let (name, caller) = (other.definition().short_name(), one.definition());
        caller.is_function()
            && caller.short_name() != name
            && one.difference.text().any(|line| crate::words(line).any(|it| it == name))
    };
    let is_helper = |it: &Change| {
        it.definition().is_function()
            && changes.iter().any(|other| calls(other, it) && !calls(it, other))
    };
    changes.iter().copied().filter(|it| !is_helper(it)).collect()
}

/// Leaves out constructors that mostly gain lines, since they only set up what the other changes
/// use.
pub fn without_constructors<'c>(
    mut picked: Vec<&'c Change>,
    all: &[&'c Change],
) -> Vec<&'c Change> {
    let sets_up = |it: &Change| {
        let (definition, name) = (it.definition(), it.definition().short_name());
        let is_class = name.starts_with(char::is_uppercase)
            && all.iter().any(|other| other.definition().container() == Some(name));
        let is_constructor = is_class
            || crate::listed("__init__ constructor new default", name)
                && definition.container().is_some()
            || name
                .strip_prefix("New")
                .or(name.strip_prefix("new"))
                .is_some_and(|it| it.starts_with(char::is_uppercase));
        is_constructor && it.difference.removed.len() * 2 <= it.difference.added.len()
    };
    if !all.iter().all(|it| sets_up(it)) {
        picked.retain(|it| !sets_up(it));
    }
    picked
}

/// The changes that match the advisory far better than the rest.
pub fn best_ranked<'c>(
    advisory: &Advisory,
    description: &[String],
    changes: &[&'c Change],
    is_commit: bool,
) -> Vec<&'c Change> {
    let scores = ranking::scores(advisory, description, changes);
    let best = scores.iter().copied().fold(0.0, f64::max);
    let above = |share: f64| {
        let scored = changes.iter().zip(&scores);
        scored.filter(move |(_, score)| **score >= best * share).map(|(change, _)| *change)
    };
    let (picked, close) = (names(above(AMONG_BEST)), names(above(RUNNER_UP)));
    let stands_out = is_commit || (close.len() <= MAX_PICKED && picked.len() == close.len());
    let least = if changes.len() > MANY_CHANGES { 2.0 * MIN_SCORE } else { MIN_SCORE };
    match best >= least && picked.len() <= MAX_PICKED && stands_out {
        true => above(AMONG_BEST).collect(),
        false => Vec::new(),
    }
}
