//! The files that a commit changes.

use std::collections::BTreeSet;

use gix::diff::tree::recorder::Change;
use gix::diff::tree::{Recorder, State};
use gix::objs::TreeRefIter;
use gix::{ObjectId, Repository};

use super::{ChangedFile, Commit, is_c_source};
use crate::git::error::innermost;
use crate::git::objects;
use crate::paths;
use crate::text::source_text;

const MAX_FILES: usize = 300;
const MAX_FILE_BYTES: u64 = 4 << 20;
const MAX_COMMIT_BYTES: usize = 32 << 20;
const MAX_NATIVE_BYTES: u64 = 8 << 20;
const MANIFESTS: [&str; 3] = ["package.json", "Cargo.toml", "go.mod"];
const OTHER_FOLDERS: &str = "tests __tests__ testdata node_modules .github";
const OTHER_TOP_FOLDERS: &str = "test docs doc";
const PROSE_AND_PICTURES: &str = "md rst adoc png jpg jpeg gif svg ico po mo lock sum snap map";

/// Reads a commit's changes against `base`, or against its first parent.
pub fn read(repo: &Repository, id: ObjectId, base: Option<ObjectId>) -> Result<Commit, String> {
    let failed =
        |error: gix::Error| format!("its Git objects cannot be read: {}", innermost(&error));
    let commit = repo.find_commit(id).map_err(failed)?;
    let base = base.or(commit.parent_ids().next().map(gix::Id::detach));
    let base =
        repo.find_commit(base.ok_or("it is the repository's first commit")?).map_err(failed)?;
    let (before, after) = (base.tree().map_err(failed)?, commit.tree().map_err(failed)?);
    let (mut recorder, kind) = (Recorder::default(), repo.object_hash());
    let [old, new] = [&before, &after].map(|tree| TreeRefIter::from_bytes(&tree.data, kind));
    gix::diff::tree(old, new, State::default(), &repo.objects, &mut recorder)
        .map_err(|error| format!("its trees cannot be compared: {error}"))?;

    let (mut files, mut bytes) = (Vec::new(), 0);
    for change in recorder.records {
        let (mode, path, old, new) = match change {
            Change::Addition { entry_mode, oid, path, .. } => (entry_mode, path, None, Some(oid)),
            Change::Deletion { entry_mode, oid, path, .. } => (entry_mode, path, Some(oid), None),
            Change::Modification { entry_mode, previous_oid, oid, path, .. } => {
                (entry_mode, path, Some(previous_oid), Some(oid))
            }
        };
        let path = path.to_string();
        if mode.is_tree() || !may_ship(&path) {
            continue;
        }
        let [before, after] = [old, new].map(|id| id.map(|id| text(repo, id).unwrap_or_default()));
        bytes += [&before, &after].into_iter().flatten().map(String::len).sum::<usize>();
        files.push(ChangedFile { path, before, after });
        if files.len() > MAX_FILES || bytes > MAX_COMMIT_BYTES {
            return Err(format!("it changes more than {MAX_FILES} files or 32 MiB"));
        }
    }
    let is_native = files.iter().any(|file| is_c_source(&file.path));
    Ok(Commit {
        id: id.to_string(),
        message: commit.message_raw_sloppy().to_string(),
        is_tagged: false,
        is_found_by_file: false,
        manifests: manifests(repo, &after, &files),
        native_sources: is_native
            .then(|| native_sources(repo, base.id))
            .flatten()
            .unwrap_or_default(),
        files,
    })
}

fn may_ship(path: &str) -> bool {
    let is_in = |list: &str, word: &str| list.split(' ').any(|it| it.eq_ignore_ascii_case(word));
    !(paths::parent(path).split('/').any(|folder| is_in(OTHER_FOLDERS, folder))
        || path.split_once('/').is_some_and(|(top, _)| is_in(OTHER_TOP_FOLDERS, top))
        || path.contains("src/test/")
        || path.ends_with("_test.go")
        || (path.starts_with("vendor/") && is_in("go s txt", paths::extension(path)))
        || is_in(PROSE_AND_PICTURES, paths::extension(path)))
}

fn text(repo: &Repository, id: ObjectId) -> Option<String> {
    (repo.find_header(id).ok()?.size() <= MAX_FILE_BYTES).then_some(())?;
    source_text(&repo.find_blob(id).ok()?.data).ok()
}

fn manifests(repo: &Repository, root: &gix::Tree, files: &[ChangedFile]) -> Vec<(String, String)> {
    let folders = files.iter().flat_map(|file| paths::ancestors(paths::parent(&file.path)));
    let read = |path: String| {
        let entry = root.lookup_entry(path.split('/')).ok()??;
        Some((path, text(repo, entry.object_id())?))
    };
    let candidates = folders.collect::<BTreeSet<_>>().into_iter();
    let candidates = candidates.flat_map(|folder| MANIFESTS.map(|name| paths::join(folder, name)));
    candidates.flatten().filter_map(read).collect()
}

fn native_sources(repo: &Repository, commit: ObjectId) -> Option<Vec<(String, String)>> {
    let tree = objects::list(repo.clone(), &commit.to_string().parse().ok()?, None).ok()?.tree;
    let files = || tree.files().iter().filter(|it| is_c_source(&it.path) && may_ship(&it.path));
    (files().map(|file| file.size).sum::<u64>() <= MAX_NATIVE_BYTES).then_some(())?;
    files().map(|file| Some((file.path.clone(), tree.read_text(&file.path).ok()?))).collect()
}
