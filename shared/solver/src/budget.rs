//! How much a points-to set holds, and how that shrinks as the work grows.
//!
//! Each time that a budget is used up, the *level* of its code rises: limits are halved, and
//! functions get fewer contexts. What does not fit escapes, so that only widens the result.

use ir::{PROJECT, PackageId};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
pub struct Limits {
    pub objects: u16,
    pub functions: u16,
    pub strings: u16,
    /// The first phase's budget for the whole program.
    pub steps: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { objects: 24, functions: 48, strings: 16, steps: 8 << 20 }
    }
}

/// A package's budget, for each variable of its loaded modules and beyond those.
const STEPS_PER_VARIABLE: u64 = 60;
const STEPS_PER_PACKAGE: u64 = 100_000;
/// From this level on, sets are as small as they get.
pub const LAST_LEVEL: u8 = 3;

#[derive(Default)]
struct Account {
    steps: u64,
    budget: u64,
    level: u8,
}

pub struct Budget {
    pub limits: Limits,
    program: Account,
    packages: FxHashMap<PackageId, Account>,
}

impl Account {
    /// Each further level takes half the budget.
    fn charge(&mut self, steps: u64) {
        self.steps += steps;
        if self.steps > self.budget && self.level <= LAST_LEVEL {
            self.steps = self.budget / 2;
            self.level += 1;
        }
    }
}

impl Budget {
    pub fn new(limits: Limits) -> Self {
        let program = Account { budget: limits.steps, ..Account::default() };
        Self { limits, program, packages: FxHashMap::default() }
    }

    pub fn add_variables(&mut self, package: PackageId, count: u32) {
        let first = || Account { budget: STEPS_PER_PACKAGE, ..Account::default() };
        self.packages.entry(package).or_insert_with(first).budget +=
            STEPS_PER_VARIABLE * u64::from(count);
    }

    pub fn charge(&mut self, package: Option<PackageId>, steps: u64) {
        self.program.charge(steps);
        if let Some(account) = package.and_then(|it| self.packages.get_mut(&it)) {
            account.charge(steps);
        }
    }

    /// Smaller sets prove less, but they hardly clear less.
    pub fn start_widening(&mut self) {
        (self.program.steps, self.program.budget) = (0, self.program.budget / 8);
    }

    /// The project's code pays only for itself, since every path starts there.
    pub fn level(&self, package: PackageId) -> u8 {
        let own = self.packages.get(&package).map_or(0, |it| it.level);
        if package == PROJECT { own } else { own.max(self.program.level) }
    }

    pub fn lowered(&self, limit: u16, package: PackageId) -> u16 {
        (limit >> self.level(package)).max(limit.min(2))
    }
}
