//! Gradle builds. Lock files list everything; scripts show only what is asked for directly.

mod catalog;
mod lockfile;
mod notation;
mod script;
mod scripts;

use std::collections::{BTreeMap, HashMap, HashSet};

use domain::inventory::{Installed, Project};
use domain::{Ecosystem, GapKind, PackageId, Scope};
use source::published::Releases;
use source::{Tree, paths};

use self::scripts::Scripts;
use crate::files::{Files, named};
use crate::input::{Input, Unreadable};
use crate::layout::{self, is_one_of};
use crate::lock::{self, Lock};
use crate::maven::highest::{self, Notation};
use crate::requirements::{LockMatcher, Requirement};
use crate::{gaps, maven, scope};

const TOOL_CONFIGURATIONS: &str = "classpath annotationProcessor kapt ksp checkstyle pmd spotbugs \
    spotbugsPlugins jacocoAgent jacocoAnt detekt detektPlugins ktlint errorprone lintChecks developmentOnly";

/// The scope of a configuration, by its name.
fn scope_of(name: &str) -> Scope {
    let mut after_test = name.strip_prefix("test").into_iter().chain(name.split("Test").skip(1));
    let is_test = after_test.any(|rest| !rest.starts_with(char::is_lowercase));
    lock::development_if(is_test || is_one_of(name, TOOL_CONFIGURATIONS))
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Script,
    Lock,
    Catalog,
    Properties,
    /// Constants that scripts use, in `buildSrc`.
    Constants,
    Source,
}

fn kind(path: &str) -> Option<Kind> {
    let name = paths::file_name(path);
    let is_source = is_one_of(paths::extension(name), "java kt scala groovy");
    Some(match name {
        _ if name.ends_with(".gradle") || name.ends_with(".gradle.kts") => Kind::Script,
        _ if name.ends_with("gradle.lockfile") => Kind::Lock,
        _ if name.ends_with(".lockfile")
            && paths::parent(path).ends_with("gradle/dependency-locks") =>
        {
            Kind::Lock
        }
        _ if name.ends_with(".versions.toml") => Kind::Catalog,
        "gradle.properties" => Kind::Properties,
        _ if is_source && is_build_logic(path) => Kind::Constants,
        _ if is_source && !layout::is_development_path(path) => Kind::Source,
        _ => return None,
    })
}

fn is_build_logic(path: &str) -> bool {
    path.split('/').any(|part| part == "buildSrc")
}

pub fn projects(files: &Files, own_paths: &[&str]) -> Vec<Project> {
    builds(own_paths).into_iter().map(|(dir, found)| assemble(files, dir, &found, None)).collect()
}

/// For each build's folder, its files, each with its module's folder.
fn builds<'a>(own_paths: &[&'a str]) -> BTreeMap<&'a str, Vec<(&'a str, &'a str, Kind)>> {
    let found: Vec<(&str, Kind)> =
        own_paths.iter().filter_map(|&path| Some((path, kind(path)?))).collect();
    let mut roots: HashSet<&str> = named(own_paths, "settings.gradle settings.gradle.kts")
        .into_iter()
        .map(paths::parent)
        .collect();
    roots.retain(|dir| !is_build_logic(dir));
    let builds = named(own_paths, "build.gradle build.gradle.kts gradle.lockfile");
    let mut members: HashSet<&str> =
        builds.into_iter().map(paths::parent).chain(roots.iter().copied()).collect();
    // A module's script may be named after it, and an old lock lies two folders down.
    for &(path, kind) in &found {
        let dir = paths::parent(path);
        let is_named_after_it =
            paths::file_name(path).split(".gradle").next() == Some(paths::file_name(dir));
        let is_stray = !paths::ancestors(dir).any(|above| members.contains(above));
        match kind {
            Kind::Lock => members
                .insert(dir.trim_end_matches("gradle/dependency-locks").trim_end_matches('/')),
            Kind::Script if is_named_after_it || is_stray => members.insert(dir),
            _ => false,
        };
    }

    let mut builds: BTreeMap<&str, Vec<(&str, &str, Kind)>> = BTreeMap::new();
    for (path, kind) in found {
        let above = || paths::ancestors(paths::parent(path)).filter(|dir| members.contains(dir));
        if let (Some(member), Some(top)) = (above().next(), above().last()) {
            builds
                .entry(above().find(|dir| roots.contains(dir)).unwrap_or(top))
                .or_default()
                .push((member, path, kind));
        }
    }
    builds
}

