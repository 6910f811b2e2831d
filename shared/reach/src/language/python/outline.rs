//! Lists a Python file's named definitions, so that releases can be compared.

use tree_sitter::Node;

use crate::facts::{Builder, FileFacts, FunctionKind, Var};
use crate::language::syntax::{self, Syntax};

struct Outline<'a> {
    b: Builder<'a>,
    /// The names of the classes and functions around the current node.
    path: Vec<&'a str>,
    in_class_body: bool,
}

pub fn of(text: &str) -> FileFacts {
    let mut outline = Outline { b: Builder::new(text), path: Vec::new(), in_class_body: false };
    let tree = syntax::parse(&tree_sitter_python::LANGUAGE.into(), text);
    let root = tree.as_ref().map(|tree| tree.root_node());
    root.into_iter().for_each(|root| outline.parts(root));
    outline.b.finish(root)
}

impl<'a> Outline<'a> {
    fn qualified(&self, name: &str) -> String {
        self.path.iter().copied().chain([name]).collect::<Vec<_>>().join(".")
    }

    fn parts(&mut self, node: Node) {
        if self.b.descend(node) {
            node.named_children(&mut node.walk()).for_each(|part| self.node(part));
            self.b.ascend();
        }
    }

    fn node(&mut self, node: Node) {
        match node.kind() {
            "import_statement" | "import_from_statement" => self.import(node),
            "attribute" => {
                self.b.note_read(node.field("attribute"));
                self.parts(node);
            }
            "future_import_statement"
            | "global_statement"
            | "nonlocal_statement"
            | "type_alias_statement" => self.b.ignore_text(node),
            "function_definition" | "class_definition" => self.definition(node, node),
            "decorated_definition" => {
                node.field("definition").into_iter().for_each(|inner| self.definition(node, inner))
            }
            "lambda" => {
                self.b.open_function(node, self.qualified("<lambda>"), false, FunctionKind::Plain);
                self.parts(node);
                self.b.close_function();
            }
            "expression_statement" => self.expression_statement(node),
            "if_statement" => self.conditional(node),
            _ => self.parts(node),
        }
    }

    fn import(&mut self, node: Node) {
        self.b.ignore_text(node);
        self.b.at(node);
        let module = node.field("module_name");
        module.into_iter().for_each(|module| _ = self.b.import(self.b.text(module)));
        for imported in node.fields("name") {
            let name = imported.field("name").unwrap_or(imported);
            match module {
                Some(_) => self.b.note_read(Some(name)),
                None => _ = self.b.import(self.b.text(name)),
            }
            let bound = self.b.name(self.b.text(imported.field("alias").unwrap_or(name)));
            self.b.facts.exports.push((bound, Var::NOTHING));
        }
    }

    fn expression_statement(&mut self, node: Node) {
        let Some(part) = node.first_part() else { return };
        let target = part.field("left").filter(|_| part.kind().ends_with("assignment"));
        let name = target.map(|target| self.b.text(target));
        let is_doc = part.kind() == "string" && part.part("interpolation").is_none();
        if is_doc || name == Some("__all__") {
            self.b.ignore_text(node);
        } else if let Some(name) = name.filter(|_| self.in_class_body || self.b.at_top_level()) {
            let bound = self.b.name(name);
            self.b.facts.exports.extend((!self.in_class_body).then_some((bound, Var::NOTHING)));
            self.b.open_datum(node, self.qualified(name.split('[').next().unwrap_or(name)), false);
            self.parts(node);
            self.b.close_datum();
        } else {
            self.parts(node);
        }
    }

    fn conditional(&mut self, node: Node) {
        let condition = node
            .field("condition")
            .map_or("", |it| self.b.text(it))
            .replace(' ', "")
            .replace('\'', "\"");
        let is_main = condition == "__name__==\"__main__\"" && self.path.is_empty();
        match node.field("consequence") {
            Some(block) if condition.rsplit('.').next() == Some("TYPE_CHECKING") => {
                self.b.ignore_text(block)
            }
            Some(block) if is_main => {
                self.b.open_function(block, "<main>".into(), true, FunctionKind::Plain);
                self.parts(block);
                self.b.close_function();
            }
            _ => return self.parts(node),
        }
        node.fields("alternative").into_iter().for_each(|it| self.node(it));
    }

    /// `whole` is the definition with its decorators.
    fn definition(&mut self, whole: Node, node: Node) {
        let Some(name) = node.field("name").map(|name| self.b.text(name)) else { return };
        // Decorators, defaults and bases are evaluated in the enclosing scope.
        let outside = whole.parts().into_iter().filter(|it| it.kind() == "decorator");
        outside
            .chain(node.field("parameters"))
            .chain(node.field("superclasses"))
            .for_each(|it| self.parts(it));
        let is_class = node.kind() == "class_definition";
        if is_class {
            self.b.open_datum(whole, self.qualified(name), true);
        } else {
            self.b.open_function(whole, self.qualified(name), true, FunctionKind::Plain);
            self.b.function().line = node.start_position().row as u32 + 1;
        }
        let around = std::mem::replace(&mut self.in_class_body, is_class);
        self.path.push(name);
        node.field("body").into_iter().for_each(|body| self.parts(body));
        self.path.pop();
        self.in_class_body = around;
        if is_class { self.b.close_datum() } else { _ = self.b.close_function() }
    }
}
