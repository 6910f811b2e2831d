//! What a scanner reported.

use domain::PackageId;
use domain::inventory::Version;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Alert {
    pub id: String,
    /// The database of the id, as Dependency-Track spells it.
    pub source: Option<String>,
    pub purl: Option<String>,
    /// None for a package of an ecosystem that is not read.
    pub package: Option<PackageId>,
    pub name: String,
    pub version: String,
}

impl Alert {
    pub(crate) fn label(&self) -> String {
        format!("{} {}", self.name, self.version).trim_end().to_owned()
    }

    pub(crate) fn is(&self, package: &PackageId, version: &Version) -> bool {
        let is_package = self.package.as_ref().is_some_and(|own| {
            own.ecosystem() == package.ecosystem() && package.is_named(own.name())
        });
        let plain = |version: &str| version.trim_start_matches('v').to_ascii_lowercase();
        is_package && version.resolved().is_some_and(|it| plain(it) == plain(&self.version))
    }
}
