//! A flaw that only its fix commit places.

use std::fs;

use serde_json::json;

use crate::sandbox::{Sandbox, record};

const ID: &str = "CVE-2099-0010";
const SOURCE: &str = "exports.render = function (text, raw) {
  if (raw) {
    return '<b>' + text;
  }
};
exports.count = function () {};
";

/// The installed `kit`, and a mirror of its repository with the fix.
fn shop() -> Sandbox {
    let sandbox = Sandbox::new();
    for text in [SOURCE, &SOURCE.replace("+ text", "+ escape(text)")] {
        sandbox.write("app/index.js", text);
        sandbox.commit();
    }
    let id = fs::read_to_string(sandbox.path("app/.git/refs/heads/main")).unwrap();
    fs::create_dir(sandbox.path("fixes")).unwrap();
    fs::rename(sandbox.path("app/.git"), sandbox.path("fixes/acme+kit")).unwrap();

    let mut advisory = record(ID, "npm", "kit", "1.1.0");
    let events = json!([{"introduced": "0"}, {"fixed": id.trim()}]);
    let range =
        json!({"type": "GIT", "repo": "https://git.example/acme/kit.git", "events": events});
    advisory["affected"][0]["ranges"].as_array_mut().unwrap().push(range);
    sandbox.advise(&advisory);
    sandbox.lock("app", &[("kit", "1.0.0")]);
    sandbox.write("app/node_modules/kit/package.json", r#"{"name": "kit", "version": "1.0.0"}"#);
    sandbox.write("app/node_modules/kit/index.js", SOURCE);
    sandbox
}

#[test]
fn every_format_for_people_shows_the_code_the_fix_and_the_links() {
    let sandbox = shop();
    sandbox.write("app/index.js", "require('kit').render(process.argv[2], true);");
    let scan = sandbox.json("scan app");
    let result = &scan["assessments"][0]["assessment"];
    assert_eq!(
        (&result["verdict"], &result["flaw"]["commits"][0]["subject"]),
        (&json!("Affected"), &json!("work"))
    );
    for (format, added) in [
        ("text", "+    return '<b>' + escape(text);"),
        ("markdown", "\n    +    return '<b>' + escape(text);"),
        ("html", "<ins>+    return '&lt;b&gt;' + escape(text);</ins>"),
    ] {
        let out = sandbox.run(&format!("scan app --details --format {format}")).out;
        for part in [
            added,
            "3     return",
            "Only if",
            "https://git.example/acme/kit/commit/",
            "osv.dev/vulnerability/CVE-2099-0010",
        ] {
            assert!(out.contains(part), "{format} lacks {part}:\n{out}");
        }
    }
}

#[test]
fn constants_and_stated_conditions_decide_and_a_lost_mirror_does_not() {
    let sandbox = shop();
    let summary = |arguments: &str| {
        let scan = sandbox.json(&format!("scan app{arguments}"));
        let result = &scan["assessments"][0]["assessment"];
        format!("{} {}", result["verdict"].as_str().unwrap(), result["summary"].as_str().unwrap())
    };
    sandbox.write("app/index.js", "require('kit').render(process.argv[2]);");
    assert_eq!(
        summary(""),
        "Not Affected The flaw matters only if `raw` is true, and every call rules that out."
    );

    let stated = format!(
        "advisories:\n- {{vuln: {ID}, package: kit, functions: [render], only_if: the text is foreign}}"
    );
    sandbox.write("functions.yaml", stated);
    assert!(summary(" --functions functions.yaml").ends_with("Check whether the text is foreign."));

    fs::remove_dir_all(sandbox.path("fixes")).unwrap();
    assert!(summary("").starts_with("Probably Affected"));
}

#[test]
fn flaw_says_what_is_wrong_with_its_arguments() {
    let sandbox = shop();
    sandbox.run("flaw CVE-2099-0099 1.0.0").is_refused_with(&["no advisory has the id"]);
    sandbox.run(&format!("flaw {ID} 1.1.0")).is_refused_with(&["outside the affected versions"]);
    sandbox.run(&format!("flaw {ID} 1.0.0 --package pad")).is_refused_with(&["--package: kit"]);
    sandbox.run(&format!("flaw {ID} 1.0.0")).is_refused_with(&["source is not at hand"]);
}
