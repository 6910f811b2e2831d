//! Completes an inventory with what only the packages' published metadata and files show.

use std::sync::Arc;
use std::time::{Duration, Instant};

use domain::Inventory;
use domain::inventory::Project;
use packages::{embedded, installs};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use source::Memo;

use super::Codebase;
use crate::Services;
use crate::worker::StageError;

const KEPT: usize = 8;
/// After this, a download that failed is tried again, and a range may give a newer release.
const FRESH_FOR: Duration = Duration::from_mins(10);

#[derive(Clone)]
pub(crate) struct CompletedInventory {
    pub id: CompletionId,
    pub inventory: Arc<Inventory>,
}

/// Identifies one completed inventory. Downloads can give different results each time, so later
/// stages use this id to get exactly the inventory that `scan_dependencies` saw.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct CompletionId {
    /// The fingerprint of the tree including its archives, which another worker could fail to open.
    tree: String,
    #[serde(flatten)]
    plan: Plan,
    /// The digest of the [`Completion`].
    digest: String,
}

/// Which projects to complete, by their index in the inventory.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Plan {
    /// Projects whose transitive dependencies are filled in.
    closed: Vec<usize>,
    /// Projects whose packages are searched for embedded copies.
    #[serde(default)]
    inspected: Vec<usize>,
    /// Whether ranges are resolved to versions in the `closed` projects that have no lock file.
    #[serde(default)]
    picks: bool,
}

#[derive(Serialize, Deserialize)]
struct Completion {
    closed: Vec<Project>,
    /// For projects without a lock file, today's install if it differs from the earlier one.
    further: Vec<Project>,
    added: Inventory,
}

pub(super) struct CompletionCache {
    completed: Memo<Plan, (Instant, CompletedInventory)>,
    /// Each completed project, by its index and by whether ranges were resolved.
    closed: Memo<(usize, bool), (Instant, Vec<Project>)>,
    digests: Memo<CompletionId, String>,
}

impl Default for CompletionCache {
    fn default() -> Self {
        Self { completed: Memo::new(KEPT), closed: Memo::new(usize::MAX), digests: Memo::new(KEPT) }
    }
}

impl Codebase {
    /// The inventory with the missing dependencies of the `closed` projects, and the copies
    /// embedded in the packages of the `inspected` ones. With `picks`, a project without a lock
    /// file is replaced by the installs that a package manager would produce.
    pub fn complete(
        &self,
        closed: impl Fn(&Project) -> bool,
        inspected: impl Fn(&Project) -> bool,
        picks: bool,
    ) -> CompletedInventory {
        let projects = &self.listed().projects;
        let indexes = |chosen: &dyn Fn(&Project) -> bool| {
            (0..projects.len()).filter(|it| chosen(&projects[*it])).collect()
        };
        let picks = picks && projects.iter().any(|it| installs::is_unlocked(it) && closed(it));
        let is_open =
            |it: &Project| packages::needs_closing(it) || (picks && installs::is_unlocked(it));
        let plan = Plan {
            picks,
            closed: indexes(&|it| is_open(it) && closed(it)),
            inspected: indexes(&|it| embedded::is_inspected(it) && inspected(it)),
        };
        self.completed(&plan, FRESH_FOR)
    }

    pub fn restore_inventory(&self, id: &CompletionId) -> Result<Arc<Inventory>, StageError> {
        let same = |graph: CompletedInventory| (graph.id == *id).then_some(graph.inventory);
        (self.completions.completed.get(&id.plan).and_then(|(_, graph)| same(graph)))
            .or_else(|| self.stored(id))
            .or_else(|| same(self.completed(&id.plan, Duration::MAX)))
            .ok_or_else(|| {
                StageError::fatal("the dependencies changed during the assessment; ask again")
            })
    }

    /// The digest of the inventory with this id. Unlike the id, it is the same in every checkout.
    pub fn inventory_digest(&self, id: &CompletionId, inventory: &Inventory) -> String {
        let hash = || digest(&serde_json::to_vec(inventory).expect("its maps have text keys"));
        self.completions.digests.get_or(id.clone(), hash)
    }

    fn completed(&self, plan: &Plan, fresh_for: Duration) -> CompletedInventory {
        if *plan == Plan::default() {
            return CompletedInventory {
                id: self.completion_id(plan, String::new()),
                inventory: self.listed().clone(),
            };
        }
        let complete = || {
            let Services { releases, cache, .. } = &self.services;
            let mut inventory = Inventory::clone(self.listed());
            let (mut closed, mut further, mut inspected) =
                (Vec::new(), Vec::new(), plan.inspected.clone());
            for &index in &plan.closed {
                for (place, project) in
                    self.closed(index, plan.picks, fresh_for).into_iter().enumerate()
                {
                    if place == 0 {
                        inventory.projects[index] = project.clone();
                        closed.push(project);
                    } else {
                        inspected.extend(
                            plan.inspected.contains(&index).then_some(inventory.projects.len()),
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
            let id = self.completion_id(plan, digest(&json));
            cache.put(&id.cache_key(), &json);
            inventory.extend(completion.added);
            (Instant::now(), CompletedInventory { id, inventory: Arc::new(inventory) })
        };
        self.completions
            .completed
            .refreshed(plan.clone(), |(made, _)| made.elapsed() > fresh_for, complete)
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
        self.completions.closed.refreshed((index, picks), is_stale, || (Instant::now(), close())).1
    }

    fn completion_id(&self, plan: &Plan, digest: String) -> CompletionId {
        CompletionId { tree: self.tree().fingerprint().to_owned(), plan: plan.clone(), digest }
    }

    fn stored(&self, id: &CompletionId) -> Option<Arc<Inventory>> {
        if id.plan == Plan::default() || id.tree != self.tree().fingerprint() {
            return None;
        }
        let json =
            self.services.cache.get(&id.cache_key()).filter(|json| digest(json) == id.digest)?;
        let Completion { closed, further, added } = serde_json::from_slice(&json).ok()?;
        let mut inventory = Inventory::clone(self.listed());
        for (&index, project) in id.plan.closed.iter().zip(closed) {
            *inventory.projects.get_mut(index)? = project;
        }
        inventory.projects.extend(further);
        inventory.extend(added);
        Some(Arc::new(inventory))
    }
}

impl CompletionId {
    fn cache_key(&self) -> String {
        format!("graphs/v3/{}", self.digest)
    }
}

fn digest(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}
