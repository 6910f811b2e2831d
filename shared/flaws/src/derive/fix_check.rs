//! Checks whether a commit is the fix. An advisory may also link the commit that introduced the
//! flaw, or one that only marks a release.

use std::collections::HashSet;

use super::{FixDiff, Subject};
use crate::Release;
use crate::fix::changes::{Change, OtherFile, other_file};
use crate::fix::lines::MIN_LINE_BYTES;
use crate::fix::native;
use crate::places::counterparts::Locator;
use crate::places::files::Files;

/// The percentage of shared identifiers from which another repository's code counts as this
/// package's.
const SAME_CODE: usize = 70;

/// Whether a commit to the native file that the advisory links changes a function that its text names.
pub(super) fn is_file_named(fix_diffs: &[FixDiff], description: &[String]) -> bool {
    let named: HashSet<&str> = description.iter().flat_map(|it| crate::words(it)).collect();
    fix_diffs.iter().any(|fix_diff| {
        let Some(commit) = fix_diff.commit.map(|it| &it.commit).filter(|it| it.is_found_by_file)
        else {
            return false;
        };
        fix_diff
            .changes
            .native
            .iter()
            .flat_map(|it| native::changed_names(commit, it))
            .any(|it| named.contains(it))
    })
}

/// Whether the diff changes this package, and the advisory gives a reason to consider it.
pub(super) fn is_relevant(locator: &Locator, fix_diff: &FixDiff, is_file_named: bool) -> bool {
    let (changes, Some(candidate)) = (&fix_diff.changes, fix_diff.commit) else { return true };
    if candidate.commit.is_found_by_file {
        return is_file_named && !changes.native.is_empty();
    }
    let mut old = changes.definitions.iter().filter_map(|it| it.old.as_ref());
    match candidate.is_own {
        true => {
            changes.has_code() || !changes.manifest_lines.is_empty() || !changes.unread.is_empty()
        }
        false => {
            old.any(|old| locator.same_named(old).iter().any(|it| it.similarity(old) >= SAME_CODE))
        }
    }
}

pub(super) fn is_fix(
    subject: &Subject,
    locator: &Locator,
    fixed: Option<&dyn Release>,
    fix_diff: &FixDiff,
) -> bool {
    let changes = &fix_diff.changes;
    if fix_diff.commit.is_none_or(|it| it.marks_release) {
        return false;
    } else if !changes.has_code() {
        // A new version number alone changes a manifest too.
        return !crate::places::indirect::upgraded_dependencies(
            subject,
            locator.catalog,
            &changes.manifest_lines,
        )
        .is_empty();
    }
    let shipped = shipped(fix_diff);
    if shipped.is_empty() {
        // Source may be generated from a template, and then only the releases show that.
        return changes.resources.iter().all(|it| other_file(it) != Some(OtherFile::Script));
    }
    let installed = text(&shipped, subject.installed, &locator.files);
    if applied(&shipped, &installed) == Some(Applied::Wholly) {
        return false;
    }
    let Some(fixed) = fixed else { return true };
    match text(&shipped, fixed, &Files::of(subject.language, fixed)) {
        // The release is compiled or bundled, or else the commit is about another part of the
        // repository.
        none if none.is_empty() => {
            let mut old = shipped.iter().filter_map(|it| Some((it, it.old.as_ref()?)));
            old.any(|(change, old)| !locator.find(change, old).same.is_empty())
        }
        text => text != installed,
    }
}

/// Whether the installed release has any of the exact code that the diff changes. If not, the flaw
/// may lie in what another commit changed.
pub(super) fn is_located(locator: &Locator, fix_diff: &FixDiff) -> bool {
    let mut old =
        shipped(fix_diff).into_iter().filter_map(|it| Some((it, it.old.as_ref()?))).peekable();
    old.peek().is_none()
        || old.any(|(change, old)| match old.is_module() {
            true => !locator.same_named(old).is_empty(),
            false => Some(locator.find(change, old))
                .is_some_and(|it| !it.same.is_empty() || it.is_not_built_in),
        })
}

/// Drops backports to other release lines. If the fixed release contains all of one fix, the fixes
/// of which it contains nothing are dropped.
pub(super) fn drop_other_release_lines(
    subject: &Subject,
    fixed: &dyn Release,
    fix_diffs: &mut Vec<FixDiff>,
) {
    let files = Files::of(subject.language, fixed);
    let state = |fix_diff: &FixDiff| {
        let shipped = shipped(fix_diff);
        applied(&shipped, &text(&shipped, fixed, &files)).filter(|_| fix_diff.is_fix)
    };
    if fix_diffs.iter().any(|it| state(it) == Some(Applied::Wholly)) {
        fix_diffs.retain(|it| state(it) != Some(Applied::Not));
    }
}

fn shipped<'a>(fix_diff: &'a FixDiff) -> Vec<&'a Change> {
    fix_diff.changes.definitions.iter().filter(|it| !it.file.is_development).collect()
}

/// The text of the release's files that correspond to the changed files.
fn text(changes: &[&Change], release: &dyn Release, files: &Files) -> String {
    let mut paths: Vec<&str> = changes.iter().map(|it| &*it.file.path).collect();
    paths.dedup();
    paths.iter().flat_map(|path| files.like(path)).filter_map(|it| release.text(it)).collect()
}

#[derive(PartialEq)]
enum Applied {
    /// The text has every added line and no removed line.
    Wholly,
    Partly,
    /// The text has none of the added lines.
    Not,
}

/// How much of the changes the text contains. Returns `None` if they add no distinctive line.
fn applied(changes: &[&Change], text: &str) -> Option<Applied> {
    let lines: HashSet<&str> = text.lines().map(str::trim).collect();
    let mut distinctive = Vec::new();
    for in_file in changes.chunk_by(|a, b| a.file.path == b.file.path) {
        for (other, is_added) in [(&in_file[0].file.before, true), (&in_file[0].file.after, false)]
        {
            let other: HashSet<&str> =
                other.iter().flat_map(|it| it.text.lines()).map(str::trim).collect();
            let changed = in_file.iter().flat_map(|it| match is_added {
                true => &it.difference.added,
                false => &it.difference.removed,
            });
            let own = changed.map(|(_, line)| line.as_str());
            let own = own.filter(|line| line.len() >= MIN_LINE_BYTES && !other.contains(line));
            distinctive.extend(own.map(|line| (line, is_added)));
        }
    }
    let added = || distinctive.iter().filter(|(_, is_added)| *is_added);
    added().next()?;
    Some(match distinctive.iter().all(|(line, is_added)| lines.contains(line) == *is_added) {
        true => Applied::Wholly,
        false if added().any(|(line, _)| lines.contains(line)) => Applied::Partly,
        false => Applied::Not,
    })
}
