use super::*;

#[test]
fn lists_are_filtered_sorted_and_paged_with_exact_totals() {
    let sandbox = sandbox();
    let server = serve(&sandbox);
    let finding = |n: usize| {
        let severity = ["Low", "Critical", "Medium"][n % 3];
        json!({"title": format!("Flaw {n:04}"), "severity": severity, "description": format!("In part {}.", n % 10), "ours": n})
    };
    let report =
        import(&server, &sandbox, &json!({"findings": (0..1200).map(finding).collect::<Vec<_>>()}));
    let page = |query: &str| {
        let page = server.get(&format!("/api/findings?limit=2&{query}"));
        format!("{} {:?}", page["total"], rows(&page["items"], "/title"))
    };
    assert_eq!(page("offset=399"), r#"1200 ["Flaw 1198", "Flaw 0002"]"#);
    assert_eq!(
        page("q=FLAW+7.&severity=low,%20Medium&sort=title&order=desc"),
        r#"80 ["Flaw 1197", "Flaw 1187"]"#
    );
    assert_eq!(page("verdict=fixed"), "0 []");
    assert_eq!(server.get("/api/findings?limit=1001")["detail"][0]["loc"][1], "limit");
    assert_eq!(server.get(&format!("/api/findings/{report}-1101/original")), finding(1100));
    assert_eq!(server.get("/api/overview")["findings"]["open_by_severity"]["critical"], 400);
}

#[test]
fn enrichment_is_opt_in_fills_only_what_is_empty_and_counts_its_failures() {
    let model = scripted::Server::start(|asked| match asked.text().contains("Hopeless") {
        true => say(json!({"cvss_vector": "high", "attack_techniques": ["CWE-89"]})),
        false => say(
            json!({"cvss_vector": VECTOR, "attack_techniques": ["T1190", "CWE-89"], "inferred": false}),
        ),
    });
    let (sandbox, model) = (sandbox(), model.unwrap());
    let server = serve_with(&sandbox, &model);
    let mut typed = json!({"findings": [
        {"title": "Rated", "cvss_score": 3.1},
        {"title": "Hopeless", "cwes": [89]},
        {"title": "Whole", "cvss_vector": VECTOR, "attack_techniques": ["t1059.007"]},
    ]});
    assert_eq!(server.post("/api/reports/manual", &typed)["enrichment"], Value::Null);
    assert_eq!(model.asked().len(), 0);

    typed["enrich"] = true.into();
    let entered = server.post("/api/reports/manual", &typed);
    let count = &entered["enrichment"];
    assert_eq!(json!([count["attempted"], count["enriched"], count["failed"]]), json!([2, 1, 1]));
    let taxonomy = |number| {
        let finding = server.get(&format!("/api/findings/{}-{number}", id(&entered["report"])));
        json!([finding["content"]["cvss"], finding["content"]["attack"]])
    };
    assert_eq!(
        taxonomy(1),
        json!([{"vector": null, "score": 3.1, "inferred": false}, {"techniques": ["T1190"], "inferred": true}])
    );
    assert_eq!(taxonomy(2), json!([null, null]));

    typed["findings"][2]["attack_techniques"][0] = "CWE-89".into();
    let refusal = server.post("/api/reports/manual", &typed)["detail"].take();
    assert!(refusal.as_str().unwrap().starts_with("Finding 3: \"CWE-89\" is not"), "{refusal}");
    assert_eq!(server.get("/api/reports")["total"], 2);
}
