//! Interning tables, which give equal values the same id.

use std::borrow::Borrow;
use std::hash::{BuildHasher, Hash};
use std::ops::Index;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::chunked_vec::ChunkedVec;

pub struct Interner<T> {
    all: ChunkedVec<T>,
    /// Each id with part of its value's hash, so that growing and probing need not read the values.
    ids: HashTable<(u32, u32)>,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { all: ChunkedVec::default(), ids: HashTable::new() }
    }
}

fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl<T: Hash + Eq> Interner<T> {
    pub fn id(&mut self, value: T) -> u32 {
        self.find(&value).unwrap_or_else(|| {
            let hash = FxBuildHasher.hash_one(&value) as u32;
            let id = self.push(value);
            self.ids.insert_unique(spread(hash), (id, hash), |it| spread(it.1));
            id
        })
    }

    /// Adds a value without interning it, so that `find` does not return its id.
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

impl<T> Index<u32> for Interner<T> {
    type Output = T;

    fn index(&self, id: u32) -> &T {
        &self.all[id as usize]
    }
}

/// A map from small dense ids to numbers, which is faster than a hash map.
#[derive(Default)]
pub struct ById(Vec<u32>);

impl ById {
    const NONE: u32 = u32::MAX;

    pub fn get(&self, id: u32) -> Option<u32> {
        self.0.get(id as usize).copied().filter(|it| *it != Self::NONE)
    }

    pub fn insert(&mut self, id: u32, number: u32) {
        self.0.resize(self.0.len().max(id as usize + 1), Self::NONE);
        self.0[id as usize] = number;
    }
}
