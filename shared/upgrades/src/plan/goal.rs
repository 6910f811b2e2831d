//! The flaws that a plan must remove, and the releases that it may therefore choose.

use domain::PackageId;
use domain::advisory::{AffectedPackage, IntervalEnd};
use domain::evidence::RangeStatus;
use domain::inventory::{Origin, Project, Version};
use domain::upgrade::NoUpgrade;
use serde::Serialize;

/// One flaw to remove from one copy.
#[derive(Clone, Debug, Serialize)]
pub struct Goal {
    /// Indexes the sub-project's copies.
    pub copy: usize,
    pub affected: AffectedPackage,
    /// The labels of the copies that shipped code is known to load, whatever their declared scope.
    pub loaded: Vec<String>,
}

pub(super) struct Wanted<'a> {
    pub project: &'a Project,
    pub goals: &'a [&'a Goal],
    /// Flaws that no installed copy has, and that no new release should bring in.
    pub avoided: &'a [AffectedPackage],
}

impl Goal {
    /// Fails for a copy that no upgrade can replace.
    pub(super) fn check(&self, project: &Project) -> Result<(), NoUpgrade> {
        let copy = &project.copies[self.copy];
        if let Some(file) = packages::file_of(project) {
            let why = format!("no package manager installs it; change what {file} names or holds");
            return Err(NoUpgrade::Unknown(why));
        }
        let why = match copy.version {
            _ if copy.package.is_go_library() => "it is part of Go itself",
            _ if copy.origin != Origin::Registry => "it does not come from a registry",
            Version::Unresolved { .. } => "its installed version is not known",
            Version::Resolved(_) => return Ok(()),
        };
        Err(NoUpgrade::Unknown(why.to_owned()))
    }
}

impl Wanted<'_> {
    fn flaws_of(&self, package: &PackageId) -> impl Iterator<Item = &AffectedPackage> {
        let goals =
            self.goals.iter().filter(move |it| self.project.copies[it.copy].package == *package);
        goals.map(|goal| &goal.affected)
    }

    fn avoided_in(&self, package: &PackageId) -> impl Iterator<Item = &AffectedPackage> {
        self.avoided.iter().filter(move |it| it.package == *package)
    }

    /// Whether a release has one of the flaws, or may have.
    pub fn rejects(&self, package: &PackageId, version: &str) -> bool {
        let version = Version::Resolved(version.to_owned());
        let mut flaws = self.flaws_of(package).chain(self.avoided_in(package));
        flaws.any(|it| advisories::check(it, &version).status != RangeStatus::OutOfRange)
    }

    /// The releases that the advisories name as fixed.
    pub fn fixed_releases(&self, package: &PackageId) -> Vec<String> {
        let intervals =
            self.flaws_of(package).chain(self.avoided_in(package)).flat_map(|it| &it.intervals);
        let fixed = intervals.filter_map(|it| match &it.end {
            IntervalEnd::Fixed(version) => Some(version.clone()),
            _ => None,
        });
        fixed.collect()
    }
}
