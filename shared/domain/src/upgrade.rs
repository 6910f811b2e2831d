//! Upgrades that remove flaws, and what they break.

use serde::{Deserialize, Serialize};

use crate::PackageId;

/// One package moves to a later release.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct VersionChange {
    pub package: PackageId,
    /// None for a package that is added.
    pub from: Option<String>,
    pub to: String,
    pub is_direct: bool,
    /// False if the declared ranges already allow it, so that only the lock file changes.
    pub edits_manifest: bool,
    /// A clause that says why it must move, unless it has one of the flaws itself.
    pub because: Option<String>,
}

/// Why no upgrade is known to remove a flaw. Each holds a clause.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoUpgrade {
    /// No set of published releases fits together.
    Conflict(String),
    /// A registry could not be read, or upgrades are not planned for this kind of package.
    Unknown(String),
}

/// The changes that remove one flaw from one copy.
pub type AlertPlan = Result<Vec<VersionChange>, NoUpgrade>;

/// A line that uses something which a new release removes or changes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct BrokenUse {
    /// Like `flask 1.1.2`; none for the project's own code.
    pub package: Option<String>,
    pub file: String,
    pub line: u32,
    /// Like `flask.safe_join`.
    pub name: String,
    /// A clause that follows the name, like `is removed`.
    pub problem: String,
}

/// The upgrades for all of a tree's alerts that need action.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FixPlan {
    pub upgrades: Vec<PlannedUpgrade>,
    pub remaining: Vec<RemainingAlert>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PlannedUpgrade {
    /// The sub-project's position in the inventory.
    pub project: usize,
    pub project_dir: String,
    pub change: VersionChange,
    pub fixes: Vec<AlertId>,
    /// The ids of advisories that affect the new release but not the installed one.
    pub adds: Vec<String>,
    pub breaks: Vec<BrokenUse>,
    /// A clause that says why the two releases could not be compared.
    pub not_compared: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct AlertId {
    pub vuln_id: String,
    pub package: String,
    pub version: Option<String>,
}

/// An alert that the plan does not remove.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RemainingAlert {
    #[serde(flatten)]
    pub alert: AlertId,
    /// A clause.
    pub why: String,
}

/// What a new scan shows after a plan was applied.
#[derive(Debug, Default, Serialize)]
pub struct Applied {
    pub files: Vec<String>,
    /// They needed action before, and do not now.
    pub removed: Vec<AlertId>,
    /// The plan promised to remove them.
    pub still_open: Vec<AlertId>,
    /// They need action now, and did not before.
    pub new: Vec<AlertId>,
}

impl VersionChange {
    /// Whether semantic versioning lets the new release break its users.
    pub fn is_major(&self) -> bool {
        self.from.as_ref().is_some_and(|from| compatible_part(from) != compatible_part(&self.to))
    }
}

/// The first number, or the first two below version 1.
fn compatible_part(version: &str) -> Vec<&str> {
    let numbers = version.trim_start_matches('v').split(['.', '-', '+']);
    numbers.clone().take(if numbers.take(1).eq(["0"]) { 2 } else { 1 }).collect()
}

impl std::fmt::Display for NoUpgrade {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (Self::Conflict(why) | Self::Unknown(why)) = self;
        f.write_str(why)
    }
}
