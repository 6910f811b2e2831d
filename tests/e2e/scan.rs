use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use wiremock::matchers::{any, path};
use wiremock::{Mock, MockServer, ResponseTemplate};

use crate::sandbox::{CALLED, MALICIOUS, PATCHED, Ran, Sandbox, column, record};

fn verdicts(scan: &Value) -> Vec<&Value> {
    column(&scan["assessments"], "/assessment/verdict")
}

#[test]
fn each_id_gives_one_entry_as_it_was_typed() {
    let ids = ["cve-2099-0002", MALICIOUS, "GHSA-2222-3333-4444", PATCHED, "CVE-2099-9999"];
    let scan = Sandbox::new().json(&format!("scan app --no-llm --vuln {}", ids.join(" --vuln ")));
    assert_eq!(column(&scan["assessments"], "/vuln_id"), ids);
    assert_eq!(
        verdicts(&scan),
        ["Not Affected", "Affected", "Probably Affected", "Not Affected", "Inconclusive"]
    );
    let entry = &scan["assessments"][2];
    assert_eq!(entry["aliases"], json!([CALLED]));
    let statuses = column(&entry["steps"], "/status");
    assert_eq!((statuses.len(), &statuses[7..9]), (13, &[&json!("skipped"); 2][..]));
}

#[test]
fn with_no_id_every_matching_advisory_is_assessed() {
    let scan = Sandbox::new().json("scan app");
    assert_eq!(column(&scan["assessments"], "/vuln_id"), [MALICIOUS, CALLED]);
    assert_eq!((&scan["packages_checked"], &scan["gaps"]), (&json!(3), &json!([])));
}

#[test]
fn a_scan_that_matches_nothing_says_what_it_could_not_check() {
    let sandbox = Sandbox::new();
    sandbox.lock("app", &[("pad", "2.1.0")]);
    let undeclared = sandbox.run("scan app --fail-on inconclusive");
    assert!(undeclared.status == 1 && undeclared.out.contains("tpl, which no manifest lists"));

    sandbox.write("app/index.js", "require('pad');\n");
    let clean = sandbox.run("scan app --fail-on inconclusive");
    assert_eq!((clean.status, &*clean.out), (0, "No advisory matches the 1 package checked.\n"));

    sandbox.write("app/package-lock.json", "{ cut short");
    sandbox.write("app/package.json", "{ cut short");
    let blind = sandbox.run("scan app --fail-on inconclusive");
    assert_eq!(blind.status, 1);
    assert!(blind.out.contains("Not checked") && blind.out.contains("package-lock.json"));
}

#[test]
fn fail_on_is_met_by_that_verdict_or_a_worse_one() {
    let sandbox = Sandbox::new();
    for (id, threshold, status) in [
        (MALICIOUS, "affected", 1),
        (MALICIOUS, "Inconclusive", 1),
        (CALLED, "affected", 0),
        (CALLED, "probably_affected", 1),
        ("CVE-2099-9999", "probably-affected", 0),
        ("CVE-2099-9999", "inconclusive", 1),
        (PATCHED, "inconclusive", 0),
    ] {
        let ran = sandbox.run(&format!("scan app --vuln {id} --fail-on {threshold}"));
        assert_eq!(ran.status, status, "{id} {threshold}");
        assert!(ran.out.contains(id));
    }
}

#[test]
fn colour_reaches_neither_a_pipe_nor_a_file() {
    let sandbox = Sandbox::new();
    let piped = sandbox.run("scan app");
    assert!(piped.out.contains("malicious  MAL-2099-3") && piped.err.is_empty());
    let coloured = |arguments| Ran::of(sandbox.command(arguments).env("CLICOLOR_FORCE", "1")).out;
    assert!(coloured("scan app").contains('\x1b'));
    assert_eq!(coloured("scan app --output result.txt"), "");
    assert_eq!(fs::read_to_string(sandbox.path("result.txt")).unwrap(), piped.out);
    assert!(sandbox.run("scan app --format markdown").out.contains("| Affected | MAL-2099-3 |"));
}

