//! Python.

mod calls;
mod entries;
mod expressions;
mod knowledge;
mod layout;
mod modules;
mod scopes;
mod statements;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use domain::PackageId;
use regex::Regex;
use source::{Tree, paths};

use super::syntax::{self, listed};
use super::{Entry, Language, Missing, Place, Reference, Traits};
use crate::facts::{Builder, FileFacts, Pattern, Var};
use crate::index::{Code, FileRef, UnitId, World};

static IMPORTED: LazyLock<Regex> =
    LazyLock::new(|| crate::regex(r#"(?-u)\b(?:import|from)[ \t]+([\w., \t]+)|["'](\w+)["'.:]"#));

pub struct Python;

/// Turns one file's syntax into facts.
struct Lowering<'a> {
    b: Builder<'a>,
    /// The names of the classes and functions around the current node.
    path: Vec<&'a str>,
    /// The bases of each class around it.
    bases: Vec<Var>,
    /// The receiver of each method around it.
    receivers: Vec<Var>,
    in_class_body: bool,
    has_star_import: bool,
    knows_own_path: bool,
    /// The standard modules that are imported under their own names.
    standard_modules: Vec<&'a str>,
    /// The names that are imported from standard modules.
    standard_names: Vec<&'a str>,
}

impl Language for Python {
    fn traits(&self) -> &'static Traits {
        &knowledge::TRAITS
    }

    fn is_source(&self, path: &str) -> bool {
        listed("py pyw wsgi", &paths::extension(path).to_ascii_lowercase())
    }

    fn facts(&self, _path: &str, text: &str) -> FileFacts {
        let mut lowering = Lowering {
            b: Builder::new(text),
            path: Vec::new(),
            bases: Vec::new(),
            receivers: Vec::new(),
            in_class_body: false,
            has_star_import: false,
            knows_own_path: text.contains("__file__"),
            standard_modules: Vec::new(),
            standard_names: Vec::new(),
        };
        let tree = syntax::parse(&tree_sitter_python::LANGUAGE.into(), text);
        match &tree {
            Some(tree) => lowering.module(tree.root_node()),
            None => lowering.b.unparsed_text(text),
        }
        lowering.b.finish(tree.as_ref().map(|tree| tree.root_node()))
    }

    fn package_files(
        &self,
        tree: &Tree,
        files_at: Option<&str>,
        package: &PackageId,
    ) -> (String, BTreeSet<String>) {
        layout::package_files(tree, files_at, package)
    }

    fn import_names(&self, package: &PackageId, code: Option<&Code>) -> Vec<String> {
        layout::import_names(package, code)
    }

    fn imported_names<'t>(&self, text: &'t str) -> Vec<&'t str> {
        let lists =
            IMPORTED.captures_iter(text).filter_map(|found| found.get(1).or_else(|| found.get(2)));
        let names = lists
            .flat_map(|list| list.as_str().split(','))
            .filter_map(|item| item.split_whitespace().next());
        names.map(|name| self.import_name_of(name)).collect()
    }

    fn import_name_of<'s>(&self, specifier: &'s str) -> &'s str {
        specifier.split('.').next().unwrap_or(specifier)
    }

    fn resolve(&self, world: &World, from: &FileRef, specifier: &str) -> Vec<Place> {
        modules::resolve(world, from, specifier)
    }

    fn missing(
        &self,
        world: &World,
        from: &FileRef,
        specifier: &str,
        members: &[&str],
    ) -> Option<Missing> {
        modules::missing(world, from, specifier, members)
    }

    fn damaged_manifest(&self, code: &Code) -> Option<(String, String)> {
        let mut listings = code.files().filter(|path| path.ends_with("-info/entry_points.txt"));
        listings.find_map(|path| Some((path.to_owned(), code.text(path).err()?.to_string())))
    }

    fn submodules(&self, world: &World, parent: &Place, name: &str) -> Vec<Place> {
        modules::submodules(world, parent, name)
    }

    fn lazy_members(&self, world: &World, module: &FileRef, name: &str) -> Vec<Place> {
        modules::lazy_members(world, module, name)
    }

    fn enclosing_module(&self, world: &World, file: &FileRef) -> Option<(FileRef, String)> {
        modules::enclosing(world, file)
    }

    fn matching(&self, world: &World, from: &FileRef, pattern: &Pattern) -> Vec<Place> {
        modules::matching(world, from, pattern)
    }

    fn reference(&self, world: &World, from: &FileRef, word: &str) -> Option<Reference> {
        modules::reference(world, from, word)
    }

    fn entries(&self, world: &World) -> Vec<Entry> {
        entries::of_project(world)
    }

    fn programs(&self, world: &World, unit: UnitId) -> Vec<FileRef> {
        entries::programs(world, unit)
    }

    fn commands(&self, world: &World, unit: UnitId) -> Vec<String> {
        entries::declared(world, unit)
            .into_iter()
            .filter(|point| point.group == "console_scripts")
            .map(|point| point.name)
            .collect()
    }

    fn is_plugin(&self, world: &World, unit: UnitId) -> bool {
        let is_loaded =
            |group: &str| !listed(knowledge::TOOL_GROUPS, group.split('.').next().unwrap_or(group));
        let runs_at_start = world.code(unit).is_some_and(|code| {
            code.has("sitecustomize.py")
                || code.files().any(|path| path.ends_with(".pth") && !path.ends_with("-nspkg.pth"))
        });
        runs_at_start || entries::declared(world, unit).iter().any(|point| is_loaded(&point.group))
    }

    fn is_private(&self, member: &str) -> bool {
        member.starts_with('_') && !member.ends_with("__")
    }

    fn is_platform(&self, name: &str) -> bool {
        listed(knowledge::STANDARD_LIBRARY, name)
    }

    fn public_files(&self, world: &World, unit: UnitId) -> Vec<FileRef> {
        let code = world.code(unit);
        code.iter()
            .flat_map(|code| code.shipped_sources())
            .map(|path| FileRef::new(unit, path))
            .collect()
    }

    fn is_protocol(&self, member: &str) -> bool {
        (member.starts_with("__") && member.ends_with("__"))
            || listed(knowledge::DUCK_TYPED, member)
    }
}
