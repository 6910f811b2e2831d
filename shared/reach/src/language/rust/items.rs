//! Lowers Rust modules, functions, types and their implementations.

use tree_sitter::Node;

use super::generated::Mark;
use super::{Lowering, crates};
use crate::facts::{CallKind, FunctionKind, Inheritance, ObjectKind, Op, Usage, Var};
use crate::language::syntax::{self, Syntax};

pub(super) fn is_item(kind: &str) -> bool {
    kind.ends_with("_item")
        || matches!(kind, "use_declaration" | "extern_crate_declaration" | "macro_definition")
}

impl<'a> Lowering<'a> {
    pub(super) fn file(&mut self, root: Node) {
        let parent = self.b.import(crates::PARENT);
        self.b.store(Var::MODULE, crates::PARENT, parent);
        // Macros can create paths that the source does not show, so items are matched by name too.
        self.b.escape(Var::MODULE);
        self.items(root, None);
        for error in syntax::errors(root) {
            self.b.unparsed(error);
            self.unexpanded(error);
        }
        self.flush_named_types(0, None);
    }

    /// `holder` is the type or trait that the items are members of.
    pub(super) fn items(&mut self, list: Node, holder: Option<Var>) {
        let mut attributes = Vec::new();
        for item in list.parts() {
            if item.kind() == "attribute_item" {
                attributes.push(item);
                self.b.ignore_text(item);
            } else {
                self.item(item, &std::mem::take(&mut attributes), holder);
            }
        }
    }

    pub(super) fn item(&mut self, node: Node, attributes: &[Node], holder: Option<Var>) {
        let is_test = |attribute: &Node| {
            let text: String = self.b.text(*attribute).split_whitespace().collect();
            ["#[test]", "#[bench]", "#[cfg(test)]"].contains(&text.as_str())
                || text.starts_with("#[cfg(all(test,")
                || text.ends_with("::test]")
        };
        if attributes.iter().any(is_test) {
            return self.b.ignore_text(node);
        }
        if !self.b.descend(node) {
            return;
        }
        self.b.at(node);
        let name = node.field("name").map_or("", |name| self.b.text(name));
        let mark = self.attributes(attributes);
        // An attribute macro on a block applies to the functions in it.
        let outer = self.is_marked;
        self.is_marked |= mark != Mark::None;
        match node.kind() {
            "function_item" => self.function_item(node, name, holder, mark == Mark::Handler),
            "struct_item" | "enum_item" | "union_item" | "trait_item" | "type_item" => {
                self.type_item(node, name, holder)
            }
            "impl_item" => self.implementation(node),
            "mod_item" => self.child_module(node, name, attributes),
            "use_declaration" => {
                self.b.ignore_text(node);
                let is_public = self.b.text(node).starts_with("pub ");
                node.field("argument")
                    .into_iter()
                    .for_each(|tree| self.use_tree(tree, &[], is_public));
            }
            "extern_crate_declaration" => {
                let library = self.b.import(name);
                self.macros_of(name);
                self.define(node.field("alias").map_or(name, |alias| self.b.text(alias)), library);
            }
            "const_item" | "static_item" => {
                self.b.open_datum(node, self.qualified(name), false);
                let value = self.optional(node.field("value"));
                let value = self.value_of(node.field("type"), value);
                self.b.close_datum();
                self.member(holder, name, value);
            }
            "macro_definition" => self.macro_definition(node, name),
            "macro_invocation" => self.item_macro(node, holder),
            "expression_statement" => {
                node.parts().into_iter().for_each(|part| self.item(part, &[], holder))
            }
            _ => {}
        }
        self.is_marked = outer;
        self.b.ascend();
    }

    pub(super) fn qualified(&self, name: &str) -> String {
        self.path.iter().copied().chain([name]).collect::<Vec<_>>().join(".")
    }

