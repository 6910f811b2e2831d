//! Which changes surely hold the flaw: those of a small fix commit, or those that a second source
//! agrees with.

use std::collections::HashSet;

use domain::Advisory;

use crate::fix::changes::Change;
use crate::fix::ranking;

/// A commit that changes more definitions than this does more than fix the flaw.
const MAX_COMMIT_CHANGES: usize = 6;
/// The same for a release, and for what a name or a rank picks out.
pub const MAX_PICKED: usize = 3;
const MIN_SCORE: f64 = 3.0;
/// Among more than these, one fits a text by chance.
const MANY_CHANGES: usize = 50;
/// The share of the best score that a change needs, and that none of the others may reach.
const AMONG_BEST: f64 = 0.8;
const RUNNER_UP: f64 = 0.6;

fn names<'c>(changes: impl IntoIterator<Item = &'c Change>) -> HashSet<&'c str> {
    changes.into_iter().map(|it| it.definition().name()).collect()
}

/// `changes` have an old side, and `added` are the new definitions. `is_all`: nothing else of the package changed.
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

/// Whether any of them shares a word with the advisory, which may have named the wrong release.
pub fn fit_at_all(advisory: &Advisory, description: &[String], changes: &[&Change]) -> bool {
    ranking::scores(advisory, description, changes).iter().any(|score| *score > 0.0)
}

/// A changed function that another calls may only have gained an option for it, and has other callers.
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

/// A constructor that only gains lines sets up what the other changes use.
pub fn without_constructors<'c>(
    mut picked: Vec<&'c Change>,
    all: &[&'c Change],
) -> Vec<&'c Change> {
    let sets_up = |it: &Change| {
        let (definition, name) = (it.definition(), it.definition().short_name());
        let is_class = name.starts_with(char::is_uppercase)
            && all.iter().any(|other| other.definition().holder() == Some(name));
        let is_constructor = is_class
            || crate::listed("__init__ constructor new default", name)
                && definition.holder().is_some()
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

/// Those that fit the advisory far better than the rest.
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
