//! Go: the exported names of each package. A module's dependants are compiled against its new
//! release too, so the packages of theirs that the project builds are checked like its own.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

use domain::inventory::Project;
use domain::upgrade::{BrokenUse, NoUpgrade, VersionChange};
use packages::layout::is_installed_path;
use rayon::prelude::*;
use reach::syntax::{self, Syntax};
use regex::Regex;
use source::{Tree, paths};
use tree_sitter::Node;

use super::declarations::{Interface, Uses};
use super::tokens::Tokens;
use super::{Comparison, REMOVED, read_all};
use crate::Catalog;

pub struct BuiltFile {
    /// The module and its version; none for the project.
    module: Option<(String, String)>,
    is_upgraded: bool,
    path: String,
    text: String,
    /// Each import path, after its alias.
    imports: Vec<(String, String)>,
}

impl BuiltFile {
    fn new(
        (path, text): (String, String),
        module: Option<(String, String)>,
        is_upgraded: bool,
    ) -> Self {
        static BLOCK: LazyLock<Regex> =
            LazyLock::new(|| crate::regex(r"(?m)^import\s*(?:\((?:[^)/]|//.*|/)*\)|.*)"));
        static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
            crate::regex(r#"(?m)(?:^import[ \t]*\(?|^)[ \t]*([\w.]*)[ \t]*"([^"\n]+)""#)
        });
        let specs = BLOCK.find_iter(&text).flat_map(|block| IMPORT.captures_iter(block.as_str()));
        let imports = specs.map(|it| (it[1].to_owned(), it[2].to_owned())).collect();
        Self { module, is_upgraded, path, text, imports }
    }
}

/// The project's files, and those of every package that they import, as they are after the changes.
pub fn built_files(
    catalog: &Catalog,
    tree: &Tree,
    project: &Project,
    changes: &[VersionChange],
) -> Vec<BuiltFile> {
    let own =
        read_all(tree, &project.dir, |path| path.ends_with(".go") && !is_installed_path(path));
    let mut files: Vec<BuiltFile> =
        own.into_iter().map(|it| BuiltFile::new(it, None, false)).collect();
    let (mut seen, mut done) = (HashSet::new(), 0);
    while done < files.len() {
        let imports =
            files[std::mem::replace(&mut done, files.len())..].iter().flat_map(|it| &it.imports);
        let new: Vec<String> =
            imports.map(|it| it.1.clone()).filter(|it| seen.insert(it.clone())).collect();
        let read = |import: &String| {
            let holders = project
                .copies
                .iter()
                .filter(|it| paths::below(it.package.name(), import).is_some());
            let copy = holders.max_by_key(|it| it.package.name().len())?;
            let change = changes.iter().find(|it| it.package == copy.package);
            let version = change.map(|it| &*it.to).or(copy.version.resolved())?;
            let dir = paths::below(copy.package.name(), import)?;
            let sources = match (&copy.files_at, change) {
                (Some(vendored), None) => package_files(tree, &paths::join(vendored, dir)?),
                _ => package_files(&catalog.files(&copy.package, version).ok()?, dir),
            };
            let module = Some((copy.package.to_string(), version.to_owned()));
            let file = |it| BuiltFile::new(it, module.clone(), change.is_some());
            Some(sources.into_iter().map(file).collect::<Vec<_>>())
        };
        files.extend(new.par_iter().filter_map(read).flatten().collect::<Vec<_>>());
    }
    files
}

fn package_files(tree: &Tree, dir: &str) -> Vec<(String, String)> {
    let is_built = |path: &str| path.ends_with(".go") && !path.ends_with("_test.go");
    let mut files = read_all(tree, dir, |path| paths::parent(path) == dir && is_built(path));
    files.retain(|(_, text)| {
        !text.contains("//go:build ignore") && !text.contains("// +build ignore")
    });
    files
}

pub fn broken_uses(
    comparison: &Comparison,
    files: &[BuiltFile],
) -> Result<Vec<BrokenUse>, NoUpgrade> {
    let module = comparison.change.package.name();
    let is_its = |import: &&(String, String)| paths::below(module, &import.1).is_some();
    let is_user = |it: &&BuiltFile| {
        it.module.as_ref().is_none_or(|it| it.0 != module)
            && it.imports.iter().any(|it| is_its(&it))
    };
    let users: Vec<&BuiltFile> = files.iter().filter(is_user).collect();
    if users.is_empty() {
        return Ok(Vec::new());
    }
    let imported: BTreeSet<&str> =
        users.iter().flat_map(|it| &it.imports).filter(is_its).map(|it| &*it.1).collect();
    let (old, new) = comparison.releases()?;
    let ((old, names), (new, _)) =
        (interface(&old, module, &imported), interface(&new, module, &imported));
    let check = |file: &&BuiltFile| {
        let alias = |(alias, path): &(String, String)| {
            Some((if alias.is_empty() { names.get(path)? } else { alias }.clone(), path.clone()))
        };
        let aliases: HashMap<String, String> =
            file.imports.iter().filter(is_its).filter_map(alias).collect();
        let mut broken = old.broken(&new, &file.path, &uses(&file.text, &aliases), false);
        // An upgraded dependant may already be written for the new signature.
        broken.retain(|it| !file.is_upgraded || it.problem == REMOVED);
        let package = file.module.as_ref().map(|(name, version)| format!("{name} {version}"));
        broken
            .into_iter()
            .map(move |it| BrokenUse { package: package.clone(), ..it })
            .collect::<Vec<_>>()
    };
    Ok(users.par_iter().flat_map(check).collect())
}

