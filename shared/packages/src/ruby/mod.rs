//! Ruby projects: a folder's Gemfile and gemspecs, with its lock.

mod gemfile;
mod gemfile_lock;

use std::collections::{BTreeMap, HashSet};

use domain::inventory::{Origin, Project};
use domain::{Ecosystem, PackageId, Scope};
use source::paths;

use crate::files::Files;
use crate::layout::is_one_of;
use crate::requirements::LockMatcher;
use crate::{gaps, lock};

fn package(name: &str) -> PackageId {
    PackageId::new(Ecosystem::RubyGems, name)
}

pub fn projects(files: &Files, own_paths: &[&str]) -> Vec<Project> {
    // The manifests and the locks of each folder.
    let mut folders: BTreeMap<&str, (Vec<&str>, Vec<&str>)> = BTreeMap::new();
    for &path in own_paths {
        let name = paths::file_name(path).to_ascii_lowercase();
        if is_one_of(&name, "gemfile gems.rb") || name.ends_with(".gemspec") {
            folders.entry(paths::parent(path)).or_default().0.push(path);
        } else if name == "gems.locked" || (name.starts_with("gemfile") && name.ends_with(".lock"))
        {
            folders.entry(paths::parent(path)).or_default().1.push(path);
        }
    }
    let mut projects = Vec::new();
    for (dir, (manifests, locks)) in &folders {
        projects.extend(locks.iter().map(|lock| assemble(files, dir, manifests, Some(lock))));
    }
    // A gem that a lock takes from a folder is accounted for.
    let local = projects
        .iter()
        .flat_map(|project| &project.copies)
        .filter(|copy| copy.origin == Origin::Path);
    let claimed: HashSet<String> = local.filter_map(|copy| copy.files_at.clone()).collect();
    for (dir, (manifests, locks)) in &folders {
        if locks.is_empty() && !claimed.contains(*dir) {
            projects.push(assemble(files, dir, manifests, None));
        }
    }
    projects
}

fn assemble(files: &Files, dir: &str, manifests: &[&str], lock_file: Option<&str>) -> Project {
    let mut project = lock::project(Ecosystem::RubyGems, dir);
    let lock = lock_file.and_then(|path| files.read(path, &mut project.gaps, gemfile_lock::read));
    let is_locked = lock.is_some();
    project.lock_files.extend(lock_file.filter(|_| is_locked).map(str::to_owned));
    let mut lock = lock.unwrap_or_default();
    let mut recorded = std::mem::take(&mut lock.members).into_iter();
    let mut direct = recorded.next().unwrap_or_default().dependencies;
    recorded.for_each(|gem| lock::add_member(&mut project, gem));

    let mut matcher = LockMatcher::new(lock);
    let mut declared = Vec::new();
    for &path in manifests {
        project.manifests.push(path.to_owned());
        let manifest = files
            .read(path, &mut project.gaps, |input| Ok(gemfile::read(input)))
            .unwrap_or_default();
        if let Some(name) = paths::file_name(path).strip_suffix(".gemspec") {
            lock::add_member(&mut project, lock::member(dir, Some(name.to_owned())));
        }
        if manifest.is_computed && !is_locked {
            let cause = "some of its gems are named when it runs";
            project.gaps.push(gaps::unlocked(&Ecosystem::RubyGems, path, cause, Scope::Production));
        }
        for (requirement, is_conditional) in manifest.requirements {
            if is_locked && is_conditional {
                let copies = matcher.locked(&requirement.package);
                declared.extend(if copies.is_empty() {
                    Vec::new()
                } else {
                    matcher.link(&requirement, copies)
                });
            } else if project.members[0].name.as_deref() != Some(requirement.package.name()) {
                declared.extend(matcher.satisfy(&requirement));
            }
        }
    }
    // The lock file does not record groups, so a gem that no manifest line declares counts as
    // shipped.
    let explained: HashSet<usize> = declared.iter().map(|edge| edge.copy).collect();
    direct.retain(|edge| !explained.contains(&edge.copy));
    project.members[0].dependencies.extend(declared.into_iter().chain(direct));
    matcher.finish(&mut project);
    project
}
