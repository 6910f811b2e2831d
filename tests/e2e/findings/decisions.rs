//! What people decide and edit is neither lost nor applied to anything else.

use super::*;

const TPL: &str = "pkg:npm/tpl@1.1.0";

fn decide(server: &Server, finding: &str, verdict: &str, justification: Option<&str>) -> Value {
    let decision =
        json!({"verdict": verdict, "reason": "I looked.", "justification": justification});
    server.post(&format!("/api/findings/{finding}/decision"), &decision)
}

/// The verdict, and the cause of any lapse.
fn standing(server: &Server, finding: &str) -> String {
    rows(
        &json!([server.get(&format!("/api/findings/{finding}"))]),
        "/verdict /lapsed_decision/cause",
    )
    .concat()
}

#[test]
fn a_decision_covers_its_own_package_alone() {
    let sandbox = sandbox();
    let path = sandbox.path(&format!("osv/{REACHED}.json"));
    let mut advisory: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let mut twin = advisory["affected"][0].clone();
    twin["package"]["name"] = "tpl-es".into();
    advisory["affected"].as_array_mut().unwrap().push(twin);
    sandbox.advise(&advisory);
    let server = serve(&sandbox);
    let report = import(&server, &sandbox, &grype(&[(REACHED, "pkg:npm/tpl-es@1.1.0")]));
    retest(&server, &report);
    decide(&server, &format!("{report}-1"), "not_affected", None);
    assert_eq!(
        statements(&server, &report),
        ["pkg:npm/tpl-es@1.1.0 not_affected".to_owned(), format!("{TPL} affected")]
    );
}

#[test]
fn a_decision_reaches_a_duplicate_unless_that_is_decided_otherwise() {
    let sandbox = sandbox();
    let server = serve(&sandbox);
    let finding = json!({"title": "Twice", "vuln_ids": [REACHED], "package": {"name": "tpl", "version": "1.1.0", "purl": TPL}});
    let typed = json!({"target": target(&sandbox), "findings": [finding, finding]});
    let report = id(&server.post("/api/reports/manual", &typed)["report"]);
    let [first, second] = [1, 2].map(|number| format!("{report}-{number}"));
    retest(&server, &report);
    assert_eq!(decide(&server, &first, "fixed", None)["blocked_by"], json!([]));
    assert_eq!(statements(&server, &report), [format!("{TPL} fixed")]);
    let vex = |format| {
        server.get(&format!("/api/reports/{report}/vex?format={format}"))["vulnerabilities"][0]
            .take()
    };
    assert_eq!(vex("cyclonedx")["analysis"]["state"], "resolved");
    assert_eq!(vex("csaf")["product_status"], json!({"fixed": [TPL]}));

    decide(&server, &second, "still_open", None);
    assert_eq!(statements(&server, &report), [format!("{TPL} affected")]);
    assert_eq!(server.get(&format!("/api/findings/{first}"))["blocked_by"], json!([second]));
}

#[test]
fn a_retest_that_fails_changes_nothing() {
    let sandbox = sandbox();
    let server = serve(&sandbox);
    let report = import(&server, &sandbox, &grype(&[(REACHED, TPL), (REACHED, TPL)]));
    retest(&server, &report);
    decide(&server, &format!("{report}-2"), "not_affected", None);
    let before = (verdicts(&server, &report), statements(&server, &report));
    let failed =
        || server.get(&format!("/api/reports/{report}"))["findings"]["retest_failed"].take();

    std::fs::rename(sandbox.path("app"), sandbox.path("away")).unwrap();
    assert_eq!((retest(&server, &report), statements(&server, &report)), before);
    assert_eq!(failed(), 2);
    std::fs::rename(sandbox.path("away"), sandbox.path("app")).unwrap();
    assert_eq!(
        retest(&server, &report),
        ["still_open resolved_path", "not_affected resolved_path"]
    );
    assert_eq!(failed(), 0);
}

