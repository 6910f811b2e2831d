//! Go projects: a module, or the modules of a workspace. No file records edges between modules.

pub mod go_mod;
mod go_sum;
mod modules_txt;
pub mod toolchain;

use std::collections::{BTreeMap, HashMap, HashSet};

use domain::inventory::{Installed, Origin, Project};
use domain::{Ecosystem, PackageId, Scope};
use source::paths;

use self::go_mod::{File, Replace, Require};
use self::toolchain::Build;
use crate::files::{Files, named};
use crate::lock::{self, edge};
use crate::version::compare_semver;
use crate::{gaps, scope};

/// From this release, `go.mod` lists every module that provides a package.
const LISTS_ALL_FROM: &str = "1.17";

fn package(path: &str) -> PackageId {
    PackageId::new(Ecosystem::Go, path)
}

pub fn projects(files: &Files, own_paths: &[&str]) -> Vec<Project> {
    let mut modules: BTreeMap<&str, &str> =
        named(own_paths, "go.mod").into_iter().map(|path| (paths::parent(path), path)).collect();
    let mut projects = Vec::new();
    let builds = if modules.is_empty() { Vec::new() } else { toolchain::builds(files, own_paths) };
    for path in named(own_paths, "go.work") {
        let mut project = lock::project(Ecosystem::Go, paths::parent(path));
        project.manifests.push(path.to_owned());
        let work = files.read(path, &mut project.gaps, go_mod::read).unwrap_or_default();
        let dirs = work.uses.iter().filter_map(|dir| paths::join(&project.dir, dir));
        let used: Vec<&str> = dirs.filter_map(|dir| modules.remove(dir.as_str())).collect();
        if used.len() < work.uses.len() {
            let cause = "it uses a module that is not in the tree, or is another workspace's";
            project.gaps.push(gaps::unsupported(&Ecosystem::Go, path, cause, Scope::Production));
        }
        projects.push(assemble(files, project, &used, &work, &builds));
    }
    for (dir, path) in modules {
        projects.push(assemble(
            files,
            lock::project(Ecosystem::Go, dir),
            &[path],
            &File::default(),
            &builds,
        ));
    }
    projects
}

/// A workspace builds with the highest version that any module asks for, but each module can also
/// be built alone, so all those versions are listed.
fn assemble(
    files: &Files,
    mut project: Project,
    manifests: &[&str],
    work: &File,
    builds: &[Build],
) -> Project {
    let mut modules = Vec::new();
    for &path in manifests {
        project.manifests.push(path.to_owned());
        modules.extend(files.read(path, &mut project.gaps, go_mod::read).map(|file| (path, file)));
    }
    let own: HashSet<&str> =
        modules.iter().filter_map(|(_, file)| file.module.as_deref()).collect();
    let of_workspace = by_module(&work.replaces);
    let mut builder = Builder { files, project, hashes: HashMap::new(), known: HashMap::new() };
    for (path, file) in &modules {
        let mut member = lock::member(paths::parent(path), file.module.clone());
        let of_module = by_module(&file.replaces);
        for require in builder.build_list(path, file) {
            if own.contains(require.path.as_str()) {
                continue;
            }
            let keys =
                [(require.path.as_str(), require.version.as_str()), (require.path.as_str(), "")];
            let mut replacements = [&of_workspace, &of_module]
                .into_iter()
                .flat_map(|all| keys.map(|key| all.get(&key)));
            for copy in builder.add(&require, replacements.find_map(|found| found).copied()) {
                let asked = Some(builder.project.copies[copy].version.clone());
                let edge = edge(&require.path, copy, Scope::Production).asking(asked);
                member.dependencies.extend(require.direct.then_some(edge));
            }
        }
        let (version, at) = toolchain::version(path, file, work, builds);
        let library = PackageId::go_library();
        let copy = lock::installed(library.clone(), version, at);
        let copy = builder.index_of(Installed { dependencies: Some(Vec::new()), ..copy });
        member.dependencies.push(edge(library.name(), copy, Scope::Production));
        scope::merge_edges(&mut member.dependencies);
        lock::add_member(&mut builder.project, member);
    }
    builder.project
}

fn by_module(replaces: &[Replace]) -> HashMap<(&str, &str), &Replace> {
    replaces
        .iter()
        .map(|replace| ((replace.path.as_str(), replace.version.as_str()), replace))
        .collect()
}

struct Builder<'a> {
    files: &'a Files<'a>,
    project: Project,
    hashes: HashMap<(String, String), String>,
    known: HashMap<(PackageId, String), usize>,
}