#[test]
fn an_address_gives_the_commit_and_a_path_the_working_tree() {
    let sandbox = Sandbox::new();
    sandbox.commit();
    sandbox.lock("app", &[("tpl", "1.1.0")]);
    let url = url::Url::from_file_path(sandbox.path("app")).unwrap();
    assert_eq!(verdicts(&sandbox.json(&format!("scan {url} --vuln {MALICIOUS}"))), ["Affected"]);
    assert_eq!(verdicts(&sandbox.json(&format!("scan app --vuln {MALICIOUS}"))), ["Not Affected"]);
}

#[test]
fn a_folder_named_like_one_package_does_not_hide_the_others() {
    let sandbox = Sandbox::new();
    fs::rename(sandbox.path("app"), sandbox.path("pad")).unwrap();
    assert_eq!(verdicts(&sandbox.json("scan pad")).len(), 2);
}

#[test]
fn misuse_names_the_cause_and_keeps_an_earlier_output() {
    let sandbox = Sandbox::new();
    sandbox.write("result.txt", "earlier");
    for (arguments, words) in [
        ("gone", &["gone", "check the path"][..]),
        ("app/index.js", &["not a folder"]),
        ("app --vuln 2099", &["not an advisory id", "write it like"]),
        ("app --advisories none.zip", &["none.zip", "give a folder"]),
        ("app --fail-on maybe", &["probably-affected"]),
        ("ftp://git.example.com/a.git", &["scheme"]),
        ("https://me:hunter2@git.example.com/a.git", &["git.example.com/a.git", "offline"]),
    ] {
        let ran = sandbox.run(&format!("scan {arguments} --output result.txt"));
        ran.is_refused_with(words);
        assert!(!ran.err.contains("hunter2"));
    }
    assert_eq!(fs::read_to_string(sandbox.path("result.txt")).unwrap(), "earlier");
    sandbox.run("scan app --output gone/result.txt").is_refused_with(&["gone/result.txt"]);
    Ran::of(sandbox.command("scan app").env_remove("AGENTYZER_ADVISORIES"))
        .is_refused_with(&["--advisories"]);
}

fn online(sandbox: &Sandbox, server: &MockServer, arguments: &str) -> Ran {
    Ran::of(&mut online_command(sandbox, server, arguments))
}

fn online_command(sandbox: &Sandbox, server: &MockServer, arguments: &str) -> Command {
    let mut command = sandbox.command(arguments);
    command.env_remove("AGENTYZER_OFFLINE").env_remove("AGENTYZER_ADVISORIES");
    for variable in ["OSV_URL", "GITHUB_API_URL", "NVD_URL", "REGISTRY_NPM"] {
        command.env(format!("AGENTYZER_{variable}"), server.uri());
    }
    command
}

#[tokio::test]
async fn an_advisory_source_that_refuses_clears_nothing() {
    let (sandbox, server) = (Sandbox::new(), MockServer::start().await);
    Mock::given(any()).respond_with(ResponseTemplate::new(401)).mount(&server).await;
    let scan =
        online(&sandbox, &server, &format!("scan app --vuln {PATCHED} --format json")).json();
    assert_eq!(verdicts(&scan), ["Inconclusive"]);
    assert_eq!(scan["assessments"][0]["assessment"]["gaps"][0]["kind"], "advisory_lookup");
    online(&sandbox, &server, "scan app").is_refused_with(&["OSV", "401"]);
}

#[tokio::test]
async fn the_tokens_of_advisory_sources_can_be_in_files() {
    let (sandbox, server) = (Sandbox::new(), MockServer::start().await);
    let mut command = online_command(&sandbox, &server, &format!("scan app --vuln {PATCHED}"));
    for name in ["GITHUB_TOKEN", "NVD_API_KEY"] {
        sandbox.write(name, format!("the-{name}\n"));
        command.env(format!("AGENTYZER_{name}_FILE"), name);
    }
    Ran::of(&mut command);
    let requests = server.received_requests().await.unwrap();
    let sent = |name, value| {
        requests.iter().any(|request| request.headers.get(name).is_some_and(|it| it == value))
    };
    assert!(sent("authorization", "Bearer the-GITHUB_TOKEN") && sent("apikey", "the-NVD_API_KEY"));
}

