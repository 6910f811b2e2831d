use std::collections::BTreeSet;

use store::Stores;
use store::records::{By, Query, Record};

use super::*;

/// Changes the report's stored events behind the server's back.
fn rewrite(sandbox: &Sandbox, report: &str, old: &str, new: &str) {
    let records = Stores::local(&sandbox.path("data")).unwrap().records;
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let page =
            records.list(&Query::new(By::Key, format!("trail#{report}"), 100)).await.unwrap();
        for record in page.records {
            let value = String::from_utf8(record.value).unwrap().replace(old, new).into_bytes();
            assert!(
                records
                    .replace(Record::new(record.key, None, value), record.revision)
                    .await
                    .unwrap()
            );
        }
    });
}

#[test]
fn the_audit_tells_an_altered_verdict_from_altered_evidence_and_from_other_rules() {
    let sandbox = sandbox();
    let server = serve(&sandbox);
    let report = import(&server, &sandbox, &grype(&[(REACHED, "pkg:npm/tpl@1.1.0")]));
    retest(&server, &report);
    let audit = || rows(&server.get("/api/audit")["discrepancies"], "/kind /finding_id");
    assert_eq!(audit(), [""; 0]);

    rewrite(&sandbox, &report, r#""verdict":"still_open""#, r#""verdict":"fixed""#);
    assert_eq!(audit(), [format!("verdict_differs {report}-1"), "trail_altered -".into()]);
    let rules = server.get("/api/audit")["rules_version"].take();
    rewrite(&sandbox, &report, rules.as_str().unwrap(), "earlier");
    assert_eq!(audit(), [format!("rules_changed {report}-1"), "trail_altered -".into()]);

    let folder = sandbox.path(&format!("data/blobs/findings/{report}"));
    for blob in std::fs::read_dir(&folder).unwrap() {
        std::fs::write(blob.unwrap().path(), "{}").unwrap();
    }
    assert_eq!(audit()[0], format!("evidence_altered {report}-1"));

    assert_eq!(
        call(&server, Method::DELETE, &format!("/api/reports/{report}"), Value::Null).0,
        204
    );
    until(|| !folder.exists());
    assert_eq!(rows(&server.get("/api/audit")["deleted_reports"], "/id"), [report]);
}

#[test]
fn owners_see_their_own_reports_and_chats_and_the_trail_names_the_actor() {
    let sandbox = sandbox();
    let server = Server::start(
        sandbox
            .command("serve")
            .env("AGENTYZER_SERVICE_TOKEN", "a-token-of-sufficient-length-0123456789"),
    );
    let http = reqwest::blocking::Client::builder().no_proxy().build().unwrap();
    let ask = |owner: &str, method, path: &str, body: Value| {
        let request = http.request(method, format!("{}{path}", server.url)).json(&body);
        let request =
            request.header("X-Agentyzer-Owner", owner).header("X-Agentyzer-Actor", "Zo%C3%AB");
        request
            .bearer_auth("a-token-of-sufficient-length-0123456789")
            .send()
            .unwrap()
            .json::<Value>()
            .unwrap()
    };
    let report = id(&ask("a", Method::POST, "/api/findings/import", four_alerts())["report"]);
    let chat = id(&ask("a", Method::POST, "/api/chats", json!({})));
    let read = |owner, path: &str| ask(owner, Method::GET, path, json!({}));
    assert_eq!(read("a", &format!("/api/reports/{report}/events"))["items"][0]["actor"], "Zoë");
    assert_eq!(read("a", "/api/findings")["total"], 4);
    for list in ["/api/findings", "/api/reports", "/api/chats"] {
        assert_eq!(read("b", list)["total"], 0);
    }
    assert_eq!(read("b", "/api/export")["reports"], json!([]));
    for path in [
        format!("/api/findings/{report}-1/original"),
        format!("/api/reports/{report}/vex"),
        format!("/api/chats/{chat}"),
    ] {
        assert!(read("b", &path)["detail"].as_str().unwrap().ends_with("not found"), "{path}");
    }

    let document = server.get("/openapi.json");
    let mut names = BTreeSet::new();
    for (path, methods) in document["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            assert!(names.insert(operation["operationId"].to_string()), "{method} {path}");
            let method = method.to_uppercase().parse().unwrap();
            assert!(
                !path.starts_with("/api/") || call(&server, method, path, json!({})).0 == 401,
                "{path}"
            );
        }
    }
}

