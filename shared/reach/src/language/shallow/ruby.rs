//! Ruby. A module counts as a class, and so is the namespace of what it holds.

use tree_sitter::Node;

use super::{Shallow, traits};
use crate::language::nominal::keys::CONSTRUCTOR;
use crate::language::nominal::{Binding, Class, Dialect, Function, Import, Receiver, Shape};
use crate::language::syntax::Syntax;

pub static RUBY: Shallow = Shallow {
    dialect: Dialect {
        grammar: || tree_sitter_ruby::LANGUAGE.into(),
        shape,
        counts_arguments: false,
        declares_by_assigning: true,
        sees_outer_namespaces: false,
        has_kotlin_sugar: false,
    },
    traits: &traits("erb haml slim jbuilder builder", "ruby"),
    extensions: "rb ru",
    platform: "File Dir IO Kernel String Integer Array Hash Time Struct",
    // `net-ssh` is `Net::SSH`, and `rest-client` is `RestClient`.
    likely_namespaces: |gem| {
        let bare =
            gem.trim_start_matches("ruby-").trim_end_matches("-ruby").trim_end_matches("-rails");
        [gem, bare].into_iter().flat_map(|name| [name.to_owned(), name.replace('-', ".")]).collect()
    },
    locked_namespaces: |_| Vec::new(),
};

fn shape<'t>(node: Node<'t>, source: &'t str) -> Shape<'t> {
    let below = |field| node.field(field).map(Syntax::parts).unwrap_or_default();
    let name = node.field_text("name", source);
    match node.kind() {
        "class" | "module" => Shape::Class(Class {
            name,
            bases: below("superclass"),
            members: below("body"),
            ..Class::default()
        }),
        "method" | "singleton_method" => {
            let parameter = |each: Node<'t>| Binding {
                name: each.field("name").unwrap_or(each).text(source),
                value: each.field("value"),
                ..Binding::default()
            };
            Shape::Function(Function {
                name: if name == "initialize" { CONSTRUCTOR } else { name },
                is_variadic: true,
                parameters: below("parameters").into_iter().map(parameter).collect(),
                body: node.field("body").into_iter().collect(),
                ..Function::default()
            })
        }
        "block_parameters" | "lambda_parameters" => {
            let parameter =
                |each: Node<'t>| Binding { name: each.text(source), ..Binding::default() };
            Shape::Variables(node.parts().into_iter().map(parameter).collect(), Vec::new())
        }
        "assignment" | "operator_assignment" => Shape::assign(node),
        "call" => {
            let arguments: Vec<Node> =
                below("arguments").into_iter().chain(node.field("block")).collect();
            match (node.field("receiver"), node.field_text("method", source), &arguments[..]) {
                (None, "require", [path]) if path.kind() == "string" => {
                    let path = path.text(source).trim_matches(['"', '\'']).replace('/', ".");
                    Shape::Imports(vec![Import { path, alias: Some("") }])
                }
                (None, "include" | "extend" | "prepend", _) => Shape::Include(arguments),
                (Some(class), "new", _)
                    if matches!(class.kind(), "constant" | "scope_resolution") =>
                {
                    Shape::New { class, arguments: Some(arguments), members: None }
                }
                (receiver, name, _) => Shape::Call {
                    receiver: receiver.map_or(Receiver::Implied, Receiver::Value),
                    name,
                    arguments: Some(arguments),
                },
            }
        }
        "instance_variable" | "class_variable" => {
            Shape::Member { object: Receiver::This, name: node.text(source) }
        }
        "identifier" => Shape::NameOrCall,
        "constant" | "scope_resolution" => Shape::Name,
        "self" => Shape::This,
        "return" => Shape::Return,
        "body_statement" if node.parent().is_some_and(|outer| outer.kind().ends_with("method")) => {
            Shape::Body
        }
        "conditional" => Shape::Either,
        "block" | "do_block" => Shape::Block,
        _ => Shape::Other,
    }
}
