//! Helpers for parsing with tree-sitter and walking its trees.

use std::ops::ControlFlow;

use tree_sitter::{Language, Node, ParseOptions, Parser, Range, Tree};

/// The parser reports progress every hundred operations. Ordinary code needs far fewer reports per
/// byte than this; error recovery on junk can need unboundedly many.
const REPORTS_PER_BYTE: usize = 1;

/// The grammar for a file's extension, in the languages whose fixes are compared by statement.
pub fn grammar(extension: &str) -> Option<Language> {
    let grammar = match extension {
        "py" => tree_sitter_python::LANGUAGE,
        "js" | "cjs" | "mjs" | "jsx" => tree_sitter_javascript::LANGUAGE,
        "ts" | "cts" | "mts" => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        "go" => tree_sitter_go::LANGUAGE,
        "rs" => tree_sitter_rust::LANGUAGE,
        "java" => tree_sitter_java::LANGUAGE,
        _ => return None,
    };
    Some(grammar.into())
}

/// Returns `None` if the parser gives up.
pub fn parse(language: &Language, source: &str) -> Option<Tree> {
    parse_part(language, source, None)
}

/// Parses a range of the text. The nodes keep their positions in the whole text.
pub fn parse_part(language: &Language, source: &str, part: Option<Range>) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(language).ok()?;
    parser.set_included_ranges(part.as_slice()).ok()?;
    let mut allowance =
        1000 + part.map_or(source.len(), |part| part.end_byte - part.start_byte) * REPORTS_PER_BYTE;
    let mut progress = |_: &_| {
        allowance = allowance.saturating_sub(1);
        if allowance == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let mut read = |offset: usize, _| source.as_bytes().get(offset..).unwrap_or_default();
    parser.parse_with_options(
        &mut read,
        None,
        Some(ParseOptions::new().progress_callback(&mut progress)),
    )
}

pub trait Syntax<'t>: Sized {
    fn field(self, name: &str) -> Option<Node<'t>>;
    fn fields(self, name: &str) -> Vec<Node<'t>>;
    /// The named children, without comments and parse errors.
    fn parts(self) -> Vec<Node<'t>>;
    fn first_part(self) -> Option<Node<'t>> {
        self.parts().into_iter().next()
    }
    /// The first part of this kind.
    fn part(self, kind: &str) -> Option<Node<'t>> {
        self.parts().into_iter().find(|part| part.kind() == kind)
    }
    fn text(self, source: &str) -> &str;
    /// The text of a field, or an empty string if the node lacks it.
    fn field_text<'s>(self, name: &str, source: &'s str) -> &'s str {
        self.field(name).map_or("", |field| field.text(source))
    }
    fn has_token(self, token: &str) -> bool;
    /// Visits the node and its descendants, skipping the children of a node for which `visit`
    /// returns false.
    fn visit(self, visit: impl FnMut(Node<'t>) -> bool);
}

impl<'t> Syntax<'t> for Node<'t> {
    fn field(self, name: &str) -> Option<Node<'t>> {
        self.child_by_field_name(name)
    }

    fn fields(self, name: &str) -> Vec<Node<'t>> {
        self.children_by_field_name(name, &mut self.walk()).filter(Node::is_named).collect()
    }

    fn parts(self) -> Vec<Node<'t>> {
        self.named_children(&mut self.walk()).filter(|child| !child.is_extra()).collect()
    }

    fn text(self, source: &str) -> &str {
        source.get(self.byte_range()).unwrap_or_default()
    }

    fn has_token(self, token: &str) -> bool {
        self.children(&mut self.walk()).any(|child| !child.is_named() && child.kind() == token)
    }

    fn visit(self, mut visit: impl FnMut(Node<'t>) -> bool) {
        let mut cursor = self.walk();
        loop {
            if visit(cursor.node()) && cursor.goto_first_child() {
                continue;
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return;
                }
            }
        }
    }
}

/// The outermost error nodes.
pub fn errors(root: Node) -> Vec<Node> {
    let mut found = Vec::new();
    root.visit(|node| {
        if node.is_error() {
            found.push(node);
        }
        node.has_error() && !node.is_error()
    });
    found
}

/// Whether a space-separated list has the word.
pub fn listed(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| entry == word)
}

pub fn is_minified(text: &str) -> bool {
    /// Hand-written code does not average this many bytes to a line.
    const LINE_LENGTH: usize = 400;
    text.len() > 2000 && text.len() / text.lines().count().max(1) > LINE_LENGTH
}
