//! What a published release of a Python, Go or Maven package requires. The listings of npm and
//! Cargo already say that.

use std::collections::BTreeSet;

use domain::{Ecosystem, PackageId};
use source::Tree;
use source::published::{Releases, VersionRequest};

use crate::files::Files;
use crate::input::Input;
use crate::python::marker::Need;
use crate::python::{interpreter, metadata};
use crate::{go, maven, python};

#[derive(Clone, Debug)]
pub struct Required {
    pub package: PackageId,
    /// For Go and Maven, a version: the lowest that will do.
    pub range: String,
    pub when: When,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    Always,
    OnSomePlatforms,
    WithAnExtra,
}

/// `python` is the minor version of Python 3, if it is known. The error is a clause.
pub fn of_release(
    releases: &dyn Releases,
    package: &PackageId,
    version: &str,
    python: Option<u64>,
) -> Result<Vec<Required>, String> {
    let always = |(name, range): (String, String)| Required {
        package: PackageId::new(package.ecosystem().clone(), &name),
        range,
        when: When::Always,
    };
    match package.ecosystem() {
        Ecosystem::PyPI => of_python(releases, package, version, python),
        Ecosystem::Maven => {
            Ok(maven::required_by(releases, package, version)?.into_iter().map(always).collect())
        }
        _ => {
            let text = releases.metadata(package, version).map_err(|why| why.cause)?;
            let file = go::go_mod::read(&Input::new("go.mod", text)).map_err(|why| why.cause)?;
            let bare = |version: &str| version.trim_start_matches('v').to_owned();
            Ok(file.requires.into_iter().map(|it| always((it.path, bare(&it.version)))).collect())
        }
    }
}

fn of_python(
    releases: &dyn Releases,
    package: &PackageId,
    version: &str,
    minor: Option<u64>,
) -> Result<Vec<Required>, String> {
    let requirements = match releases.metadata(package, version) {
        Ok(text) => metadata::requires_dist(&Input::new("METADATA", text)),
        Err(_) => {
            let request = VersionRequest::Exact { version: version.to_owned(), hashes: Vec::new() };
            metadata::of_release(&releases.fetch(package, &request).map_err(|it| it.cause)?.tree)
        }
    };
    let mut all: Vec<Required> = Vec::new();
    for it in requirements.map_err(|why| why.cause)? {
        let extra = it.extra().map(python::requirement::normalise);
        let when = match (it.need(&BTreeSet::new(), minor), extra) {
            (Need::Always, _) => When::Always,
            (Need::Sometimes, _) => When::OnSomePlatforms,
            (Need::Never, None) => continue,
            (Need::Never, Some(extra)) => match it.need(&[extra].into(), minor) {
                Need::Never => continue,
                _ if it.is_for_development() => continue,
                _ => When::WithAnExtra,
            },
        };
        // Ranges for different interpreters may exclude each other. The last is for the newest.
        let package = python::package(&it.name);
        all.retain(|other| (&other.package, other.when) != (&package, When::OnSomePlatforms));
        all.push(Required { package, range: it.range, when });
    }
    Ok(all)
}

/// The oldest minor version of Python 3 that the project in `dir` must run on.
pub fn python_minor(tree: &Tree, dir: &str) -> Option<u64> {
    let files = Files::new(tree);
    interpreter::lowest_declared(&files, dir).or_else(|| interpreter::minor(&files, dir))
}
