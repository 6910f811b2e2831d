use super::*;

fn document(sandbox: &Sandbox, format: &str) -> Value {
    sandbox.run(&format!("scan app --format {format}")).json()
}

fn suppressed(sandbox: &Sandbox) -> Vec<String> {
    let mut all = rows(&document(sandbox, "cyclonedx")["vulnerabilities"], "/analysis/state /id");
    all.retain(|row| row.starts_with("not_affected"));
    all
}

#[test]
fn each_vex_suppresses_exactly_what_is_cleared() {
    let sandbox = sandbox();
    let fields = "/id /source/name /affects/0/ref /analysis/state /analysis/justification";
    assert_eq!(
        rows(&document(&sandbox, "cyclonedx")["vulnerabilities"], fields),
        [
            "CVE-2099-0021 NVD pkg:npm/tpl@1.1.0 exploitable -",
            "CVE-2099-0024 NVD pkg:npm/dark@1.0.0 in_triage -",
            "CVE-2099-0022 NVD pkg:npm/tpl@1.1.0 not_affected code_not_reachable",
            "GHSA-2222-3333-0022 GITHUB pkg:npm/tpl@1.1.0 not_affected code_not_reachable",
            "CVE-2099-0023 NVD pkg:npm/%40acme/idle@1.0.0 not_affected code_not_reachable",
        ]
    );
    let fields = "/vulnerability/name /vulnerability/aliases/0 /status /justification";
    assert_eq!(
        rows(&document(&sandbox, "openvex")["statements"], fields),
        [
            "CVE-2099-0021 - affected -",
            "CVE-2099-0024 - under_investigation -",
            "CVE-2099-0022 GHSA-2222-3333-0022 not_affected vulnerable_code_not_in_execute_path",
            "CVE-2099-0023 - not_affected vulnerable_code_not_in_execute_path",
        ]
    );
    let fields = "/cve /product_status/known_not_affected/0 /remediations/0/category";
    assert_eq!(
        rows(&document(&sandbox, "csaf")["vulnerabilities"], fields),
        [
            "CVE-2099-0021 - vendor_fix",
            "CVE-2099-0024 - -",
            "CVE-2099-0022 pkg:npm/tpl@1.1.0 -",
            "CVE-2099-0023 pkg:npm/%40acme/idle@1.0.0 -",
        ]
    );
}

#[test]
fn a_version_is_not_suppressed_while_another_copy_of_it_may_be_in_use() {
    let sandbox = sandbox();
    sandbox.lock("app/admin", &[("@acme/idle", "1.0.0")]);
    sandbox.write("app/admin/index.js", "require('@acme/idle').run();\n");
    assert_eq!(suppressed(&sandbox).len(), 2);
    sandbox.write("app/admin/package-lock.json", "{ cut short");
    assert_eq!(suppressed(&sandbox), [""; 0]);
}

#[test]
fn an_absent_package_gives_no_product_that_a_scanner_would_match() {
    let sandbox = sandbox();
    sandbox.advise(&record(IDLE, "npm", "absent", "2.0.0"));
    let vex = document(&sandbox, &format!("openvex --vuln {IDLE}"));
    assert_eq!(
        rows(&vex["statements"], "/products/0/@id /justification"),
        ["urn:agentyzer:project:app component_not_present"]
    );
}

#[test]
fn sarif_points_at_the_call_and_carries_the_path() {
    let results = document(&sandbox(), "sarif")["runs"][0]["results"].take();
    assert_eq!(
        rows(&results, "/ruleId /level /locations/0/physicalLocation/artifactLocation/uri"),
        ["CVE-2099-0021 error index.js", "CVE-2099-0024 warning index.js"]
    );
    let steps = &results[0]["codeFlows"][0]["threadFlows"][0]["locations"];
    assert_eq!(
        rows(steps, "/location/physicalLocation/artifactLocation/uri"),
        ["index.js", "tpl%201.1.0/index.js"]
    );
}

#[test]
fn foreign_text_stays_text_and_a_comment_stays_within_its_limit() {
    let sandbox = sandbox();
    sandbox.write("app/index.js", "require('tpl').render('</code><script>alert(1)</script>');\n");
    for number in 100..160 {
        let mut record = flaw(&format!("CVE-2099-1{number}"), "1.2.0", "render");
        record["summary"] = "<img src=x> @team ".repeat(12).into();
        sandbox.advise(&record);
    }
    assert_eq!(sandbox.run("scan app --format html -o r.html --also markdown=r.md").status, 0);
    let [page, comment] =
        ["r.html", "r.md"].map(|it| std::fs::read_to_string(sandbox.path(it)).unwrap());
    assert!(page.contains("&lt;script&gt;alert(1)") && page.contains("<h3>tpl 1.1.0</h3>"));
    let page = page.replace("<a href=\"https://osv.dev/vulnerability/CVE-", "");
    assert!(["<script", "<img", "href=", "url("].iter().all(|it| !page.contains(it)));
    assert!(comment.starts_with("## 64 alerts, 61 need action") && comment.len() < 65_536);
    assert!(
        comment.contains(r"\<img src=x> `@team`") && comment.contains("more, in the HTML report")
    );
}
