//! Models of the built-ins, the standard library and frameworks. `docs/solver.md` describes their form.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use ir::{Builder, Module, Operation, Var};
use rustc_hash::FxHashSet;

use super::lower_as;
use super::scopes::Bindings;
use crate::{Model, Origin};

const BUILTINS_TEXT: &str = include_str!("builtins.model");

static STANDARD_LIBRARY: LazyLock<FxHashSet<&str>> =
    LazyLock::new(|| include_str!("standard_library.txt").split_whitespace().collect());

static BUILTIN_NAMES: LazyLock<FxHashSet<String>> = LazyLock::new(|| {
    let parsed = ruff_python_parser::parse_module(BUILTINS_TEXT).expect("a model is valid");
    Bindings::of(parsed.suite()).names.into_keys().collect()
});

static BUILTINS: LazyLock<Arc<Module>> =
    LazyLock::new(|| crate::models::finished(lower_as(BUILTINS_TEXT, Origin::Model)));

static LIBRARY: LazyLock<BTreeMap<&str, Arc<Model>>> =
    LazyLock::new(|| Model::sections(include_str!("library.model"), "\n# modules: "));

static FRAMEWORKS: LazyLock<BTreeMap<&str, Arc<Model>>> =
    LazyLock::new(|| Model::sections(include_str!("frameworks.model"), "\n# after: "));

/// The model of a module of the standard library.
pub fn of_module(name: &str) -> Option<Arc<Module>> {
    if name == "builtins" {
        return Some(BUILTINS.clone());
    }
    let lower = |text: &str| {
        // A member that the model leaves out is foreign.
        let rest = if text.contains("_inherit(") { "" } else { "_inherit(_foreign)" };
        lower_as(&format!("{text}\n{rest}"), Origin::Model)
    };
    Some(LIBRARY.get(name)?.lowered(lower))
}

/// The model of what a framework does once this module is loaded, beyond what its source shows.
pub fn after_module(name: &str) -> Option<Arc<Module>> {
    Some(FRAMEWORKS.get(name)?.lowered(|text| lower_as(text, Origin::Model)))
}

pub fn protocol_members() -> Vec<&'static str> {
    include_str!("protocol_members.txt").split_whitespace().collect()
}

/// Whether the first part of a module's name belongs to the standard library.
pub fn is_standard_library(name: &str) -> bool {
    STANDARD_LIBRARY.contains(name)
}

pub(super) fn is_builtin(name: &str) -> bool {
    (!name.starts_with('_') || name.starts_with("__")) && BUILTIN_NAMES.contains(name)
}

pub(super) fn intrinsic(
    name: &str,
    to: Var,
    arguments: &[Var],
    out: &mut Builder,
) -> Option<Operation> {
    Some(match (name, arguments) {
        ("_each", &[object]) => Operation::Iterate { to, object },
        ("_merge", &[into, from]) => Operation::Merge { into, from },
        ("_getattr", &[object, name]) => Operation::LoadComputed { to, object, name },
        ("_setattr", &[object, name, from]) => Operation::StoreComputed { object, name, from },
        ("_bind", &[function, receiver]) => Operation::Bind { to, function, receiver },
        ("_class_of", &[bases, members]) => Operation::ClassOf { to, bases, members },
        ("_parent", &[object]) => {
            Operation::Load { to, object, name: out.name(ir::hidden::PARENT) }
        }
        ("_if_scalar", &[test, from]) => Operation::CopyIfScalar { to, test, from },
        ("_inherit", &[from]) => Operation::Inherit { from },
        _ => return crate::model_intrinsic(name, to, arguments, out),
    })
}
