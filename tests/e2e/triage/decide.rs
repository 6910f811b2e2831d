//! `decide`, and accepted risks.

use std::fs;

use super::*;

const FILE: &str = "app/.agentyzer-decisions.yaml";

fn decide(sandbox: &Sandbox, arguments: &str) {
    let ran = sandbox.run(&format!("decide {arguments}"));
    assert_eq!(ran.status, 0, "{}", ran.err);
}

fn statuses(sandbox: &Sandbox) -> Vec<String> {
    let scan = sandbox.json("scan app");
    [REACHED, OPEN]
        .map(|id| rows(&json!([entry(&scan, id)]), "/verdict /decision/status").remove(0))
        .into()
}

#[test]
fn decisions_are_recorded_renewed_and_withdrawn_and_comments_stay() {
    let sandbox = sandbox();
    sandbox.write(FILE, "\u{feff}# Ours.\r\ndecisions: []\r\n# The end.\r\n");
    let mut command =
        sandbox.command(&format!("decide {REACHED},dark app --verdict not-affected --reason"));
    assert_eq!(crate::sandbox::Ran::of(command.arg("a: \"b\" # c\n- d")).status, 0);
    assert_eq!(statuses(&sandbox), ["Not Affected in_force"; 2]);
    assert_eq!(entry(&sandbox.json("scan app"), OPEN)["decision"]["reason"], "a: \"b\" # c\n- d");

    let read = || fs::read_to_string(sandbox.path(FILE)).unwrap();
    sandbox.write(
        FILE,
        read().replace("\r\n  - vuln: CVE-2099-0024", " # checked\r\n  - vuln: CVE-2099-0024"),
    );
    sandbox.write("app/index.js", format!("{APP}require('tpl').render('more');\n"));
    assert_eq!(statuses(&sandbox)[0], "Affected evidence_changed");
    assert!(sandbox.run("scan app").out.contains("The decision lapsed"));
    decide(&sandbox, "tpl app --renew --until 2999-01-01");
    assert_eq!(statuses(&sandbox), ["Not Affected in_force"; 2]);
    assert!(read().contains(" # checked\r\n    until: 2999-01-01\r\n"), "{}", read());

    decide(&sandbox, &format!("{REACHED},{OPEN} app --withdraw"));
    assert_eq!(read(), "# Ours.\r\ndecisions:\r\n# The end.\r\n");
    assert_eq!(statuses(&sandbox), ["Affected -", "Probably Affected -"]);
}

#[test]
fn an_accepted_risk_passes_the_gate_until_its_end_and_is_never_not_affected() {
    let sandbox = sandbox();
    sandbox.run("scan app --format json --output before.json");
    decide(
        &sandbox,
        &format!("{REACHED} app --verdict accepted-risk --reason planned --until 2999-01-01"),
    );
    let status = |more: &str| sandbox.run(&format!("scan app --fail-on affected{more}")).status;
    assert_eq!((statuses(&sandbox)[0].as_str(), status("")), ("Affected in_force", 0));
    let vex = sandbox.run("scan app --format cyclonedx").json();
    let stated =
        vex["vulnerabilities"].as_array().unwrap().iter().find(|it| it["id"] == REACHED).unwrap();
    assert_eq!(
        rows(&json!([stated["analysis"]]), "/state /response/0 /justification"),
        ["exploitable will_not_fix -"]
    );
    // A change cannot accept its own risk.
    assert_eq!(status(" --baseline before.json"), 1);

    sandbox.run("scan app --format json --output accepted.json");
    assert_eq!(status(" --baseline accepted.json"), 0);
    sandbox.write(FILE, fs::read_to_string(sandbox.path(FILE)).unwrap().replace("2999", "2001"));
    assert_eq!([status(""), status(" --baseline accepted.json")], [1, 1]);
    sandbox.run(&format!("decide {REACHED} app --renew")).is_refused_with(&["--until"]);
}

#[test]
fn bad_input_is_refused_with_its_cause_and_changes_nothing() {
    let sandbox = sandbox();
    for (arguments, cause) in [
        ("tpl app --verdict accepted-risk --reason x", "needs --until"),
        ("tpl app --verdict affected --reason x --until 2001-01-01", "in the past"),
        ("tpl app --verdict affected", "--reason"),
        ("tpl app --verdict fine --reason x", "not-affected"),
        ("tpl,nothing app --verdict affected --reason x", "nothing is neither"),
        ("@acme/idle app --verdict not-affected --reason x", "no alert that needs"),
        ("tpl app --withdraw", "has no decision"),
        ("tpl missing --renew", "missing"),
    ] {
        sandbox.run(&format!("decide {arguments}")).is_refused_with(&[cause]);
        assert!(!sandbox.path(FILE).exists());
    }
    let flow = "decisions: [{vuln: CVE-2099-0021, package: tpl, verdict: affected, reason: x, evidence: ev-1}]\n";
    sandbox.write(FILE, flow);
    sandbox.run("decide dark app --verdict affected --reason x").is_refused_with(&["cannot edit"]);
    assert_eq!(fs::read_to_string(sandbox.path(FILE)).unwrap(), flow);
}
