//! Expressions, assignments and type hints.

use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use super::Lowering;
use crate::facts::{
    CallKind, FunctionKind, ObjectKind, Op, Pattern, REGISTERS_SUBCLASSES, ScopeKind, Usage, Var,
};
use crate::language::syntax::Syntax;

static PERCENT_FIELD: LazyLock<Regex> =
    LazyLock::new(|| crate::regex(r"%(\(\w*\))?[-#0-9. ]*[a-z]"));
static DOTTED_NAME: LazyLock<Regex> = LazyLock::new(|| crate::regex(r"[\p{L}_][\w.]*"));
static FORMATTED_MEMBERS: LazyLock<Regex> = LazyLock::new(|| crate::regex(r"(?-u)\{\w*\.([\w.]+)"));
static BRACE_FIELD: LazyLock<Regex> = LazyLock::new(|| crate::regex(r"\{[^}]*\}"));

const MAX_PATTERN_DEPTH: u32 = 32;

impl<'a> Lowering<'a> {
    pub(super) fn optional(&mut self, node: Option<Node>) -> Var {
        node.map_or(Var::NOTHING, |node| self.expression(node))
    }

    pub(super) fn expression(&mut self, node: Node) -> Var {
        self.used_as(node, Usage::Value)
    }

    pub(super) fn used_as(&mut self, node: Node, usage: Usage) -> Var {
        if !self.b.descend(node) {
            return Var::UNKNOWN;
        }
        let value = match node.kind() {
            "identifier" => self.read(self.b.text(node)),
            "attribute" => self.attribute(node, usage).1,
            "call" => self.call(node, usage),
            "subscript" => self.subscript(node),
            "assignment" | "augmented_assignment" => self.assignment(node),
            "named_expression" => {
                let value = self.optional(node.field("value"));
                node.field("name").into_iter().for_each(|name| self.assign(name, value));
                value
            }
            "lambda" => self.function(node, node, None, FunctionKind::Plain),
            "string" => self.string(node),
            "integer" | "float" | "true" | "false" | "none" | "ellipsis" => Var::NOTHING,
            "parenthesized_expression"
            | "await"
            | "list_splat"
            | "dictionary_splat"
            | "boolean_operator" => {
                let values = self.parts(node);
                self.b.either(values)
            }
            "conditional_expression" => {
                let values = self.parts(node);
                self.b.either(values.into_iter().step_by(2))
            }
            "list" | "tuple" | "set" | "dictionary" | "expression_list" => {
                self.collection(node.parts())
            }
            "list_comprehension"
            | "set_comprehension"
            | "dictionary_comprehension"
            | "generator_expression" => self.comprehension(node),
            "comparison_operator" | "not_operator" | "concatenated_string" | "slice" => {
                node.parts().into_iter().filter(|part| !is_plain_string(*part)).for_each(|part| {
                    self.expression(part);
                });
                Var::NOTHING
            }
            "as_pattern" => {
                self.optional(node.first_part());
                node.field("alias")
                    .into_iter()
                    .for_each(|target| self.assign(target, Var::UNKNOWN));
                Var::NOTHING
            }
            // Operators can be overloaded, and adding lists keeps their elements.
            "binary_operator" => {
                let values = self.parts(node);
                values.iter().for_each(|value| self.b.escape(*value));
                self.b.either(values.into_iter().take(1).chain([Var::UNKNOWN]))
            }
            _ => {
                self.escape_parts(node);
                Var::UNKNOWN
            }
        };
        self.b.ascend();
        value
    }

    fn parts(&mut self, node: Node) -> Vec<Var> {
        node.parts().into_iter().map(|part| self.expression(part)).collect()
    }

    pub(super) fn escape_parts(&mut self, node: Node) {
        self.parts(node).into_iter().for_each(|value| self.b.escape(value));
    }

    /// The object, and its member.
    pub(super) fn attribute(&mut self, node: Node, usage: Usage) -> (Var, Var) {
        let (Some(object), Some(member)) = (node.field("object"), node.field("attribute")) else {
            return (Var::UNKNOWN, Var::UNKNOWN);
        };
        let name = self.b.text(member);
        if object.kind() == "call" && self.last_name(object) == "super" {
            let bases = self.bases.last().copied().unwrap_or(Var::UNKNOWN);
            let receiver = self.receivers.last().copied().unwrap_or(Var::UNKNOWN);
            self.b.at(member);
            return (receiver, self.b.load_for(bases, name, usage, Some(receiver)));
        }
        let object = self.used_as(object, Usage::Chained);
        self.b.at(member);
        match name {
            "__dict__" => {
                self.b.emit(Op::LoadComputed { object, pattern: Pattern::any(), called: false })
            }
            "__subclasses__" => self.b.store(object, REGISTERS_SUBCLASSES, Var::UNKNOWN),
            _ => {}
        }
        (object, self.b.load(object, name, usage))
    }

