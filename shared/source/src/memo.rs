//! A map whose values are computed once, however many threads ask at the same time.

use std::hash::Hash;
use std::sync::{Arc, Mutex, OnceLock};

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::sync::lock;

/// When it is full, the least recently used entry is evicted.
pub struct Memo<K, V> {
    entries: Mutex<IndexMap<K, Arc<OnceLock<V>>, FxBuildHasher>>,
    capacity: usize,
}

impl<K: Hash + Eq, V: Clone> Memo<K, V> {
    pub fn new(capacity: usize) -> Self {
        Self { entries: Mutex::default(), capacity }
    }

    pub fn get(&self, key: &K) -> Option<V> {
        lock(&self.entries).get(key)?.get().cloned()
    }

    /// Threads that ask for one key at once wait for the first; other keys are not held up.
    pub fn get_or(&self, key: K, work: impl FnOnce() -> V) -> V {
        self.refreshed(key, |_| false, work)
    }

    /// Like [`Self::get_or`], but recomputes a value that is stale.
    pub fn refreshed(
        &self,
        key: K,
        is_stale: impl FnOnce(&V) -> bool,
        work: impl FnOnce() -> V,
    ) -> V {
        let mut entries = lock(&self.entries);
        if entries.len() >= self.capacity && !entries.contains_key(&key) {
            entries.shift_remove_index(0);
        }
        let entry = entries.entry(key);
        let (index, slot) = (entry.index(), entry.or_default());
        if slot.get().is_some_and(is_stale) {
            *slot = Arc::default();
        }
        let slot = slot.clone();
        // Reordering takes linear time, and serves no purpose where nothing is ever dropped.
        if self.capacity < usize::MAX {
            let last = entries.len() - 1;
            entries.move_index(index, last);
        }
        drop(entries);
        slot.get_or_init(work).clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_made_once_until_it_is_the_least_recently_used() {
        let memo = Memo::new(2);
        let made = [('a', 1), ('b', 2), ('a', 3), ('c', 4), ('a', 5), ('b', 6)]
            .map(|(key, value)| memo.get_or(key, || value));
        assert_eq!(made, [1, 2, 1, 4, 1, 6]);
    }
}
