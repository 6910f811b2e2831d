//! The traits and types through which this crate reads a package's releases and its language.

mod definitions;

use std::sync::Arc;

use domain::PackageId;
use serde::{Deserialize, Serialize};
use source::published::{Unavailable, VersionRequest};

pub use self::definitions::{Catalog, Definition};

/// The files of one release, by their paths below its import root.
pub trait Release: Send + Sync {
    /// The paths of all files except tests.
    fn files(&self) -> Vec<&str>;

    fn has(&self, path: &str) -> bool;

    /// Returns `None` if the file cannot be read.
    fn bytes(&self, path: &str) -> Option<Vec<u8>>;

    /// Returns `None` if the file cannot be read, or is compiled.
    fn text(&self, path: &str) -> Option<String>;

    /// A file's outline, or a clause that says why it could not be read.
    fn outline(&self, path: &str) -> Result<Arc<Outline>, String>;

    /// A cheaper outline, in which only the functions' names and lines are reliable.
    fn functions(&self, path: &str) -> Result<Arc<Outline>, String>;

    /// The release's [`Catalog`], built once.
    fn catalog(&self) -> Arc<Catalog>;
}

/// A package's other releases.
pub trait Releases {
    /// Downloads a release, and returns its version and files.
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

    /// Splits an advisory's exact symbol into a folder of the package and a name in that folder.
    fn locate<'s>(&self, package: &PackageId, symbol: &'s str) -> Option<(&'s str, &'s str)>;
}

/// A file's named definitions.
#[derive(Debug, Default)]
pub struct Outline {
    pub names: Vec<String>,
    /// The definitions. The first is the file's top level.
    pub entries: Vec<Entry>,
    /// The specifiers that the top level imports, each with its line.
    pub imports: Vec<(String, u32)>,
    /// The names that the top level binds, as indexes into `names`.
    pub exports: Vec<u32>,
    /// The members that the file reads, as sorted indexes into `names`.
    pub reads: Vec<u32>,
    /// The anonymous functions at the top level, each with its last line.
    pub anonymous: Vec<(FunctionKey, u32)>,
    pub is_minified: bool,
}

/// One named definition in an outline.
#[derive(Debug)]
pub struct Entry {
    /// The name qualified within the file, like `Lexer.get_tokens`.
    pub name: String,
    pub kind: Kind,
    pub line: u32,
    /// The first and last line, including decorators.
    pub lines: (u32, u32),
    /// A hash of the tokens, without comments, layout or nested named definitions.
    pub digest: u64,
    /// The identifiers among those tokens. They index [`Outline::names`].
    pub mentions: Vec<u32>,
    /// The definition itself if it is a function, or the anonymous functions in a value.
    pub functions: Vec<FunctionKey>,
    /// The callee's name, if the function starts with a call and makes no other.
    pub only_call: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Module,
    Function,
    Class,
    Value,
}

/// Identifies a function within its file.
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
