//! Go, for all platforms at once: build tags exclude nothing but tools and ignored files.

mod declarations;
mod expressions;
mod knowledge;
mod library;
mod packages;
mod statements;
mod strip;
mod types;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use domain::PackageId;
use regex::Regex;
use source::{Tree, paths};

use super::syntax::{self, listed};
use super::{Entry, ImportTarget, Language, Missing, Traits};
use crate::facts::{Builder, FileFacts, Function, Var};
use crate::index::{Code, FileRef, PROJECT, ProjectView};

static QUOTED_PATH: LazyLock<Regex> =
    LazyLock::new(|| crate::regex(r#"(?-u)"\w[\w-]*\.[\w./~-]+""#));
static NEVER_BUILT: LazyLock<Regex> =
    LazyLock::new(|| crate::regex(r"(?m-u)^//(go:build| ?\+build) +(ignore|tools)\s*$"));

pub struct Go;

/// Turns one file's syntax into facts.
struct Lowering<'a> {
    b: Builder<'a>,
    /// The file's text before `strip_inert`.
    whole: &'a str,
    /// Whether the file looks a method up by a computed name.
    reflects: bool,
    /// Imports whose members need no qualifier.
    dot_imports: Vec<Var>,
    /// Imports that are used under a name that their path does not show.
    unnamed_imports: Vec<Var>,
    /// The name of the declaration around the current node.
    path: String,
}

fn is_built(text: &str) -> bool {
    !NEVER_BUILT.is_match(text.split("\npackage ").next().unwrap_or(text))
}

fn lower(text: &str, whole: &str, outlined: bool) -> FileFacts {
    let mut lowering = Lowering {
        b: Builder::new(text),
        whole,
        reflects: false,
        dot_imports: Vec::new(),
        unnamed_imports: Vec::new(),
        path: String::new(),
    };
    let tree = syntax::parse(&tree_sitter_go::LANGUAGE.into(), text);
    match &tree {
        Some(tree) => lowering.file(tree.root_node(), text),
        None => lowering.b.unparsed_text(text),
    }
    lowering.b.finish(tree.as_ref().filter(|_| outlined).map(|tree| tree.root_node()))
}

impl Language for Go {
    fn traits(&self) -> &'static Traits {
        &knowledge::TRAITS
    }

    fn is_source(&self, path: &str) -> bool {
        path.ends_with(".go")
            && !path.ends_with("_test.go")
            && !paths::file_name(path).starts_with(['_', '.'])
    }

    fn facts(&self, _path: &str, text: &str) -> FileFacts {
        if is_built(text) {
            lower(&strip::strip_inert(text), text, false)
        } else {
            lower("", "", false)
        }
    }

    fn outliner(&self) -> Option<fn(&str) -> FileFacts> {
        Some(|text| lower(if is_built(text) { text } else { "" }, text, true))
    }

    fn package_files(
        &self,
        tree: &Tree,
        files_at: Option<&str>,
        package: &PackageId,
    ) -> (String, BTreeSet<String>) {
        match package.is_go_library() {
            true => library::files(tree),
            false => super::files_below(tree, files_at, |path| !path.starts_with("vendor/")),
        }
    }

    fn import_names(&self, package: &PackageId, _: Option<&Code>) -> Vec<String> {
        vec![package.name().to_owned()]
    }

    fn imported_names<'t>(&self, text: &'t str) -> Vec<&'t str> {
        QUOTED_PATH.find_iter(text).map(|found| found.as_str().trim_matches('"')).collect()
    }

    fn import_name_of<'s>(&self, specifier: &'s str) -> &'s str {
        specifier
    }

    fn resolve(&self, view: &ProjectView, from: &FileRef, specifier: &str) -> Vec<ImportTarget> {
        match from.unit != PROJECT && view.installed(from.unit).package.is_go_library() {
            true => packages::in_library(view, from.unit, specifier),
            false => packages::resolve(view, specifier),
        }
    }

    fn missing(&self, view: &ProjectView, _: &FileRef, path: &str, _: &[&str]) -> Option<Missing> {
        packages::is_missing(view, path).then(|| Missing::Module(path.to_owned()))
    }

    fn module_of(&self, file: &FileRef) -> ImportTarget {
        ImportTarget::Package(FileRef::new(file.unit, paths::parent(&file.path)))
    }

    fn parts(&self, view: &ProjectView, folder: &FileRef) -> Vec<FileRef> {
        let Some(code) = view.code(folder.unit) else { return Vec::new() };
        packages::sources_in(&code, &folder.path)
            .map(|path| FileRef::new(folder.unit, path))
            .collect()
    }

    fn locate<'s>(&self, package: &PackageId, symbol: &'s str) -> Option<(&'s str, &'s str)> {
        let rest = match package.is_go_library() {
            true => symbol,
            false => symbol.strip_prefix(package.name()).filter(|it| it.starts_with(['/', '.']))?,
        };
        let last = rest.rfind('/').unwrap_or_default();
        let dot = last + rest[last..].find('.')?;
        Some((rest[..dot].trim_start_matches('/'), &rest[dot + 1..]))
    }

    fn entries(&self, view: &ProjectView) -> Vec<Entry> {
        packages::entries(view)
    }

    fn is_protocol(&self, member: &str) -> bool {
        knowledge::PROTOCOL.iter().any(|(_, _, names)| listed(names, member))
    }

    fn has_closed_platform(&self) -> bool {
        true
    }

    fn checks_arity(&self) -> bool {
        true
    }

    fn fits_protocol(&self, member: &str, function: &Function) -> bool {
        let Some(results) = function.results else { return true };
        let signature = (function.declared_parameters(), results as usize);
        (knowledge::PROTOCOL.iter())
            .any(|(taken, given, names)| (*taken, *given) == signature && listed(names, member))
    }

    fn is_private(&self, member: &str) -> bool {
        !member.starts_with(char::is_uppercase)
    }

    fn is_platform(&self, name: &str) -> bool {
        packages::is_standard(name)
    }
}