    fn member(&mut self, holder: Option<Var>, name: &'a str, value: Var) {
        match holder {
            Some(holder) => self.b.store(holder, name, value),
            None => self.define(name, value),
        }
    }

    fn child_module(&mut self, node: Node, name: &'a str, attributes: &[Node]) {
        let Some(body) = node.field("body") else {
            let folder: String =
                self.modules.iter().skip(1).map(|(_, name)| format!("{name}/")).collect();
            let texts = attributes.iter().map(|attribute| self.b.text(*attribute));
            let paths: Vec<&str> =
                texts.filter_map(|text| text.split_once("path")?.1.split('"').nth(1)).collect();
            let named = paths.iter().map(|path| format!("{}{folder}{path}", crates::CHILD_AT));
            for specifier in
                named.chain([format!("{}{folder}{}", crates::CHILD, name.trim_start_matches("r#"))])
            {
                let module = match paths.is_empty() && self.expansions == 0 {
                    true => self.b.import(&specifier),
                    false => self.b.with_speculative_imports(|b| b.import(&specifier)),
                };
                self.define(name, module);
            }
            return;
        };
        let module = self.b.object(ObjectKind::Namespace);
        self.b.store(module, crates::PARENT, self.module());
        self.b.escape(module);
        self.define(name, module);
        self.modules.push((module, name));
        self.items(body, None);
        self.modules.pop();
    }

    fn type_item(&mut self, node: Node, name: &'a str, holder: Option<Var>) {
        let since = self.named_types.len();
        self.b.open_datum(node, self.qualified(name), true);
        self.b.open_scope();
        self.declare_type_parameters(node);
        let class = self.b.produce(|to| Op::Class {
            to,
            open: matches!(node.kind(), "trait_item" | "type_item"),
        });
        let mut value = class;
        match (node.kind(), node.field("body")) {
            ("type_item", _) => {
                let target =
                    node.field("type").map_or(Var::UNKNOWN, |target| self.class_of(target));
                value = self.b.either([class, target]);
            }
            ("trait_item", Some(body)) => self.members(body, class, Var::UNKNOWN, name),
            (_, Some(body)) => {
                self.b.alias("Self", class);
                self.fields(body, class);
            }
            _ => {}
        }
        self.flush_named_types(since, Some(class));
        self.b.close_scope();
        self.b.close_datum();
        self.member(holder, name, value);
    }

    fn fields(&mut self, body: Node, class: Var) {
        let parts = body.parts().into_iter().filter(|part| part.kind() != "visibility_modifier");
        let (attributes, parts): (Vec<_>, Vec<_>) =
            parts.partition(|part| part.kind() == "attribute_item");
        self.attributes(&attributes);
        for (position, part) in parts.into_iter().enumerate() {
            let name = part.field("name").map_or("", |name| self.b.text(name));
            let (name, declared) = match part.kind() {
                "enum_variant" => {
                    self.b.store(class, name, class);
                    let fields = part.field("body").map(Node::parts).unwrap_or_default();
                    let marks = fields.into_iter().filter(|it| it.kind() == "attribute_item");
                    self.attributes(&marks.collect::<Vec<_>>());
                    self.type_arguments(part.field("body"));
                    continue;
                }
                "field_declaration" => (format!("#{name}"), part.field("type")),
                _ => (format!("#{position}"), Some(part)),
            };
            let value = self.value_of(declared, Var::NOTHING);
            self.b.store(class, &name, value);
        }
    }

