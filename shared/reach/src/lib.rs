//! Code facts, the linker, vulnerable-function discovery and path search.
//!
//! A `language` reduces each file to `facts`. The `index` holds those of a project and its packages,
//! `link` turns them into a `graph`, `targets` finds the functions with the flaw, and `search` the
//! path between. `question` puts these together.

mod copied;
mod facts;
mod graph;
mod index;
mod language;
mod link;
mod other_files;
mod question;
mod search;
mod shelf;
mod spawned;
mod started;
mod symlinks;
mod targets;
mod templates;
mod undeclared;

use std::sync::Arc;
use std::time::{Duration, Instant};

use domain::code::{Answer, CodeEvidence, Coverage, Reach, Targets};
use domain::evidence::Fix;
use domain::{Advisory, Gap, GapKind, Inventory, PackageId};
use source::published::Releases;
use source::{Cache, Memo, Tree};

use crate::index::Index;
use crate::shelf::Shelf;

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
    pub fn new(releases: Arc<dyn Releases>, cache: Arc<dyn Cache>) -> Self {
        Self {
            shelf: Arc::new(Shelf::new(releases, cache)),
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
        let project = &inventory.projects[copy.0];
        let Some(language) = language::of(&project.ecosystem) else {
            return not_analysed(&project.copies[copy.1].package);
        };
        let is_stale = |(index, made): &(Arc<Index>, Instant)| {
            index.project != *project || (made.elapsed() > RETRY_AFTER && index.lacks_source())
        };
        let open =
            || (Arc::new(Index::new(self.shelf.clone(), language, tree, project)), Instant::now());
        let (index, _) =
            self.indexes.refreshed((tree.fingerprint().to_owned(), copy.0), is_stale, open);
        on_deep_stack(|| question::answer(&index, inventory, copy.1, advisory, fix))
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
                .filter_map(|package| undeclared::find(&self.importers, tree, inventory, package))
                .collect()
        })
    }
}

fn on_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let thread =
            std::thread::Builder::new().stack_size(shelf::STACK_BYTES).spawn_scoped(scope, work);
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
            "review its use by hand",
        )],
        assumptions: Vec::new(),
    }
}

/// For patterns that are written in the source.
fn regex(pattern: &str) -> regex::Regex {
    regex::Regex::new(pattern).expect("a valid pattern")
}
