//! Builds a module statement by statement, and derives what follows from the whole of it.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::{
    Constant, Function, FunctionId, Key, Module, Name, Operation, Parameter, ParameterKind,
    Statement, Test, Var,
};

/// A function with more variables is analysed once for all its callers.
const MAX_GENERIC_SLOTS: u32 = 80;

pub struct Builder {
    names: IndexSet<String, FxBuildHasher>,
    functions: Vec<Function>,
    /// The functions that are being built, the innermost last.
    open: Vec<Open>,
    /// The variables that a guard or a key depends on.
    tested: FxHashSet<Var>,
    /// The variables whose value decides what their function calls or returns.
    passed_on: FxHashSet<Var>,
    pub line: u32,
}

struct Open {
    id: FunctionId,
    /// Its body, and those of the guards that are being built in it.
    blocks: Vec<Vec<Statement>>,
}

impl Default for Builder {
    /// It starts in the module's body.
    fn default() -> Self {
        let mut builder = Self {
            names: IndexSet::default(),
            functions: Vec::new(),
            open: Vec::new(),
            tested: FxHashSet::default(),
            passed_on: FxHashSet::default(),
            line: 1,
        };
        builder.begin_function("<module>".to_owned());
        builder
    }
}

impl Builder {
    pub fn name(&mut self, text: &str) -> Name {
        let known = self.names.get_index_of(text);
        known.unwrap_or_else(|| self.names.insert_full(text.to_owned()).0) as Name
    }

    pub fn string(&mut self, text: &str) -> Var {
        Constant::String(self.name(text)).into()
    }

    pub fn function(&self) -> FunctionId {
        self.open.last().map_or(crate::MODULE_BODY, |open| open.id)
    }

    fn current(&mut self) -> &mut Function {
        let id = self.function();
        &mut self.functions[id as usize]
    }

    fn blocks(&mut self) -> &mut Vec<Vec<Statement>> {
        &mut self.open.last_mut().expect("the module's body is open").blocks
    }

    fn slot(&mut self) -> u32 {
        self.current().slots += 1;
        self.current().slots - 1
    }

    pub fn variable(&mut self) -> Var {
        Var::Local { function: self.function(), slot: self.slot() }
    }

    pub fn result(&self) -> Var {
        Var::Local { function: self.function(), slot: Var::RESULT }
    }

    pub fn parameter(&mut self, name: &str, kind: ParameterKind, default: Option<Var>) -> Var {
        let (name, slot) = (self.name(name), self.slot());
        self.current().parameters.push(Parameter { name, slot, kind, default, is_tested: false });
        Var::Local { function: self.function(), slot }
    }

    /// Says that a nested function or class uses a variable of one around it.
    pub fn capture(&mut self, variable: Var) {
        self.passed_on.insert(variable);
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
            Operation::Copy { to, from } if to == self.result() => self.capture(from),
            _ => {}
        }
        let line = self.line;
        if let Some(block) = self.blocks().last_mut() {
            block.push(Statement { line, operation });
        }
    }

    /// Emits an operation that assigns a new variable, and gives that.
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

    pub fn begin_function(&mut self, name: String) {
        self.open.push(Open { id: self.functions.len() as FunctionId, blocks: vec![Vec::new()] });
        let (line, slots) = (self.line, Var::RESULT + 1);
        self.functions.push(Function { name, line, slots, ..Function::default() });
    }

    /// A method's receiver does not make it generic.
    pub fn end_function(&mut self, has_receiver: bool) -> FunctionId {
        let (function, body) = (self.function(), self.blocks().pop().unwrap_or_default());
        self.open.pop();
        let built = &mut self.functions[function as usize];
        let mut parameters = built.parameters.iter().skip(usize::from(has_receiver));
        built.is_generic = built.slots <= MAX_GENERIC_SLOTS
            && parameters
                .any(|it| self.passed_on.contains(&Var::Local { function, slot: it.slot }));
        built.body = body;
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
        }
    }
}

/// Only constants decide a test. Whatever else is assigned counts as any scalar too, so that a value
/// which the analysis lacks cuts no branch.
fn widen_tested(body: &mut Vec<Statement>, tested: &FxHashSet<Var>) {
    let mut added = Vec::new();
    for Statement { line, operation } in body.iter_mut() {
        match operation {
            Operation::Guard { body, .. } => widen_tested(body, tested),
            Operation::Copy { from: Var::Constant(_), .. } => {}
            _ => added.extend(operation.target().filter(|to| tested.contains(to)).map(|to| {
                let operation = Operation::Copy { to, from: Constant::Scalar.into() };
                Statement { line: *line, operation }
            })),
        }
    }
    body.append(&mut added);
}
