//! .NET projects: a folder's project files, with its lock or its `packages.config`.

mod msbuild;
mod packages_config;
mod packages_lock;

use std::collections::BTreeMap;

use domain::inventory::Project;
use domain::{Ecosystem, PackageId};
use source::paths;

use crate::files::Files;
use crate::input::{Input, Unreadable};
use crate::layout::is_one_of;
use crate::lock::{self, Lock};
use crate::requirements::LockMatcher;
use crate::scope;

type Reader = fn(&Input) -> Result<Lock, Unreadable>;
type LockFile<'a> = (&'a str, Reader);

fn package(name: &str) -> PackageId {
    PackageId::new(Ecosystem::NuGet, name)
}

pub fn projects(files: &Files, own_paths: &[&str]) -> Vec<Project> {
    // The project files and the locks of each folder.
    let mut folders: BTreeMap<&str, (Vec<&str>, Vec<LockFile>)> = BTreeMap::new();
    for &path in own_paths {
        let name = paths::file_name(path).to_ascii_lowercase();
        let reader: Reader = match name.strip_prefix("packages.") {
            _ if is_one_of(paths::extension(&name), "csproj fsproj vbproj") => {
                folders.entry(paths::parent(path)).or_default().0.push(path);
                continue;
            }
            Some(rest) if rest.ends_with("lock.json") => packages_lock::read,
            Some(rest) if rest.ends_with("config") => packages_config::read,
            _ => continue,
        };
        folders.entry(paths::parent(path)).or_default().1.push((path, reader));
    }
    let mut projects = Vec::new();
    for (dir, (manifests, locks)) in &folders {
        projects.extend(locks.iter().map(|&lock| assemble(files, dir, manifests, Some(lock))));
        projects.extend(locks.is_empty().then(|| assemble(files, dir, manifests, None)));
    }
    projects
}

fn assemble(files: &Files, dir: &str, manifests: &[&str], lock_file: Option<LockFile>) -> Project {
    let mut project = lock::project(Ecosystem::NuGet, dir);
    let lock = lock_file.and_then(|(path, read)| files.read(path, &mut project.gaps, read));
    project
        .lock_files
        .extend(lock_file.filter(|_| lock.is_some()).map(|(path, _)| path.to_owned()));
    let mut lock = lock.unwrap_or_default();
    lock.members.drain(..).for_each(|member| lock::add_member(&mut project, member));

    let mut matcher = LockMatcher::new(lock);
    let mut only_tests = !manifests.is_empty();
    for path in manifests {
        let evaluated = msbuild::read(files, path);
        only_tests &= evaluated.is_test;
        let name = paths::file_name(path).rsplit_once('.').map(|(stem, _)| stem.to_owned());
        let mut member = lock::member(dir, name);
        for requirement in &evaluated.requirements {
            // A shared file's reference that the lock lacks is under a condition that does not hold.
            let is_shared = !requirement.at.file.ends_with("proj")
                && !requirement.at.file.ends_with("Packages.props");
            if project.lock_files.is_empty()
                || !is_shared
                || !matcher.locked(&requirement.package).is_empty()
            {
                member.dependencies.extend(matcher.satisfy(requirement));
            }
        }
        lock::add_member(&mut project, member);
        project.manifests.extend(evaluated.paths);
        project.gaps.extend(evaluated.gaps);
    }
    matcher.finish_as_marked(&mut project);
    if only_tests {
        scope::mark_development(&mut project);
    }
    project
}
