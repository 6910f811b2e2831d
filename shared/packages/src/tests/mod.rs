//! Tiny trees and the inventories that they should give.

mod cargo;
mod composer;
mod conan;
mod embedded;
mod fetched;
mod go;
mod gradle;
mod installs;
mod maven;
mod npm;
mod nuget;
mod outside_manifests;
mod presence;
mod properties;
mod python;
mod python_closure;
mod ruby;
mod versions;

use std::collections::BTreeSet;

use domain::inventory::{Installed, Inventory, Origin, Project};
use domain::{Ecosystem, GapKind, PackageId, Scope};
use source::Tree;

type Sample<'a> = [(&'a str, &'a str)];

fn tree(files: &Sample) -> Tree {
    Tree::from_files(files.iter().copied())
}

fn read(files: &Sample) -> Inventory {
    crate::read(&tree(files))
}

/// Like `web: lodash 4.17.20 dev git > a, b`, with `> ?` for dependencies that are not known.
fn describe(project: &Project, copy: &Installed) -> String {
    let dir = if project.dir.is_empty() { String::new() } else { format!("{}: ", project.dir) };
    let scope = if copy.scope == Scope::Development { " dev" } else { "" };
    let origin = match copy.origin {
        Origin::Registry => String::new(),
        origin => format!(" {origin:?}").to_lowercase(),
    };
    let edges = match &copy.dependencies {
        None => " > ?".to_owned(),
        Some(edges) if edges.is_empty() => String::new(),
        Some(edges) => {
            let labels: BTreeSet<String> =
                edges.iter().map(|edge| project.copies[edge.copy].label()).collect();
            format!(" > {}", Vec::from_iter(labels).join(", "))
        }
    };
    format!("{dir}{}{scope}{origin}{edges}", copy.label())
}

/// Every copy, then every gap as `! Kind subject`.
fn lines(inventory: &Inventory) -> Vec<String> {
    let (mut copies, mut gaps) = (Vec::new(), Vec::new());
    for project in &inventory.projects {
        copies.extend(project.copies.iter().map(|copy| describe(project, copy)));
        gaps.extend(project.gaps.iter().map(|found| {
            let scope = if found.scope == Scope::Development { " dev" } else { "" };
            format!("! {:?} {}{scope}", found.gap.kind, found.gap.subject)
        }));
    }
    copies.sort();
    gaps.sort();
    copies.extend(gaps);
    copies
}

/// Also holds the files, saved as Windows saves them, to the same answer.
#[track_caller]
fn check(files: &Sample, expected: &[&str]) {
    assert_eq!(lines(&read(files)), expected);
    let saved =
        files.iter().map(|(path, text)| (*path, format!("\u{feff}{}", text.replace('\n', "\r\n"))));
    assert_eq!(lines(&crate::read(&Tree::from_files(saved))), expected, "with a BOM and CRLF");
}

/// The versions of a package that are found, and the kinds of gap that could hide a shipped copy.
fn look_for(files: &Sample, ecosystem: Ecosystem, name: &str) -> (Vec<String>, Vec<GapKind>) {
    let found = crate::presence(&read(files), &tree(files), &[PackageId::new(ecosystem, name)]);
    let gaps = found.gaps.iter().filter(|gap| gap.scope == Scope::Production);
    (
        found.copies.iter().map(|copy| copy.version.to_string()).collect(),
        gaps.map(|gap| gap.gap.kind).collect(),
    )
}

fn copy<'a>(inventory: &'a Inventory, name: &str) -> &'a Installed {
    let mut copies = inventory.projects.iter().flat_map(|project| &project.copies);
    copies.find(|copy| copy.package.name() == name).unwrap()
}
