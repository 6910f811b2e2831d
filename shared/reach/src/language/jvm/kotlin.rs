//! Maps Kotlin's syntax nodes to shapes. The members of a companion object count as its class's.

use tree_sitter::Node;

use crate::language::nominal::keys::CONSTRUCTOR;
use crate::language::nominal::{Binding, Class, Dialect, Function, Import, Receiver, Shape};
use crate::language::syntax::{Syntax, listed};

const TYPES: &str = "user_type nullable_type function_type parenthesized_type non_nullable_type";

pub static DIALECT: Dialect = Dialect {
    grammar: || tree_sitter_kotlin_ng::LANGUAGE.into(),
    shape,
    counts_arguments: false,
    declares_by_assigning: false,
    sees_outer_namespaces: false,
    has_kotlin_sugar: true,
};

fn shape<'t>(node: Node<'t>, source: &'t str) -> Shape<'t> {
    let name_in = |node: Node<'t>| node.text(source).trim_matches('`');
    match (node.kind(), &node.parts()[..]) {
        ("package_header", [name]) => {
            Shape::Namespace { name: name_in(*name), body: Vec::new(), is_file_scoped: true }
        }
        ("import", [path, alias @ ..]) => {
            let last = alias.first().copied().or(path.parts().pop()).unwrap_or(*path);
            let alias = (!node.has_token("*")).then(|| name_in(last));
            Shape::Imports(vec![Import { path: path.text(source).replace('`', ""), alias }])
        }
        ("class_declaration" | "object_declaration" | "object_literal", _) => {
            Shape::Class(class(node, source))
        }
        ("type_alias", [.., class]) => Shape::Class(Class {
            name: node.field_text("type", source),
            bases: vec![*class],
            ..Class::default()
        }),
        ("function_declaration", _) => {
            Shape::Function(function(node, node.field("name").map_or("", name_in), source))
        }
        ("secondary_constructor", _) => Shape::Function(function(node, CONSTRUCTOR, source)),
        ("property_declaration", parts) => property(node, parts, source),
        ("variable_declaration" | "parameter", _) => {
            Shape::Variables(vec![binding(node, source)], Vec::new())
        }
        ("assignment", _) => Shape::assign(node),
        ("call_expression", [callee, rest @ ..]) => call(*callee, rest, source),
        ("infix_expression", [left, name, right]) => Shape::Call {
            receiver: Receiver::Value(*left),
            name: name_in(*name),
            arguments: Some(vec![*right]),
        },
        ("callable_reference", [object @ .., name]) => {
            let receiver =
                object.first().map_or(Receiver::Implied, |object| Receiver::Value(*object));
            Shape::Call { receiver, name: name_in(*name), arguments: None }
        }
        ("navigation_expression", [object, name]) => match (node.has_token("::"), name_in(*name)) {
            (true, "class") => Shape::ClassLiteral(*object),
            (true, name) => {
                Shape::Call { receiver: Receiver::Value(*object), name, arguments: None }
            }
            (false, "java") if object.has_token("::") => Shape::Only(vec![*object]),
            (false, name) => Shape::Member { object: Receiver::Value(*object), name },
        },
        ("value_argument", [.., value]) => Shape::Only(vec![*value]),
        ("as_expression", [value, class]) => Shape::Cast { class: *class, value: *value },
        ("function_body", [value]) if value.kind() != "block" => Shape::Return,
        ("identifier" | "user_type", _) => Shape::Name,
        ("this_expression", _) => Shape::This,
        ("super_expression", _) => Shape::Super,
        ("string_literal" | "multiline_string_literal", _) => Shape::Text,
        ("return_expression", _) => Shape::Return,
        ("if_expression", _) => Shape::Either,
        ("binary_expression", _) if node.has_token("?:") => Shape::Either,
        ("block" | "lambda_literal" | "for_statement" | "anonymous_function", _) => Shape::Block,
        _ => Shape::Other,
    }
}

