//! Renderings of an [`Assessment`]: DTVP's JSON, text for a terminal and Markdown; and of a
//! project's work list, which adds HTML, VEX and SARIF.
//!
//! A renderer only renders. What is said about a verdict is worded once, in `wording`.

mod assessment;
pub mod deps;
pub mod dtvp;
pub mod export;
pub mod flaw;
mod foreign;
pub mod markdown;
mod outline;
#[cfg(test)]
mod tests;
pub mod text;
pub mod triage;
pub mod view;
mod wording;

pub use assessment::{Assessment, Concluded};
