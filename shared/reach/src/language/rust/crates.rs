//! Resolves Rust module and crate names to files.

use std::collections::BTreeMap;
use std::sync::Arc;

use domain::code::EntryKind;
use domain::inventory::Dependency;
use serde::Deserialize;
use source::paths;

use super::knowledge;
use crate::index::{Code, FileRef, PROJECT, ProjectView};
use crate::language::syntax::listed;
use crate::language::{Entry, Exports, ImportTarget};

/// Specifiers start with one of these, or are a crate's name.
pub const CHILD: &str = "mod ";
pub const CHILD_AT: &str = "path ";
/// A module that a macro declares, wherever it is invoked. Its name may be a metavariable.
pub const CHILD_OF_ANY: &str = "any mod ";
pub const PARENT: &str = "super";
pub const ROOT: &str = "crate";
/// The crates that code from the build script may call.
pub const USED_BY_BUILD: &str = "<generated>";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Manifest {
    lib: Target,
    bin: Vec<Target>,
    dependencies: BTreeMap<String, toml::Value>,
    #[serde(rename = "build-dependencies")]
    build_dependencies: BTreeMap<String, toml::Value>,
    target: BTreeMap<String, Manifest>,
}

#[derive(Default, Deserialize)]
struct Target {
    name: Option<String>,
    path: Option<String>,
}

impl Manifest {
    fn read(code: &Code, dir: &str) -> Arc<Self> {
        code.parsed(dir, || {
            let text = paths::join(dir, "Cargo.toml").and_then(|path| code.text(&path).ok());
            text.and_then(|text| toml::from_str(&text).ok()).unwrap_or_default()
        })
    }

    fn library(&self, code: &Code, dir: &str) -> Option<String> {
        paths::join(dir, self.lib.path.as_deref().unwrap_or("src/lib.rs"))
            .filter(|path| code.has(path))
    }

    fn programs(&self, code: &Code, dir: &str) -> Vec<String> {
        let declared = self.bin.iter().filter_map(|bin| bin.path.as_deref()).chain(["src/main.rs"]);
        let folder = paths::join(dir, "src/bin").unwrap_or_default();
        let is_root = |path: &&str| paths::parent(path) == folder || path.ends_with("/main.rs");
        let found = code.files_starting(&format!("{folder}/")).filter(is_root).map(str::to_owned);
        declared
            .filter_map(|path| paths::join(dir, path))
            .chain(found)
            .filter(|path| code.has(path))
            .collect()
    }

    fn declarations(&self, name: &str) -> impl Iterator<Item = &toml::Value> {
        let all = [self].into_iter().chain(self.target.values());
        let all = all.flat_map(|manifest| &manifest.dependencies);
        all.filter_map(move |(key, value)| is_same(key, name).then_some(value))
    }

    /// The real package name of a dependency that the manifest renames.
    fn renamed(&self, name: &str) -> Option<&str> {
        self.declarations(name).find_map(|value| value.get("package")?.as_str())
    }

    fn is_optional(&self, name: &str) -> bool {
        self.declarations(name).any(|value| value.get("optional") == Some(&true.into()))
    }
}

fn is_same(package: &str, name: &str) -> bool {
    package.replace('-', "_") == name.replace('-', "_")
}

fn crate_dir<'w>(view: &'w ProjectView, file: &FileRef) -> &'w str {
    view.member_of(&file.path).filter(|_| file.unit == PROJECT).map_or("", |member| &member.dir)
}

/// The crate roots that a file can belong to.
fn roots(view: &ProjectView, code: &Code, file: &FileRef) -> Vec<String> {
    let dir = crate_dir(view, file);
    let manifest = Manifest::read(code, dir);
    let programs = if file.unit == PROJECT { manifest.programs(code, dir) } else { Vec::new() };
    let all: Vec<String> = manifest.library(code, dir).into_iter().chain(programs).collect();
    if all.iter().any(|root| **root == *file.path) {
        return vec![file.path.to_string()];
    }
    let (above, apart): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|root| paths::below(paths::parent(root), &file.path).is_some());
    if above.is_empty() { apart } else { above }
}

