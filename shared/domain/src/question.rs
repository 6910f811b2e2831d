//! What a caller asks.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{CommitId, PackageId};

/// One assessment's input. The id and the vector stay as typed, so that a malformed one ends as
/// an Inconclusive result that names it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Question {
    /// The repository's name in `repos.yaml`, or a label when `location` is given.
    pub component: String,
    /// Even if a package has that name, the caller does not mean the package.
    pub component_is_label: bool,
    pub location: Option<Location>,
    pub commit: Option<CommitId>,
    /// With none, the most severe advisory that applies is assessed.
    pub vuln_id: Option<String>,
    pub cvss_vector: Option<String>,
    pub scope: AssessmentScope,
    /// Releases of the product, not of the dependency.
    pub project_versions: Vec<String>,
    /// Leave out tags and release branches.
    pub working_tree_only: bool,
    /// Chains that the caller knows of, top-level dependency first.
    pub dependency_paths: Vec<Vec<String>>,
    pub guidance: Option<String>,
    /// In place of the configured model, at the same server.
    pub model: Option<String>,
    pub follow_up: Option<FollowUp>,
    pub debug: bool,
    /// Glob patterns for the files and folders that are taken not to be there.
    pub exclude: Vec<String>,
    /// The release of Go that builds the project, whatever its files say.
    pub go_version: Option<String>,
}

/// Code to assess in place of the component's configured repository.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Location {
    Folder(PathBuf),
}

/// A reviewer's question about an earlier result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FollowUp {
    pub question: String,
    /// The earlier result, compacted.
    pub context: String,
}

/// Which of an advisory's packages are looked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AssessmentScope {
    /// `Component` when the advisory has a package of the component's name, else `Repository`.
    #[default]
    Auto,
    /// Only the package of the component's name.
    Component,
    /// All of them.
    Repository,
}

impl Question {
    /// Narrows an advisory's packages to those that this question is about.
    pub fn select(&self, mut packages: Vec<PackageId>) -> Vec<PackageId> {
        let named = |package: &PackageId| package.is_named(&self.component);
        let narrow = match self.scope {
            // A container image or a system package is often named like the product in it.
            AssessmentScope::Auto => {
                packages.iter().any(|package| named(package) && package.ecosystem().is_supported())
            }
            AssessmentScope::Component => true,
            AssessmentScope::Repository => false,
        };
        if narrow {
            packages.retain(named);
        }
        packages
    }
}
