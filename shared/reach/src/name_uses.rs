//! Where one file defines, imports or calls given names, by its syntax alone. It serves repositories
//! that are too loosely known for a call graph.

use tree_sitter::{Language, Node};

use crate::language::syntax::{self, Syntax};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum UseKind {
    Definition,
    Call,
    Import,
}

#[derive(Debug, PartialEq)]
pub struct NameUse {
    pub kind: UseKind,
    pub name: String,
    pub line: u32,
    /// The named function that it is in.
    pub function: Option<String>,
}

/// How far above a name its call or import is looked for, as in `a.b.name()`.
const MAX_ANCESTORS: usize = 4;

/// Empty for a language without a grammar.
pub fn name_uses(path: &str, text: &str, names: &[&str]) -> Vec<NameUse> {
    let tree = grammar(source::paths::extension(path)).and_then(|it| syntax::parse(&it, text));
    let mut uses = Vec::new();
    let mut visit = |node: Node| {
        let words = || node.text(text).split(|c: char| !c.is_alphanumeric() && c != '_');
        let name = (node.child_count() == 0 && !node.is_extra())
            .then(|| words().find(|it| names.contains(it)));
        if let Some((name, kind)) =
            name.flatten().and_then(|name| Some((name, kind_of(node, text)?)))
        {
            let is_function = |it: &Node| {
                ["function", "method"].iter().any(|kind| it.kind().contains(kind))
                    && is_definition(it)
            };
            let function = ancestors(node)
                .filter(is_function)
                .find_map(|it| it.field("name").filter(|it| *it != node));
            let (name, line) = (name.to_owned(), node.start_position().row as u32 + 1);
            uses.push(NameUse {
                kind,
                name,
                line,
                function: function.map(|it| it.text(text).to_owned()),
            });
        }
        true
    };
    tree.iter().for_each(|tree| tree.root_node().visit(&mut visit));
    uses
}

fn ancestors(node: Node) -> impl Iterator<Item = Node> {
    std::iter::successors(node.parent(), Node::parent)
}

fn is_definition(node: &Node) -> bool {
    ["_definition", "_declaration", "_item", "_spec"].iter().any(|it| node.kind().ends_with(it))
        || node.kind() == "method"
}

fn kind_of(node: Node, text: &str) -> Option<UseKind> {
    let has = |node: &Node, words: &[&str]| words.iter().any(|it| node.kind().contains(it));
    let near = || ancestors(node).take(MAX_ANCESTORS);
    let is_import = |it: Node| {
        has(&it, &["import", "use_declaration", "using_directive"])
            || it.field_text("function", text) == "require"
    };
    if near().any(is_import) {
        return Some(UseKind::Import);
    }
    has(&node, &["identifier", "name", "constant"]).then_some(())?;
    if node.parent().is_some_and(|it| is_definition(&it) && it.field("name") == Some(node)) {
        return Some(UseKind::Definition);
    }
    let outer = near()
        .find(|it| has(it, &["argument", "call", "invocation", "new_expression", "creation"]))?;
    (!has(&outer, &["argument"])).then_some(UseKind::Call)
}

fn grammar(extension: &str) -> Option<Language> {
    let grammar = match extension {
        "tsx" => tree_sitter_typescript::LANGUAGE_TSX,
        "kt" => tree_sitter_kotlin_ng::LANGUAGE,
        "cs" => tree_sitter_c_sharp::LANGUAGE,
        "rb" => tree_sitter_ruby::LANGUAGE,
        "php" => tree_sitter_php::LANGUAGE_PHP,
        "c" | "cc" | "cpp" | "h" | "hpp" => tree_sitter_cpp::LANGUAGE,
        _ => return syntax::grammar(extension),
    };
    Some(grammar.into())
}

#[cfg(test)]
mod tests {
    use super::UseKind::*;
    use super::*;

    #[test]
    fn calls_imports_and_definitions_count_but_comments_strings_and_arguments_do_not() {
        for (path, text) in [
            (
                "a.py",
                "from y import load\ndef run():\n  y.load(1)\n  f(load, 'load') # load\ndef load(): pass",
            ),
            (
                "a.js",
                "const y = require('load')\nfunction run() {\n  y.load(1)\n  f(load, 'load') } // load\nfunction load() {}",
            ),
            (
                "a.go",
                "package a; import \"x/load\"\nfunc run() {\n  y.load(1)\n  f(load, \"load\") } // load\nfunc load() {}",
            ),
            (
                "a.rs",
                "use y::load;\nfn run() {\n  y.load(1);\n  f(load, \"load\"); } // load\nfn load() {}",
            ),
            (
                "A.java",
                "import y.load;\nclass A { void run() {\n  y.load(1);\n  f(load, \"load\"); } // load\nvoid load() {} }",
            ),
        ] {
            let uses = name_uses(path, text, &["load"]);
            let found: Vec<_> =
                uses.iter().map(|it| (it.kind, it.line, it.function.as_deref())).collect();
            assert_eq!(
                found,
                [(Import, 1, None), (Call, 3, Some("run")), (Definition, 5, None)],
                "{path}"
            );
        }
    }
}
