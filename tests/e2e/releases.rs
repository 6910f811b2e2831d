use serde_json::{Value, json};

use crate::sandbox::{PATCHED, Sandbox, column};

/// `pad` is affected in `v1.9` alone.
fn released() -> Sandbox {
    let sandbox = Sandbox::new();
    for (packages, command) in [
        (&[("tpl", "1.1.0")][..], "tag v1.0"),
        (&[("pad", "1.5.0")], "tag -a -m notes v1.9"),
        (&[("pad", "2.0.0")], "tag v1.10"),
        (&[("pad", "2.0.0")], "update-ref refs/remotes/fork/release/2.0 HEAD"),
        (&[("pad", "1.0.0")], "branch feature/old"),
    ] {
        sandbox.lock("app", packages);
        sandbox.commit();
        sandbox.git(command);
    }
    sandbox.lock("app", &[("pad", "2.1.0")]);
    sandbox.write("app/index.js", "require('pad')(process.argv[2]);\n");
    sandbox
}

fn assess(sandbox: &Sandbox, arguments: &str) -> Value {
    sandbox.json(&format!("scan {arguments} --vuln {PATCHED}"))["assessments"][0]["assessment"]
        .take()
}

#[test]
fn an_affected_release_keeps_a_patched_tree_open() {
    let sandbox = released();
    assert_eq!(assess(&sandbox, "app")["verdict"], "Not Affected");
    let assessment = assess(&sandbox, "app --releases");
    assert_eq!(
        (&assessment["verdict"], &assessment["rule"]),
        (&json!("Probably Affected"), &json!("affected_release"))
    );
    let versions = &assessment["version_analysis"];
    let rows = &versions["checked_versions"];
    assert_eq!(column(rows, "/ref"), ["LOCKED", "v1.0", "v1.9", "v1.10", "fork/release/2.0"]);
    assert_eq!(column(rows, "/version"), ["2.1.0", "-", "1.5.0", "2.0.0", "2.0.0"]);
    assert_eq!(column(rows, "/affected"), [false, false, true, false, false]);
    assert_eq!(
        versions["historical_affected"],
        json!([{"ref": "v1.9", "ref_type": "tag", "component_version": "1.5.0"}])
    );
    assert_eq!(
        (&versions["affected"], &versions["current_workspace_affected"]),
        (&json!(true), &json!(false))
    );
}

#[test]
fn only_a_search_of_the_code_overrules_an_affected_release() {
    let sandbox = released();
    sandbox.write("app/index.js", "console.log('no imports');\n");
    assert_eq!(assess(&sandbox, "app --releases")["verdict"], "Not Affected");
    sandbox.lock("app", &[]);
    assert_eq!(assess(&sandbox, "app --releases")["rule"], "affected_release");
    sandbox.git("rm -f package.json package-lock.json index.js");
    assert_eq!(assess(&sandbox, "app --releases")["rule"], "affected_release");
}

#[test]
fn a_sub_folder_has_its_own_history_and_the_manifest_stands_in_for_a_broken_lock() {
    let sandbox = released();
    sandbox.lock("app/web", &[("pad", "1.2.0")]);
    sandbox.commit();
    sandbox.git("tag v3");
    sandbox.write("app/web/package-lock.json", "<<<<<<< HEAD");
    sandbox.commit();
    sandbox.git("tag v4");
    let rows =
        assess(&sandbox, "app/web --releases")["version_analysis"]["checked_versions"].take();
    assert_eq!(column(&rows, "/ref")[3..6], ["v1.10", "v3", "v4"]);
    // All of `^1.2.0` is affected.
    assert_eq!(column(&rows, "/affected")[3..6], [&Value::Null, &json!(true), &json!(true)]);
}

#[test]
fn a_folder_with_no_history_says_so() {
    let out = Sandbox::new().run(&format!("scan app --releases --vuln {PATCHED}")).out;
    assert!(
        out.contains("Release history was not read: the folder is not in a Git repository."),
        "{out}"
    );
}

#[test]
fn a_broken_ref_does_not_hide_the_other_releases() {
    let sandbox = released();
    sandbox.write("app/.git/refs/tags/v9", "1".repeat(40) + "\n");
    sandbox.git("symbolic-ref refs/heads/release/next refs/heads/gone");
    let assessment = assess(&sandbox, "app --releases");
    let row = &assessment["version_analysis"]["checked_versions"][4];
    assert_eq!(
        (&assessment["rule"], &row["ref"], &row["affected"]),
        (&json!("affected_release"), &json!("v9"), &Value::Null)
    );
}
