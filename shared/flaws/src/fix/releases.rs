//! Finds what the first fixed release changed.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::sync::Arc;

use domain::advisory::IntervalEnd;
use domain::code::TargetSource;
use packages::version::compare as compare_versions;
use rayon::prelude::*;
use source::published::VersionRequest;

use super::changes::{Change, Changes, OtherFile, SourceFile, Version, is_development, other_file};
use crate::{Language, Outline, Release, Subject};

/// With more changes than this, the fixes of other release lines are compared too.
const FEW_CHANGES: usize = 2;

/// Compares the fixed release with the one before it. If that shows no change, compares it with the
/// installed one, since an advisory can name a release that only repackaged the fix.
pub fn compare(subject: &Subject, version: &str, fixed: &dyn Release) -> (Changes, TargetSource) {
    let language = subject.language;
    let between = |before: &dyn Release| source::parallel(|| between(language, before, fixed));
    let previous =
        subject.releases.fetch(&VersionRequest::Newest { range: format!("<{version}") }).ok();
    let previous = previous.map(|(version, it)| (version, between(&*it)));
    let has_code =
        |(_, changes): &(_, Changes)| changes.definitions.iter().any(|it| it.old.is_some());
    let (before, mut changes) = previous
        .filter(has_code)
        .unwrap_or_else(|| (subject.copy.version.to_string(), between(subject.installed)));
    for other in other_lines(subject, version) {
        let names = |changes: &Changes| changes.definitions.iter().map(key).collect::<HashSet<_>>();
        if names(&changes).len() <= FEW_CHANGES {
            break;
        }
        let exact = VersionRequest::Exact { version: other.to_owned(), hashes: Vec::new() };
        let fetched = [VersionRequest::Newest { range: format!("<{other}") }, exact]
            .map(|it| subject.releases.fetch(&it));
        let [Ok((_, before)), Ok((_, after))] = fetched else { continue };
        let changed = names(&source::parallel(|| self::between(language, &*before, &*after)));
        let is_unchanged = |change: &Change| {
            let has_it = |outline: Arc<Outline>| {
                outline.entries.iter().any(|it| it.name == change.definition().name())
            };
            !changed.contains(&key(change)) && before.outline(&change.file.path).is_ok_and(has_it)
        };
        if changes.definitions.iter().any(|it| it.old.is_some() && changed.contains(&key(it))) {
            changes.definitions.retain(|it| !is_unchanged(it));
        }
    }
    (changes, TargetSource::Fix { before, after: version.to_owned() })
}

fn key(change: &Change) -> (Arc<str>, String) {
    (change.file.path.clone(), change.definition().name().to_owned())
}

/// The fixed releases of the newest and the oldest other release line. They have the same fix, and
/// usually few other changes.
fn other_lines<'s>(subject: &Subject<'s>, own: &str) -> Vec<&'s str> {
    let intervals =
        subject.advisory.package(&subject.copy.package).into_iter().flat_map(|it| &it.intervals);
    let ends = intervals.filter_map(|it| {
        if let IntervalEnd::Fixed(end) = &it.end { Some(end.as_str()) } else { None }
    });
    let mut ends: Vec<&str> = ends.filter(|end| *end != own).collect();
    ends.sort_by(|a, b| {
        compare_versions(subject.copy.package.ecosystem(), a, b).unwrap_or(Ordering::Equal)
    });
    let mut chosen: Vec<&str> = ends.last().into_iter().chain(ends.first()).copied().collect();
    chosen.dedup();
    chosen
}

fn between(language: &dyn Language, before: &dyn Release, after: &dyn Release) -> Changes {
    let mut paths = before.files();
    // A new file matters only through the old ones that use it, or that it takes code from.
    let is_moved = paths.iter().any(|path| language.is_source(path) && !after.has(path));
    paths.extend(
        after
            .files()
            .into_iter()
            .filter(|it| is_moved && language.is_source(it) && !before.has(it)),
    );
    let counts = |path: &str| language.is_source(path) || other_file(path).is_some();
    let differs = |path: &&str| counts(path) && before.bytes(path) != after.bytes(path);
    let changed: Vec<&str> = paths.into_par_iter().filter(differs).collect();
    let (sources, others): (Vec<&str>, Vec<&str>) =
        changed.into_iter().partition(|path| language.is_source(path));

    let read = |path: &&str| {
        let version = |release: &dyn Release| {
            let read = |outline| Version { text: release.text(path).unwrap_or_default(), outline };
            release.has(path).then(|| release.outline(path).map(read)).transpose()
        };
        let versions = version(before).and_then(|before| Ok((before, version(after)?)));
        let (before, after) = versions.map_err(|cause| ((*path).to_owned(), cause))?;
        Ok(SourceFile {
            path: Arc::from(*path),
            before,
            after,
            is_development: is_development(path),
        })
    };
    let (mut files, mut unread) = (Vec::new(), Vec::new());
    for file in sources.par_iter().map(read).collect::<Vec<_>>() {
        match file {
            Ok(file) => files.push(file),
            Err(failure) => unread.push(failure),
        }
    }
    let mut changes = Changes { unread, ..Changes::in_sources(files) };
    for path in others.into_iter().filter(|path| !is_development(path)) {
        match other_file(path) {
            Some(OtherFile::Native) => changes.native.push(path.to_owned()),
            Some(OtherFile::Script | OtherFile::Data) => changes.resources.push(path.to_owned()),
            Some(OtherFile::Manifest) | None => {}
        }
    }
    // A wheel's metadata lies in a folder that is named after the version.
    let manifests = |release: &dyn Release| -> String {
        let files =
            release.files().into_iter().filter(|it| other_file(it) == Some(OtherFile::Manifest));
        files.filter_map(|path| release.text(path)).collect()
    };
    changes.add_manifest(&manifests(before), &manifests(after));
    changes
}
