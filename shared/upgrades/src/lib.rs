//! Upgrades that remove flaws.
//!
//! `plan` chooses versions from registry metadata, and runs no package manager. `compatibility`
//! compares the interfaces of two releases with the code that uses them. `apply` edits manifests
//! and refreshes the lock file in a temporary folder, and returns the changed files. All calls block.

pub mod apply;
mod catalog;
mod compatibility;
mod plan;
#[cfg(test)]
mod tests;

pub use catalog::Catalog;
pub use compatibility::broken_uses;
pub use plan::{Goal, Planner, Selection};

/// Part of every cache key, so that no entry outlives the code that made it.
const BUILD: &str = env!("ANALYSER_BUILD");

/// For patterns that are written in the source.
fn regex(pattern: &str) -> regex::Regex {
    regex::Regex::new(pattern).expect("a valid pattern")
}