fn call<'t>(mut callee: Node<'t>, rest: &[Node<'t>], source: &'t str) -> Shape<'t> {
    let mut lists = rest.to_vec();
    // A lambda after the brackets is one more argument of the same call.
    if let ("call_expression", [only]) = (callee.kind(), rest)
        && only.kind() == "annotated_lambda"
        && let [inner, before @ ..] = &callee.parts()[..]
    {
        (callee, lists) = (*inner, [before, rest].concat());
    }
    let each = |list: Node<'t>| match list.kind() {
        "value_arguments" => list.parts(),
        _ => vec![list],
    };
    // Type arguments come last, so that the others keep their positions.
    lists.sort_by_key(|list| list.kind() == "type_arguments");
    let arguments = Some(lists.into_iter().flat_map(each).collect());
    let (receiver, name) = match shape(callee, source) {
        Shape::Member { object, name } => (object, name),
        Shape::Name => (Receiver::Implied, callee.text(source).trim_matches('`')),
        _ => (Receiver::Value(callee), "invoke"),
    };
    Shape::Call { receiver, name, arguments }
}

fn annotations(node: Node) -> Vec<Node> {
    let modifiers = node.part("modifiers").map(Syntax::parts).unwrap_or_default();
    modifiers.into_iter().filter(|modifier| modifier.kind() == "annotation").collect()
}

fn binding<'t>(node: Node<'t>, source: &'t str) -> Binding<'t> {
    let parts = node.parts();
    let at = parts.iter().position(|part| listed(TYPES, part.kind()));
    Binding {
        name: node.part("identifier").map_or("", |name| name.text(source).trim_matches('`')),
        class: at.map(|at| parts[at]),
        value: at.and_then(|at| parts.get(at + 1).copied()),
        is_annotated: !annotations(node).is_empty(),
    }
}

fn property<'t>(node: Node<'t>, parts: &[Node<'t>], source: &'t str) -> Shape<'t> {
    let Some(at) = parts.iter().position(|part| part.kind() == "variable_declaration") else {
        return Shape::Other;
    };
    let (value, accessors) =
        parts[at + 1..].split_first().map_or((None, &[][..]), |(value, rest)| (Some(*value), rest));
    let binding = Binding {
        value,
        is_annotated: !annotations(node).is_empty(),
        ..binding(parts[at], source)
    };
    Shape::Variables(vec![binding], [&annotations(node), accessors].concat())
}

fn class<'t>(node: Node<'t>, source: &'t str) -> Class<'t> {
    let below = |node: Option<Node<'t>>| node.map(Syntax::parts).unwrap_or_default();
    let mut class = Class {
        name: node.field_text("name", source),
        annotations: annotations(node),
        ..Class::default()
    };
    for base in
        below(node.part("delegation_specifiers")).into_iter().filter_map(|each| each.parts().pop())
    {
        // After the type come its arguments, or what it is delegated to.
        let parts = if listed(TYPES, base.kind()) { vec![base] } else { base.parts() };
        class.bases.extend(parts.first());
        class.members.extend(parts.iter().skip(1));
    }
    let parameters = below(
        node.part("primary_constructor").and_then(|heading| heading.part("class_parameters")),
    );
    class.members.extend(parameters.iter().flat_map(|each| annotations(*each)));
    class.parameters = parameters.into_iter().map(|each| binding(each, source)).collect();
    class.members.extend(below(node.part("class_body").or(node.part("enum_class_body"))));
    class
}

fn function<'t>(node: Node<'t>, name: &'t str, source: &'t str) -> Function<'t> {
    let parts = node.parts();
    let at = parts.iter().position(|part| part.kind() == "function_value_parameters");
    let (listed_here, after) =
        at.map_or((Vec::new(), &parts[..]), |at| (parts[at].parts(), &parts[at + 1..]));
    let (parameters, defaults): (Vec<_>, Vec<_>) =
        listed_here.into_iter().partition(|each| each.kind() == "parameter");
    let (results, body): (Vec<Node>, Vec<Node>) =
        after.iter().partition(|part| listed(TYPES, part.kind()));
    Function {
        name,
        is_private: node.part("modifiers").is_some_and(|all| listed(all.text(source), "private")),
        is_variadic: true,
        parameters: parameters.into_iter().map(|each| binding(each, source)).collect(),
        result: results.first().copied(),
        body: [defaults, body].concat(),
        annotations: annotations(node),
    }
}
