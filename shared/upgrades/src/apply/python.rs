//! Python: edits requirements wherever they are written, and refreshes the lock file of uv or Poetry.
//!
//! The pins of a requirements file are written directly, because pip and pip-compile build source
//! distributions to resolve them.

use std::collections::HashSet;
use std::sync::LazyLock;

use domain::upgrade::VersionChange;
use domain::{Ecosystem, PackageId};
use packages::version::allows;
use regex::{Captures, Regex};
use source::paths;

use super::dependency_tables::{self, Declared};
use super::manifests::Edit;
use super::staging::Staging;
use super::{ChangedFiles, Error, Job, ranges};
use crate::catalog::is_later;

/// A name at the start of a line or a string, its range, and its hashes.
static REQUIREMENT: LazyLock<Regex> = LazyLock::new(|| {
    let clause = r"(?:===?|~=|!=|[<>]=?)[ \t]*\d[\w.*+!-]*";
    crate::regex(&format!(
        r#"(?m)(?:^|["']|[ \t]=[ \t])[ \t]*(?<name>[A-Za-z0-9][\w.-]*)[ \t]*(?:\[[^\]\n]*\])?[ \t]*\(?(?<range>{clause}(?:[ \t]*,[ \t]*{clause})*)(?:(?:[ \t]*;[^\\\n]*?)?(?<hashes>(?:[\s\\]+--hash[= ]\S+)+))?"#
    ))
});

pub(super) fn apply(job: &mut Job) -> Result<ChangedFiles, Error> {
    let is_requirements = |path: &&String| matches!(paths::extension(path), "txt" | "in" | "pip");
    let (pinned, locks): (Vec<&String>, Vec<&String>) =
        job.project.lock_files.iter().partition(is_requirements);
    let mut files: Vec<String> = job.project.manifests.iter().chain(pinned).cloned().collect();
    // pip-compile's input, and the constraints beside it, must allow the new pins too.
    let beside = files.iter().flat_map(|it| {
        [format!("{}.in", it.trim_end_matches(".txt")), job.path("constraints.txt")]
    });
    files.extend(beside.filter(|it| job.tree.contains(it)).collect::<Vec<_>>());
    files.sort();
    files.dedup();
    let mut written = HashSet::new();
    for path in &files {
        let edits = edits(job, path, &job.manifests.text(path)?, &mut written)?;
        job.manifests.edit(path, |_| Ok(edits))?;
    }
    let pins: Vec<String> =
        job.changes.iter().map(|it| format!("{}=={}", it.package, it.to)).collect();
    let mut refreshed = ChangedFiles::new();
    for &lock_file in &locks {
        let staging = Staging::new(job, |path| {
            path == lock_file || paths::file_name(path) == "pyproject.toml"
        })?;
        match paths::file_name(lock_file) {
            "uv.lock" => {
                let pins: Vec<String> =
                    pins.iter().map(|it| format!("--upgrade-package={it}")).collect();
                staging.run("uv lock --no-build", &pins, &[("UV_PYTHON_DOWNLOADS", "never")])?;
            }
            "poetry.lock" => poetry_lock(job, &staging)?,
            _ => return Err(Job::no_safe_tool(lock_file)),
        }
        refreshed.extend(staging.read([lock_file]));
    }
    if locks.is_empty() {
        append_missing(job, &files, &written)?;
    }
    Ok(refreshed)
}

