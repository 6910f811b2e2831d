//! Python. Every match on the syntax tree is exhaustive, so a new construct cannot be skipped.

mod annotations;
mod assignments;
mod calls;
mod conditions;
mod definitions;
mod environment;
mod expressions;
mod imports;
mod models;
mod scopes;
mod statements;
mod strings;

use std::collections::BTreeSet;

use ir::{Builder, Constant, Module, Name, Operation, Var};
use ruff_source_file::LineIndex;
use ruff_text_size::Ranged;

pub use environment::Environment;
pub use models::is_standard_library;

use scopes::{Bindings, Scope};

/// Deeper expressions make a file unreadable, since lowering recurses.
const MAX_NESTING: u32 = 400;

struct Lowering {
    out: Builder,
    lines: LineIndex,
    /// The innermost is last.
    scopes: Vec<Scope>,
    /// What the module's top level binds.
    top: Bindings,
    origin: Origin,
    words: BTreeSet<Name>,
    /// How many blocks around here handle a failed import.
    tolerant_blocks: u32,
    nesting: u32,
    is_too_deep: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Source,
    /// It may use the names that `models/README.md` lists.
    Model,
}

/// The error is a clause that says why the text cannot be analysed.
fn lower(text: &str, origin: Origin) -> Result<Module, String> {
    let lines = LineIndex::from_source_text(text);
    let parsed = ruff_python_parser::parse_module(text).map_err(|error| {
        format!(
            "line {} is not valid Python: {}",
            lines.line_index(error.location.start()),
            error.error
        )
    })?;
    let body = parsed.suite();
    let mut lowering = Lowering {
        out: Builder::default(),
        lines,
        scopes: Vec::new(),
        top: Bindings::of(body),
        origin,
        words: BTreeSet::new(),
        tolerant_blocks: 0,
        nesting: 0,
        is_too_deep: false,
    };
    lowering.block(body);
    if lowering.is_too_deep {
        return Err(format!("it nests more than {MAX_NESTING} levels deep"));
    }
    // What a star import binds may replace any name.
    let declared =
        if lowering.top.has_star_import { Vec::new() } else { scopes::surely_bound(body) };
    let declared = declared.iter().map(|name| lowering.out.name(name)).collect();
    Ok(lowering.out.finish(declared, lowering.words.into_iter().collect()))
}

impl Lowering {
    fn at(&mut self, node: &impl Ranged) {
        self.out.line = self.lines.line_index(node.start()).get() as u32;
    }

    fn load(&mut self, object: Var, name: &str) -> Var {
        let name = self.out.name(name);
        self.out.define(|to| Operation::Load { to, object, name })
    }

    fn escape(&mut self, value: Var) -> Var {
        self.out.emit(Operation::Escape { value });
        Constant::Unknown.into()
    }
}