fn assemble(
    files: &Files,
    dir: &str,
    found: &[(&str, &str, Kind)],
    releases: Option<&dyn Releases>,
) -> Project {
    let mut project = lock::project(Ecosystem::Maven, dir);
    let mut locks = Locks::default();
    let mut catalog = HashMap::new();
    let mut inputs = Vec::new();
    let mut with_source = HashSet::new();
    for &(member, path, kind) in found {
        if kind == Kind::Source {
            with_source.insert(member);
            continue;
        }
        let input = match files.open(path) {
            Ok(input) => input,
            Err(why) => {
                project.gaps.push(gaps::unreadable(path, &why, Scope::Production));
                continue;
            }
        };
        match kind {
            Kind::Lock => locks.add(member, &input, &mut project),
            Kind::Catalog => catalog
                .extend(files.read(path, &mut project.gaps, catalog::read).unwrap_or_default()),
            _ => inputs.push((member, kind, input)),
        }
    }

    let scripts = Scripts::read(&inputs, &catalog);
    let of_scripts = inputs.iter().filter(|(_, kind, _)| *kind == Kind::Script);
    project.manifests.extend(of_scripts.map(|(.., input)| input.path.clone()));
    if let Some(releases) = releases {
        let (modules, unread) = scripts.into_modules(dir);
        let mut closed = highest::resolve(dir, &modules, releases);
        let gap = |(at, cause): &(String, &str)| {
            gaps::unlocked(&Ecosystem::Maven, at, cause, Scope::Production)
        };
        closed.gaps.extend(project.gaps.into_iter().chain(unread.iter().map(gap)));
        return Project { manifests: project.manifests, ..closed };
    }
    let Locks { lock, of_member, complete, .. } = locks;
    let mut matcher = LockMatcher::new(lock);
    let mut requirements = requirements(&scripts);
    let modules: BTreeMap<&str, &str> = found
        .iter()
        .rev()
        .filter(|(.., kind)| matches!(kind, Kind::Script | Kind::Lock))
        .map(|&(member, path, _)| (member, path))
        .collect();
    let mut unlocked = Vec::new();
    for (member_dir, path) in modules {
        // What a module without code declares is meant for the modules below it.
        let has_code =
            with_source.contains(member_dir) || (complete.is_empty() && member_dir == dir);
        let mut member = lock::member(member_dir, None);
        for requirement in requirements.remove(member_dir).unwrap_or_default() {
            let own = of_member.get(&(member_dir, requirement.package.clone())).cloned();
            let copies = own.unwrap_or_else(|| {
                if has_code { Vec::new() } else { matcher.locked(&requirement.package) }
            });
            member.dependencies.extend(matcher.link(&requirement, copies));
        }
        unlocked.extend((has_code && !complete.contains(member_dir)).then_some(path));
        lock::add_member(&mut project, member);
    }
    if let [path, others @ ..] = &unlocked[..] {
        let more =
            if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        let cause = format!("no lock file lists the runtime class path of this module{more}");
        project.gaps.push(gaps::unlocked(&Ecosystem::Maven, path, &cause, Scope::Production));
    }
    matcher.finish(&mut project);
    project
}

#[derive(Default)]
struct Locks<'a> {
    lock: Lock,
    known: HashMap<String, usize>,
    of_member: HashMap<(&'a str, PackageId), Vec<usize>>,
    /// The modules whose runtime class path is locked.
    complete: HashSet<&'a str>,
}

impl<'a> Locks<'a> {
    fn add(&mut self, member: &'a str, input: &Input, project: &mut Project) {
        let file = lockfile::read(input);
        project.lock_files.push(input.path.clone());
        self.complete.extend(file.covers_runtime.then_some(member));
        if let Some(at) = file.bad_line {
            let why = Unreadable::new(format!("the line at {at} is not an entry"));
            project.gaps.push(gaps::unreadable(&input.path, &why, Scope::Production));
        }
        for copy in file.copies {
            let Installed { package, scope, .. } = copy.clone();
            let index =
                *self.known.entry(copy.label()).or_insert_with(|| self.lock.add_named(copy));
            self.lock.copies[index].scope = scope.max(self.lock.copies[index].scope);
            self.of_member.entry((member, package)).or_default().push(index);
        }
    }
}

/// What the scripts ask for, by module.
fn requirements<'a>(scripts: &Scripts<'a>) -> HashMap<&'a str, Vec<Requirement>> {
    let requirement = |it: &Notation| {
        let [group, name, version] =
            [0, 1, 2].map(|at| it.text.split(':').nth(at).unwrap_or_default());
        Requirement::new(
            maven::package(&format!("{group}:{name}")),
            maven::version(version),
            it.scope,
            it.at.clone(),
        )
    };
    scripts
        .modules
        .iter()
        .map(|(dir, it)| (*dir, it.dependencies.iter().map(requirement).collect()))
        .collect()
}

/// Whether [`close`] could add anything to this project.
pub fn needs_closing(project: &Project) -> bool {
    project.lock_files.is_empty()
        && project.manifests.first().is_some_and(|path| kind(path) == Some(Kind::Script))
        && project.gaps.iter().any(|it| it.gap.kind == GapKind::Unlocked)
}

/// Resolves what the scripts ask for, with the published POMs.
pub fn close(project: &mut Project, tree: &Tree, releases: &dyn Releases) {
    let files = Files::new(tree);
    let own_paths = files.own_paths();
    let Some(found) = builds(&own_paths).remove(&*project.dir) else { return };
    let mut closed = assemble(&files, &project.dir, &found, Some(releases));
    if project.scope == Scope::Development {
        scope::mark_development(&mut closed);
    }
    *project = closed;
}