/// `written` collects the packages that the file states a range for.
fn edits(
    job: &Job,
    path: &str,
    text: &str,
    written: &mut HashSet<PackageId>,
) -> Result<Vec<Edit>, Error> {
    let mut new_range = |name: &str, range: &str, is_poetry: bool| {
        let change = job.changes.iter().find(|it| it.package.is_named(name))?;
        written.insert(change.package.clone());
        let lowest = range.split(',').next()?.trim_start_matches(|c: char| !c.is_ascii_digit());
        let is_already_later =
            !range.starts_with(['<', '!']) && !is_later(&change.package, &change.to, lowest);
        let is_allowed = match is_poetry {
            true => !change.edits_manifest,
            false => {
                !change.edits_manifest && allows(&Ecosystem::PyPI, range, &change.to) == Some(true)
            }
        };
        (!is_allowed && !is_already_later)
            .then(|| (change, ranges::starting_at(&Ecosystem::PyPI, range, &change.to)))
    };
    let mut edits = Vec::new();
    for found in REQUIREMENT.captures_iter(text) {
        let Some((change, range)) = new_range(&found["name"], &found["range"], false) else {
            continue;
        };
        edits.extend(found.name("range").map(|it| (it.range(), range)));
        if let Some(old) = found.name("hashes") {
            edits.push((old.range(), hashes(job, path, change, &found)?));
        }
    }
    if path.ends_with("pyproject.toml") {
        for Declared { name, range, span, .. } in
            dependency_tables::read(path, text, &["dependencies", "dev-dependencies"])?
        {
            edits.extend(new_range(&name, &range, true).map(|(_, range)| (span, range)));
        }
    }
    Ok(edits)
}

/// The new release's hashes, laid out like those of `example`.
fn hashes(
    job: &Job,
    path: &str,
    change: &VersionChange,
    example: &Captures,
) -> Result<String, Error> {
    let separator = example["hashes"].split("--hash").next().unwrap_or(" ").replace('\r', "");
    let listed =
        job.catalog.listing(&change.package).map_err(|why| Error::uneditable(path, why))?;
    let mut all: Vec<&String> =
        listed.iter().filter(|it| it.version == change.to).flat_map(|it| &it.sha256).collect();
    if all.is_empty() {
        return Err(Error::uneditable(
            path,
            format!("the index gives no hash for {} {}", change.package, change.to),
        ));
    }
    all.sort();
    Ok(all.iter().map(|hash| format!("{separator}--hash=sha256:{hash}")).collect())
}

/// Adds the packages that no file states a range for to the requirements files that were edited, or
/// else to the first.
fn append_missing(
    job: &mut Job,
    files: &[String],
    written: &HashSet<PackageId>,
) -> Result<(), Error> {
    let lists = || files.iter().filter(|it| it.ends_with(".txt"));
    let mut targets: Vec<&String> = lists().filter(|it| job.manifests.is_edited(it)).collect();
    if targets.is_empty() {
        targets.extend(lists().min_by_key(|it| it.len()));
    }
    for path in targets {
        let text = job.manifests.text(path)?;
        let hashed = REQUIREMENT.captures_iter(&text).find(|it| it.name("hashes").is_some());
        let operator = if text.contains("==") { "==" } else { ">=" };
        let mut lines = String::new();
        for change in job.changes.iter().filter(|it| !written.contains(&it.package)) {
            let hashes = hashed.as_ref().map(|it| hashes(job, path, change, it)).transpose()?;
            lines += &format!(
                "{}{operator}{}{}\n",
                change.package,
                change.to,
                hashes.unwrap_or_default()
            );
        }
        if !lines.is_empty() {
            let start = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
            job.manifests
                .edit(path, |_| Ok(vec![(text.len()..text.len(), format!("{start}{lines}"))]))?;
        }
    }
    Ok(())
}

/// Poetry cannot be asked for a version, so it first locks with temporary pins, and then without them.
fn poetry_lock(job: &Job, staging: &Staging) -> Result<(), Error> {
    // Poetry builds a source distribution in a new virtual environment, and none can be created.
    let env = [("VIRTUALENV_CREATOR", "none"), ("POETRY_VIRTUALENVS_CREATE", "false")];
    let is_version_1 =
        staging.run("poetry --version --no-plugins", &[], &env)?.contains("version 1.");
    let line = format!(
        "poetry lock --no-plugins --no-interaction{}",
        if is_version_1 { " --no-update" } else { "" }
    );
    let path = job.path("pyproject.toml");
    let manifest = job.manifests.text(&path)?;
    let pins: String =
        job.changes.iter().map(|it| format!("\"{}\" = \"=={}\"\n", it.package, it.to)).collect();
    for text in
        [format!("{manifest}\n[tool.poetry.group.agentyzer-pins.dependencies]\n{pins}"), manifest]
    {
        staging.write(&path, text)?;
        staging.run(&line, &[], &env)?;
    }
    Ok(())
}
