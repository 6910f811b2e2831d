//! One module for each language. A language parses files and resolves imports; building the call
//! graph, locating the flaw and searching are shared.

mod go;
mod javascript;
mod jvm;
pub mod nominal;
pub mod python;
mod rust;
mod shallow;
pub mod syntax;

use std::collections::BTreeSet;
use std::sync::Arc;

use domain::code::EntryKind;
use domain::{Ecosystem, PackageId};

use source::Tree;

use crate::facts::{FileFacts, Function, Pattern};
use crate::index::{Code, FileRef, ProjectView, UnitId};
use crate::program::{EntryAction, SolverEntry};

pub fn of(ecosystem: &Ecosystem) -> Option<&'static dyn Language> {
    match ecosystem {
        Ecosystem::Go => Some(&go::Go),
        Ecosystem::CratesIo => Some(&rust::Rust),
        Ecosystem::Npm => Some(&javascript::JavaScript),
        Ecosystem::PyPI => Some(&python::Python),
        Ecosystem::Maven => Some(&jvm::Jvm),
        Ecosystem::NuGet => Some(&shallow::CSHARP),
        Ecosystem::RubyGems => Some(&shallow::RUBY),
        Ecosystem::Packagist => Some(&shallow::PHP),
        Ecosystem::Conan => Some(&shallow::CPP),
        _ => None,
    }
}

/// The root of a package that lies in one folder, and the files below it that `keep` accepts.
fn files_below(
    tree: &Tree,
    files_at: Option<&str>,
    keep: impl Fn(&str) -> bool,
) -> (String, BTreeSet<String>) {
    let root = files_at.unwrap_or_default();
    let below =
        tree.files_in(root).iter().filter_map(|file| source::paths::below(root, &file.path));
    (root.to_owned(), below.filter(|path| keep(path)).map(str::to_owned).collect())
}

/// A source file's text. A compiled file is decoded as text, which keeps the names in it.
pub fn text_of(language: &dyn Language, tree: &Tree, path: &str) -> std::io::Result<String> {
    match language.compiled(path) {
        Some(_) => Ok(source::decode(&tree.read(path)?)),
        None => tree.read_text(path),
    }
}

/// The path and the cause, if a package's manifest cannot be read or is invalid.
fn manifest_fault(
    code: &Code,
    path: &str,
    is_valid: impl FnOnce(&str) -> bool,
) -> Option<(String, String)> {
    let cause = match code.has(path).then(|| code.text(path))? {
        Ok(text) => (!is_valid(&text)).then(|| "it is not a valid manifest".to_owned())?,
        Err(error) => error.to_string(),
    };
    Some((path.to_owned(), cause))
}

pub trait Language: Send + Sync {
    fn traits(&self) -> &'static Traits;

