//! Chains of names with no ecosystem, top-level dependency first. They count for a package only
//! where they spell its own name.

use std::collections::HashMap;

use domain::inventory::Project;
use domain::{Ecosystem, PackageId, Scope};

use super::{copy, purl};
use crate::lock::{edge, project_of_file};

/// One project for each of the wanted packages that a chain names.
pub fn named_projects(label: &str, chains: &[Vec<String>], wanted: &[PackageId]) -> Vec<Project> {
    wanted.iter().filter_map(|package| of_package(label, chains, package)).collect()
}

fn of_package(label: &str, chains: &[Vec<String>], package: &PackageId) -> Option<Project> {
    let ecosystem = package.ecosystem();
    let mut project = project_of_file(ecosystem.clone(), label);
    let mut by_version: HashMap<String, usize> = HashMap::new();
    for chain in chains {
        let named =
            chain.iter().enumerate().find_map(|(at, text)| Some((at, version_of(package, text)?)));
        let Some((at, version)) = named else { continue };
        let mut below = *by_version.entry(version).or_insert_with_key(|version| {
            project.copies.push(copy(package.clone(), version, label));
            project.copies.len() - 1
        });
        for text in chain[..at].iter().rev().filter(|text| !text.trim().is_empty()) {
            let (name, version) = match purl::parse(text) {
                Some((package, version)) => (package.name().to_owned(), version),
                None => split(text),
            };
            // Of no ecosystem, so that it is only ever a label.
            let mut above = copy(
                PackageId::new(Ecosystem::Other(String::new()), format!("{name} {version}").trim()),
                "",
                label,
            );
            above.dependencies =
                Some(vec![edge(project.copies[below].package.name(), below, Scope::Production)]);
            project.copies.push(above);
            below = project.copies.len() - 1;
        }
        project.members[0].dependencies.push(edge(
            project.copies[below].package.name(),
            below,
            Scope::Production,
        ));
    }
    (!project.copies.is_empty()).then_some(project)
}

/// The version that the text gives, perhaps empty, if it names this package.
fn version_of(package: &PackageId, text: &str) -> Option<String> {
    if text.trim_start().starts_with("pkg:") {
        let (named, version) = purl::parse(text)?;
        return (named.ecosystem() == package.ecosystem() && package.is_named(named.name()))
            .then_some(version);
    }
    let is_named = |name: &str| match package.name().split_once(':') {
        // Dependency-Track names a Maven component by its artifact alone.
        Some((_, artifact)) => package.is_named(&name.replacen('/', ":", 1)) || name == artifact,
        None => package.is_named(name),
    };
    let (name, version) = split(text);
    is_named(&name).then_some(version)
}

/// Reads `name`, `name 1.2`, `name@1.2`, `name:1.2` and `name==1.2`.
fn split(text: &str) -> (String, String) {
    const SEPARATORS: [char; 4] = [' ', '@', ':', '='];
    let is_version =
        |text: &str| text.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit());
    match text
        .trim()
        .rsplit_once(SEPARATORS)
        .filter(|(name, last)| !name.is_empty() && is_version(last))
    {
        Some((name, version)) => (name.trim_end_matches(SEPARATORS).to_owned(), version.to_owned()),
        None => (text.trim().to_owned(), String::new()),
    }
}
