//! Lowers Python assignment targets, `del`, and the patterns of `match`.

use ir::{Access, Collection, Constant, Key, Operation, Special, Var};
use ruff_python_ast::{Expr, Identifier, Pattern};

use super::Lowering;

impl Lowering {
    pub(super) fn assign(&mut self, target: &Expr, from: Var) {
        match target {
            Expr::Name(it) => {
                let to = self.target(&it.id);
                self.out.copy(to, from);
            }
            Expr::Attribute(it) => {
                let object = self.expression(&it.value);
                match it.attr.as_str() {
                    "__dict__" => {
                        let into = self.out.define(|to| Operation::Members { to, object });
                        self.out.emit(Operation::Merge { into, from });
                        // From here on the mapping and the object's members are aliases.
                        self.escape(into);
                        self.escape(from);
                    }
                    // The object gets members that its class does not have.
                    "__class__" | "__bases__" => {
                        let members = self.out.define(|to| Operation::Members { to, object });
                        [object, members, from].into_iter().for_each(|it| _ = self.escape(it));
                    }
                    name => {
                        let name = self.out.name(&self.mangled(name));
                        self.out.emit(Operation::Store { object, name, from });
                    }
                }
            }
            Expr::Subscript(it) => {
                if self.imported_as(&it.value).as_deref() == Some("sys.modules")
                    && it.slice.as_name_expr().is_some_and(|it| it.id == "__name__")
                {
                    // The object that replaces the module may create any member on demand.
                    let hook = Var::Global(self.out.name("__getattr__"));
                    self.out.copy(hook, Constant::Unknown.into());
                }
                let object = self.expression(&it.value);
                let key = match self.key(&it.slice) {
                    // A sequence that can be assigned to can also be reordered.
                    Key::Index(_) => Key::Value(Constant::Scalar.into()),
                    key => key,
                };
                self.out.emit(Operation::SetItem {
                    object,
                    key,
                    from,
                    access: Access::Overridable,
                });
            }
            Expr::Tuple(it) => self.unpack(&it.elts, from),
            Expr::List(it) => self.unpack(&it.elts, from),
            Expr::Starred(it) => {
                let list = self.list_of(from);
                self.assign(&it.value, list);
            }
            // The parser accepts no other target.
            _ => _ = self.escape(from),
        }
    }

    fn unpack(&mut self, targets: &[Expr], object: Var) {
        let before_star = targets.iter().take_while(|it| !it.is_starred_expr()).count() as u32;
        for (place, target) in (0..).zip(targets) {
            let (key, access) = (Key::Unpacked(place), Access::Overridable);
            let item = match place < before_star {
                true => self.out.define(|to| Operation::GetItem { to, object, key, access }),
                false => self.out.define(|to| Operation::Iterate { to, object }),
            };
            self.assign(target, item);
        }
    }

    pub(super) fn list_of(&mut self, item: Var) -> Var {
        let list = self.collection(Collection::Sequence);
        self.insert(list, Key::Any, item);
        list
    }

    pub(super) fn delete(&mut self, target: &Expr) {
        let (object, method, argument) = match target {
            Expr::Attribute(it) => (&it.value, "__delattr__", self.out.string(&it.attr)),
            Expr::Subscript(it) => (&it.value, "__delitem__", self.expression(&it.slice)),
            Expr::Tuple(it) => return it.elts.iter().for_each(|it| self.delete(it)),
            Expr::List(it) => return it.elts.iter().for_each(|it| self.delete(it)),
            _ => return,
        };
        let (object, unused) = (self.expression(object), self.out.variable());
        self.special(unused, object, method, &[argument], Special::IfDefined);
    }

    pub(super) fn match_pattern(&mut self, pattern: &Pattern, object: Var) {
        match pattern {
            Pattern::MatchValue(it) => _ = self.expression(&it.value),
            Pattern::MatchSingleton(_) => {}
            Pattern::MatchSequence(it) => {
                let item = self.out.define(|to| Operation::Iterate { to, object });
                it.patterns.iter().for_each(|pattern| self.match_pattern(pattern, item));
            }
            Pattern::MatchMapping(it) => {
                for (key, pattern) in it.keys.iter().zip(&it.patterns) {
                    let (key, access) = (Key::Value(self.expression(key)), Access::Overridable);
                    let item = self.out.define(|to| Operation::GetItem { to, object, key, access });
                    self.match_pattern(pattern, item);
                }
                self.capture(&it.rest, object);
            }
            Pattern::MatchClass(it) => {
                self.expression(&it.cls);
                if !it.arguments.patterns.is_empty() {
                    let names = self.load(object, "__match_args__");
                    let name = self.out.define(|to| Operation::Iterate { to, object: names });
                    let member = self.out.define(|to| Operation::LoadComputed { to, object, name });
                    let (members, access) = (self.load(object, "__dict__"), Access::Direct);
                    let own = self.out.define(|to| Operation::GetItem {
                        to,
                        object: members,
                        key: Key::Any,
                        access,
                    });
                    // A built-in class matches the whole subject.
                    let matched = self.out.union([member, own, object]);
                    it.arguments
                        .patterns
                        .iter()
                        .for_each(|pattern| self.match_pattern(pattern, matched));
                }
                for keyword in &it.arguments.keywords {
                    let member = self.load(object, &keyword.attr);
                    self.match_pattern(&keyword.pattern, member);
                }
            }
            Pattern::MatchStar(it) => {
                let list = self.list_of(object);
                self.capture(&it.name, list);
            }
            Pattern::MatchAs(it) => {
                it.pattern.iter().for_each(|pattern| self.match_pattern(pattern, object));
                self.capture(&it.name, object);
            }
            Pattern::MatchOr(it) => {
                it.patterns.iter().for_each(|pattern| self.match_pattern(pattern, object))
            }
        }
    }

    fn capture(&mut self, name: &Option<Identifier>, from: Var) {
        if let Some(name) = name {
            let to = self.target(name);
            self.out.copy(to, from);
        }
    }
}
