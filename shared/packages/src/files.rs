//! Finds and opens the files of a tree for the format readers.

use domain::Scope;
use domain::inventory::InventoryGap;
use source::{Tree, paths};

use crate::input::{Input, Unreadable};

/// A tree's files. A symlink is read as its target, if that is inside the tree.
pub struct Files<'a> {
    pub tree: &'a Tree,
    /// Requirements files that are identified only by a command, each with that command's file.
    pub requirement_files: Vec<(String, String)>,
}

impl<'a> Files<'a> {
    pub fn new(tree: &'a Tree) -> Self {
        Self { tree, requirement_files: Vec::new() }
    }

    /// Every path outside what a package manager installed, in order.
    pub fn own_paths(&self) -> Vec<&'a str> {
        let files = self.tree.files().iter().map(|file| file.path.as_str());
        let skipped = self.tree.skipped().iter().map(|entry| entry.path.as_str());
        let links = skipped.filter(|path| self.tree.is_link(path));
        let mut paths: Vec<&str> = files.chain(links).collect();
        let vendored = crate::vendor::folders(self.tree);
        paths.retain(|path| {
            !crate::layout::is_installed_path(path)
                && (vendored.is_empty()
                    || !paths::ancestors(path).any(|dir| vendored.contains(dir)))
        });
        paths.sort_unstable();
        paths
    }

    pub fn exists(&self, path: &str) -> bool {
        self.tree.contains(path) || self.tree.is_link(path)
    }

    /// The path of `name` in `dir`, if there is such a file.
    pub fn find(&self, dir: &str, name: &str) -> Option<String> {
        paths::join(dir, name).filter(|path| self.exists(path))
    }

    /// The path of the folder `name` in `dir`, if it holds any file.
    pub fn folder(&self, dir: &str, name: &str) -> Option<String> {
        paths::join(dir, name).filter(|path| !self.tree.files_in(path).is_empty())
    }

    /// Reads one of a project's files. A failure becomes the project's gap. A lock file is read
    /// without its damaged entries.
    pub fn read<T>(
        &self,
        path: &str,
        gaps: &mut Vec<InventoryGap>,
        reader: impl FnMut(&Input) -> Result<T, Unreadable>,
    ) -> Option<T> {
        let (read, fault) = match self.open(path) {
            Ok(input) => crate::lock_recovery::read_skipping_damage(input, reader),
            Err(why) => (None, Some(why)),
        };
        gaps.extend(fault.map(|why| crate::gaps::unreadable(path, &why, Scope::Production)));
        read
    }

    pub fn open(&self, path: &str) -> Result<Input, Unreadable> {
        let outside = || Unreadable::new("it is a symlink out of the tree");
        let target = &self.tree.follow(path).ok_or_else(outside)?;
        if !self.tree.contains(target) {
            return Err(Unreadable::new("it is not a file in the tree"));
        }
        let text =
            self.tree.read_text(target).map_err(|error| Unreadable::new(error.to_string()))?;
        Ok(Input::new(path, text))
    }
}

/// The paths whose file name is one of `names`, in any case.
pub fn named<'a>(paths: &[&'a str], names: &str) -> Vec<&'a str> {
    let is_named = |path: &&str| {
        names.split(' ').any(|name| name.eq_ignore_ascii_case(paths::file_name(path)))
    };
    paths.iter().copied().filter(is_named).collect()
}
