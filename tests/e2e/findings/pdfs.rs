use super::*;

fn sample(name: &str) -> Vec<u8> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/reports");
    std::fs::read(format!("{folder}/{name}.pdf")).unwrap()
}

fn send(server: &Server, file: Vec<u8>) -> (u16, Value) {
    let http = reqwest::blocking::Client::builder().no_proxy().build().unwrap();
    let reply = http.post(format!("{}/api/reports", server.url)).body(file).send().unwrap();
    (reply.status().as_u16(), reply.json().unwrap())
}

/// Gives the report's path.
fn upload(server: &Server, file: Vec<u8>) -> String {
    let (status, report) = send(server, file);
    assert_eq!((status, &report["status"]), (202, &json!("extracting")));
    format!("/api/reports/{}", id(&report))
}

fn two_findings() -> Act {
    say(json!({"title": "Security test of the shop", "author": 7, "findings": [
        {"title": "SQL injection", "severity": "critical", "cwes": ["CWE-89", "CWE-20"],
            "cvss_vector": VECTOR, "attack_techniques": ["T1059"]},
        {"title": "Outdated library", "vuln_ids": ["CVE-2099-1001", "CVE-2099-9999"],
            "cvss_vector": VECTOR.replace("C:H", "C:N"), "attack_techniques": ["T1190"]},
    ]}))
}

#[test]
fn a_pdf_is_extracted_across_a_kill_and_only_what_it_says_counts_as_stated() {
    let model =
        scripted::Server::start(|it| if it.number == 0 { Act::Hang } else { two_findings() });
    let (sandbox, model) = (sandbox(), model.unwrap());
    let server = serve_with(&sandbox, &model);
    let path = upload(&server, sample("pentest"));
    until(|| model.hanging() == 1);
    drop(server);

    let server = serve_with(&sandbox, &model);
    let report = server.wait_for(&path, "/status", "ready");
    assert_eq!(
        report["metadata"],
        json!({"title": "Security test of the shop", "author": null, "date": null, "pages": 3, "pages_without_text": []})
    );
    let shown = model.asked()[1].text();
    let is_row = |line: &str| line.contains("Outdated template library") && line.contains("High");
    assert!(shown.lines().any(is_row) && shown.contains("holds the server for minutes"), "{shown}");
    let facts = |number| {
        let it = server.get(&format!("/api/findings/{}-{number}", id(&report)))["content"].take();
        json!([it["vuln_ids"], it["cwes"], it["cvss"]["inferred"], it["attack"]["inferred"]])
    };
    assert_eq!(facts(1), json!([[], [89], false, true]));
    assert_eq!(facts(2), json!([["CVE-2099-1001"], [], true, false]));
}

#[test]
fn a_pdf_that_cannot_be_read_says_why() {
    let (sandbox, model) = (sandbox(), scripted::Server::start(|_| two_findings()).unwrap());
    let server = serve_with(&sandbox, &model);
    for (file, cause) in [
        (sample("scanned"), "scanned"),
        (sample("encrypted"), "encrypted"),
        (sample("pentest")[..200].to_vec(), "cut off"),
        (sample("pentest")[..sample("pentest").len() / 2].to_vec(), "cut off"),
    ] {
        let report = server.wait_for(&upload(&server, file), "/status", "failed");
        assert!(report["error"].as_str().unwrap().contains(cause), "{report}");
    }
    assert_eq!(send(&server, b"{}".to_vec()).0, 400);
    assert_eq!(model.asked().len(), 0);

    let report = server.wait_for(&upload(&server, sample("partly-scanned")), "/status", "ready");
    assert_eq!(report["metadata"]["pages_without_text"], json!([2]));
}

#[test]
fn stopping_or_deleting_hangs_up_and_keeps_nothing() {
    let (sandbox, model) = (sandbox(), scripted::Server::start(|_| Act::Hang).unwrap());
    let server = serve_with(&sandbox, &model);
    for (method, end) in [(Method::POST, "/cancel"), (Method::DELETE, "")] {
        let path = upload(&server, sample("pentest"));
        until(|| model.hanging() == 1);
        call(&server, method, &format!("{path}{end}"), json!({}));
        until(|| model.hanging() == 0);
    }
    assert_eq!(rows(&server.get("/api/reports")["items"], "/status"), ["cancelled"]);
    assert_eq!(server.get("/api/findings")["total"], 0);
}
