//! Third-party files that were copied into the tree. A file whose name includes a version counts as
//! a copy. The rest are reported as not checked, and `unlisted` searches them for a given package.

use std::collections::HashSet;
use std::sync::LazyLock;

use domain::inventory::{Candidates, FileLine, Installed, Origin, Project};
use domain::{Ecosystem, PackageId};
use regex::Regex;
use source::paths;

use super::{Found, addresses, standalone};
use crate::files::Files;
use crate::layout::{self, is_one_of};
use crate::lock;

const VENDOR_FOLDERS: &str = "vendor _vendor vendored _vendored third_party third-party thirdparty";

static RELEASE: LazyLock<Regex> =
    LazyLock::new(|| crate::regex(r"^([A-Za-z][\w.-]*?)[-@.]v?(\d+\.\d+\.\d+)(?:\.[a-z]+)*\.js$"));

/// Whether a file's name or folder shows it to be a copy.
pub fn is_copied(path: &str) -> bool {
    is_one_of(paths::extension(path), "js py")
        && (folder_of(path).is_some() || RELEASE.is_match(paths::file_name(path)))
}

fn folder_of(path: &str) -> Option<&str> {
    let mut above = paths::ancestors(paths::parent(path));
    let vendor = above.find(|dir| is_one_of(paths::file_name(dir), VENDOR_FOLDERS));
    vendor.or(path.ends_with(".min.js").then(|| paths::parent(path)))
}

pub(super) fn read(files: &Files, own_paths: &[&str], projects: &[Project]) -> Found {
    let copies = projects.iter().flat_map(|project| &project.copies);
    let listed: HashSet<&str> = (copies.filter_map(|copy| Some((copy, copy.files_at.as_deref()?))))
        .map(
            |(copy, at)| {
                if *copy.package.ecosystem() == Ecosystem::PyPI { paths::parent(at) } else { at }
            },
        )
        .collect();
    let (mut found, mut reported) = (Found::default(), HashSet::new());
    for &path in own_paths.iter().filter(|path| is_copied(path) && files.tree.contains(path)) {
        if layout::is_development_path(path) || paths::ancestors(path).any(|it| listed.contains(it))
        {
            continue;
        }
        let (ecosystem, at) = (
            crate::source_files::ecosystem_of(path),
            FileLine { file: path.to_owned(), line: None },
        );
        if let Some((_, [name, version])) =
            RELEASE.captures(paths::file_name(path)).map(|it| it.extract())
        {
            let package = PackageId::new(Ecosystem::Npm, &addresses::npm_name(name));
            let copy = lock::installed(package, lock::version(&ecosystem, version), at);
            let files_at = Some(path.to_owned());
            found.copies.push(standalone(Installed { origin: Origin::Path, files_at, ..copy }));
        } else if let Some(dir) = folder_of(path).filter(|dir| reported.insert(*dir)) {
            let cause = format!("./{dir} seems to hold copies of packages that no manifest lists");
            found.note(ecosystem, Candidates::Named(Vec::new()), &at, cause);
        }
    }
    found
}
