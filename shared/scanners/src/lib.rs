//! Reads other scanners' reports into findings. The format is detected from the content.

mod content;
mod error;
mod formats;
mod lenient;
mod report;
#[cfg(test)]
mod tests;
mod text;

pub use content::{AffectedPackage, Attack, FindingContent, MAX_ITEMS, Severity, StatedCvss};
pub use error::{Error, Result};
pub use formats::{dependency_track_finding, parse, parse_file};
pub use report::{MAX_FILE_BYTES, MAX_FINDINGS, ParsedReport, ReportFormat};
pub use text::{MAX_LINE_BYTES, MAX_PROSE_BYTES, clipped, filled};