#[tokio::test]
async fn a_whole_scan_asks_only_osv_and_the_registry_and_offline_asks_nobody() {
    let (sandbox, server) = (Sandbox::new(), MockServer::start().await);
    sandbox.lock("app", &[("evil", "1.0.0")]);
    let mut advisory = record(CALLED, "npm", "evil", "9.0.0");
    advisory["database_specific"] = json!({"cwe_ids": ["CWE-506"]});
    let matches = json!({"results": [{"vulns": [{"id": CALLED}]}]});
    for (at, body) in
        [("/v1/querybatch".into(), matches), (format!("/v1/vulns/{CALLED}"), advisory)]
    {
        let reply = ResponseTemplate::new(200).set_body_json(body);
        Mock::given(path(at)).respond_with(reply).mount(&server).await;
    }
    online(&sandbox, &server, "scan app --offline").is_refused_with(&["network use is off"]);
    assert_eq!(verdicts(&online(&sandbox, &server, "scan app --format json").json()), ["Affected"]);
    let requests = server.received_requests().await.unwrap();
    let asked: Vec<&str> = requests.iter().map(|request| request.url.path()).collect();
    assert_eq!(asked, ["/evil", "/v1/querybatch", "/v1/vulns/CVE-2099-0001"]);
}

#[test]
fn a_fix_says_what_brings_the_package_in_and_whether_the_ranges_admit_it() {
    let sandbox = Sandbox::new();
    let advice = || {
        let mut scan = sandbox.json(&format!("scan app --vuln {CALLED}"));
        let copy = scan["assessments"][0]["assessment"]["copies"][0].take();
        (copy["fix"].as_str().unwrap().to_owned(), copy["ranges_admit_fix"].as_bool())
    };
    let direct = "Upgrade tpl to 1.2.0. The range ^1.1.0 already admits it, so updating the installed version is enough.";
    assert_eq!(advice(), (direct.to_owned(), Some(true)));

    sandbox.lock("app", &[("web", "2.0.0")]);
    let lock = json!({"lockfileVersion": 3, "packages": {
        "": {"dependencies": {"web": "^2.0.0"}},
        "node_modules/web": {"version": "2.0.0", "dependencies": {"view": "*", "tpl": "^1.0.0"}},
        "node_modules/view": {"version": "3.0.0", "dependencies": {"tpl": "~1.1.0"}},
        "node_modules/tpl": {"version": "1.1.0"},
    }});
    sandbox.write("app/package-lock.json", lock.to_string());
    let held = "Upgrade tpl to 1.2.0. It comes in through web 2.0.0. It is excluded by ~1.1.0 in view 3.0.0, so upgrade what asks for that, or override it.";
    assert_eq!(advice(), (held.to_owned(), Some(false)));
}

#[test]
fn a_folder_with_no_project_clears_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("photos/list.txt", "");
    let ran = sandbox.run(&format!("scan photos --vuln {CALLED}"));
    assert!(
        ["Inconclusive", "no project here", "photos"].iter().all(|it| ran.out.contains(it)),
        "{}",
        ran.out
    );
    assert_eq!(sandbox.run("scan photos --fail-on inconclusive").status, 1);
}

#[test]
fn a_copy_inside_a_dependency_is_assessed() {
    let sandbox = Sandbox::new();
    sandbox.lock("app", &[("web", "1.0.0")]);
    sandbox.write("app/index.js", "require('web');");
    sandbox.write("app/node_modules/web/package.json", r#"{"name": "web", "version": "1.0.0"}"#);
    sandbox.write("app/node_modules/web/index.js", "require('./compiled/tpl').render();");
    sandbox.write("app/node_modules/web/compiled/tpl/index.js", "exports.render = () => {};");
    assert_eq!(
        verdicts(&sandbox.json(&format!("scan app --vuln {CALLED}"))),
        ["Probably Affected"]
    );
    assert!(sandbox.run("scan app").out.contains("it holds copies of tpl"));
}

#[test]
fn a_record_for_an_image_does_not_take_over_a_project_of_its_name() {
    let sandbox = Sandbox::new();
    let mut image = record("BIT-app-2099-0001", "Bitnami", "app", "9.0.0");
    image["aliases"] = json!([CALLED]);
    sandbox.advise(&image);
    assert_eq!(
        verdicts(&sandbox.json(&format!("scan app --vuln {CALLED}"))),
        ["Probably Affected"]
    );
}
