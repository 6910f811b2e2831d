//! Numbers for values, so that equal ones are stored and handled once.

use std::hash::Hash;
use std::ops::Index;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

pub struct Table<T>(IndexSet<T, FxBuildHasher>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(IndexSet::default())
    }
}

impl<T: Hash + Eq> Table<T> {
    pub fn id(&mut self, value: T) -> u32 {
        self.insert(value).0
    }

    /// Also says whether it is new.
    pub fn insert(&mut self, value: T) -> (u32, bool) {
        let (id, is_new) = self.0.insert_full(value);
        (id as u32, is_new)
    }

    pub fn find<Q: Hash + indexmap::Equivalent<T> + ?Sized>(&self, value: &Q) -> Option<u32> {
        self.0.get_index_of(value).map(|id| id as u32)
    }
}

impl<T> Index<u32> for Table<T> {
    type Output = T;

    fn index(&self, id: u32) -> &T {
        &self.0[id as usize]
    }
}
