//! Conan projects: a folder's conanfile with its lock.

mod conan_lock;
mod conanfile;

use std::collections::BTreeSet;

use domain::inventory::{Project, Version};
use domain::{Ecosystem, PackageId, Scope};
use source::paths;

use crate::files::{Files, named};
use crate::requirements::LockMatcher;
use crate::{gaps, lock};

/// Takes apart `name/version@user/channel#revision`.
fn reference(text: &str) -> Option<(PackageId, Version)> {
    let (name, version) = text.split(['@', '#', ':']).next()?.trim().split_once('/')?;
    let is_literal = !version.is_empty()
        && version.chars().all(|c| c.is_ascii_alphanumeric() || "._+-".contains(c));
    let range =
        version.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or_default();
    let version =
        if is_literal { Version::Resolved(version.to_owned()) } else { lock::unresolved(range) };
    Some((PackageId::new(Ecosystem::Conan, name), version))
}

pub fn projects(files: &Files, own_paths: &[&str]) -> Vec<Project> {
    let found = named(own_paths, "conan.lock conanfile.txt conanfile.py");
    let dirs: BTreeSet<&str> = found.into_iter().map(paths::parent).collect();
    dirs.into_iter().map(|dir| assemble(files, dir)).collect()
}

fn assemble(files: &Files, dir: &str) -> Project {
    let mut project = lock::project(Ecosystem::Conan, dir);
    let lock_file = files.find(dir, "conan.lock");
    let lock =
        lock_file.as_ref().and_then(|path| files.read(path, &mut project.gaps, conan_lock::read));
    project.lock_files.extend(lock_file.filter(|_| lock.is_some()));
    let mut lock = lock.unwrap_or_default();
    lock.members.drain(..).for_each(|member| lock::add_member(&mut project, member));

    let mut matcher = LockMatcher::new(lock);
    for path in
        ["conanfile.txt", "conanfile.py"].into_iter().filter_map(|name| files.find(dir, name))
    {
        let is_recipe = path.ends_with(".py");
        let read = if is_recipe { conanfile::read_recipe } else { conanfile::read_text };
        for requirement in
            files.read(&path, &mut project.gaps, |input| Ok(read(input))).unwrap_or_default()
        {
            project.members[0].dependencies.extend(matcher.satisfy(&requirement));
        }
        if is_recipe && project.lock_files.is_empty() {
            let cause = "a recipe may compute its requirements";
            project.gaps.push(gaps::unlocked(&Ecosystem::Conan, &path, cause, Scope::Production));
        }
        project.manifests.push(path);
    }
    matcher.finish(&mut project);
    project
}
