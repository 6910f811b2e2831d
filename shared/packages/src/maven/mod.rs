//! Maven projects: a `pom.xml` with the modules below it. Maven has no lock file, so the list is
//! complete only once [`close`] has had the POM of every dependency.

pub mod highest;
mod model;
mod pom;
mod repository;
mod resolve;

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use domain::inventory::{InventoryGap, Project, Version};
use domain::{Ecosystem, Gap, GapKind, PackageId, Scope};
use source::published::Releases;
use source::{Tree, paths};

use self::model::Models;
use self::repository::Repository;
use crate::files::{Files, named};
use crate::{layout, lock, scope};

pub fn package(name: &str) -> PackageId {
    PackageId::new(Ecosystem::Maven, name)
}

/// A plain version is the one that is used, and so is a range of one, such as `[1.2]`.
pub fn version(text: &str) -> Version {
    let only = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
    lock::pin_or_range(&Ecosystem::Maven, only, text)
}

pub fn projects(files: &Files, own_paths: &[&str]) -> Vec<Project> {
    let mut poms = named(own_paths, "pom.xml");
    // These describe an unpacked jar, or are a template for new projects.
    poms.retain(|path| {
        !["target/classes/META-INF/", "/archetype-resources/"]
            .iter()
            .any(|sign| path.contains(sign))
    });
    let dirs: HashSet<&str> = poms.iter().map(|path| paths::parent(path)).collect();
    let mut builds: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for &path in &poms {
        let dir = paths::parent(path);
        // A fixture is a build of its own, which can be set aside as a whole.
        let is_fixture = |dir: &str| layout::is_development_path(dir) && dir.contains("src/");
        let roots = paths::ancestors(dir)
            .filter(|above| dirs.contains(above) && is_fixture(above) == is_fixture(dir));
        builds.entry(roots.last().unwrap_or(dir)).or_default().push(path);
    }
    // A parent or a bill of materials may lie outside the build that uses it.
    let all: Vec<_> = poms
        .iter()
        .filter_map(|path| pom::read(&files.open(path).ok()?).ok().map(Rc::new))
        .collect();
    let mut models = Models::new(Repository::new(&all, None));
    builds.into_iter().map(|(dir, poms)| assemble(files, dir, &poms, &mut models)).collect()
}

fn assemble(files: &Files, dir: &str, poms: &[&str], models: &mut Models) -> Project {
    let mut project = lock::project(Ecosystem::Maven, dir);
    project.manifests = poms.iter().map(|path| (*path).to_owned()).collect();
    let modules: Vec<_> = poms
        .iter()
        .filter_map(|path| files.read(path, &mut project.gaps, pom::read).map(Rc::new))
        .collect();
    for pom in &modules {
        let is_read = |module: &str| {
            let file = if module.ends_with("pom.xml") {
                module.to_owned()
            } else {
                format!("{module}/pom.xml")
            };
            files
                .find(paths::parent(&pom.path), &file)
                .is_some_and(|path| paths::file_name(&path) == "pom.xml")
        };
        if let Some(module) = pom.modules.iter().find(|module| !is_read(module)) {
            let cause = format!("its module {module} has no pom.xml in the tree");
            let gap = Gap::new(
                GapKind::SourceUnavailable,
                &pom.path,
                cause,
                "scan a folder that holds every module",
            );
            project.gaps.push(InventoryGap { scope: Scope::Production, gap });
        }
    }
    resolve::resolve(&mut project, &modules, models);
    project
}

/// The name and version of each dependency that a release passes on to its users.
pub fn required_by(
    releases: &dyn Releases,
    package: &PackageId,
    release: &str,
) -> Result<Vec<(String, String)>, String> {
    let (group, artifact) = package.name().split_once(':').unwrap_or_default();
    let [group, artifact, release] = [group, artifact, release].map(str::to_owned);
    let mut models = Models::new(Repository::new(&[], Some(releases)));
    let pom = models.repository.get(&pom::Coordinates { group, artifact, version: release })?;
    let model = models.of_dependency(&pom, 0);
    let passed_on = model.dependencies.iter().filter(|it| !it.is_private());
    let exact =
        |it: &pom::Declared| Some((it.id.name(), version(&it.id.version).resolved()?.into()));
    Ok(passed_on.filter_map(exact).collect())
}

/// Whether Maven builds it, and not Gradle.
pub fn is_maven(project: &Project) -> bool {
    project
        .manifests
        .first()
        .is_some_and(|path| paths::file_name(path).eq_ignore_ascii_case("pom.xml"))
}

pub fn needs_closing(project: &Project) -> bool {
    is_maven(project) && project.gaps.iter().any(|found| found.gap.kind == GapKind::Unlocked)
}

/// Resolves the project again, with the published POMs of its parents and dependencies.
pub fn close(project: &mut Project, tree: &Tree, releases: &dyn Releases) {
    let files = Files::new(tree);
    let own: Vec<&str> = project.manifests.iter().map(String::as_str).collect();
    let listed: HashSet<&str> = own.iter().copied().collect();
    let others = named(&files.own_paths(), "pom.xml")
        .into_iter()
        .filter(|path| !listed.contains(path) && !layout::is_development_path(path));
    let all: Vec<_> = own
        .iter()
        .copied()
        .chain(others)
        .filter_map(|path| pom::read(&files.open(path).ok()?).ok().map(Rc::new))
        .collect();
    let mut closed = assemble(
        &files,
        &project.dir,
        &own,
        &mut Models::new(Repository::new(&all, Some(releases))),
    );
    if project.scope == Scope::Development {
        scope::mark_development(&mut closed);
    }
    *project = closed;
}
