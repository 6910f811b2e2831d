//! The alerts in another scanner's report.

use std::path::Path;

use anyhow::{Context, Result};
use indexmap::IndexSet;
use scanners::FindingContent;
use triage::Alert;

const MAX_BYTES: u64 = 512 << 20;

/// Each alert once. A finding without an id, such as a failed configuration check, is none.
pub fn read(path: &Path) -> Result<Vec<Alert>> {
    let read = || anyhow::Ok(scanners::parse(&source::read_text(path, MAX_BYTES)?)?);
    let report = read().with_context(|| format!("cannot read {}", path.display()))?;
    let alerts: IndexSet<Alert> =
        report.findings.iter().filter_map(FindingContent::alert).collect();
    Ok(alerts.into_iter().collect())
}
