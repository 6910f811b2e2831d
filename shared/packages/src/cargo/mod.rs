//! Cargo projects: a lock file with the crates that it covers, or a workspace's manifests alone.

mod cargo_lock;
pub mod features;
mod manifest;

use std::collections::{BTreeMap, HashMap, HashSet};

use domain::inventory::{Member, Origin, Project, Version};
use domain::{Ecosystem, PackageId, Scope};
use source::paths;

use self::manifest::{Declared, Manifest, Source};
use crate::files::{Files, named};
use crate::input::Unreadable;
use crate::lock::{self, Lock};
use crate::requirements::{LockMatcher, Requirement};
use crate::{gaps, scope};

/// Each `Cargo.toml` by its folder, with its path.
type Manifests<'a> = BTreeMap<&'a str, (&'a str, Result<Manifest, Unreadable>)>;

fn package(name: &str) -> PackageId {
    PackageId::new(Ecosystem::CratesIo, name)
}

pub fn projects(files: &Files, own_paths: &[&str]) -> Vec<Project> {
    let open = |path| {
        (paths::parent(path), (path, files.open(path).and_then(|input| manifest::read(&input))))
    };
    let manifests: Manifests = named(own_paths, "Cargo.toml").into_iter().map(open).collect();
    let locks: BTreeMap<&str, &str> = named(own_paths, "Cargo.lock")
        .into_iter()
        .map(|path| (paths::parent(path), path))
        .collect();

    // A crate belongs to the nearest lock file above it, if that file lists it.
    let mut below: HashMap<&str, Vec<&str>> = HashMap::new();
    for &dir in manifests.keys() {
        if let Some(root) = paths::ancestors(dir).find(|above| locks.contains_key(above)) {
            below.entry(root).or_default().push(dir);
        }
    }
    let mut claimed = HashSet::new();
    let mut projects = Vec::new();
    for (&root, path) in &locks {
        let mut project = lock::project(Ecosystem::CratesIo, root);
        let patched = manifest_at(&manifests, root).into_iter().flat_map(|root| &root.patched);
        let patched: HashSet<&str> = patched.map(String::as_str).collect();
        let lock = files.read(path, &mut project.gaps, |input| cargo_lock::read(input, &patched));
        project.lock_files.extend(lock.is_some().then(|| (*path).to_owned()));
        let mut lock = lock.unwrap_or_default();

        let own: HashSet<String> =
            lock.members.iter().filter_map(|member| member.name.clone()).collect();
        let mut dirs = Vec::new();
        for &dir in below.get(root).into_iter().flatten() {
            let name = manifest_at(&manifests, dir)
                .and_then(|manifest| manifest.name.as_deref())
                .unwrap_or_default();
            let patch = lock
                .matching(&name.to_ascii_lowercase(), "")
                .into_iter()
                .find(|&copy| lock.copies[copy].origin == Origin::Path);
            match patch {
                _ if dir == root || own.contains(name) => dirs.push(dir),
                Some(copy) => lock.copies[copy].files_at = Some(dir.to_owned()),
                None => continue,
            }
            claimed.insert(dir);
        }
        projects.push(assemble(project, lock, &dirs, &manifests));
    }

    let mut unlocked: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for &dir in manifests.keys().filter(|dir| !claimed.contains(*dir)) {
        let root = workspace_of(&manifests, dir)
            .map(|(root, _)| root)
            .filter(|root| !claimed.contains(root));
        unlocked.entry(root.unwrap_or(dir)).or_default().push(dir);
    }
    for (root, dirs) in unlocked {
        projects.push(assemble(
            lock::project(Ecosystem::CratesIo, root),
            Lock::default(),
            &dirs,
            &manifests,
        ));
    }
    attach_vendored(files, &mut projects);
    projects
}

fn manifest_at<'a>(manifests: &'a Manifests, dir: &str) -> Option<&'a Manifest> {
    manifests.get(dir)?.1.as_ref().ok()
}

fn workspace_of<'a>(
    manifests: &'a Manifests,
    dir: &'a str,
) -> Option<(&'a str, &'a BTreeMap<String, Source>)> {
    paths::ancestors(dir)
        .find_map(|above| Some((above, manifest_at(manifests, above)?.workspace.as_ref()?)))
}

