//! Which version a verdict is about, and what is no flaw.

use serde_json::json;

use crate::sandbox::{CALLED, Ran, Sandbox, column, record};

const REACHED: &str = "GO-2099-0001";
const UNREACHED: &str = "GO-2099-0002";

/// A program that reaches `url.Parse` through `net/http`, and an installed Go with just those.
fn go_project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("go/VERSION", "go1.24.1\n");
    let http = "package http\nimport \"net/url\"\nfunc Get(s string) { url.Parse(s) }";
    sandbox.write("go/src/net/http/http.go", http);
    sandbox.write("go/src/net/url/url.go", "package url\nfunc Parse(s string) {}\nfunc Join() {}");
    sandbox.write("tool/go.mod", "module example.com/tool\ngo 1.21\n");
    sandbox
        .write("tool/main.go", "package main\nimport \"net/http\"\nfunc main() { http.Get(\"\") }");
    for (id, symbol, fixed, system) in [
        (REACHED, "Parse", "1.22.4", "linux"),
        (UNREACHED, "Join", "1.23.1", "linux"),
        ("GO-2099-0003", "Parse", "1.20.2", "linux"),
        ("GO-2099-0004", "Parse", "1.22.2", "windows"),
    ] {
        let mut record = record(id, "Go", "stdlib", fixed);
        let import = json!({"path": "net/url", "symbols": [symbol], "goos": [system]});
        record["affected"][0]["ecosystem_specific"] = json!({"imports": [import]});
        sandbox.advise(&record);
    }
    sandbox
}

#[test]
fn gos_standard_library_is_decided_by_its_version_and_by_reachability() {
    let sandbox = go_project();
    let scan = |more: &str| {
        Ran::of(sandbox.command(&format!("scan tool{more}")).env("GOROOT", sandbox.path("go")))
    };
    let rules = |more: &str| {
        let result = scan(&format!(" --format json{more}")).json();
        column(&result["triage"]["entries"], "/rule").into_iter().cloned().collect::<Vec<_>>()
    };
    assert_eq!(rules(""), ["unknown_version", "unknown_version", "no_path"]);
    assert_eq!(rules(" --go-version go1.22.5"), ["no_path"]);
    sandbox.write("tool/Dockerfile", "FROM golang:1.21-alpine");
    assert_eq!(rules(""), ["resolved_path", "possible_path", "no_path"]);

    let text = scan(" --details").out;
    for words in [
        "Build with Go 1.22.4 or later",
        "only if it is built for windows",
        "Go 1.24.1, which was read",
    ] {
        assert!(text.contains(words), "{text}");
    }
    scan(" --go-version newest").is_refused_with(&["--go-version", "1.22.3"]);
}

#[test]
fn a_range_outside_the_affected_versions_raises_no_alert() {
    let sandbox = Sandbox::new();
    sandbox.advise(&record("CVE-2099-0010", "PyPI", "pic", "8.1"));
    sandbox.advise(&record("CVE-2099-0011", "PyPI", "pic", "9.2"));
    sandbox.write("site/requirements.txt", "pic>=9.0.0\n");
    sandbox.write("site/main.py", "import pic\n");
    assert_eq!(
        column(&sandbox.json("scan site")["triage"]["entries"], "/vuln_id"),
        ["CVE-2099-0011"]
    );
    let named = sandbox.json("scan site --vuln CVE-2099-0010");
    assert_eq!(column(&named["triage"]["entries"], "/rule"), ["out_of_range"]);
}

#[test]
fn a_notice_is_no_alert_and_a_last_known_version_ends_a_range() {
    let sandbox = Sandbox::new();
    let mut notice = record("RUSTSEC-2099-0001", "npm", "pad", "9.0.0");
    notice["affected"][0]["database_specific"] = json!({"informational": "unmaintained"});
    sandbox.advise(&notice);
    let mut open = record("CVE-2099-0012", "npm", "pad", "");
    open["affected"][0]["ranges"][0]["events"] = json!([{"introduced": "0"}]);
    open["affected"][0]["database_specific"] =
        json!({"last_known_affected_version_range": "<= 2.0.9"});
    sandbox.advise(&open);
    let triage = &sandbox.json("scan app")["triage"];
    assert_eq!(column(&triage["notices"], "/vuln_id"), ["RUSTSEC-2099-0001"]);
    assert_eq!(column(&triage["entries"], "/package"), ["evil", "tpl"]);
    assert!(sandbox.run("scan app").out.contains("No longer maintained: pad 2.1.0."));
}

#[test]
fn what_is_excluded_is_not_searched_and_is_named_as_an_assumption() {
    let sandbox = Sandbox::new();
    sandbox.write("app/index.js", "console.log(1)\n");
    sandbox.write("app/old/run.js", "require('tpl').render(process.argv[2]);\n");
    let scan = |more: &str| sandbox.run(&format!("scan app --vuln {CALLED}{more}"));
    assert!(!scan("").out.contains("Not Affected"));
    for pattern in ["old", "./old/", "run.*", "old/*.js"] {
        let text = scan(&format!(" --exclude {pattern}")).out;
        assert!(
            text.contains("Not Affected") && text.contains(&format!("Nothing in {pattern} ships")),
            "{text}"
        );
    }
    scan(" --exclude [").is_refused_with(&["--exclude"]);
}

#[test]
fn a_deployment_is_given_no_registry_with_a_password_and_stops_with_none() {
    let sandbox = Sandbox::new();
    sandbox.run("registries").is_refused_with(&["AGENTYZER_REGISTRY_NPM"]);
    let mut command = sandbox.command("registries --parameters");
    command.env("AGENTYZER_REGISTRY_GO", "https://proxy.example");
    let ran =
        Ran::of(command.env("AGENTYZER_REGISTRY_NPM", "https://me:hunter2@registry.example/"));
    assert_eq!(ran.out, "GoRegistry=https://proxy.example/\n");
    assert!(ran.err.contains("NpmRegistry") && !ran.err.contains("hunter2"), "{}", ran.err);
}
