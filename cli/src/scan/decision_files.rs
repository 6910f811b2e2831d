//! Reads the files that a team keeps between scans: its decisions and its baseline.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use triage::scan_json::VERSION;
use triage::{Baseline, DecidedAs, Decisions};

pub const DECISIONS: &str = ".agentyzer-decisions.yaml";
pub const FORMAT: u32 = 1;
pub const MAX_DECISIONS_BYTES: u64 = 16 << 20;
const MAX_BASELINE_BYTES: u64 = 1 << 30;

pub fn decisions(path: &Path) -> Result<Decisions> {
    let read = || parse_decisions(&source::read_text(path, MAX_DECISIONS_BYTES)?);
    read().with_context(|| format!("cannot read the decisions in {}", path.display()))
}

pub fn parse_decisions(text: &str) -> Result<Decisions> {
    let decisions = serde_saphyr::from_str::<Option<Decisions>>(text)?.unwrap_or_default();
    let version = decisions.version.unwrap_or(FORMAT);
    ensure!(version == FORMAT, "it has version {version}, and this release reads {FORMAT}");
    for it in decisions.all().iter().filter(|it| it.verdict == DecidedAs::AcceptedRisk) {
        ensure!(it.until.is_some(), "the accepted risk of {} needs an `until` date", it.vuln);
    }
    Ok(decisions)
}

pub fn baseline(path: &Path) -> Result<Baseline> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        #[serde(default)]
        version: u32,
    }
    let read = || {
        let text = source::read_text(path, MAX_BASELINE_BYTES)?;
        let Versioned { version } = serde_json::from_str(&text)?;
        ensure!(version <= VERSION, "it has version {version}, and this release reads {VERSION}");
        Ok(serde_json::from_str(&text)?)
    };
    read().with_context(|| {
        format!("cannot read {} as a baseline, which `scan --format json` writes", path.display())
    })
}
