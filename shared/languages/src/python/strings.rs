//! Lowers Python strings. Only a string that could be a name, or part of one, is tracked.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use ir::{Argument, Collection, Constant, Key, Need, Operation, Returns, Special, Var};
use regex::Regex;
use ruff_python_ast::{
    Expr, ExprBinOp, ExprCall, ExprFString, FStringPart, InterpolatedStringElement, Operator,
};

use super::Lowering;
use crate::MAX_NAME_BYTES;

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"%(\(\w*\))?[-+#0-9.]*[a-zA-Z]|\{[^{}]*\}").expect("a valid pattern")
});

enum Part<'t> {
    Literal(&'t str),
    Value(Var),
}

fn could_be_name(text: &str) -> bool {
    text.len() <= MAX_NAME_BYTES
        && text.chars().all(|it| it.is_alphanumeric() || "_.:-/<>".contains(it))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && it != '_' && it != '.')
        .filter(|word| word.len() > 1)
}

fn literal(expression: &Expr) -> Option<&str> {
    Some(expression.as_string_literal_expr()?.value.to_str())
}

impl Lowering {
    pub(super) fn string(&mut self, text: &str) -> Var {
        for word in words(text) {
            self.words.insert(self.out.name(word));
            if text.starts_with("import ")
                || text.contains("\nimport ")
                || text.contains(" import ")
            {
                // With a dot, the word counts as the name of a module.
                self.words.insert(self.out.name(&format!("{word}.")));
            }
        }
        crate::members_in_template(text)
            .for_each(|name| _ = self.load(Constant::Unknown.into(), name));
        if could_be_name(text) { self.out.string(text) } else { Constant::Text.into() }
    }

    /// With a syntax error, each word of the file may be a variable, a member or a module that it uses.
    pub(super) fn unparsed(&mut self, text: &str) {
        self.out.line = 1;
        for word in words(text).collect::<BTreeSet<_>>() {
            word.split('.').for_each(|name| _ = self.load(Constant::Unknown.into(), name));
            let specifier = self.out.name(word);
            let module =
                self.out.define(|to| Operation::Import { to, specifier, need: Need::Speculative });
            self.escape(module);
        }
        self.escape(Constant::Module.into());
    }

    fn template(&mut self, parts: Vec<Part>) -> Var {
        let lower = |part| match part {
            Part::Literal(text) => self.string(text),
            Part::Value(value) => value,
        };
        let is_name =
            parts.iter().all(|part| !matches!(part, Part::Literal(text) if !could_be_name(text)));
        let parts: Vec<Var> = parts.into_iter().map(lower).collect();
        if is_name {
            self.out.define(|to| Operation::Template { to, parts })
        } else {
            Constant::Text.into()
        }
    }

    pub(super) fn formatted_string(&mut self, string: &ExprFString) -> Var {
        let mut parts = Vec::new();
        for part in &string.value {
            match part {
                FStringPart::Literal(it) => parts.push(Part::Literal(&it.value)),
                FStringPart::FString(it) => {
                    it.elements.iter().for_each(|it| parts.push(self.element(it)))
                }
            }
        }
        self.template(parts)
    }

