//! What names a package.

use std::fmt;

use serde::{Deserialize, Serialize};

/// OSV's name for Go's standard library.
const GO_LIBRARY: &str = "stdlib";

/// A package ecosystem, written with OSV's name for it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Ecosystem {
    Npm,
    PyPI,
    Go,
    CratesIo,
    Maven,
    RubyGems,
    Packagist,
    NuGet,
    Conan,
    GitHubActions,
    Other(String),
}

impl Ecosystem {
    pub const NAMED: [Self; 10] = [
        Self::Npm,
        Self::PyPI,
        Self::Go,
        Self::CratesIo,
        Self::Maven,
        Self::RubyGems,
        Self::Packagist,
        Self::NuGet,
        Self::Conan,
        Self::GitHubActions,
    ];

    /// OSV may name a package's registry after a colon, as in `Maven:https://repo.example`.
    pub fn from_name(name: &str) -> Self {
        let name = name.trim();
        let base = name.split_once(':').map_or(name, |(base, _)| base.trim_end());
        Self::NAMED
            .into_iter()
            .find(|known| known.name().eq_ignore_ascii_case(base))
            .unwrap_or_else(|| Self::Other(name.to_owned()))
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Npm => "npm",
            Self::PyPI => "PyPI",
            Self::Go => "Go",
            Self::CratesIo => "crates.io",
            Self::Maven => "Maven",
            Self::RubyGems => "RubyGems",
            Self::Packagist => "Packagist",
            Self::NuGet => "NuGet",
            Self::Conan => "ConanCenter",
            Self::GitHubActions => "GitHub Actions",
            Self::Other(name) => name,
        }
    }

    /// Whether names that differ only in letter case are one package. Go's differ to its tools, but
    /// purls write them in lower case.
    pub fn ignores_case(&self) -> bool {
        matches!(self, Self::NuGet | Self::Packagist | Self::Go | Self::GitHubActions)
    }

    /// Whether its manifests are read. An advisory for any other gets no verdict.
    pub fn is_supported(&self) -> bool {
        !matches!(self, Self::Other(_))
    }
}

impl From<String> for Ecosystem {
    fn from(name: String) -> Self {
        Self::from_name(&name)
    }
}

impl From<Ecosystem> for String {
    fn from(ecosystem: Ecosystem) -> Self {
        ecosystem.name().to_owned()
    }
}

impl fmt::Display for Ecosystem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A package without a version. Two spellings of one package give equal [`Self::folded`] ids.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PackageId {
    ecosystem: Ecosystem,
    name: String,
}

impl PackageId {
    pub fn new(ecosystem: Ecosystem, name: &str) -> Self {
        let name = name.trim();
        let name = match ecosystem {
            Ecosystem::PyPI => pep503(name),
            _ => name.to_owned(),
        };
        Self { ecosystem, name }
    }

    pub fn ecosystem(&self) -> &Ecosystem {
        &self.ecosystem
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// For comparing: in lower case where the ecosystem ignores case.
    pub fn folded(&self) -> Self {
        let mut folded = self.clone();
        if self.ecosystem.ignores_case() {
            folded.name.make_ascii_lowercase();
        }
        folded
    }

    pub fn go_library() -> Self {
        Self::new(Ecosystem::Go, GO_LIBRARY)
    }

    pub fn is_go_library(&self) -> bool {
        self.ecosystem == Ecosystem::Go && self.name == GO_LIBRARY
    }

    /// Whether a user means this version of the package by `name` or `name@version`. A Maven
    /// artifact may be given without its group.
    pub fn is_meant_by(&self, typed: &str, version: Option<&str>) -> bool {
        let split = typed.trim().rsplit_once('@').filter(|(name, _)| !name.is_empty());
        let (name, asked) =
            split.map_or((typed.trim(), None), |(name, version)| (name, Some(version)));
        let is_artifact =
            self.name.split_once(':').is_some_and(|(_, it)| it.eq_ignore_ascii_case(name));
        let is_version = |asked: &str| {
            version.is_some_and(|it| it.trim_start_matches('v') == asked.trim_start_matches('v'))
        };
        (self.is_named(name) || is_artifact) && asked.is_none_or(is_version)
    }

    /// Whether a label such as a component's name is this package's name.
    pub fn is_named(&self, label: &str) -> bool {
        Self::new(self.ecosystem.clone(), label).name.eq_ignore_ascii_case(&self.name)
    }
}

impl fmt::Display for PackageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

fn pep503(name: &str) -> String {
    let words: Vec<&str> = name.split(['-', '_', '.']).filter(|word| !word.is_empty()).collect();
    words.join("-").to_ascii_lowercase()
}

/// Whether something ships. Ordered so that `max` lets production win.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    Development,
    Production,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn python_names_are_normalised_and_npm_names_are_not() {
        assert_eq!(PackageId::new(Ecosystem::PyPI, " Ruamel._YAML ").name(), "ruamel-yaml");
        assert_eq!(PackageId::new(Ecosystem::Npm, "lodash.template").name(), "lodash.template");
    }

    #[test]
    fn a_new_ecosystem_keeps_its_name() {
        assert_eq!(Ecosystem::from_name("pypi"), Ecosystem::PyPI);
        assert_eq!(Ecosystem::from_name("Packagist:https://a.example/8"), Ecosystem::Packagist);
        assert_eq!(Ecosystem::from_name("Debian:12").name(), "Debian:12");
    }
}
