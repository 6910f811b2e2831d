//! Maps PHP's syntax nodes to shapes, and reads namespaces from `composer.lock`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use tree_sitter::Node;

use super::{Shallow, traits};
use crate::index::ProjectView;
use crate::language::nominal::keys::CONSTRUCTOR;
use crate::language::nominal::{
    Binding, Class, Dialect, Function, Import, Receiver, Shape, dotted,
};
use crate::language::syntax::{Syntax, listed};

pub static PHP: Shallow = Shallow {
    dialect: Dialect {
        grammar: || tree_sitter_php::LANGUAGE_PHP.into(),
        shape,
        counts_arguments: false,
        declares_by_assigning: true,
        sees_outer_namespaces: false,
        has_kotlin_sugar: false,
    },
    traits: &traits("twig", "php"),
    extensions: "php phtml inc module",
    platform: "",
    // `twig/twig` is `Twig`, and `symfony/yaml` is `Symfony\Component\Yaml`.
    likely_namespaces: |package| match package.split_once('/').unwrap_or_default() {
        (vendor, name) if vendor == name => vec![name.to_owned()],
        (vendor, name) => vec![format!("{vendor}.{name}"), format!("{vendor}.component.{name}")],
    },
    locked_namespaces,
};

#[derive(Deserialize)]
struct Lock {
    #[serde(default)]
    packages: Vec<Locked>,
    #[serde(default, rename = "packages-dev")]
    development: Vec<Locked>,
}

#[derive(Deserialize)]
struct Locked {
    name: String,
    #[serde(default)]
    autoload: Autoload,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Autoload {
    #[serde(rename = "psr-4")]
    current: BTreeMap<String, IgnoredAny>,
    #[serde(rename = "psr-0")]
    former: BTreeMap<String, IgnoredAny>,
}

fn locked_namespaces(view: &ProjectView) -> Vec<(String, String)> {
    let texts =
        view.project().lock_files.iter().filter_map(|path| view.tree().read_text(path).ok());
    let locks = texts.filter_map(|text| serde_json::from_str::<Lock>(&text).ok());
    let packages = locks.flat_map(|lock| lock.packages.into_iter().chain(lock.development));
    let of_package = |Locked { name, autoload }| {
        let namespaces = autoload.current.into_keys().chain(autoload.former.into_keys());
        namespaces
            .map(move |namespace| (name.clone(), namespace.trim_matches('\\').replace('\\', ".")))
    };
    packages.flat_map(of_package).collect()
}

fn shape<'t>(node: Node<'t>, source: &'t str) -> Shape<'t> {
    let name = node.field_text("name", source);
    let method = if name == "__construct" { CONSTRUCTOR } else { name };
    let below = |field| node.field(field).map(Syntax::parts).unwrap_or_default();
    match node.kind() {
        "namespace_definition" => Shape::Namespace {
            name,
            body: below("body"),
            is_file_scoped: node.field("body").is_none(),
        },
        "namespace_use_declaration" => {
            let start = node
                .part("namespace_name")
                .map_or(String::new(), |start| format!("{}.", start.text(source)));
            let import = |clause: Node<'t>| {
                let path = clause
                    .first_part()
                    .filter(|_| clause.kind() == "namespace_use_clause")?
                    .text(source);
                let alias = clause
                    .field("alias")
                    .map(|alias| alias.text(source))
                    .or(path.rsplit('\\').next());
                Some(Import { path: dotted(&format!("{start}{path}"))?, alias })
            };
            Shape::Imports(
                node.field("body").unwrap_or(node).parts().into_iter().filter_map(import).collect(),
            )
        }
        "class_declaration"
        | "interface_declaration"
        | "trait_declaration"
        | "enum_declaration"
        | "anonymous_class" => {
            let clauses = node
                .parts()
                .into_iter()
                .filter(|part| listed("base_clause class_interface_clause", part.kind()));
            let members = below("body");
            // A constructor's parameter with a visibility is a property too.
            let all = members
                .iter()
                .flat_map(|member| member.field("parameters"))
                .flat_map(Syntax::parts);
            let promoted = all.filter(|each| each.kind() == "property_promotion_parameter");
            Shape::Class(Class {
                name,
                bases: clauses.flat_map(Syntax::parts).collect(),
                parameters: promoted.map(|each| property(each, each, source)).collect(),
                members: node.part("arguments").into_iter().chain(members).collect(),
                annotations: attributes(node),
            })
        }
        "use_declaration" => Shape::Include(node.parts()),
        "method_declaration" | "function_definition" => Shape::Function(Function {
            name: method,
            is_private: node
                .part("visibility_modifier")
                .is_some_and(|word| word.text(source) == "private"),
            is_variadic: true,
            parameters: below("parameters")
                .into_iter()
                .map(|each| Binding::of(each, source))
                .collect(),
            result: node.field("return_type"),
            body: node.field("body").into_iter().collect(),
            annotations: attributes(node),
        }),
        "property_declaration" => {
            let elements =
                node.parts().into_iter().filter(|part| part.kind() == "property_element");
            Shape::Variables(
                elements.map(|each| property(node, each, source)).collect(),
                attributes(node),
            )
        }
        "simple_parameter" => Shape::Variables(vec![Binding::of(node, source)], Vec::new()),
        "assignment_expression" => Shape::assign(node),
        "member_call_expression" | "nullsafe_member_call_expression" | "scoped_call_expression" => {
            Shape::call(
                node.field("object").or(node.field("scope")),
                method,
                node.field("arguments"),
            )
        }
        "function_call_expression"
            if node
                .field("function")
                .is_some_and(|callee| listed("name qualified_name", callee.kind())) =>
        {
            Shape::call(None, node.field_text("function", source), node.field("arguments"))
        }
        "object_creation_expression" => {
            match node.first_part().filter(|class| listed("name qualified_name", class.kind())) {
                Some(class) => Shape::New {
                    class,
                    arguments: node.part("arguments").map(Syntax::parts),
                    members: None,
                },
                None => Shape::Other,
            }
        }
        "member_access_expression" | "nullsafe_member_access_expression" => node
            .field("object")
            .map_or(Shape::Other, |object| Shape::Member { object: Receiver::Value(object), name }),
        "class_constant_access_expression" => Shape::Only(node.first_part().into_iter().collect()),
        "argument" => Shape::Only(node.parts().pop().into_iter().collect()),
        "relative_scope" if node.text(source) == "parent" => Shape::Super,
        "relative_scope" => Shape::This,
        "variable_name" if node.text(source) == "$this" => Shape::This,
        "variable_name" | "name" | "qualified_name" => Shape::Name,
        "return_statement" => Shape::Return,
        "conditional_expression" => Shape::Either,
        "anonymous_function" | "arrow_function" => Shape::Block,
        // Outside the tags, a template may hold code of its own.
        "text" => Shape::Unparsed,
        _ => Shape::Other,
    }
}

fn property<'t>(declaration: Node<'t>, element: Node<'t>, source: &'t str) -> Binding<'t> {
    Binding {
        name: element.field_text("name", source).trim_start_matches('$'),
        class: declaration.field("type"),
        value: element.field("default_value"),
        is_annotated: false,
    }
}

fn attributes(node: Node) -> Vec<Node> {
    node.field("attributes").into_iter().flat_map(Syntax::parts).flat_map(Syntax::parts).collect()
}
