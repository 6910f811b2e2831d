use super::*;

#[test]
fn a_detailed_scan_ends_with_what_needs_action_and_the_upgrades() {
    let sandbox = sandbox();
    assert_eq!(
        entries(&sandbox.json("scan app")),
        [
            "CVE-2099-0021 tpl 1.1.0 Affected",
            "CVE-2099-0024 dark 1.0.0 Probably Affected",
            "CVE-2099-0022 tpl 1.1.0 Not Affected",
            "CVE-2099-0023 @acme/idle 1.0.0 Not Affected",
        ]
    );
    reach_escape(&sandbox);
    let end = "4 alerts, 3 need action\n  Upgrading tpl 1.1.0 → 1.10.0 fixes 2 alerts\n  \
               Upgrading dark 1.0.0 → 2.0.0 fixes 1 alert\n";
    let text = sandbox.run("scan app --details").out;
    assert!(text.ends_with(end), "{text}");
}

#[test]
fn an_upgrade_steps_over_a_later_range_of_another_flaw() {
    let sandbox = sandbox();
    reach_escape(&sandbox);
    let mut twice = flaw(REACHED, "1.2.0", "render");
    let events = twice["affected"][0]["ranges"][0]["events"].as_array_mut().unwrap();
    events.extend([json!({"introduced": "1.9.0"}), json!({"fixed": "1.11.0"})]);
    sandbox.advise(&twice);
    assert_eq!(sandbox.json("scan app")["triage"]["upgrades"][0]["to"], "1.11.0");
}

#[test]
fn each_scanner_s_report_gives_the_same_entries() {
    let sandbox = sandbox();
    let ids = [UNREACHED, UNREACHED_ALIAS, REACHED];
    let tpl = json!({"name": "tpl", "version": "1.1.0", "purl": "pkg:npm/tpl@1.1.0"});
    let of_trivy =
        ids.map(|id| json!({"VulnerabilityID": id, "PkgName": "tpl", "InstalledVersion": "1.1.0"}));
    let of_track = ids.map(|id| json!({"component": tpl, "vulnerability": {"vulnId": id}}));
    let of_osv = json!({
        "package": {"name": "tpl", "version": "1.1.0", "ecosystem": "npm"},
        "vulnerabilities": ids.map(|id| json!({"id": id})),
    });
    for report in [
        json!({"SchemaVersion": 2, "Results": [{"Type": "yarn", "Vulnerabilities": of_trivy}]}),
        json!({"matches": ids.map(|id| json!({"vulnerability": {"id": id}, "artifact": tpl}))}),
        json!({"results": [{"packages": [of_osv]}]}),
        json!({"findings": of_track}),
        json!(of_track),
    ] {
        sandbox.write("report.json", format!("\u{feff}{report:#}").replace('\n', "\r\n"));
        assert_eq!(
            entries(&sandbox.json("scan app --findings report.json")),
            ["CVE-2099-0021 tpl 1.1.0 Affected", "CVE-2099-0022 tpl 1.1.0 Not Affected"]
        );
    }
    sandbox.run("scan app --findings app/package.json").is_refused_with(&["package.json", "Grype"]);
}

#[test]
fn an_alert_on_something_that_the_source_does_not_show_is_never_cleared() {
    let sandbox = sandbox();
    let alert = |id, purl| json!({"vulnerability": {"id": id}, "artifact": {"name": "tpl", "purl": purl, "version": "1.1.0"}});
    let alerts = [
        alert(UNREACHED, "pkg:npm/tpl@1.0.5"),
        alert(UNREACHED, "pkg:deb/debian/tpl@1.1.0"),
        alert(IDLE, "pkg:npm/tpl@1.1.0"),
        alert("", "pkg:npm/tpl@1.1.0"),
    ];
    sandbox.write("report.json", json!({"matches": alerts}).to_string());
    let vex = sandbox.run("scan app --findings report.json --format openvex").json();
    let mut statements = rows(&vex["statements"], "/vulnerability/name /products/0/@id /status");
    statements.sort();
    assert_eq!(
        statements,
        [
            "\"\" pkg:npm/tpl@1.1.0 under_investigation",
            "CVE-2099-0022 pkg:deb/debian/tpl@1.1.0 under_investigation",
            "CVE-2099-0022 pkg:npm/tpl@1.0.5 under_investigation",
            "CVE-2099-0022 pkg:npm/tpl@1.1.0 not_affected",
            "CVE-2099-0023 pkg:npm/%40acme/idle@1.0.0 not_affected",
            "CVE-2099-0023 pkg:npm/tpl@1.1.0 under_investigation",
        ]
    );
}

#[test]
fn stated_functions_decide_and_a_misspelt_one_clears_nothing() {
    let sandbox = sandbox();
    sandbox.advise(&record(OPEN, "npm", "tpl", "2.0.0"));
    let scan = |vuln: &str, package: &str, function: &str| {
        let yaml = format!(
            "advisories:\n- vuln: {vuln}\n  package: {package}\n  functions: [{function}]\n"
        );
        sandbox.write("f.yaml", yaml);
        let mut scan = sandbox.json(&format!("scan app --functions f.yaml --vuln {vuln}"));
        scan["assessments"][0]["assessment"].take()
    };
    let reached = scan(OPEN, "tpl", "render");
    assert_eq!(reached["verdict"], "Affected");
    assert_eq!(reached["vulnerable_functions"][0]["sources"], json!(["stated in f.yaml"]));
    assert_eq!(scan(OPEN, "tpl", "escape")["verdict"], "Not Affected");
    assert_eq!(scan(OPEN, "tpl", "'escape', 'rendr'")["verdict"], "Probably Affected");
    assert_eq!(scan(UNREACHED, "tpl", "render")["verdict"], "Affected");
    assert_eq!(scan(UNREACHED, "tlp", "render")["verdict"], "Inconclusive");
    sandbox.write("f.yaml", "advisories:\n- id: x\n");
    sandbox.run("scan app --functions f.yaml").is_refused_with(&["f.yaml", "`functions`"]);
}

#[test]
fn a_cluster_s_report_gives_the_alerts_of_its_resources() {
    let sandbox = sandbox();
    let alert = json!({"VulnerabilityID": REACHED, "PkgName": "tpl", "InstalledVersion": "1.1.0"});
    let resource =
        json!({"Kind": "Pod", "Results": [{"Type": "node-pkg", "Vulnerabilities": [alert]}]});
    sandbox.write(
        "report.json",
        json!({"SchemaVersion": 2, "ClusterName": "one", "Resources": [resource]}).to_string(),
    );
    let scan = sandbox.json("scan app --findings report.json");
    assert_eq!(entries(&scan), ["CVE-2099-0021 tpl 1.1.0 Affected"]);
}

#[test]
fn a_report_past_the_limit_is_refused_by_its_size() {
    let sandbox = sandbox();
    // A sparse file: it takes no space, and could never be read into memory.
    std::fs::File::create(sandbox.path("report.json")).unwrap().set_len(1 << 40).unwrap();
    sandbox.run("scan app --findings report.json").is_refused_with(&["report.json", "MiB"]);
}
