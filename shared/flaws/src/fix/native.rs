//! Maps changed C functions to the names that a native module exports them by.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;
use source::git::fixes::{Commit, is_c_source};
use tree_sitter::{Node, Parser};

/// An entry of a table of methods, in Python's and in Node's interface.
static EXPORT: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(r#"(?:\{|METHOD\(|SetMethod\(\w+,)\s*"(\w+)"\s*,\s*(?:\([\w\s*()]+\)\s*)*&?(\w+)"#)
});
static STARTS_MODULE: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(r"PyModuleDef|Py_InitModule|NODE_MODULE|NAPI_MODULE|napi_define_properties")
});

/// A function, a variable, a type or a macro.
struct Item<'t> {
    file: &'t str,
    name: &'t str,
    text: &'t str,
}

/// The names of the functions that a commit changes in a file.
pub fn changed_names<'c>(commit: &'c Commit, path: &str) -> Vec<&'c str> {
    changed(commit, path).unwrap_or_default().into_iter().map(|it| it.name).collect()
}

fn changed<'c>(commit: &'c Commit, path: &str) -> Option<Vec<Item<'c>>> {
    let file = commit.files.iter().find(|it| it.path == path && is_c_source(path))?;
    let [old, new] =
        [&file.before, &file.after].map(|it| items(&file.path, it.as_deref().unwrap_or_default()));
    let kept: HashSet<&str> = new?.iter().map(|it| it.text).collect();
    Some(old?.into_iter().filter(|it| !kept.contains(it.text)).collect())
}

/// The module's members through which the changed code can run, or `None` if they are not known. A
/// method of a native type counts under the members that create an object of that type.
pub fn exports(commit: &Commit, paths: &[String]) -> Option<BTreeSet<String>> {
    let all = commit.native_sources.iter().map(|(path, text)| items(path, text));
    let all: Vec<Item> = all.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect();
    let mut users: HashMap<&str, Vec<&Item>> = HashMap::new();
    for item in &all {
        for word in crate::words(item.text).collect::<HashSet<_>>() {
            users.entry(word).or_default().push(item);
        }
    }
    let modules: Vec<&Item> = all.iter().filter(|it| STARTS_MODULE.is_match(it.text)).collect();
    let is_table = |item: &Item| {
        let names_it =
            |it: &&Item| it.file == item.file && crate::words(it.text).any(|it| it == item.name);
        EXPORT.is_match(item.text) && modules.iter().any(names_it)
    };
    let changed = paths.iter().map(|path| changed(commit, path)).collect::<Option<Vec<_>>>()?;
    let mut pending: Vec<&Item> = changed.iter().flatten().collect();
    let (mut seen, mut exports) = (HashSet::new(), BTreeSet::new());
    while let Some(item) = pending.pop() {
        if !seen.insert((item.file, item.name, item.text.len())) {
            continue;
        } else if item.name.is_empty() || STARTS_MODULE.is_match(item.text) || is_table(item) {
            // The code runs as the module loads, or adds a type to the module's members.
            return None;
        }
        let is_local = item.text.starts_with("static ") && !item.file.ends_with(".h");
        for user in users.get(item.name).into_iter().flatten() {
            if is_local && user.file != item.file {
            } else if is_table(user) {
                let entries = EXPORT.captures_iter(user.text).filter(|it| &it[2] == item.name);
                let names: Vec<String> = entries.map(|it| it[1].to_owned()).collect();
                exports.extend(Some(names).filter(|it| !it.is_empty())?);
            } else if !only_prepares(user, item.name) {
                pending.push(user);
            }
        }
    }
    (!exports.is_empty()).then_some(exports)
}

/// Whether `user` only initialises the type or checks an object against it, and creates no object.
fn only_prepares(user: &Item, name: &str) -> bool {
    let uses = crate::words(user.text).filter(|word| *word == name).count();
    let harmless = [format!("PyType_Ready(&{name})"), format!("== &{name}")];
    uses == harmless.iter().map(|it| user.text.matches(it).count()).sum::<usize>()
}

/// The top-level items of a C file. Returns `None` if it cannot be parsed.
fn items<'t>(file: &'t str, text: &'t str) -> Option<Vec<Item<'t>>> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_cpp::LANGUAGE.into()).ok()?;
    let tree = parser.parse(text, None)?;
    let (mut found, mut pending) = (Vec::new(), vec![tree.root_node()]);
    while let Some(node) = pending.pop() {
        let is_group = node.kind().starts_with("preproc_if")
            || crate::listed(
                "translation_unit preproc_else preproc_elif linkage_specification declaration_list namespace_definition",
                node.kind(),
            );
        let (own, name) =
            (&text[node.byte_range()], name_of(node).map(|it| &text[it.byte_range()]));
        let is_prototype = node.kind() == "declaration" && !own.contains('=');
        if is_group {
            pending.extend(node.named_children(&mut node.walk()));
        } else if !is_prototype && !crate::listed("comment preproc_include identifier", node.kind())
        {
            found.push(Item { file, name: name.unwrap_or_default(), text: own });
        }
    }
    Some(found)
}

fn name_of<'t>(node: Node<'t>) -> Option<Node<'t>> {
    let inner =
        |node: &Node<'t>| ["declarator", "name"].iter().find_map(|it| node.child_by_field_name(it));
    std::iter::successors(inner(&node), inner).last().filter(|it| it.kind().ends_with("identifier"))
}