    /// A language with a front end is analysed by the solver, and its facts only list definitions.
    fn front_end(&self) -> Option<&'static dyn FrontEnd> {
        None
    }

    fn is_source(&self, path: &str) -> bool;

    /// Parses a file. The result may depend on the path's extension, but on no other part of the
    /// path.
    fn facts(&self, path: &str, text: &str) -> FileFacts;

    /// A parser that keeps every definition and its tokens, if [`Self::facts`] keeps only what
    /// linking needs.
    fn outliner(&self) -> Option<fn(&str) -> FileFacts> {
        None
    }

    /// The reader for a source file that is compiled and not text.
    fn compiled(&self, _path: &str) -> Option<ReadCompiled> {
        None
    }

    /// Whether packages' code is analysed. If not, every package is opaque and a gap.
    fn reads_packages(&self) -> bool {
        true
    }

    /// A package's import root and its files below it, in a published release or at `files_at`.
    fn package_files(
        &self,
        tree: &Tree,
        files_at: Option<&str>,
        package: &PackageId,
    ) -> (String, BTreeSet<String>);

    /// The names that import a package.
    fn import_names(&self, package: &PackageId, code: Option<&Code>) -> Vec<String>;

    /// The import names that source text uses, and perhaps a few more, found without parsing.
    fn imported_names<'t>(&self, text: &'t str) -> Vec<&'t str>;

    /// The import name at the start of a specifier.
    fn import_name_of<'s>(&self, specifier: &'s str) -> &'s str;

    fn resolve(&self, view: &ProjectView, from: &FileRef, specifier: &str) -> Vec<ImportTarget>;

    /// What is missing, if an import of the project cannot be resolved. `members` are the names
    /// that the import takes from the module.
    fn missing(
        &self,
        _view: &ProjectView,
        _from: &FileRef,
        _specifier: &str,
        _members: &[&str],
    ) -> Option<Missing> {
        None
    }

    /// The path and the cause, if the file that says what importing a package loads cannot be read.
    fn damaged_manifest(&self, _code: &Code) -> Option<(String, String)> {
        None
    }

    /// The name of the function that starts a program, if its root module may import that function.
    fn main_member(&self) -> Option<&'static str> {
        None
    }

    /// The module that a file is, or is part of.
    fn module_of(&self, file: &FileRef) -> ImportTarget {
        ImportTarget::File(file.clone())
    }

    /// The files of an [`ImportTarget::Package`].
    fn parts(&self, _view: &ProjectView, _folder: &FileRef) -> Vec<FileRef> {
        Vec::new()
    }

    /// Splits an advisory's exact symbol into a folder of the package and a name in that folder.
    fn locate<'s>(&self, _package: &PackageId, _symbol: &'s str) -> Option<(&'s str, &'s str)> {
        None
    }

    /// The modules that a computed import can name.
    fn matching(
        &self,
        _view: &ProjectView,
        _from: &FileRef,
        _pattern: &Pattern,
    ) -> Vec<ImportTarget> {
        Vec::new()
    }

    /// The code that a string names, if a framework would treat it as a reference.
    fn reference(&self, _view: &ProjectView, _from: &FileRef, _word: &str) -> Option<Reference> {
        None
    }

    /// What a unit's resources and conventions load, if the unit ships.
    fn configured(&self, _view: &ProjectView, _unit: UnitId) -> Vec<Configured> {
        Vec::new()
    }

    /// The project's entry points.
    fn entries(&self, view: &ProjectView) -> Vec<Entry>;

    /// The files that a package's commands run.
    fn programs(&self, _view: &ProjectView, _unit: UnitId) -> Vec<FileRef> {
        Vec::new()
    }

    /// The names of a package's commands.
    fn commands(&self, _view: &ProjectView, _unit: UnitId) -> Vec<String> {
        Vec::new()
    }

    /// Whether installing a package is enough for other code to load it.
    fn is_plugin(&self, _view: &ProjectView, _unit: UnitId) -> bool {
        false
    }

    /// The files that code which loads the whole package could load.
    fn public_files(&self, _view: &ProjectView, _unit: UnitId) -> Vec<FileRef> {
        Vec::new()
    }

    /// Whether the language or its standard library calls members of this name.
    fn is_protocol(&self, _member: &str) -> bool {
        false
    }

    /// Whether the platform's functions and types return only its own types, whose methods lead to
    /// other code only through [`Self::is_protocol`].
    fn has_closed_platform(&self) -> bool {
        false
    }

    /// Whether a package has native code that can run although nothing imports the package.
    fn links_unimported(&self, code: &Code) -> bool {
        code.has_native_code() && code.is_stub()
    }

    /// A package whose macros generate calls to this one without depending on it.
    fn called_by_macros(&self, _view: &ProjectView, _unit: UnitId) -> Option<UnitId> {
        None
    }

    /// Whether a call must give an argument for each parameter.
    fn checks_arity(&self) -> bool {
        false
    }

    /// Whether a function's signature matches the platform's member of that name.
    fn fits_protocol(&self, _member: &str, _function: &Function) -> bool {
        true
    }

    /// Whether a member is not for use from outside.
    fn is_private(&self, member: &str) -> bool;

    /// Whether an import name is the standard library's.
    fn is_platform(&self, name: &str) -> bool;
}

/// What the solver needs of a language. See [`ir::Program`].
pub trait FrontEnd: Send + Sync {
    fn object_model(&self) -> ir::ObjectModel;

    fn protocol_members(&self) -> Vec<&'static str>;

