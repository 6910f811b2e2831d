//! Computes the digest and the identifiers of each named definition, so that releases can be
//! compared.

use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHasher};
use serde::{Deserialize, Serialize};
use tree_sitter::Node;

use super::{FunctionId, MODULE_BODY};

/// The named definition that a token belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Owner {
    Function(FunctionId),
    Datum(u32),
}

/// The definition that owns each syntax node. `None` marks an ignored node, like an import or a
/// docstring.
pub type Regions = FxHashMap<usize, Option<Owner>>;

#[derive(Default)]
pub struct Summary<'a> {
    pub digest: FxHasher,
    pub mentions: Vec<&'a str>,
}

/// Syntax that formatters and style changes add or remove.
const LAYOUT: [&str; 21] = [
    "variable_declarator",
    "assignment_expression",
    "pair",
    ",",
    ";",
    "(",
    ")",
    "'",
    "\"",
    "const",
    "let",
    "var",
    "string_start",
    "string_end",
    "line_continuation",
    "parenthesized_expression",
    "expression_statement",
    "export_statement",
    "export",
    "lexical_declaration",
    "variable_declaration",
];
const NOT_CODE: [&str; 7] = [
    "line_comment",
    "block_comment",
    "comment",
    "type",
    "type_annotation",
    "type_arguments",
    "hash_bang_line",
];

pub fn summarise<'a>(
    root: Node,
    source: &'a str,
    regions: &Regions,
) -> FxHashMap<Owner, Summary<'a>> {
    let mut summaries: FxHashMap<Owner, Summary> = FxHashMap::default();
    let mut cursor = root.walk();
    let mut owners = vec![Owner::Function(MODULE_BODY)];
    loop {
        let node = cursor.node();
        let kind = node.kind();
        let inherited =
            owners.last().copied().filter(|_| !(node.is_named() && NOT_CODE.contains(&kind)));
        if let Some(owner) = regions.get(&node.id()).copied().unwrap_or(inherited) {
            let summary = summaries.entry(owner).or_default();
            let text = source.get(node.byte_range()).unwrap_or_default();
            if !LAYOUT.contains(&kind) {
                kind.hash(&mut summary.digest);
                // A string's content has children only for its escapes.
                if node.child_count() == 0 || kind == "string_content" {
                    text.hash(&mut summary.digest);
                }
                // Indentation has no token, so the statement count marks where a block ends.
                if kind == "block" {
                    let mut children = node.walk();
                    let counts =
                        |child: &Node| !child.is_extra() && !regions.contains_key(&child.id());
                    node.named_children(&mut children)
                        .filter(counts)
                        .count()
                        .hash(&mut summary.digest);
                }
            }
            if kind.contains("identifier") && node.child_count() == 0 {
                summary.mentions.push(text);
            }
            if cursor.goto_first_child() {
                owners.push(owner);
                continue;
            }
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return summaries;
            }
            owners.pop();
        }
    }
}
