//! The options of a question that affect how its source is read.

use std::sync::Arc;

use domain::{Gap, GapKind, Question};
use globset::{GlobBuilder, GlobSetBuilder};
use packages::installs::KnownVersions;
use source::repos::Remote;
use source::{Tree, paths};

pub struct Options {
    pub go_version: Option<String>,
    /// None for a folder.
    pub remote: Option<Remote>,
    /// The versions that the SBOMs list.
    pub known: Arc<KnownVersions>,
}

/// Removes the excluded paths. The tree's fingerprint differs for each set of options.
pub fn apply_exclusions(tree: Tree, question: &Question) -> Result<Tree, Gap> {
    if question.exclude.is_empty() && question.go_version.is_none() {
        return Ok(tree);
    }
    let bad = |error: globset::Error| {
        let remedy = "write it like static/js or '**/*.min.js'";
        Gap::new(GapKind::BadRequest, "--exclude", error.to_string(), remedy)
    };
    let mut patterns = GlobSetBuilder::new();
    for typed in &question.exclude {
        // As in a `.gitignore`, a bare name means any depth.
        let typed = typed.trim().trim_end_matches('/');
        let pattern = match typed.contains('/') {
            true => typed.trim_start_matches("./").trim_start_matches('/').to_owned(),
            false => format!("**/{typed}"),
        };
        patterns.add(GlobBuilder::new(&pattern).literal_separator(true).build().map_err(bad)?);
    }
    let patterns = patterns.build().map_err(bad)?;
    let is_excluded = |it: &str| !it.is_empty() && patterns.is_match(it);
    let label = format!("{:?}", (&question.exclude, &question.go_version));
    Ok(tree.filtered(&label, |path| !paths::ancestors(path).any(is_excluded)))
}

pub fn go_version(question: &Question) -> Result<Option<String>, Gap> {
    let bad = || {
        Gap::new(
            GapKind::BadRequest,
            "--go-version",
            "it is not a release of Go",
            "write it like 1.22.3",
        )
    };
    question.go_version.as_deref().map(|it| packages::go_version(it).ok_or_else(bad)).transpose()
}
