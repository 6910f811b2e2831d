//! Models of the built-ins and of the standard library. `README.md` describes their form.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use ir::{Access, Builder, Constant, Key, Module, Operation, Returns, Var};
use rustc_hash::FxHashSet;

use super::scopes::Bindings;
use super::{Origin, lower};

const BUILTINS: &str = include_str!("builtins.model");
const LIBRARY: &str = include_str!("library.model");
const HEADING: &str = "\n# modules: ";

static STANDARD_LIBRARY: LazyLock<FxHashSet<&str>> =
    LazyLock::new(|| include_str!("standard_library.txt").split_whitespace().collect());

static BUILTIN_NAMES: LazyLock<FxHashSet<String>> = LazyLock::new(|| {
    let parsed = ruff_python_parser::parse_module(BUILTINS).expect("a model is valid");
    Bindings::of(parsed.suite()).names.into_keys().collect()
});

/// By the name of the module.
pub static MODELS: LazyLock<BTreeMap<&str, Arc<Module>>> = LazyLock::new(|| {
    let lowered = |text: &str| Arc::new(lower(text, Origin::Model).expect("a model is valid"));
    let mut models = BTreeMap::from([("builtins", lowered(BUILTINS))]);
    for (names, text) in
        LIBRARY.split(HEADING).skip(1).filter_map(|section| section.split_once('\n'))
    {
        // What a model leaves out has no model.
        let rest = if text.contains("_inherit(") { "" } else { "_inherit(_foreign)" };
        let model = lowered(&format!("{text}\n{rest}"));
        models.extend(names.split(' ').map(|name| (name, model.clone())));
    }
    models
});

/// Of the first part of a module's name.
pub fn is_standard_library(name: &str) -> bool {
    STANDARD_LIBRARY.contains(name)
}

pub(super) fn is_builtin(name: &str) -> bool {
    (!name.starts_with('_') || name.starts_with("__")) && BUILTIN_NAMES.contains(name)
}

pub(super) fn constant(name: &str) -> Option<Constant> {
    Some(match name {
        "_scalar" => Constant::Scalar,
        "_string" => Constant::Text,
        "_unknown" => Constant::Unknown,
        "_foreign" => Constant::Foreign,
        "_returns_scalar" => Constant::Pure(Returns::Scalar),
        "_returns_string" => Constant::Pure(Returns::Text),
        "_returns_unknown" => Constant::Pure(Returns::Unknown),
        _ => return None,
    })
}

pub(super) fn intrinsic(
    name: &str,
    to: Var,
    arguments: &[Var],
    out: &mut Builder,
) -> Option<Operation> {
    let access = Access::Direct;
    Some(match (name, arguments) {
        ("_item", &[object, key]) => {
            Operation::GetItem { to, object, key: Key::Value(key), access }
        }
        ("_values", &[object]) => Operation::GetItem { to, object, key: Key::Any, access },
        ("_keys", &[object]) => Operation::GetItem { to, object, key: Key::Keys, access },
        ("_each", &[object]) => Operation::Iterate { to, object },
        ("_set_item", &[object, key, from]) => {
            Operation::SetItem { object, key: Key::Value(key), from, access }
        }
        ("_add", &[object, from]) => Operation::SetItem { object, key: Key::Any, from, access },
        ("_merge", &[into, from]) => Operation::Merge { into, from },
        ("_getattr", &[object, name]) => Operation::LoadComputed { to, object, name },
        ("_setattr", &[object, name, from]) => Operation::StoreComputed { object, name, from },
        ("_bind", &[function, receiver]) => Operation::Bind { to, function, receiver },
        ("_class_of", &[bases, members]) => Operation::ClassOf { to, bases, members },
        ("_import", &[specifier]) => Operation::ImportComputed { to, specifier },
        ("_parent", &[object]) => {
            Operation::Load { to, object, name: out.name(ir::hidden::PARENT) }
        }
        ("_if_scalar", &[test, from]) => Operation::CopyIfScalar { to, test, from },
        ("_run_as_main", &[object]) => Operation::Store {
            object,
            name: out.name(ir::hidden::IS_MAIN),
            from: Constant::True.into(),
        },
        ("_inherit", &[from]) => Operation::Inherit { from },
        ("_escape", &[value]) => Operation::Escape { value },
        _ => return None,
    })
}
