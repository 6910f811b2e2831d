//! Composer projects: a folder's `composer.json` with its lock, or with what is installed there.

mod composer_json;
mod composer_lock;

use std::collections::{BTreeSet, HashMap, HashSet};

use domain::inventory::{Installed, Origin, Project, Version};
use domain::{Ecosystem, PackageId};
use source::paths;

use crate::files::{Files, named};
use crate::lock;
use crate::requirements::LockMatcher;

/// How a package says that it contains another, which is released in step with it.
const SAME_VERSION: &str = "self.version";
const INSTALLED: &str = "composer/installed.json";

fn package(name: &str) -> PackageId {
    PackageId::new(Ecosystem::Packagist, &name.to_ascii_lowercase())
}

/// A copy's version, or that of the package which contains it.
pub fn version_of<'a>(project: &'a Project, copy: &'a Installed) -> &'a Version {
    let is_part =
        matches!(&copy.version, Version::Unresolved { declared, .. } if declared == SAME_VERSION);
    let whole = copy.dependencies.iter().flatten().next().filter(|_| is_part);
    &whole.map_or(copy, |edge| &project.copies[edge.copy]).version
}

pub fn projects(files: &Files, own_paths: &[&str]) -> Vec<Project> {
    let dirs: BTreeSet<&str> =
        named(own_paths, "composer.json composer.lock").into_iter().map(paths::parent).collect();
    let mut projects: Vec<Project> = dirs.iter().map(|dir| assemble(files, dir, None)).collect();
    let locked = projects.iter().filter(|project| !project.lock_files.is_empty());
    let local =
        locked.flat_map(|project| &project.copies).filter(|copy| copy.origin == Origin::Path);
    let claimed: HashSet<String> = local.filter_map(|copy| copy.files_at.clone()).collect();
    projects.retain(|project| !project.lock_files.is_empty() || !claimed.contains(&project.dir));

    // Plug-ins often ship their vendor folder and nothing that describes it.
    let known: HashSet<String> =
        projects.iter().flat_map(|project| &project.lock_files).cloned().collect();
    for path in files.tree.files().iter().map(|file| file.path.as_str()) {
        let Some(vendor) = path.strip_suffix(INSTALLED).and_then(|dir| dir.strip_suffix('/'))
        else {
            continue;
        };
        if !dirs.contains(paths::parent(vendor)) && !known.contains(path) {
            projects.push(assemble(files, paths::parent(vendor), Some(paths::file_name(vendor))));
        }
    }
    projects
}

fn assemble(files: &Files, dir: &str, vendor: Option<&str>) -> Project {
    let mut project = lock::project(Ecosystem::Packagist, dir);
    project.manifests.extend(files.find(dir, "composer.json"));
    let manifest = project
        .manifests
        .first()
        .and_then(|path| files.read(path, &mut project.gaps, composer_json::read));
    let manifest = manifest.unwrap_or_default();
    let vendor = vendor.or(manifest.vendor_dir.as_deref()).unwrap_or("vendor");
    let installed = files.find(dir, &format!("{vendor}/{INSTALLED}"));
    let lock_file = files.find(dir, "composer.lock").or(installed.clone());
    let lock = lock_file
        .as_ref()
        .and_then(|path| files.read(path, &mut project.gaps, composer_lock::read));
    project.lock_files.extend(lock_file.filter(|_| lock.is_some()));

    let mut matcher = LockMatcher::new(lock.unwrap_or_default());
    let mut member = lock::member(dir, manifest.name.clone());
    for requirement in &manifest.requirements {
        // A package that replaces or provides the required one has its own version numbers.
        let mut others = matcher.locked(&requirement.package);
        others.retain(|&copy| matcher.lock.copies[copy].package != requirement.package);
        member.dependencies.extend(if others.is_empty() {
            matcher.satisfy(requirement)
        } else {
            matcher.link(requirement, others)
        });
    }
    lock::add_member(&mut project, member);
    matcher.finish_as_marked(&mut project);

    let on_disk = installed
        .and_then(|path| composer_lock::read(&files.open(&path).ok()?).ok())
        .unwrap_or_default();
    let on_disk: HashMap<&PackageId, &Version> =
        on_disk.copies.iter().map(|copy| (&copy.package, &copy.version)).collect();
    for copy in project.copies.iter_mut().filter(|copy| copy.files_at.is_none()) {
        if on_disk.get(&copy.package) == Some(&&copy.version) {
            copy.files_at = files.folder(dir, &format!("{vendor}/{}", copy.package));
        }
    }
    project
}
