//! Whether the ranges that hold a copy in place admit its fix.

use std::collections::HashMap;

use domain::Ecosystem;
use domain::evidence::Demand;
use domain::inventory::{Dependency, Installed, Origin, Project, Version};
use serde::Deserialize;
use source::published::{Releases, VersionRequest};

use crate::input::Files;
use crate::python::metadata;
use crate::{lock, npm, version};

const MAX_DEMANDS: usize = 10;
/// For dependants whose ranges the lock file leaves out.
const MAX_DOWNLOADS: usize = 5;

/// What the project and each dependant ask of a copy: first those that exclude `fixed`, then
/// those that may.
pub fn demands(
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
    let (mut demands, mut downloads) = (Vec::new(), 0..MAX_DOWNLOADS);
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
        demands.push(Demand { by: by.map(Installed::label), range, admits });
    }
    demands.sort_by_key(|demand| {
        [Some(false), None].iter().position(|it| *it == demand.admits).unwrap_or(2)
    });
    demands.dedup();
    demands.truncate(MAX_DEMANDS);
    demands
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
            // Several, for different platforms, have no one answer.
            let range = &requirements.first()?.range;
            requirements.iter().all(|other| other.range == *range).then(|| lock::unresolved(range))
        }
        _ => None,
    }
}
