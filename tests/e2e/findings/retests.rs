use super::*;

#[test]
fn a_report_goes_from_import_through_retest_and_decision_to_audit_export_and_score() {
    let sandbox = sandbox();
    let server = serve(&sandbox);
    let report = import(&server, &sandbox, &four_alerts());
    let found = retest(&server, &report);
    assert_eq!(
        found[..3],
        ["still_open resolved_path", "not_affected no_path", "not_affected not_imported"]
    );
    assert!(found[3].starts_with("inconclusive"), "{found:?}");
    let reached = server.get(&format!("/api/findings/{report}-1"));
    let cited = rows(&reached["result"]["citations"], "/file /quote");
    assert!(
        cited.contains(&"index.js require('tpl').render(process.argv[2]);".into()),
        "{cited:?}"
    );

    let decision = json!({"verdict": "not_affected", "reason": "Off in production.", "justification": "requires_configuration"});
    let before = server.get(&format!("/api/findings/{report}-4"));
    let decided = server.post(&format!("/api/findings/{report}-4/decision"), &decision);
    assert_eq!(
        (&decided["verdict"], &decided["result"]),
        (&json!("not_affected"), &before["result"])
    );
    assert_eq!(
        rows(&decided["events"], "/kind /actor"),
        ["created service", "retest_started service", "concluded agentyzer", "decided service"]
    );
    let cleared = ["pkg:npm/tpl@1.1.0", "pkg:npm/%40acme/idle@1.0.0", "pkg:npm/dark@1.0.0"]
        .map(|it| format!("{it} not_affected"));
    assert_eq!(
        statements(&server, &report),
        [&["pkg:npm/tpl@1.1.0 affected".into()], &cleared[..]].concat()
    );

    let job = format!("/jobs/{}", reached["retests"][0]["job_id"].as_str().unwrap());
    call(&server, Method::DELETE, &job, Value::Null);
    assert_eq!(call(&server, Method::GET, &job, Value::Null).0, 404);
    let export = server.get("/api/export");
    drop(server);

    let server = serve(&sandbox);
    let kept = server.get(&format!("/api/retest-sessions/{report}-1-1/result"));
    assert_eq!(kept["assessment"]["verdict"], "Affected");
    let audit = server.get("/api/audit");
    assert_eq!(json!([audit["total"], audit["reproduced"], audit["intact"]]), json!([4, 4, true]));
    assert_eq!(server.get("/api/export")["reports"], export["reports"]);

    sandbox.write("export.json", export.to_string());
    let score = |second| {
        let truths = [(REACHED, "affected"), (UNREACHED, second), (OPEN, "not_affected")];
        sandbox.write(
            "truth.jsonl",
            truths
                .map(|(id, truth)| format!("{}\n", json!({"vuln_id": id, "truth": truth})))
                .concat(),
        );
        let ran = sandbox.run("eval truth.jsonl --export export.json --format json");
        (
            ran.status,
            rows(&serde_json::from_str::<Value>(&ran.out).unwrap()["cases"], "/outcome").join(" "),
        )
    };
    assert_eq!(score("not_affected"), (0, "correct correct inconclusive".into()));
    assert_eq!(score("still_open"), (1, "correct false_clear inconclusive".into()));
}

#[test]
fn fixed_needs_evidence_that_it_was_there_and_a_decision_lapses_when_the_flaw_opens() {
    let sandbox = sandbox();
    sandbox.commit();
    sandbox.git("tag v1");
    sandbox.write("app/index.js", "require('tpl').escape(process.argv[2]);\n");
    sandbox.commit();
    let server = serve(&sandbox);
    let tpl = "pkg:npm/tpl@1.1.0";
    let report = import(&server, &sandbox, &grype(&[(REACHED, tpl), (UNREACHED, tpl)]));
    let at = |revision: &str| {
        let mut target = target(&sandbox);
        target["revision"] = revision.into();
        call(&server, Method::PUT, &format!("/api/reports/{report}"), json!({"target": target}));
        retest(&server, &report)
    };
    assert_eq!(at("v1"), ["still_open resolved_path", "not_affected no_path"]);
    let decision = json!({"verdict": "not_affected", "reason": "Never called."});
    server.post(&format!("/api/findings/{report}-2/decision"), &decision);
    assert_eq!(at("main"), ["fixed no_path", "still_open resolved_path"]);
    assert_eq!(at("v9"), ["- -"; 2]);
    assert_eq!(server.get("/api/audit")["reproduced"], 6);

    let at_v1 = server.get(&format!("/api/retest-sessions/{report}-1-1"));
    let again = server.follow_up(&format!("/jobs/{}", at_v1["job_id"].as_str().unwrap()));
    assert_eq!(again["assessment"]["verdict"], "Affected");
    assert_eq!(again["source_input"]["resolved_commit"], at_v1["result"]["commit"]);
}

