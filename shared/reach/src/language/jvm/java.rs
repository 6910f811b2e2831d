//! Maps Java's syntax nodes to shapes.

use tree_sitter::Node;

use crate::language::nominal::keys::CONSTRUCTOR;
use crate::language::nominal::{Binding, Class, Dialect, Function, Import, Receiver, Shape};
use crate::language::syntax::{Syntax, listed};

pub static DIALECT: Dialect = Dialect {
    grammar: || tree_sitter_java::LANGUAGE.into(),
    shape,
    counts_arguments: true,
    declares_by_assigning: false,
    sees_outer_namespaces: false,
    has_kotlin_sugar: false,
};

fn shape<'t>(node: Node<'t>, source: &'t str) -> Shape<'t> {
    let arguments = || Some(node.field("arguments").map(Syntax::parts).unwrap_or_default());
    match node.kind() {
        "package_declaration" => {
            let name = node.parts().pop().map_or("", |name| name.text(source));
            Shape::Namespace { name, body: Vec::new(), is_file_scoped: true }
        }
        "import_declaration" => {
            let path = node.first_part().map_or("", |path| path.text(source));
            let alias =
                path.rsplit('.').next().filter(|_| node.part("asterisk").is_none()).map(str::trim);
            Shape::Imports(vec![Import { path: path.split_whitespace().collect(), alias }])
        }
        "class_declaration"
        | "interface_declaration"
        | "enum_declaration"
        | "record_declaration"
        | "annotation_type_declaration" => Shape::Class(class(node, source)),
        "method_declaration" => {
            Shape::Function(function(node, node.field_text("name", source), source))
        }
        "constructor_declaration" => Shape::Function(function(node, CONSTRUCTOR, source)),
        "field_declaration" | "constant_declaration" | "local_variable_declaration" => {
            let is_annotated = !annotations(node).is_empty();
            let declared = |each: Node<'t>| Binding {
                class: node.field("type"),
                is_annotated,
                ..valued(each, source)
            };
            Shape::Variables(
                node.fields("declarator").into_iter().map(declared).collect(),
                annotations(node),
            )
        }
        "resource" if node.field("name").is_some() => {
            Shape::Variables(vec![valued(node, source)], Vec::new())
        }
        "formal_parameter" | "spread_parameter" | "catch_formal_parameter" => {
            Shape::Variables(vec![parameter(node, source)], Vec::new())
        }
        "enhanced_for_statement" => {
            let rest = [node.field("value"), node.field("body")].into_iter().flatten().collect();
            Shape::Variables(vec![Binding::of(node, source)], rest)
        }
        "instanceof_expression" if node.field("name").is_some() => {
            let binding = Binding {
                class: node.field("right"),
                value: node.field("left"),
                ..Binding::of(node, source)
            };
            Shape::Variables(vec![binding], Vec::new())
        }
        "type_pattern" | "record_pattern_component" => {
            let name = node.parts().pop().map_or("", |name| name.text(source));
            Shape::Variables(
                vec![Binding { name, class: node.first_part(), ..Binding::default() }],
                Vec::new(),
            )
        }
        "assignment_expression" => Shape::assign(node),
        "method_invocation" => {
            let receiver = node.part("super").or(node.field("object"));
            Shape::call(receiver, node.field_text("name", source), node.field("arguments"))
        }
        "explicit_constructor_invocation" => {
            let is_own = node.field_text("constructor", source) == "this";
            let receiver = if is_own { Receiver::This } else { Receiver::Super };
            Shape::Call { receiver, name: CONSTRUCTOR, arguments: arguments() }
        }
        "method_reference" => match (&node.parts()[..], node.has_token("new")) {
            (&[class, ..], true) => Shape::New { class, arguments: None, members: None },
            (&[object, .., name], _) => Shape::Call {
                receiver: Receiver::Value(object),
                name: name.text(source),
                arguments: None,
            },
            _ => Shape::Other,
        },
        "object_creation_expression" => {
            node.field("type").map_or(Shape::Other, |class| Shape::New {
                class,
                arguments: arguments(),
                members: node.part("class_body").map(Syntax::parts),
            })
        }
        "field_access" => match (node.field("object"), node.field_text("field", source)) {
            (Some(object), "this") => Shape::Only(vec![object]),
            (Some(object), name) => Shape::Member { object: Receiver::Value(object), name },
            _ => Shape::Other,
        },
        "cast_expression" => {
            Shape::of_pair(node.field("type"), node.field("value"), |class, value| Shape::Cast {
                class,
                value,
            })
        }
        "class_literal" => node.first_part().map_or(Shape::Other, Shape::ClassLiteral),
        "identifier"
        | "scoped_identifier"
        | "type_identifier"
        | "scoped_type_identifier"
        | "generic_type" => Shape::Name,
        "this" => Shape::This,
        "super" => Shape::Super,
        "string_literal" => Shape::Text,
        "return_statement" => Shape::Return,
        "ternary_expression" | "array_initializer" => Shape::Either,
        "block" | "for_statement" | "catch_clause" | "lambda_expression" | "switch_block" => {
            Shape::Block
        }
        "module_declaration" => Shape::Unparsed,
        _ => Shape::Other,
    }
}

fn annotations(node: Node) -> Vec<Node> {
    node.part("modifiers").map(Syntax::parts).unwrap_or_default()
}

fn valued<'t>(node: Node<'t>, source: &'t str) -> Binding<'t> {
    Binding { value: node.field("value"), ..Binding::of(node, source) }
}

fn parameter<'t>(node: Node<'t>, source: &'t str) -> Binding<'t> {
    let binding = Binding::of(node.part("variable_declarator").unwrap_or(node), source);
    Binding {
        class: binding.class.or(node.part("catch_type")),
        is_annotated: !annotations(node).is_empty(),
        ..binding
    }
}

fn parameters(node: Node) -> Vec<Node> {
    let all = node.field("parameters").map(Syntax::parts).unwrap_or_default();
    all.into_iter().filter(|each| each.kind() != "receiver_parameter").collect()
}

fn class<'t>(node: Node<'t>, source: &'t str) -> Class<'t> {
    let clauses = node
        .parts()
        .into_iter()
        .filter(|part| listed("superclass super_interfaces extends_interfaces", part.kind()));
    Class {
        name: node.field_text("name", source),
        bases: clauses
            .flat_map(|clause| clause.part("type_list").unwrap_or(clause).parts())
            .collect(),
        parameters: parameters(node).into_iter().map(|each| parameter(each, source)).collect(),
        members: node.field("body").map(Syntax::parts).unwrap_or_default(),
        annotations: annotations(node),
    }
}

fn function<'t>(node: Node<'t>, name: &'t str, source: &'t str) -> Function<'t> {
    let all = parameters(node);
    Function {
        name,
        is_private: node.part("modifiers").is_some_and(|modifiers| modifiers.has_token("private")),
        is_variadic: all.last().is_some_and(|last| last.kind() == "spread_parameter"),
        parameters: all.iter().map(|each| parameter(*each, source)).collect(),
        result: node.field("type"),
        body: all.iter().flat_map(|each| annotations(*each)).chain(node.field("body")).collect(),
        annotations: annotations(node),
    }
}
