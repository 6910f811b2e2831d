//! The index of one project: its files, those of its packages and its call graphs, each computed
//! once.

mod code;
pub mod dependants;
pub(crate) mod facts_cache;
mod lines;
mod prefetch;
mod shipped;
mod view;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use domain::inventory::{Installed, Origin, Project, Version};
use domain::{Gap, GapKind};
use indexmap::IndexSet;
use packages::commands::{Commands, Launched};
use source::published::{Release, VersionRequest};
use source::{Memo, Tree};

use crate::Analyzer;
use crate::bundles::Bundles;
use crate::copied_assets::CopiedAssets;
use crate::downloads::{Downloads, Published};
use crate::graph::Graph;
use crate::language::Language;
use crate::shared_caches::SharedCaches;
use crate::spawned::{self, Spawner};
use crate::unresolved::Unresolved;

pub use code::Code;
pub use shipped::{Owners, is_shipped};
pub use view::{ProjectView, Selection};

/// The project's own code, or one copy of a package.
pub type UnitId = u32;
pub const PROJECT: UnitId = 0;

const GRAPHS_KEPT: usize = 64;

pub fn unit_for(copy: usize) -> UnitId {
    copy as UnitId + 1
}

/// A file of a unit. The path starts at the tree's root for the project, and at the import root for
/// a package.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileRef {
    pub unit: UnitId,
    pub path: Arc<str>,
}

impl FileRef {
    pub fn new(unit: UnitId, path: &str) -> Self {
        Self { unit, path: path.into() }
    }
}

pub struct Index {
    pub shared: Arc<SharedCaches>,
    /// Downloads the installed packages.
    pub downloads: Downloads,
    pub language: &'static dyn Language,
    pub tree: Tree,
    pub project: Project,
    own: Arc<Code>,
    packages: Vec<OnceLock<Result<Arc<Code>, Gap>>>,
    /// The call graphs, by the selected packages and the id of the list of shipped files.
    graphs: Memo<(BTreeSet<UnitId>, usize), Arc<Graph>>,
    /// The distinct lists of shipped files. A list's position is its id.
    lists: Mutex<IndexSet<view::Shipped>>,
    shipped: Memo<Owners, (usize, view::Shipped)>,
    bundles: OnceLock<Bundles>,
    copied: OnceLock<CopiedAssets>,
    spawners: OnceLock<Vec<Spawner>>,
    commands: OnceLock<(Commands, Vec<Launched>)>,
    /// For a copy, the packages that depend on it or import it.
    pub users: Memo<UnitId, Arc<BTreeSet<UnitId>>>,
    /// The unresolved imports of each project file.
    pub unresolved: Memo<Arc<str>, Vec<Unresolved>>,
}

impl Index {
    pub fn new(
        analyzer: &Analyzer,
        language: &'static dyn Language,
        tree: &Tree,
        project: &Project,
    ) -> Self {
        let shared = analyzer.shared.clone();
        let files: BTreeSet<String> = tree.files().iter().map(|file| file.path.clone()).collect();
        // A tree has no stable name, so its top-level entries identify it. A collision only costs a
        // parse.
        let tops: BTreeSet<&str> = files.iter().filter_map(|path| path.split('/').next()).collect();
        let identity =
            format!("{} {:?} {tops:?}", project.dir, project.members.first().map(|m| &m.name));
        let facts_cache = facts_cache::FactsCache::of_project(
            shared.cache.clone(),
            &project.ecosystem,
            &identity,
        );
        Self {
            own: Arc::new(Code::new(language, tree.clone(), (String::new(), files), facts_cache)),
            packages: project.copies.iter().map(|_| OnceLock::new()).collect(),
            graphs: Memo::new(GRAPHS_KEPT),
            lists: Mutex::default(),
            shipped: Memo::new(GRAPHS_KEPT),
            bundles: OnceLock::new(),
            copied: OnceLock::new(),
            spawners: OnceLock::new(),
            commands: OnceLock::new(),
            users: Memo::new(usize::MAX),
            unresolved: Memo::new(usize::MAX),
            tree: tree.clone(),
            project: project.clone(),
            downloads: analyzer.downloads.with_empty_log(),
            language,
            shared,
        }
    }

    pub fn installed(&self, unit: UnitId) -> &Installed {
        &self.project.copies[unit as usize - 1]
    }

    pub fn bundles(&self) -> &Bundles {
        self.bundles.get_or_init(|| match self.language.traits().runs_in_browser {
            true => source::parallel(|| Bundles::read(&self.tree, &self.project)),
            false => Bundles::default(),
        })
    }

