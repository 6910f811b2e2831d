//! A reply of NVD's CVE API 2.0. It gives text and scores; its CPE names are not packages.

use std::collections::BTreeMap;

use domain::Advisory;
use serde::Deserialize;
use serde_json::Value;

use super::{empty_record, link_duplicate};

#[derive(Deserialize)]
pub struct Reply {
    vulnerabilities: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    cve: Cve,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Cve {
    id: String,
    last_modified: Option<String>,
    vuln_status: Option<String>,
    descriptions: Vec<Text>,
    metrics: BTreeMap<String, Vec<Value>>,
    weaknesses: Vec<Weakness>,
    references: Vec<Reference>,
}

#[derive(Deserialize)]
struct Text {
    lang: String,
    value: String,
}

#[derive(Deserialize)]
struct Weakness {
    description: Vec<Text>,
}

#[derive(Deserialize)]
struct Reference {
    url: String,
}

impl Reply {
    pub fn read(self) -> Result<Vec<Advisory>, String> {
        self.vulnerabilities.into_iter().map(|item| item.cve.read()).collect()
    }
}

impl Cve {
    fn read(self) -> Result<Advisory, String> {
        // The newest CVSS version first, and NVD's own assessment before the reporter's.
        let mut metrics: Vec<&Value> = self.metrics.values().rev().flatten().collect();
        metrics.sort_by_key(|metric| metric["type"] != "Primary");
        let vectors = metrics.iter().filter_map(|m| m["cvssData"]["vectorString"].as_str());
        let english = self.descriptions.into_iter().find(|text| text.lang == "en");
        let weaknesses = self.weaknesses.into_iter().flat_map(|weakness| weakness.description);
        let rejected = self.vuln_status.as_deref() == Some("Rejected");
        Ok(link_duplicate(Advisory {
            details: english.map(|text| text.value).unwrap_or_default(),
            withdrawn: self.last_modified.clone().filter(|_| rejected),
            modified: self.last_modified,
            cvss_vectors: vectors.map(str::to_owned).collect(),
            cwe_ids: weaknesses.map(|text| text.value).filter(|v| v.starts_with("CWE-")).collect(),
            references: self.references.into_iter().map(|link| link.url).collect(),
            ..empty_record(&self.id, [])?
        }))
    }
}
