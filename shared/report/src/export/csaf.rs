//! CSAF 2.0, in its VEX profile.

use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};

use super::cyclonedx::source;
use super::product::Product;
use super::statement::{self, Statement, Status, Vex};
use super::{TOOL, VERSION, without_blanks};
use crate::wording::facts;
use triage::Triage;

pub(super) fn document(triage: &Triage, vex: &Vex, at: &str) -> Value {
    let statements = statement::all(triage, vex);
    let products = statements.iter().flat_map(|statement| &statement.products);
    let products: IndexMap<&str, &Product> = products.map(|it| (&*it.id, it)).collect();
    let branches: Vec<Value> =
        vex.product.iter().chain(products.values().copied()).map(branch).collect();
    let relationships = vex.product.iter().flat_map(|whole| {
        products.values().map(|part| {
            let id = product_id(part, vex);
            json!({
                "category": "default_component_of",
                "product_reference": part.id,
                "relates_to_product_reference": whole.id,
                "full_product_name": {"name": id, "product_id": id},
            })
        })
    });
    let tree = without_blanks(
        json!({"branches": branches, "relationships": relationships.collect::<Vec<_>>()}),
    );
    let (category, author) = vex.author.as_ref().map_or(("other", TOOL), |it| ("vendor", it));
    // An item has room for one CVE, and no CVE may have two items.
    let mut flaws: IndexMap<&str, Vec<&Statement>> = IndexMap::new();
    for statement in &statements {
        let cves: Vec<&str> = statement.ids.iter().copied().filter(|id| is_cve(id)).collect();
        for &id in if cves.is_empty() { &statement.ids[..1] } else { &cves[..] } {
            flaws.entry(id).or_default().push(statement);
        }
    }
    without_blanks(json!({
        "document": {
            // The profile asks for at least one vulnerability.
            "category": if flaws.is_empty() { "csaf_base" } else { "csaf_vex" },
            "csaf_version": "2.0",
            "title": format!("Exploitability of known flaws in {}", vex.product.as_ref().map_or(&triage.project, |it| &it.name)),
            "publisher": {"category": category, "name": author, "namespace": "urn:agentyzer"},
            "tracking": {
                "id": statement::document_id(triage, vex, at).to_string(),
                "status": "final",
                "version": "1",
                "initial_release_date": at,
                "current_release_date": at,
                "revision_history": [{"number": "1", "date": at, "summary": "First assessment"}],
                "generator": {"engine": {"name": TOOL, "version": VERSION}},
            },
        },
        "product_tree": (!branches.is_empty()).then_some(tree),
        "vulnerabilities": flaws.iter().map(|(id, all)| vulnerability(id, all, vex)).collect::<Vec<_>>(),
    }))
}

fn is_cve(id: &str) -> bool {
    id.parse::<domain::VulnId>().is_ok_and(|parsed| parsed.is_cve() && parsed.as_str() == id)
}

fn branch(product: &Product) -> Value {
    let helper = product.purl().map(|purl| json!({"purl": purl}));
    let full = json!({"name": product.id, "product_id": product.id, "product_identification_helper": helper});
    json!({"category": "product_name", "name": product.id, "product": without_blanks(full)})
}

/// The id of a package, or of the package within the product.
fn product_id(package: &Product, vex: &Vex) -> String {
    vex.product
        .as_ref()
        .map_or_else(|| package.id.clone(), |whole| format!("{} in {}", package.id, whole.id))
}

fn vulnerability(id: &str, statements: &[&Statement], vex: &Vex) -> Value {
    let ids = |it: &Statement| it.products.iter().map(|it| product_id(it, vex)).collect::<Vec<_>>();
    let with = |status| statements.iter().filter(move |it| it.status() == status);
    let products = |status| with(status).flat_map(|it| ids(it)).collect::<Vec<_>>();
    let others: IndexSet<&str> =
        statements.iter().flat_map(|it| it.ids.iter().copied()).filter(|id| !is_cve(id)).collect();
    let others = others.iter().map(|id| json!({"system_name": source(id), "text": id}));
    let notes = statements
        .iter()
        .map(|it| json!({"category": "details", "title": it.products[0].id, "text": it.detail()}));
    let flags = with(Status::NotAffected)
        .filter_map(|it| Some(json!({"label": it.justification()?, "product_ids": ids(it)})));
    let threats = with(Status::NotAffected)
        .map(|it| json!({"category": "impact", "details": it.reason(), "product_ids": ids(it)}));
    let remediations = with(Status::Affected).map(|it| {
        let category = if it.entry.has_fixed_release() { "vendor_fix" } else { "none_available" };
        json!({"category": category, "details": it.action(), "product_ids": ids(it)})
    });
    without_blanks(json!({
        "cve": is_cve(id).then_some(id),
        "ids": others.collect::<Vec<_>>(),
        "title": facts::title(&statements[0].entry.assessment),
        "notes": notes.collect::<Vec<_>>(),
        "product_status": without_blanks(json!({
            "fixed": products(Status::Fixed),
            "known_affected": products(Status::Affected),
            "known_not_affected": products(Status::NotAffected),
            "under_investigation": products(Status::UnderInvestigation),
        })),
        "flags": flags.collect::<Vec<_>>(),
        "threats": threats.collect::<Vec<_>>(),
        "remediations": remediations.collect::<Vec<_>>(),
    }))
}
