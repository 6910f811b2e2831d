//! What this crate needs of a package's releases and of its language.

mod definitions;

use std::sync::Arc;

use domain::PackageId;
use serde::{Deserialize, Serialize};
use source::published::{Unavailable, VersionRequest};

pub use self::definitions::{Catalog, Definition};

/// The files of one release, by their paths below its import root.
pub trait Release: Send + Sync {
    /// Without its tests.
    fn files(&self) -> Vec<&str>;

    fn has(&self, path: &str) -> bool;

    /// None if it cannot be read.
    fn bytes(&self, path: &str) -> Option<Vec<u8>>;

    /// None if it cannot be read, or is compiled.
    fn text(&self, path: &str) -> Option<String>;

    /// The error is a clause saying why the file could not be read.
    fn outline(&self, path: &str) -> Result<Arc<Outline>, String>;

    /// The same at less cost, with only its functions' names and lines to rely on.
    fn functions(&self, path: &str) -> Result<Arc<Outline>, String>;

    /// [`Catalog::of`] it, made once.
    fn catalog(&self) -> Arc<Catalog>;
}

/// A package's other releases.
pub trait Releases {
    /// With its version.
    fn fetch(&self, want: &VersionRequest) -> Result<(String, Arc<dyn Release>), Unavailable>;

    /// The names that import one of the installed copy's dependencies.
    fn import_names(&self, dependency: &str) -> Vec<String>;
}

pub trait Language: Sync {
    fn is_source(&self, path: &str) -> bool;

    fn outline(&self, path: &str, text: &str) -> Outline;

    fn syntax(&self, path: &str, text: &str) -> Option<tree_sitter::Tree>;

    /// Whether a member is not for use from outside.
    fn is_private(&self, member: &str) -> bool;

    /// Whether the language or its standard library calls members of this name.
    fn is_protocol(&self, member: &str) -> bool;

    /// Where an advisory's symbols are exact: the folder within the package, and the name in it.
    fn locate<'s>(&self, package: &PackageId, symbol: &'s str) -> Option<(&'s str, &'s str)>;
}

/// A file's named definitions.
#[derive(Debug, Default)]
pub struct Outline {
    pub names: Vec<String>,
    /// The first is the file's top level.
    pub entries: Vec<Entry>,
    /// The specifiers that its top level imports, each with its line.
    pub imports: Vec<(String, u32)>,
    /// The names that its top level binds. They index `names`, as do the next.
    pub exports: Vec<u32>,
    /// The members that its code reads, sorted.
    pub reads: Vec<u32>,
    /// The functions with no name that its top level holds, each with its last line.
    pub anonymous: Vec<(FunctionKey, u32)>,
    pub is_minified: bool,
}

#[derive(Debug)]
pub struct Entry {
    /// Qualified within the file, like `Lexer.get_tokens`.
    pub name: String,
    pub kind: Kind,
    pub line: u32,
    /// Its first and last, with its decorators.
    pub lines: (u32, u32),
    /// Of its own tokens, without comments, layout or the named definitions inside it.
    pub digest: u64,
    /// The identifiers among those tokens. They index [`Outline::names`].
    pub mentions: Vec<u32>,
    /// Its own code: itself, or the anonymous functions in a value.
    pub functions: Vec<FunctionKey>,
    /// What it calls, if it starts with that call and makes no other.
    pub only_call: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Module,
    Function,
    Class,
    Value,
}

/// Tells a function from the others of its file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FunctionKey {
    pub line: u32,
    pub name: String,
}

impl Outline {
    pub(crate) fn name(&self, name: u32) -> &str {
        &self.names[name as usize]
    }

    pub(crate) fn reads(&self, member: &str) -> bool {
        self.reads.iter().any(|name| self.name(*name) == member)
    }
}