#[test]
fn only_other_code_outdates_a_report_and_its_decisions_can_be_renewed() {
    let sandbox = sandbox();
    sandbox.write("other/index.js", "");
    let server = serve(&sandbox);
    let report = import(&server, &sandbox, &grype(&[(REACHED, TPL), (UNREACHED, TPL)]));
    let finding = format!("{report}-1");
    retest(&server, &report);
    decide(&server, &finding, "fixed", None);
    let tie = |query: &str, folder| {
        let target = json!({"component": "renamed", "focus_path": sandbox.path(folder)});
        call(
            &server,
            Method::PUT,
            &format!("/api/reports/{report}{query}"),
            json!({"target": target}),
        )
    };
    let before = verdicts(&server, &report);
    assert_eq!(tie("?warn=true", "app").0, 200);
    let (status, warning) = tie("?warn=true", "other");
    assert!(status == 428 && warning.to_string().contains("2 verdicts"), "{warning}");
    assert_eq!(verdicts(&server, &report), before);

    assert_eq!(tie("", "other").1["findings"]["lapsed"], 1);
    assert_eq!(verdicts(&server, &report), ["- -"; 2]);
    assert_eq!(standing(&server, &finding), "- the report was tied to other code");
    let events = server.get(&format!("/api/reports/{report}/events"));
    assert!(events["items"][0]["summary"].as_str().unwrap().ends_with("1 decision lapsed"));
    let renewed = server.post(&format!("/api/findings/{finding}/decision/renew"), &json!({}));
    assert!(
        rows(&renewed["events"], "/kind").ends_with(&["decision_lapsed".into(), "decided".into()])
    );
    assert_eq!(standing(&server, &finding), "fixed -");
}

#[test]
fn a_decision_outlives_a_filled_in_package_and_a_first_retest_that_does_not_disprove_it() {
    let sandbox = sandbox();
    let server = serve(&sandbox);
    let mut finding = json!({"title": "One", "vuln_ids": [REACHED]});
    let typed = json!({"target": target(&sandbox), "findings": [finding, finding]});
    let report = id(&server.post("/api/reports/manual", &typed)["report"]);
    let [first, second] = [1, 2].map(|number| format!("{report}-{number}"));
    decide(&server, &first, "not_affected", Some("requires_configuration"));
    decide(&server, &second, "not_affected", Some("code_not_reachable"));
    finding["package"] = json!({"name": "tpl", "version": "1.1.0"});
    assert_eq!(
        call(&server, Method::PUT, &format!("/api/findings/{first}?warn=true"), finding).0,
        200
    );
    retest(&server, &report);
    assert_eq!(standing(&server, &first), "not_affected -");
    assert_eq!(standing(&server, &second), "still_open a retest gave another verdict: Still open");
}

#[test]
fn an_edit_is_refused_over_an_unseen_one_and_a_score_follows_its_vector() {
    let sandbox = sandbox();
    let server = &serve(&sandbox);
    let mut finding =
        json!({"title": "One", "cvss_vector": VECTOR, "cvss_score": 9.8, "severity": "critical"});
    let report = id(&server.post(
        "/api/reports/manual",
        &json!({"target": {"component": "app"}, "findings": [finding]}),
    )["report"]);
    let edit = |seen, body: &Value| {
        call(server, Method::PUT, &format!("/api/findings/{report}-1?seen={seen}"), body.clone())
    };
    finding["cvss_vector"] = VECTOR.replace("C:H/I:H/A:H", "C:L/I:N/A:N").into();
    let (_, edited) = edit(1, &finding);
    assert_eq!((&edited["cvss"]["score"], &edited["severity"]), (&json!(5.3), &json!("medium")));
    assert_eq!(edit(1, &json!({"title": "Two"})).0, 409);
    assert_eq!(edit(2, &json!({"title": "Two", "package": {"name": "", "version": "1.0"}})).0, 400);
    assert_eq!(edit(2, &json!({"title": "Two"})).0, 200);
}

#[test]
fn a_search_finds_what_a_row_shows() {
    let sandbox = sandbox();
    let server = &serve(&sandbox);
    let findings = json!([{"title": "One", "cwes": [94], "package": {"name": "tpl", "version": "1.1.0"}}, {"title": "Two"}]);
    server.post(
        "/api/reports/manual",
        &json!({"name": "Spring review", "target": {"component": "app"}, "findings": findings}),
    );
    let found = |words| server.get(&format!("/api/findings?q={words}"))["total"].take();
    assert_eq!(["tpl+1.1.0", "cwe-94", "spring+review", "autumn"].map(found), [1, 1, 2, 0]);
}
