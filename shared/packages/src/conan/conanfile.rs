//! `conanfile.txt`, and the references that `conanfile.py` writes out. A recipe is never run.

use super::reference;
use crate::input::Input;
use crate::lock;
use crate::requirements::Requirement;

pub fn read_text(input: &Input) -> Vec<Requirement> {
    let mut section = "";
    let mut requirements = Vec::new();
    for line in input.text.lines().map(str::trim).filter(|line| !line.starts_with('#')) {
        if let Some(heading) = line.strip_prefix('[') {
            section = heading.split(']').next().unwrap_or(heading);
        } else {
            requirements.extend(requirement(section, line, input));
        }
    }
    requirements
}

pub fn read_recipe(input: &Input) -> Vec<Requirement> {
    let mut keyword = "";
    let mut requirements = Vec::new();
    for line in input.text.lines().map(str::trim).filter(|line| !line.starts_with('#')) {
        // A line that opens with a string goes on with the list before it.
        if !line.starts_with(['"', '\'']) {
            keyword =
                line.trim_start_matches("self.").split(['(', '=', ' ']).next().unwrap_or_default();
        }
        requirements.extend(
            line.split(['"', '\''])
                .skip(1)
                .step_by(2)
                .filter_map(|text| requirement(keyword, text, input)),
        );
    }
    requirements
}

fn requirement(keyword: &str, text: &str, input: &Input) -> Option<Requirement> {
    let scope = lock::development_if(!keyword.strip_suffix("requires")?.is_empty());
    let (package, version) = reference(text)?;
    Some(Requirement::new(package, version, scope, input.at_slice(text)))
}
