//! JavaScript's object model: properties, prototypes and `this`.

mod functions;
mod properties;
pub(crate) mod protocols;

pub use properties::Lookup;
