//! Lowers JSX. A runtime renders each element, and calls its handlers.

use ir::{Callee, Constant, Need, Var};
use oxc_ast::ast::{
    JSXAttributeItem, JSXAttributeValue, JSXChild, JSXElement, JSXElementName, JSXExpression,
    JSXFragment, JSXMemberExpression, JSXMemberExpressionObject,
};

use super::{Lowering, NONE, SCALAR, UNKNOWN};

/// The specifier for the JSX runtime of each direct dependency.
pub const JSX_RUNTIME: &str = "<jsx>";

/// What older compilers call instead of a runtime.
const FACTORIES: [&str; 3] = ["React", "h", "createElement"];

impl Lowering<'_> {
    pub(super) fn jsx_element(&mut self, element: &JSXElement) -> Var {
        let (properties, mut values) = (self.new_object(), Vec::new());
        for attribute in &element.opening_element.attributes {
            match attribute {
                JSXAttributeItem::SpreadAttribute(it) => {
                    let source = self.expression(&it.argument);
                    self.copy_properties(properties, source);
                }
                JSXAttributeItem::Attribute(it) => {
                    let value = match &it.value {
                        Some(JSXAttributeValue::StringLiteral(it)) => self.string(&it.value),
                        Some(JSXAttributeValue::ExpressionContainer(it)) => {
                            self.jsx_expression(&it.expression)
                        }
                        Some(JSXAttributeValue::Element(it)) => {
                            self.nested(|this| this.jsx_element(it)).unwrap_or(NONE)
                        }
                        Some(JSXAttributeValue::Fragment(it)) => {
                            self.nested(|this| this.jsx_fragment(it)).unwrap_or(NONE)
                        }
                        None => SCALAR,
                    };
                    self.store(properties, &it.name.get_identifier().name, value);
                    values.push(value);
                }
            }
        }
        let children = self.jsx_children(&element.children);
        self.store(properties, "children", children);
        self.at(element);
        let component = match &element.opening_element.name {
            JSXElementName::IdentifierReference(it) => self.read(it),
            JSXElementName::MemberExpression(it) => self.jsx_member(it),
            JSXElementName::ThisExpression(_) => self.this(),
            JSXElementName::Identifier(_) | JSXElementName::NamespacedName(_) => {
                self.open(&values);
                Constant::Text.into()
            }
        };
        let instance = self.invoke(Callee::Constructor(component), &[properties]);
        self.store(instance, "props", properties);
        let key = self.named("render");
        self.invoke(Callee::Method { object: instance, key }, &[]);
        self.open(&[component, instance]);
        self.render(component, properties)
    }

    pub(super) fn jsx_fragment(&mut self, fragment: &JSXFragment) -> Var {
        let children = self.jsx_children(&fragment.children);
        self.render(SCALAR, children)
    }

    fn render(&mut self, component: Var, properties: Var) -> Var {
        self.escape(properties);
        let runtime = self.import(JSX_RUNTIME, Need::Speculative);
        let mut runtimes = vec![self.load(runtime, "exports")];
        for symbol in self.symbols_in(self.scoping.root_scope_id()) {
            if FACTORIES.contains(&self.scoping.symbol_name(symbol)) {
                runtimes.push(self.variable(symbol));
            }
        }
        let object = self.out.union(runtimes);
        self.call_with(object, &[component, UNKNOWN]);
        for name in ["jsx", "jsxs", "createElement"] {
            let key = self.named(name);
            let element = self.invoke(Callee::Method { object, key }, &[UNKNOWN, UNKNOWN]);
            self.escape(element);
        }
        UNKNOWN
    }

    fn jsx_children(&mut self, children: &[JSXChild]) -> Var {
        let all = self.out.variable();
        for child in children {
            let value = self.nested(|this| match child {
                JSXChild::Text(_) => Constant::Text.into(),
                JSXChild::Element(it) => this.jsx_element(it),
                JSXChild::Fragment(it) => this.jsx_fragment(it),
                JSXChild::ExpressionContainer(it) => this.jsx_expression(&it.expression),
                JSXChild::Spread(it) => this.expression(&it.expression),
            });
            self.out.copy(all, value.unwrap_or(NONE));
        }
        all
    }

    fn jsx_expression(&mut self, expression: &JSXExpression) -> Var {
        expression.as_expression().map_or(NONE, |it| self.expression(it))
    }

    fn jsx_member(&mut self, member: &JSXMemberExpression) -> Var {
        let object = match &member.object {
            JSXMemberExpressionObject::IdentifierReference(it) => self.read(it),
            JSXMemberExpressionObject::MemberExpression(it) => {
                self.nested(|this| this.jsx_member(it)).unwrap_or(NONE)
            }
            JSXMemberExpressionObject::ThisExpression(_) => self.this(),
        };
        self.load(object, &member.property.name)
    }
}
