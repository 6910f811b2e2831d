//! Copies that the tree does not show, but an SBOM or the request says are there.

use std::cmp::Ordering;
use std::collections::{BTreeSet, HashMap};

use domain::evidence::{FoundCopy, Presence};
use domain::inventory::{Origin, Project};
use domain::{Ecosystem, Gap, PackageId};
use packages::sbom::{Sbom, named_projects};

use super::extended::Extensions;
use super::step::Step;

/// The SBOMs that a scan was given, read once for all its questions.
#[derive(Default)]
pub(super) struct Sboms {
    pub projects: Vec<Project>,
    /// By a package's name in lower case, the places of the projects that list it.
    listing: HashMap<(Ecosystem, String), Vec<usize>>,
    /// By SBOM, the libraries that have only a name.
    unidentified: Vec<(String, Vec<Vec<String>>)>,
    pub gaps: Vec<Gap>,
    pub extensions: Extensions,
}

/// A copy in the tree, and the place in the inventory of a claim about the same version.
pub(super) type Twin = (usize, (usize, usize));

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
            extensions: Extensions::default(),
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

/// The places of the SBOMs' projects that list one of the wanted packages.
pub(super) fn listing(step: &Step, wanted: &[PackageId]) -> BTreeSet<usize> {
    let listing = &step.stages.sboms.listing;
    wanted
        .iter()
        .filter_map(|it| listing.get(&key(it.ecosystem(), it)))
        .flatten()
        .copied()
        .collect()
}

/// The claims that give only the name of a wanted package, the most telling first.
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

/// Marks the copies of the projects from `first` on as attributed. One that adds nothing to the
/// earlier copies is dropped, and so is any that is not `believed`.
pub(super) fn settle(presence: &mut Presence, first: usize, believed: bool) -> Vec<Twin> {
    let claims: Vec<FoundCopy> =
        presence.copies.extract_if(.., |copy| copy.index.0 >= first).collect();
    let mut twins = Vec::new();
    for claim in claims {
        match presence.copies.iter().position(|copy| shows(copy, &claim)) {
            Some(copy) => twins.push((copy, claim.index)),
            None if believed => {
                presence.copies.push(FoundCopy {
                    origin: Origin::Attributed,
                    project_dir: String::new(),
                    ..claim
                });
            }
            None => {}
        }
    }
    twins
}

fn shows(copy: &FoundCopy, claim: &FoundCopy) -> bool {
    let is_same = |claimed| {
        copy.version.resolved().is_some_and(|shown| {
            packages::version::compare(copy.package.ecosystem(), shown, claimed)
                == Some(Ordering::Equal)
        })
    };
    copy.package == claim.package && claim.version.resolved().is_none_or(is_same)
}