    fn implementation(&mut self, node: Node) {
        let (Some(mut subject), Some(body)) = (node.field("type"), node.field("body")) else {
            return;
        };
        let since = self.named_types.len();
        self.b.open_scope();
        self.declare_type_parameters(node);
        while let Some(inner) = subject.field("type").filter(|_| subject.kind() == "reference_type")
        {
            subject = inner;
        }
        let class = self.class_of(subject);
        let implemented = node.field("trait").map(|name| self.class_of(name));
        self.named_types.truncate(since);
        // Each implementation of a trait is a class of its own, so that the trait reaches only its methods.
        let holder = implemented.map_or(class, |implemented| {
            let holder = self.b.produce(|to| Op::Class { to, open: false });
            self.b.inherit(holder, implemented, Inheritance::Trait);
            self.b.inherit(class, holder, Inheritance::Trait);
            holder
        });
        let name =
            self.b.text(subject).split('<').next().and_then(|path| path.rsplit([':', ' ']).next());
        self.members(body, holder, class, name.unwrap_or_default());
        self.b.close_scope();
    }

    fn members(&mut self, body: Node, holder: Var, class: Var, name: &'a str) {
        self.b.alias("Self", class);
        self.path.push(name);
        self.items(body, Some(holder));
        self.path.pop();
    }

    fn function_item(&mut self, node: Node, name: &'a str, holder: Option<Var>, is_handler: bool) {
        let parameters = node.field("parameters").map(Node::parts).unwrap_or_default();
        let is_receiver = |parameter: &Node| {
            parameter.kind() == "self_parameter"
                || parameter.field("pattern").is_some_and(|p| p.kind() == "self")
        };
        let is_method = parameters.iter().any(is_receiver);
        let kind = if is_method { FunctionKind::Method } else { FunctionKind::Plain };
        let is_main = name == "main" && self.path.is_empty() && self.modules.len() == 1;
        let id = self.b.open_function(node, self.qualified(name), true, kind);
        let since = self.named_types.len();
        self.path.push(name);
        self.declare_type_parameters(node);
        let class = self.b.find("Self").filter(|_| holder.is_some());
        if let Some(class) = class {
            self.named_types.push(class);
            let receiver = self.b.typed(class, self.b.this());
            self.b.alias("self", receiver);
            if class == Var::UNKNOWN {
                // A call to a trait's default method may run a method that overrides it.
                self.b.load(Var::UNKNOWN, name, Usage::Called);
            }
        }
        self.body(
            node,
            parameters.into_iter().filter(|parameter| !is_receiver(parameter)).collect(),
        );
        self.path.pop();
        self.flush_named_types(since, None);
        let function = self.b.close_function();

        self.member(holder, name, function);
        if let Some(holder) = holder.filter(|_| is_method) {
            self.b.store(holder, &format!(".{name}"), function);
        }
        if is_main {
            self.b.facts.main.get_or_insert(id);
        }
        // A function in a block is a variable, and reads of variables are not recorded.
        if !self.b.at_top_level() || (is_main && self.b.facts.main != Some(id)) {
            self.b.escape(function);
        }
        if is_handler {
            self.b.call(Var::PLATFORM, vec![function.into()], CallKind::Registers);
        } else if self.is_marked {
            self.b.emit(Op::Marked { value: function });
        }
    }

    /// Lowers the parameters, result and body of the current function or closure.
    pub(super) fn body(&mut self, node: Node, parameters: Vec<Node>) {
        for parameter in
            parameters.into_iter().filter(|parameter| parameter.kind() != "attribute_item")
        {
            let given = self.b.temporary();
            self.b.parameter(None, given, true);
            let declared = parameter.field("type").filter(|_| parameter.kind() == "parameter");
            let value = if declared.is_some() {
                self.value_of(declared, given)
            } else {
                self.b.either([given, Var::UNKNOWN])
            };
            self.bind(
                parameter.field("pattern").filter(|_| declared.is_some()).unwrap_or(parameter),
                value,
            );
        }
        let returned = self.b.temporary();
        let value = self.value_of(node.field("return_type"), returned);
        self.b.returns(value);
        self.b.alias(RETURNED, returned);
        let last = self.optional(node.field("body"));
        self.b.copy(returned, last);
    }
}

/// No identifier can be spelled like this.
pub(super) const RETURNED: &str = "<returned>";
