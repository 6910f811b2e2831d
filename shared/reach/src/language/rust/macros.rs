//! Lowers Rust macros without expanding them. Their arguments are read as items if they parse, and
//! else as tokens.

use tree_sitter::{Node, Range};

use super::paths::ROOTED;
use super::{Lowering, crates, knowledge};
use crate::facts::{CallKind, FunctionKind, Inheritance, Op, Usage, Var};
use crate::language::syntax::{self, Syntax, listed};

/// Limits nested macro calls, since each level parses its text again.
const MAX_EXPANSIONS: usize = 4;

impl<'a> Lowering<'a> {
    /// A macro is a function that runs all its rules. It is in scope by name alone.
    pub(super) fn macro_definition(&mut self, node: Node, name: &str) {
        let name = format!("{name}!");
        let function = self.token_function(
            node,
            name.clone(),
            true,
            node.parts().into_iter().filter_map(|rule| rule.field("right")).collect(),
        );
        self.b.store(Var::UNKNOWN, &name, function);
        self.modules_in(node);
    }

    /// The modules that a macro declares and the crates that it re-exports count as the crate
    /// root's. If the macro is invoked elsewhere, their items are found by name.
    fn modules_in(&mut self, definition: Node) {
        let texts: Vec<&str> = leaves(definition).iter().map(|leaf| self.b.text(*leaf)).collect();
        for tokens in texts.windows(4) {
            let (specifier, name) = match *tokens {
                [_, "mod", name, ";"] => (format!("{}{name}", crates::CHILD_OF_ANY), Some(name)),
                ["pub", "use", "::", package] | ["pub", "use", package, _]
                    if !package.starts_with('$') =>
                {
                    (package.to_owned(), None)
                }
                _ => continue,
            };
            if ["crate", "self", "super"].contains(&&*specifier) {
                continue;
            }
            let (root, module) = (
                self.b.import(crates::ROOT),
                self.b.with_speculative_imports(|b| b.import(&specifier)),
            );
            match name {
                Some(name) => self.b.store(root, name, module),
                None => {
                    self.b.inherit(root, module, Inheritance::Mixin);
                    self.reexport(root, module);
                }
            }
        }
    }

    /// Lowers tokens that cannot be parsed as items. Any call in them is possible.
    pub(super) fn unexpanded(&mut self, node: Node) {
        let function = self.token_function(node, self.qualified("<macro>"), false, vec![node]);
        self.b.escape(function);
    }

    fn token_function(&mut self, node: Node, name: String, named: bool, trees: Vec<Node>) -> Var {
        let since = self.named_types.len();
        self.b.open_function(node, name, named, FunctionKind::Plain);
        trees.into_iter().for_each(|tree| self.tokens(tree));
        self.flush_named_types(since, None);
        self.b.close_function()
    }

    pub(super) fn macro_call(&mut self, node: Node) -> Var {
        self.run_macro(node);
        node.parts().pop().into_iter().for_each(|tree| self.tokens(tree));
        Var::UNKNOWN
    }

    fn run_macro(&mut self, node: Node) {
        let segments = node.field("macro").and_then(|path| self.segments(path)).unwrap_or_default();
        self.b.at(node);
        self.call_macro(&segments);
    }

    fn call_macro(&mut self, segments: &[&str]) {
        if segments.len() > 1 {
            // Following the path loads the crate that defines the macro.
            self.follow(segments, Usage::Implied);
        }
        self.macro_named(segments);
    }

    pub(super) fn item_macro(&mut self, node: Node, holder: Option<Var>) {
        self.run_macro(node);
        let Some(tree) = node.parts().pop() else { return };
        if node.field("macro").is_some_and(|name| self.b.text(name) == "include") {
            let included = self.b.import(&format!(
                "{}{}",
                crates::CHILD_AT,
                self.b.text(tree).split('"').nth(1).unwrap_or_default()
            ));
            self.b.inherit(self.module(), included, Inheritance::Mixin);
            self.b.inherit(included, self.module(), Inheritance::Mixin);
        }
        if self.expand(tree, holder) {
            return;
        }
        // As in `cfg_if!`, the items may stand in blocks.
        let blocks = tree
            .parts()
            .into_iter()
            .filter(|part| part.kind() == "token_tree" && self.b.text(*part).starts_with('{'));
        let blocks: Vec<Node> = blocks.collect();
        let is_conditional =
            self.b.text(tree).trim_start_matches(['{', '(']).trim_start().starts_with("if ");
        if !(is_conditional && blocks.into_iter().all(|block| self.expand(block, holder))) {
            self.unexpanded(tree);
            self.declarations_in(tree);
        }
    }

