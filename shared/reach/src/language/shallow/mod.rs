//! Languages of which only the project's own code is analysed. Each package stays opaque, so one
//! that ships is never "not affected", and a call to an API that the advisory names is a resolved
//! path.

mod cpp;
mod csharp;
mod php;
mod ruby;

use std::collections::BTreeSet;

use domain::PackageId;
use source::{Tree, paths};

use super::nominal::{self, Dialect, Resolver, Specifier, SymbolTable, keys};
use super::syntax::listed;
use super::{Entry, ImportTarget, Language, Traits};
use crate::facts::FileFacts;
use crate::index::{Code, FileRef, ProjectView, UnitId};

pub use self::cpp::CPP;
pub use self::csharp::CSHARP;
pub use self::php::PHP;
pub use self::ruby::RUBY;

pub struct Shallow {
    dialect: Dialect,
    traits: &'static Traits,
    extensions: &'static str,
    /// The first parts of the standard library's names.
    platform: &'static str,
    /// The namespaces that a package's name suggests.
    likely_namespaces: fn(&str) -> Vec<String>,
    /// The pairs of package name and namespace that the project's lock file gives.
    locked_namespaces: fn(&ProjectView) -> Vec<(String, String)>,
}

const fn traits(embedding_extensions: &'static str, interpreters: &'static str) -> Traits {
    Traits {
        constructor: Some(keys::CONSTRUCTOR),
        call_member: None,
        has_global_namespace: false,
        exports_everything: false,
        embedding_extensions,
        reflective: true,
        runs_in_browser: false,
        interpreters,
        loaded_without_import: "",
    }
}

impl Shallow {
    fn symbol_table<'w>(&self, view: &'w ProjectView) -> &'w SymbolTable {
        view.symbol_table(|| {
            let locked = (self.locked_namespaces)(view);
            SymbolTable::new(view, view.shipped_files().to_vec(), |copy| {
                let package = &view.project().copies[copy].package;
                let own = locked.iter().filter(|(name, _)| package.is_named(name));
                own.map(|(_, namespace)| namespace.clone())
                    .chain((self.likely_namespaces)(package.name()))
                    .collect()
            })
        })
    }
}

impl Language for Shallow {
    fn traits(&self) -> &'static Traits {
        self.traits
    }

    fn is_source(&self, path: &str) -> bool {
        listed(self.extensions, paths::extension(path))
    }

    fn facts(&self, _path: &str, text: &str) -> FileFacts {
        self.dialect.facts(text)
    }

    fn reads_packages(&self) -> bool {
        false
    }

    fn package_files(
        &self,
        tree: &Tree,
        files_at: Option<&str>,
        _: &PackageId,
    ) -> (String, BTreeSet<String>) {
        super::files_below(tree, files_at, |_| true)
    }

    /// A name that only suggests a package is too weak a sign of a copy that no manifest lists.
    fn import_names(&self, _: &PackageId, _: Option<&Code>) -> Vec<String> {
        Vec::new()
    }

    fn imported_names<'t>(&self, _text: &'t str) -> Vec<&'t str> {
        Vec::new()
    }

    fn import_name_of<'s>(&self, specifier: &'s str) -> &'s str {
        specifier
    }

    fn resolve(&self, view: &ProjectView, from: &FileRef, specifier: &str) -> Vec<ImportTarget> {
        let resolver = Resolver {
            view,
            symbol_table: self.symbol_table(view),
            in_packages: |_, _| Vec::new(),
        };
        resolver.resolve(from, &Specifier::parse(specifier))
    }

    fn entries(&self, view: &ProjectView) -> Vec<Entry> {
        nominal::entries(view, &self.symbol_table(view).files)
    }

    /// Autoloaders, containers and linkers load packages that no code names.
    fn is_plugin(&self, _: &ProjectView, _: UnitId) -> bool {
        true
    }

    fn is_protocol(&self, _member: &str) -> bool {
        false
    }

    fn is_private(&self, member: &str) -> bool {
        keys::bare(member) != member
    }

    fn is_platform(&self, name: &str) -> bool {
        listed(self.platform, name.split(['.', '(']).next().unwrap_or(name))
    }
}
