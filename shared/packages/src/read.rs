//! Reads a tree's inventory by running every ecosystem's readers.

use std::collections::HashSet;

use domain::inventory::{Inventory, Project};
use domain::{Ecosystem, Gap, GapKind, Scope};
use source::published::Releases;
use source::tree::Skip;
use source::{Tree, paths};

use crate::commands::Commands;
use crate::files::Files;
use crate::layout;
use crate::source_files::language_of;
use crate::{
    actions, binaries, cargo, composer, conan, gaps, go, gradle, lock, maven, npm, nuget,
    outside_manifests, packaged, python, ruby, scope, unsupported,
};

type Reader = fn(&Files, &[&str]) -> Vec<Project>;

const READERS: &[(Ecosystem, &[Reader])] = &[
    (Ecosystem::Npm, &[npm::projects]),
    (Ecosystem::PyPI, &[python::projects, python::script::projects]),
    (Ecosystem::Go, &[go::projects]),
    (Ecosystem::CratesIo, &[cargo::projects]),
    (Ecosystem::Maven, &[maven::projects, gradle::projects]),
    (Ecosystem::RubyGems, &[ruby::projects]),
    (Ecosystem::Packagist, &[composer::projects]),
    (Ecosystem::NuGet, &[nuget::projects]),
    (Ecosystem::Conan, &[conan::projects]),
];

/// Everything that the tree's own files say is installed. Uses no network.
pub fn read(tree: &Tree) -> Inventory {
    let mut files = Files::new(tree);
    let mut own_paths = files.own_paths();
    own_paths.retain(|path| !packaged::covers(tree, path));
    let commands = Commands::among(&files, &own_paths);
    files.requirement_files = outside_manifests::requirement_files(tree, &commands);
    let launched: Vec<String> = commands.launched(tree).into_iter().map(|it| it.path).collect();
    let sources: Vec<(&str, Ecosystem)> =
        own_paths.iter().filter_map(|path| Some((*path, language_of(tree, path)?))).collect();
    let mut projects = Vec::new();
    for (ecosystem, readers) in READERS {
        let mut found: Vec<Project> =
            readers.iter().flat_map(|read| read(&files, &own_paths)).collect();
        let own = sources.iter().filter(|(_, other)| other == ecosystem).map(|(path, _)| *path);
        found.extend(uncovered_source(ecosystem.clone(), own, &found, &launched));
        match ecosystem {
            Ecosystem::Npm => npm::node_modules::attach(&files, &mut found),
            Ecosystem::PyPI => python::installed::attach(&files, &mut found),
            _ => {}
        }
        found.iter_mut().for_each(gaps::note_nameless);
        demote_side_projects(&mut found, &launched);
        projects.extend(found);
    }
    packaged::attach(&files, &mut projects);
    projects.sort_by(|a, b| a.dir.cmp(&b.dir));
    let mut inventory =
        Inventory { projects, gaps: unlisted_parts(&files), ..Inventory::default() };
    outside_manifests::attach(&files, &own_paths, &commands, &mut inventory);
    binaries::attach(tree, &own_paths, &mut inventory);
    inventory.projects.extend(actions::project(&files, &own_paths));
    inventory.projects.extend(unsupported::projects(&files, &own_paths));
    inventory.gaps.extend(commands.gaps);
    inventory
}

/// False for an empty tree, and for one with neither code nor a manifest.
pub fn has_project(inventory: &Inventory) -> bool {
    !inventory.gaps.is_empty()
        || !inventory.unlisted.is_empty()
        || inventory.projects.iter().any(|project| project.ecosystem != Ecosystem::GitHubActions)
}

/// Whether [`close`] could add anything to this project.
pub fn needs_closing(project: &Project) -> bool {
    python::closure::needs_closing(project)
        || maven::needs_closing(project)
        || gradle::needs_closing(project)
}

/// Fills in, from published metadata, the dependencies that a project's files leave out. An
/// `Unlocked` gap remains only for what is still open.
pub fn close(project: &mut Project, tree: &Tree, releases: &dyn Releases) {
    if python::closure::needs_closing(project) {
        python::closure::close(project, tree, releases, None);
    } else if maven::needs_closing(project) {
        maven::close(project, tree, releases);
    } else if gradle::needs_closing(project) {
        gradle::close(project, tree, releases);
    }
}

