//! Creating, changing and deleting reports.

mod extracted;
mod extraction;
mod ingest;
mod lifecycle;
mod settings;

pub(crate) use extraction::Extraction;
pub use ingest::{Ingest, new_upload};
pub use lifecycle::Reports;
pub use settings::ReportSettings;
