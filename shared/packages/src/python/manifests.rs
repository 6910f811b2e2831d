//! Reads a folder's manifests, and the files that they include.

use std::collections::HashSet;

use domain::inventory::InventoryGap;
use domain::{Ecosystem, Scope};
use source::paths;

use super::formats::{Declared, Format, Manifest, requirements};
use crate::files::Files;
use crate::gaps;
use crate::input::Unreadable;

#[derive(Default)]
pub struct Manifests {
    pub name: Option<String>,
    pub paths: Vec<String>,
    pub declared: Vec<Declared>,
    pub overridden: Vec<String>,
    pub gaps: Vec<InventoryGap>,
    /// Whether one is more than a requirements file.
    pub has_project_file: bool,
    /// Whether one is about what ships.
    pub ships: bool,
}

/// A requirements file to read: its path, its scope, and whether it only constrains.
type Pending = (String, Scope, bool);

pub fn read(files: &Files, found: &[(&str, Format)]) -> Manifests {
    let mut all = Manifests::default();
    let mut pending: Vec<Pending> = Vec::new();
    let mut deferring = Vec::new();
    for &(path, format) in found {
        match format {
            Format::Lock(_) => {}
            Format::Requirements(scope) => pending.push((path.to_owned(), scope, false)),
            Format::NotRead(scope) => {
                // Many files called `environment.yml` are not conda's.
                let is_yaml = paths::extension(path).starts_with('y');
                let lists_packages = |text: &str| {
                    text.lines().any(|line| {
                        line.starts_with("dependencies:") || line.starts_with("package:")
                    })
                };
                if !is_yaml || files.open(path).ok().is_none_or(|input| lists_packages(&input.text))
                {
                    all.gaps.push(gaps::unsupported(
                        &Ecosystem::PyPI,
                        path,
                        "this format is not read",
                        scope,
                    ));
                    all.ships |= scope == Scope::Production;
                }
            }
            Format::Manifest(read) => match files.open(path).and_then(|input| read(&input)) {
                Ok(manifest) if manifest.describes_project => {
                    deferring.extend(manifest.defers.then_some(path));
                    (all.has_project_file, all.ships) = (true, true);
                    all.add(path, manifest, Scope::Production, &mut pending);
                }
                Ok(manifest) => all.name = all.name.or(manifest.name),
                Err(why) => all.gaps.push(gaps::unreadable(path, &why, Scope::Production)),
            },
        }
    }
    let lists_exist = pending.iter().any(|(_, scope, _)| *scope == Scope::Production);
    for path in deferring {
        // A dynamic `pyproject.toml` may also leave them to setuptools' files.
        let left_to_setup = path.ends_with(".toml")
            && all.paths.iter().any(|other| paths::file_name(other).starts_with("setup."));
        if !lists_exist && !left_to_setup {
            let cause = "its requirements are computed when it is built";
            all.gaps.push(gaps::unsupported(&Ecosystem::PyPI, path, cause, Scope::Production));
        }
    }
    all.read_requirements(files, pending);
    all.paths.sort();
    all.paths.dedup();
    all
}

impl Manifests {
    /// Works in rounds, so that each file is read once, with the widest scope that includes it.
    fn read_requirements(&mut self, files: &Files, mut pending: Vec<Pending>) {
        let mut done: HashSet<(String, bool)> = HashSet::new();
        for round in [Scope::Production, Scope::Development] {
            let mut later = Vec::new();
            pending.reverse();
            while let Some((path, scope, only_constrains)) = pending.pop() {
                if scope < round {
                    later.push((path, scope, only_constrains));
                } else if done.insert((path.clone(), only_constrains)) {
                    match files.open(&path) {
                        Ok(input) => {
                            let manifest = requirements::read(&input);
                            self.ships |= scope == Scope::Production;
                            self.add(
                                &path,
                                if only_constrains { constraints(manifest) } else { manifest },
                                scope,
                                &mut pending,
                            );
                        }
                        Err(why) => self.gaps.push(gaps::unreadable(&path, &why, scope)),
                    }
                }
            }
            pending = later;
        }
    }

    fn add(&mut self, path: &str, manifest: Manifest, scope: Scope, pending: &mut Vec<Pending>) {
        self.paths.push(path.to_owned());
        self.name = self.name.take().or(manifest.name);
        self.overridden.extend(manifest.overridden);
        let declared = manifest.declared.into_iter();
        self.declared.extend(
            declared.map(|declared| Declared { scope: declared.scope.min(scope), ..declared }),
        );
        // One gap covers all of a file's unread entries in a scope.
        for wanted in [Scope::Production, Scope::Development] {
            if let Some((at, cause, _)) =
                manifest.unread.iter().find(|(.., own)| scope.min(*own) == wanted)
            {
                self.gaps.push(gaps::unsupported(&Ecosystem::PyPI, &at.to_string(), cause, wanted));
            }
        }
        for include in manifest.includes {
            let scope = include.scope.min(scope);
            match paths::join(paths::parent(path), &include.path) {
                Some(included) => pending.push((included, scope, include.only_constrains)),
                None => self.gaps.push(gaps::unreadable(
                    path,
                    &Unreadable::new("it includes a file from outside the tree"),
                    scope,
                )),
            }
        }
    }
}

/// A constraint's pin is listed in case something needs it, though the project does not ask for it.
fn constraints(mut manifest: Manifest) -> Manifest {
    manifest.declared.retain(|declared| declared.requirement.pin().is_some());
    manifest.declared.iter_mut().for_each(|declared| declared.direct = false);
    manifest
}
