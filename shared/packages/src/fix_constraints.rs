//! Checks whether the version ranges that require a copy allow its fixed version.

use std::collections::HashMap;

use domain::Ecosystem;
use domain::evidence::Demand;
use domain::inventory::{Dependency, Installed, Origin, Project, Version};
use serde::Deserialize;
use source::published::{Releases, VersionRequest};

use crate::files::Files;
use crate::python::metadata;
use crate::{lock, npm, version};

const MAX_CONSTRAINTS: usize = 10;
/// Limits the downloads of dependants whose ranges the lock file omits.
const MAX_DOWNLOADS: usize = 5;

/// The ranges that the project and each dependant require of a copy: first those that exclude
/// `fixed`, then those that may exclude it.
pub fn fix_constraints(
    project: &Project,
    copy: usize,
    fixed: &str,
    releases: &dyn Releases,
) -> Vec<Demand> {
    let of_packages = project
        .copies
        .iter()
        .flat_map(|by| by.dependencies.iter().flatten().map(move |edge| (Some(by), edge)));
    let edges = project.direct().map(|edge| (None, edge)).chain(of_packages);
    let (mut fix_constraints, mut downloads) = (Vec::new(), 0..MAX_DOWNLOADS);
    for (by, edge) in edges.filter(|(_, edge)| edge.copy == copy) {
        let published = || published_range(by?, edge, downloads.next().map(|_| releases)?);
        let asked = edge.asked.clone().or_else(published);
        let (range, admits) = match asked {
            Some(Version::Resolved(pin)) => (Some(pin), Some(false)),
            Some(Version::Unresolved { declared, .. }) => {
                let admits = version::allows(&project.ecosystem, &declared, fixed);
                (Some(declared), admits)
            }
            None => (None, None),
        };
        fix_constraints.push(Demand { by: by.map(Installed::label), range, admits });
    }
    fix_constraints.sort_by_key(|demand| {
        [Some(false), None].iter().position(|it| *it == demand.admits).unwrap_or(2)
    });
    fix_constraints.dedup();
    fix_constraints.truncate(MAX_CONSTRAINTS);
    fix_constraints
}

fn published_range(by: &Installed, edge: &Dependency, releases: &dyn Releases) -> Option<Version> {
    #[derive(Deserialize)]
    struct Manifest {
        dependencies: HashMap<String, String>,
    }
    let version = by.version.resolved().filter(|_| by.origin == Origin::Registry)?.to_owned();
    let fetch = || {
        releases
            .fetch(&by.package, &VersionRequest::Exact { version, hashes: by.hashes.clone() })
            .ok()
    };
    match by.package.ecosystem() {
        Ecosystem::Npm => {
            let manifest: Manifest =
                Files::new(&fetch()?.tree).open("package.json").ok()?.json().ok()?;
            npm::asked(&edge.name, manifest.dependencies.get(&edge.name)?)
        }
        Ecosystem::PyPI => {
            let mut requirements = metadata::of_release(&fetch()?.tree).ok()?;
            requirements.retain(|requirement| requirement.name == edge.name);
            // Different ranges for different platforms cannot be reported as one.
            let range = &requirements.first()?.range;
            requirements.iter().all(|other| other.range == *range).then(|| lock::unresolved(range))
        }
        _ => None,
    }
}
