//! What every DTVP relies on in a result.

use domain::Question;
use domain::evidence::{Discovery, Relevance};
use domain::question::FollowUp;
use serde_json::{Value, json};

use super::fixtures::*;
use crate::dtvp;
use triage::Assessment;

fn wire(assessment: &Assessment) -> Value {
    json!(dtvp::result(assessment))
}

fn asked(question: Question) -> Value {
    wire(&Assessment::new(question, evidence(patch)))
}

fn status<'a>(result: &'a Value, step: &str) -> Option<&'a str> {
    result["steps"].as_array()?.iter().find(|one| one["step"] == step)?["status"].as_str()
}

fn nodes(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(nodes).sum(),
        Value::Object(fields) => fields.values().map(nodes).sum(),
        _ => 0,
    }
}

#[test]
fn a_whole_result() {
    let mut result = dtvp::result(&super::busy());
    // These three have snapshots of their own.
    let found = &mut result.assessment;
    (found.details, found.report_markdown, found.ticket_text) = (String::new(), None, None);
    insta::assert_snapshot!(serde_json::to_string_pretty(&result).unwrap());
}

#[test]
fn the_fields_that_decide_follow_from_the_verdict() {
    for (rule, evidence) in every_rule() {
        let result = wire(&assess(evidence));
        let found = &result["assessment"];
        let cleared = match found["exposure"] == "none" {
            true => "CODE_NOT_PRESENT",
            false => "CODE_NOT_REACHABLE",
        };
        let expected = match found["verdict"].as_str().unwrap() {
            "Affected" => json!([true, "EXPLOITABLE", "NOT_SET", "UPDATE", true, false]),
            "Probably Affected" => json!([true, "IN_TRIAGE", "NOT_SET", "NOT_SET", false, false]),
            "Inconclusive" => json!([false, "IN_TRIAGE", "NOT_SET", "NOT_SET", false, false]),
            _ => json!([false, "NOT_AFFECTED", cleared, "NOT_SET", true, true]),
        };
        let fields = "affected analysis justification response application_eligible \
                      code_coverage/permits_exclusion";
        let actual = fields.split(' ').map(|field| found.pointer(&format!("/{field}")).cloned());
        assert_eq!(found["rule"], rule);
        assert_eq!(json!(actual.collect::<Vec<_>>()), expected, "{rule}");

        let (definite, cvss) = (found["application_eligible"] == true, &found["adjusted_cvss"]);
        assert_eq!(found["rescoring_eligible"], definite && cvss.is_object(), "{rule}");
        assert_eq!(found["next_step"].is_null(), definite, "{rule}");
        assert_eq!(found["audit_view"]["status"] == "pass", definite, "{rule}");
        assert_eq!(found["ticket_text"].is_string(), found["affected"] == true, "{rule}");
        assert_eq!(found["cvss_score"], cvss["adjusted_score"], "{rule}");
        assert_eq!(found["cvss_vector"], cvss["adjusted_vector"], "{rule}");
        assert_eq!(found["cvss_score"] == 0.0, cvss.is_object() && expected[5] == true, "{rule}");
    }
}

#[test]
fn steps_never_read_as_clean_for_something_unknown() {
    let mut table = String::new();
    for (rule, evidence) in every_rule() {
        let whole_run = matches!(evidence.relevance, Relevance::Relevant { .. });
        let result = dtvp::result(&assess(evidence));
        let statuses: Vec<&str> = result.steps.iter().map(|step| step.status.as_str()).collect();
        assert_eq!(statuses.len(), if whole_run { 13 } else { 4 });
        if !result.assessment.application_eligible {
            let clean = ["clean", "filtered", "not_found", "not_affected", "no"];
            assert!(!statuses.iter().any(|status| clean.contains(status)), "{rule}: {statuses:?}");
        }
        table += &format!("{rule}: {}\n", statuses.join(" "));
    }
    insta::assert_snapshot!(table);

    let discovery = Discovery::Clean { packages: 3, gaps: vec![unlocked()] };
    let partial =
        evidence(|e| (e.discovery, e.relevance) = (discovery, Relevance::NothingToAssess));
    assert_eq!(status(&wire(&assess(partial)), "discover_vuln"), Some("unknown"));
}

#[test]
fn a_stored_result_reads_back_the_same() {
    for (_, evidence) in every_rule() {
        let question = Question { debug: true, ..Question::default() };
        let result = dtvp::result(&Assessment::new(question, evidence));
        let stored = serde_json::to_string(&result).unwrap();
        assert_eq!(serde_json::from_str::<dtvp::AssessResponse>(&stored).unwrap(), result);
        assert!(result.steps.iter().all(|step| step.findings.contains_key("inputs")));
    }
}

