//! The limits on points-to sets, and how they shrink as the work grows.
//!
//! Each time a step budget is used up, the *level* of its code rises: limits are halved, and
//! functions get fewer contexts. A value that does not fit escapes, so the result stays sound.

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

/// A package's budget grows by this for each variable of its loaded modules, from
/// `STEPS_PER_PACKAGE`.
const STEPS_PER_VARIABLE: u64 = 60;
const STEPS_PER_PACKAGE: u64 = 100_000;
/// From this level on, sets are as small as they get.
pub const LAST_LEVEL: u8 = 3;

/// The steps that a package or the whole program has used, and its resulting level.
#[derive(Default)]
struct StepCounter {
    steps: u64,
    budget: u64,
    level: u8,
}

pub struct Budget {
    pub limits: Limits,
    program: StepCounter,
    packages: FxHashMap<PackageId, StepCounter>,
}

impl StepCounter {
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
        let program = StepCounter { budget: limits.steps, ..StepCounter::default() };
        Self { limits, program, packages: FxHashMap::default() }
    }

    pub fn add_variables(&mut self, package: PackageId, count: u32) {
        let first = || StepCounter { budget: STEPS_PER_PACKAGE, ..StepCounter::default() };
        self.packages.entry(package).or_insert_with(first).budget +=
            STEPS_PER_VARIABLE * u64::from(count);
    }

    pub fn charge(&mut self, package: Option<PackageId>, steps: u64) {
        self.program.charge(steps);
        if let Some(counter) = package.and_then(|it| self.packages.get_mut(&it)) {
            counter.charge(steps);
        }
    }

    /// The second phase gets a smaller budget: smaller sets lose proofs, but hardly any "not
    /// affected".
    pub fn start_second_phase(&mut self) {
        (self.program.steps, self.program.budget) = (0, self.program.budget / 8);
    }

    /// The project's level depends only on its own steps, since every path starts there.
    pub fn level(&self, package: PackageId) -> u8 {
        let own = self.packages.get(&package).map_or(0, |it| it.level);
        if package == PROJECT { own } else { own.max(self.program.level) }
    }

    pub fn reduced_limit(&self, limit: u16, package: PackageId) -> u16 {
        (limit >> self.level(package)).max(limit.min(2))
    }
}
