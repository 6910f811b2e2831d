//! Batches: many assessments under one idempotency key.
//!
//! The entries are stored in one blob and dispatched as jobs a few at a time. So accepting a batch
//! of any size takes three requests to the stores, and single assessments still get queue capacity.

mod batches;
mod dispatch;
mod ending;
mod record;
mod report;
#[cfg(test)]
mod tests;

pub use batches::Batches;
pub use record::{Batch, Entry};
pub(crate) use record::{DISPATCHED, DISPATCHING};
pub use report::{EntryReport, EntryState};
