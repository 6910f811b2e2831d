//! The table, the filters, the gates, the stated environment and the VEX for a customer.

use super::*;

fn rated(sandbox: &Sandbox, vector: &str) {
    let mut record = flaw(REACHED, "1.2.0", "render");
    record["severity"] =
        json!([{"type": "CVSS_V3", "score": format!("CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/{vector}")}]);
    sandbox.advise(&record);
}

#[test]
fn a_scan_leads_with_a_table_by_package() {
    let sandbox = sandbox();
    rated(&sandbox, "C:L/I:N/A:N");
    let text = sandbox.run("scan app").out;
    let expected = "4 alerts, 2 need action

Package     Affected  Undecided  Severity  Most urgent    Upgrade to
tpl 1.1.0   1         -          medium    CVE-2099-0021  1.2.0
dark 1.0.0  -         1          no score  CVE-2099-0024  2.0.0
";
    assert!(text.starts_with(expected) && !text.contains("Path"), "{text}");
    assert!(sandbox.run("scan app --details").out.contains("Path"));
}

#[test]
fn an_advisory_without_a_score_ranks_as_a_serious_one() {
    let sandbox = sandbox();
    rated(&sandbox, "C:L/I:N/A:N");
    reach_escape(&sandbox);
    assert!(entries(&sandbox.json("scan app"))[0].starts_with(UNREACHED));
}

#[test]
fn filters_limit_what_is_shown_but_not_the_gate_or_the_vex() {
    let sandbox = sandbox();
    rated(&sandbox, "C:L/I:N/A:N");
    let shown = |filters: &str| {
        rows(&sandbox.json(&format!("scan app {filters}"))["triage"]["entries"], "/vuln_id")
    };
    assert_eq!(shown("--verdict affected,Probably_Affected"), [REACHED, OPEN]);
    assert_eq!(shown("--package tpl --verdict not-affected"), [UNREACHED]);
    assert_eq!(shown("--severity high --verdict affected,probably-affected"), [OPEN]);
    let hidden = sandbox.run("scan app --package dark --fail-on affected");
    assert!(
        hidden.status == 1 && hidden.out.contains("The filters hide 3 alerts."),
        "{}",
        hidden.out
    );
    assert!(sandbox.run("scan app --package dark --format openvex").out.contains(REACHED));
    sandbox.run("scan app --severity grave").is_refused_with(&["low, medium"]);
}

#[test]
fn an_alert_fails_the_scan_only_if_it_meets_every_gate() {
    let sandbox = sandbox();
    rated(&sandbox, "C:L/I:N/A:N");
    let status = |gates: &str| sandbox.run(&format!("scan app {gates}")).status;
    assert_eq!(status("--fail-on affected --fail-on-severity medium"), 1);
    assert_eq!(status("--fail-on affected --fail-on-severity high"), 0);
    // The undecided alert has no score.
    assert_eq!(status("--fail-on-severity critical"), 1);
    assert_eq!(status("--fail-on affected --fail-on-fixable"), 1);
    let mut unfixed = flaw(REACHED, "", "render");
    unfixed["affected"][0]["ranges"][0]["events"] = json!([{"introduced": "0"}]);
    sandbox.advise(&unfixed);
    assert_eq!(status("--fail-on affected --fail-on-fixable"), 0);

    sandbox.run("scan app --fail-on-exploited").is_refused_with(&["db update"]);
    for (listed, expected) in [(UNREACHED, 0), (REACHED, 1)] {
        let kev = json!({"vulnerabilities": [{"cveID": listed}]});
        advisories::LocalDb::at(&sandbox.path("data/db")).put_kev(&kev.to_string()).unwrap();
        assert_eq!(status("--fail-on-exploited"), expected);
    }
}

#[test]
fn a_pull_requests_comment_leads_with_what_it_changed() {
    let sandbox = sandbox();
    sandbox.run("scan app --format json --output base.json");
    let comment = || sandbox.run("scan app --baseline base.json --format markdown").out;
    assert!(
        comment().starts_with("## This change adds no alert that needs action\n"),
        "{}",
        comment()
    );
    reach_escape(&sandbox);
    assert!(comment().starts_with("## This change worsens 1 alert\n\n| Verdict"), "{}", comment());
}

#[test]
fn the_environment_of_a_component_or_a_scan_rescores_it() {
    let sandbox = sandbox();
    rated(&sandbox, "C:H/I:H/A:H");
    let scan = sandbox.json(&format!("scan app --vuln {REACHED} --environment network=internal"));
    assert_eq!(scan["assessments"][0]["assessment"]["cvss_score"], 8.8);

    sandbox
        .write("config/repos.yaml", "components:\n  app:\n    environment: {Network: Internal}\n");
    let server = crate::server::Server::start(&mut sandbox.command("serve"));
    let job = server.submit(
        &json!({"component_name": "app", "vuln_id": REACHED, "focus_path": sandbox.path("app")}),
    );
    server.wait_for(&job, "/status", "completed");
    let rescored = server.get(&format!("{job}/result"))["assessment"]["adjusted_cvss"].take();
    assert_eq!(rescored["adjusted_score"], 8.8);
    assert!(rescored["reasons"][1].as_str().unwrap().starts_with("MAV:A, because"));
}

#[test]
fn a_customers_vex_is_about_the_product_and_has_nothing_internal() {
    const PRODUCT: &str = "pkg:generic/acme/shop@2.4.0";
    let sandbox = sandbox();
    sandbox.run(&format!(
        "decide {OPEN} app --verdict not-affected --reason see/secret.js --by alice"
    ));
    let vex = |format: &str, more: &str| {
        sandbox.run(&format!("scan app --format {format} --product {PRODUCT} --author Acme{more}"))
    };
    for (format, author, product, part) in [
        (
            "openvex",
            "/author",
            "/statements/0/products/0/@id",
            "/statements/0/products/0/subcomponents/0/@id",
        ),
        (
            "cyclonedx",
            "/metadata/authors/0/name",
            "/metadata/component/purl",
            "/dependencies/0/dependsOn/0",
        ),
        (
            "csaf",
            "/document/publisher/name",
            "/product_tree/relationships/0/relates_to_product_reference",
            "/product_tree/relationships/0/product_reference",
        ),
    ] {
        let ran = vex(format, "");
        let found = rows(&json!([ran.json()]), &[author, product, part].join(" "));
        assert_eq!(found, [format!("Acme {PRODUCT} pkg:npm/tpl@1.1.0")]);
        for internal in ["index.js", "render", "secret", "alice", "\"app\""] {
            assert!(!ran.out.contains(internal), "{internal} in {}", ran.out);
        }
        assert!(vex(format, " --internal-details true").out.contains("index.js"));
    }
    sandbox.run("scan app --product shop").is_refused_with(&["purl with a version"]);
}