    fn subscript(&mut self, node: Node) -> Var {
        let keys = node.fields("subscript");
        let container = node.field("value");
        if let (Some(container), [key]) = (container, &keys[..])
            && self.b.text(container) == "sys.modules"
        {
            if self.b.text(*key) == "__name__" {
                return Var::MODULE;
            }
            self.expression(*key);
            let pattern = self.pattern(*key);
            return self.b.guessing(|b| b.import_pattern(pattern));
        }
        let container = self.optional(container);
        let sliced = keys.iter().any(|key| key.kind() == "slice");
        keys.into_iter().filter(|key| !is_plain_string(*key)).for_each(|key| {
            self.expression(key);
        });
        self.b.at(node);
        let getter = self.b.load(container, "__getitem__", Usage::Implied);
        let (item, element) =
            (self.b.call(getter, Vec::new(), CallKind::Implicit), self.b.element(container));
        self.b.either([item, if sliced { container } else { element }])
    }

    fn assignment(&mut self, node: Node) -> Var {
        let mut value = self.optional(node.field("right"));
        let hinted = self.hint(node.field("type"));
        if hinted != Var::NOTHING {
            value = self.b.either([value, hinted]);
        }
        let Some(target) = node.field("left") else { return value };
        if let Some(right) = node.field("right").filter(|_| target.kind() == "identifier") {
            self.b.spell(self.b.text(target), self.pattern(right));
        }
        if self.b.text(target) == "sys.modules[__name__]" && self.b.at_top_level() {
            // What takes the module's place answers for its members.
            let fallback = self.b.declare("__getattr__");
            self.b.copy(fallback, Var::UNKNOWN);
        }
        if node.kind() == "augmented_assignment" {
            self.expression(target);
            self.b.escape(value);
        }
        self.b.at(node);
        self.assign(target, value);
        value
    }

    pub(super) fn assign(&mut self, target: Node, value: Var) {
        if !self.b.descend(target) {
            return self.b.escape(value);
        }
        match target.kind() {
            "identifier" => self.write(self.b.text(target), value),
            "attribute" => {
                let object = target
                    .field("object")
                    .map_or(Var::UNKNOWN, |o| self.used_as(o, Usage::Chained));
                let name = target.field("attribute").map_or("", |name| self.b.text(name));
                self.b.store(object, name, value);
            }
            "subscript" => {
                for key in
                    target.fields("subscript").into_iter().filter(|key| !is_plain_string(*key))
                {
                    let key = self.expression(key);
                    self.b.escape(key);
                }
                let container = self.optional(target.field("value"));
                self.b.insert(container, value);
            }
            "as_pattern_target" | "parenthesized_expression" => {
                target.parts().into_iter().for_each(|part| self.assign(part, value));
            }
            _ => {
                let element = self.b.element(value);
                // What `items()` or `enumerate()` pair an element with is not tracked.
                let unpacked = self.b.either([element, value]);
                target.parts().into_iter().for_each(|part| self.assign(part, unpacked));
            }
        }
        self.b.ascend();
    }

    fn string(&mut self, node: Node) -> Var {
        for part in node.parts() {
            match part.kind() {
                "interpolation" => {
                    self.optional(part.field("expression"));
                    let nested =
                        part.field("format_specifier").map(Node::parts).unwrap_or_default();
                    nested
                        .into_iter()
                        .for_each(|field| _ = self.optional(field.field("expression")));
                }
                "string_content" => {
                    // Of a format string, the part before the first field can name a package.
                    self.b.at(node);
                    self.b.word(self.b.text(part).split(['%', '{']).next().unwrap_or_default());
                    self.b.embedded_code(self.b.text(part));
                    for field in FORMATTED_MEMBERS.captures_iter(self.b.text(part)) {
                        field[1].split('.').for_each(|name| self.b.word(name));
                    }
                }
                _ => {}
            }
        }
        Var::NOTHING
    }

    fn collection(&mut self, items: Vec<Node>) -> Var {
        let container = self.b.object(ObjectKind::Collection);
        for item in items {
            if let Some(key) = item
                .field("key")
                .filter(|key| !is_plain_string(*key) || self.b.text(*key).contains('.'))
            {
                let key = self.expression(key);
                self.b.escape(key);
            }
            let mut value = self
                .expression(item.field("value").filter(|_| item.kind() == "pair").unwrap_or(item));
            if item.kind().ends_with("_splat") {
                value = self.b.element(value);
            }
            self.b.at(item);
            self.b.insert(container, value);
        }
        container
    }

