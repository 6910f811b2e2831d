//! Lowers Go types: their definitions, and what a variable of each type can hold.

use tree_sitter::Node;

use super::{Lowering, knowledge};
use crate::facts::{Inheritance, ObjectKind, Op, Usage, Var};
use crate::language::syntax::{Syntax, listed};

/// Unkeyed literals of structs with more fields than this are rare, and are not tracked.
pub(super) const POSITIONAL_FIELDS: usize = 4;

impl<'a> Lowering<'a> {
    /// A value of the type, together with the values of `from` if the type does not determine the
    /// value.
    pub(super) fn value_of(&mut self, node: Option<Node>, from: Var) -> Var {
        let Some(node) = node else { return from };
        if !self.b.descend(node) {
            return Var::UNKNOWN;
        }
        let value = match node.kind() {
            "pointer_type" | "parenthesized_type" | "type_elem" => {
                self.value_of(node.first_part(), from)
            }
            "slice_type"
            | "array_type"
            | "implicit_length_array_type"
            | "map_type"
            | "channel_type" => {
                // A decoder may create values of the key type.
                if let Some(key) = node.field("key").filter(|key| !self.is_basic(*key)) {
                    self.zero_value(Some(key));
                }
                let inner = node.field("element").or_else(|| node.field("value"));
                if inner.is_some_and(|inner| self.is_basic(inner)) {
                    Var::NOTHING
                } else {
                    let element = self.b.element(from);
                    let element = self.value_of(inner, element);
                    let collection = self.collection_of([element]);
                    // Elements that are inserted through this variable are visible through `from`
                    // too.
                    self.b.either([collection, from])
                }
            }
            "struct_type" => {
                let class = self.b.produce(|to| Op::Class { to, open: false });
                self.fields(node, class);
                self.b.typed(class, from)
            }
            "function_type" | "interface_type" => self.b.either([Var::UNKNOWN, from]),
            _ if self.is_basic(node) => Var::NOTHING,
            _ => {
                let class = self.class_named(node);
                let value = self.b.typed(class, from);
                // The standard library's generic types return what they are given.
                let is_foreign =
                    node.field("type").is_some_and(|generic| generic.kind() == "qualified_type");
                if is_foreign { self.b.either([value, Var::UNKNOWN]) } else { value }
            }
        };
        self.b.ascend();
        value
    }

    pub(super) fn zero_value(&mut self, node: Option<Node>) -> Var {
        self.assigned(node, Var::NOTHING)
    }

    /// Like `value_of`. A variable that is not a pointer also creates a value of its type: a zero,
    /// or a converted constant.
    pub(super) fn assigned(&mut self, node: Option<Node>, from: Var) -> Var {
        let value = self.value_of(node, from);
        if node.is_some_and(|node| node.kind() != "pointer_type") {
            self.constructed(value);
        }
        value
    }

    pub(super) fn constructed(&mut self, class: Var) -> Var {
        if class != Var::NOTHING {
            self.b.emit(Op::Construct { class });
        }
        class
    }

    pub(super) fn collection_of(&mut self, elements: impl IntoIterator<Item = Var>) -> Var {
        let collection = self.b.object(ObjectKind::Collection);
        elements.into_iter().for_each(|element| self.b.insert(collection, element));
        collection
    }

    fn is_basic(&self, node: Node) -> bool {
        matches!(node.kind(), "type_identifier" | "identifier")
            && listed(knowledge::BASIC_TYPES, self.b.text(node))
    }

    fn class_named(&mut self, node: Node) -> Var {
        match node.kind() {
            "generic_type" => {
                self.type_arguments(node.field("type_arguments"));
                node.field("type").map_or(Var::UNKNOWN, |inner| self.class_named(inner))
            }
            "qualified_type" => {
                let package = node
                    .field("package")
                    .map_or(Var::UNKNOWN, |package| self.qualifier(self.b.text(package)));
                self.b.load(
                    package,
                    node.field("name").map_or("", |name| self.b.text(name)),
                    Usage::Implied,
                )
            }
            "type_identifier" if listed(knowledge::INTERFACE_TYPES, self.b.text(node)) => {
                Var::UNKNOWN
            }
            "type_identifier" => self.read(self.b.text(node), Usage::Implied),
            // The parser cannot always tell a type from a value.
            _ => self.expression(node),
        }
    }

