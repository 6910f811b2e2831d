//! Lowers JavaScript strings. Only a string that could be a name, or part of one, is tracked.

use std::collections::BTreeSet;

use ir::{Constant, Key, Need, Operation, Var, WILDCARD};
use oxc_ast::ast::{BinaryExpression, BinaryOperator, Expression, TemplateLiteral};

use super::{Lowering, SCALAR, UNKNOWN};
use crate::{MAX_NAME_BYTES, Origin};

const SCRIPT_ENDINGS: [&str; 3] = [".js", ".mjs", ".cjs"];

fn could_be_name(text: &str) -> bool {
    let is_index = !text.is_empty() && text.bytes().all(|it| it.is_ascii_digit());
    text.len() <= MAX_NAME_BYTES
        && !is_index
        && !text.contains(|it: char| it.is_whitespace() || it == WILDCARD)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && !"_$".contains(it)).filter(|word| word.len() > 1)
}

impl Lowering<'_> {
    pub(super) fn string(&mut self, text: &str) -> Var {
        for word in words(text) {
            self.words.insert(self.out.name(word));
        }
        if text.contains("{{") || text.contains("<%") {
            crate::members_in_template(text).for_each(|name| _ = self.load(UNKNOWN, name));
        }
        if could_be_name(text) { self.out.string(text) } else { Constant::Text.into() }
    }

    /// The path of a script may start a worker or a process.
    pub(super) fn string_literal(&mut self, text: &str) -> Var {
        let path = text.trim_start_matches(['.', '/']);
        let is_script =
            SCRIPT_ENDINGS.iter().any(|ending| path.ends_with(ending)) && could_be_name(text);
        if is_script && self.origin == Origin::Source {
            let specifier = self.out.string(&format!("{WILDCARD}/{path}"));
            let module = self.out.define(|to| Operation::ImportComputed { to, specifier });
            self.store(module, ir::hidden::IS_MAIN, SCALAR);
            self.escape(module);
        }
        self.string(text)
    }

    /// Handles a file with a syntax error. Each word may be a member that it uses, and each quoted
    /// word a module.
    pub(super) fn unparsed(&mut self, text: &str) {
        words(text)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .for_each(|word| _ = self.load(UNKNOWN, word));
        for specifier in
            text.split(['"', '\'', '`']).filter(|it| could_be_name(it)).collect::<BTreeSet<_>>()
        {
            let module = self.import(specifier, Need::Speculative);
            self.escape(module);
        }
        for name in ["exports", ir::hidden::DEFAULT] {
            self.store(Constant::Module.into(), name, Constant::Foreign.into());
        }
    }

    fn template(&mut self, parts: Vec<Var>) -> Var {
        // In source, `Text` is a string that cannot be part of a name. In a model it is any string.
        match parts.contains(&Constant::Text.into()) && self.origin == Origin::Source {
            true => Constant::Text.into(),
            false => self.out.define(|to| Operation::Template { to, parts }),
        }
    }

    pub(super) fn template_literal(&mut self, literal: &TemplateLiteral) -> Var {
        if let Some(text) = literal.single_quasi() {
            return self.string_literal(&text);
        }
        let (mut parts, mut expressions) = (Vec::new(), literal.expressions.iter());
        for text in literal.quasis.iter().map(|it| it.value.cooked.unwrap_or(it.value.raw)) {
            parts.extend((!text.is_empty()).then(|| self.string(&text)));
            parts.extend(expressions.next().map(|it| self.expression(it)));
        }
        self.template(parts)
    }

    pub(super) fn addition(&mut self, mut sum: &BinaryExpression) -> Var {
        let mut operands = vec![&sum.right];
        while let Expression::BinaryExpression(left) = &sum.left
            && left.operator == BinaryOperator::Addition
        {
            operands.push(&left.right);
            sum = left;
        }
        operands.push(&sum.left);
        let values: Vec<Var> = operands.iter().rev().map(|it| self.expression(it)).collect();
        if operands.iter().any(|it| it.is_string_literal()) {
            self.template(values)
        } else if operands.iter().any(|it| it.is_number_literal()) {
            SCALAR
        } else {
            self.sum(&values)
        }
    }

    pub(super) fn sum(&mut self, operands: &[Var]) -> Var {
        let to = self.out.union([SCALAR]);
        operands.iter().for_each(|&from| self.out.emit(Operation::Operand { to, from }));
        to
    }

    /// A list of names is often written as one string.
    pub(super) fn split_literal(&mut self, text: &str, separator: &str) -> Var {
        let array = self.new_array();
        for part in text.split(separator) {
            let part = self.string(part);
            self.insert(array, Key::Any, part);
        }
        array
    }
}
