//! A source file as a list of tokens, without comments.

use tree_sitter::{Language, Node};

#[derive(Clone, Copy, Default)]
pub struct Token<'t> {
    pub text: &'t str,
    pub line: u32,
}

pub struct Tokens<'t>(pub Vec<Token<'t>>);

impl<'t> Tokens<'t> {
    /// A string literal is one token, with its quotes.
    pub fn of(language: &Language, text: &'t str) -> Self {
        let mut tokens = Vec::new();
        let tree = reach::syntax::parse(language, text);
        let mut visit = |node: Node| {
            let is_string = node.kind() == "string" || node.kind().ends_with("string_literal");
            if !node.is_extra() && (is_string || node.child_count() == 0) {
                let line = node.start_position().row as u32 + 1;
                tokens.push(Token { text: reach::syntax::Syntax::text(node, text), line });
            }
            !is_string && (!node.is_extra() || node.is_error())
        };
        tree.iter().for_each(|tree| reach::syntax::Syntax::visit(tree.root_node(), &mut visit));
        Self(tokens)
    }

    /// The text at an offset from a position, which is empty outside the file.
    pub fn near(&self, at: usize, offset: isize) -> &'t str {
        at.checked_add_signed(offset).and_then(|at| self.0.get(at)).map_or("", |token| token.text)
    }

    /// The identifiers and keywords, with their positions.
    pub fn words(&self) -> impl Iterator<Item = (usize, Token<'t>)> {
        self.0.iter().copied().enumerate().filter(|(_, token)| is_word(token.text))
    }

    /// The names that follow `.` or `::`, or that label a field, with their lines.
    pub fn members(&self) -> Vec<(String, u32)> {
        let is_member =
            |at| matches!(self.near(at, -1), "." | "::" | "new") || self.near(at, 1) == ":";
        self.words()
            .filter(|(at, _)| is_member(*at))
            .map(|(_, it)| (it.text.into(), it.line))
            .collect()
    }
}

pub fn is_word(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '_' || c == '$')
}

/// The identifiers in a text.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '$').filter(|it| is_word(it))
}
