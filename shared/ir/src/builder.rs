//! Builds a module statement by statement, and decides which functions are context-sensitive and
//! which variables are tested.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::{
    Argument, Callee, Constant, Function, FunctionId, Key, Module, Name, Operation, Parameter,
    ParameterKind, Property, Statement, Test, Var,
};

/// A function with more variables is analysed once for all its callers.
const MAX_CONTEXT_SENSITIVE_SLOTS: u32 = 80;
/// A function this small is context-sensitive if it passes a parameter to a call and returns the
/// result.
const MAX_WRAPPER_SLOTS: u32 = 20;

pub struct Builder {
    names: IndexSet<String, FxBuildHasher>,
    strings: BTreeMap<Name, Option<u32>>,
    functions: Vec<Function>,
    /// The functions that are being built, the innermost last.
    open: Vec<Open>,
    /// The variables that a guard or a key depends on.
    tested: FxHashSet<Var>,
    /// The variables whose value decides what their function calls or returns.
    forwarded: FxHashSet<Var>,
    /// The variables that a number is assigned to.
    counters: FxHashSet<Var>,
    pub line: u32,
}

struct Open {
    id: FunctionId,
    /// The function's body, followed by the bodies of the guards that are being built in it.
    blocks: Vec<Vec<Statement>>,
}

impl Default for Builder {
    /// Starts in the module's body.
    fn default() -> Self {
        let mut builder = Self {
            names: IndexSet::default(),
            strings: BTreeMap::new(),
            functions: Vec::new(),
            open: Vec::new(),
            tested: FxHashSet::default(),
            forwarded: FxHashSet::default(),
            counters: FxHashSet::default(),
            line: 1,
        };
        builder.begin_function("<module>".to_owned(), 0);
        builder
    }
}

impl Builder {
    pub fn name(&mut self, text: &str) -> Name {
        let known = self.names.get_index_of(text);
        known.unwrap_or_else(|| self.names.insert_full(text.to_owned()).0) as Name
    }

    pub fn string(&mut self, text: &str) -> Var {
        let (name, line) = (self.name(text), (self.open.len() == 1).then_some(self.line));
        let first = self.strings.entry(name).or_default();
        *first = first.or(line);
        Constant::String(name).into()
    }

    pub fn function(&self) -> FunctionId {
        self.open.last().map_or(crate::MODULE_BODY, |open| open.id)
    }

    fn blocks(&mut self) -> &mut Vec<Vec<Statement>> {
        &mut self.open.last_mut().expect("the module's body is open").blocks
    }

    fn slot(&mut self, function: FunctionId) -> u32 {
        let slots = &mut self.functions[function as usize].slots;
        *slots += 1;
        *slots - 1
    }

    pub fn variable(&mut self) -> Var {
        self.variable_in(self.function())
    }

    /// A new variable of this function, or of an enclosing one.
    pub fn variable_in(&mut self, function: FunctionId) -> Var {
        Var::Local { function, slot: self.slot(function) }
    }

    pub fn receiver_of(&mut self, function: FunctionId) -> Var {
        let known = self.functions[function as usize].receiver;
        let slot = known.unwrap_or_else(|| self.slot(function));
        self.functions[function as usize].receiver = Some(slot);
        Var::Local { function, slot }
    }

    pub fn result(&self) -> Var {
        Var::Local { function: self.function(), slot: Var::RESULT }
    }

    pub fn parameter(&mut self, name: &str, kind: ParameterKind, default: Option<Var>) -> Var {
        self.parameter_of(self.function(), name, kind, default)
    }

    pub fn parameter_of(
        &mut self,
        function: FunctionId,
        name: &str,
        kind: ParameterKind,
        default: Option<Var>,
    ) -> Var {
        let (name, slot) = (self.name(name), self.slot(function));
        let parameter = Parameter { name, slot, kind, default, is_tested: false };
        self.functions[function as usize].parameters.push(parameter);
        Var::Local { function, slot }
    }

    /// Records that a nested function or class uses a variable of an enclosing function.
    pub fn capture(&mut self, variable: Var) {
        self.forwarded.insert(variable);
    }

    pub fn emit(&mut self, operation: Operation) {
        match operation {
            Operation::GetItem { key: Key::Value(key), .. }
            | Operation::SetItem { key: Key::Value(key), .. }
            | Operation::Guard { value: key, .. } => drop(self.tested.insert(key)),
            Operation::Call { callee: used, .. }
            | Operation::LoadComputed { name: used, .. }
            | Operation::StoreComputed { name: used, .. }
            | Operation::ImportComputed { specifier: used, .. } => self.capture(used),
            Operation::Invoke {
                callee: Callee::Function { function: used, .. } | Callee::Constructor(used),
                ..
            } => self.capture(used),
            Operation::Invoke { callee: Callee::Method { object, key: Property::Name(name) }, .. }
                if ["call", "apply", "bind"].contains(&&*self.names[name as usize]) =>
            {
                self.capture(object);
            }
            Operation::GetProperty { object, key: Property::Computed(key), .. }
            | Operation::SetProperty { object, key: Property::Computed(key), .. }
                // A loop over a list is no reason to distinguish callers.
                if !self.counters.contains(&key) && !matches!(key, Var::Constant(Constant::Scalar))
                => {
                    self.forwarded.extend([object, key]);
                }
            Operation::Copy { to, from } if to == self.result() => self.capture(from),
            Operation::Copy { to, from: Var::Constant(Constant::Scalar) } => {
                self.counters.insert(to);
            }
            _ => {}
        }
        let line = self.line;
        if let Some(block) = self.blocks().last_mut() {
            block.push(Statement { line, operation });
        }
    }

