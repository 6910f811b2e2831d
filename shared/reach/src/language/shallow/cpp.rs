//! C and C++, as written: macros are not expanded, and every branch of an `#if` counts. A function
//! that the project does not define may belong to any package whose header the file includes.

use tree_sitter::Node;

use super::{Shallow, traits};
use crate::language::nominal::{
    Binding, Class, Dialect, Function, Import, Receiver, Shape, dotted,
};
use crate::language::syntax::{Syntax, listed};

pub static CPP: Shallow = Shallow {
    dialect: Dialect {
        grammar: || tree_sitter_cpp::LANGUAGE.into(),
        shape,
        counts_arguments: false,
        declares_by_assigning: false,
        sees_outer_namespaces: true,
        has_kotlin_sugar: false,
    },
    traits: &traits("m mm", "tcc"),
    extensions: "c h cc cpp cxx hh hpp hxx inl ipp cu",
    platform: "std",
    // `libpng` has `png.h`, and `nlohmann_json` has `nlohmann/json.hpp`.
    likely_namespaces: |package| {
        let bare = package.strip_prefix("lib").unwrap_or(package);
        [
            package,
            bare,
            bare.trim_end_matches(|c: char| c.is_ascii_digit()),
            &package.replace(['_', '-'], "."),
        ]
        .map(str::to_owned)
        .into()
    },
    locked_namespaces: |_| Vec::new(),
};

fn shape<'t>(node: Node<'t>, source: &'t str) -> Shape<'t> {
    let below = |field| node.field(field).map(Syntax::parts).unwrap_or_default();
    let name = node.field_text("name", source);
    match node.kind() {
        "preproc_include" => {
            let header = node.field_text("path", source).trim_matches(['<', '>', '"']);
            let path = header.rsplit_once('.').map_or(header, |(stem, _)| stem).replace('/', ".");
            Shape::Imports(vec![Import { path, alias: None }])
        }
        "using_declaration" => {
            let text = node.first_part().map_or("", |path| path.text(source));
            let alias = text.rsplit("::").next().filter(|_| !node.has_token("namespace"));
            Shape::Imports(dotted(text).map(|path| Import { path, alias }).into_iter().collect())
        }
        "namespace_definition" => {
            Shape::Namespace { name, body: below("body"), is_file_scoped: false }
        }
        "class_specifier" | "struct_specifier" if node.field("body").is_some() => {
            let mut bases = node.part("base_class_clause").map(Syntax::parts).unwrap_or_default();
            bases.retain(|base| base.kind() != "access_specifier");
            Shape::Class(Class { name, bases, members: below("body"), ..Class::default() })
        }
        "function_definition" => {
            let Some(heading) =
                declarators(node).find(|inner| inner.kind() == "function_declarator")
            else {
                return Shape::Other;
            };
            let parameters = heading.field("parameters").map(Syntax::parts).unwrap_or_default();
            Shape::Function(Function {
                name: heading.field_text("declarator", source),
                is_variadic: true,
                parameters: parameters
                    .into_iter()
                    .map(|each| binding(each, each, source))
                    .collect(),
                result: node.field("type"),
                body: node
                    .part("field_initializer_list")
                    .into_iter()
                    .chain(node.field("body"))
                    .collect(),
                ..Function::default()
            })
        }
        "declaration" | "field_declaration" => {
            let is_prototype =
                |each: &Node| declarators(*each).any(|inner| inner.kind() == "function_declarator");
            let variables =
                node.fields("declarator").into_iter().filter(|each| !is_prototype(each));
            let class = node.field("type").filter(|class| class.field("body").is_some());
            Shape::Variables(
                variables.map(|each| binding(node, each, source)).collect(),
                class.into_iter().collect(),
            )
        }
        "assignment_expression" => Shape::assign(node),
        "call_expression" => match node.field("function") {
            Some(callee) if callee.kind() == "field_expression" => Shape::call(
                callee.field("argument"),
                callee.field_text("field", source),
                node.field("arguments"),
            ),
            Some(callee)
                if listed("identifier qualified_identifier template_function", callee.kind()) =>
            {
                Shape::call(None, callee.text(source), node.field("arguments"))
            }
            _ => Shape::Other,
        },
        "new_expression" => node.field("type").map_or(Shape::Other, |class| Shape::New {
            class,
            arguments: Some(below("arguments")),
            members: None,
        }),
        "field_expression" => node.field("argument").map_or(Shape::Other, |object| Shape::Member {
            object: Receiver::Value(object),
            name: node.field_text("field", source),
        }),
        "identifier" | "qualified_identifier" => Shape::Name,
        "this" => Shape::This,
        "return_statement" => Shape::Return,
        "conditional_expression" => Shape::Either,
        "compound_statement" => Shape::Block,
        "preproc_arg" => Shape::Unparsed,
        "preproc_params" => Shape::Skip,
        _ => Shape::Other,
    }
}

/// The node and its nested declarators, outermost first.
fn declarators(node: Node) -> impl Iterator<Item = Node> {
    std::iter::successors(Some(node), |outer| match outer.kind() {
        "reference_declarator" | "parenthesized_declarator" => outer.first_part(),
        _ => outer.field("declarator"),
    })
}

fn binding<'t>(declaration: Node<'t>, declarator: Node<'t>, source: &'t str) -> Binding<'t> {
    Binding {
        name: declarators(declarator).last().map_or("", |name| name.text(source)),
        class: declaration.field("type").filter(|class| class.field("body").is_none()),
        value: declarator.field("value"),
        is_annotated: false,
    }
}
