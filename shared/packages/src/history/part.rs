//! One part of a release, stored compactly because a repository can have thousands.

use std::collections::HashSet;
use std::sync::Arc;

use domain::history::PastCopy;
use domain::inventory::{FileLine, Installed, Inventory, Origin, Project, Unlisted, Version};
use domain::{Ecosystem, Gap, GapKind, PackageId, Scope};
use source::git::{History, HistoryError, PastFile};
use source::{Tree, archives};

use super::Installs;
use crate::lock;
use crate::outside_manifests::copied::is_copied;

/// Every distinct copy, which all parts share.
pub type Copies = HashSet<Arc<CompactCopy>>;

#[derive(PartialEq, Eq, Hash)]
pub struct CompactCopy {
    package: PackageId,
    version: Version,
    scope: Scope,
    origin: Origin,
    file: String,
}

pub struct Part {
    /// A project with gaps keeps its graph, which decides whether the gaps matter. For any other
    /// project, the copies are moved to the compact list.
    projects: Vec<(Project, Vec<Arc<CompactCopy>>)>,
    unlisted: Vec<Unlisted>,
    /// The files that may be copies of packages, without their content.
    copied: Tree,
    unread: Option<Gap>,
}

impl Part {
    pub fn read(
        history: &History,
        ecosystem: &Ecosystem,
        files: &[PastFile],
        copies: &mut Copies,
    ) -> Self {
        let (mut contents, mut unread) = (Vec::new(), None);
        for file in files {
            let read = match archives::is_archive(&file.path) {
                true => Err(HistoryError("archives in past releases are not opened".to_owned())),
                false if is_copied(&file.path) => Ok(Vec::new()),
                false => history.read(file),
            };
            match read {
                Ok(bytes) => contents.push((&*file.path, bytes)),
                Err(HistoryError(cause)) => {
                    let remedy = "scan a checkout of that release";
                    unread.get_or_insert_with(|| {
                        Gap::new(GapKind::UnreadableFile, &*file.path, cause, remedy)
                    });
                }
            }
        }
        let copied = contents.iter().map(|(path, _)| (*path, "")).filter(|it| is_copied(it.0));
        let copied = Tree::from_files(copied);
        let Inventory { projects, unlisted, .. } = crate::read(&Tree::from_files(contents));
        // A copied third-party file does not count as source code without a manifest.
        let is_listing = |it: &Project| !it.gaps.iter().any(|gap| is_copied(&gap.gap.subject));
        let projects =
            projects.into_iter().filter(|it| it.ecosystem == *ecosystem && is_listing(it));
        let projects = projects.map(|project| shrink(project, copies)).collect();
        Self { projects, unlisted, copied, unread }
    }

    /// Whether one of its files says what is installed.
    pub fn has_manifest(&self) -> bool {
        let is_listing =
            |it: &Project| lock::file_of(it).is_none() || it.ecosystem == Ecosystem::GitHubActions;
        self.unread.is_some() || self.projects.iter().any(|(project, _)| is_listing(project))
    }

    pub fn find(&self, wanted: &[PackageId], installs: &mut Installs) {
        let is_wanted = |slim: &&Arc<CompactCopy>| {
            wanted.iter().any(|package| package.name().eq_ignore_ascii_case(slim.package.name()))
        };
        let projects = self.projects.iter().map(|(project, copies)| {
            let mut project = project.clone();
            project.copies.extend(copies.iter().filter(is_wanted).map(|slim| slim.installed()));
            project
        });
        let inventory = Inventory {
            projects: projects.collect(),
            unlisted: self.unlisted.clone(),
            ..Inventory::default()
        };
        let presence = crate::presence(&inventory, &self.copied, wanted);
        installs.copies.extend(presence.copies.into_iter().map(|copy| PastCopy {
            package: copy.package,
            version: copy.version,
            scope: copy.scope,
            file: copy.listed_at.into_iter().next().map(|at| at.file).unwrap_or_default(),
            locked: copy.locked,
            in_range: None,
        }));
        let shipped = presence.gaps.into_iter().find(|gap| gap.scope == Scope::Production);
        installs.gap =
            installs.gap.take().or_else(|| self.unread.clone()).or(shipped.map(|it| it.gap));
    }
}

fn shrink(mut project: Project, known: &mut Copies) -> (Project, Vec<Arc<CompactCopy>>) {
    project.gaps.retain(|gap| gap.scope == Scope::Production);
    if !project.gaps.is_empty() {
        return (project, Vec::new());
    }
    project.members.iter_mut().for_each(|member| member.dependencies = Vec::new());
    let share = |Installed { package, version, scope, origin, listed_at, .. }| {
        let file = listed_at.into_iter().next().map(|at| at.file).unwrap_or_default();
        let slim = Arc::new(CompactCopy { package, version, scope, origin, file });
        known.get(&slim).cloned().unwrap_or_else(|| {
            known.insert(slim.clone());
            slim
        })
    };
    let mut copies: Vec<_> = std::mem::take(&mut project.copies).into_iter().map(share).collect();
    copies.shrink_to_fit();
    (project, copies)
}

impl CompactCopy {
    fn installed(&self) -> Installed {
        let at = FileLine { file: self.file.clone(), line: None };
        let copy = lock::installed(self.package.clone(), self.version.clone(), at);
        Installed { scope: self.scope, origin: self.origin, ..copy }
    }
}
