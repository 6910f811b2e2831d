//! Maps a path in a repository, or in a later release, to the files of a release.

use std::collections::{BTreeSet, HashMap};

use source::paths;

use crate::{Language, Release};

/// Folder names that come from the build layout, and are ignored when paths are compared.
const LAYOUT_FOLDERS: &str = "src source lib lib3 dist build out cjs esm es es5 es6 commonjs module \
    main java kotlin python py js";

pub struct Files<'r> {
    by_stem: HashMap<&'r str, Vec<&'r str>>,
    /// The folders, by their innermost name that is not a layout folder.
    folders: HashMap<Option<&'r str>, BTreeSet<&'r str>>,
}

/// A file's name up to the first `.` or `$`. A nested Java class's file is named after the outer
/// class.
pub fn stem(path: &str) -> &str {
    paths::file_name(path).split(['.', '$']).next().unwrap_or_default()
}

/// The names in a folder's path, innermost first, without layout folders.
fn folders_of(folder: &str) -> impl Iterator<Item = &str> {
    folder.rsplit('/').filter(|it| !it.is_empty() && !crate::listed(LAYOUT_FOLDERS, it))
}

/// How many trailing folder names two paths share. Returns `None` if the innermost ones differ.
fn shared_end(one: &str, other: &str) -> Option<usize> {
    let shared = folders_of(one).zip(folders_of(other)).take_while(|(a, b)| a == b).count();
    (folders_of(one).next() == folders_of(other).next()).then_some(shared)
}

fn best<'r>(candidates: impl Iterator<Item = (&'r str, Option<usize>)>) -> Vec<&'r str> {
    let candidates: Vec<_> = candidates.filter(|(_, shared)| shared.is_some()).collect();
    let most = candidates.iter().map(|(_, shared)| *shared).max().flatten();
    candidates.into_iter().filter(|(_, shared)| *shared == most).map(|(path, _)| path).collect()
}

impl<'r> Files<'r> {
    pub fn of(language: &dyn Language, release: &'r dyn Release) -> Self {
        let (mut by_stem, mut folders) =
            (HashMap::<_, Vec<_>>::new(), HashMap::<_, BTreeSet<_>>::new());
        for path in release.files().into_iter().filter(|path| language.is_source(path)) {
            by_stem.entry(stem(path)).or_default().push(path);
            let folder = paths::parent(path);
            folders.entry(folders_of(folder).next()).or_default().insert(folder);
        }
        Self { by_stem, folders }
    }

    /// The same file, or what is built from it.
    pub fn like(&self, path: &str) -> Vec<&'r str> {
        let same_named = self.by_stem.get(stem(path)).into_iter().flatten().copied();
        best(same_named.map(|it| (it, shared_end(paths::parent(it), paths::parent(path)))))
    }

    /// The folders that the file would be in.
    pub fn folders_like(&self, path: &str) -> Vec<&'r str> {
        let folder = paths::parent(path);
        let folders: &HashMap<Option<&str>, BTreeSet<&'r str>> = &self.folders;
        let Some(alike) = folders.get(&folders_of(folder).next()) else { return Vec::new() };
        match alike.get(folder) {
            Some(same) => vec![same],
            None => best(alike.iter().map(|it| (*it, shared_end(it, folder)))),
        }
    }
}
