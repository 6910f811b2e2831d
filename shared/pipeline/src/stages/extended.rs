//! Extends an inventory with copies that can only be found by searching for a package's name.

use std::collections::BTreeSet;
use std::sync::Arc;

use domain::{Inventory, PackageId};
use sha2::{Digest, Sha256};
use source::Memo;

use super::attributed;
use super::step::Step;
use crate::codebase::Codebase;

const KEPT: usize = 8;

#[derive(Clone)]
pub(super) struct Extended {
    pub inventory: Arc<Inventory>,
    /// The index of the first project that is attributed.
    pub first_attributed: usize,
    /// The digest of the added projects.
    pub digest: String,
}

/// Cached because most questions add the same SBOM, and copying it for each takes quadratic time.
/// The key is the base inventory's address, so each entry keeps that inventory alive.
pub(super) struct Extensions(Memo<Addition, (Arc<Inventory>, Extended)>);

#[derive(PartialEq, Eq, Hash)]
struct Addition {
    address: usize,
    sboms: BTreeSet<usize>,
    /// The other projects, as JSON.
    others: Vec<u8>,
}

impl Default for Extensions {
    fn default() -> Self {
        Self(Memo::new(KEPT))
    }
}

impl Step {
    pub fn extended(
        &self,
        codebase: &Codebase,
        read: &Arc<Inventory>,
        wanted: &[PackageId],
    ) -> Extended {
        let mut found = packages::packaged::by_file_name(read, codebase.tree(), wanted);
        found.extend(packages::embedded::projects(read, wanted));
        let first_attributed = read.projects.len() + found.len();
        let (sboms, named) = (attributed::listing(self, wanted), attributed::named(self, wanted));
        if found.is_empty() && sboms.is_empty() && named.is_empty() {
            return Extended { inventory: read.clone(), first_attributed, digest: String::new() };
        }
        let (address, others) = (Arc::as_ptr(read).addr(), json(&(&found, &named)));
        let addition = Addition { address, sboms: sboms.clone(), others };
        let extend = || {
            let listed = sboms.iter().map(|place| self.stages.sboms.projects[*place].clone());
            let added: Vec<_> = found.into_iter().chain(listed).chain(named).collect();
            let digest = hex::encode(Sha256::digest(json(&added)));
            let mut inventory = Inventory::clone(read);
            inventory.projects.extend(added);
            (read.clone(), Extended { inventory: inventory.into(), first_attributed, digest })
        };
        self.stages.extensions.0.get_or(addition, extend).1
    }
}

fn json(projects: &impl serde::Serialize) -> Vec<u8> {
    serde_json::to_vec(projects).expect("its maps have text keys")
}
