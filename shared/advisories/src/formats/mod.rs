//! Parsers for each source's record format. Each gives an [`Advisory`] for a single record.

mod events;
pub mod github;
pub mod nvd;
pub mod osv;
mod platforms;
mod symbols;

use domain::advisory::{AffectedPackage, Severity};
use domain::{Advisory, PackageId, VulnId};
use serde::{Deserialize, Deserializer};

/// Databases write `null` for an empty list or text.
fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

/// A record with nothing but its ids. Aliases that are not ids are dropped.
fn empty_record<'a>(
    id: &str,
    aliases: impl IntoIterator<Item = &'a str>,
) -> Result<Advisory, String> {
    let id: VulnId = id.parse().map_err(|_| "its id is not an advisory id")?;
    let mut aliases: Vec<VulnId> = aliases.into_iter().filter_map(|a| a.parse().ok()).collect();
    aliases.sort();
    aliases.dedup();
    aliases.retain(|alias| *alias != id);
    Ok(Advisory {
        id,
        aliases,
        summary: String::new(),
        details: String::new(),
        withdrawn: None,
        modified: None,
        affected: Vec::new(),
        cvss_vectors: Vec::new(),
        severity: None,
        cwe_ids: Vec::new(),
        references: Vec::new(),
        threat: Default::default(),
        range_ends: Vec::new(),
        inherits: false,
        is_notice: false,
    })
}

fn unbounded(package: PackageId) -> AffectedPackage {
    AffectedPackage {
        package,
        intervals: Vec::new(),
        versions: Vec::new(),
        opaque_ranges: Vec::new(),
        symbols: Vec::new(),
        stated: Vec::new(),
        platforms: Vec::new(),
    }
}

fn rating(word: &str) -> Option<Severity> {
    match word.trim().to_ascii_lowercase().as_str() {
        "low" => Some(Severity::Low),
        "medium" | "moderate" => Some(Severity::Medium),
        "high" => Some(Severity::High),
        "critical" => Some(Severity::Critical),
        _ => None,
    }
}

/// A withdrawn duplicate often has no aliases, and names the original only in its text. Adds that
/// id as an alias.
fn link_duplicate(mut record: Advisory) -> Advisory {
    const PHRASE: &str = "duplicate of ";
    if record.withdrawn.is_some()
        && let Some(start) = record.details.to_ascii_lowercase().find(PHRASE)
    {
        let words = record.details[start + PHRASE.len()..]
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
        let original =
            words.filter(|word| !word.is_empty()).take(8).find_map(|word| word.parse().ok());
        if let Some(original) = original.filter(|original| record.ids().all(|id| id != original)) {
            record.aliases.push(original);
        }
    }
    record
}
