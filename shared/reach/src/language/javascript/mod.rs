//! JavaScript and TypeScript, as CommonJS or ES modules, and the script blocks of components.

mod aliases;
mod calls;
mod components;
mod definitions;
mod entries;
mod expressions;
mod imports;
mod knowledge;
mod manifest;
mod modules;
mod patterns;
mod statements;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use domain::PackageId;
use regex::Regex;
use source::{Tree, paths};

use super::syntax::{self, listed};
use super::{Entry, Language, Missing, Place, Reference, Traits};
use crate::facts::{Builder, FileFacts, FunctionId, Pattern, Var};
use crate::index::{Code, FileRef, UnitId, World};

static QUOTED: LazyLock<Regex> = LazyLock::new(|| crate::regex(r#"(?-u)["'`][@\w][\w./-]*["'`]"#));

pub struct JavaScript;

/// Turns one file's syntax into facts.
struct Lowering<'a> {
    b: Builder<'a>,
    /// The names of the definitions around the current node.
    path: Vec<String>,
    /// The functions around it that have their own `this` and `arguments`.
    receivers: Vec<(FunctionId, Var)>,
    /// The base of each class around it.
    bases: Vec<Var>,
    /// The variables that `createRequire` gives another `require`.
    requires: Vec<Var>,
    has_jsx: bool,
}

/// Written code does not average this many bytes to a line.
const MINIFIED_LINE_LENGTH: usize = 400;

impl Language for JavaScript {
    fn traits(&self) -> &'static Traits {
        &knowledge::TRAITS
    }

    fn is_source(&self, path: &str) -> bool {
        let is_declaration =
            [".d.ts", ".d.mts", ".d.cts"].iter().any(|suffix| path.ends_with(suffix));
        listed(knowledge::EXTENSIONS, &paths::extension(path).to_ascii_lowercase())
            && !is_declaration
    }

    fn facts(&self, path: &str, text: &str) -> FileFacts {
        let extension = paths::extension(path).to_ascii_lowercase();
        let component = listed(knowledge::COMPONENTS, &extension).then(|| components::split(text));
        let script = component.as_ref().map_or(text, |component| &component.script);
        let tree = parse(&extension, script);
        let mut lowering = Lowering {
            b: Builder::new(script),
            path: Vec::new(),
            receivers: Vec::new(),
            bases: Vec::new(),
            requires: Vec::new(),
            has_jsx: false,
        };
        match &tree {
            Some(tree) => lowering.module(tree.root_node()),
            None => lowering.b.unparsed_text(script),
        }
        if let Some(component) = &component {
            lowering.b.mentioned_in(&component.markup);
            lowering.b.mentioned_in(&components::respelled(&component.markup));
        }
        lowering.b.facts.minified = script.len() > 2000
            && script.len() / script.lines().count().max(1) > MINIFIED_LINE_LENGTH;
        lowering.b.finish(tree.as_ref().map(|tree| tree.root_node()))
    }

    fn package_files(
        &self,
        tree: &Tree,
        files_at: Option<&str>,
        _: &PackageId,
    ) -> (String, BTreeSet<String>) {
        super::files_below(tree, files_at, "node_modules/")
    }

    fn import_names(&self, package: &PackageId, _: Option<&Code>) -> Vec<String> {
        vec![package.name().to_owned()]
    }

    fn imported_names<'t>(&self, text: &'t str) -> Vec<&'t str> {
        let specifiers =
            QUOTED.find_iter(text).map(|found| found.as_str().trim_matches(['"', '\'', '`']));
        specifiers.map(|specifier| self.import_name_of(specifier)).collect()
    }

    fn import_name_of<'s>(&self, specifier: &'s str) -> &'s str {
        modules::split_package(specifier).0
    }

    fn resolve(&self, world: &World, from: &FileRef, specifier: &str) -> Vec<Place> {
        modules::resolve(world, from, specifier)
    }

    fn missing(
        &self,
        world: &World,
        from: &FileRef,
        specifier: &str,
        _: &[&str],
    ) -> Option<Missing> {
        modules::missing(world, from, specifier)
    }

    fn damaged_manifest(&self, code: &Code) -> Option<(String, String)> {
        super::manifest_fault(code, "package.json", |text| {
            serde_json::from_str::<manifest::Manifest>(text).is_ok()
        })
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
        world
            .code(unit)
            .map(|code| manifest::Manifest::read(&code, "").command_names())
            .unwrap_or_default()
    }

    fn is_private(&self, member: &str) -> bool {
        member.starts_with('#')
    }

    fn is_platform(&self, name: &str) -> bool {
        listed(knowledge::NODE_MODULES, name)
    }

    fn public_files(&self, world: &World, unit: UnitId) -> Vec<FileRef> {
        entries::public_files(world, unit)
    }

    fn is_protocol(&self, member: &str) -> bool {
        listed(knowledge::PROTOCOL, member)
    }
}

fn parse(extension: &str, script: &str) -> Option<tree_sitter::Tree> {
    let (javascript, typescript, tsx) = (
        tree_sitter_javascript::LANGUAGE,
        tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        tree_sitter_typescript::LANGUAGE_TSX,
    );
    let grammar = match extension {
        "ts" | "mts" | "cts" | "vue" | "svelte" | "astro" => typescript,
        "tsx" => tsx,
        _ => javascript,
    };
    let tree = syntax::parse(&grammar.into(), script);
    let is_clean = |tree: &tree_sitter::Tree| !tree.root_node().has_error();
    if tree.as_ref().is_some_and(is_clean) || extension == "tsx" {
        return tree;
    }
    // Flow annotations in a script, and JSX in a component, read as TSX.
    syntax::parse(&tsx.into(), script).filter(is_clean).or(tree)
}
