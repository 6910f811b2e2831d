//! Which tags and branches are releases, and what each installed.

use std::collections::{HashMap, HashSet};

use domain::evidence::RangeStatus;
use domain::history::{History, RefKind, Release};
use domain::{Advisory, PackageId};
use serde_json::Value;
use source::git::{self, HistoryError, Ref};
use source::repos::VersionFile;

use super::step::Step;
use crate::codebase::Codebase;

const DEFAULT_BRANCHES: [&str; 2] = ["main", "master"];

/// A tag or branch, the requested versions that it matches exactly, and those on its release line.
type Tracked = (Ref, Vec<String>, Vec<String>);

pub(super) fn history(
    step: &Step,
    codebase: &Codebase,
    advisory: &Advisory,
    wanted: &[PackageId],
) -> History {
    if step.question.working_tree_only {
        return History::NotAsked;
    }
    read(step, codebase, advisory, wanted)
        .map_or_else(|error| History::Unavailable(error.0), History::Read)
}

fn read(
    step: &Step,
    codebase: &Codebase,
    advisory: &Advisory,
    wanted: &[PackageId],
) -> Result<Vec<Release>, HistoryError> {
    let mut git = step.stages.codebases.history(&step.question)?;
    let mut tracked: Vec<Tracked> = match &step.question.project_versions[..] {
        [] => {
            let is_release =
                |name: &str, kind| kind == RefKind::Tag || on_release_line(name).is_some();
            git.refs(is_release)?.into_iter().map(|found| (found, Vec::new(), Vec::new())).collect()
        }
        versions => matching(&git, versions, &step.component().project_version_files)?,
    };
    tracked.sort_by_cached_key(|(found, ..)| {
        (found.kind, numbers(&found.short_name), found.name.clone())
    });
    let releases = tracked.into_iter().map(|(Ref { name, kind, commit, .. }, is, follows)| {
        let mut installs = codebase.history_cache().installs(&mut git, &commit, wanted);
        for copy in &mut installs.copies {
            let check = advisory
                .package(&copy.package)
                .map(|entry| advisories::check(entry, &copy.version));
            copy.in_range = match check.map(|check| check.status) {
                Some(RangeStatus::InRange) => Some(true),
                Some(RangeStatus::OutOfRange) => Some(false),
                _ => None,
            };
        }
        Release { name, kind, commit, is, follows, copies: installs.copies, gap: installs.gap }
    });
    Ok(releases.collect())
}

fn matching(
    git: &git::History,
    versions: &[String],
    files: &[VersionFile],
) -> Result<Vec<Tracked>, HistoryError> {
    let mut asked: HashMap<&str, Vec<String>> = HashMap::new();
    for version in versions {
        let spellings = asked.entry(without_v(version)).or_default();
        spellings.extend((!spellings.contains(version)).then(|| version.clone()));
    }
    let mut tracked: Vec<Tracked> = Vec::new();
    for found in git.refs(|_, _| true)? {
        let name = &found.short_name;
        let version =
            match found.kind == RefKind::Branch && DEFAULT_BRANCHES.contains(&name.as_str()) {
                true => files.iter().find_map(|file| stated_version(git, &found, file)),
                false => Some(on_release_line(name).unwrap_or(name).to_owned()),
            };
        let is = version.and_then(|version| asked.get(without_v(&version)).cloned());
        tracked.push((found, is.unwrap_or_default(), Vec::new()));
    }
    // A version without its own tag or branch is assigned to the branch of its release line.
    let named: HashSet<String> = tracked.iter().flat_map(|(_, is, _)| is).cloned().collect();
    for (found, _, follows) in
        tracked.iter_mut().filter(|(found, ..)| found.kind == RefKind::Branch)
    {
        let Some(line) = on_release_line(&found.short_name) else { continue };
        let start = format!("{}.", without_v(line).trim_end_matches(".x"));
        follows.extend(
            versions
                .iter()
                .filter(|v| without_v(v).starts_with(&start) && !named.contains(*v))
                .cloned(),
        );
    }
    tracked.retain(|(_, is, follows)| !is.is_empty() || !follows.is_empty());
    Ok(tracked)
}

/// What follows `release/` in a name.
fn on_release_line(name: &str) -> Option<&str> {
    name.strip_prefix("release/").or_else(|| name.strip_prefix("releases/"))
}

/// Without a leading `v`.
fn without_v(version: &str) -> &str {
    let bare = version.trim().strip_prefix(['v', 'V']);
    bare.filter(|bare| bare.starts_with(|c: char| c.is_ascii_digit())).unwrap_or(version.trim())
}

fn stated_version(git: &git::History, branch: &Ref, file: &VersionFile) -> Option<String> {
    let json: Value =
        serde_json::from_str(&source::decode(&git.read_path(&branch.commit, &file.path)?)).ok()?;
    match file.field.split('.').try_fold(&json, |value, key| value.get(key))? {
        Value::String(version) => Some(version.clone()),
        Value::Number(version) => Some(version.to_string()),
        _ => None,
    }
}

/// A sort key under which `v1.10` comes after `v1.9`.
fn numbers(name: &str) -> Vec<u64> {
    name.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}