impl Builder<'_> {
    /// What a module requires, completed from `vendor/` or `go.sum`.
    fn build_list(&mut self, path: &str, file: &File) -> Vec<Require> {
        let (dir, gaps) = (paths::parent(path), &mut self.project.gaps);
        let (sum_file, vendor_file) =
            (self.files.find(dir, "go.sum"), self.files.find(dir, "vendor/modules.txt"));
        let sums = sum_file.as_ref().and_then(|path| self.files.read(path, gaps, go_sum::read));
        let vendored =
            vendor_file.as_ref().and_then(|path| self.files.read(path, gaps, modules_txt::read));
        let sums = sums.unwrap_or_default();
        self.hashes.extend(
            sums.iter().map(|(sum, hash)| ((sum.path.clone(), sum.version.clone()), hash.clone())),
        );

        let go = file.go.as_ref().map_or("0", |(go, _)| release(go));
        let lists_all = compare_semver(go, LISTS_ALL_FROM).is_some_and(|order| order.is_ge());
        // An empty `go.mod` also serves to keep a folder out of the module above.
        let has_code =
            || self.files.tree.files_in(dir).iter().any(|file| file.path.ends_with(".go"));
        if file.module.is_none() && file.requires.is_empty() && has_code() {
            gaps.push(gaps::unlocked(
                &Ecosystem::Go,
                path,
                "it names no module",
                Scope::Production,
            ));
        }
        let mut list = file.requires.clone();
        if let Some(vendored) = vendored {
            list.extend(vendored);
        } else if !lists_all {
            if sums.is_empty() && !list.is_empty() {
                let cause = "before Go 1.17 it leaves out indirect modules, and there is no go.sum";
                gaps.push(gaps::unlocked(&Ecosystem::Go, path, cause, Scope::Production));
            }
            let more = unlisted(file, sums.into_iter().map(|(sum, _)| sum));
            list.extend(more);
        }
        self.project
            .lock_files
            .extend([path.to_owned()].into_iter().chain(sum_file).chain(vendor_file));
        list
    }

    /// A fork is listed under its own name. The module it replaces is listed too, with an unknown
    /// version.
    fn add(&mut self, require: &Require, replace: Option<&Replace>) -> Vec<usize> {
        let roots = [paths::parent(&require.at.file).trim_end_matches("vendor"), &self.project.dir];
        let vendored = roots
            .iter()
            .find_map(|dir| self.files.folder(dir, &format!("vendor/{}", require.path)));
        let release = |path: &str, version: &str, at| Installed {
            files_at: vendored.clone(),
            hashes: self
                .hashes
                .get(&(path.to_owned(), version.to_owned()))
                .into_iter()
                .cloned()
                .collect(),
            ..lock::installed(package(path), lock::version(&Ecosystem::Go, version), at)
        };
        let copies = match replace {
            None => vec![release(&require.path, &require.version, require.at.clone())],
            Some(Replace { new_path, new_version, at, .. }) => {
                let original = release(&require.path, "", at.clone());
                if new_version.is_empty() {
                    let files_at =
                        self.files.folder(paths::parent(&at.file), new_path).or(vendored.clone());
                    vec![Installed { origin: Origin::Path, files_at, ..original }]
                } else if *new_path == require.path {
                    vec![release(new_path, new_version, at.clone())]
                } else {
                    vec![
                        release(new_path, new_version, at.clone()),
                        Installed { origin: Origin::Git, ..original },
                    ]
                }
            }
        };
        copies.into_iter().map(|copy| self.keep(copy, require)).collect()
    }

    fn keep(&mut self, copy: Installed, require: &Require) -> usize {
        let index = self.index_of(copy);
        let listed_at = &mut self.project.copies[index].listed_at;
        if listed_at.last() != Some(&require.at) {
            listed_at.push(require.at.clone());
        }
        index
    }

    fn index_of(&mut self, copy: Installed) -> usize {
        *self.known.entry((copy.package.clone(), copy.version.to_string())).or_insert_with(|| {
            self.project.copies.push(copy);
            self.project.copies.len() - 1
        })
    }
}

/// `1.21` of `1.21rc2`.
fn release(go: &str) -> &str {
    go.split(char::is_alphabetic).next().unwrap_or(go)
}

/// Of each module that only `go.sum` names, the highest version, which is the one Go selects.
fn unlisted(file: &File, sums: impl Iterator<Item = Require>) -> Vec<Require> {
    let listed: HashSet<&str> = file.requires.iter().map(|require| require.path.as_str()).collect();
    let forks: HashMap<&str, &Replace> =
        file.replaces.iter().map(|replace| (replace.new_path.as_str(), replace)).collect();
    let mut highest: BTreeMap<String, Require> = BTreeMap::new();
    for mut sum in sums {
        // A replaced module's checksum is recorded under its replacement's name.
        if let Some(replace) =
            forks.get(sum.path.as_str()).filter(|replace| replace.new_version == sum.version)
        {
            sum.path.clone_from(&replace.path);
            if !replace.version.is_empty() {
                sum.version.clone_from(&replace.version);
            }
        }
        let is_lower = |known: &Require| {
            compare_semver(&known.version, &sum.version).is_some_and(|order| order.is_lt())
        };
        if !listed.contains(sum.path.as_str()) && highest.get(&sum.path).is_none_or(is_lower) {
            highest.insert(sum.path.clone(), sum);
        }
    }
    // A folder has no checksum.
    for Replace { path, version, at, .. } in
        file.replaces.iter().filter(|replace| replace.new_version.is_empty())
    {
        if !listed.contains(path.as_str()) {
            let require = Require {
                path: path.clone(),
                version: version.clone(),
                direct: false,
                at: at.clone(),
            };
            highest.entry(path.clone()).or_insert(require);
        }
    }
    highest.into_values().collect()
}
