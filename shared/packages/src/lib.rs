//! Version order, manifest and lock formats, and the dependency graph.
//!
//! [`read`] lists what a tree installs without any network, [`close`] fills in the graphs that the
//! files leave out, and [`presence`] says where given packages are or could be hiding.

mod actions;
mod cargo;
pub mod commands;
mod composer;
mod conan;
mod damaged;
mod demands;
pub mod embedded;
mod fetched;
mod foreign;
mod gaps;
mod go;
mod gradle;
pub mod graph;
pub mod history;
mod input;
pub mod installs;
pub mod layout;
mod lock;
mod maven;
mod npm;
mod nuget;
pub mod packaged;
mod placeholders;
mod presence;
mod python;
mod read;
mod ruby;
pub mod sbom;
mod scope;
mod standard_library;
#[cfg(test)]
mod tests;
mod unaccounted;
mod unlisted;
mod vendor;
pub mod version;
mod wants;
mod xml;

pub use cargo::features::built_in as crates_built_in;
pub use demands::demands;
pub use fetched::unsearchable;
pub use go::toolchain::{exact_version as go_version, set_version as set_go_version};
pub use presence::{holds_any, presence};
pub use python::import_names as python_import_names;
pub use read::{close, has_project, needs_closing, read};

/// For patterns that are written in the source.
fn regex(pattern: &str) -> regex::Regex {
    regex::Regex::new(pattern).expect("a valid pattern")
}
