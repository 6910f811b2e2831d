//! Renderings of an assessment: DTVP's JSON, text for a terminal and Markdown; and of a
//! project's work list, which adds HTML, VEX and SARIF.
//!
//! A renderer only renders. What is said about a verdict is worded once, in `wording`.

pub mod deps;
pub mod dtvp;
pub mod export;
pub mod fix;
pub mod flaw;
pub mod markdown;
mod outline;
mod path_graph;
#[cfg(test)]
mod tests;
pub mod text;
pub mod view;
pub mod why;
mod wording;

pub use wording::work_list::Reason;
