//! Inventories that were completed from their packages' published metadata and files.

use std::sync::Arc;
use std::time::{Duration, Instant};

use domain::Inventory;
use domain::inventory::Project;
use packages::embedded;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use source::Memo;

use super::Workspace;
use crate::Services;
use crate::worker::StageError;

const KEPT: usize = 8;
/// After this, a download that failed is tried again, and a range may give a newer release.
const FRESH_FOR: Duration = Duration::from_mins(10);

#[derive(Clone)]
pub(crate) struct Graph {
    pub id: GraphId,
    pub inventory: Arc<Inventory>,
}

/// Downloads can end differently each time, so later stages ask for the very inventory that the
/// dependency scan saw.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct GraphId {
    /// With its archives, which another worker could fail to open.
    tree: String,
    #[serde(flatten)]
    work: Work,
    /// Of the [`Completion`].
    digest: String,
}

/// Projects, by their place in the inventory.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Work {
    /// Their dependencies were filled in.
    closed: Vec<usize>,
    /// Their packages were searched for copies of others.
    #[serde(default)]
    inspected: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
struct Completion {
    closed: Vec<Project>,
    added: Inventory,
}

pub(super) struct Graphs(Memo<Work, (Instant, Graph)>);

impl Default for Graphs {
    fn default() -> Self {
        Self(Memo::new(KEPT))
    }
}

impl Workspace {
    /// The inventory, with the `closed` projects completed where their files leave something open,
    /// and with the copies inside the packages of the `inspected` ones.
    pub fn graph(
        &self,
        closed: impl Fn(&Project) -> bool,
        inspected: impl Fn(&Project) -> bool,
    ) -> Graph {
        let projects = &self.listed().projects;
        let places = |chosen: &dyn Fn(&Project) -> bool| {
            (0..projects.len()).filter(|it| chosen(&projects[*it])).collect()
        };
        let work = Work {
            closed: places(&|it| packages::needs_closing(it) && closed(it)),
            inspected: places(&|it| embedded::is_inspected(it) && inspected(it)),
        };
        self.completed(&work, FRESH_FOR)
    }

    pub fn graph_again(&self, id: &GraphId) -> Result<Arc<Inventory>, StageError> {
        let same = |graph: Graph| (graph.id == *id).then_some(graph.inventory);
        (self.graphs.0.get(&id.work).and_then(|(_, graph)| same(graph)))
            .or_else(|| self.stored(id))
            .or_else(|| same(self.completed(&id.work, Duration::MAX)))
            .ok_or_else(|| {
                StageError::fatal("the dependencies changed during the assessment; ask again")
            })
    }

    fn completed(&self, work: &Work, fresh_for: Duration) -> Graph {
        if *work == Work::default() {
            return Graph {
                id: self.graph_id(work, String::new()),
                inventory: self.listed().clone(),
            };
        }
        let complete = || {
            let Services { releases, cache, .. } = &self.services;
            let mut inventory = Inventory::clone(self.listed());
            for &index in &work.closed {
                packages::close(&mut inventory.projects[index], self.tree(), &**releases);
            }
            let added =
                embedded::inspect(&inventory, &work.inspected, self.tree(), &**releases, &**cache);
            let closed =
                work.closed.iter().map(|&index| inventory.projects[index].clone()).collect();
            let completion = Completion { closed, added };
            let json = serde_json::to_vec(&completion).unwrap_or_default();
            let id = self.graph_id(work, digest(&json));
            cache.put(&id.cache_key(), &json);
            inventory.extend(completion.added);
            (Instant::now(), Graph { id, inventory: Arc::new(inventory) })
        };
        self.graphs.0.refreshed(work.clone(), |(made, _)| made.elapsed() > fresh_for, complete).1
    }

    fn graph_id(&self, work: &Work, digest: String) -> GraphId {
        GraphId { tree: self.tree().fingerprint().to_owned(), work: work.clone(), digest }
    }

    fn stored(&self, id: &GraphId) -> Option<Arc<Inventory>> {
        if id.work == Work::default() || id.tree != self.tree().fingerprint() {
            return None;
        }
        let json =
            self.services.cache.get(&id.cache_key()).filter(|json| digest(json) == id.digest)?;
        let Completion { closed, added } = serde_json::from_slice(&json).ok()?;
        let mut inventory = Inventory::clone(self.listed());
        for (&index, project) in id.work.closed.iter().zip(closed) {
            *inventory.projects.get_mut(index)? = project;
        }
        inventory.extend(added);
        Some(Arc::new(inventory))
    }
}

impl GraphId {
    fn cache_key(&self) -> String {
        format!("graphs/v2/{}", self.digest)
    }
}

fn digest(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}
