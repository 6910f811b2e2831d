//! Attributed copies: those that an SBOM or the request claims, but the tree does not contain.

use std::cmp::Ordering;
use std::collections::{BTreeSet, HashMap};

use domain::evidence::{FoundCopy, Presence};
use domain::inventory::{Origin, Project};
use domain::{Ecosystem, Gap, PackageId};
use packages::sbom::{Sbom, named_projects};

use super::step::{RepeatedClaim, Step};

/// The SBOMs that a scan was given, read once for all its questions.
#[derive(Default)]
pub(super) struct Sboms {
    pub projects: Vec<Project>,
    /// For each lower-case package name, the indexes of the projects that list it.
    listing: HashMap<(Ecosystem, String), Vec<usize>>,
    /// For each SBOM, the libraries that have a name but no purl.
    unidentified: Vec<(String, Vec<Vec<String>>)>,
    pub gaps: Vec<Gap>,
}

impl Sboms {
    pub fn new(sboms: &[Sbom]) -> Self {
        let projects: Vec<Project> = sboms.iter().flat_map(Sbom::projects).collect();
        let mut listing: HashMap<_, Vec<usize>> = HashMap::new();
        for (place, project) in projects.iter().enumerate() {
            for copy in &project.copies {
                listing.entry(key(&project.ecosystem, &copy.package)).or_default().push(place);
            }
        }
        Self {
            projects,
            listing,

            unidentified: sboms
                .iter()
                .map(|sbom| (sbom.label.clone(), sbom.unidentified()))
                .collect(),
            gaps: sboms.iter().filter_map(Sbom::gap).collect(),
        }
    }
}

fn key(ecosystem: &Ecosystem, package: &PackageId) -> (Ecosystem, String) {
    (ecosystem.clone(), package.name().to_ascii_lowercase())
}

/// The indexes of the SBOM projects that list a wanted package.
pub(super) fn listing(step: &Step, wanted: &[PackageId]) -> BTreeSet<usize> {
    let listing = &step.stages.sboms.listing;
    wanted
        .iter()
        .filter_map(|it| listing.get(&key(it.ecosystem(), it)))
        .flatten()
        .copied()
        .collect()
}

/// Projects for claims that name a wanted package without a purl, the most reliable first.
pub(super) fn named(step: &Step, wanted: &[PackageId]) -> Vec<Project> {
    let (question, unidentified) = (&step.question, step.stages.sboms.unidentified.iter());
    let mut projects: Vec<Project> =
        unidentified.flat_map(|(label, names)| named_projects(label, names, wanted)).collect();
    projects.extend(named_projects("dependency_paths", &question.dependency_paths, wanted));
    if !question.component_is_label {
        // An image or a system package is often named like the product in it.
        let read: Vec<PackageId> =
            wanted.iter().filter(|it| it.ecosystem().is_supported()).cloned().collect();
        projects.extend(named_projects(
            "component_name",
            &[vec![question.component.clone()]],
            &read,
        ));
    }
    projects
}

/// Marks the copies of the projects from index `first` on as attributed. Drops a claim that repeats
/// an earlier copy, and every claim unless `is_trusted`. Returns the repeats.
pub(super) fn merge_claims(
    presence: &mut Presence,
    first: usize,
    is_trusted: bool,
) -> Vec<RepeatedClaim> {
    let claims: Vec<FoundCopy> =
        presence.copies.extract_if(.., |copy| copy.index.0 >= first).collect();
    let mut repeated_claims = Vec::new();
    for claim in claims {
        match presence.copies.iter().position(|copy| is_same_copy(copy, &claim)) {
            Some(copy) => repeated_claims.push((copy, claim.index)),
            None if is_trusted => {
                presence.copies.push(FoundCopy {
                    origin: Origin::Attributed,
                    project_dir: String::new(),
                    ..claim
                });
            }
            None => {}
        }
    }
    repeated_claims
}

fn is_same_copy(copy: &FoundCopy, claim: &FoundCopy) -> bool {
    let is_same = |claimed| {
        copy.version.resolved().is_some_and(|shown| {
            packages::version::compare(copy.package.ecosystem(), shown, claimed)
                == Some(Ordering::Equal)
        })
    };
    copy.package == claim.package && claim.version.resolved().is_none_or(is_same)
}
