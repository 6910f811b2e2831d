//! Numbers for values, so that equal ones are stored and handled once.

use std::borrow::Borrow;
use std::hash::{BuildHasher, Hash};
use std::ops::Index;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

pub struct Table<T> {
    all: Vec<T>,
    /// Each with part of its hash, so that growing and probing need not read the values.
    ids: HashTable<(u32, u32)>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { all: Vec::new(), ids: HashTable::new() }
    }
}

fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl<T: Hash + Eq> Table<T> {
    pub fn id(&mut self, value: T) -> u32 {
        self.find(&value).unwrap_or_else(|| {
            let hash = FxBuildHasher.hash_one(&value) as u32;
            let id = self.push(value);
            self.ids.insert_unique(spread(hash), (id, hash), |it| spread(it.1));
            id
        })
    }

    /// Gives it a number by which it is not found.
    pub fn push(&mut self, value: T) -> u32 {
        self.all.push(value);
        self.all.len() as u32 - 1
    }

    pub fn find<Q: Hash + Eq + ?Sized>(&self, value: &Q) -> Option<u32>
    where
        T: Borrow<Q>,
    {
        let hash = FxBuildHasher.hash_one(value) as u32;
        let is_it = |it: &(u32, u32)| it.1 == hash && self.all[it.0 as usize].borrow() == value;
        self.ids.find(spread(hash), is_it).map(|it| it.0)
    }
}

impl<T> Index<u32> for Table<T> {
    type Output = T;

    fn index(&self, id: u32) -> &T {
        &self.all[id as usize]
    }
}
