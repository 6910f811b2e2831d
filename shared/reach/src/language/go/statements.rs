//! Lowers Go statements, and the variables that they declare.

use tree_sitter::Node;

use super::Lowering;
use super::declarations::{RETURNED, specs};
use crate::facts::{Usage, Var};
use crate::language::syntax::Syntax;

impl Lowering<'_> {
    pub(super) fn statement(&mut self, node: Node) {
        if !self.b.descend(node) {
            return;
        }
        self.b.at(node);
        match node.kind() {
            "short_var_declaration" | "assignment_statement" | "receive_statement" => {
                let values = self.expressions(node.field("right"));
                self.b.at(node);
                self.assign_all(node, values);
            }
            "range_clause" => self.range(node),
            "var_declaration" | "const_declaration" => {
                for spec in specs(node) {
                    let values = self.declared_values(spec);
                    spec.fields("name")
                        .into_iter()
                        .zip(values)
                        .for_each(|(name, value)| self.define(name, value));
                }
            }
            "type_declaration" => {
                for spec in specs(node) {
                    self.type_definition(spec, spec.field("name").map(|name| self.b.text(name)));
                }
            }
            "return_statement" => {
                let values = self.expressions(node.first_part());
                if let (Some(returned), Some(first)) = (self.b.find(RETURNED), values.first()) {
                    self.b.copy(returned, *first);
                }
            }
            "send_statement" => {
                let [channel, value] =
                    ["channel", "value"].map(|side| self.optional(node.field(side)));
                self.b.insert(channel, value);
            }
            "type_switch_statement" => self.type_switch(node),
            "statement_list" | "for_clause" | "labeled_statement" => {
                node.parts().into_iter().for_each(|part| self.statement(part))
            }
            "label_name" | "break_statement" | "continue_statement" | "goto_statement"
            | "empty_statement" => {}
            "expression_statement"
            | "go_statement"
            | "defer_statement"
            | "inc_statement"
            | "dec_statement" => {
                self.optional(node.first_part());
            }
            kind if kind == "block" || kind.ends_with("_statement") || kind.ends_with("_case") => {
                self.b.open_scope();
                node.parts().into_iter().for_each(|part| self.statement(part));
                self.b.close_scope();
            }
            _ => drop(self.expressions(Some(node))),
        }
        self.b.ascend();
    }

    /// One value for each name of a `var` or `const` spec.
    pub(super) fn declared_values(&mut self, spec: Node) -> Vec<Var> {
        let (given, declared) = (self.expressions(spec.field("value")), spec.field("type"));

        let value = |at: usize| match given.get(at) {
            // The constant repeats the line before, whose type is not recorded.
            None if declared.is_none() => Var::UNKNOWN,
            None => self.zero_value(declared),
            Some(given) => self.assigned(declared, *given),
        };
        (0..spec.fields("name").len()).map(value).collect()
    }

    fn define(&mut self, name: Node, value: Var) {
        let var = self.b.declare(self.b.text(name));
        self.b.copy(var, value);
    }

    fn assign_all(&mut self, statement: Node, values: Vec<Var>) {
        let declares = statement.has_token(":=");
        let values = values.into_iter().chain(std::iter::repeat(Var::UNKNOWN));
        for (target, value) in
            statement.field("left").map(Node::parts).unwrap_or_default().into_iter().zip(values)
        {
            if declares { self.define(target, value) } else { self.assign(target, value) }
        }
    }

    fn assign(&mut self, target: Node, value: Var) {
        match target.kind() {
            "identifier" => match (self.b.text(target), self.b.find(self.b.text(target))) {
                ("_", _) => {}
                (_, Some(var)) if ![Var::UNKNOWN, Var::NOTHING].contains(&var) => {
                    self.b.copy(var, value)
                }
                (name, _) => self.b.store(Var::MODULE, name, value),
            },
            "selector_expression" => {
                let object = self.operand(target);
                self.b.store(
                    object,
                    target.field("field").map_or("", |field| self.b.text(field)),
                    value,
                );
            }
            "index_expression" => {
                self.optional(target.field("index"));
                let container = self.optional(target.field("operand"));
                self.b.insert(container, value);
            }
            _ => drop(self.used_as(target, Usage::Chained)),
        }
    }

    fn range(&mut self, clause: Node) {
        let source = self.optional(clause.field("right"));
        let element = self.b.element(source);
        // The first variable is a channel's element, or a key.
        let first = self.b.either([element, Var::UNKNOWN]);
        self.assign_all(clause, vec![first, element]);
    }

    fn type_switch(&mut self, node: Node) {
        self.b.open_scope();
        node.field("initializer").into_iter().for_each(|initializer| self.statement(initializer));
        let subject = self.optional(node.field("value"));
        let alias = node.field("alias").and_then(Node::first_part);
        for case in node.parts().into_iter().filter(|part| part.kind().ends_with("_case")) {
            self.b.open_scope();
            let types = case.fields("type");
            if let Some(alias) = alias {
                let value = if let [only] = types[..] {
                    self.value_of(Some(only), subject)
                } else {
                    subject
                };
                self.define(alias, value);
            }
            case.parts()
                .into_iter()
                .filter(|part| !types.contains(part))
                .for_each(|part| self.statement(part));
            self.b.close_scope();
        }
        self.b.close_scope();
    }
}
