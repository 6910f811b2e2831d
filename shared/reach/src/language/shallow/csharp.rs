//! C#. A property counts as a field, and its accessors as code of the class.

use tree_sitter::Node;

use super::{Shallow, traits};
use crate::language::nominal::keys::CONSTRUCTOR;
use crate::language::nominal::{
    Binding, Class, Dialect, Function, Import, Receiver, Shape, dotted,
};
use crate::language::syntax::{Syntax, listed};

pub static CSHARP: Shallow = Shallow {
    dialect: Dialect {
        grammar: || tree_sitter_c_sharp::LANGUAGE.into(),
        shape,
        counts_arguments: false,
        declares_by_assigning: false,
        sees_outer_namespaces: true,
        has_kotlin_sugar: false,
    },
    traits: &traits("cshtml razor aspx ascx xaml vb fs", "dotnet"),
    extensions: "cs",
    platform: "System",
    // A vendor's name often comes first, as in `ICSharpCode.SharpZipLib`.
    likely_namespaces: |package| {
        let shorter =
            package.rsplit_once('.').filter(|(_, last)| listed("Core Abstractions Client", last));
        [package.to_owned(), format!("*.{package}")]
            .into_iter()
            .chain(shorter.map(|(start, _)| start.to_owned()))
            .collect()
    },
    locked_namespaces: |_| Vec::new(),
};

fn shape<'t>(node: Node<'t>, source: &'t str) -> Shape<'t> {
    let name = node.field_text("name", source);
    match node.kind() {
        "namespace_declaration" | "file_scoped_namespace_declaration" => {
            let body = node.parts().into_iter().skip(1).collect();
            Shape::Namespace { name, body, is_file_scoped: node.field("body").is_none() }
        }
        "using_directive" => {
            let path = node.parts().pop().and_then(|path| dotted(path.text(source)));
            let alias = Some(name).filter(|name| !name.is_empty());
            Shape::Imports(path.map(|path| Import { path, alias }).into_iter().collect())
        }
        "class_declaration"
        | "struct_declaration"
        | "interface_declaration"
        | "record_declaration" => {
            let bases = node.part("base_list").map(Syntax::parts).unwrap_or_default();
            let arguments = bases.iter().filter_map(|base| base.part("argument_list"));
            Shape::Class(Class {
                name,
                bases: bases.iter().map(|base| base.field("type").unwrap_or(*base)).collect(),
                parameters: parameters(node, source),
                members: arguments
                    .chain(node.field("body").map(Syntax::parts).unwrap_or_default())
                    .collect(),
                annotations: attributes(node),
            })
        }
        "method_declaration" | "local_function_statement" | "constructor_declaration" => {
            Shape::Function(Function {
                name: if node.kind() == "constructor_declaration" { CONSTRUCTOR } else { name },
                is_private: node
                    .parts()
                    .iter()
                    .any(|part| part.kind() == "modifier" && part.text(source) == "private"),
                is_variadic: true,
                parameters: parameters(node, source),
                result: node.field("returns").or(node.field("type")),
                body: node
                    .part("constructor_initializer")
                    .into_iter()
                    .chain(node.field("body"))
                    .collect(),
                annotations: attributes(node),
            })
        }
        "field_declaration" => {
            node.part("variable_declaration").map_or(Shape::Other, |inner| shape(inner, source))
        }
        "variable_declaration" => {
            let declared = |each: Node<'t>| Binding {
                class: node.field("type"),
                value: each.parts().into_iter().skip(1).last(),
                ..Binding::of(each, source)
            };
            let all = node.parts().into_iter().filter(|part| part.kind() == "variable_declarator");
            Shape::Variables(all.map(declared).collect(), Vec::new())
        }
        "property_declaration" => {
            let binding = Binding { value: node.field("value"), ..Binding::of(node, source) };
            Shape::Variables(
                vec![binding],
                node.field("accessors").into_iter().chain(attributes(node)).collect(),
            )
        }
        "parameter" | "declaration_pattern" | "declaration_expression" | "catch_declaration" => {
            Shape::Variables(vec![Binding::of(node, source)], Vec::new())
        }
        "foreach_statement" => {
            let binding =
                Binding { name: node.field_text("left", source), ..Binding::of(node, source) };
            Shape::Variables(
                vec![binding],
                node.field("right").into_iter().chain(node.field("body")).collect(),
            )
        }
        "assignment_expression" => Shape::assign(node),
        "invocation_expression" => {
            let Some(callee) = node.field("function") else { return Shape::Other };
            let arguments = Some(node.field("arguments").map(Syntax::parts).unwrap_or_default());
            match shape(callee, source) {
                Shape::Member { object, name } => Shape::Call { receiver: object, name, arguments },
                Shape::Name => Shape::Call {
                    receiver: Receiver::Implied,
                    name: plain(callee, source),
                    arguments,
                },
                _ => Shape::Other,
            }
        }
        "member_access_expression" | "member_binding_expression" => {
            let around = || {
                std::iter::successors(node.parent(), Node::parent)
                    .find_map(|outer| {
                        outer
                            .field("condition")
                            .filter(|_| outer.kind() == "conditional_access_expression")
                    })
                    .filter(|condition| condition.end_byte() <= node.start_byte())
            };
            let object =
                if node.kind() == "member_binding_expression" { around() } else { node.child(0) };
            Shape::of_pair(object, node.field("name"), |object, name| Shape::Member {
                object: Receiver::Value(object),
                name: plain(name, source),
            })
        }
        "object_creation_expression" => node.field("type").map_or(Shape::Other, |class| {
            let arguments = node.field("arguments").map(Syntax::parts).unwrap_or_default();
            Shape::New {
                class,
                arguments: Some(arguments.into_iter().chain(node.field("initializer")).collect()),
                members: None,
            }
        }),
        "cast_expression" => {
            Shape::of_pair(node.field("type"), node.field("value"), |class, value| Shape::Cast {
                class,
                value,
            })
        }
        "as_expression" => {
            Shape::of_pair(node.field("right"), node.field("left"), |class, value| Shape::Cast {
                class,
                value,
            })
        }
        "argument" => Shape::Only(node.parts().pop().into_iter().collect()),
        "identifier" | "generic_name" | "qualified_name" | "alias_qualified_name" => Shape::Name,
        "this" => Shape::This,
        "base" => Shape::Super,
        "return_statement" | "arrow_expression_clause" => Shape::Return,
        "conditional_expression" => Shape::Either,
        "block" | "lambda_expression" => Shape::Block,
        _ => Shape::Other,
    }
}

/// A name without its type arguments.
fn plain<'t>(name: Node<'t>, source: &'t str) -> &'t str {
    name.part("identifier").unwrap_or(name).text(source)
}

fn attributes(node: Node) -> Vec<Node> {
    let lists = node.parts().into_iter().filter(|part| part.kind() == "attribute_list");
    lists.flat_map(Syntax::parts).collect()
}

fn parameters<'t>(node: Node<'t>, source: &'t str) -> Vec<Binding<'t>> {
    let all = node.part("parameter_list").map(Syntax::parts).unwrap_or_default();
    all.into_iter()
        .filter(|each| each.kind() == "parameter")
        .map(|each| Binding::of(each, source))
        .collect()
}
