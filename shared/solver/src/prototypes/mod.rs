//! JavaScript's object model: properties, prototypes and `this`.

mod functions;
mod properties;
mod protocols;

pub use properties::Lookup;
