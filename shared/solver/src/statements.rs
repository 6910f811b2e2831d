//! Turns a statement into constraints on the cells of its frame.

use ir::{Callee, Constant, Operation, Property, Statement, Var};

use crate::Solver;
use crate::cells::CellId;
use crate::constraints::Constraint;
use crate::frames::{FrameId, SiteId};
use crate::graph::Link;
use crate::names::NameUse;
use crate::objects::{Read, Write};
use crate::values::{Symbol, Value};

impl Solver<'_> {
    pub(crate) fn symbol_in(&mut self, frame: FrameId, name: ir::Name) -> Symbol {
        self.modules.symbol(self.frames.get(frame).module, name, &mut self.values)
    }

    pub(crate) fn variable(&mut self, id: FrameId, variable: Var) -> CellId {
        let mut frame = self.frames.get(id);
        let constant = match variable {
            Var::Local { function, slot } => {
                while frame.function != function {
                    frame = self.frames.get(frame.parent);
                }
                return frame.cells + slot;
            }
            Var::Global(name) | Var::Builtin(name) => {
                let is_own = matches!(variable, Var::Global(_));
                let module = if is_own { frame.module } else { self.program.builtins() };
                let (module, name) =
                    (self.values.id(Value::Module(module)), self.symbol_in(id, name));
                let field = self.field(module, name);
                self.note_class_name(field, name);
                return field;
            }
            Var::Constant(constant) => constant,
        };
        let value = match constant {
            Constant::None => Value::None,
            Constant::False => Value::False,
            Constant::True => Value::True,
            Constant::Omitted => Value::Omitted,
            Constant::Scalar => Value::Scalar,
            Constant::Text => Value::Text,
            Constant::String(name) => Value::String(self.symbol_in(id, name)),
            Constant::Key(listing) => Value::Key(listing),
            Constant::EscapedString => Value::EscapedString,
            Constant::Varying => Value::Varying,
            Constant::Unknown => Value::Unknown,
            Constant::Foreign => Value::Foreign,
            Constant::Pure(returns) => Value::Pure(returns),
            Constant::Module => Value::Module(frame.module),
        };
        self.constant_of(value)
    }

    pub(crate) fn constrain(&mut self, frame: FrameId, variable: Var, constraint: Constraint) {
        let cell = self.variable(frame, variable);
        self.watch(cell, constraint);
    }

    pub(crate) fn run_statement(
        &mut self,
        frame: FrameId,
        Statement { line, operation }: &Statement,
    ) {
        let site = self.frames.new_site(frame, *line);
        let to = match operation.target() {
            Some(to) => self.variable(frame, to),
            None => self.unused(),
        };
        let (subject, constraint) = match *operation {
            Operation::Copy { from: Var::Constant(Constant::Varying), .. } => {
                return self.put(to, Value::Varying);
            }
            Operation::Copy { from, .. } => (from, Constraint::Copy { to }),
            Operation::CopyIfScalar { test, from, .. } => {
                (test, Constraint::CopyIfScalar { to, from: self.variable(frame, from) })
            }
            Operation::Function { function, .. } => {
                return self.put(to, Value::Function { frame, function });
            }
            Operation::Class(ref class) => return self.define_class(site, class, to),
            Operation::ClassOf { bases, members, .. } => {
                (members, Constraint::ClassOf { bases: self.variable(frame, bases), to, site })
            }
            Operation::Hint { .. } if self.package_at(site) != ir::PROJECT => return,
            Operation::Hint { parameter, class } => {
                let (to, classes) = (self.variable(frame, parameter), self.variable(frame, class));
                (
                    parameter,
                    Constraint::IfUnknown {
                        cell: classes,
                        then: self.constraints.id(Constraint::Hinted { to, site }),
                    },
                )
            }
            Operation::Allocate { class, .. } => (class, Constraint::Allocate { to, site }),
            Operation::Collection { kind, .. } => {
                let collection = self.collection(kind, site);
                return self.add(to, collection);
            }
            Operation::Template { ref parts, .. } => {
                let parts = parts.iter().map(|part| self.variable(frame, *part)).collect();
                return self.define_template(site, parts, to);
            }
            Operation::Part { from, separator, is_end, .. } => {
                (from, Constraint::Part { to, separator, is_end })
            }
            Operation::Load { object, name, .. } => {
                let name = self.symbol_in(frame, name);
                self.note_class_name(to, name);
                (object, Constraint::Read(Read::new(name, to, site)))
            }
            Operation::LoadSuper { class, receiver, name, .. } => {
                let read = Read::new(self.symbol_in(frame, name), to, site);
                (class, Constraint::LoadSuper { read, receivers: self.variable(frame, receiver) })
            }
            Operation::LoadComputed { object, name, .. } => {
                let name = self.variable(frame, name);
                (object, self.computed(name, Constraint::Read(Read::new(0, to, site))))
            }
            Operation::Store { object, name, from } => {
                let (name, from) = (self.symbol_in(frame, name), self.variable(frame, from));
                (object, Constraint::Write(Write { name, from, site }))
            }
            Operation::StoreComputed { object, name, from } => {
                let (name, from) = (self.variable(frame, name), self.variable(frame, from));
                (object, self.computed(name, Constraint::Write(Write { name: 0, from, site })))
            }
            Operation::Members { object, .. } => (object, Constraint::Members { to }),
            Operation::GetItem { object, key, access, .. } => {
                (object, Constraint::GetItem { key: self.key(frame, key), access, to, site })
            }
            Operation::SetItem { object, key, from, access } => {
                let (key, from) = (self.key(frame, key), self.variable(frame, from));
                (object, Constraint::SetItem { key, access, from, site })
            }
            Operation::Merge { into, from } => {
                (into, Constraint::MergeInto { from: self.variable(frame, from), site })
            }
            Operation::Inherit { from } => {
                let module = self.values.id(Value::Module(self.frames.get(frame).module));
                (from, Constraint::Copy { to: self.bases(module) })
            }
            Operation::Iterate { object, .. } => (object, Constraint::Iterate { to, site }),
            Operation::Call { callee, ref arguments, is_decorator, .. } => {
                (callee, Constraint::Call(self.call_at(site, arguments, to, is_decorator)))
            }
            Operation::Special { receiver, name, ref arguments, kind, .. } => {
                let arguments: Vec<_> =
                    arguments.iter().map(|it| self.variable(frame, *it)).collect();
                let call = self.simple_call(site, &arguments, to);
                (receiver, Constraint::Special { call, name: self.symbol_in(frame, name), kind })
            }
            Operation::Bind { function, receiver, .. } => {
                (function, Constraint::Bind { receivers: self.variable(frame, receiver), to })
            }
            Operation::Import { specifier, need, .. } => {
                let specifier = self.symbol_in(frame, specifier);
                return self.import(site, specifier, need, to);
            }
            Operation::ImportComputed { specifier, .. } => {
                let specifier = self.variable(frame, specifier);
                let names = self.names_of(specifier, NameUse::Module);
                return self.watch(names, Constraint::Import { to, site });
            }
            Operation::Escape { value } => (value, Constraint::Copy { to: self.escaping(site) }),
            Operation::Handle { value } => (value, Constraint::Handler { site }),
            Operation::Object { ref declared, .. } => {
                let class = self.objects.builtin.object;
                let object = self.values.id(Value::Instance { class, site: Some(site) });
                self.declare(object, declared, site);
                self.note_object(object, site);
                return self.add(to, object);
            }
            Operation::Constructor(ref class) => return self.define_constructor(site, class, to),
            Operation::GetProperty { object, key: Property::Index(index), .. } => {
                (object, Constraint::GetIndex { index: Some(index), to })
            }
            Operation::GetProperty { object, key, runs_getter: runs_hooks, .. } => (
                object,
                self.by_key(frame, key, |name| {
                    Constraint::Read(Read { name, to, site, runs_hooks })
                }),
            ),
            Operation::SetProperty { object, key, from } => {
                let from = self.variable(frame, from);
                match key {
                    Property::Index(index) => (object, Constraint::SetIndex { index, from, site }),
                    _ => (
                        object,
                        self.by_key(frame, key, |name| {
                            Constraint::Write(Write { name, from, site })
                        }),
                    ),
                }
            }
            Operation::Accessor { from, kind, .. } => (from, Constraint::Accessor { to, kind }),
            Operation::Unwrap { from, .. } => (from, Constraint::Unwrap { to }),
            Operation::Invoke { callee, ref arguments, .. } => {
                self.invocation(site, callee, arguments, to)
            }
            Operation::Await { from, .. } => (from, Constraint::Await { to, site }),
            Operation::Operand { from, .. } => (from, Constraint::Operand { to, site }),
            Operation::Evaluate => return self.evaluate(site),
            Operation::Guard { .. } => unreachable!("a guard is run with its block"),
        };
        self.constrain(frame, subject, constraint);
    }

    fn by_key(
        &mut self,
        frame: FrameId,
        key: Property,
        access: impl FnOnce(Symbol) -> Constraint,
    ) -> Constraint {
        let key = match key {
            Property::Name(name) => return access(self.symbol_in(frame, name)),
            Property::Index(_) => self.constant_of(Value::Scalar),
            Property::Computed(key) => self.variable(frame, key),
        };
        self.computed(key, access(0))
    }

    fn invocation(
        &mut self,
        site: SiteId,
        callee: Callee,
        arguments: &[ir::Argument],
        to: CellId,
    ) -> (Var, Constraint) {
        let (frame, call) =
            (self.frames.site(site).frame, self.call_at(site, arguments, to, false));
        match callee {
            Callee::Function { function, receiver: Var::Constant(Constant::None) } => {
                (function, Constraint::Call(call))
            }
            Callee::Function { function, receiver } => {
                let receiver = Some(self.variable(frame, receiver));
                (function, Constraint::Call(self.calls.changed(call, |it| it.receiver = receiver)))
            }
            Callee::Method { object, key } => {
                (object, self.by_key(frame, key, |name| Constraint::Method { call, name }))
            }
            Callee::Constructor(function) => (function, Constraint::Instantiate(call)),
            Callee::Bound(function) => (function, Constraint::BindFunction(call)),
            Callee::Implicit { function, receiver } => {
                let call = self.calls.changed(call, |it| it.link = Link::Implicit);
                (
                    receiver,
                    Constraint::ImplicitGetter { call, getters: self.variable(frame, function) },
                )
            }
        }
    }
}
