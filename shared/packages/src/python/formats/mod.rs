//! Python's manifest and lock formats, one module each, and the names that they go by.

mod pdm_lock;
mod pipenv;
mod poetry;
mod poetry_lock;
mod pylock;
mod pyproject;
pub mod requirements;
mod setup_cfg;
mod setup_py;
mod uv_lock;

use domain::Scope;
use domain::inventory::FileLine;
use source::paths;

use super::names;
use super::requirement::{Requirement, normalise};
use crate::input::{Input, Unreadable};
use crate::layout::is_one_of;
use crate::lock::Lock;

type Reader<T> = fn(&Input) -> Result<T, Unreadable>;

#[derive(Clone, Copy)]
pub enum Format {
    Lock(Reader<Lock>),
    Manifest(Reader<Manifest>),
    /// A requirements file, with the scope that its name gives it.
    Requirements(Scope),
    /// A recognised but unsupported format, which is reported as a gap.
    NotRead(Scope),
}

/// What a manifest declares.
#[derive(Default)]
pub struct Manifest {
    /// False for a file that only configures tools.
    pub describes_project: bool,
    pub name: Option<String>,
    pub declared: Vec<Declared>,
    pub includes: Vec<Include>,
    /// Places that declare something in a way that cannot be read, each with the cause.
    pub unread: Vec<(FileLine, &'static str, Scope)>,
    /// Whether it leaves the dependencies to a build script or a requirements file.
    pub defers: bool,
    /// Packages that may be locked outside the range that asks for them.
    pub overridden: Vec<String>,
}

pub struct Declared {
    pub requirement: Requirement,
    pub scope: Scope,
    pub at: FileLine,
    pub hashes: Vec<String>,
    /// Whether the project itself asks for it.
    pub direct: bool,
    /// The packages that a compiled file says need it.
    pub via: Vec<String>,
    /// Whether a resolver wrote the entry, so that its dependencies are in the same file.
    pub compiled: bool,
}

pub struct Include {
    /// Relative to the including file.
    pub path: String,
    pub scope: Scope,
    pub only_constrains: bool,
}

/// A file's format, and the folder of the project that it describes.
pub fn recognise(path: &str) -> Option<(&str, Format)> {
    let name = paths::file_name(path).to_ascii_lowercase();
    let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
    let words = || stem.split(['-', '_', '.', ' ']);
    let format = match name.as_str() {
        "uv.lock" => Format::Lock(uv_lock::read),
        "poetry.lock" => Format::Lock(poetry_lock::read),
        "pipfile.lock" => Format::Lock(pipenv::read_lock),
        "pipfile" => Format::Manifest(pipenv::read_manifest),
        "pyproject.toml" => Format::Manifest(pyproject::read),
        "setup.cfg" => Format::Manifest(setup_cfg::read),
        "setup.py" => Format::Manifest(setup_py::read),
        "pdm.lock" => Format::Lock(pdm_lock::read),
        "pixi.lock" | "pixi.toml" | "conda-lock.yml" => Format::NotRead(Scope::Production),
        _ if extension == "toml" && words().next() == Some("pylock") => Format::Lock(pylock::read),
        _ if is_one_of(extension, "yml yaml")
            && words().any(|word| is_one_of(word, "environment conda")) =>
        {
            Format::NotRead(names::scope_of_name(stem))
        }
        _ if is_one_of(extension, "txt in pip lock") => return recognise_requirements(path, stem),
        _ => return None,
    };
    Some((paths::parent(path), format))
}

fn recognise_requirements<'a>(path: &'a str, stem: &str) -> Option<(&'a str, Format)> {
    let is_usual = |name: &str| {
        name.contains("requirement") || name.split(['-', '_', '.']).any(|word| word == "reqs")
    };
    let mut above = paths::ancestors(paths::parent(path)).take(2);
    match above.find(|dir| {
        is_one_of(&paths::file_name(dir).to_ascii_lowercase(), "requirements requirements.d reqs")
    }) {
        Some(_) if is_one_of(stem, "readme license manifest cmakelists") => None,
        Some(folder) => {
            let name = paths::below(folder, path)?.rsplit_once('.')?.0;
            Some((paths::parent(folder), Format::Requirements(names::scope_of_name(name))))
        }
        None => is_usual(stem)
            .then(|| (paths::parent(path), Format::Requirements(names::scope_of_name(stem)))),
    }
}

impl Declared {
    fn new(requirement: Requirement, scope: Scope, at: FileLine) -> Self {
        Self {
            requirement,
            scope,
            at,
            hashes: Vec::new(),
            direct: true,
            via: Vec::new(),
            compiled: false,
        }
    }
}

impl Manifest {
    /// Adds a requirement in PEP 508 form, or notes that it is not one.
    fn declare(&mut self, text: &str, section: &Section, at: FileLine) {
        match Requirement::parse(text) {
            Some(requirement) => self.add(requirement, section, at),
            None => {
                self.unread.push((at, "this is not a requirement that can be read", section.scope))
            }
        }
    }

    fn add(&mut self, requirement: Requirement, section: &Section, at: FileLine) {
        let with_extra = section.extra.clone().or(requirement.with_extra);
        self.declared.push(Declared::new(
            Requirement { with_extra, ..requirement },
            section.scope,
            at,
        ));
    }

    fn include(&mut self, path: &str, scope: Scope) {
        self.includes.push(Include { path: path.trim().to_owned(), scope, only_constrains: false });
    }
}

/// A list of requirements in a manifest.
struct Section {
    scope: Scope,
    extra: Option<String>,
}

impl Section {
    const MAIN: Self = Self { scope: Scope::Production, extra: None };

    /// Old build scripts write a marker as an extra named `:marker`.
    fn extra(name: &str) -> Self {
        match name.split(':').next().unwrap_or(name).trim() {
            "" => Self::MAIN,
            name => Self { scope: names::scope_of_name(name), extra: Some(normalise(name)) },
        }
    }

    /// A group has the empty extra name, because no dependant can request it.
    fn group(name: &str) -> Self {
        Self { scope: names::scope_of_group(name), extra: Some(String::new()) }
    }
}
