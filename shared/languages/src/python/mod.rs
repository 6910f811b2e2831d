//! Python. Every match on the syntax tree is exhaustive, so a new construct cannot be skipped.

mod annotations;
mod assignments;
mod calls;
mod conditions;
mod definitions;
mod expressions;
mod imports;
pub mod models;
mod scopes;
mod statements;
mod strings;

use std::collections::BTreeSet;

use ir::{Builder, Constant, Module, Name, Operation, Var};
use ruff_python_ast::PySourceType;
use ruff_source_file::LineIndex;
use ruff_text_size::Ranged;

use scopes::{Bindings, Scope};

use crate::Origin;

struct Lowering {
    out: Builder,
    lines: LineIndex,
    /// The enclosing scopes, innermost last.
    scopes: Vec<Scope>,
    /// What the module's top level binds.
    top: Bindings,
    /// The names in any `global` statement of the file.
    assigned_globals: BTreeSet<String>,
    origin: Origin,
    words: BTreeSet<Name>,
    /// How many enclosing blocks handle a failed import.
    optional_import_depth: u32,
    nesting: u32,
    is_too_deep: bool,
}

/// Lowers a file, or returns a clause that says why it cannot be analysed.
pub fn lower(text: &str) -> Result<Module, String> {
    crate::with_stack_for(text, || lower_as(text, Origin::Source))
}

fn lower_as(text: &str, origin: Origin) -> Result<Module, String> {
    let lines = LineIndex::from_source_text(text);
    // The parser leaves out what it cannot read, such as Python 2's `print`.
    let parsed = ruff_python_parser::parse_unchecked_source(text, PySourceType::Python);
    let body = parsed.suite();
    if origin == Origin::Model
        && let Some(error) = parsed.errors().first()
    {
        return Err(error.to_string());
    }
    let mut lowering = Lowering {
        out: Builder::default(),
        lines,
        scopes: Vec::new(),
        top: Bindings::of(body),
        assigned_globals: text
            .lines()
            .filter_map(|it| it.trim_start().strip_prefix("global "))
            .flat_map(|it| it.split([',', ' ', ';']))
            .map(str::to_owned)
            .collect(),
        origin,
        words: BTreeSet::new(),
        optional_import_depth: 0,
        nesting: 0,
        is_too_deep: false,
    };
    lowering.block(body);
    if parsed.has_invalid_syntax() {
        lowering.unparsed(text);
    }
    if lowering.is_too_deep {
        return Err(crate::too_deep());
    }
    // What a star import binds may replace any name.
    let declared =
        if lowering.top.has_star_import { Vec::new() } else { scopes::surely_bound(body) };
    let declared = declared.iter().map(|name| lowering.out.name(name)).collect();
    let top = &lowering.top;
    let imported =
        top.import_counts.iter().filter(|(name, count)| top.names.get(*name) == Some(count));
    let imported = imported.map(|(name, _)| lowering.out.name(name)).collect();
    let mut module = lowering.out.finish(declared, lowering.words.into_iter().collect());
    (module.imported, module.is_partial) = (imported, parsed.has_invalid_syntax());
    Ok(module)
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
