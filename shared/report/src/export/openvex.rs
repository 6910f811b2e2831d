//! OpenVEX 0.2.0, for Trivy and Grype.

use serde_json::{Value, json};

use super::statement::{self, Statement, Status, Vex};
use super::{TOOL, VERSION, without_blanks};
use triage::Triage;

pub(super) fn document(triage: &Triage, vex: &Vex, at: &str) -> Value {
    json!({
        "@context": "https://openvex.dev/ns/v0.2.0",
        "@id": statement::document_id(triage, vex, at).urn().to_string(),
        "author": vex.author.as_deref().unwrap_or(TOOL),
        "timestamp": at,
        "version": 1,
        "tooling": format!("{TOOL} {VERSION}"),
        "statements": statement::all(triage, vex).iter().map(|it| state(it, vex)).collect::<Vec<_>>(),
    })
}

fn state(statement: &Statement, vex: &Vex) -> Value {
    let (status, detail) = (statement.status(), statement.detail());
    let packages: Vec<Value> = statement.products.iter().map(|it| json!({"@id": it.id})).collect();
    let products = match &vex.product {
        Some(product) => vec![json!({"@id": product.id, "subcomponents": packages})],
        None => packages,
    };
    without_blanks(json!({
        "vulnerability": without_blanks(json!({"name": statement.ids[0], "aliases": statement.ids[1..]})),
        "products": products,
        "status": match status {
            Status::Affected => "affected",
            Status::NotAffected => "not_affected",
            Status::Fixed => "fixed",
            Status::UnderInvestigation => "under_investigation",
        },
        "justification": statement.justification(),
        "impact_statement": (status == Status::NotAffected).then_some(&detail),
        "status_notes": (status != Status::NotAffected).then_some(&detail),
        "action_statement": (status == Status::Affected).then(|| statement.action()),
    }))
}