/// A project for the source files that no manifest covers.
fn uncovered_source<'a>(
    ecosystem: Ecosystem,
    sources: impl Iterator<Item = &'a str>,
    projects: &[Project],
    launched: &[String],
) -> Option<Project> {
    let members = projects.iter().flat_map(|project| &project.members);
    let covered: HashSet<&str> = members.map(|member| member.dir.as_str()).collect();
    let mut uncovered: Vec<&str> =
        sources.filter(|path| !paths::ancestors(path).any(|dir| covered.contains(dir))).collect();
    let (first, last) = (*uncovered.first()?, *uncovered.last()?);
    let dir =
        paths::ancestors(paths::parent(first)).find(|dir| paths::below(dir, last).is_some())?;
    uncovered
        .retain(|path| !layout::is_development_path(path) || launched.iter().any(|it| it == path));

    let mut project = lock::project(ecosystem, dir);
    project.scope = lock::development_if(uncovered.is_empty());
    let subject = uncovered.first().unwrap_or(&first);
    project.gaps.push(gaps::undeclared_source(&project.ecosystem, subject, project.scope));
    Some(project)
}

/// Examples, fixtures and docs do not ship, unless they are launched or are all that there is.
fn demote_side_projects(projects: &mut [Project], launched: &[String]) {
    let dirs: HashSet<&str> = projects.iter().map(|project| project.dir.as_str()).collect();
    let is_aside = |dir: &str| {
        let enclosing = paths::ancestors(dir).skip(1).filter(|above| dirs.contains(above));
        layout::is_development_path(dir)
            || enclosing
                .filter_map(|above| paths::below(above, dir))
                .any(layout::is_development_project)
    };
    let is_launched = |dir: &str| launched.iter().any(|path| paths::below(dir, path).is_some());
    let aside: Vec<bool> = projects.iter().map(|project| is_aside(&project.dir)).collect();
    let any_ships =
        projects.iter().zip(&aside).any(|(p, aside)| !aside && p.scope == Scope::Production);
    for (project, aside) in projects.iter_mut().zip(aside) {
        if aside && any_ships && !is_launched(&project.dir) {
            scope::mark_development(project);
        }
    }
}

fn unlisted_parts(files: &Files) -> Vec<Gap> {
    let submodule = |path: &str| {
        let remedy = "scan a checkout that includes its submodules";
        Gap::new(
            GapKind::SourceUnavailable,
            path,
            "this submodule's files are not in the tree",
            remedy,
        )
    };
    let skipped =
        files.tree.skipped().iter().filter(|entry| !layout::is_installed_path(&entry.path));
    let mut gaps: Vec<Gap> = skipped
        .filter_map(|entry| match &entry.why {
            Skip::Symlink { .. } => {
                let (cause, remedy) =
                    ("it links out of the tree", "scan a tree that holds what it links to");
                let hides = !layout::is_development_path(&entry.path)
                    && files.tree.leads_to_outside_folder(&entry.path);
                hides.then(|| Gap::new(GapKind::SourceUnavailable, &entry.path, cause, remedy))
            }
            Skip::Submodule => Some(submodule(&entry.path)),
            Skip::Unreadable(cause) => {
                let cause = format!("it cannot be read: {cause}");
                Some(Gap::new(GapKind::UnreadableFile, &entry.path, cause, "check its permissions"))
            }
        })
        .collect();

    // In a folder, a submodule that was never fetched leaves no other trace.
    if let Ok(modules) = files.open(".gitmodules") {
        let known: HashSet<String> = gaps.iter().map(|gap| gap.subject.clone()).collect();
        let settings = modules.text.lines().filter_map(|line| line.split_once('='));
        let dirs = settings.filter(|(key, _)| key.trim() == "path");
        let dirs = dirs.filter_map(|(_, dir)| paths::join("", dir.trim().trim_matches('"')));
        let empty = dirs.filter(|dir| files.tree.files_in(dir).is_empty() && !known.contains(dir));
        gaps.extend(empty.map(|dir| submodule(&dir)));
    }
    gaps
}
