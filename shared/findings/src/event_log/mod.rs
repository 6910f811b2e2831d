//! A report's event log (in the API, its trail): numbered entries, each with the digest of the one
//! before, and a head record with the digest of the last. One conditional write changes both.

mod action;
mod finding;
mod format_1;
mod log;
mod outdates;
mod records;
mod state;

pub(crate) use action::{Action, Call, Conclusion};
pub(crate) use finding::{FindingState, RetestState};
pub(crate) use log::EventLog;
pub(crate) use outdates::Outdates;
pub(crate) use records::{DeletedReport, Entry, Head, StoredAction, entry_partition, position};
pub(crate) use state::ReportState;
