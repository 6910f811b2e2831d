//! A registry's metadata about a release, as far as resolving dependencies needs it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ReleaseInfo {
    pub version: String,
    /// Like `2024-03-01`.
    pub day: Option<String>,
    /// Whether it is yanked or a pre-release, so that an installer takes it only if nothing else
    /// fits.
    pub is_avoided: bool,
    /// The versions of Python that it runs on.
    pub python: String,
    /// For Python only: the SHA-256 of each of its files, in hex.
    pub sha256: Vec<String>,
    /// Empty for Python and Maven, whose releases have them in their files.
    pub requires: Vec<ReleaseDependency>,
    /// For Cargo only.
    pub features: BTreeMap<String, Vec<String>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ReleaseDependency {
    /// The name that the dependant uses.
    pub name: String,
    /// The package's real name, if Cargo renames it.
    pub package: Option<String>,
    pub range: String,
    pub is_optional: bool,
    /// For Cargo only. Includes `default` unless default features are off.
    pub features: Vec<String>,
}

impl ReleaseDependency {
    pub fn package(&self) -> &str {
        self.package.as_ref().unwrap_or(&self.name)
    }
}

/// The date part of an RFC 3339 time.
pub(super) fn day(time: &str) -> Option<String> {
    time.split_once('T').map(|(day, _)| day.to_owned())
}
