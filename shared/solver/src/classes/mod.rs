//! Python's object model: classes, descriptors and special methods.

mod computed;
mod definitions;
mod instances;
mod members;

pub fn is_special(name: &str) -> bool {
    name.starts_with("__") && name.ends_with("__")
}
