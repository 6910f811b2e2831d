//! One module for each language. A language gives facts and resolution rules; linking, target
//! discovery and search are shared.

mod go;
mod javascript;
mod jvm;
pub mod nominal;
mod python;
mod rust;
mod shallow;
pub mod syntax;

use std::collections::BTreeSet;
use std::sync::Arc;

use domain::code::EntryKind;
use domain::{Ecosystem, PackageId};

use source::Tree;

use crate::facts::{FileFacts, Function, Pattern};
use crate::index::{Code, FileRef, UnitId, World};
use crate::program::{Start, Use};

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

/// A package's files where they are all in one folder, without those of the packages inside it.
fn files_below(tree: &Tree, files_at: Option<&str>, nested: &str) -> (String, BTreeSet<String>) {
    let root = files_at.unwrap_or_default();
    let below =
        tree.files_in(root).iter().filter_map(|file| source::paths::below(root, &file.path));
    (root.to_owned(), below.filter(|path| !path.starts_with(nested)).map(str::to_owned).collect())
}

/// A source file's text. Of a compiled one, the names in it.
pub fn text_of(language: &dyn Language, tree: &Tree, path: &str) -> std::io::Result<String> {
    match language.compiled(path) {
        Some(_) => Ok(source::decode(&tree.read(path)?)),
        None => tree.read_text(path),
    }
}

/// Why a package's manifest cannot be used, with its path.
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

    /// With one, the solver links the code, and facts only list its definitions.
    fn front_end(&self) -> Option<&'static dyn FrontEnd> {
        None
    }

    fn is_source(&self, path: &str) -> bool;

    /// May depend on the path's extension, but on no other part of it.
    fn facts(&self, path: &str, text: &str) -> FileFacts;

    /// What gives facts with every definition and its text, where [`Self::facts`] keeps to what
    /// linking needs.
    fn outliner(&self) -> Option<fn(&str) -> FileFacts> {
        None
    }

    /// What reads a source file that is not text.
    fn compiled(&self, _path: &str) -> Option<ReadCompiled> {
        None
    }

    /// Without this, every package is opaque and a gap.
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

    /// Without parsing: the import names that source text uses, and perhaps a few more.
    fn imported_names<'t>(&self, text: &'t str) -> Vec<&'t str>;

    /// The import name at the start of a specifier.
    fn import_name_of<'s>(&self, specifier: &'s str) -> &'s str;

    fn resolve(&self, world: &World, from: &FileRef, specifier: &str) -> Vec<Place>;

    /// What is missing, if an import of the project leads nowhere. `members` are the names that it
    /// takes from the module.
    fn missing(
        &self,
        _world: &World,
        _from: &FileRef,
        _specifier: &str,
        _members: &[&str],
    ) -> Option<Missing> {
        None
    }

    /// The file that says what importing a package loads, and why it cannot be read.
    fn damaged_manifest(&self, _code: &Code) -> Option<(String, String)> {
        None
    }

    /// The member of a program's first module that it starts with, if that may be imported.
    fn main_member(&self) -> Option<&'static str> {
        None
    }

    /// The module that a file is, or is part of.
    fn module_of(&self, file: &FileRef) -> Place {
        Place::File(file.clone())
    }

    /// The files of a [`Place::Package`].
    fn parts(&self, _world: &World, _folder: &FileRef) -> Vec<FileRef> {
        Vec::new()
    }

    /// Where an advisory's symbols are exact: the folder within the package, and the name in it.
    fn locate<'s>(&self, _package: &PackageId, _symbol: &'s str) -> Option<(&'s str, &'s str)> {
        None
    }

    /// The modules that a computed import can name.
    fn matching(&self, _world: &World, _from: &FileRef, _pattern: &Pattern) -> Vec<Place> {
        Vec::new()
    }

    /// What a string names, if a framework takes it for a reference to code.
    fn reference(&self, _world: &World, _from: &FileRef, _word: &str) -> Option<Reference> {
        None
    }

    /// What a unit's resources and conventions load, if the unit ships.
    fn configured(&self, _world: &World, _unit: UnitId) -> Vec<Configured> {
        Vec::new()
    }

    /// How each shipped file is entered.
    fn entries(&self, world: &World) -> Vec<Entry>;

    /// The files behind a package's commands.
    fn programs(&self, _world: &World, _unit: UnitId) -> Vec<FileRef> {
        Vec::new()
    }

    /// The names of a package's commands.
    fn commands(&self, _world: &World, _unit: UnitId) -> Vec<String> {
        Vec::new()
    }

    /// Whether installing a package is enough for other code to load it.
    fn is_plugin(&self, _world: &World, _unit: UnitId) -> bool {
        false
    }

    /// The files that something which loads the whole package could load.
    fn public_files(&self, _world: &World, _unit: UnitId) -> Vec<FileRef> {
        Vec::new()
    }

    /// Whether the language or its standard library calls members of this name.
    fn is_protocol(&self, _member: &str) -> bool {
        false
    }

    /// Whether the platform's functions and types give back only its own types, whose methods lead
    /// to other code only through [`Self::is_protocol`].
    fn has_closed_platform(&self) -> bool {
        false
    }

    /// Whether a package has native code that can run although nothing imports the package.
    fn links_unimported(&self, code: &Code) -> bool {
        code.has_native_code() && code.is_stub()
    }

    /// A package whose macros write calls to this one, which it does not depend on.
    fn called_by_macros(&self, _world: &World, _unit: UnitId) -> Option<UnitId> {
        None
    }

    /// Whether a call must give an argument for each parameter.
    fn checks_arity(&self) -> bool {
        false
    }

    /// Whether a function's signature lets it be that member.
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

    /// The error is a clause saying why the file could not be read.
    fn lower(&self, path: &str, text: &str) -> Result<ir::Module, String>;

    /// Of a [`Place::Model`]. The built-ins are named `builtins`.
    fn model(&self, name: &str) -> Option<Arc<ir::Module>>;

    fn name(&self, world: &World, place: &Place) -> String;

    fn parent(&self, _world: &World, _place: &Place) -> Option<Place> {
        None
    }

    fn companions(&self, _world: &World, _place: &Place) -> Vec<Place> {
        Vec::new()
    }

    fn matching(&self, world: &World, from: &FileRef, pattern: &str) -> Vec<Place>;

    fn named_by(&self, world: &World, from: &FileRef, string: &str) -> Vec<Place>;

    fn definers(&self, _world: &World, _package: &FileRef, _name: &str) -> Vec<Place> {
        Vec::new()
    }

    /// What servers and frameworks start in the project by convention.
    fn framework_starts(&self, _world: &World) -> Vec<Start> {
        Vec::new()
    }

    /// What installing a package is enough to have loaded.
    fn plugins(&self, _world: &World, _unit: UnitId) -> Vec<Use> {
        Vec::new()
    }
}