    fn comprehension(&mut self, node: Node) -> Var {
        let clauses = node.parts().into_iter().filter(|part| part.kind().ends_with("_clause"));
        let mut scopes = 0;
        for clause in clauses {
            if clause.kind() != "for_in_clause" {
                self.parts(clause);
                continue;
            }
            // The iterable is read before the clause's own names exist.
            let iterables: Vec<Var> =
                clause.fields("right").into_iter().map(|right| self.expression(right)).collect();
            let container = self.b.either(iterables);
            let element = self.b.element(container);
            self.b.open_scope(ScopeKind::Block);
            scopes += 1;
            if let Some(target) = clause.field("left") {
                self.declare_target(target);
                self.assign(target, element);
            }
        }
        let container = self.collection(node.fields("body"));
        (0..scopes).for_each(|_| self.b.close_scope());
        container
    }

    /// Lowers only the calls in syntax that is otherwise known to run nothing.
    pub(super) fn calls_in(&mut self, node: Node) {
        self.escape_outermost(node, &["call"]);
    }

    /// A base class can read its type arguments, and construct them.
    pub(super) fn escape_named_in(&mut self, node: Node) {
        self.escape_outermost(node, &["call", "attribute", "identifier"]);
    }

    fn escape_outermost(&mut self, node: Node, kinds: &[&str]) {
        let mut found = Vec::new();
        node.visit(|node| {
            found.extend(Some(node).filter(|node| kinds.contains(&node.kind())));
            !kinds.contains(&node.kind())
        });
        for node in found {
            let value = self.expression(node);
            self.b.escape(value);
        }
    }

    /// An instance of each class that a hint names.
    pub(super) fn hint(&mut self, hint: Option<Node>) -> Var {
        let Some(hint) = hint else { return Var::NOTHING };
        // `Annotated[T, Depends(f)]` and its like carry real calls.
        self.calls_in(hint);
        let text = self.b.text(hint).trim_matches(['"', '\'']);
        // A validator makes values of all the types, and calls what `Annotated` adds.
        let annotated = text.find("Annotated[").and_then(|at| Some(at + text[at..].find(',')?));
        for name in DOTTED_NAME.find_iter(text).skip(1) {
            let Some(class) = self.hinted(name.as_str()) else { continue };
            self.b.produce(|to| Op::InstanceOf { to, class });
            if annotated.is_some_and(|at| at < name.start()) {
                self.b.escape(class);
            }
        }
        let optional = text.split_once("Optional[").filter(|(before, _)| !before.contains('['));
        let text = optional
            .map_or(text, |(_, inner)| inner)
            .split(['[', ']', '|'])
            .next()
            .unwrap_or_default();
        let Some(class) = self.hinted(text.trim().trim_matches(['"', '\''])) else {
            return Var::NOTHING;
        };
        self.b.produce(|to| Op::InstanceOf { to, class })
    }

    fn hinted(&mut self, dotted: &str) -> Option<Var> {
        let mut names = dotted.split('.');
        let root = self.b.find(names.next()?)?;
        Some(names.fold(root, |object, name| self.b.load(object, name, Usage::Implied)))
    }

    /// The constant parts of a string expression. It emits nothing.
    pub(super) fn pattern(&self, node: Node) -> Pattern {
        self.pattern_within(node, MAX_PATTERN_DEPTH)
    }

    fn pattern_within(&self, node: Node, depth: u32) -> Pattern {
        let of = |part: Option<Node>| match part {
            Some(part) if depth > 0 => self.pattern_within(part, depth - 1),
            _ => Pattern::any(),
        };
        let formatted = |template: Option<Node>, field: &Regex| {
            of(template)
                .constant()
                .map_or_else(Pattern::any, |text| Pattern::from_format(text, field))
        };
        match node.kind() {
            "string" | "concatenated_string" | "parenthesized_expression" => node
                .parts()
                .into_iter()
                .map(|part| of(Some(part)))
                .fold(Pattern::exact(""), Pattern::then),
            "string_start" | "string_end" => Pattern::exact(""),
            "string_content" => Pattern::exact(self.b.text(node)),
            "binary_operator" if node.has_token("+") => {
                of(node.field("left")).then(of(node.field("right")))
            }
            "binary_operator" if node.has_token("%") => {
                formatted(node.field("left"), &PERCENT_FIELD)
            }
            "call" if self.last_name(node) == "format" => {
                formatted(node.field("function").and_then(|f| f.field("object")), &BRACE_FIELD)
            }
            _ => Pattern::any(),
        }
    }

    /// `c` for `a.b.c` and for `a.b.c(x)`.
    pub(super) fn last_name(&self, node: Node) -> &'a str {
        let node = node.field("function").filter(|_| node.kind() == "call").unwrap_or(node);
        let name = node.field("attribute").unwrap_or(node);
        if name.kind() == "identifier" { self.b.text(name) } else { "" }
    }
}

fn is_plain_string(node: Node) -> bool {
    node.kind() == "string"
        && node.named_child_count() <= 3
        && !node.parts().iter().any(|part| part.kind() == "interpolation")
}