pub fn resolve(view: &ProjectView, from: &FileRef, specifier: &str) -> Vec<ImportTarget> {
    let Some(code) = view.code(from.unit) else { return Vec::new() };
    let (dir, name) = (paths::parent(&from.path), paths::file_name(&from.path));
    let module_at = |stem: &str| vec![format!("{stem}.rs"), format!("{stem}/mod.rs")];
    let files = if let Some(child) = specifier.strip_prefix(CHILD) {
        // A file that a `path` attribute names has its children beside it, as a root does.
        let folders = [from.path.trim_end_matches(".rs"), dir]
            .into_iter()
            .skip(usize::from(matches!(name, "mod.rs" | "lib.rs" | "main.rs")));
        let candidates = folders
            .filter_map(|folder| paths::join(folder, child))
            .flat_map(|stem| module_at(&stem));
        candidates.filter(|path| code.has(path)).take(1).collect()
    } else if let Some(path) = specifier.strip_prefix(CHILD_AT) {
        [dir, from.path.trim_end_matches(".rs")]
            .into_iter()
            .filter_map(|dir| paths::join(dir, path))
            .collect()
    } else if let Some(child) = specifier.strip_prefix(CHILD_OF_ANY) {
        let is_named = |path: &&str| {
            let stem = path.trim_end_matches("/mod.rs").trim_end_matches(".rs");
            child.starts_with('$') || paths::file_name(stem) == child
        };
        let roots = roots(view, &code, from);
        let in_crate = |path: &&str| {
            roots.iter().any(|root| paths::below(paths::parent(root), path).is_some())
                && roots.iter().all(|root| root != path)
        };
        code.shipped_sources().filter(is_named).filter(in_crate).map(str::to_owned).collect()
    } else if specifier == ROOT {
        roots(view, &code, from)
    } else if specifier == PARENT {
        let folder = if name == "mod.rs" { paths::parent(dir) } else { dir };
        let roots =
            roots(view, &code, from).into_iter().filter(|root| paths::parent(root) == folder);
        module_at(folder).into_iter().chain(roots).collect()
    } else if specifier == USED_BY_BUILD {
        return used_by_build(view, &code, from);
    } else {
        return other_crate(view, &code, from, specifier);
    };
    files
        .iter()
        .filter(|path| code.has(path))
        .map(|path| ImportTarget::File(FileRef::new(from.unit, path)))
        .collect()
}

/// The dependencies that generated code may call: those that a build dependency is named after, and
/// those that no source names.
fn used_by_build(view: &ProjectView, code: &Code, from: &FileRef) -> Vec<ImportTarget> {
    let dir = crate_dir(view, from);
    let Some(script) = paths::join(dir, "build.rs").filter(|path| code.has(path)) else {
        return Vec::new();
    };
    let manifest = Manifest::read(code, dir);
    let is_generated_for = |name: &str| {
        let family = name.split(['-', '_']).next().unwrap_or(name);
        manifest.build_dependencies.keys().any(|tool| tool.starts_with(family) && tool != name)
    };
    let is_named = |name: &str| {
        let spellings = [format!("{name}::"), format!("crate {name}")];
        let sources = code.shipped_sources().filter(|path| paths::below(dir, path).is_some());
        let mut texts =
            sources.filter(|path| *path != script).filter_map(|path| code.text(path).ok());
        texts.any(|text| spellings.iter().any(|spelling| text.contains(spelling)))
    };
    let used = |declared: &String| {
        let name = declared.replace('-', "_");
        let mut targets = other_crate(view, code, from, &name);
        targets.retain(|target| *target != ImportTarget::Platform);
        (!targets.is_empty() && (is_generated_for(declared) || !is_named(&name))).then_some(targets)
    };
    manifest.dependencies.keys().filter_map(used).flatten().collect()
}