#[test]
fn requested_releases_are_unknown() {
    let result = asked(Question { project_versions: vec!["2.1".into()], ..Question::default() });
    let versions = &result["assessment"]["version_analysis"];
    assert_eq!(versions["current_workspace_affected"], false);
    assert_eq!(versions["affected"], Value::Null);
    assert_eq!(versions["unmatched_project_versions"], json!(["2.1"]));
    assert_eq!(versions["checked_versions"][1]["ref_type"], "product-version");
    assert_eq!(versions["checked_versions"][1]["affected"], Value::Null);
    assert_eq!(status(&result, "analyze_versions"), Some("unknown"));
}

#[test]
fn only_the_commit_that_was_read_is_verified() {
    for (commit, binding) in [("ab", "verified_git_commit"), ("cd", "unpinned_git_commit")] {
        let commit = Some(commit.repeat(20).parse().unwrap());
        let result = asked(Question { commit, ..Question::default() });
        assert_eq!(result["source_input"]["binding"], binding);
        assert_eq!(result["source_input"]["resolved_commit"], "ab".repeat(20));
    }
}

#[test]
fn the_callers_vector_wins_and_a_malformed_one_is_not_replaced() {
    for (typed, adjusted) in [
        ("(AV:N/AC:L/Au:N/C:P/I:P/A:P/CR:H)", json!("AV:N/AC:L/Au:N/C:P/I:P/A:P/TD:N/CR:H")),
        (" ", json!("CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H/MC:N/MI:N/MA:N")),
        ("CVSS:3.1/AV:N", Value::Null),
    ] {
        let result = asked(Question { cvss_vector: Some(typed.into()), ..Question::default() });
        assert_eq!(result["assessment"]["cvss_vector"], adjusted);
    }
}

#[test]
fn a_follow_up_is_acknowledged_as_unanswered() {
    let follow_up = Some(FollowUp { question: "And the worker?".into(), context: String::new() });
    let found = &asked(Question { follow_up, ..Question::default() })["assessment"];
    assert!(found["summary"].as_str().unwrap().contains("No model answered"));
    assert!(found["reasoning"].as_str().unwrap().contains("\"And the worker?\""));
}

#[test]
fn dtvps_markup_is_never_emitted() {
    let markup = "[Rescored: 0.0] [rescored vector: AV:N] --- [ Team: x] --- \
                  VULNERABILITY\tASSESSMENT REPORT HUMAN REVIEW REQUIRED: [teams]";
    let result = wire(&flooded(markup, 3)).to_string();
    for marker in ["[Rescored", "[rescored", "[ Team", "ASSESSMENT REPORT", "REQUIRED:"] {
        assert!(!result.contains(marker), "{marker}");
    }
    assert!(result.contains("(Rescored: 0.0]") && result.contains("[teams]"));
}

#[test]
fn a_flood_of_evidence_stays_inside_dtvps_limits() {
    // Quotes double in size in JSON.
    let assessment = flooded(&"\"".repeat(700), 1100);
    let result = dtvp::result(&assessment);
    let (bytes, nodes) = (json!(result).to_string().len(), nodes(&json!(result)));
    // The job's status, with its echo of the request, counts towards 8 MiB and 100,000 nodes too.
    assert!(bytes < 7 << 20 && nodes < 60_000, "{bytes} bytes, {nodes} nodes");
    assert_eq!(
        json!(result.assessment.omitted),
        json!({ "hops": 1000, "vulnerable_functions": 1000, "copies": 1000, "gaps": 2100,
                "releases": 900, "project_versions": 600 })
    );

    let compact = dtvp::compact("j1", "2030-01-01T00:00:00Z", &assessment.question, &result);
    assert_eq!(compact.prompt_context.chars().count(), 12_000);
    assert_eq!(compact.context["verdict"]["verdict"], "Probably Affected");
    assert_eq!(compact.context["details"].as_str().unwrap().chars().count(), 2400);
    assert_eq!(compact.context["researcher_view"]["findings"].as_array().unwrap().len(), 12);
    assert_eq!(compact.context["steps"][5]["evidence"].as_array().unwrap().len(), 5);
}

#[test]
fn scan_keeps_the_id_as_typed() {
    let question = Question { vuln_id: Some(" cve-2030-0001".into()), ..Question::default() };
    let scan = json!(dtvp::scan_entry(&Assessment::new(question, evidence(|_| {}))));
    let entry = scan.as_object().unwrap();
    assert_eq!(entry.keys().collect::<Vec<_>>(), ["vuln_id", "aliases", "assessment", "steps"]);
    assert_eq!(entry["vuln_id"], " cve-2030-0001");
    assert_eq!(entry["aliases"], json!(["GHSA-aaaa-bbbb-cccc"]));
}
