//! Models of the built-ins and of Node.js. `docs/solver.md` describes their form.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use ir::{Accessor, Argument, Builder, Callee, Module, Operation, Property, Var};
use rustc_hash::FxHashSet;

use super::lower_script;
use crate::{Model, Origin};

pub static BUILTINS: LazyLock<Arc<Module>> = LazyLock::new(|| {
    let lowered = lower_script("js", include_str!("builtins.model"), &[], Origin::Builtins);
    crate::models::finished(lowered)
});

static BUILTIN_NAMES: LazyLock<FxHashSet<&str>> =
    LazyLock::new(|| BUILTINS.declared.iter().map(|name| BUILTINS.name(*name)).collect());

static LIBRARY: LazyLock<BTreeMap<&str, Arc<Model>>> =
    LazyLock::new(|| Model::sections(include_str!("node.model"), "\n// modules: "));

/// The model of a Node.js module, by its name without `node:`.
pub fn of_module(name: &str) -> Option<(&'static str, Arc<Module>)> {
    let model = LIBRARY.get(name)?;
    Some((model.name, model.lowered(|text| lower_script("js", text, &[], Origin::Model))))
}

/// Whether Node.js has a module of this name, which has no `node:` and no subpath.
pub fn is_node_module(name: &str) -> bool {
    include_str!("node_modules.txt").split_whitespace().any(|it| it == name)
}

pub fn protocol_members() -> Vec<&'static str> {
    include_str!("protocol_members.txt").split_whitespace().collect()
}

pub(in crate::javascript) fn is_builtin(name: &str) -> bool {
    !name.starts_with('_') && BUILTIN_NAMES.contains(name)
}

pub(in crate::javascript) fn intrinsic(
    name: &str,
    to: Var,
    arguments: &[Argument],
    out: &mut Builder,
) -> Option<Operation> {
    let value = |it: &Argument| match *it {
        Argument::Positional(value)
        | Argument::Spread(value)
        | Argument::Keyword(_, value)
        | Argument::KeywordSpread(value) => value,
    };
    let values: Vec<Var> = arguments.iter().map(value).collect();
    Some(match (name, &*values) {
        ("_raw", &[object, key]) => {
            Operation::GetProperty { to, object, key: Property::Computed(key), runs_getter: false }
        }
        ("_getter", &[from]) => Operation::Accessor { to, from, kind: Accessor::Getter },
        ("_setter", &[from]) => Operation::Accessor { to, from, kind: Accessor::Setter },
        ("_unwrap", &[from]) => Operation::Unwrap { to, from },
        ("_await", &[from]) => Operation::Await { to, from },
        ("_allocate", &[class]) => Operation::Allocate { to, class },
        ("_implicit", &[function, receiver]) => Operation::Invoke {
            to,
            callee: Callee::Implicit { function, receiver },
            arguments: Vec::new(),
        },
        ("_bind", &[function, ..]) => Operation::Invoke {
            to,
            callee: Callee::Bound(function),
            arguments: arguments[1..].to_vec(),
        },
        ("_evaluate", []) => Operation::Evaluate,
        _ => return crate::model_intrinsic(name, to, &values, out),
    })
}
