//! The parts that the models of all languages share. `docs/solver.md` describes their form.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use ir::{Access, Builder, Constant, Key, Listing, Module, Operation, Returns, Var};

/// A section of a file of models. It is lowered on first use.
pub struct Model {
    /// The first of the modules that the model stands for.
    pub name: &'static str,
    text: &'static str,
    lowered: OnceLock<Arc<Module>>,
}

impl Model {
    /// Splits a file into models, keyed by each name that follows a heading.
    pub fn sections(all: &'static str, heading: &str) -> BTreeMap<&'static str, Arc<Self>> {
        let mut models = BTreeMap::new();
        for (names, text) in all.split(heading).skip(1).filter_map(|it| it.split_once('\n')) {
            let name = names.split(' ').next().unwrap_or(names);
            let model = Arc::new(Self { name, text, lowered: OnceLock::new() });
            models.extend(names.split(' ').map(|name| (name, model.clone())));
        }
        models
    }

    pub fn lowered(&self, lower: impl FnOnce(&str) -> Result<Module, String>) -> Arc<Module> {
        self.lowered.get_or_init(|| finished(lower(self.text))).clone()
    }
}

pub fn model_constant(name: &str) -> Option<Constant> {
    Some(match name {
        "_scalar" => Constant::Scalar,
        "_string" => Constant::Text,
        "_key" => Constant::Key(Listing::Own),
        "_inherited_key" => Constant::Key(Listing::Inherited),
        "_escaped_string" => Constant::EscapedString,
        "_unknown" => Constant::Unknown,
        "_foreign" => Constant::Foreign,
        "_returns_scalar" => Constant::Pure(Returns::Scalar),
        "_returns_string" => Constant::Pure(Returns::Text),
        "_returns_unknown" => Constant::Pure(Returns::Unknown),
        _ => return None,
    })
}

pub fn model_intrinsic(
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
        ("_flat", &[object]) => Operation::GetItem { to, object, key: Key::Flat, access },
        ("_set_item", &[object, key, from]) => {
            Operation::SetItem { object, key: Key::Value(key), from, access }
        }
        ("_add", &[object, from]) => Operation::SetItem { object, key: Key::Any, from, access },
        ("_import", &[specifier]) => Operation::ImportComputed { to, specifier },
        ("_escape", &[value]) => Operation::Escape { value },
        ("_handle", &[value]) => Operation::Handle { value },
        ("_run_as_main", &[object]) => Operation::Store {
            object,
            name: out.name(ir::hidden::IS_MAIN),
            from: Constant::True.into(),
        },
        _ => return None,
    })
}

/// Finishes a model. Each of its functions that forwards anything gets a frame for each call site.
pub fn finished(lowered: Result<Module, String>) -> Arc<Module> {
    let mut model = lowered.expect("a model is valid");
    assert!(!model.is_partial, "a model is valid");
    model.functions.iter_mut().for_each(|it| it.is_context_sensitive = it.follows_values());
    Arc::new(model)
}
