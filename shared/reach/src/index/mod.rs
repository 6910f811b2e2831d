//! One project of one tree: its files and those of its packages, each read once.

pub mod chain;
mod code;
mod lines;
pub(crate) mod pack;
mod prefetch;
mod shipped;
mod world;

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
use crate::copied::Copied;
use crate::downloads::{Downloads, Published};
use crate::graph::Graph;
use crate::language::Language;
use crate::shelf::Shelf;
use crate::spawned::{self, Spawner};
use crate::unresolved::Unresolved;

pub use code::Code;
pub use shipped::{Owners, is_shipped};
pub use world::{Selection, World};

/// The project's own code, or one copy of a package.
pub type UnitId = u32;
pub const PROJECT: UnitId = 0;

const GRAPHS_KEPT: usize = 64;

pub fn unit_for(copy: usize) -> UnitId {
    copy as UnitId + 1
}

/// A path in the tree for the project, else below the package's import root.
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
    pub shelf: Arc<Shelf>,
    /// For the installed packages.
    pub downloads: Downloads,
    pub language: &'static dyn Language,
    pub tree: Tree,
    pub project: Project,
    own: Arc<Code>,
    packages: Vec<OnceLock<Result<Arc<Code>, Gap>>>,
    /// By the packages and the shipped files.
    graphs: Memo<(BTreeSet<UnitId>, usize), Arc<Graph>>,
    /// The distinct lists of shipped files.
    lists: Mutex<IndexSet<world::Shipped>>,
    shipped: Memo<Owners, (usize, world::Shipped)>,
    bundles: OnceLock<Bundles>,
    copied: OnceLock<Copied>,
    spawners: OnceLock<Vec<Spawner>>,
    commands: OnceLock<(Commands, Vec<Launched>)>,
    /// For a copy, the packages that depend on it or import it.
    pub users: Memo<UnitId, Arc<BTreeSet<UnitId>>>,
    /// By the project's file.
    pub unresolved: Memo<Arc<str>, Vec<Unresolved>>,
}

impl Index {
    pub fn new(
        analyzer: &Analyzer,
        language: &'static dyn Language,
        tree: &Tree,
        project: &Project,
    ) -> Self {
        let shelf = analyzer.shelf.clone();
        let files: BTreeSet<String> = tree.files().iter().map(|file| file.path.clone()).collect();
        // A tree has no lasting name, so its top level stands for one; a clash only costs a parse.
        let tops: BTreeSet<&str> = files.iter().filter_map(|path| path.split('/').next()).collect();
        let identity =
            format!("{} {:?} {tops:?}", project.dir, project.members.first().map(|m| &m.name));
        let pack = pack::Pack::of_project(shelf.cache.clone(), &project.ecosystem, &identity);
        Self {
            own: Arc::new(Code::new(language, tree.clone(), (String::new(), files), pack)),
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
            downloads: analyzer.downloads.fresh(),
            language,
            shelf,
        }
    }

    pub fn installed(&self, unit: UnitId) -> &Installed {
        &self.project.copies[unit as usize - 1]
    }

    pub fn bundles(&self) -> &Bundles {
        self.bundles.get_or_init(|| match self.language.traits().runs_in_pages {
            true => source::parallel(|| Bundles::read(&self.tree, &self.project)),
            false => Bundles::default(),
        })
    }

    pub fn copied(&self) -> &Copied {
        let bundles = self.bundles();
        self.copied.get_or_init(|| source::parallel(|| Copied::read(&self.tree, bundles)))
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
            let code = self.shelf.code(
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
        Ok(self.shelf.code(self.language, &copy.package, &version, &tree, None))
    }

    pub fn import_names(&self, unit: UnitId) -> Vec<String> {
        let code = self.language.traits().flat_environment.then(|| self.code(unit).ok()).flatten();
        self.language.import_names(&self.installed(unit).package, code.map(|code| &**code))
    }

    /// Whether a later attempt might get source that this one could not.
    pub fn lacks_source(&self) -> bool {
        self.packages.iter().any(|code| matches!(code.get(), Some(Err(_))))
    }

    /// Gives equal lists one number, so that they are linked once.
    fn numbered(&self, list: world::Shipped) -> (usize, world::Shipped) {
        (
            self.lists.lock().unwrap_or_else(PoisonError::into_inner).insert_full(list.clone()).0,
            list,
        )
    }

    /// Links the selection, unless that has been done.
    pub fn graph(&self, world: &World) -> Arc<Graph> {
        self.graphs.get_or((world.selection().packages.clone(), world.shipped().0), || {
            let report =
                |what| self.shelf.report(format!("{what} the {} code", self.project.ecosystem));
            report("Downloading and parsing");
            let front_end = self.language.front_end();
            if front_end.is_some() {
                prefetch::lowered(world)
            } else {
                prefetch::imports(world)
            }
            let graph = self.shelf.linking(&self.tree, || {
                report("Building the call graph of");
                match front_end {
                    Some(front_end) => crate::program::link(world, front_end),
                    None => crate::link::link(world),
                }
            });
            let opened = self.packages.iter().filter_map(|code| code.get()?.as_ref().ok());
            opened.chain([&self.own]).for_each(|code| code.save_facts());
            Arc::new(graph)
        })
    }
}
