//! An in-memory cache of registry results. Concurrent requests for one key share one load.

use std::time::{Duration, Instant};

use moka::policy::EvictionPolicy;
use moka::sync::Cache;

use super::Unavailable;

const FAILURE_LIFETIME: Duration = Duration::from_secs(3 * 60);
/// The approximate overhead of an entry, so that the number of small entries is bounded too.
const ENTRY_BYTES: usize = 512;

/// Evicts the least recently used results once they exceed a budget of bytes.
pub(super) struct ResultCache<V>(Cache<String, Result<V, Unavailable>>);

/// How long a success stays cached; None for no limit.
struct Lifetime(Option<Duration>);

impl<V> moka::Expiry<String, Result<V, Unavailable>> for Lifetime {
    fn expire_after_create(
        &self,
        _key: &String,
        result: &Result<V, Unavailable>,
        _created: Instant,
    ) -> Option<Duration> {
        if result.is_ok() { self.0 } else { Some(FAILURE_LIFETIME) }
    }

    // Reloading a key that has expired but is not yet evicted counts as an update.
    fn expire_after_update(
        &self,
        key: &String,
        result: &Result<V, Unavailable>,
        updated: Instant,
        _remaining: Option<Duration>,
    ) -> Option<Duration> {
        self.expire_after_create(key, result, updated)
    }
}

impl<V: Clone + Send + Sync + 'static> ResultCache<V> {
    pub fn new(budget: u32, lifetime: Option<Duration>, weigh: fn(&V) -> usize) -> Self {
        // Capped, because moka does not store an entry that is larger than the whole budget.
        let weight = move |_: &String, result: &Result<V, Unavailable>| {
            (ENTRY_BYTES + result.as_ref().map_or(0, weigh)).min(budget as usize) as u32
        };
        let cache = Cache::builder().max_capacity(budget.into()).weigher(weight);
        Self(cache.eviction_policy(EvictionPolicy::lru()).expire_after(Lifetime(lifetime)).build())
    }

    pub fn get_or(
        &self,
        key: &str,
        load: impl FnOnce() -> Result<V, Unavailable>,
    ) -> Result<V, Unavailable> {
        let entry = self.0.entry_by_ref(key).or_insert_with(load);
        if entry.is_fresh() {
            // moka evicts in batches by default, and one entry can be hundreds of megabytes.
            self.0.run_pending_tasks();
        }
        entry.into_value()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_answer_makes_room() {
        let cache = ResultCache::<u32>::new(2 * ENTRY_BYTES as u32, None, |_| 0);
        let ask = |key, fresh| cache.get_or(key, || Ok(fresh)).unwrap();
        assert_eq!([ask("a", 1), ask("b", 2), ask("a", 3), ask("c", 4)], [1, 2, 1, 4]);
        assert_eq!([ask("a", 5), ask("b", 6)], [1, 6]);
    }

    #[test]
    fn an_old_answer_is_worked_out_again() {
        let cache = ResultCache::<u32>::new(u32::MAX, Some(Duration::ZERO), |_| 0);
        assert_eq!([1, 2].map(|fresh| cache.get_or("a", || Ok(fresh)).unwrap()), [1, 2]);
    }
}