    /// Generic code can make values of the types that it is given.
    pub(super) fn type_arguments(&mut self, list: Option<Node>) {
        for argument in list.map(Node::parts).unwrap_or_default() {
            let value = self.value_of(Some(argument), Var::NOTHING);
            self.constructed(value);
        }
    }

    pub(super) fn declare_type_parameters(&mut self, list: Option<Node>) {
        for name in list
            .map(Node::parts)
            .unwrap_or_default()
            .into_iter()
            .flat_map(|parameter| parameter.fields("name"))
        {
            self.b.alias(self.b.text(name), Var::UNKNOWN);
        }
    }

    /// Defines a type. `local` is its name if it is inside a function, so that its own fields can
    /// use it.
    pub(super) fn type_definition(&mut self, spec: Node, local: Option<&'a str>) -> Var {
        let itself = local.map(|name| self.b.declare(name));
        let Some(underlying) = spec.field("type") else { return Var::UNKNOWN };
        self.b.open_scope();
        self.declare_type_parameters(spec.field("type_parameters"));
        let is_named =
            matches!(underlying.kind(), "type_identifier" | "qualified_type" | "generic_type")
                && !self.is_basic(underlying);
        let class = match underlying.kind() {
            "interface_type" => Var::UNKNOWN,
            _ if spec.kind() == "type_alias" && is_named => self.class_named(underlying),
            _ if spec.kind() == "type_alias" => Var::UNKNOWN,
            kind => {
                let class = self.b.produce(|to| Op::Class { to, open: kind == "function_type" });
                if kind == "struct_type" {
                    self.fields(underlying, class);
                } else if !self.is_basic(underlying) {
                    let (instance, value) = (
                        self.b.typed(class, Var::NOTHING),
                        self.value_of(Some(underlying), Var::NOTHING),
                    );
                    let element = self.b.element(value);
                    self.b.insert(instance, element);
                    self.b.store(class, "<element>", element);
                    if is_named {
                        self.b.inherit(class, value, Inheritance::PlainBase);
                    }
                }
                class
            }
        };
        self.b.close_scope();
        itself.into_iter().for_each(|itself| self.b.copy(itself, class));
        class
    }

    fn fields(&mut self, structure: Node, class: Var) {
        let mut fields = Vec::new();
        for field in structure.first_part().map(Node::parts).unwrap_or_default() {
            let Some(declared) = field.field("type") else { continue };
            let (names, value) =
                (field.fields("name"), self.value_of(Some(declared), Var::NOTHING));
            fields.extend(names.iter().map(|name| (self.b.text(*name), value, false)));
            if names.is_empty() {
                let name = self
                    .b
                    .text(declared)
                    .split('[')
                    .next()
                    .and_then(|name| name.rsplit(['.', '*']).next());
                fields.push((name.unwrap_or_default(), value, true));
            }
        }
        let is_short = fields.len() <= POSITIONAL_FIELDS;
        let mut instance = None;
        for (position, (name, value, is_embedded)) in fields.into_iter().enumerate() {
            self.b.store(class, name, value);
            if value == Var::NOTHING || !(is_short || is_embedded) {
                continue;
            }
            let instance = *instance.get_or_insert_with(|| self.b.typed(class, Var::NOTHING));
            if is_short {
                let given = self.b.load(instance, &format!("<{position}>"), Usage::Implied);
                self.b.store(instance, name, given);
            }
            if is_embedded {
                // An embedded interface provides the methods of whatever value it holds.
                let held = self.b.load(instance, name, Usage::Implied);
                self.b.inherit(class, held, Inheritance::PlainBase);
            }
        }
    }
}
