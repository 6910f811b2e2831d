//! Plain data that both the event log and the API use.

mod finding;
mod report;
mod retest;

pub use finding::*;
pub use report::*;
pub use retest::*;
