//! One snapshot of the analysed source, with everything read from it. All calls here block.

mod completion;
mod open;
mod options;

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use domain::archive::Archive;
use domain::evidence::{Snapshot, SnapshotOrigin};
use domain::{Gap, GapKind, Inventory};
use packages::history::HistoryCache;
use source::Tree;
use source::archives::{self, Expanded};
use source::git::History;

use crate::Services;

pub(crate) use completion::CompletionId;
pub(crate) use open::CodebaseCache;

/// Shared by all jobs on the same snapshot.
pub(crate) struct Codebase {
    pub snapshot: Snapshot,
    services: Services,
    unexpanded: Tree,
    options: options::Options,
    expanded: OnceLock<Expanded>,
    listed: OnceLock<Arc<Inventory>>,
    completions: completion::CompletionCache,
    history_cache: Mutex<HistoryCache>,
    indexed: OnceLock<()>,
}

impl Codebase {
    fn new(
        services: Services,
        snapshot: Snapshot,
        unexpanded: Tree,
        options: options::Options,
    ) -> Self {
        let (expanded, listed, completions, history_cache, indexed) = Default::default();
        Self {
            snapshot,
            services,
            unexpanded,
            options,
            expanded,
            listed,
            completions,
            history_cache,
            indexed,
        }
    }

    /// The tree, including the files inside its archives.
    pub fn tree(&self) -> &Tree {
        &self.expanded().tree
    }

    pub fn archives(&self) -> &[Archive] {
        &self.expanded().archives
    }

    /// Runs a search. The first search of a snapshot holds a lock across workers while it fills the
    /// cache, so that the other workers need not parse the same files.
    pub fn search<T>(&self, search: impl FnOnce() -> T) -> T {
        let (cache, key) = (&self.services.cache, format!("indexed/{}", self.snapshot.fingerprint));
        let lock = self.indexed.set(()).ok().and_then(|()| cache.lock(&key));
        let lock = lock.filter(|_| cache.get(&key).is_none());
        let found = search();
        if lock.is_some() {
            cache.put(&key, &[]);
        }
        found
    }

    /// The inventory from the tree's own files. It needs no download, so it is the same on every
    /// worker.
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

    /// A gap if the tree has neither code nor a manifest.
    pub fn no_project_gap(&self) -> Option<Gap> {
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

    pub fn history_cache(&self) -> MutexGuard<'_, HistoryCache> {
        self.history_cache.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn expanded(&self) -> &Expanded {
        self.expanded.get_or_init(|| {
            let Services { archive_limits, cache, .. } = &self.services;
            let rank = packages::packaged::rank(&self.unexpanded);
            archives::expand(&self.unexpanded, archive_limits, &**cache, rank)
        })
    }
}
