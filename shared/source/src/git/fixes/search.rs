//! Finds the wanted commits in a repository that is on disk.

use gix::{ObjectId, Repository};
use regex::{Regex, escape};

use super::{Commit, CommitQuery, Search, diff};

const MAX_WALKED: usize = 20_000;
/// More matching commits than this cannot be the fix of one flaw.
const MAX_FOUND: usize = 12;

/// A tag's short name, and its commit.
pub type Tag = (String, ObjectId);

pub fn tags(repo: &Repository) -> Vec<Tag> {
    let Ok(references) = repo.references() else { return Vec::new() };
    let tag = |mut it: gix::Reference| {
        Some((it.name().shorten().to_string(), it.peel_to_id().ok()?.detach()))
    };
    references.tags().into_iter().flatten().flatten().filter_map(tag).collect()
}

/// The tag of a package's release: the bare version, or one with the package's name before it.
pub fn tag_of<'t>(tags: &'t [Tag], package: &str, version: &str) -> Option<&'t Tag> {
    let version = version.trim_start_matches('v').trim_end_matches("+incompatible");
    let spellings =
        [version, &format!("{version}.0"), version.strip_suffix(".0").unwrap_or(version)];
    let package = package.to_ascii_lowercase();
    let rank = |(name, _): &Tag| {
        let prefix = spellings.iter().find_map(|version| {
            name.strip_suffix(version)
                .filter(|it| !it.ends_with(|c: char| c == '.' || c.is_numeric()))
        })?;
        let prefix = prefix.to_ascii_lowercase();
        match prefix.trim_end_matches('v').trim_end_matches(['-', '_', '@', '/']) {
            "" | "release" | "rel" | "version" => Some(1),
            name => package.ends_with(name).then_some(0),
        }
    };
    tags.iter().filter_map(|tag| Some((rank(tag)?, tag))).min().map(|(_, tag)| tag)
}

/// The error says why the commits cannot be found.
pub fn find(repo: &Repository, tags: &[Tag], wanted: &CommitQuery) -> Result<Vec<Commit>, String> {
    let mut commits = match wanted {
        CommitQuery::Commit(id) => {
            let prefix = gix::hash::Prefix::from_hex(id).map_err(|_| "its id is malformed")?;
            let found =
                repo.objects.lookup_prefix(prefix, None).ok().flatten().and_then(Result::ok);
            vec![diff::read(repo, found.ok_or("its repository does not have it")?, None)?]
        }
        CommitQuery::Search(search) => between_releases(repo, tags, search)?,
    };
    for commit in &mut commits {
        let own = gix::ObjectId::from_hex(commit.id.as_bytes()).ok();
        commit.is_tagged = tags.iter().any(|(_, id)| Some(*id) == own);
    }
    Ok(commits)
}

fn between_releases(
    repo: &Repository,
    tags: &[Tag],
    search: &Search,
) -> Result<Vec<Commit>, String> {
    let at = |version: &str| {
        tag_of(tags, &search.package, version).map(|(_, id)| *id).filter(|id| repo.has_object(id))
    };
    let head = ["refs/fixes/HEAD", "HEAD"].into_iter().find_map(|name| reference(repo, name));
    let tip = search.until.as_deref().and_then(at).or(head).ok_or("its repository has no head")?;
    let walk = repo.rev_walk([tip]).with_hidden(at(&search.since)).all();
    let walk = walk.map_err(|error| format!("its history cannot be read: {error}"))?;

    let numbers = search.pulls.iter().chain(&search.issues).map(|number| closing(*number));
    let phrases = search.phrases.iter().map(|it| format!(r"{}(?-u:\b)", escape(it)));
    let pattern = format!("(?i){}", numbers.chain(phrases).collect::<Vec<_>>().join("|"));
    let pattern = Regex::new(&pattern).map_err(|_| "the advisory has too many ids")?;
    let mut found = Vec::new();
    for info in walk.map_while(Result::ok).take(MAX_WALKED) {
        let Ok(commit) = info.object() else { continue };
        let is_named = pattern.is_match(&commit.message_raw_sloppy().to_string());
        if is_named || search.files.iter().any(|path| changes(repo, &commit, path)) {
            found.push(Commit { is_found_by_file: !is_named, ..diff::read(repo, info.id, None)? });
        }
        if found.len() > MAX_FOUND + search.files.len() * MAX_FOUND {
            return Err("too many commits refer to it".to_owned());
        }
    }
    let is_merged = |number: u32, found: &[Commit]| {
        Regex::new(&format!("(?i){}", closing(number)))
            .is_ok_and(|it| found.iter().any(|commit| it.is_match(&commit.message)))
    };
    for &number in &search.pulls {
        if !is_merged(number, &found) {
            found.extend(pull_request(repo, tags, number, head.unwrap_or(tip)));
        }
    }
    Ok(found)
}

/// A regex for a commit message that merges or closes this pull request or issue.
fn closing(number: u32) -> String {
    format!(
        r"\(#{number}\)|(?:pull request|merge|fix(?:e[sd])?|close[sd]?|resolve[sd]?):? #{number}(?-u:\b)"
    )
}

/// The changes of a pull request that was rebased or never merged.
fn pull_request(
    repo: &Repository,
    tags: &[Tag],
    number: u32,
    default_head: ObjectId,
) -> Option<Commit> {
    let head = reference(repo, &format!("refs/pull/{number}/head"))?;
    let base = repo.merge_base(head, default_head).ok()??.detach();
    // A pull request for an older release line starts after that line's last release.
    let own = repo.rev_walk([head]).with_hidden([base]).first_parent_only().all().ok()?;
    let mut own = own.map_while(Result::ok).map(|it| it.id).skip(1);
    let base = own.find(|id| tags.iter().any(|(_, tag)| tag == id)).unwrap_or(base);
    (base != head).then(|| diff::read(repo, head, Some(base)).ok())?
}

fn reference(repo: &Repository, name: &str) -> Option<ObjectId> {
    Some(repo.find_reference(name).ok()?.peel_to_id().ok()?.detach())
}

/// A merge repeats its branch's changes, and does not count.
fn changes(repo: &Repository, commit: &gix::Commit, path: &str) -> bool {
    let blob = |commit: &gix::Commit| {
        Some(commit.tree().ok()?.lookup_entry(path.split('/')).ok()??.object_id())
    };
    match commit.parent_ids().collect::<Vec<_>>()[..] {
        [parent] => repo.find_commit(parent).is_ok_and(|parent| blob(&parent) != blob(commit)),
        _ => false,
    }
}
