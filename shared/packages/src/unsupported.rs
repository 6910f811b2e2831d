//! Ecosystems, and formats of the others, that are recognised but not read. Their presence is a gap.

use domain::inventory::{InventoryGap, Project};
use domain::{Ecosystem, Gap, GapKind};
use source::paths;

use crate::files::Files;
use crate::layout::{self, is_one_of};
use crate::lock;

/// Each ecosystem's OSV name, then the file names and extensions that indicate it, in lower case.
const SIGNS: &[(&str, &str, &str)] = &[
    ("Go", "gopkg.lock glide.lock godeps.json", ""),
    ("Maven", "ivy.xml deps.edn project.clj maven_install.json", "sbt jar war ear aar class"),
    ("RubyGems", "", "gem"),
    ("Packagist", "", "phar"),
    ("NuGet", "paket.lock paket.dependencies", "nupkg dll"),
    ("SwiftURL", "package.resolved", "swift"),
    ("Hex", "mix.lock rebar.config rebar.lock gleam.toml", "ex exs erl gleam"),
    ("Pub", "pubspec.yaml pubspec.lock", "dart"),
    ("Hackage", "stack.yaml cabal.project", "cabal hs"),
    ("CRAN", "renv.lock", "r rmd"),
    ("Julia", "juliaproject.toml", "jl"),
    ("opam", "dune-project", "opam ml"),
];

/// Whether a tree without a project of this ecosystem is known to hold nothing of it.
pub fn is_recognised(ecosystem: &Ecosystem) -> bool {
    ecosystem.is_supported()
        || SIGNS.iter().any(|(name, ..)| name.eq_ignore_ascii_case(ecosystem.name()))
}

/// One project for each such ecosystem in the tree.
pub fn projects(files: &Files, own_paths: &[&str]) -> Vec<Project> {
    let mut signs = std::collections::HashMap::new();
    for (index, (_, names, extensions)) in SIGNS.iter().enumerate() {
        signs.extend(names.split_whitespace().map(|name| ((true, name), index)));
        signs.extend(extensions.split_whitespace().map(|extension| ((false, extension), index)));
    }
    // For each, the best file to report: shipped first, then manifests, then nearest the root.
    let mut found = [None; SIGNS.len()];
    for &path in own_paths {
        let name = paths::file_name(path).to_ascii_lowercase();
        let extension = paths::extension(&name);
        let manifest = signs.get(&(true, &name)).copied();
        if let Some(index) = manifest.or_else(|| signs.get(&(false, extension)).copied())
            && !is_build_product(files, path)
        {
            let rank = (layout::is_development_path(path), manifest.is_none(), path.len(), path);
            found[index] = Some(found[index].map_or(rank, |best| rank.min(best)));
        }
    }
    let projects = SIGNS.iter().zip(found).filter_map(|((name, ..), found)| {
        let (development, _, _, path) = found?;
        let mut project = lock::project(Ecosystem::from_name(name), "");
        project.scope = lock::development_if(development);
        let cause = if project.ecosystem.is_supported() {
            format!("the {name} packages in files of this kind are not read")
        } else {
            format!("{name} dependencies are not read")
        };
        let gap = Gap::new(
            GapKind::UnsupportedFormat,
            path,
            cause,
            "check these packages with a tool that reads them",
        );
        project.gaps.push(InventoryGap { scope: project.scope, gap });
        Some(project)
    });
    projects.collect()
}

/// Whether a file is a build tool's wrapper, or the output of a build whose packages are listed.
pub fn is_build_product(files: &Files, path: &str) -> bool {
    let is_output = |dir: &str| {
        let beside = |names: &str| {
            names.split(' ').any(|name| files.find(paths::parent(dir), name).is_some())
        };
        match paths::file_name(dir) {
            "target" => beside("pom.xml"),
            "build" | ".gradle" => beside("build.gradle build.gradle.kts"),
            "bin" | "obj" => beside("obj/project.assets.json"),
            _ => false,
        }
    };
    is_one_of(paths::file_name(path), "gradle-wrapper.jar maven-wrapper.jar composer.phar")
        || (is_one_of(paths::extension(path), "jar war ear aar class dll")
            && paths::ancestors(path).any(is_output))
}