fn uses(text: &str, aliases: &HashMap<String, String>) -> Uses {
    let tokens = Tokens::of(&tree_sitter_go::LANGUAGE.into(), text);
    let qualified = tokens.words().filter_map(|(at, token)| {
        let is_selected = tokens.near(at, -1) == ".";
        let scope = aliases.get(if is_selected { tokens.near(at, -2) } else { "." })?;
        Some((scope.clone(), token.text.to_owned(), token.line))
    });
    Uses { top_level: qualified.collect(), members: tokens.members() }
}

/// The interface of the imported packages, and the name of each.
fn interface(
    release: &Tree,
    module: &str,
    imports: &BTreeSet<&str>,
) -> (Interface, HashMap<String, String>) {
    let (mut interface, mut names) = (Interface::default(), HashMap::new());
    for &scope in imports {
        for (_, text) in package_files(release, paths::below(module, scope).unwrap_or_default()) {
            let Some(tree) = syntax::parse(&tree_sitter_go::LANGUAGE.into(), &text) else {
                continue;
            };
            tree.root_node().visit(|node| {
                if let Some(name) =
                    node.part("package_identifier").filter(|_| node.kind() == "package_clause")
                {
                    names.insert(scope.to_owned(), name.text(&text).to_owned());
                }
                declare(node, &text, |owner, name, signature| {
                    if name.starts_with(char::is_uppercase) {
                        interface.add(scope, owner, name, &signature.replace("interface{}", "any"));
                    }
                })
            });
        }
    }
    (interface, names)
}

/// Reports the owner, name and signature of what a node declares. Returns whether its children may
/// declare more.
fn declare(node: Node, text: &str, mut add: impl FnMut(&str, &str, &str)) -> bool {
    let name = node.field_text("name", text);
    match node.kind() {
        "function_declaration" => add("", name, &signature(node, text)),
        "method_declaration" => {
            let receiver = node.field("receiver").and_then(Syntax::first_part);
            let receiver = receiver.map_or("", |it| it.field_text("type", text));
            add(
                super::tokens::words(receiver).next().unwrap_or_default(),
                name,
                &signature(node, text),
            );
        }
        "var_spec" | "const_spec" => {
            node.fields("name").into_iter().for_each(|it| add("", it.text(text), ""))
        }
        "type_alias" => add("", name, ""),
        "type_spec" => {
            let Some(kind) = node.field("type") else { return false };
            let fields = kind.part("field_declaration_list").map(Syntax::parts).unwrap_or_default();
            for field in fields {
                let names = field.fields("name").into_iter();
                names.for_each(|it| add(name, it.text(text), field.field_text("type", text)));
            }
            let methods = kind.parts().into_iter().filter(|it| it.kind() == "method_elem");
            let methods: BTreeSet<&str> = methods
                .inspect(|it| add(name, it.field_text("name", text), &signature(*it, text)))
                .map(|it| it.field_text("name", text))
                .collect();
            // A type that implements an interface must have each of its methods.
            match kind.kind() {
                "interface_type" => add(
                    "",
                    name,
                    &format!("interface {{ {} }}", Vec::from_iter(methods).join("; ")),
                ),
                _ => add("", name, "type"),
            }
        }
        _ => return true,
    }
    false
}

/// The types of the parameters and results. A variadic parameter is left out, because adding one
/// breaks no call.
fn signature(function: Node, text: &str) -> String {
    let types = |list: Option<Node>| match list {
        Some(list) if list.kind() == "parameter_list" => {
            let fixed = list.parts().into_iter().filter(|it| it.kind() == "parameter_declaration");
            let each = fixed
                .flat_map(|it| vec![it.field_text("type", text); it.fields("name").len().max(1)]);
            each.collect::<Vec<_>>().join(", ")
        }
        single => single.map_or("", |it| it.text(text)).to_owned(),
    };
    format!("func({}) {}", types(function.field("parameters")), types(function.field("result")))
}
