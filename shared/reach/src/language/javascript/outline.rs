//! Lists a JavaScript file's named definitions, so that releases can be compared.

use languages::javascript::components;
use tree_sitter::{Node, Tree};

use crate::facts::{Builder, FileFacts, FunctionKind};
use crate::language::syntax::{self, Syntax, listed};

/// A function that declares this many others is a module's wrapper, whatever its name.
const WRAPPER_DECLARATIONS: usize = 25;

struct Outline<'a> {
    b: Builder<'a>,
    /// The names of the definitions around the current node.
    path: Vec<String>,
}

pub fn of(extension: &str, text: &str) -> FileFacts {
    let component = components::is_component(extension).then(|| components::split(text));
    let script = component.as_ref().map_or(text, |component| &component.script);
    let (tree, mut outline) =
        (parse(extension, script), Outline { b: Builder::new(script), path: Vec::new() });
    let root = tree.as_ref().map(Tree::root_node);
    root.into_iter().for_each(|root| outline.parts(root));
    outline.b.facts.minified = syntax::is_minified(script);
    outline.b.finish(root)
}

fn parse(extension: &str, script: &str) -> Option<Tree> {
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
    let is_clean = |tree: &Tree| !tree.root_node().has_error();
    if tree.as_ref().is_some_and(is_clean) || extension == "tsx" {
        return tree;
    }
    // Flow annotations in a script, and JSX in a component, parse as TSX.
    syntax::parse(&tsx.into(), script).filter(is_clean).or(tree)
}

fn is_function(kind: &str) -> bool {
    matches!(
        kind,
        "function_expression" | "arrow_function" | "generator_function" | "method_definition"
    ) || is_declaration(kind)
}

fn is_declaration(kind: &str) -> bool {
    matches!(kind, "function_declaration" | "generator_function_declaration")
}

impl<'a> Outline<'a> {
    fn qualified(&self, name: &str) -> String {
        self.path.iter().map(String::as_str).chain([name]).collect::<Vec<_>>().join(".")
    }

    fn parts(&mut self, node: Node) {
        if self.b.descend(node) {
            node.named_children(&mut node.walk()).for_each(|part| self.node(part));
            self.b.ascend();
        }
    }

    fn node(&mut self, node: Node) {
        match node.kind() {
            "import_statement" => self.import(node),
            "call_expression"
                if node.field("function").is_some_and(|it| self.b.text(it) == "require") =>
            {
                self.note_import(node, node.field("arguments").and_then(|it| it.part("string")));
                self.parts(node);
            }
            "member_expression" | "pair_pattern" => {
                self.b.note_read(node.field("property").or(node.field("key")));
                self.parts(node);
            }
            "shorthand_property_identifier_pattern" => self.b.note_read(Some(node)),
            "interface_declaration"
            | "type_alias_declaration"
            | "ambient_declaration"
            | "function_signature" => self.b.ignore_text(node),
            "expression_statement" if node.first_part().is_some_and(|it| it.kind() == "string") => {
                self.b.ignore_text(node)
            }
            "export_statement" => match (node.field("value"), node.field("declaration")) {
                (Some(value), _) => self.exported_value(node, value),
                (None, None) if !node.has_token("=") => self.import(node),
                _ => self.parts(node),
            },
            "class" | "class_declaration" | "abstract_class_declaration" => self.class(node, None),
            kind if is_function(kind) => self.function(node, None),
            "variable_declarator" | "assignment_expression" | "augmented_assignment_expression" => {
                self.assignment(node)
            }
            "pair" | "field_definition" | "public_field_definition" => {
                let key = ["key", "name", "property"].into_iter().find_map(|it| node.field(it));
                match (key.and_then(|it| self.key(it)), node.field("value")) {
                    (Some(name), Some(value)) if is_function(value.kind()) => {
                        self.named_value(node, value, name)
                    }
                    _ => self.parts(node),
                }
            }
            _ => self.parts(node),
        }
    }

    /// Records an import, or a re-export from another module.
    fn import(&mut self, node: Node) {
        self.b.ignore_text(node);
        self.note_import(node, node.field("source"));
        node.visit(|part| {
            self.b.note_read(part.field("name").filter(|_| part.kind().ends_with("_specifier")));
            true
        });
    }

    fn note_import(&mut self, node: Node, specifier: Option<Node>) {
        if let Some(specifier) = specifier.and_then(|it| self.key(it)) {
            self.b.at(node);
            self.b.import(specifier);
        }
    }