    pub fn copied(&self) -> &CopiedAssets {
        let bundles = self.bundles();
        self.copied.get_or_init(|| source::parallel(|| CopiedAssets::read(&self.tree, bundles)))
    }

    pub fn spawners(&self) -> &[Spawner] {
        self.spawners.get_or_init(|| source::parallel(|| spawned::read(&self.tree)))
    }

    /// The tree's commands, and what they start.
    pub fn commands(&self) -> &(Commands, Vec<Launched>) {
        self.commands.get_or_init(|| {
            let commands = source::parallel(|| Commands::of(&self.tree));
            let launched = commands.launched(&self.tree);
            (commands, launched)
        })
    }

    /// A unit's files: from the tree, else downloaded.
    pub fn code(&self, unit: UnitId) -> Result<&Arc<Code>, &Gap> {
        match unit {
            PROJECT => Ok(&self.own),
            _ => self.packages[unit as usize - 1]
                .get_or_init(|| self.open(self.installed(unit)))
                .as_ref(),
        }
    }

    fn open(&self, copy: &Installed) -> Result<Arc<Code>, Gap> {
        if !self.language.reads_packages() {
            let cause =
                format!("the code of {} packages is not analysed", copy.package.ecosystem());
            return Err(Gap::new(
                GapKind::AnalysisLimit,
                copy.label(),
                cause,
                "check whether the project, or a package that it uses, calls a function that the advisory names",
            ));
        }
        if let Some(at) = &copy.files_at {
            let code = self.shared.code(
                self.language,
                &copy.package,
                &copy.version.to_string(),
                &self.tree,
                Some(at),
            );
            if code.shipped_sources().next().is_some() {
                return Ok(code);
            }
        }
        let missing = |cause: &str, remedy: &str| {
            let cause = format!("its source is not at hand: {cause}");
            Gap::new(GapKind::MissingPackageSource, copy.label(), cause, remedy)
        };
        if copy.origin != Origin::Registry {
            return Err(missing(
                "it does not come from a registry",
                "install the dependencies into the tree",
            ));
        }
        let want = match &copy.version {
            Version::Resolved(version) => {
                VersionRequest::Exact { version: version.clone(), hashes: copy.hashes.clone() }
            }
            Version::Unresolved { declared, .. } => {
                VersionRequest::Newest { range: declared.clone() }
            }
        };
        let (package, classifier) = (copy.package.clone(), copy.classifier.clone());
        let release = self.downloads.installed(Published { package, want, classifier });
        let Release { version, tree } =
            release.map_err(|error| missing(&error.cause, &error.remedy))?;
        Ok(self.shared.code(self.language, &copy.package, &version, &tree, None))
    }

    pub fn import_names(&self, unit: UnitId) -> Vec<String> {
        let code =
            self.language.traits().has_global_namespace.then(|| self.code(unit).ok()).flatten();
        self.language.import_names(&self.installed(unit).package, code.map(|code| &**code))
    }

    /// Whether a later attempt might get source that this one could not.
    pub fn lacks_source(&self) -> bool {
        self.packages.iter().any(|code| matches!(code.get(), Some(Err(_))))
    }

    /// Assigns equal lists the same id, so that they share a call graph.
    fn numbered(&self, list: view::Shipped) -> (usize, view::Shipped) {
        (
            self.lists.lock().unwrap_or_else(PoisonError::into_inner).insert_full(list.clone()).0,
            list,
        )
    }

    /// The view's call graph, built on first use.
    pub fn graph(&self, view: &ProjectView) -> Arc<Graph> {
        self.graphs.get_or((view.selection().packages.clone(), view.shipped().0), || {
            let report =
                |what| self.shared.report(format!("{what} the {} code", self.project.ecosystem));
            report("Downloading and parsing");
            let front_end = self.language.front_end();
            if front_end.is_some() {
                prefetch::lowered(view)
            } else {
                prefetch::imports(view)
            }
            let graph = self.shared.linking(&self.tree, || {
                report("Building the call graph of");
                match front_end {
                    Some(front_end) => crate::program::link(view, front_end),
                    None => crate::link::link(view),
                }
            });
            let opened = self.packages.iter().filter_map(|code| code.get()?.as_ref().ok());
            opened.chain([&self.own]).for_each(|code| code.save_facts());
            Arc::new(graph)
        })
    }
}
