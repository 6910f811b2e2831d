//! CycloneDX 1.6 VEX, as Dependency-Track applies it: an entry for each id, since it follows no
//! alias, and none that refers to the project as a whole, which would change every component.

use domain::cvss::{Vector, Version};
use indexmap::IndexMap;
use serde_json::{Value, json};

use super::product::Product;
use super::statement::{self, Statement, Status, Vex};
use super::{TOOL, VERSION, without_blanks};
use crate::wording::facts;
use triage::Triage;

pub(super) fn document(triage: &Triage, vex: &Vex, at: &str) -> Value {
    let statements = statement::all(triage, vex);
    let products = statements.iter().flat_map(|statement| &statement.products);
    let products: IndexMap<&str, &Product> = products.map(|it| (&*it.id, it)).collect();
    let mut document = json!({
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "serialNumber": statement::document_id(triage, vex, at).urn().to_string(),
        "version": 1,
        "metadata": without_blanks(json!({
            "timestamp": at,
            "tools": {"components": [{"type": "application", "name": TOOL, "version": VERSION}]},
            "authors": vex.author.iter().map(|it| json!({"name": it})).collect::<Vec<_>>(),
            "component": match &vex.product {
                Some(product) => component(product, "application"),
                None => json!({"type": "application", "name": triage.project}),
            },
        })),
        "components": products.values().map(|it| component(it, "library")).collect::<Vec<_>>(),
        "vulnerabilities": statements.iter().flat_map(vulnerabilities).collect::<Vec<_>>(),
    });
    if let Some(product) = &vex.product {
        document["dependencies"] =
            json!([{"ref": product.id, "dependsOn": Vec::from_iter(products.keys())}]);
    }
    document
}

fn component(product: &Product, kind: &str) -> Value {
    without_blanks(json!({
        "type": kind,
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
        "detail": statement.detail(),
        "response": entry.is_accepted_risk().then_some(["will_not_fix"]),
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
            "recommendation": statement.fix(),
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
