//! CycloneDX 1.6 VEX, as Dependency-Track applies it: an entry for each id, since it follows no
//! alias, and none that refers to the project as a whole, which would change every component.

use domain::cvss::{Vector, Version};
use indexmap::IndexMap;
use serde_json::{Value, json};

use super::product::Product;
use super::statement::{self, Statement, Status};
use super::{TOOL, VERSION, without_blanks};
use crate::wording::facts;
use crate::wording::work_list;
use triage::Triage;

pub(super) fn document(triage: &Triage, at: &str) -> Value {
    let statements = statement::all(triage);
    let products = statements.iter().flat_map(|statement| &statement.products);
    let products: IndexMap<&str, &Product> = products.map(|it| (&*it.id, it)).collect();
    json!({
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "serialNumber": statement::document_id(triage, at).urn().to_string(),
        "version": 1,
        "metadata": {
            "timestamp": at,
            "tools": {"components": [{"type": "application", "name": TOOL, "version": VERSION}]},
            "component": {"type": "application", "name": triage.project},
        },
        "components": products.into_values().map(component).collect::<Vec<_>>(),
        "vulnerabilities": statements.iter().flat_map(vulnerabilities).collect::<Vec<_>>(),
    })
}

fn component(product: &Product) -> Value {
    without_blanks(json!({
        "type": "library",
        "bom-ref": product.id,
        "group": product.group,
        "name": product.name,
        "version": product.version,
        "purl": product.purl(),
    }))
}

fn vulnerabilities(statement: &Statement) -> Vec<Value> {
    let (entry, status) = (statement.entry, statement.status());
    let analysis = without_blanks(json!({
        "state": match status {
            Status::Affected => "exploitable",
            Status::NotAffected => "not_affected",
            Status::Fixed => "resolved",
            Status::UnderInvestigation => "in_triage",
        },
        "justification": entry.justification(),
        "detail": statement::detail(entry),
    }));
    let affects: Vec<Value> = statement.products.iter().map(|it| json!({"ref": it.id})).collect();
    let ratings: Vec<Value> =
        entry.assessment.rescoring.iter().map(|it| rating(&it.original)).collect();
    let vulnerability = |id: &&str| {
        let raised =
            entry.alerts.iter().filter(|it| it.id == *id).find_map(|it| it.source.as_deref());
        without_blanks(json!({
            "id": id,
            "source": {"name": raised.unwrap_or(source(id))},
            "ratings": ratings,
            "description": facts::title(&entry.assessment),
            "recommendation": work_list::fix(entry),
            "analysis": analysis,
            "affects": affects,
        }))
    };
    statement.ids.iter().map(vulnerability).collect()
}

pub(super) fn source(id: &str) -> &'static str {
    match id.split('-').next() {
        Some("CVE") => "NVD",
        Some("GHSA") => "GITHUB",
        _ => "OSV",
    }
}

fn rating(vector: &Vector) -> Value {
    let method = match vector.version() {
        Version::V2 => "CVSSv2",
        Version::V3_0 => "CVSSv3",
        Version::V3_1 => "CVSSv31",
        Version::V4 => "CVSSv4",
    };
    json!({"score": vector.base_score(), "method": method, "vector": vector.to_string()})
}
