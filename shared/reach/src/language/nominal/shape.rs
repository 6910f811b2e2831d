//! The kinds of syntax that matter to calls, independent of any grammar.

use tree_sitter::Node;

use crate::language::syntax::Syntax;

pub enum Shape<'t> {
    /// A file-scoped namespace continues after its `body`.
    Namespace {
        name: &'t str,
        body: Vec<Node<'t>>,
        is_file_scoped: bool,
    },
    Imports(Vec<Import<'t>>),
    Class(Class<'t>),
    /// Adds these to the bases of the enclosing class.
    Include(Vec<Node<'t>>),
    Function(Function<'t>),
    /// Declarations, followed by code that sees them.
    Variables(Vec<Binding<'t>>, Vec<Node<'t>>),
    Assign {
        target: Node<'t>,
        value: Node<'t>,
    },
    /// A reference to a method is a call with no list of arguments.
    Call {
        receiver: Receiver<'t>,
        name: &'t str,
        arguments: Option<Vec<Node<'t>>>,
    },
    /// An instantiation. With `members`, of an anonymous class.
    New {
        class: Node<'t>,
        arguments: Option<Vec<Node<'t>>>,
        members: Option<Vec<Node<'t>>>,
    },
    Member {
        object: Receiver<'t>,
        name: &'t str,
    },
    /// A variable or a qualified name, spelled by the node's text.
    Name,
    /// A variable, or else a call with no arguments.
    NameOrCall,
    This,
    Super,
    Text,
    Cast {
        class: Node<'t>,
        value: Node<'t>,
    },
    /// A class as a value, for reflection.
    ClassLiteral(Node<'t>),
    Return,
    /// A function body that returns its last part.
    Body,
    /// An expression with the value of any of its parts.
    Either,
    /// A block with its own scope.
    Block,
    /// Code that the grammar leaves as text.
    Unparsed,
    Skip,
    /// Only these parts are code.
    Only(Vec<Node<'t>>),
    Other,
}

#[derive(Clone, Copy)]
pub enum Receiver<'t> {
    /// No receiver is written.
    Implied,
    This,
    Super,
    Value(Node<'t>),
}

pub struct Import<'t> {
    pub path: String,
    /// `None` imports every name below the path.
    pub alias: Option<&'t str>,
}

#[derive(Default)]
pub struct Class<'t> {
    /// Empty for an anonymous class.
    pub name: &'t str,
    pub bases: Vec<Node<'t>>,
    /// The parameters of a primary constructor.
    pub parameters: Vec<Binding<'t>>,
    pub members: Vec<Node<'t>>,
    pub annotations: Vec<Node<'t>>,
}

#[derive(Default)]
pub struct Function<'t> {
    /// Qualified if the function is defined outside its class.
    pub name: &'t str,
    pub is_private: bool,
    pub is_variadic: bool,
    pub parameters: Vec<Binding<'t>>,
    pub result: Option<Node<'t>>,
    pub body: Vec<Node<'t>>,
    pub annotations: Vec<Node<'t>>,
}

#[derive(Clone, Copy, Default)]
pub struct Binding<'t> {
    pub name: &'t str,
    pub class: Option<Node<'t>>,
    pub value: Option<Node<'t>>,
    /// Whether a framework may inject the value.
    pub is_annotated: bool,
}

impl<'t> Shape<'t> {
    pub fn call(receiver: Option<Node<'t>>, name: &'t str, arguments: Option<Node<'t>>) -> Self {
        let receiver = receiver.map_or(Receiver::Implied, Receiver::Value);
        Self::Call {
            receiver,
            name,
            arguments: Some(arguments.map(Syntax::parts).unwrap_or_default()),
        }
    }

    /// Builds a shape from two parts that broken code may lack.
    pub fn of_pair(
        first: Option<Node<'t>>,
        second: Option<Node<'t>>,
        shape: impl FnOnce(Node<'t>, Node<'t>) -> Self,
    ) -> Self {
        first.zip(second).map_or(Self::Other, |(first, second)| shape(first, second))
    }

    pub fn assign(node: Node<'t>) -> Self {
        Self::of_pair(node.field("left"), node.field("right"), |target, value| Self::Assign {
            target,
            value,
        })
    }
}

impl<'t> Binding<'t> {
    /// Reads a node's fields `name` and `type`.
    pub fn of(node: Node<'t>, source: &'t str) -> Self {
        Self { name: node.field_text("name", source), class: node.field("type"), ..Self::default() }
    }
}
