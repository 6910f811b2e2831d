//! Inventories that were completed from their packages' published metadata.

use std::sync::Arc;
use std::time::{Duration, Instant};

use domain::Inventory;
use domain::inventory::Project;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use source::Memo;

use super::Workspace;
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
    /// The projects that were completed.
    closed: Vec<usize>,
    /// Of those projects afterwards.
    digest: String,
}

pub(super) struct Graphs(Memo<Vec<usize>, (Instant, Graph)>);

impl Default for Graphs {
    fn default() -> Self {
        Self(Memo::new(KEPT))
    }
}

impl Workspace {
    /// The inventory, with the chosen projects completed where their files leave something open.
    pub fn graph(&self, chosen: impl Fn(&Project) -> bool) -> Graph {
        let projects = self.listed().projects.iter().enumerate();
        let open = projects.filter(|(_, p)| packages::needs_closing(p) && chosen(p));
        let open: Vec<usize> = open.map(|(index, _)| index).collect();
        self.closed(&open, FRESH_FOR)
    }

    pub fn graph_again(&self, id: &GraphId) -> Result<Arc<Inventory>, StageError> {
        let same = |graph: Graph| (graph.id == *id).then_some(graph.inventory);
        (self.graphs.0.get(&id.closed).and_then(|(_, graph)| same(graph)))
            .or_else(|| self.stored(id))
            .or_else(|| same(self.closed(&id.closed, Duration::MAX)))
            .ok_or_else(|| {
                StageError::fatal("the dependencies changed during the assessment; ask again")
            })
    }

    fn closed(&self, open: &[usize], fresh_for: Duration) -> Graph {
        if open.is_empty() {
            return Graph {
                id: self.graph_id(open, String::new()),
                inventory: self.listed().clone(),
            };
        }
        let close = || {
            let mut inventory = Inventory::clone(self.listed());
            for &index in open {
                packages::close(
                    &mut inventory.projects[index],
                    self.tree(),
                    &*self.services.releases,
                );
            }
            let closed: Vec<&Project> = open.iter().map(|&i| &inventory.projects[i]).collect();
            let json = serde_json::to_vec(&closed).unwrap_or_default();
            let id = self.graph_id(open, digest(&json));
            self.services.cache.put(&id.cache_key(), &json);
            (Instant::now(), Graph { id, inventory: Arc::new(inventory) })
        };
        self.graphs.0.refreshed(open.to_vec(), |(made, _)| made.elapsed() > fresh_for, close).1
    }

    fn graph_id(&self, closed: &[usize], digest: String) -> GraphId {
        GraphId { tree: self.tree().fingerprint().to_owned(), closed: closed.to_vec(), digest }
    }

    fn stored(&self, id: &GraphId) -> Option<Arc<Inventory>> {
        if id.closed.is_empty() || id.tree != self.tree().fingerprint() {
            return None;
        }
        let json =
            self.services.cache.get(&id.cache_key()).filter(|json| digest(json) == id.digest)?;
        let closed: Vec<Project> = serde_json::from_slice(&json).ok()?;
        let mut inventory = Inventory::clone(self.listed());
        for (&index, project) in id.closed.iter().zip(closed) {
            *inventory.projects.get_mut(index)? = project;
        }
        Some(Arc::new(inventory))
    }
}

impl GraphId {
    fn cache_key(&self) -> String {
        format!("graphs/v1/{}", self.digest)
    }
}

fn digest(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}