    fn element<'e>(&mut self, element: &'e InterpolatedStringElement) -> Part<'e> {
        match element {
            InterpolatedStringElement::Literal(it) => Part::Literal(&it.value),
            InterpolatedStringElement::Interpolation(it) => {
                it.format_spec
                    .iter()
                    .flat_map(|it| &it.elements)
                    .for_each(|it| _ = self.element(it));
                let (value, unused) = (self.expression(&it.expression), self.out.variable());
                self.special(unused, value, "__str__", &[], Special::IfDefined);
                Part::Value(value)
            }
        }
    }

    /// Lowers `+` or `%` with a string literal, and returns `None` for any other operation.
    pub(super) fn string_operation(&mut self, operation: &ExprBinOp) -> Option<Var> {
        if operation.op == Operator::Mod {
            let format = literal(&operation.left)?;
            let arguments = operation
                .right
                .as_tuple_expr()
                .map_or(std::slice::from_ref(&*operation.right), |it| &it.elts);
            return Some(self.fill(format, "%s", arguments));
        }
        let (mut operands, mut rest) = (Vec::new(), operation);
        while rest.op == Operator::Add {
            operands.push(&*rest.right);
            match rest.left.as_bin_op_expr().filter(|it| it.op == Operator::Add) {
                Some(left) => rest = left,
                None => {
                    operands.push(&rest.left);
                    break;
                }
            }
        }
        operands.iter().find_map(|it| literal(it))?;
        let (to, mut parts) = (self.out.variable(), Vec::new());
        for operand in operands.into_iter().rev() {
            parts.push(literal(operand).map(Part::Literal).unwrap_or_else(|| {
                // The operand's class may define addition.
                let value = self.expression(operand);
                for method in ["__add__", "__radd__"] {
                    self.special(to, value, method, &[to], Special::IfDefined);
                }
                Part::Value(value)
            }));
        }
        let text = self.template(parts);
        self.out.copy(to, text);
        Some(to)
    }

    /// Lowers `format` or `split` on a string literal, and returns `None` for any other call.
    pub(super) fn string_method(&mut self, call: &ExprCall) -> Option<Var> {
        let method =
            call.func.as_attribute_expr().filter(|_| call.arguments.keywords.is_empty())?;
        let text = literal(&method.value)?;
        match (method.attr.as_str(), &*call.arguments.args) {
            ("format", arguments) => Some(self.fill(text, "{}", arguments)),
            ("split", arguments) if arguments.iter().all(Expr::is_string_literal_expr) => {
                let words: Vec<Var> = words(text).map(|word| self.string(word)).collect();
                let word = self.out.union(words.into_iter().chain([Constant::Text.into()]));
                Some(self.list_of(word))
            }
            _ => None,
        }
    }

    /// Code splits a dotted name to import its start and read its end.
    pub(super) fn split_name(&mut self, to: Var, from: Var, call: &ExprCall) {
        let Some(separator @ ("." | ":")) = call.arguments.args.first().and_then(literal) else {
            return;
        };
        let (parts, separator) =
            (self.collection(Collection::Tuple), separator.as_bytes()[0].into());
        let is_partition =
            call.func.as_attribute_expr().is_some_and(|it| it.attr.ends_with("partition"));
        for (place, is_end) in [(0, false), (1 + u32::from(is_partition), true)] {
            let part = self.out.define(|to| Operation::Part { to, from, separator, is_end });
            self.insert(parts, Key::Index(place), part);
        }
        self.out.copy(to, parts);
    }

    fn fill(&mut self, format: &str, placeholder: &str, arguments: &[Expr]) -> Var {
        let values: Vec<Var> = arguments.iter().map(|it| self.expression(it)).collect();
        for name in crate::members_in_template(format) {
            values.iter().for_each(|value| _ = self.load(*value, name));
        }
        let literals: Vec<&str> = format.split(placeholder).collect();
        let is_plain = literals.len() == values.len() + 1
            && literals.iter().all(|it| could_be_name(it))
            && !arguments.iter().any(Expr::is_starred_expr);
        if is_plain {
            let values = values.into_iter().map(Some).chain([None]);
            let pairs = literals.into_iter().zip(values);
            let parts =
                pairs.flat_map(|(text, value)| [Some(Part::Literal(text)), value.map(Part::Value)]);
            return self.template(parts.flatten().collect());
        }
        // A placeholder of another form is not matched to its value.
        let parts = PLACEHOLDER
            .split(format)
            .flat_map(|it| [Part::Value(Constant::Text.into()), Part::Literal(it)]);
        let text = self.template(parts.skip(1).collect());
        if !matches!(text, Var::Constant(_)) {
            let arguments = values.into_iter().map(Argument::Positional).collect();
            let callee = Constant::Pure(Returns::Text).into();
            self.out.define(|to| Operation::Call { to, callee, arguments, is_decorator: false });
        }
        text
    }
}
