//! What `why` reports on an advisory or a package.

use domain::code::PackageUse;
use domain::inventory::Installed;

use crate::Entry;

pub struct Explanation {
    pub entries: Vec<Entry>,
    /// Empty if the question was about an advisory.
    pub copies: Vec<InstalledUse>,
}

/// One copy of a package: what brings it in, and what is used of it.
pub struct InstalledUse {
    pub copy: Installed,
    pub project_dir: String,
    /// Package labels, from a direct dependency to the copy.
    pub chains: Vec<Vec<String>>,
    /// None for a language that is not analysed.
    pub usage: Option<PackageUse>,
}
