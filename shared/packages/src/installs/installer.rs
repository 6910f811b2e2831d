//! The order in which an installer tries a package's releases.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::sync::atomic::{self, AtomicBool};
use std::sync::{Arc, LazyLock};

use domain::inventory::{Installed, Origin, Project, Version};
use domain::{PackageId, Scope};
use rayon::prelude::*;
use source::published::{ReleaseInfo, Releases};

use crate::version::{allows, compare};

const PARALLEL_DOWNLOADS: usize = 8;

/// Versions that an SBOM or an installed environment shows. They come before all others.
pub type KnownVersions = BTreeSet<(PackageId, String)>;

pub struct Installer<'a> {
    pub releases: &'a dyn Releases,
    known: &'a KnownVersions,
    /// Releases published after this day are tried last.
    day: Option<String>,
    /// Whether direct dependencies with a lower bound get their lowest release. Without `day`, all
    /// dependencies do.
    takes_lowest: bool,
    has_chosen: AtomicBool,
}

/// One release of a listing.
#[derive(Clone)]
pub struct Candidate(Arc<[ReleaseInfo]>, usize);

impl std::ops::Deref for Candidate {
    type Target = ReleaseInfo;

    fn deref(&self) -> &ReleaseInfo {
        &self.0[self.1]
    }
}

impl<'a> Installer<'a> {
    pub(super) fn today(releases: &'a dyn Releases, known: &'a KnownVersions) -> Self {
        Self { releases, known, day: None, takes_lowest: false, has_chosen: false.into() }
    }

    /// With no `day`, the manifest is at least as recent as the releases that it names.
    pub fn earlier(
        releases: &'a dyn Releases,
        known: &'a KnownVersions,
        project: &Project,
        day: Option<String>,
    ) -> Self {
        let mut installer =
            Self { takes_lowest: day.is_none(), day, ..Self::today(releases, known) };
        if installer.takes_lowest {
            let ships =
                |it: &&Installed| it.scope == Scope::Production && it.origin == Origin::Registry;
            let copies: Vec<&Installed> = project.copies.iter().filter(ships).collect();
            let days = in_parallel(&copies, |copy| installer.day_named(copy));
            installer.day = days.into_iter().flatten().max();
        }
        installer
    }

    fn day_named(&self, copy: &Installed) -> Option<String> {
        let release = match &copy.version {
            Version::Resolved(version) => self.release(&copy.package, version),
            Version::Unresolved { declared, .. } if has_lower_bound(&copy.package, declared) => {
                self.candidates(&copy.package, declared, true).into_iter().next()
            }
            Version::Unresolved { .. } => None,
        };
        release?.day.clone()
    }

    pub fn release(&self, package: &PackageId, version: &str) -> Option<Candidate> {
        let all = self.releases.listing(package).ok()?;
        let is_it = |it: &ReleaseInfo| {
            compare(package.ecosystem(), &it.version, version) == Some(Ordering::Equal)
        };
        Some(Candidate(all.clone(), all.iter().position(is_it)?))
    }

    /// The releases that the range allows, the preferred one first. Empty if the registry cannot be
    /// read.
    pub fn candidates(&self, package: &PackageId, range: &str, is_direct: bool) -> Vec<Candidate> {
        let (Ok(all), ecosystem) = (self.releases.listing(package), package.ecosystem()) else {
            return Vec::new();
        };
        let range = if range == "latest" { "" } else { range };
        let takes_lowest = self.takes_lowest
            && (self.day.is_none() || (is_direct && has_lower_bound(package, range)));
        // Without its date, a release may be a later one.
        let is_late =
            |it: &ReleaseInfo| self.day.is_some() && (it.day.is_none() || it.day > self.day);
        let rank = |it: &ReleaseInfo| {
            let is_known = self.known.contains(&(package.clone(), it.version.clone()));
            (!is_known, it.is_avoided, takes_lowest || is_late(it))
        };
        let allowed =
            (0..all.len()).filter(|it| allows(ecosystem, range, &all[*it].version) == Some(true));
        let mut ranked: Vec<_> = allowed.map(|at| (rank(&all[at]), at)).collect();
        ranked.sort_by(|(a, one), (b, other)| {
            let order = compare(ecosystem, &all[*one].version, &all[*other].version);
            let order = order.unwrap_or(Ordering::Equal);
            a.cmp(b).then(if a.2 { order } else { order.reverse() })
        });
        ranked.into_iter().map(|(_, at)| Candidate(all.clone(), at)).collect()
    }

    /// Records that the installer chose a version that no file specifies.
    pub fn chose(&self, version: &str) -> Version {
        self.has_chosen.store(true, atomic::Ordering::Relaxed);
        Version::Resolved(version.to_owned())
    }

    pub fn has_chosen(&self) -> bool {
        self.has_chosen.load(atomic::Ordering::Relaxed)
    }
}

fn has_lower_bound(package: &PackageId, range: &str) -> bool {
    allows(package.ecosystem(), range, "0.0.0") == Some(false)
}

/// For work that mostly waits for downloads.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync + Send) -> Vec<R> {
    static POOL: LazyLock<Option<rayon::ThreadPool>> = LazyLock::new(|| {
        rayon::ThreadPoolBuilder::new().num_threads(PARALLEL_DOWNLOADS).build().ok()
    });
    let run = || items.par_iter().with_max_len(1).map(&work).collect();
    POOL.as_ref().map_or_else(run, |pool| pool.install(run))
}
