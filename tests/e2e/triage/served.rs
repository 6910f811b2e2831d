use super::*;
use crate::server::Server;

#[test]
fn a_server_gives_the_work_list_that_scan_gives() {
    let sandbox = sandbox();
    let server = Server::start(&mut sandbox.command("serve"));
    let job = server.submit(&json!({"component_name": "app", "focus_path": sandbox.path("app")}));
    server.wait_for(&job, "/status", "completed");
    let triage = format!("{job}/triage");
    assert!(server.get(&triage)["detail"].as_str().unwrap().contains("POST"));
    let batch = server.post(&triage, &json!({}))["poll_url"].as_str().unwrap().to_owned();
    server.wait_for(&batch, "/status", "finished");
    assert_eq!(server.post(&triage, &json!({}))["counts"]["completed"], 4);
    assert_eq!(
        server.get(&format!("{triage}?format=json"))["triage"],
        sandbox.json("scan app")["triage"]
    );

    let scanned = sandbox.run("scan app --format openvex").json();
    let of_batch = server.get(&format!("{batch}/report?format=openvex"));
    assert_eq!(of_batch["statements"], scanned["statements"]);
    assert_eq!(of_batch, server.get(&format!("{batch}/report?format=openvex")));
    let of_job = server.get(&format!("{job}/report?format=sarif"));
    assert_eq!(rows(&of_job["runs"][0]["results"], "/ruleId"), [REACHED]);
    assert_eq!(server.get(&format!("{job}/report?format=pdf"))["detail"][0]["loc"][1], "format");

    // Two components may hold one purl, and VEX could not tell them apart.
    let ask =
        |name| json!({"component_name": name, "vuln_id": IDLE, "focus_path": sandbox.path("app")});
    server
        .post("/batches", &json!({"idempotency_key": "two", "assessments": [ask("a"), ask("b")]}));
    server.wait_for("/batches/two", "/status", "finished");
    assert!(server.get("/batches/two/report?format=csaf")["detail"].is_string());
    assert_eq!(server.get("/batches/two/report?format=json")["triage"]["alerts"], 2);
}

/// Surveys the application and assesses what matches. Gives the survey's path and the batch.
fn triaged(server: &Server, sandbox: &Sandbox, commit: Option<&str>) -> (String, Value) {
    let folder = sandbox.path("app");
    let job = server.submit(
        &json!({"component_name": "app", "focus_path": folder, "source_commit": commit, "triage": true}),
    );
    server.wait_for(&job, "/status", "completed");
    let batch = server.post(&format!("{job}/triage"), &json!({}));
    (job, server.wait_for(batch["poll_url"].as_str().unwrap(), "/status", "finished"))
}

fn job_of(entry: &Value) -> String {
    format!("/jobs/{}", entry["job_id"].as_str().unwrap())
}

#[test]
fn a_follow_up_to_a_triages_job_reads_the_same_commit() {
    let sandbox = sandbox();
    sandbox.commit();
    let old = std::fs::read_to_string(sandbox.path("app/.git/refs/heads/main")).unwrap();
    sandbox.write("app/index.js", "");
    sandbox.commit();
    let server = Server::start(&mut sandbox.command("serve"));
    let (_, batch) = triaged(&server, &sandbox, Some(old.trim()));
    let reached = batch["entries"].as_array().unwrap().iter().find(|it| it["vuln_id"] == REACHED);
    let job = job_of(reached.unwrap());
    assert_eq!(
        server.get(&job)["request"],
        json!({"component_name": "app", "vuln_id": REACHED, "focus_path": sandbox.path("app").canonicalize().unwrap(), "source_commit": old.trim()})
    );
    assert_eq!(server.follow_up(&job)["assessment"]["verdict"], "Affected");
}

fn delete(server: &Server, entry: &Value) {
    assert_eq!(server.send(reqwest::Method::DELETE, &job_of(entry), "", &Value::Null).0, 204);
}

#[test]
fn an_advisory_whose_job_is_lost_stays_on_the_work_list() {
    let sandbox = sandbox();
    let server = Server::start(&mut sandbox.command("serve"));
    let (job, batch) = triaged(&server, &sandbox, None);
    batch["entries"].as_array().unwrap().iter().for_each(|entry| delete(&server, entry));
    let list = server.get(&format!("{job}/triage/view"));
    assert_eq!(rows(&list["items"], "/verdict"), ["Inconclusive"; 4]);
    assert!(list["gaps"][0]["remedy"].as_str().unwrap().contains("a new job"));
    let sarif = server.get(&format!("{job}/triage?format=sarif"));
    assert_eq!(rows(&sarif["runs"][0]["results"], "/level"), ["note"; 4]);
}

#[test]
fn a_batchs_lost_entry_is_reported_and_no_other_commit_clears_its_flaw() {
    let sandbox = sandbox();
    let server = Server::start(&mut sandbox.command("serve"));
    let ask =
        |id| json!({"component_name": "app", "vuln_id": id, "focus_path": sandbox.path("app")});
    let assessments = json!([ask(UNREACHED_ALIAS), ask(UNREACHED), ask(IDLE), {}]);
    server.post("/batches", &json!({"idempotency_key": "b", "assessments": assessments}));
    delete(&server, &server.wait_for("/batches/b", "/status", "finished")["entries"][1]);

    let vex = server.get("/batches/b/report?format=openvex");
    let mut statements = rows(&vex["statements"], "/products/0/@id /status");
    statements.sort();
    assert_eq!(
        statements,
        [
            "pkg:npm/%40acme/idle@1.0.0 not_affected",
            "pkg:npm/tpl@1.1.0 under_investigation",
            "urn:agentyzer:project:app under_investigation"
        ]
    );
    let run = &server.get("/batches/b/report?format=sarif")["runs"][0];
    assert!(rows(&run["results"], "/ruleId").contains(&UNREACHED.into()));
    assert_eq!(run["invocations"][0]["executionSuccessful"], false);
    assert!(run["invocations"].to_string().contains("entry 3"));
    assert_eq!(server.get("/batches/b/report?format=json")["triage"]["need_action"], 3);
}