    /// Lowers the tokens between the brackets as items. Returns false if they are not items.
    fn expand(&mut self, tree: Node, holder: Option<Var>) -> bool {
        let (Some(open), Some(close)) = (tree.child(0), tree.children(&mut tree.walk()).last())
        else {
            return false;
        };
        if self.expansions >= MAX_EXPANSIONS || open.end_byte() > close.start_byte() {
            return false;
        }
        let inside = Range {
            start_byte: open.end_byte(),
            end_byte: close.start_byte(),
            start_point: open.end_position(),
            end_point: close.start_position(),
        };
        let Some(parsed) =
            syntax::parse_part(&tree_sitter_rust::LANGUAGE.into(), self.source, Some(inside))
        else {
            return false;
        };
        let root = parsed.root_node();
        let is_item = |part: &Node| {
            super::items::is_item(part.kind())
                || part.kind() == "macro_invocation"
                || part.first_part().is_some_and(|inner| inner.kind() == "macro_invocation")
        };
        if root.has_error() || !root.parts().iter().all(is_item) {
            return false;
        }
        self.expansions += 1;
        self.items(root, holder);
        self.expansions -= 1;
        true
    }

    /// Declares the modules and types in unparsed tokens. Without its type, an `impl` block's items
    /// would count as members of everything.
    fn declarations_in(&mut self, tree: Node) {
        for pair in leaves(tree).windows(2) {
            let name = self.b.text(pair[1]);
            let declared = match self.b.text(pair[0]) {
                "mod" => self
                    .b
                    .with_speculative_imports(|b| b.import(&format!("{}{name}", crates::CHILD))),
                "struct" | "enum" if name.starts_with(char::is_uppercase) => {
                    self.b.produce(|to| Op::Class { to, open: true })
                }
                _ => continue,
            };
            self.define(name, declared);
        }
    }

    /// Lowers each path and each method call in a token tree.
    fn tokens(&mut self, tree: Node) {
        let leaves = leaves(tree);
        let texts: Vec<&str> = leaves.iter().map(|leaf| self.b.text(*leaf)).collect();
        let text = |at: usize| texts.get(at).copied().unwrap_or_default();
        let is_name = |text: &str| {
            text.starts_with(|c: char| c.is_alphabetic() || c == '_' || c == '$')
                && !listed(knowledge::KEYWORDS, text)
        };
        let (mut at, mut receiver) = (0, Var::UNKNOWN);
        while at < texts.len() {
            let (before, mut segments) = (at.checked_sub(1).map_or("", text), vec![text(at)]);
            self.b.at(leaves[at]);
            at += 1;
            if !is_name(segments[0]) {
                receiver = if segments[0] == "." { receiver } else { Var::UNKNOWN };
                continue;
            }
            while text(at) == "::" && is_name(text(at + 1)) {
                segments.push(text(at + 1));
                at += 2;
            }
            let is_called = matches!(text(at), "(" | "::");
            let is_argument = "([{,;".contains(before) && ")]},;".contains(text(at));
            if is_argument && segments[segments.len() - 1].starts_with(char::is_lowercase) {
                // A macro may be given another to invoke.
                self.macro_named(&segments);
            }
            receiver = match before {
                "fn" | "'" => Var::UNKNOWN,
                _ if text(at) == "!" => {
                    self.call_macro(&segments);
                    Var::UNKNOWN
                }
                "." if is_called => self.method_call(receiver, segments[0], &[]),
                "." => self.b.load(receiver, &format!("#{}", segments[0]), Usage::Value),
                "::" if segments.len() == 1 => {
                    self.b.load(Var::UNKNOWN, segments[0], Usage::Called)
                }
                "::" if !at
                    .checked_sub(2 * segments.len() + 1)
                    .is_some_and(|at| text(at).ends_with('>')) =>
                {
                    self.token_path(&[&[ROOTED], &segments[..]].concat(), is_called)
                }
                _ => self.token_path(&segments, is_called),
            };
        }
    }

    fn token_path(&mut self, segments: &[&str], is_called: bool) -> Var {
        let value = self.follow(segments, if is_called { Usage::Called } else { Usage::Value });
        if segments.last().is_some_and(|last| last.starts_with(char::is_uppercase)) {
            self.named_types.push(value);
        }
        if is_called {
            self.b.call(value, Vec::new(), CallKind::Plain);
        }
        self.constant(value)
    }
}

fn leaves(tree: Node) -> Vec<Node> {
    let mut leaves = Vec::new();
    tree.visit(|node| {
        let is_text = node.kind().ends_with("_literal") || node.kind().ends_with("comment");
        leaves.extend(Some(node).filter(|_| node.child_count() == 0 && !is_text));
        !is_text
    });
    leaves
}
