//! JavaScript and TypeScript. Every match on the syntax tree is exhaustive, so a new construct
//! cannot be skipped.

mod calls;
mod classes;
pub mod components;
mod conditions;
mod expressions;
mod functions;
mod jsx;
mod lodash;
pub mod models;
mod modules;
mod patterns;
mod scopes;
mod statements;
mod strings;

use std::collections::BTreeSet;

use ir::{Argument, Builder, Callee, Constant, FunctionId, Module, Name, Operation, Property, Var};
use oxc_allocator::Allocator;
use oxc_ast::ast::Program;
use oxc_parser::{ParseOptions, Parser};
use oxc_semantic::{ScopeId, Scoping, SemanticBuilder, SymbolId};
use oxc_span::{GetSpan, SourceType};
use rustc_hash::FxHashMap;

pub use jsx::JSX_RUNTIME;

use crate::{MAX_NESTING, Origin};

const NONE: Var = Var::Constant(Constant::None);
const SCALAR: Var = Var::Constant(Constant::Scalar);
const UNKNOWN: Var = Var::Constant(Constant::Unknown);

struct Lowering<'s> {
    out: Builder,
    origin: Origin,
    scoping: &'s Scoping,
    /// Where each line starts.
    lines: Vec<u32>,
    /// The variable of each symbol.
    variables: Vec<Option<Var>>,
    /// The argument variables of parameters that are reassigned only later in the function.
    unassigned: FxHashMap<SymbolId, Var>,
    /// The function that owns each scope's variables.
    owners: FxHashMap<ScopeId, FunctionId>,
    /// The functions around the current node, the innermost last.
    functions: Vec<functions::Open>,
    /// The names of the enclosing definitions.
    path: Vec<String>,
    module: modules::Exports,
    words: BTreeSet<Name>,
    lodash: lodash::Lodash,
    /// How many enclosing blocks handle a failed import.
    optional_import_depth: u32,
    nesting: u32,
    is_too_deep: bool,
}

/// Lowers a file, or returns a clause that says why it cannot be analysed.
pub fn lower(extension: &str, text: &str) -> Result<Module, String> {
    match components::is_component(extension) {
        true => {
            let component = components::split(text);
            lower_script("ts", &component.script, &component.names(), Origin::Source)
        }
        false => lower_script(extension, text, &[], Origin::Source),
    }
}

/// `markup` has the names that a component's markup uses.
fn lower_script(
    extension: &str,
    text: &str,
    markup: &[String],
    origin: Origin,
) -> Result<Module, String> {
    crate::with_stack_for(text, || {
        let allocator = Allocator::default();
        // Of a file with a syntax error, only the words are used.
        let (program, is_partial) = match parse(&allocator, extension, text) {
            Some(program) => (program, false),
            None => (Parser::new(&allocator, "", SourceType::cjs()).parse().program, true),
        };
        let scoping = SemanticBuilder::new().build(&program).semantic.into_scoping();
        let mut lowering = Lowering {
            out: Builder::default(),
            origin,
            lines: line_starts(text),
            variables: vec![None; scoping.symbols_len()],
            scoping: &scoping,
            unassigned: FxHashMap::default(),
            owners: FxHashMap::default(),
            functions: Vec::new(),
            path: Vec::new(),
            module: modules::Exports::default(),
            words: BTreeSet::new(),
            lodash: lodash::Lodash::default(),
            optional_import_depth: 0,
            nesting: 0,
            is_too_deep: false,
        };
        let declared = lowering.program(&program);
        lowering.use_in_markup(markup);
        if is_partial {
            lowering.unparsed(text);
        }
        let mut module = lowering.out.finish(declared, lowering.words.into_iter().collect());
        module.is_partial = is_partial;
        if lowering.is_too_deep { Err(crate::too_deep()) } else { Ok(module) }
    })
}

fn parse<'a>(allocator: &'a Allocator, extension: &str, text: &'a str) -> Option<Program<'a>> {
    let script = SourceType::unambiguous();
    let (typed, with_jsx) = (script.with_typescript(true), script.with_jsx(true));
    // Most of Flow's annotations parse as TypeScript's.
    let dialects = match extension {
        "ts" | "mts" | "cts" => [typed, typed.with_jsx(true), typed.with_module(true)],
        "tsx" => [typed.with_jsx(true), typed, typed.with_jsx(true).with_module(true)],
        _ => [with_jsx, with_jsx.with_module(true), typed.with_jsx(true)],
    };
    let options = ParseOptions {
        allow_return_outside_function: true,
        allow_v8_intrinsics: true,
        ..ParseOptions::default()
    };
    let parse = |dialect| Parser::new(allocator, text, dialect).with_options(options).parse();
    // The tree is complete after any error that does not make the parser give up.
    dialects.into_iter().map(parse).find(|parsed| !parsed.panicked).map(|parsed| parsed.program)
}

fn line_starts(text: &str) -> Vec<u32> {
    std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at as u32 + 1)).collect()
}

impl Lowering<'_> {
    fn at(&mut self, node: &impl GetSpan) {
        self.out.line = self.lines.partition_point(|start| *start <= node.span().start) as u32;
    }

    /// Runs `lower` one level deeper. Returns `None` beyond the limit on nesting.
    fn nested<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.is_too_deep |= self.nesting == MAX_NESTING;
        (!self.is_too_deep).then(|| {
            self.nesting += 1;
            let lowered = lower(self);
            self.nesting -= 1;
            lowered
        })
    }

    fn named(&mut self, name: &str) -> Property {
        match name.parse() {
            Ok(index) if name.bytes().all(|it| it.is_ascii_digit()) => Property::Index(index),
            _ if name == "__proto__" => Property::Name(self.out.name(ir::hidden::BASES)),
            _ => Property::Name(self.out.name(name)),
        }
    }

    fn get(&mut self, object: Var, key: Property) -> Var {
        self.out.define(|to| Operation::GetProperty { to, object, key, runs_getter: true })
    }

    fn load(&mut self, object: Var, name: &str) -> Var {
        let key = self.named(name);
        self.get(object, key)
    }

    fn set(&mut self, object: Var, key: Property, from: Var) {
        // Only a variable's constants decide a guard.
        if !matches!(from, Var::Constant(Constant::None | Constant::True | Constant::False)) {
            self.out.emit(Operation::SetProperty { object, key, from });
        }
    }

    fn store(&mut self, object: Var, name: &str, from: Var) {
        let key = self.named(name);
        self.set(object, key, from);
    }

    fn new_object(&mut self) -> Var {
        self.out.define(|to| Operation::Object { to, declared: Vec::new() })
    }

    fn copy_properties(&mut self, into: Var, from: Var) {
        let key = Property::Computed(Constant::Key(ir::Listing::Own).into());
        let value = self.get(from, key);
        self.set(into, key, value);
    }

    fn invoke(&mut self, callee: Callee, arguments: &[Var]) -> Var {
        let arguments = arguments.iter().copied().map(Argument::Positional).collect();
        self.out.define(|to| Operation::Invoke { to, callee, arguments })
    }

    fn call_with(&mut self, function: Var, arguments: &[Var]) -> Var {
        self.invoke(Callee::Function { function, receiver: NONE }, arguments)
    }

    fn escape(&mut self, value: Var) -> Var {
        self.out.emit(Operation::Escape { value });
        UNKNOWN
    }

    /// Passes the values to untracked code, which may call them and use any of their members.
    fn open(&mut self, values: &[Var]) -> Var {
        self.call_with(Constant::Foreign.into(), values)
    }

    fn builtin(&mut self, name: &str) -> Var {
        Var::Builtin(self.out.name(name))
    }
}