/// The error is a clause saying why the file could not be read.
pub type ReadCompiled = fn(&[u8]) -> Result<FileFacts, String>;

pub struct Traits {
    /// A class's member that builds an instance; without one, a class is a function.
    pub constructor: Option<&'static str>,
    /// An instance's member that runs when it is called.
    pub call_member: Option<&'static str>,
    /// All packages share one name space, so any of them can import any other.
    pub flat_environment: bool,
    /// Every top-level name is a member of its module, imported ones too.
    pub exports_everything: bool,
    /// Extensions of files that hold its code in a form that is not parsed.
    pub embedding_extensions: &'static str,
    /// A string or a setting can load a package or name a member.
    pub reflective: bool,
    /// Its code can stand in a web page.
    pub runs_in_pages: bool,
    /// What a script's first line names to be run as this language.
    pub interpreters: &'static str,
    /// Servers and drivers that are in use although no code names them.
    pub loaded_unnamed: &'static str,
}

/// Where an import leads.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    File(FileRef),
    /// A folder whose files together are one module.
    Package(FileRef),
    /// What a file exports under the first name, and then members of that.
    Member {
        file: FileRef,
        path: Vec<String>,
    },
    /// A module with no code of its own, only submodules.
    Namespace(String),
    /// Into a package of the search, but to nothing that can be read: no source, or a binary.
    Opaque {
        unit: UnitId,
        name: String,
    },
    /// A package that cannot lead to the vulnerable one.
    Foreign,
    /// A part of the platform that has no model.
    Platform,
    /// A model of one, or of what a framework does.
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
    pub place: Place,
    /// The project's file and line that name it.
    pub at: Option<(String, u32)>,
}

pub struct Reference {
    pub module: Place,
    pub member: Option<String>,
    /// Modules that frameworks load by convention beside the named one.
    pub companions: Vec<Place>,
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
    /// It may call them.
    Open,
    /// It cannot.
    Closed,
}

impl Exports {
    pub fn called_if(is_api: bool) -> Self {
        if is_api { Self::Called } else { Self::Open }
    }
}
