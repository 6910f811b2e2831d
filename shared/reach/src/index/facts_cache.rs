//! The persistent cache of facts: one entry for each unit, keyed inside by file content.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use domain::Ecosystem;
use sha2::{Digest, Sha256};
use source::Cache;

use crate::facts::FileFacts;

type Hash = [u8; 32];

pub struct FactsCache {
    cache: Arc<dyn Cache>,
    key: String,
    /// Whether unused entries are dropped on saving. Set for a project, whose files change.
    prunes: bool,
    state: OnceLock<Mutex<State>>,
}

#[derive(Default)]
struct State {
    entries: BTreeMap<Hash, Arc<[u8]>>,
    used: BTreeSet<Hash>,
    changed: bool,
}

impl FactsCache {
    pub fn of_project(cache: Arc<dyn Cache>, ecosystem: &Ecosystem, identity: &str) -> Self {
        Self { prunes: true, ..Self::of_package(cache, ecosystem, identity) }
    }

    pub fn of_package(cache: Arc<dyn Cache>, ecosystem: &Ecosystem, identity: &str) -> Self {
        let name = hex::encode(Sha256::digest(format!("{ecosystem} {identity}")));
        let key = format!("facts/{}/{name}", env!("ANALYSER_BUILD"));
        Self { cache, key, prunes: false, state: OnceLock::new() }
    }

    pub fn get_or(&self, kind: &str, text: &str, parse: impl FnOnce() -> FileFacts) -> FileFacts {
        let hash: Hash =
            Sha256::new_with_prefix(kind).chain_update([0]).chain_update(text).finalize().into();
        let stored = {
            let mut state = self.state();
            state.used.insert(hash);
            state.entries.get(&hash).cloned()
        };
        if let Some(facts) = stored.and_then(|bytes| postcard::from_bytes(&bytes).ok()) {
            return facts;
        }
        let facts = parse();
        if let Ok(bytes) = postcard::to_stdvec(&facts) {
            let mut state = self.state();
            state.entries.insert(hash, bytes.into());
            state.changed = true;
        }
        facts
    }

    pub fn save(&self) {
        if self.state.get().is_none() {
            return;
        }
        let mut state = self.state();
        if !std::mem::take(&mut state.changed) {
            return;
        }
        let kept =
            state.entries.iter().filter(|(hash, _)| !self.prunes || state.used.contains(*hash));
        let kept: Vec<(&Hash, &[u8])> = kept.map(|(hash, bytes)| (hash, &**bytes)).collect();
        if let Ok(mut bytes) = postcard::to_stdvec(&kept) {
            bytes.extend(Sha256::digest(&bytes));
            self.cache.put(&self.key, &bytes);
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        let load =
            || Mutex::new(State { entries: self.load().unwrap_or_default(), ..State::default() });
        self.state.get_or_init(load).lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Reads the entry and verifies the digest at its end, because damaged facts could hide a call.
    fn load(&self) -> Option<BTreeMap<Hash, Arc<[u8]>>> {
        let bytes = self.cache.get(&self.key)?;
        let (content, digest) = bytes.split_last_chunk::<32>()?;
        let content = Some(content).filter(|content| Sha256::digest(content)[..] == digest[..])?;
        let entries: Vec<(Hash, &[u8])> = postcard::from_bytes(content).ok()?;
        Some(entries.into_iter().map(|(hash, bytes)| (hash, bytes.into())).collect())
    }
}
