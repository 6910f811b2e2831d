//! SARIF 2.1.0, with each call path as a code flow. Cleared entries are left out, since that is
//! what closes an alert in code scanning.

use domain::Verdict;
use domain::code::{CallPath, Hop};
use domain::purl::encode;
use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{TOOL, VERSION, detail, without_blanks};
use crate::Reason;
use crate::wording::work_list;
use crate::wording::{facts, path};
use domain::untrusted::name;
use triage::{Change, Entry, Triage};

const MAX_HOPS: usize = 100;

pub(super) fn document(triage: &Triage) -> Value {
    let entries = || triage.open().filter(|entry| !entry.id().is_empty());
    let rules: IndexMap<&str, Value> = entries().map(|entry| (entry.id(), rule(entry))).collect();
    let unnamed = triage.open().filter(|entry| entry.id().is_empty()).map(Entry::reason);
    let gaps: IndexSet<_> = triage.gaps().iter().chain(&triage.missing).collect();
    let warnings: Vec<Value> = (gaps.into_iter().map(facts::gap).chain(unnamed))
        .map(|text| json!({"level": "warning", "message": message(&text)}))
        .collect();
    json!({
        "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": TOOL,
                "version": VERSION,
                "rules": rules.into_values().collect::<Vec<_>>(),
            }},
            "invocations": [{
                "executionSuccessful": triage.missing.is_empty() && triage.unread_advisories().is_empty(),
                "toolExecutionNotifications": warnings,
            }],
            "originalUriBaseIds": {
                "DEPENDENCIES": {"description": {"text": "The published files of each package"}},
            },
            "results": entries().map(result).collect::<Vec<_>>(),
        }],
    })
}

fn rule(entry: &Entry) -> Value {
    let title = facts::title(&entry.assessment).unwrap_or_else(|| name(entry.id()));
    json!({
        "id": entry.id(),
        "shortDescription": message(&title),
        "fullDescription": message(&title),
        "help": message(&work_list::fix(entry).unwrap_or(title.clone())),
        "helpUri": format!("https://osv.dev/vulnerability/{}", encode(entry.id())),
        "properties": without_blanks(json!({
            "tags": ["security", "vulnerability"],
            "security-severity": entry.score().map(|score| format!("{score:.1}")),
        })),
    })
}

fn result(entry: &Entry) -> Value {
    let found = entry.assessment.code().and_then(|code| code.reach.path());
    without_blanks(json!({
        "ruleId": entry.id(),
        "level": match entry.verdict() {
            Verdict::Affected => "error",
            Verdict::ProbablyAffected => "warning",
            Verdict::Inconclusive | Verdict::NotAffected => "note",
        },
        "message": message(&format!("{}: {}", entry.label(), detail(entry))),
        "locations": [{"physicalLocation": place(entry, found)}],
        "codeFlows": found.map(flow).into_iter().collect::<Vec<_>>(),
        "partialFingerprints": {"flawAndPackage/v1": hex::encode(Sha256::digest(entry.key()))},
        "baselineState": entry.change.map(|change| match change {
            Change::New => "new",
            Change::Worse | Change::Better => "updated",
            Change::Unchanged => "unchanged",
        }),
    }))
}

/// Where the project's own code leaves for the flaw, or else where the package is listed.
fn place(entry: &Entry, found: Option<&CallPath>) -> Value {
    let mut hops = found.iter().flat_map(|path| &path.hops).rev();
    let own = hops
        .find_map(|hop| Some((hop.file.as_deref().filter(|_| hop.package.is_none())?, hop.line)));
    let listed = entry.copy().and_then(|(_, copy)| copy.listed_at.first());
    let manifest = entry.assessment.evidence.presence.iter().flat_map(|it| &it.manifests).next();
    let (file, line) = own
        .or(listed.map(|at| (&*at.file, at.line)))
        .unwrap_or((manifest.map_or(".", String::as_str), None));
    json!({"artifactLocation": {"uri": uri(file)}, "region": {"startLine": line.unwrap_or(1).max(1)}})
}

fn flow(found: &CallPath) -> Value {
    let steps: Vec<Value> = path::ends(found, MAX_HOPS).map(|(_, hop)| step(hop)).collect();
    json!({
        "message": message(&format!("From {}", path::entry(found.entry))),
        "threadFlows": [{"locations": steps}],
    })
}

fn step(hop: &Hop) -> Value {
    let file = uri(hop.file.as_deref().unwrap_or("."));
    let artifact = match &hop.package {
        Some(package) => {
            json!({"uri": format!("{}/{file}", encode(package)), "uriBaseId": "DEPENDENCIES"})
        }
        None => json!({"uri": file}),
    };
    let snippet = hop.code.as_ref().map(|code| json!({"text": name(code)}));
    let region = json!({"startLine": hop.line.unwrap_or(1).max(1), "snippet": snippet});
    let within = hop.package.as_ref().map(|it| format!(" in {}", name(it))).unwrap_or_default();
    json!({"location": {
        "physicalLocation": {"artifactLocation": artifact, "region": without_blanks(region)},
        "message": message(&(name(&hop.function) + &within)),
    }})
}

fn uri(file: &str) -> String {
    file.split('/').map(encode).collect::<Vec<_>>().join("/")
}

/// Brackets would make a link, and braces a placeholder.
fn message(text: &str) -> Value {
    let text = text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    json!({"text": text.replace('{', "{{").replace('}', "}}")})
}
