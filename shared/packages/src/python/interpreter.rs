//! The version of Python that a project runs on.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::files::Files;

static MINOR: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(r"(?im)^(?:python-|FROM\s+(?:--\S+\s+)*(?:\S*/)?python:)?3\.(\d+)")
});

/// The minor version of Python 3, if the folder's files name one and the same.
pub fn minor(files: &Files, dir: &str) -> Option<u64> {
    let paths = [".python-version", "runtime.txt", "Dockerfile"].map(|name| files.find(dir, name));
    let inputs: Vec<_> = paths.iter().flatten().filter_map(|path| files.open(path).ok()).collect();
    let found = inputs.iter().flat_map(|input| MINOR.captures_iter(&input.text));
    let all: BTreeSet<u64> = found.filter_map(|it| it[1].parse().ok()).collect();
    all.first().copied().filter(|minor| all.len() == 1 && *minor >= 6)
}

/// The lowest minor version that `pyproject.toml` allows. A lock tool rejects a release that does
/// not run on it.
pub fn lowest_declared(files: &Files, dir: &str) -> Option<u64> {
    static DECLARED: LazyLock<Regex> =
        LazyLock::new(|| crate::regex(r#"(?m)^(?:requires-)?python\s*=\s*["'][\^~>= ]*3\.(\d+)"#));
    let input = files.open(&files.find(dir, "pyproject.toml")?).ok()?;
    DECLARED.captures(&input.text)?[1].parse().ok().filter(|minor| *minor >= 6)
}
