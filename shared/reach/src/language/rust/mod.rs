//! Rust, with every feature and platform switched on.
//!
//! Paths, methods and fields are separate name spaces: a member is `name` in a path, `.name` as a
//! method, `#name` as a field and `name!` as a macro.

mod crates;
mod expressions;
mod generated;
mod items;
mod knowledge;
mod macros;
mod paths;
mod types;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use domain::{PackageId, Scope};
use regex::Regex;
use source::Tree;

use super::syntax::{self, listed};
use super::{Entry, ImportTarget, Language, Missing, Traits};
use crate::facts::{Builder, FileFacts, Var};
use crate::index::{Code, FileRef, ProjectView, UnitId, unit_for};

static PATH_START: LazyLock<Regex> =
    LazyLock::new(|| crate::regex(r"(?-u)\b(?:use|extern crate) +(\w+)"));

pub struct Rust;

/// Turns one file's syntax into facts.
struct Lowering<'a> {
    b: Builder<'a>,
    source: &'a str,
    /// The modules around the current node, each with its folder below the file's own.
    modules: Vec<(Var, &'a str)>,
    /// The glob imports of the enclosing blocks.
    globs: Vec<Var>,
    /// The names of the enclosing type and functions.
    path: Vec<&'a str>,
    /// The types that have been named since the last `flush_named_types`.
    named_types: Vec<Var>,
    /// How many macro calls deep the items are.
    expansions: usize,
    /// Whether the current item, or an enclosing one, has an attribute macro.
    is_marked: bool,
}

impl Language for Rust {
    fn traits(&self) -> &'static Traits {
        &knowledge::TRAITS
    }

    fn is_source(&self, path: &str) -> bool {
        path.ends_with(".rs")
    }

    fn facts(&self, _path: &str, text: &str) -> FileFacts {
        let mut lowering = Lowering {
            b: Builder::new(text),
            source: text,
            modules: vec![(Var::MODULE, "")],
            globs: Vec::new(),
            path: Vec::new(),
            named_types: Vec::new(),
            expansions: 0,
            is_marked: false,
        };
        let tree = syntax::parse(&tree_sitter_rust::LANGUAGE.into(), text);
        match &tree {
            Some(tree) => lowering.file(tree.root_node()),
            None => lowering.b.unparsed_text(text),
        }
        lowering.b.finish(tree.as_ref().map(|tree| tree.root_node()))
    }

    fn package_files(
        &self,
        tree: &Tree,
        files_at: Option<&str>,
        _: &PackageId,
    ) -> (String, BTreeSet<String>) {
        super::files_below(tree, files_at, |path| !path.starts_with("target/"))
    }

    fn import_names(&self, package: &PackageId, _: Option<&Code>) -> Vec<String> {
        vec![package.name().replace('-', "_")]
    }

    fn imported_names<'t>(&self, text: &'t str) -> Vec<&'t str> {
        PATH_START.captures_iter(text).filter_map(|found| Some(found.get(1)?.as_str())).collect()
    }

    /// A crate that no manifest lists cannot be imported, so no specifier counts as its name.
    fn import_name_of<'s>(&self, _specifier: &'s str) -> &'s str {
        ""
    }

    fn resolve(&self, view: &ProjectView, from: &FileRef, specifier: &str) -> Vec<ImportTarget> {
        crates::resolve(view, from, specifier)
    }

    fn missing(
        &self,
        view: &ProjectView,
        from: &FileRef,
        specifier: &str,
        _: &[&str],
    ) -> Option<Missing> {
        let name = specifier.strip_prefix(crates::CHILD)?;
        view.resolve(from, specifier).is_empty().then(|| Missing::Module(name.to_owned()))
    }

    fn damaged_manifest(&self, code: &Code) -> Option<(String, String)> {
        super::manifest_fault(code, "Cargo.toml", |text| {
            toml::from_str::<crates::Manifest>(text).is_ok()
        })
    }

    fn main_member(&self) -> Option<&'static str> {
        Some("main")
    }

    fn entries(&self, view: &ProjectView) -> Vec<Entry> {
        crates::entries(view)
    }

    /// Another crate's build script can compile the native code into the program.
    fn links_unimported(&self, code: &Code) -> bool {
        code.has_native_code()
    }

    fn called_by_macros(&self, view: &ProjectView, unit: UnitId) -> Option<UnitId> {
        let name = view.installed(unit).package.name().replace('-', "_");
        let path = crate::regex(&format!(r"\b{} ?::", regex::escape(&name)));
        let writes_calls = |text: std::io::Result<String>| {
            let Ok(text) = text else { return true };
            let is_macro =
                ["macro_rules!", "TokenStream", "quote!"].iter().any(|it| text.contains(it));
            is_macro && path.is_match(&text)
        };
        let others = view.project().direct().filter(|it| view.unit_of(it.copy).is_none());
        others.filter(|it| it.scope == Scope::Production).map(|it| unit_for(it.copy)).find(
            |other| {
                view.code(*other).is_some_and(|code| {
                    code.shipped_sources().map(|path| code.text(path)).any(writes_calls)
                })
            },
        )
    }

    /// Implementing a trait of unlinked code already marks each of its members as called.
    fn is_protocol(&self, _member: &str) -> bool {
        false
    }

    fn is_private(&self, member: &str) -> bool {
        member.starts_with('#') || member.ends_with('!') || member == types::NAMED_TYPES
    }

    fn is_platform(&self, name: &str) -> bool {
        listed(knowledge::STANDARD_CRATES, name)
    }
}
