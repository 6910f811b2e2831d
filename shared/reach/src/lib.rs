//! Code facts, the linker and the search for a path to a flaw.
//!
//! A `language` reduces each file to `facts`. The `index` holds those of a project and its packages,
//! `link` turns them into a `graph`, `flaw` finds the nodes with the flaw, and `search` the
//! path between. `question` puts these together.

mod bundles;
mod cached;
mod copied;
mod downloads;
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
mod tooling;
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

use crate::downloads::Downloads;
use crate::index::{FileRef, Index, Owners, PROJECT, Selection, World};
use crate::language::Missing;
use crate::question::Question;
use crate::shelf::Shelf;
use crate::unresolved::Unresolved;

const INDEXES_KEPT: usize = 16;
/// How long a failed download stands before the project is read afresh.
const RETRY_AFTER: Duration = Duration::from_secs(300);

/// Answers questions about code. Its calls block, and may come from many threads.
#[derive(Clone)]
pub struct Analyzer {
    shelf: Arc<Shelf>,
    downloads: Arc<Downloads>,
    indexes: Arc<Indexes>,
    importers: Arc<undeclared::Known>,
}

/// By the tree's fingerprint and the project's place in the inventory.
type Indexes = Memo<(String, usize), (Arc<Index>, Instant)>;

impl Analyzer {
    pub fn new(
        releases: Arc<dyn Releases>,
        commits: Arc<dyn Commits>,
        cache: Arc<dyn Cache>,
    ) -> Self {
        Self {
            shelf: Arc::new(Shelf::new(cache)),
            downloads: Arc::new(Downloads::new(releases, commits)),
            indexes: Memo::new(INDEXES_KEPT).into(),
            importers: Memo::new(INDEXES_KEPT).into(),
        }
    }

    /// The first listener hears of each long piece of work as it starts.
    pub fn report_to(&self, listener: impl Fn(String) + Send + Sync + 'static) {
        self.shelf.listener.get_or_init(|| Box::new(listener));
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
        let answer = |index: &Index| {
            Question::new(index, inventory, copy.1, advisory).answer(fix, &self.downloads)
        };
        (self.with_index(tree, inventory, copy.0, answer))
            .unwrap_or_else(|| not_analysed(&inventory.installed(copy).package))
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
        let answer =
            |index: &Index| Question::new(index, inventory, host, advisory).answer_for(embedded);
        (self.with_index(tree, inventory, project, answer))
            .unwrap_or_else(|| not_analysed(&embedded.package))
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
            let imports = self.with_index(tree, inventory, place, |index| {
                let owners = Owners::of_project(inventory, project);
                let world = World::new(index, Selection { packages: BTreeSet::new(), owners });
                let files = world.shipped_files().iter().map(|path| FileRef::new(PROJECT, path));
                unresolved::among(index, inventory, &world, &files.collect::<Vec<_>>())
            });
            let imports = imports.unwrap_or_default();
            let unlisted = imports.iter().filter(|it| matches!(it.missing, Missing::Package(_)));
            gaps.extend(unlisted.filter(|it| !it.is_optional).map(Unresolved::gap));
        }
        gaps.into_iter().collect()
    }

    /// None for a language that is not analysed.
    fn with_index<T: Send>(
        &self,
        tree: &Tree,
        inventory: &Inventory,
        place: usize,
        work: impl FnOnce(&Index) -> T + Send,
    ) -> Option<T> {
        let project = &inventory.projects[place];
        let language = language::of(&project.ecosystem)?;
        let is_stale = |(index, made): &(Arc<Index>, Instant)| {
            index.project != *project || (made.elapsed() > RETRY_AFTER && index.lacks_source())
        };
        let open = || (Arc::new(Index::new(self, language, tree, project)), Instant::now());
        let (index, _) =
            self.indexes.refreshed((tree.fingerprint().to_owned(), place), is_stale, open);
        let result = on_deep_stack(|| work(&index));
        // An earlier question may have made the requests that this one rests on.
        self.downloads.log().extend(index.downloads.log().iter().cloned());
        Some(result)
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
        call_sites: Default::default(),
        flaw: Default::default(),
    }
}

/// For patterns that are written in the source.
fn regex(pattern: &str) -> regex::Regex {
    regex::Regex::new(pattern).expect("a valid pattern")
}
