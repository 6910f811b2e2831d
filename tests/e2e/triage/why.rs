//! `why`, and the same evidence in the HTML report.

use super::*;
use crate::sandbox::column;
use crate::server::Server;

/// A program and a library entry, which both lead to `tpl.render` through `page`.
fn two_entries() -> Sandbox {
    let sandbox = sandbox();
    sandbox.write(
        "app/index.js",
        "exports.api = function api(t) {\n  return require('./page')(t);\n};\n",
    );
    sandbox.write(
        "app/page.js",
        "module.exports = function page(t) {\n  return require('tpl').render(t);\n};\n",
    );
    sandbox.write("app/cli.js", "#!/usr/bin/env node\nrequire('./page')(process.argv[2]);\n");
    sandbox
}

#[test]
fn an_advisory_gets_every_call_site_and_a_path_from_each_kind_of_entry() {
    let sandbox = two_entries();
    let alert = sandbox.json(&format!("why {REACHED} app"))["alerts"][0].take();
    assert_eq!(
        rows(&alert["call_sites"], "/file /function"),
        ["cli.js <module>", "index.js api", "page.js page"]
    );
    let mut starts = rows(&alert["paths"], "/entry /hops/0/file");
    starts.sort();
    // Another package could load `page.js` too, but that path is the end of the others.
    assert_eq!(starts, ["module_code cli.js", "public_api index.js"]);

    // The paths join at `page`, so the graph has four boxes.
    let page = sandbox.run(&format!("scan app --vuln {REACHED} --format html")).out;
    assert_eq!(page.matches("<rect").count(), 4, "{page}");
    assert!(page.contains("page.js:2 in page"), "{page}");
}

#[test]
fn a_clearing_says_what_was_searched_and_where_the_nearest_path_stops() {
    let text = sandbox().run(&format!("why {UNREACHED} app")).out;
    for words in
        ["Searched", "closest reachable code is render (index.js:1) in tpl 1.1.0", "Stops at"]
    {
        assert!(text.contains(words), "{text}");
    }
}

#[test]
fn a_package_gets_its_chains_its_used_functions_and_its_alerts() {
    let sandbox = two_entries();
    let answer = sandbox.json("why TPL@1.1.0 app");
    assert_eq!(answer["copies"][0]["chains"], json!([["tpl 1.1.0"]]));
    assert_eq!(
        rows(&answer["copies"][0]["functions"], "/name /call_sites/0/file"),
        ["render page.js"]
    );
    assert_eq!(column(&answer["alerts"], "/verdict"), ["Affected", "Not Affected"]);
    assert!(sandbox.run("why @acme/idle app").out.contains("no shipped code loads it"));
    for unknown in ["tpl@9.0.0", "left-pad", "CVE-2099-9999"] {
        sandbox.run(&format!("why {unknown} app")).is_refused_with(&[unknown, "neither"]);
    }
}

#[test]
fn without_a_model_the_call_graph_answers_a_follow_up_about_callers() {
    let sandbox = two_entries();
    let server = Server::start(&mut sandbox.command("serve"));
    let job = server.submit(
        &json!({"component_name": "app", "vuln_id": REACHED, "focus_path": sandbox.path("app")}),
    );
    server.wait_for(&job, "/status", "completed");
    for (question, expected) in [
        ("Who calls page?", "api (index.js:2)"),
        ("What are its callers?", "page (page.js:2)"),
        ("Who calls no_such()?", "no reachable function named no_such"),
        ("Is it serious?", "No model answered"),
    ] {
        let child = server.post(&format!("{job}/follow-up"), &json!({"question": question}));
        let child = child["poll_url"].as_str().unwrap();
        server.wait_for(child, "/status", "completed");
        let summary = server.get(&format!("{child}/result"))["assessment"]["summary"].to_string();
        assert!(summary.contains(expected), "{summary}");
    }
}