    /// A property's name, or `None` if it is computed.
    fn key(&self, key: Node) -> Option<&'a str> {
        let key = if key.kind() == "computed_property_name" { key.part("string")? } else { key };
        Some(self.b.text(key).trim_matches(['"', '\'']))
    }

    fn assignment(&mut self, node: Node) {
        let (target, value) = (
            node.field("name").or(node.field("left")),
            node.field("value").or(node.field("right")),
        );
        let (Some(text), Some(value)) = (target.map(|it| self.b.text(it)), value) else {
            return self.parts(node);
        };
        let is_plain =
            text.len() < 200 && text.chars().all(|c| c.is_alphanumeric() || "_$.#".contains(c));
        let parts: Vec<&str> =
            text.split('.').filter(|part| !listed("module exports prototype this", part)).collect();
        match text {
            "module.exports" | "exports" | "exports.default" => self.exported_value(node, value),
            _ if is_plain && !parts.is_empty() => self.named_value(node, value, &parts.join(".")),
            _ => self.parts(node),
        }
    }

    /// `whole` is the node that gives the value its name.
    fn named_value(&mut self, whole: Node, value: Node, name: &str) {
        if is_function(value.kind()) || value.kind() == "class" {
            self.b.ignore_around(whole, value);
            return if value.kind() == "class" {
                self.class(value, Some(name))
            } else {
                self.function(value, Some(name))
            };
        } else if !self.b.at_top_level() {
            return self.parts(whole);
        }
        self.b.open_datum(whole, self.qualified(name), false);
        let depth = self.path.len();
        self.path.extend((value.kind() == "object").then(|| name.to_owned()));
        self.parts(whole);
        self.path.truncate(depth);
        self.b.close_datum();
    }

    /// Records the value that a module exports as a whole. An object's members keep their own
    /// names.
    fn exported_value(&mut self, whole: Node, value: Node) {
        match value.kind() {
            "object" => self.parts(value),
            _ => self.named_value(
                whole,
                value,
                value.field("name").map_or("default", |name| self.b.text(name)),
            ),
        }
    }

    fn function(&mut self, node: Node, name: Option<&str>) {
        let name = name.or(node.field("name").and_then(|it| self.key(it)));
        let is_wrapper = self.b.at_top_level() && is_wrapper(node, name.is_some());
        let kind = if is_wrapper { FunctionKind::Module } else { FunctionKind::Plain };
        let (name, depth) = (name.filter(|_| !is_wrapper), self.path.len());
        self.b.open_function(
            node,
            self.qualified(name.unwrap_or("<anonymous>")),
            name.is_some(),
            kind,
        );
        self.path.extend(name.map(str::to_owned));
        self.parts(node);
        self.path.truncate(depth);
        self.b.close_function();
    }

    fn class(&mut self, node: Node, name: Option<&str>) {
        let name = name.or(node.field("name").map(|it| self.b.text(it))).unwrap_or("<class>");
        self.b.open_datum(node, self.qualified(name), true);
        self.path.push(name.to_owned());
        let is_constructor =
            |member: &Node| member.field("name").is_some_and(|it| self.b.text(it) == "constructor");
        if let Some(body) =
            node.field("body").filter(|body| !body.parts().iter().any(is_constructor))
        {
            // The implicit constructor initialises the fields.
            self.b.open_function(body, self.qualified("constructor"), false, FunctionKind::Plain);
            self.b.close_function();
        }
        self.parts(node);
        self.path.pop();
        self.b.close_datum();
    }
}

/// Whether a top-level function only wraps the module: it runs at once, or is a UMD factory.
fn is_wrapper(function: Node, is_named: bool) -> bool {
    let body = function.field("body").map(Node::parts).unwrap_or_default();
    if body.iter().filter(|statement| is_declaration(statement.kind())).count()
        >= WRAPPER_DECLARATIONS
    {
        return true;
    }
    let is_transparent = |node: &Node| {
        matches!(node.kind(), "parenthesized_expression" | "member_expression" | "arguments")
    };
    let around = std::iter::successors(Some(function).filter(|_| !is_named), Node::parent).skip(1);
    let call = around.into_iter().find(|node| !is_transparent(node));
    let mut callee = call
        .filter(|call| call.kind() == "call_expression")
        .and_then(|call| call.field("function"));
    while let Some(inner) = callee.filter(is_transparent) {
        callee = inner.first_part();
    }
    callee.is_some_and(|callee| is_function(callee.kind()))
}
