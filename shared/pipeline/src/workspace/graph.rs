//! Inventories that were completed from their packages' published metadata and files.

use std::sync::Arc;
use std::time::{Duration, Instant};

use domain::Inventory;
use domain::inventory::Project;
use packages::{embedded, installs};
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
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
    /// In those of the closed ones that have no lock file, ranges became versions.
    #[serde(default)]
    picks: bool,
}

#[derive(Serialize, Deserialize)]
struct Completion {
    closed: Vec<Project>,
    /// The second installs of those with no lock file.
    further: Vec<Project>,
    added: Inventory,
}

pub(super) struct Graphs {
    completed: Memo<Work, (Instant, Graph)>,
    /// Each project as it was closed, by its place and by whether versions were picked.
    closed: Memo<(usize, bool), (Instant, Vec<Project>)>,
    digests: Memo<GraphId, String>,
}

impl Default for Graphs {
    fn default() -> Self {
        Self { completed: Memo::new(KEPT), closed: Memo::new(usize::MAX), digests: Memo::new(KEPT) }
    }
}

impl Workspace {
    /// The inventory, with the `closed` projects completed where their files leave something open,
    /// and with the copies inside the packages of the `inspected` ones. With `picks`, an unlocked
    /// project stands for its installs.
    pub fn graph(
        &self,
        closed: impl Fn(&Project) -> bool,
        inspected: impl Fn(&Project) -> bool,
        picks: bool,
    ) -> Graph {
        let projects = &self.listed().projects;
        let places = |chosen: &dyn Fn(&Project) -> bool| {
            (0..projects.len()).filter(|it| chosen(&projects[*it])).collect()
        };
        let picks = picks && projects.iter().any(|it| installs::is_unlocked(it) && closed(it));
        let is_open =
            |it: &Project| packages::needs_closing(it) || (picks && installs::is_unlocked(it));
        let work = Work {
            picks,
            closed: places(&|it| is_open(it) && closed(it)),
            inspected: places(&|it| embedded::is_inspected(it) && inspected(it)),
        };
        self.completed(&work, FRESH_FOR)
    }

    pub fn graph_again(&self, id: &GraphId) -> Result<Arc<Inventory>, StageError> {
        let same = |graph: Graph| (graph.id == *id).then_some(graph.inventory);
        (self.graphs.completed.get(&id.work).and_then(|(_, graph)| same(graph)))
            .or_else(|| self.stored(id))
            .or_else(|| same(self.completed(&id.work, Duration::MAX)))
            .ok_or_else(|| {
                StageError::fatal("the dependencies changed during the assessment; ask again")
            })
    }

    /// Of the inventory that has this id. Unlike the id, it is the same in every checkout.
    pub fn inventory_digest(&self, id: &GraphId, inventory: &Inventory) -> String {
        let hash = || digest(&serde_json::to_vec(inventory).expect("its maps have text keys"));
        self.graphs.digests.get_or(id.clone(), hash)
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
            let (mut closed, mut further, mut inspected) =
                (Vec::new(), Vec::new(), work.inspected.clone());
            for &index in &work.closed {
                for (place, project) in
                    self.closed(index, work.picks, fresh_for).into_iter().enumerate()
                {
                    if place == 0 {
                        inventory.projects[index] = project.clone();
                        closed.push(project);
                    } else {
                        inspected.extend(
                            work.inspected.contains(&index).then_some(inventory.projects.len()),
                        );
                        inventory.projects.push(project.clone());
                        further.push(project);
                    }
                }
            }
            let added =
                embedded::inspect(&inventory, &inspected, self.tree(), &**releases, &**cache);
            let completion = Completion { closed, further, added };
            let json = serde_json::to_vec(&completion).unwrap_or_default();
            let id = self.graph_id(work, digest(&json));
            cache.put(&id.cache_key(), &json);
            inventory.extend(completion.added);
            (Instant::now(), Graph { id, inventory: Arc::new(inventory) })
        };
        self.graphs
            .completed
            .refreshed(work.clone(), |(made, _)| made.elapsed() > fresh_for, complete)
            .1
    }

    fn closed(&self, index: usize, picks: bool, fresh_for: Duration) -> Vec<Project> {
        let (project, releases) = (&self.listed().projects[index], &*self.services.releases);
        let picks = picks && installs::is_unlocked(project);
        let close = || {
            if picks {
                let day = self.last_change(&project.manifests);
                return installs::resolve(project, self.tree(), releases, &self.options.known, day);
            }
            let mut project = project.clone();
            packages::close(&mut project, self.tree(), releases);
            vec![project]
        };
        let is_stale = |(made, _): &(Instant, _)| made.elapsed() > fresh_for;
        self.graphs.closed.refreshed((index, picks), is_stale, || (Instant::now(), close())).1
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
        let Completion { closed, further, added } = serde_json::from_slice(&json).ok()?;
        let mut inventory = Inventory::clone(self.listed());
        for (&index, project) in id.work.closed.iter().zip(closed) {
            *inventory.projects.get_mut(index)? = project;
        }
        inventory.projects.extend(further);
        inventory.extend(added);
        Some(Arc::new(inventory))
    }
}

impl GraphId {
    fn cache_key(&self) -> String {
        format!("graphs/v3/{}", self.digest)
    }
}

fn digest(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}
