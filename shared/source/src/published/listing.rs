//! What a registry says of a package's releases, as far as an installer needs it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ReleaseInfo {
    pub version: String,
    /// Like `2024-03-01`.
    pub day: Option<String>,
    /// An installer takes it only if nothing else fits: it is yanked, or no final release.
    pub is_avoided: bool,
    /// The versions of Python that it runs on.
    pub python: String,
    /// Empty for Python, whose releases have them in their files.
    pub requires: Vec<ReleaseDependency>,
    /// Cargo's.
    pub features: BTreeMap<String, Vec<String>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ReleaseDependency {
    /// The name that the dependant uses.
    pub name: String,
    /// The package's own, where Cargo renames it.
    pub package: Option<String>,
    pub range: String,
    pub is_optional: bool,
    /// Cargo's, with `default` unless that is turned off.
    pub features: Vec<String>,
}

impl ReleaseDependency {
    pub fn package(&self) -> &str {
        self.package.as_ref().unwrap_or(&self.name)
    }
}

/// Of a time in RFC 3339.
pub(super) fn day(time: &str) -> Option<String> {
    time.split_once('T').map(|(day, _)| day.to_owned())
}
