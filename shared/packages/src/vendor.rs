//! Finds vendor folders by the marker file that a package manager leaves in them.

use std::collections::HashSet;

use source::{Tree, paths};

/// Everything in these folders belongs to a dependency, including manifests.
pub fn folders(tree: &Tree) -> HashSet<&str> {
    let has =
        |dir: &str, name: &str| paths::join(dir, name).is_some_and(|path| tree.contains(&path));
    let marked = tree.files().iter().filter_map(|file| {
        let dir = paths::parent(&file.path);
        let above = paths::parent(dir);
        match (paths::file_name(dir), paths::file_name(&file.path)) {
            ("vendor", "modules.txt") if has(above, "go.mod") || has(above, "go.work") => Some(dir),
            (_, ".cargo-checksum.json") if is_below_a_lock(tree, dir) => Some(dir),
            ("composer", "installed.json") if !above.is_empty() => Some(above),
            ("target", "CACHEDIR.TAG") if has(above, "Cargo.toml") => Some(dir),
            ("specifications", name) if name.ends_with(".gemspec") && dir.contains("bundle/") => {
                Some(above)
            }
            _ => None,
        }
    });
    marked.collect()
}

/// With no lock to list it, a vendored crate is read as a project of the tree.
fn is_below_a_lock(tree: &Tree, dir: &str) -> bool {
    let mut locks =
        paths::ancestors(dir).skip(1).filter_map(|above| paths::join(above, "Cargo.lock"));
    locks.any(|path| tree.contains(&path))
}
