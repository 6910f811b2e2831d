//! Code facts, the linker and the search for a path to a flaw.
//!
//! A `language` reduces each file to `facts`. The `index` holds those of a project and its packages,
//! `link` turns them into a `graph`, `flaw` finds the nodes with the flaw, and `search` the
//! path between. `question` puts these together.

mod bundles;
mod copied;
mod facts;
mod flaw;
mod gaps;
mod graph;
mod index;
mod injected;
mod language;
mod link;
mod other_files;
mod program;
mod question;
mod search;
mod shelf;
mod sites;
mod spawned;
mod started;
mod symlinks;
mod templates;
mod undeclared;
mod unresolved;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use domain::code::{Answer, CodeEvidence, Coverage, Reach, Targets};
use domain::evidence::Fix;
use domain::inventory::{Embedded, Project};
use domain::{Advisory, Ecosystem, Gap, GapKind, Inventory, PackageId, Scope};
use indexmap::IndexSet;
use source::git::fixes::Commits;
use source::published::Releases;
use source::{Cache, Memo, Tree};

use crate::index::{FileRef, Index, Owners, PROJECT, Selection, World};
use crate::language::Missing;
use crate::question::Question;
use crate::shelf::Shelf;
use crate::unresolved::Unresolved;

const INDEXES_KEPT: usize = 16;
/// How long a failed download stands before the project is read afresh.
const RETRY_AFTER: Duration = Duration::from_secs(300);

/// Answers questions about code. Its calls block, and may come from many threads.
pub struct Analyzer {
    shelf: Arc<Shelf>,
    /// By the tree's fingerprint and the project's place in the inventory.
    indexes: Memo<(String, usize), (Arc<Index>, Instant)>,
    importers: undeclared::Known,
}

impl Analyzer {
    pub fn new(
        releases: Arc<dyn Releases>,
        commits: Arc<dyn Commits>,
        cache: Arc<dyn Cache>,
    ) -> Self {
        Self {
            shelf: Arc::new(Shelf::new(releases, commits, cache)),
            indexes: Memo::new(INDEXES_KEPT),
            importers: Memo::new(INDEXES_KEPT),
        }
    }

    /// Whether shipped code can reach the flaw in one installed copy.
    pub fn analyze(
        &self,
        tree: &Tree,
        inventory: &Inventory,
        copy: (usize, usize),
        advisory: &Advisory,
        fix: &Fix,
    ) -> CodeEvidence {
        let Some(index) = self.index(tree, inventory, copy.0) else {
            return not_analysed(&inventory.installed(copy).package);
        };
        on_deep_stack(|| Question::new(&index, inventory, copy.1, advisory).answer(fix))
    }

    /// Whether shipped code can run a copy that lies inside another package.
    pub fn analyze_embedded(
        &self,
        tree: &Tree,
        inventory: &Inventory,
        embedded: &Embedded,
        advisory: &Advisory,
    ) -> CodeEvidence {
        let (project, host) = embedded.host;
        let Some(index) = self.index(tree, inventory, project) else {
            return not_analysed(&embedded.package);
        };
        on_deep_stack(|| Question::new(&index, inventory, host, advisory).answer_for(embedded))
    }

    /// The shipped imports of packages that no manifest lists, in the projects of these ecosystems.
    pub fn unlisted_imports(
        &self,
        tree: &Tree,
        inventory: &Inventory,
        is_wanted: impl Fn(&Ecosystem) -> bool,
    ) -> Vec<Gap> {
        // Compilers refuse such an import, and a project with no manifest has its own gap.
        let counts = |(_, project): &(usize, &Project)| {
            matches!(project.ecosystem, Ecosystem::Npm | Ecosystem::PyPI)
                && is_wanted(&project.ecosystem)
                && project.scope == Scope::Production
                && (tree.contains(&project.dir) || !tree.files_in(&project.dir).is_empty())
                && !(project.manifests.is_empty() && project.copies.is_empty())
        };
        let mut gaps = IndexSet::new();
        for (place, project) in inventory.projects.iter().enumerate().filter(counts) {
            let Some(index) = self.index(tree, inventory, place) else { continue };
            let owners = Owners::of_project(inventory, project);
            let world = World::new(&index, Selection { packages: BTreeSet::new(), owners });
            let imports = on_deep_stack(|| {
                let files = world.shipped_files().iter().map(|path| FileRef::new(PROJECT, path));
                unresolved::among(&index, inventory, &world, &files.collect::<Vec<_>>())
            });
            index.save_own_facts();
            let unlisted = imports.iter().filter(|it| matches!(it.missing, Missing::Package(_)));
            gaps.extend(unlisted.filter(|it| !it.is_optional).map(Unresolved::gap));
        }
        gaps.into_iter().collect()
    }

    /// None for a language that is not analysed.
    fn index(&self, tree: &Tree, inventory: &Inventory, place: usize) -> Option<Arc<Index>> {
        let project = &inventory.projects[place];
        let language = language::of(&project.ecosystem)?;
        let is_stale = |(index, made): &(Arc<Index>, Instant)| {
            index.project != *project || (made.elapsed() > RETRY_AFTER && index.lacks_source())
        };
        let open =
            || (Arc::new(Index::new(self.shelf.clone(), language, tree, project)), Instant::now());
        Some(self.indexes.refreshed((tree.fingerprint().to_owned(), place), is_stale, open).0)
    }

    /// Signs that shipped code uses one of the packages where no manifest lists it.
    pub fn undeclared(
        &self,
        tree: &Tree,
        inventory: &Inventory,
        packages: &[PackageId],
    ) -> Vec<Gap> {
        on_deep_stack(|| {
            packages
                .iter()
                .flat_map(|package| undeclared::find(&self.importers, tree, inventory, package))
                .collect()
        })
    }
}

fn on_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let thread =
            std::thread::Builder::new().stack_size(source::STACK_BYTES).spawn_scoped(scope, work);
        thread
            .expect("a thread can be started")
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn not_analysed(package: &PackageId) -> CodeEvidence {
    let cause = format!("code that uses {} packages is not analysed", package.ecosystem());
    CodeEvidence {
        imported: Answer::Unknown,
        targets: Targets::WholePackage { why: "its code was not read".to_owned() },
        reach: Reach::NoPath,
        coverage: Coverage::default(),
        gaps: vec![Gap::new(
            GapKind::AnalysisLimit,
            package.name(),
            cause,
            "check whether the project calls a function that the advisory names",
        )],
        assumptions: Vec::new(),
        call_sites: Vec::new(),
        flaw: Default::default(),
    }
}

/// For patterns that are written in the source.
fn regex(pattern: &str) -> regex::Regex {
    regex::Regex::new(pattern).expect("a valid pattern")
}
