//! npm, pnpm and Yarn: edits `package.json`, and updates the lock file with scripts turned off.

use std::collections::BTreeSet;

use domain::inventory::Origin;
use domain::upgrade::VersionChange;
use packages::layout::is_installed_path;
use source::paths;

use super::staging::Staging;
use super::{ChangedFiles, Error, Job, ranges};

/// The settings of a project's `.npmrc` that choose packages. Others can name a program to run.
const SETTINGS: &str = r"(?m)^\s*(?:(?:@[\w.-]+:)?registry|legacy-peer-deps|auto-install-peers|strict-peer-dependencies|install-strategy)\s*=[^$\n]*$";
/// It reaches the tools that these start for a Git dependency too.
const ENV: [(&str, &str); 2] =
    [("npm_config_ignore_scripts", "true"), ("YARN_ENABLE_SCRIPTS", "false")];

pub(super) fn apply(job: &mut Job) -> Result<ChangedFiles, Error> {
    edit_manifests(job)?;
    let Some(lock_file) = job.project.lock_files.first() else { return Ok(ChangedFiles::new()) };
    let is_wanted = |path: &str| {
        let is_manifest = matches!(paths::file_name(path), "package.json" | "pnpm-workspace.yaml");
        let is_local_package = matches!(paths::extension(path), "tgz" | "patch");
        path == lock_file || ((is_manifest || is_local_package) && !is_installed_path(path))
    };
    let staging = Staging::new(job, is_wanted)?;
    let npmrc = job.tree.read_text(&job.path(".npmrc")).unwrap_or_default();
    let settings: Vec<&str> =
        crate::regex(SETTINGS).find_iter(&npmrc).map(|it| it.as_str()).collect();
    staging.write(&job.path(".npmrc"), settings.join("\n"))?;
    let names = Vec::from_iter(
        job.changes.iter().map(|it| it.package.to_string()).collect::<BTreeSet<_>>(),
    );
    let locked = job.manifests.text(lock_file)?;
    match paths::file_name(lock_file) {
        "package-lock.json" | "npm-shrinkwrap.json" => {
            let format = crate::regex(r#""lockfileVersion"\s*:\s*([123])"#);
            let format = format.captures(&locked).map_or("1".to_owned(), |it| it[1].to_owned());
            // npm 6, which wrote format 1, installed no peer dependencies.
            let peers = if format == "1" { " --legacy-peer-deps" } else { "" };
            let flags = "--package-lock-only --ignore-scripts --no-audit --no-fund";
            staging.run(
                &format!("npm update {flags} --lockfile-version={format}{peers} --"),
                &names,
                &ENV,
            )?;
        }
        "pnpm-lock.yaml" => {
            let flags =
                "--lockfile-only --ignore-scripts --ignore-pnpmfile --no-save --depth=Infinity";
            staging.run("pnpm install --lockfile-only --ignore-scripts --ignore-pnpmfile --no-frozen-lockfile", &[], &ENV)?;
            staging.run(&format!("pnpm update --recursive {flags} --"), &names, &ENV)?;
        }
        // Yarn builds a Git dependency even with scripts turned off.
        "yarn.lock" if job.project.copies.iter().all(|it| it.origin != Origin::Git) => {
            staging.write(lock_file, without_entries(&locked, job.changes))?;
            let is_classic = !locked.contains("__metadata:");
            if staging.run("yarn --version", &[], &ENV)?.starts_with("1.") != is_classic {
                return Err(Error::uneditable(lock_file, "another major version of Yarn wrote it"));
            }
            let classic = "yarn install --ignore-scripts --ignore-engines --ignore-platform --non-interactive";
            let line = if is_classic {
                classic
            } else {
                "yarn install --mode=update-lockfile --no-immutable"
            };
            staging.run(line, &[], &ENV)?;
        }
        _ => return Err(Job::no_safe_tool(lock_file)),
    }
    Ok(staging.read([lock_file]))
}

fn edit_manifests(job: &mut Job) -> Result<(), Error> {
    let project = job.project;
    for (member, edge) in
        project.members.iter().flat_map(|it| it.dependencies.iter().map(move |edge| (it, edge)))
    {
        let copy = &project.copies[edge.copy];
        let is_its = |it: &&VersionChange| {
            it.edits_manifest
                && it.package == copy.package
                && it.from.as_deref() == copy.version.resolved()
        };
        let Some(change) = job.changes.iter().find(is_its) else { continue };
        let key = regex::escape(&edge.name);
        let entry = crate::regex(&format!(
            r#""{key}"\s*:\s*"(?:npm:@?[^@"]+@)?([\^~<>=*\d][^"]*|latest|)""#
        ));
        let section = crate::regex(r#""(?:d|devD|optionalD)ependencies"\s*:\s*\{[^}]*"#);
        job.manifests.edit(
            &paths::join(&member.dir, "package.json").unwrap_or_default(),
            |text| {
                let edit = |section: regex::Match| {
                    let range = entry.captures(section.as_str())?.get(1)?;
                    let span = section.start() + range.start()..section.start() + range.end();
                    Some((
                        span,
                        ranges::starting_at(&project.ecosystem, range.as_str(), &change.to),
                    ))
                };
                Ok(section.find_iter(text).filter_map(edit).collect())
            },
        )?;
    }
    Ok(())
}

/// Yarn has no command that updates one transitive package, but it resolves missing entries anew.
fn without_entries(lock: &str, changes: &[VersionChange]) -> String {
    let is_changed = |entry: &str, change: &VersionChange| {
        let mut lines = entry.lines().filter(|it| !it.is_empty() && !it.starts_with('#'));
        let is_its = lines.next().is_some_and(|it| {
            it.trim_start_matches('"').starts_with(&format!("{}@", change.package))
        });
        let version = lines
            .find_map(|it| it.trim().strip_prefix("version"))
            .map(|it| it.trim_matches([':', ' ', '"']));
        is_its && version == change.from.as_deref()
    };
    let separator = if lock.contains("\r\n") { "\r\n\r\n" } else { "\n\n" };
    lock.split_inclusive(separator)
        .filter(|entry| !changes.iter().any(|it| is_changed(entry, it)))
        .collect()
}
