//! Converts a file's facts to the outline that the `flaws` crate compares.

use flaws::{Entry, FunctionKey, Kind, Outline};

use crate::facts::{FileFacts, Function, FunctionKind, MODULE_BODY, Op, Owner, Usage};

pub fn key(function: &Function) -> FunctionKey {
    FunctionKey { line: function.line, name: function.name.clone() }
}

pub fn of(facts: &FileFacts) -> Outline {
    let (mut entries, mut data, mut anonymous) = (Vec::new(), Vec::new(), Vec::new());
    data.extend(facts.data.iter().map(|datum| Entry {
        name: datum.name.clone(),
        kind: if datum.is_class { Kind::Class } else { Kind::Value },
        line: datum.line,
        lines: (datum.line, datum.last_line),
        digest: datum.text.digest,
        mentions: datum.text.mentions.clone(),
        functions: Vec::new(),
        only_call: None,
    }));
    for (id, function) in (0..).zip(&facts.functions) {
        match function.part_of {
            Some(Owner::Datum(datum)) => data[datum as usize].functions.push(key(function)),
            Some(Owner::Function(MODULE_BODY)) if function.kind != FunctionKind::Module => {
                anonymous.push((key(function), function.lines.1));
            }
            Some(Owner::Function(_)) => {}
            None => entries.push(Entry {
                name: function.name.clone(),
                kind: if id == MODULE_BODY { Kind::Module } else { Kind::Function },
                line: function.line,
                lines: function.lines,
                digest: function.text.digest,
                mentions: function.text.mentions.clone(),
                functions: vec![key(function)],
                only_call: only_call(function),
            }),
        }
    }
    entries.extend(data);
    let steps = facts.functions.iter().flat_map(|function| &function.steps);
    let reads = steps
        .filter_map(|step| if let Op::Load { name, .. } = step.op { Some(name) } else { None });
    let mut reads: Vec<u32> = reads.collect();
    reads.sort_unstable();
    reads.dedup();
    let imports = facts.function(MODULE_BODY).steps.iter().filter_map(|step| match step.op {
        Op::Import { specifier, .. } => Some((facts.name(specifier).to_owned(), step.line)),
        _ => None,
    });
    Outline {
        names: facts.names.clone(),
        entries,
        imports: imports.collect(),
        exports: facts.exports.iter().map(|(name, _)| *name).collect(),
        reads,
        anonymous,
        is_minified: facts.minified,
    }
}

fn only_call(function: &Function) -> Option<u32> {
    let calls = function.steps.iter().filter(|step| matches!(step.op, Op::Call(_)));
    let mut first = function.steps.iter().filter(|step| step.line <= function.line + 1);
    (calls.count() == 1).then_some(())?;
    first.find_map(|step| match step.op {
        Op::Load { name, usage: Usage::Called, .. } => Some(name),
        _ => None,
    })
}