fn assemble(mut project: Project, mut lock: Lock, dirs: &[&str], manifests: &Manifests) -> Project {
    let mut recorded: BTreeMap<Option<String>, Member> = BTreeMap::new();
    for member in std::mem::take(&mut lock.members) {
        let known = recorded
            .entry(member.name.clone())
            .or_insert_with(|| lock::member(&member.dir, member.name));
        known.dependencies.extend(member.dependencies);
    }
    let own: HashSet<String> = recorded.keys().flatten().cloned().collect();
    let mut matcher = LockMatcher::new(lock);
    let mut needed = HashSet::new();
    for &dir in dirs {
        let (path, manifest) = &manifests[dir];
        project.manifests.push((*path).to_owned());
        let manifest = match manifest {
            Ok(manifest) => manifest,
            Err(why) => {
                project.gaps.push(gaps::unreadable(path, why, Scope::Production));
                continue;
            }
        };
        let locked = recorded.remove(&manifest.name).unwrap_or_default().dependencies;
        let chosen: HashSet<usize> = locked.iter().map(|edge| edge.copy).collect();
        let mut member = lock::member(dir, manifest.name.clone());
        for declared in &manifest.declared {
            let (requirement, folder) = requirement(declared, dir, manifests);
            needed.extend(
                (requirement.scope == Scope::Production)
                    .then(|| requirement.package.name().to_owned()),
            );
            let is_own = folder.is_some_and(|at| manifests.contains_key(at.as_str()))
                || (own.contains(requirement.package.name())
                    && matcher.locked(&requirement.package).is_empty());
            // The lock file omits the dev-dependencies of a crate that is not a workspace member.
            let is_left_out = requirement.scope == Scope::Development
                && dir != project.dir
                && !project.lock_files.is_empty()
                && matcher.locked(&requirement.package).is_empty();
            if !is_own && !is_left_out {
                let mut edges = matcher.satisfy(&requirement);
                if edges.iter().any(|edge| chosen.contains(&edge.copy)) {
                    edges.retain(|edge| chosen.contains(&edge.copy));
                }
                member.dependencies.extend(edges);
            }
        }
        let met: HashSet<usize> = member.dependencies.iter().map(|edge| edge.copy).collect();
        member.dependencies.extend(locked.into_iter().filter(|edge| !met.contains(&edge.copy)));
        lock::add_member(&mut project, member);
    }
    // These have no manifest in the tree, so all their dependencies count as shipped.
    project.members.extend(recorded.into_values());
    scope::demote_side_members(&mut project, &needed);
    matcher.finish(&mut project);
    project
}

/// A declaration with what it inherits, and the folder that it names.
fn requirement(
    declared: &Declared,
    dir: &str,
    manifests: &Manifests,
) -> (Requirement, Option<String>) {
    let inherited = workspace_of(manifests, dir)
        .and_then(|(root, shared)| Some((root, shared.get(&declared.key)?)));
    let (base, source) =
        inherited.filter(|_| declared.source.workspace).unwrap_or((dir, &declared.source));
    let pin = source
        .version
        .strip_prefix('=')
        .map(str::trim)
        .filter(|pin| pin.parse::<semver::Version>().is_ok());
    let version = pin
        .map_or_else(|| lock::unresolved(&source.version), |pin| Version::Resolved(pin.to_owned()));
    let name = source.package.as_ref().unwrap_or(&declared.key);
    let requirement = Requirement {
        name: declared.key.clone(),
        origin: match source {
            Source { git: Some(_), .. } => Origin::Git,
            Source { path: Some(_), .. } => Origin::Path,
            _ => Origin::Registry,
        },
        ..Requirement::new(package(name), version, declared.scope, declared.at.clone())
    };
    (requirement, source.path.as_ref().and_then(|path| paths::join(base, path)))
}

/// `cargo vendor` marks each crate that it copies, and the crate's manifest says which it is.
fn attach_vendored(files: &Files, projects: &mut [Project]) {
    let marks = files
        .tree
        .files()
        .iter()
        .filter(|file| paths::file_name(&file.path) == ".cargo-checksum.json");
    let folders: HashMap<(String, String), &str> = marks
        .filter_map(|mark| {
            let dir = paths::parent(&mark.path);
            let manifest =
                manifest::read(&files.open(&files.find(dir, "Cargo.toml")?).ok()?).ok()?;
            Some(((manifest.name?, manifest.version?), dir))
        })
        .collect();
    for copy in projects
        .iter_mut()
        .flat_map(|project| &mut project.copies)
        .filter(|copy| copy.files_at.is_none())
    {
        let key = (copy.package.name().to_owned(), copy.version.to_string());
        copy.files_at = folders.get(&key).map(|dir| (*dir).to_owned());
    }
}
