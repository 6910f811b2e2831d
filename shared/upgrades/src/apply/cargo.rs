//! Cargo: edits `Cargo.toml`, and runs `cargo update`, which builds nothing.

use std::collections::{BTreeMap, BTreeSet};

use domain::Ecosystem;
use domain::inventory::Project;
use domain::upgrade::VersionChange;
use packages::version::allows;
use source::{Tree, paths};

use super::dependency_tables::{self, Declared};
use super::staging::Staging;
use super::{ChangedFiles, Error, Job, ranges};

const TABLES: [&str; 3] = ["dependencies", "dev-dependencies", "build-dependencies"];

/// The features that the project's manifests ask of each crate.
pub(crate) fn features(tree: &Tree, project: &Project) -> BTreeMap<String, BTreeSet<String>> {
    let mut all: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for path in project.manifests.iter().filter(|_| project.ecosystem == Ecosystem::CratesIo) {
        let text = tree.read_text(path).unwrap_or_default();
        for declared in dependency_tables::read(path, &text, &TABLES).unwrap_or_default() {
            all.entry(declared.name).or_default().extend(declared.features);
        }
    }
    all
}

pub(super) fn apply(job: &mut Job) -> Result<ChangedFiles, Error> {
    let (changes, ecosystem) = (job.changes, &job.project.ecosystem);
    let edit = |Declared { name, range, span, .. }: Declared| {
        let is_its = |it: &&VersionChange| {
            let was_used =
                it.from.as_ref().is_some_and(|from| allows(ecosystem, &range, from) == Some(true));
            it.edits_manifest && it.package.name() == name && was_used
        };
        Some((span, ranges::starting_at(ecosystem, &range, &changes.iter().find(is_its)?.to)))
    };
    for path in &job.project.manifests {
        let find = |text: &str| {
            Ok(dependency_tables::read(path, text, &TABLES)?.into_iter().filter_map(edit).collect())
        };
        job.manifests.edit(path, find)?;
    }
    let Some(lock_file) = job.project.lock_files.first() else { return Ok(ChangedFiles::new()) };
    let staging =
        Staging::new(job, |path| path == lock_file || paths::file_name(path) == "Cargo.toml")?;
    // Cargo looks for each target's file, but does not read it.
    for file in job.tree.files().iter().filter(|it| it.path.ends_with(".rs")) {
        staging.write(&file.path, "")?;
    }
    let packages = changes
        .iter()
        .filter_map(|it| Some(format!("--package={}@{}", it.package, it.from.as_ref()?)));
    let packages: BTreeSet<String> = packages.collect();
    // Otherwise Cargo settles for the newest release that fits the locked dependencies.
    staging.run("cargo update --recursive", &Vec::from_iter(packages), &[])?;
    Ok(staging.read([lock_file]))
}