    /// Emits an operation that assigns a new variable, and returns that variable.
    pub fn define(&mut self, operation: impl FnOnce(Var) -> Operation) -> Var {
        let to = self.variable();
        self.emit(operation(to));
        to
    }

    pub fn copy(&mut self, to: Var, from: Var) {
        self.emit(Operation::Copy { to, from });
    }

    /// A variable with the values of all these.
    pub fn union(&mut self, all: impl IntoIterator<Item = Var>) -> Var {
        let to = self.variable();
        all.into_iter().for_each(|from| self.copy(to, from));
        to
    }

    pub fn begin_guard(&mut self) {
        self.blocks().push(Vec::new());
    }

    pub fn end_guard(&mut self, value: Var, test: Test, outcome: bool) {
        let body = self.blocks().pop().unwrap_or_default();
        self.emit(Operation::Guard { value, test, outcome, body });
    }

    pub fn note_import_by_name(&mut self) {
        let function = self.function();
        self.functions[function as usize].imports_by_name = true;
    }

    pub fn begin_function(&mut self, name: String, offset: u32) {
        self.open.push(Open { id: self.functions.len() as FunctionId, blocks: vec![Vec::new()] });
        let (line, slots) = (self.line, Var::RESULT + 1);
        self.functions.push(Function { name, line, offset, slots, ..Function::default() });
    }

    /// Ends the current function. Forwarding only a method's receiver does not make it
    /// context-sensitive.
    pub fn end_function(&mut self, has_receiver: bool) -> FunctionId {
        let (function, body) = (self.function(), self.blocks().pop().unwrap_or_default());
        self.open.pop();
        let built = &mut self.functions[function as usize];
        built.body = body;
        if built.slots <= MAX_CONTEXT_SENSITIVE_SLOTS {
            trace_back(built, &mut self.forwarded);
            let mut parameters = built.parameters.iter().skip(usize::from(has_receiver));
            built.is_context_sensitive = parameters
                .any(|it| self.forwarded.contains(&Var::Local { function, slot: it.slot }));
        }
        function
    }

    pub fn finish(mut self, declared: Vec<Name>, words: Vec<Name>) -> Module {
        self.end_function(false);
        for (function, built) in (0..).zip(&mut self.functions) {
            widen_tested(&mut built.body, &self.tested);
            for it in &mut built.parameters {
                it.is_tested = self.tested.contains(&Var::Local { function, slot: it.slot });
            }
        }
        Module {
            names: self.names.into_iter().collect(),
            functions: self.functions,
            declared,
            words,
            imported: Vec::new(),
            is_partial: false,
            strings: self.strings.into_iter().collect(),
        }
    }
}

/// Adds to `forwarded` the variables that forwarded ones are copied from.
fn trace_back(function: &Function, forwarded: &mut FxHashSet<Var>) {
    for statement in function.statements().collect::<Vec<_>>().into_iter().rev() {
        match statement.operation {
            Operation::Copy { to, from }
            | Operation::GetProperty { to, object: from, key: Property::Index(_), .. }
                if forwarded.contains(&to) =>
            {
                forwarded.insert(from);
            }
            Operation::Call { to, ref arguments, .. }
            | Operation::Invoke { to, ref arguments, .. } => {
                let is_wrapper = function.slots <= MAX_WRAPPER_SLOTS && forwarded.contains(&to);
                forwarded.extend(arguments.iter().filter_map(|it| match it {
                    Argument::Spread(all) => Some(*all),
                    Argument::Positional(value) if is_wrapper => Some(*value),
                    _ => None,
                }));
            }
            _ => {}
        }
    }
}

/// Only constants decide a test. Any other assignment also adds `Varying`, so that a value which
/// the analysis misses removes no branch.
fn widen_tested(body: &mut Vec<Statement>, tested: &FxHashSet<Var>) {
    let mut added = Vec::new();
    for Statement { line, operation } in body.iter_mut() {
        match operation {
            Operation::Guard { body, .. } => widen_tested(body, tested),
            Operation::Copy { from: Var::Constant(_), .. } => {}
            _ => added.extend(operation.target().filter(|to| tested.contains(to)).map(|to| {
                let operation = Operation::Copy { to, from: Constant::Varying.into() };
                Statement { line: *line, operation }
            })),
        }
    }
    body.append(&mut added);
}
