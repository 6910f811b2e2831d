//! Locks within one process.

use std::collections::HashSet;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// Locks and ignores poisoning, so that one job's panic does not fail the others. The guarded data
/// must be consistent after every statement.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Lets one thread at a time work on each key.
#[derive(Default)]
pub(crate) struct KeyedMutex {
    taken: Mutex<HashSet<String>>,
    freed: Condvar,
}

pub(crate) struct KeyGuard<'a> {
    owner: &'a KeyedMutex,
    key: &'a str,
}

impl KeyedMutex {
    pub fn lock<'a>(&'a self, key: &'a str) -> KeyGuard<'a> {
        let waited = self.freed.wait_while(lock(&self.taken), |taken| taken.contains(key));
        waited.unwrap_or_else(PoisonError::into_inner).insert(key.to_owned());
        KeyGuard { owner: self, key }
    }
}

impl Drop for KeyGuard<'_> {
    fn drop(&mut self) {
        lock(&self.owner.taken).remove(self.key);
        self.owner.freed.notify_all();
    }
}
