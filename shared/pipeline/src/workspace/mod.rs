//! One snapshot of the source, with what has been read from it. All calls here block.

mod graph;
mod open;
mod options;

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use domain::archive::Archive;
use domain::evidence::{Snapshot, SnapshotOrigin};
use domain::{Gap, GapKind, Inventory};
use packages::history::Past;
use source::Tree;
use source::archives::{self, Expanded};
use source::git::History;

use crate::Services;

pub(crate) use graph::GraphId;
pub(crate) use open::Workspaces;

/// Shared by all jobs on the same snapshot.
pub(crate) struct Workspace {
    pub snapshot: Snapshot,
    services: Services,
    packed: Tree,
    options: options::Options,
    expanded: OnceLock<Expanded>,
    listed: OnceLock<Arc<Inventory>>,
    graphs: graph::Graphs,
    past: Mutex<Past>,
    indexed: OnceLock<()>,
}

impl Workspace {
    fn new(
        services: Services,
        snapshot: Snapshot,
        packed: Tree,
        options: options::Options,
    ) -> Self {
        let (expanded, listed, graphs, past, indexed) = Default::default();
        Self { snapshot, services, packed, options, expanded, listed, graphs, past, indexed }
    }

    /// With the files of its archives.
    pub fn tree(&self) -> &Tree {
        &self.expanded().tree
    }

    pub fn archives(&self) -> &[Archive] {
        &self.expanded().archives
    }

    /// Of all workers' first searches of this snapshot, one goes ahead and fills the cache. The
    /// others wait for it, and then have nothing to parse.
    pub fn search<T>(&self, search: impl FnOnce() -> T) -> T {
        let (cache, key) = (&self.services.cache, format!("indexed/{}", self.snapshot.fingerprint));
        let turn = self.indexed.set(()).ok().and_then(|()| cache.turn(&key));
        let turn = turn.filter(|_| cache.get(&key).is_none());
        let found = search();
        if turn.is_some() {
            cache.put(&key, &[]);
        }
        found
    }

    /// What the tree's own files list. It takes no download, so every worker reads the same.
    pub fn listed(&self) -> &Arc<Inventory> {
        self.listed.get_or_init(|| {
            let mut inventory = packages::read(self.tree());
            packages::packaged::note_gaps(&mut inventory, self.archives());
            self.options
                .go_version
                .iter()
                .for_each(|it| packages::set_go_version(&mut inventory, it));
            Arc::new(inventory)
        })
    }

    /// A tree with no project in it answers nothing.
    pub fn lack_of_project(&self) -> Option<Gap> {
        let cause = "no project here: it holds neither code nor a manifest";
        let remedy = "give the folder that holds the project";
        let gap = || {
            Gap::new(GapKind::SourceUnavailable, self.snapshot.origin.to_string(), cause, remedy)
        };
        (!packages::has_project(self.listed())).then(gap)
    }

    /// The day of the last commit to one of these files.
    fn last_change(&self, paths: &[String]) -> Option<String> {
        let (history, commit) = match (&self.snapshot.origin, &self.options.remote) {
            (SnapshotOrigin::Folder(path), _) => (History::of_folder(path), None),
            (SnapshotOrigin::Commit { commit, .. }, remote) => {
                (self.services.mirrors.history(remote.as_ref()?), Some(commit))
            }
        };
        let time = jiff::Timestamp::from_second(history.ok()?.last_change(commit, paths)?).ok()?;
        Some(time.strftime("%F").to_string())
    }

    pub fn past(&self) -> MutexGuard<'_, Past> {
        self.past.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn expanded(&self) -> &Expanded {
        self.expanded.get_or_init(|| {
            let Services { archive_limits, cache, .. } = &self.services;
            let rank = packages::packaged::rank(&self.packed);
            archives::expand(&self.packed, archive_limits, &**cache, rank)
        })
    }
}
