//! Changes to a project's files that are undone unless they are kept.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

pub struct Writes {
    root: PathBuf,
    done: Vec<Earlier>,
    /// The folders that were created, each after its parent.
    folders: Vec<PathBuf>,
}

struct Earlier {
    name: String,
    file: PathBuf,
    /// None if the file did not exist.
    content: Option<(Vec<u8>, Permissions)>,
}

impl Writes {
    pub fn below(folder: &Path) -> Result<Self> {
        Ok(Self { root: folder.canonicalize()?, done: Vec::new(), folders: Vec::new() })
    }

    /// None deletes the file.
    pub fn write(&mut self, name: &str, content: Option<&[u8]>) -> Result<()> {
        let mut write = || {
            let file = self.root.join(name);
            let existing = file.ancestors().find_map(|it| it.canonicalize().ok());
            ensure!(
                existing.is_some_and(|it| it.starts_with(&self.root)),
                "a link leads out of the project"
            );
            let missing: Vec<&Path> =
                file.ancestors().skip(1).take_while(|it| !it.exists()).collect();
            for folder in missing.into_iter().rev() {
                fs::create_dir(folder)?;
                self.folders.push(folder.to_owned());
            }
            let file = file.canonicalize().unwrap_or(file);
            let earlier = match fs::metadata(&file) {
                Ok(metadata) => Some((fs::read(&file)?, metadata.permissions())),
                Err(_) => None,
            };
            replace(&file, content, earlier.as_ref().map(|it| &it.1))?;
            self.done.push(Earlier { name: name.to_owned(), file, content: earlier });
            anyhow::Ok(())
        };
        write().with_context(|| format!("cannot write {}", domain::untrusted::name(name)))
    }

    /// Returns the names of the changed files, those near the top first.
    pub fn keep(mut self) -> Vec<String> {
        self.folders.clear();
        let mut names: Vec<String> = self.done.drain(..).map(|it| it.name).collect();
        names.sort_by_key(|it| it.matches('/').count());
        names
    }
}

impl Drop for Writes {
    fn drop(&mut self) {
        for Earlier { file, content, .. } in self.done.drain(..).rev() {
            let (content, permissions) = content.unzip();
            if let Err(error) = replace(&file, content.as_deref(), permissions.as_ref()) {
                eprintln!("error: cannot restore {}: {error}", file.display());
            }
        }
        self.folders.iter().rev().for_each(|folder| drop(fs::remove_dir(folder)));
    }
}

/// An existing file is replaced in one step, so that it is never half written.
fn replace(
    file: &Path,
    content: Option<&[u8]>,
    permissions: Option<&Permissions>,
) -> io::Result<()> {
    let Some(content) = content else { return fs::remove_file(file) };
    let Some(permissions) = permissions else { return fs::write(file, content) };
    let mut new = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(Path::new(".")))?;
    new.write_all(content)?;
    new.as_file().set_permissions(permissions.clone())?;
    new.persist(file).map(drop).map_err(Into::into)
}
