//! What an installer would choose for a project with no lock file: when its manifest last changed,
//! and today.

mod installer;
mod nested;

use domain::inventory::{Pick, Project};
use domain::{Ecosystem, GapKind, Scope};
use source::Tree;
use source::published::Releases;

pub use self::installer::KnownVersions;
pub(crate) use self::installer::{Installer, in_parallel};
use crate::files::Files;
use crate::{lock, npm, python};

pub fn is_unlocked(project: &Project) -> bool {
    matches!(project.ecosystem, Ecosystem::Npm | Ecosystem::PyPI | Ecosystem::CratesIo)
        && project.scope == Scope::Production
        && project.lock_files.is_empty()
        && lock::file_of(project).is_none()
        && project.copies.iter().any(|it| it.dependencies.is_none())
        && project.gaps.iter().any(|it| it.gap.kind == GapKind::Unlocked)
}

/// The project as each install resolves it, the earlier first; only one if both agree. `day` is the
/// date of the manifests' last commit.
pub fn resolve(
    project: &Project,
    tree: &Tree,
    releases: &dyn Releases,
    known: &KnownVersions,
    day: Option<String>,
) -> Vec<Project> {
    let (files, mut known) = (Files::new(tree), known.clone());
    if project.ecosystem == Ecosystem::Npm {
        known.extend(npm::node_modules::installed(&files));
    }
    let install = |installer: &Installer, pick| {
        let mut installed = project.clone();
        match project.ecosystem {
            Ecosystem::PyPI => {
                python::closure::close(&mut installed, tree, releases, Some(installer))
            }
            _ => nested::resolve(&mut installed, &files, installer),
        }
        if project.ecosystem == Ecosystem::Npm {
            npm::node_modules::attach(&files, std::slice::from_mut(&mut installed));
        }
        Project { pick: installer.has_chosen().then_some(pick), ..installed }
    };
    let today = install(&Installer::today(releases, &known), Pick::Today);
    if today.pick.is_none() {
        return vec![today];
    }
    let installer = Installer::earlier(releases, &known, project, day.clone());
    let earlier = install(&installer, Pick::Earlier(day));
    match earlier.copies == today.copies {
        true => vec![Project { pick: Some(Pick::Both), ..today }],
        false => vec![earlier, today],
    }
}
