//! Assembles the final record, and the commits and diff that are shown with it.

use domain::flaw::{FileDiff, Flaw};

use super::{FixDiff, Subject};
use crate::fix::changes::Change;
use crate::places::place_set::PlaceSet;
use crate::{Place, Record};

const MAX_DIFF_LINES: usize = 120;
const MAX_COMMITS: usize = 5;

pub(super) fn record(
    subject: &Subject,
    mut place_set: PlaceSet,
    others: Vec<Place>,
    mut unplaced: Option<String>,
) -> Record {
    if !place_set.charge(0) {
        let cause = "the fix changed too much for the flaw to be placed".to_owned();
        let gaps = vec![subject.gap(cause.clone(), "state the flawed functions with --functions")];
        return Record { unplaced: Some(cause), gaps, ..Record::default() };
    }
    let mut places: Vec<Place> = place_set.into_places().chain(others).collect();
    places.sort_by_key(|place| !place.proves);
    if places.is_empty() {
        unplaced.get_or_insert_with(|| "the fix changed no function of this release".to_owned());
    }
    Record { places, unplaced, ..Record::default() }
}

/// The commits and diff to show. Most commits repeat the fix for other release lines, so each
/// definition is shown once.
pub(super) fn flaw(
    fix_diffs: &[FixDiff],
    commit_failure: Option<String>,
    is_proven: impl Fn(&Change) -> bool,
) -> Flaw {
    let has_commit = fix_diffs.iter().any(|it| it.is_fix);
    let shown =
        || fix_diffs.iter().filter(|it| if has_commit { it.is_fix } else { it.commit.is_none() });
    let mut changes: Vec<&Change> = shown().flat_map(|it| &it.changes.definitions).collect();
    changes.retain(|it| !it.file.is_development && !it.difference.hunks.is_empty());
    // A release has many unrelated changes, so only the proving ones are shown.
    if !has_commit && changes.iter().any(|it| is_proven(it)) {
        changes.retain(|it| is_proven(it));
    }
    changes.sort_by_key(|it| (!is_proven(it), it.definition().is_module()));
    let (mut diff, mut room, mut seen) = (Vec::<FileDiff>::new(), MAX_DIFF_LINES, Vec::new());
    for change in changes {
        let name = change.definition().name();
        if room == 0 || seen.contains(&name) {
            continue;
        }
        seen.extend((!change.definition().is_module()).then_some(name));
        let lines: Vec<String> = change.difference.hunks.iter().take(room).cloned().collect();
        room -= lines.len();
        match diff.iter_mut().find(|it| it.file == *change.file.path) {
            Some(file) => file.lines.extend(lines),
            None => diff.push(FileDiff { file: change.file.path.to_string(), lines }),
        }
    }
    let commits = shown().filter_map(|it| it.commit).map(|it| it.describe()).take(MAX_COMMITS);
    Flaw { commits: commits.collect(), commit_failure, diff, ..Flaw::default() }
}
