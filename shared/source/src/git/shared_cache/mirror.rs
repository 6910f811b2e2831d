//! A stored mirror: its packs, each uploaded once, and a manifest with its refs.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::{Parts, SharedGitCache};
use crate::paths;

#[derive(Default, Serialize, Deserialize)]
struct Manifest {
    /// By path: `HEAD`, `packed-refs` and loose refs.
    refs: BTreeMap<String, Vec<u8>>,
    /// By path. A pack is named after its content.
    packs: BTreeMap<String, Parts>,
}

impl SharedGitCache {
    pub fn has_same_refs(&self, name: &str, git_dir: &Path) -> bool {
        let stored = || self.get::<Manifest>(&key(name));
        read(git_dir).is_ok_and(|local| stored().is_some_and(|stored| stored.refs == local.refs))
    }

    /// Fills an empty bare repository, and downloads no pack that an `earlier` one has.
    pub fn restore_mirror(&self, name: &str, git_dir: &Path, earlier: &Path) -> io::Result<()> {
        let manifest: Manifest = self.get(&key(name)).ok_or(io::ErrorKind::NotFound)?;
        let checked = |path: &str| {
            let path = paths::join("", path).filter(|path| is_pack(path) || is_ref(path));
            path.ok_or(io::ErrorKind::InvalidData)
        };
        for (path, parts) in &manifest.packs {
            let path = checked(path)?;
            fs::hard_link(earlier.join(&path), git_dir.join(&path))
                .or_else(|_| self.download(parts, &git_dir.join(&path)))?;
        }
        for (path, content) in &manifest.refs {
            let path = checked(path)?;
            fs::create_dir_all(git_dir.join(paths::parent(&path)))?;
            fs::write(git_dir.join(path), content)?;
        }
        Ok(())
    }

    /// A `new` clone replaces the stored mirror. Otherwise new packs are added if the refs have
    /// changed.
    pub fn store_mirror(&self, name: &str, git_dir: &Path, new: bool) -> io::Result<()> {
        let stored: Option<Manifest> = if new { None } else { self.get(&key(name)) };
        let (mut stored, mut local) = (stored.unwrap_or_default(), read(git_dir)?);
        if local.refs == stored.refs {
            return Ok(());
        }
        for (path, parts) in &mut local.packs {
            *parts =
                stored.packs.remove(path).map_or_else(|| self.upload(&git_dir.join(path)), Ok)?;
        }
        self.put(&key(name), &local)
    }
}

/// The packs' parts are left empty.
fn read(git_dir: &Path) -> io::Result<Manifest> {
    let mut manifest = Manifest::default();
    for entry in WalkDir::new(git_dir) {
        let entry = entry?;
        let path = entry.path().strip_prefix(git_dir).map_err(io::Error::other)?;
        let path = path.to_string_lossy().into_owned();
        if is_pack(&path) {
            manifest.packs.insert(path, Parts(Vec::new()));
        } else if is_ref(&path) && entry.file_type().is_file() {
            manifest.refs.insert(path, fs::read(entry.path())?);
        }
    }
    Ok(manifest)
}

fn key(name: &str) -> String {
    format!("mirrors/{name}")
}

fn is_pack(path: &str) -> bool {
    paths::parent(path) == "objects/pack" && ["pack", "idx"].contains(&paths::extension(path))
}

fn is_ref(path: &str) -> bool {
    ["HEAD", "packed-refs"].contains(&path) || path.starts_with("refs/")
}
