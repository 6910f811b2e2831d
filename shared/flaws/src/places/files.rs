//! From a path in a repository, or in a later release, to the files of a release.

use std::collections::{BTreeSet, HashMap};

use source::paths;

use crate::{Language, Release};

/// Folders that say how code is built, not what it is.
const LAYOUT_FOLDERS: &str = "src source lib lib3 dist build out cjs esm es es5 es6 commonjs module \
    main java kotlin python py js";

pub struct Files<'r> {
    by_stem: HashMap<&'r str, Vec<&'r str>>,
    folders: BTreeSet<&'r str>,
}

/// A nested Java class has a file of its own, named after the outer one.
pub fn stem(path: &str) -> &str {
    paths::file_name(path).split(['.', '$']).next().unwrap_or_default()
}

fn folders_of(folder: &str) -> Vec<&str> {
    folder.split('/').filter(|it| !it.is_empty() && !crate::listed(LAYOUT_FOLDERS, it)).collect()
}

/// How many folders both end in. None unless they are the same place, at some depth.
fn shared_end(one: &str, other: &str) -> Option<usize> {
    let (one, other) = (folders_of(one), folders_of(other));
    let shared = one.iter().rev().zip(other.iter().rev()).take_while(|(a, b)| a == b).count();
    (shared > 0 || (one.is_empty() && other.is_empty())).then_some(shared)
}

fn best<'r>(candidates: impl Iterator<Item = (&'r str, Option<usize>)>) -> Vec<&'r str> {
    let candidates: Vec<_> = candidates.filter(|(_, shared)| shared.is_some()).collect();
    let most = candidates.iter().map(|(_, shared)| *shared).max().flatten();
    candidates.into_iter().filter(|(_, shared)| *shared == most).map(|(path, _)| path).collect()
}

impl<'r> Files<'r> {
    pub fn of(language: &dyn Language, release: &'r dyn Release) -> Self {
        let (mut by_stem, mut folders) = (HashMap::<_, Vec<_>>::new(), BTreeSet::new());
        for path in release.files().into_iter().filter(|path| language.is_source(path)) {
            by_stem.entry(stem(path)).or_default().push(path);
            folders.insert(paths::parent(path));
        }
        Self { by_stem, folders }
    }

    /// The same file, or what is built from it.
    pub fn like(&self, path: &str) -> Vec<&'r str> {
        let namesakes = self.by_stem.get(stem(path)).into_iter().flatten().copied();
        best(namesakes.map(|it| (it, shared_end(paths::parent(it), paths::parent(path)))))
    }

    /// The folders that the file would be in.
    pub fn folders_like(&self, path: &str) -> Vec<&'r str> {
        let folder = paths::parent(path);
        match self.folders.get(folder) {
            Some(same) => vec![same],
            None => best(self.folders.iter().map(|it| (*it, shared_end(it, folder)))),
        }
    }
}