/// Whether every field of the value is described by the schema, and every required one is there.
fn fits(value: &Value, schema: &Value, root: &Value) -> bool {
    fn parts<'a>(schema: &'a Value, root: &'a Value) -> Vec<&'a Value> {
        let below = ["allOf", "oneOf"].iter().filter_map(|key| schema[key].as_array()).flatten();
        let referred = schema["$ref"].as_str().map(|path| root.pointer(&path[1..]).unwrap());
        below.chain(referred).flat_map(|part| parts(part, root)).chain([schema]).collect()
    }
    let parts = parts(schema, root);
    let mut required = parts.iter().filter_map(|part| part["required"].as_array()).flatten();
    let is_described = |value, path: &str| {
        parts.iter().filter_map(|it| it.pointer(path)).any(|it| fits(value, it, root))
    };
    match value {
        Value::Array(items) => items.iter().all(|item| is_described(item, "/items")),
        Value::Object(fields) => {
            required.all(|name| fields.contains_key(name.as_str().unwrap()))
                && fields
                    .iter()
                    .all(|(name, field)| is_described(field, &format!("/properties/{name}")))
        }
        _ => true,
    }
}

#[test]
fn the_export_has_the_fields_of_its_schema() {
    let sandbox = sandbox();
    let server = serve(&sandbox);
    let report = import(&server, &sandbox, &four_alerts());
    retest(&server, &report);
    server.post(
        &format!("/api/findings/{report}-1/decision"),
        &json!({"verdict": "fixed", "reason": "Patched."}),
    );
    let (mut export, schema) = (server.get("/api/export"), server.get("/api/export/schema"));
    assert!(fits(&export, &schema, &schema));
    export["reports"][0]["findings"][0]["decision"]["stray"] = true.into();
    assert!(!fits(&export, &schema, &schema));
}

#[test]
fn other_rules_do_not_excuse_evidence_that_cannot_be_read() {
    let sandbox = sandbox();
    let server = serve(&sandbox);
    let report = import(&server, &sandbox, &grype(&[(REACHED, "pkg:npm/tpl@1.1.0")]));
    retest(&server, &report);
    let folder = format!("data/blobs/findings/{report}");
    let names = std::fs::read_dir(sandbox.path(&folder)).unwrap().map(|it| it.unwrap().file_name());
    let evidence = names.map(|it| it.into_string().unwrap()).find(|it| it.len() == 64).unwrap();
    // The SHA-256 of `{}`.
    let digest = "44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a";
    sandbox.write(&format!("{folder}/{digest}"), "{}");
    rewrite(&sandbox, &report, &evidence, digest);
    rewrite(
        &sandbox,
        &report,
        server.get("/api/audit")["rules_version"].as_str().unwrap(),
        "earlier",
    );
    assert_eq!(rows(&server.get("/api/audit")["discrepancies"], "/kind")[0], "unreadable");
}

#[test]
fn a_damaged_report_stays_in_the_list_until_it_is_deleted() {
    let sandbox = sandbox();
    let report = import(&serve(&sandbox), &sandbox, &four_alerts());
    rewrite(&sandbox, &report, "created", "torn");
    let server = serve(&sandbox);
    let listed = server.get("/api/reports")["items"][0].take();
    assert_eq!((id(&listed), &listed["damaged"]), (report.clone(), &json!(true)));
    assert!(sandbox.run("doctor").out.contains(&format!("report {report}")));
    assert_eq!(
        call(&server, Method::DELETE, &format!("/api/reports/{report}"), Value::Null).0,
        204
    );
    assert_eq!(server.get("/api/reports")["total"], 0);
}