#[test]
fn a_reported_version_that_is_gone_is_cleared_only_where_the_source_can_tell() {
    let sandbox = sandbox();
    sandbox.lock("app", &[("tpl", "1.2.0"), ("dark", "1.0.0")]);
    sandbox.write("app/node_modules/tpl/package.json", r#"{"name": "tpl", "version": "1.2.0"}"#);
    let server = serve(&sandbox);
    let mut alerts = grype(&[
        (REACHED, "pkg:npm/tpl@1.1.0"),
        (REACHED, "pkg:npm/tpl@1.2.0"),
        (REACHED, "pkg:deb/debian/tpl@1.1.0"),
        (IDLE, "pkg:npm/%40acme/idle@1.0.0"),
    ]);
    let report = import(&server, &sandbox, &alerts);
    assert_eq!(
        retest(&server, &report),
        [
            "fixed out_of_range",
            "not_affected out_of_range",
            "inconclusive blocked",
            "not_affected absent"
        ]
    );
    assert!(!statements(&server, &report).contains(&"pkg:npm/tpl@1.1.0 not_affected".into()));

    alerts["source"] = json!({"type": "image"});
    let image = import(&server, &sandbox, &alerts);
    let of_image = retest(&server, &image);
    assert_eq!([&of_image[0], &of_image[3]], ["inconclusive blocked"; 2]);

    // An edit changes nothing about the retests before it.
    let edit = json!({"title": "No package", "vuln_ids": [IDLE]});
    assert_eq!(call(&server, Method::PUT, &format!("/api/findings/{image}-4"), edit).0, 200);
    for finding in [format!("{report}-3"), format!("{image}-1"), format!("{image}-4")] {
        assert_eq!(proof(&server, &finding), "Inconclusive blocked - none");
    }
    assert_eq!(proof(&server, &format!("{report}-4")), "Not Affected absent - none");
}

/// What the first retest's result, view and ticket agree on.
fn proof(server: &Server, finding: &str) -> String {
    let [result, view] =
        ["result", "view"].map(|it| server.get(&format!("/api/retest-sessions/{finding}-1/{it}")));
    let found = &result["assessment"];
    assert_eq!(*found, view["assessment"]);
    let heading = view["ticket"].as_str().unwrap().lines().next().unwrap();
    assert!(heading.contains(&format!(": {} by", found["verdict"].as_str().unwrap())), "{heading}");
    rows(&json!([found]), "/verdict /rule /copies/0/version /exposure").concat()
}

#[test]
fn the_proof_is_of_the_version_that_the_finding_names() {
    let sandbox = sandbox();
    sandbox.lock("app/admin", &[("tpl", "1.2.0")]);
    let server = serve(&sandbox);
    let alerts = grype(&[(REACHED, "pkg:npm/tpl@1.1.0"), (REACHED, "pkg:npm/tpl@1.2.0")]);
    let report = import(&server, &sandbox, &alerts);
    assert_eq!(retest(&server, &report), ["still_open resolved_path", "not_affected out_of_range"]);
    assert_eq!(
        [1, 2].map(|number| proof(&server, &format!("{report}-{number}"))),
        ["Affected resolved_path 1.1.0 direct", "Not Affected out_of_range 1.2.0 none"]
    );
}

#[test]
fn an_edit_is_a_new_version_and_another_advisory_starts_over() {
    let sandbox = sandbox();
    let server = serve(&sandbox);
    let typed =
        json!({"findings": [{"title": "One", "vuln_ids": [IDLE]}, {"title": "SQL injection"}]});
    let report = id(&server.post("/api/reports/manual", &typed)["report"]);
    let (path, finding) = (format!("/api/reports/{report}"), format!("/api/findings/{report}-1"));
    assert_eq!(call(&server, Method::POST, &format!("{path}/retest"), json!({})).0, 409);
    call(&server, Method::PUT, &path, json!({"target": target(&sandbox)}));
    assert_eq!(retest(&server, &report), ["not_affected not_imported", "- -"]);
    let (status, refusal) =
        call(&server, Method::POST, &format!("/api/findings/{report}-2/retest"), json!({}));
    assert!(status == 409 && refusal["detail"].as_str().unwrap().contains("needs a model"));

    let edit =
        |id| call(&server, Method::PUT, &finding, json!({"title": "Two", "vuln_ids": [id]})).1;
    assert_eq!(edit(IDLE)["verdict"], "not_affected");
    let edited = edit(REACHED);
    assert_eq!(edited["verdict"], Value::Null);
    assert_eq!(
        rows(&edited["versions"], "/origin /content/title"),
        ["manual One", "edit Two", "edit Two"]
    );
}
