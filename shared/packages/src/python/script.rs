//! Scripts that list their requirements in a comment (PEP 723). Each runs in its own environment,
//! and so is a project by itself.

use std::sync::LazyLock;

use domain::inventory::Project;
use domain::{Ecosystem, Scope};
use rayon::prelude::*;
use regex::Regex;
use serde::Deserialize;
use source::paths;

use super::package;
use super::requirement::Requirement;
use crate::files::Files;
use crate::gaps;
use crate::input::Input;
use crate::lock::{self, edge};

static BLOCK: LazyLock<Regex> =
    LazyLock::new(|| crate::regex(r"(?m)^# /// script[ \t]*\n((?:#.*\n)*?)# ///[ \t]*$"));

#[derive(Deserialize)]
struct Metadata {
    #[serde(default)]
    dependencies: Vec<String>,
}

pub fn projects(files: &Files, own_paths: &[&str]) -> Vec<Project> {
    let is_script = |path: &&&str| match paths::extension(path) {
        "" => files.tree.shebang(path).is_some(),
        extension => extension == "py",
    };
    // `outside_manifests` reports a file that cannot be read.
    own_paths
        .par_iter()
        .filter(is_script)
        .filter_map(|path| project(&files.open(path).ok()?))
        .collect()
}

fn project(input: &Input) -> Option<Project> {
    let block = BLOCK.captures(&input.text)?.get(1)?.as_str();
    let toml: Vec<&str> = block.lines().map(|line| &line[1..]).collect();
    let mut project = lock::project(Ecosystem::PyPI, &input.path);
    let (path, at) = (&input.path, input.at_slice(block));
    let texts = match Input::new(path, toml.join("\n")).toml::<Metadata>() {
        Ok(metadata) => metadata.dependencies,
        Err(why) => {
            project.gaps.push(gaps::unreadable(path, &why, Scope::Production));
            Vec::new()
        }
    };
    for text in texts {
        let parsed = Requirement::parse(&text);
        if parsed.as_ref().is_none_or(|it| !it.extras.is_empty()) {
            let cause = "a requirement in its header has extras, or cannot be read";
            project.gaps.push(gaps::unsupported(&Ecosystem::PyPI, path, cause, Scope::Production));
        }
        let Some(requirement) = parsed else { continue };
        let pin = requirement.pin().unwrap_or_default();
        let version = lock::pin_or_range(&Ecosystem::PyPI, pin, &requirement.range);
        let mut copy = lock::installed(package(&requirement.name), version, at.clone());
        copy.origin = requirement.origin;
        let edge = edge(&requirement.name, project.copies.len(), Scope::Production);
        project.members[0].dependencies.push(edge);
        project.copies.push(copy);
    }
    gaps::note_unlocked(&mut project, |_, _| true);
    Some(project)
}
