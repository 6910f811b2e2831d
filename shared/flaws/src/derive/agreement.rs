//! Whether a commit is the fix. An advisory also links the commit that brought the flaw in, or one
//! that only marks a release.

use std::collections::HashSet;

use super::{Account, Subject};
use crate::Release;
use crate::fix::changes::{Change, OtherFile, other_file};
use crate::fix::lines::MIN_LINE_BYTES;
use crate::fix::native;
use crate::places::counterparts::Locator;
use crate::places::files::Files;

/// The share of identifiers, in percent, by which another repository's code is this package's.
const SAME_CODE: usize = 70;

/// Whether a commit to the native file that the advisory links changes a function that its text names.
pub(super) fn is_file_named(accounts: &[Account], description: &[String]) -> bool {
    let named: HashSet<&str> = description.iter().flat_map(|it| crate::words(it)).collect();
    accounts.iter().any(|account| {
        let Some(commit) = account.commit.map(|it| &it.commit).filter(|it| it.is_found_by_file)
        else {
            return false;
        };
        account
            .changes
            .native
            .iter()
            .flat_map(|it| native::changed_names(commit, it))
            .any(|it| named.contains(it))
    })
}

/// Whether it changes this package at all, in a way that the advisory gives a reason to count.
pub(super) fn is_relevant(locator: &Locator, account: &Account, is_file_named: bool) -> bool {
    let (changes, Some(candidate)) = (&account.changes, account.commit) else { return true };
    if candidate.commit.is_found_by_file {
        return is_file_named && !changes.native.is_empty();
    }
    let mut old = changes.definitions.iter().filter_map(|it| it.old.as_ref());
    match candidate.is_own {
        true => {
            changes.has_code() || !changes.manifest_lines.is_empty() || !changes.unread.is_empty()
        }
        false => {
            old.any(|old| locator.namesakes(old).iter().any(|it| it.similarity(old) >= SAME_CODE))
        }
    }
}

pub(super) fn is_fix(
    subject: &Subject,
    locator: &Locator,
    fixed: Option<&dyn Release>,
    account: &Account,
) -> bool {
    let changes = &account.changes;
    if account.commit.is_none_or(|it| it.marks_release) {
        return false;
    } else if !changes.has_code() {
        // A new version number alone changes a manifest too.
        return !crate::places::indirect::raised(subject, locator.catalog, &changes.manifest_lines)
            .is_empty();
    }
    let shipped = shipped(account);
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
        // It is compiled or bundled, or else the commit is about another part of the repository.
        none if none.is_empty() => {
            let mut old = shipped.iter().filter_map(|it| Some((it, it.old.as_ref()?)));
            old.any(|(change, old)| !locator.find(change, old).same.is_empty())
        }
        text => text != installed,
    }
}

/// Whether the installed release has any of the very code that it changes. If not, the flaw may lie
/// in what another commit changed.
pub(super) fn is_located(locator: &Locator, account: &Account) -> bool {
    let mut old =
        shipped(account).into_iter().filter_map(|it| Some((it, it.old.as_ref()?))).peekable();
    old.peek().is_none()
        || old.any(|(change, old)| match old.is_module() {
            true => !locator.namesakes(old).is_empty(),
            false => Some(locator.find(change, old))
                .is_some_and(|it| !it.same.is_empty() || it.is_not_built_in),
        })
}

/// Of several fixes, leaves out those for other release lines: the fixed release has all of one,
/// and not of them.
pub(super) fn keep_own_line(subject: &Subject, fixed: &dyn Release, accounts: &mut Vec<Account>) {
    let files = Files::of(subject.language, fixed);
    let state = |account: &Account| {
        let shipped = shipped(account);
        applied(&shipped, &text(&shipped, fixed, &files)).filter(|_| account.is_fix)
    };
    if accounts.iter().any(|it| state(it) == Some(Applied::Wholly)) {
        accounts.retain(|it| state(it) != Some(Applied::Not));
    }
}

fn shipped<'a>(account: &'a Account) -> Vec<&'a Change> {
    account.changes.definitions.iter().filter(|it| !it.file.is_aside).collect()
}

/// Of the release's files that the changes are about.
fn text(changes: &[&Change], release: &dyn Release, files: &Files) -> String {
    let mut paths: Vec<&str> = changes.iter().map(|it| &*it.file.path).collect();
    paths.dedup();
    paths.iter().flat_map(|path| files.like(path)).filter_map(|it| release.text(it)).collect()
}

#[derive(PartialEq)]
enum Applied {
    /// The text has every line that the changes bring, and none that they take away.
    Wholly,
    Partly,
    /// It has none of the lines that they bring.
    Not,
}

/// None if the changes bring no line to tell by.
fn applied(changes: &[&Change], text: &str) -> Option<Applied> {
    let lines: HashSet<&str> = text.lines().map(str::trim).collect();
    let mut telling = Vec::new();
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
            telling.extend(own.map(|line| (line, is_added)));
        }
    }
    let added = || telling.iter().filter(|(_, is_added)| *is_added);
    added().next()?;
    Some(match telling.iter().all(|(line, is_added)| lines.contains(line) == *is_added) {
        true => Applied::Wholly,
        false if added().any(|(line, _)| lines.contains(line)) => Applied::Partly,
        false => Applied::Not,
    })
}
