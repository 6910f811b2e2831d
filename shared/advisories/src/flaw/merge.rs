//! Merges the records of one vulnerability into one advisory.

use std::collections::{BTreeSet, HashSet};
use std::hash::Hash;

use domain::advisory::AffectedPackage;
use domain::{Advisory, PackageId, VulnId};
use indexmap::IndexMap;

use super::is_active;

const MAX_SUMMARY_CHARS: usize = 160;

pub fn merge<'a>(
    asked: &'a VulnId,
    mut ids: BTreeSet<&'a VulnId>,
    mut records: Vec<&'a Advisory>,
) -> Option<Advisory> {
    // If every record with packages is withdrawn, a remaining CVE entry without packages does not
    // count.
    let has_packages = records.iter().any(|record| !record.affected.is_empty());
    let live = (records.iter())
        .any(|record| if has_packages { is_active(record) } else { record.withdrawn.is_none() });
    let superseded = live && records.iter().any(|r| r.id == *asked && r.withdrawn.is_some());
    if live {
        for withdrawn in records.extract_if(.., |record| record.withdrawn.is_some()) {
            ids.remove(&withdrawn.id);
        }
    }
    records.sort_by_key(|r| (r.affected.is_empty(), r.id != *asked, !r.id.is_ghsa(), &r.id));
    let first = records.first()?;
    let id = if superseded { &first.id } else { asked };
    ids.insert(asked);
    ids.extend(records.iter().map(|record| &record.id));
    let has_cve = ids.iter().any(|id| id.as_str().starts_with("CVE-"));
    ids.remove(id);

    let each = || records.iter();
    let details = distinct(each().map(|r| r.details.trim()).filter(|text| !text.is_empty()));
    let details = details.join("\n\n");
    let summary = each().map(|record| record.summary.trim()).find(|text| !text.is_empty());
    let mut cvss_vectors = distinct(each().flat_map(|record| record.cvss_vectors.iter().cloned()));
    cvss_vectors.sort_by_key(|v| (!v.starts_with("CVSS:3"), !v.starts_with("CVSS:4")));
    Some(Advisory {
        id: id.clone(),
        aliases: ids.into_iter().cloned().collect(),
        summary: summary.map_or_else(|| first_sentence(&details), str::to_owned),
        details,
        withdrawn: each().filter_map(|record| record.withdrawn.clone()).max(),
        modified: each().filter_map(|record| record.modified.clone()).max(),
        affected: by_package(each().flat_map(|record| &record.affected)),
        cvss_vectors,
        severity: each().find_map(|record| record.severity),
        cwe_ids: distinct(each().flat_map(|record| record.cwe_ids.iter().cloned())),
        references: distinct(each().flat_map(|record| record.references.iter().cloned())),
        range_ends: distinct(each().flat_map(|record| record.range_ends.iter().cloned())),
        threat: Default::default(),
        inherits: false,
        // A record with a CVE is a vulnerability, even if it also marks the package as
        // unmaintained.
        is_notice: each().any(|record| record.is_notice) && !has_cve,
    })
}

/// A version is affected if any record says so.
fn by_package<'a>(entries: impl Iterator<Item = &'a AffectedPackage>) -> Vec<AffectedPackage> {
    let mut groups: IndexMap<&PackageId, Vec<&AffectedPackage>> = IndexMap::new();
    for entry in entries {
        groups.entry(&entry.package).or_default().push(entry);
    }
    let merged = groups.into_iter().map(|(package, group)| AffectedPackage {
        package: package.clone(),
        intervals: distinct(group.iter().flat_map(|entry| entry.intervals.iter().cloned())),
        versions: distinct(group.iter().flat_map(|entry| entry.versions.iter().cloned())),
        opaque_ranges: distinct(group.iter().flat_map(|entry| entry.opaque_ranges.iter().cloned())),
        symbols: distinct(group.iter().flat_map(|entry| entry.symbols.iter().cloned())),
        stated: Vec::new(),
        platforms: distinct(group.iter().flat_map(|entry| entry.platforms.iter().cloned())),
    });
    merged.collect()
}

fn distinct<T: Clone + Eq + Hash>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = HashSet::new();
    items.filter(|item| seen.insert(item.clone())).collect()
}

/// The first sentence, for a record that has no summary.
fn first_sentence(details: &str) -> String {
    let paragraph = details.split("\n\n").next().unwrap_or_default();
    let mut text = String::new();
    for word in paragraph.split_whitespace() {
        if text.len() + word.len() > MAX_SUMMARY_CHARS {
            text.push('…');
            break;
        }
        text.push_str(word);
        text.push(' ');
        if word.ends_with('.') {
            break;
        }
    }
    text.trim_end().to_owned()
}
