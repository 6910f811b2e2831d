//! Constructors for the gaps of an inventory, with their messages.

use std::collections::BTreeSet;

use domain::inventory::{Installed, InventoryGap, Project};
use domain::{Ecosystem, Gap, GapKind, Scope};

use crate::input::Unreadable;

const MAX_NAMED: usize = 8;

pub fn unreadable(path: &str, why: &Unreadable, scope: Scope) -> InventoryGap {
    let remedy = "repair the file, or write it again with its package manager";
    InventoryGap { scope, gap: Gap::new(GapKind::UnreadableFile, path, why.cause.clone(), remedy) }
}

/// For a script, a page or source, which may name packages.
pub fn unread_code(path: &str, why: &Unreadable) -> Gap {
    let remedy = "scan a checkout that holds the file's text";
    Gap::new(GapKind::UnreadableFile, path, why.cause.clone(), remedy)
}

/// A file, or a part of one, that lists packages in a way that is not read.
pub fn unsupported(
    ecosystem: &Ecosystem,
    subject: &str,
    cause: &str,
    scope: Scope,
) -> InventoryGap {
    let gap = Gap::new(GapKind::UnsupportedFormat, subject, cause, how_to_lock(ecosystem));
    InventoryGap { scope, gap }
}

pub fn undeclared_source(ecosystem: &Ecosystem, path: &str, scope: Scope) -> InventoryGap {
    unlocked(ecosystem, path, "no manifest says what this code depends on", scope)
}

pub fn unlocked(ecosystem: &Ecosystem, subject: &str, cause: &str, scope: Scope) -> InventoryGap {
    InventoryGap { scope, gap: Gap::new(GapKind::Unlocked, subject, cause, how_to_lock(ecosystem)) }
}

/// Adds a gap for each scope that has `open` copies, whose own dependencies may be missing.
pub fn note_open(
    project: &mut Project,
    open: impl Fn(usize, &Installed) -> bool,
    cause: impl Fn(&str) -> String,
) {
    for scope in [Scope::Production, Scope::Development] {
        let copies: Vec<&Installed> = (project.copies.iter().enumerate())
            .filter(|&(index, copy)| copy.scope == scope && open(index, copy))
            .map(|(_, copy)| copy)
            .collect();
        if let Some(at) = copies.first().and_then(|copy| copy.listed_at.first()) {
            let gap = unlocked(&project.ecosystem, &at.file, &cause(&names(&copies)), scope);
            project.gaps.push(gap);
        }
    }
}

/// [`note_open`] for a project that has not been completed with downloads.
pub fn note_unlocked(project: &mut Project, open: impl Fn(usize, &Installed) -> bool) {
    let locks = project.lock_files.join(" and ");
    note_open(project, open, |names| match locks.as_str() {
        "" => format!("no lock file gives the dependencies of {names}"),
        _ => format!("{locks} has no matching entry for {names}"),
    });
}

/// An entry without a name could be any package.
pub fn note_nameless(project: &mut Project) {
    let nameless = project.copies.iter().find(|copy| copy.package.name().is_empty());
    if let Some(at) = nameless.and_then(|copy| copy.listed_at.first()) {
        let why = Unreadable::new(format!("the entry at {at} has no name"));
        project.gaps.push(unreadable(&at.file, &why, Scope::Production));
    }
}

pub fn names(copies: &[&Installed]) -> String {
    listing(copies.iter().map(|copy| copy.package.name()))
}

pub fn listing<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let names: BTreeSet<&str> = names.collect();
    let first = names.iter().take(MAX_NAMED).copied().collect::<Vec<_>>().join(", ");
    match names.len().saturating_sub(MAX_NAMED) {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}

pub fn how_to_lock(ecosystem: &Ecosystem) -> &'static str {
    match ecosystem {
        Ecosystem::Npm => "commit an up-to-date package-lock.json, yarn.lock or pnpm-lock.yaml",
        Ecosystem::PyPI => {
            "commit an up-to-date uv.lock or poetry.lock, or pin every package in a requirements file"
        }
        Ecosystem::Go => "run `go mod tidy`, and commit go.mod and go.sum",
        Ecosystem::CratesIo => "commit an up-to-date Cargo.lock",
        Ecosystem::Maven => {
            "for Gradle, commit the files of `gradle dependencies --write-locks`; for Maven, install mvn or set AGENTYZER_REGISTRY_MAVEN"
        }
        Ecosystem::RubyGems => "commit an up-to-date Gemfile.lock",
        Ecosystem::Packagist => "commit an up-to-date composer.lock",
        Ecosystem::NuGet => "run `dotnet restore --use-lock-file`, and commit packages.lock.json",
        Ecosystem::Conan => "run `conan lock create`, and commit conan.lock",
        Ecosystem::GitHubActions => "name each action by its full version",
        Ecosystem::Other(_) => "check these packages with a tool for that ecosystem",
    }
}