fn other_crate(view: &ProjectView, code: &Code, from: &FileRef, name: &str) -> Vec<ImportTarget> {
    if listed(knowledge::STANDARD_CRATES, name) {
        return vec![ImportTarget::Platform];
    }
    let dir = crate_dir(view, from);
    let manifest = Manifest::read(code, dir);
    let package = manifest.renamed(name).unwrap_or(name);
    let library_of = |unit, code: &Code, dir: &str, package_name: &str| {
        let manifest = Manifest::read(code, dir);
        let fits = is_same(package_name, package) || manifest.lib.name.as_deref() == Some(name);
        manifest
            .library(code, dir)
            .filter(|_| fits)
            .map(|path| ImportTarget::File(FileRef::new(unit, &path)))
    };
    let mut targets = Vec::new();
    let dependencies: Vec<&Dependency> =
        if from.unit == PROJECT {
            let members = view.project().members.iter();
            targets.extend(members.filter_map(|member| {
                library_of(PROJECT, code, &member.dir, member.name.as_deref()?)
            }));
            view.member_of(&from.path).iter().flat_map(|member| &member.dependencies).collect()
        } else {
            view.installed(from.unit).dependencies.iter().flatten().collect()
        };
    // No feature enables the dependency, so the code that names it is not compiled.
    let is_left_out = from.unit != PROJECT
        && manifest.is_optional(name)
        && view.installed(from.unit).dependencies.is_some()
        && !dependencies.iter().any(|dependency| is_same(&dependency.name, package));
    if is_left_out {
        return vec![ImportTarget::Platform];
    }
    for dependency in dependencies {
        let real = view.project().copies[dependency.copy].package.name();
        let real = if is_same(&dependency.name, name) { package } else { real };
        match view.unit_of(dependency.copy).map(|unit| (unit, view.code(unit))) {
            Some((unit, Some(code))) => targets.extend(library_of(unit, &code, "", real)),
            Some((unit, None)) if may_be_called(real, package) => {
                targets.push(ImportTarget::Opaque { unit, name: name.to_owned() })
            }
            // Like the platform, an unselected crate can call the project's types only through
            // traits.
            None if is_same(real, package) => targets.push(ImportTarget::Platform),
            _ => {}
        }
    }
    targets
}

/// Whether a package's library may have this name. Only its manifest could say for sure.
fn may_be_called(package: &str, name: &str) -> bool {
    let bare = package.trim_start_matches("rust-").trim_end_matches("-rs");
    [package, bare]
        .iter()
        .any(|spelling| spelling.replace(['-', '_'], "") == name.replace(['-', '_'], ""))
}

/// Every file of a library counts as public, since the compiler reports private code that is
/// unused.
pub fn entries(view: &ProjectView) -> Vec<Entry> {
    let Some(code) = view.code(PROJECT) else { return Vec::new() };
    let entry = |path: &String| {
        let dir = &view.member_of(path)?.dir;
        let manifest = Manifest::read(&code, dir);
        let programs = manifest.programs(&code, dir);
        let library = manifest.library(&code, dir);
        let (kind, exports) = if programs.contains(path) {
            (EntryKind::Program, Exports::Closed)
        } else if paths::below(dir, path) == Some("build.rs") {
            return None;
        } else if library
            .as_ref()
            .is_some_and(|root| paths::below(paths::parent(root), path).is_some())
        {
            (EntryKind::ModuleCode, Exports::Called)
        } else if programs.is_empty() && library.is_none() {
            (EntryKind::ModuleCode, Exports::Open)
        } else {
            return None;
        };
        Some(Entry { path: path.clone(), kind, exports })
    };
    // What a manifest declares ships, whatever its folder is called.
    let members = view.project().members.iter().filter(|member| view.ships(&member.dir));
    let declared = members.flat_map(|member| {
        let manifest = Manifest::read(&code, &member.dir);
        manifest
            .programs(&code, &member.dir)
            .into_iter()
            .chain(manifest.library(&code, &member.dir))
    });
    let declared: Vec<String> = declared.filter(|path| !view.ships(path)).collect();
    view.shipped_files().iter().chain(&declared).filter_map(entry).collect()
}