    /// Lowers a file, or returns a clause that says why it could not be read.
    fn lower(&self, path: &str, text: &str) -> Result<ir::Module, String>;

    /// The code of an [`ImportTarget::Model`]. The built-ins are named `builtins`.
    fn model(&self, name: &str) -> Option<Arc<ir::Module>>;

    fn name(&self, view: &ProjectView, target: &ImportTarget) -> String;

    fn parent(&self, _view: &ProjectView, _target: &ImportTarget) -> Option<ImportTarget> {
        None
    }

    fn companions(&self, _view: &ProjectView, _target: &ImportTarget) -> Vec<ImportTarget> {
        Vec::new()
    }

    fn matching(&self, view: &ProjectView, from: &FileRef, pattern: &str) -> Vec<ImportTarget>;

    fn named_by(&self, view: &ProjectView, from: &FileRef, string: &str) -> Vec<ImportTarget>;

    fn definers(&self, _view: &ProjectView, _package: &FileRef, _name: &str) -> Vec<ImportTarget> {
        Vec::new()
    }

    /// What servers and frameworks start in the project by convention.
    fn framework_starts(&self, _view: &ProjectView) -> Vec<SolverEntry> {
        Vec::new()
    }

    /// What is loaded merely because the package is installed.
    fn plugins(&self, _view: &ProjectView, _unit: UnitId) -> Vec<EntryAction> {
        Vec::new()
    }
}

/// Reads a compiled file's facts, or returns a clause that says why it could not be read.
pub type ReadCompiled = fn(&[u8]) -> Result<FileFacts, String>;

/// The constant properties of a language.
pub struct Traits {
    /// The member of a class that constructs an instance. Without one, calling a type converts its
    /// argument.
    pub constructor: Option<&'static str>,
    /// The member that runs when an instance is called.
    pub call_member: Option<&'static str>,
    /// Whether all packages share one namespace, so that any of them can import any other.
    pub has_global_namespace: bool,
    /// Whether every top-level name is a member of its module, including imported names.
    pub exports_everything: bool,
    /// Extensions of files that hold the language's code in a form that is not parsed.
    pub embedding_extensions: &'static str,
    /// Whether a string or a setting can load a package or name a member.
    pub reflective: bool,
    /// Whether the language's code can be part of a web page.
    pub runs_in_browser: bool,
    /// The interpreters that a shebang line names for this language.
    pub interpreters: &'static str,
    /// Servers and drivers that are in use although no code names them.
    pub loaded_without_import: &'static str,
}

/// What an import resolves to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ImportTarget {
    File(FileRef),
    /// A folder whose files together are one module.
    Package(FileRef),
    /// A file's export with the first name of `path`, followed by members of that export.
    Member {
        file: FileRef,
        path: Vec<String>,
    },
    /// A module with no code of its own, only submodules.
    Namespace(String),
    /// A part of a selected package that cannot be read, because it has no source or is a binary.
    Opaque {
        unit: UnitId,
        name: String,
    },
    /// A package that cannot lead to the vulnerable one.
    Foreign,
    /// A part of the platform that has no model.
    Platform,
    /// A model of a part of the platform, or of what a framework does.
    Model(String),
    /// A file that holds no code.
    Data,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Missing {
    /// A module that should be in the tree, such as one that a build generates.
    Module(String),
    /// The import name of a package, unless one in the inventory turns out to have it.
    Package(String),
}

pub struct Configured {
    pub target: ImportTarget,
    /// The project's file and line that name the target.
    pub at: Option<(String, u32)>,
}

pub struct Reference {
    pub module: ImportTarget,
    pub member: Option<String>,
    /// Modules that frameworks load by convention beside the named one.
    pub companions: Vec<ImportTarget>,
}

#[derive(Debug)]
pub struct Entry {
    pub path: String,
    pub kind: EntryKind,
    pub exports: Exports,
}

/// What code outside the project does with a module's exports.
#[derive(Clone, Copy, Debug)]
pub enum Exports {
    Called,
    /// Outside code may call the exports.
    Open,
    /// Outside code cannot call the exports.
    Closed,
}

impl Exports {
    pub fn called_if(is_api: bool) -> Self {
        if is_api { Self::Called } else { Self::Open }
    }
}
