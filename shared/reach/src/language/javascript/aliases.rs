//! Resolves the path aliases in a project's `tsconfig.json` or `jsconfig.json`.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use oxc_resolver::{
    FileMetadata, FileSystem, ResolveError, ResolveOptions, ResolverGeneric, TsConfig,
};
use source::{Tree, paths};

use crate::index::Code;

/// The configurations in one folder, each with what it extends.
#[derive(Default)]
struct Configurations(Vec<Arc<TsConfig>>);

/// The paths in the tree that a specifier may stand for. It is not known which configuration a
/// build uses, so all in the nearest folder that maps the specifier count. An unreadable one maps
/// nothing, which leaves the import unresolved.
pub fn mapped_paths(tree: &Tree, code: &Code, from: &str, specifier: &str) -> Vec<String> {
    let in_folder = |dir: &str| {
        let all =
            code.parsed(&format!("{dir}/tsconfig.json"), || Configurations::read(tree, code, dir));
        let mapped =
            all.0.iter().flat_map(|config| config.resolve_path_alias_or_base_url(specifier));
        mapped.filter_map(|path| in_tree(&path)).collect::<Vec<_>>()
    };
    let mut found = paths::ancestors(paths::parent(from)).map(in_folder);
    found.find(|paths| !paths.is_empty()).unwrap_or_default()
}

impl Configurations {
    fn read(tree: &Tree, code: &Code, dir: &str) -> Self {
        let starts =
            ["tsconfig", "jsconfig"].map(|name| paths::join(dir, name).unwrap_or_default());
        let files = starts.iter().flat_map(|start| code.files_starting(start));
        let files = files.filter(|path| paths::parent(path) == dir && path.ends_with(".json"));
        let read = |path: &str| {
            let files = TreeFiles(Some(tree.clone()));
            let resolver = ResolverGeneric::new_with_file_system(files, ResolveOptions::default());
            resolver.resolve_tsconfig(Path::new("/").join(path)).ok()
        };
        Self(files.filter_map(read).collect())
    }
}

fn in_tree(path: &Path) -> Option<String> {
    paths::join("", &path.strip_prefix("/").ok()?.to_str()?.replace('\\', "/"))
}

/// Presents a tree as the file system's root, so that no path leads out of it.
struct TreeFiles(Option<Tree>);

impl TreeFiles {
    fn locate(&self, path: &Path) -> io::Result<(&Tree, String)> {
        self.0.as_ref().zip(in_tree(path)).ok_or_else(|| io::ErrorKind::NotFound.into())
    }
}

impl FileSystem for TreeFiles {
    fn new() -> Self {
        Self(None)
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.read_to_string(path).map(String::into_bytes)
    }

    fn read_to_string(&self, path: &Path) -> io::Result<String> {
        let (tree, path) = self.locate(path)?;
        tree.read_text(&path)
    }

    fn metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        let (tree, path) = self.locate(path)?;
        match (tree.contains(&path), !tree.files_in(&path).is_empty()) {
            (false, false) => Err(io::ErrorKind::NotFound.into()),
            (is_file, _) => Ok(FileMetadata::new(is_file, !is_file, false)),
        }
    }

    fn symlink_metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        self.metadata(path)
    }

    fn read_link(&self, _: &Path) -> Result<PathBuf, ResolveError> {
        Err(io::Error::from(io::ErrorKind::InvalidInput).into())
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(path.to_owned())
    }
}
