//! Turns a plan into new file contents. The manifests are edited as text, so that their layout and
//! comments stay. A package manager then refreshes the lock file in a temporary folder, in a mode
//! that runs no package's code. Nothing here writes to the project.

pub(crate) mod cargo;
mod dependency_tables;
mod go;
mod manifests;
pub(crate) mod maven;
mod npm;
mod python;
pub(crate) mod ranges;
mod staging;

use std::collections::BTreeMap;

use domain::Ecosystem;
use domain::inventory::Project;
use domain::upgrade::VersionChange;
use source::Tree;

use self::manifests::Manifests;
use crate::Catalog;

/// New contents by path. None deletes the file.
pub type ChangedFiles = BTreeMap<String, Option<Vec<u8>>>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{file} cannot be edited: {cause}")]
    Uneditable { file: String, cause: String },
    #[error("{0} is not installed, and is needed to refresh the lock file")]
    MissingTool(String),
    #[error("`{command}` failed:\n{output}")]
    Tool { command: String, output: String },
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl Error {
    fn uneditable(file: &str, cause: impl ToString) -> Self {
        Self::Uneditable { file: file.to_owned(), cause: cause.to_string() }
    }
}

/// One sub-project's plan, and its files.
struct Job<'a> {
    catalog: &'a Catalog,
    tree: &'a Tree,
    project: &'a Project,
    changes: &'a [VersionChange],
    manifests: Manifests<'a>,
}

/// The files that differ once the changes are made.
pub fn changed_files(
    catalog: &Catalog,
    tree: &Tree,
    project: &Project,
    changes: &[VersionChange],
) -> Result<ChangedFiles, Error> {
    let mut job = Job { catalog, tree, project, changes, manifests: Manifests::new(tree) };
    let mut files = match project.ecosystem {
        Ecosystem::PyPI => python::apply(&mut job),
        Ecosystem::Npm => npm::apply(&mut job),
        Ecosystem::CratesIo => cargo::apply(&mut job),
        Ecosystem::Go => go::apply(&mut job),
        _ => maven::apply(&mut job),
    }?;
    files.extend(job.manifests.edited().map(|(path, bytes)| (path.to_owned(), Some(bytes))));
    files.retain(|path, content| *content != tree.read(path).ok());
    Ok(files)
}

impl Job<'_> {
    /// The path of a file in the sub-project's folder.
    fn path(&self, name: &str) -> String {
        source::paths::join(&self.project.dir, name).unwrap_or_default()
    }

    fn no_safe_tool(lock_file: &str) -> Error {
        let cause = "its tool has no mode that is known to run no package code; make the upgrades with that tool";
        Error::uneditable(lock_file, cause)
    }
}
