use super::*;

const DECISIONS: &str = "app/.agentyzer-decisions.yaml";

fn decide(sandbox: &Sandbox, id: &str, verdict: &str, more: &str) {
    let scan = sandbox.json("scan app --no-decisions");
    let (package, evidence) = (&entry(&scan, id)["package"], &entry(&scan, id)["evidence"]);
    let yaml = format!(
        "\u{feff}decisions:\n- vuln: {id}\n  package: {package}\n  verdict: {verdict}\n  \
         reason: Only constants are passed.\n  evidence: {evidence}\n  {more}\n"
    );
    sandbox.write(DECISIONS, yaml.replace('\n', "\r\n"));
}

fn standing(sandbox: &Sandbox, id: &str) -> String {
    rows(&json!([entry(&sandbox.json("scan app"), id)]), "/verdict /decision/status").concat()
}

#[test]
fn a_decision_holds_until_the_evidence_changes() {
    let sandbox = sandbox();
    decide(&sandbox, REACHED, "Not Affected", "justification: requires_configuration");
    assert_eq!(sandbox.run("scan app --fail-on affected").status, 0);
    assert_eq!(sandbox.run("scan app --fail-on affected --no-decisions").status, 1);
    let vex = sandbox.run(&format!("scan app --format cyclonedx --vuln {REACHED}")).json();
    assert_eq!(
        rows(&vex["vulnerabilities"], "/analysis/justification /analysis/detail"),
        ["requires_configuration Not Affected. Decided by the team: Only constants are passed."]
    );
    sandbox.write("app/index.js", format!("// Lines move.\n{APP}"));
    assert_eq!(standing(&sandbox, REACHED), "Not Affected in_force");
    sandbox.write("app/index.js", APP.replace("process.argv[2]", "process.env.TEXT"));
    assert_eq!(standing(&sandbox, REACHED), "Affected evidence_changed");
    assert!(sandbox.run("scan app").out.contains("lapsed, since the evidence changed"));
}

#[test]
fn a_decision_lapses_on_its_date_and_can_raise_a_verdict() {
    let sandbox = sandbox();
    decide(&sandbox, OPEN, "not-affected", "until: 2001-01-01");
    assert_eq!(standing(&sandbox, OPEN), "Probably Affected expired");
    decide(&sandbox, IDLE, "affected", "until: 2999-01-01");
    assert_eq!(standing(&sandbox, IDLE), "Affected in_force");
}

#[test]
fn a_faulty_decision_stops_the_scan() {
    let sandbox = sandbox();
    for (verdict, more, cause) in [
        ("maybe", "", "not-affected or accepted-risk"),
        ("affected", "untill: 2001-01-01", "untill"),
        ("affected", "until: 01/02/2030", "line 7"),
    ] {
        decide(&sandbox, OPEN, verdict, more);
        sandbox.run("scan app").is_refused_with(&[".agentyzer-decisions.yaml", cause]);
    }
}

#[test]
fn a_baseline_gates_only_on_what_got_worse() {
    let sandbox = sandbox();
    sandbox.run("scan app --format json --output base.json");
    let gate = || sandbox.run("scan app --baseline base.json --fail-on inconclusive");
    sandbox.lock("app", &[("tpl", "1.1.0"), ("dark", "1.5.0")]);
    let same = gate();
    assert!(same.out.contains("0 new, 0 worse, 0 better, 1 gone; 3 unchanged"), "{}", same.out);
    assert_eq!((same.status, same.out.contains(REACHED)), (0, false));

    reach_escape(&sandbox);
    let worse = gate();
    assert_eq!((worse.status, worse.out.contains(REACHED)), (1, false));
    assert!(worse.out.contains(UNREACHED) && worse.out.starts_with("This change worsens 1 alert"));
    let vex = sandbox.run("scan app --baseline base.json --format openvex").json();
    assert_eq!(vex["statements"].as_array().unwrap().len(), 3);

    sandbox.write("app/index.js", APP);
    sandbox.write("app/api/requirements.txt", "flask\n");
    assert_eq!(gate().status, 1, "something new could not be checked");
    sandbox.run("scan app --baseline app/package.json").is_refused_with(&["--format json"]);
}

#[test]
fn a_change_cannot_dismiss_its_own_alert() {
    let sandbox = sandbox();
    sandbox.run("scan app --format json --output base.json");
    reach_escape(&sandbox);
    decide(&sandbox, UNREACHED, "not-affected", "");
    let gate = "scan app --baseline base.json --fail-on affected";
    let dismissed = sandbox.run(gate);
    assert!(dismissed.status == 1 && dismissed.out.contains("1 new decision"), "{}", dismissed.out);
    let trusted = sandbox.run(&format!("{gate} --trust-new-decisions"));
    assert!(trusted.status == 0 && trusted.out.contains(UNREACHED), "{}", trusted.out);

    sandbox.run("scan app --format json --output base.json");
    assert_eq!(sandbox.run(gate).status, 0);
}

#[test]
fn a_decision_or_a_baseline_covers_no_later_call() {
    let sandbox = sandbox();
    sandbox.run("scan app --format json --output base.json");
    decide(&sandbox, REACHED, "not-affected", "");
    sandbox.write("app/index.js", format!("{APP}require('tpl').render(process.env.TEXT);\n"));
    assert_eq!(standing(&sandbox, REACHED), "Affected evidence_changed");
    let gate = sandbox.run("scan app --baseline base.json --fail-on affected --no-decisions");
    assert!(gate.status == 1 && gate.out.contains("index.js:3"), "{}", gate.out);
}

#[test]
fn a_decision_on_evidence_of_an_earlier_release_lapses_visibly() {
    let sandbox = sandbox();
    sandbox.write(DECISIONS, include_str!("../../fixtures/stored/v1/decisions.yaml"));
    assert_eq!(standing(&sandbox, REACHED), "Affected evidence_changed");
    assert_eq!(standing(&sandbox, IDLE), "Affected in_force");
}

#[test]
fn a_damaged_record_that_may_match_fails_the_scan() {
    let sandbox = sandbox();
    sandbox.write(
        "osv/cut.json",
        r#"{"id": "CVE-2099-0030", "affected": [{"package": {"name": "tpl""#,
    );
    let ran = sandbox.run("scan app");
    assert!(ran.status == 2 && ran.err.contains("cut.json"), "{}", ran.err);
}
