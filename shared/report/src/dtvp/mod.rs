//! The JSON that DTVP reads: the result of an assessment, and its compact form.
//!
//! DTVP refuses a result above 8 MiB or 100,000 nodes, so every list is capped and says how much it
//! left out, and every string is a bounded [`Text`].

mod compact;
mod presence;
pub(crate) mod proof;
pub(crate) mod releases;
mod request;
mod result;
mod review;
mod steps;
mod text;
mod views;
mod wire;

pub use compact::{Compact, compact};
pub use request::request;
pub use result::{result, scan_entry};
pub use text::Text;
pub use wire::*;
