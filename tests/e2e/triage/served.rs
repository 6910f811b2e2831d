use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use llm::scripted::{self, Act};
use reqwest::Method;

use super::*;
use crate::review::{until, with_model};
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
    assert_eq!(server.send(Method::DELETE, &job_of(entry), "", &Value::Null).0, 204);
}

#[test]
fn deleting_its_jobs_changes_nothing_of_a_triage() {
    let sandbox = sandbox();
    let server = Server::start(&mut sandbox.command("serve"));
    let (job, batch) = triaged(&server, &sandbox, None);
    batch["entries"].as_array().unwrap().iter().for_each(|entry| delete(&server, entry));
    server.send(Method::DELETE, &job, "", &Value::Null);
    assert_eq!(
        server.get(&format!("{job}/triage?format=json"))["triage"],
        sandbox.json("scan app")["triage"]
    );
}

/// Gives its path.
fn start(server: &Server, sandbox: &Sandbox) -> String {
    let started = server
        .post("/triages", &json!({"component_name": "app", "focus_path": sandbox.path("app")}));
    format!("/triages/{}", started["id"].as_str().unwrap())
}

#[test]
fn a_triage_runs_by_itself_can_be_run_again_and_goes_with_its_jobs() {
    let sandbox = sandbox();
    sandbox.lock("app/admin", &[("tpl", "1.0.0")]);
    let server = Server::start(&mut sandbox.command("serve"));
    let triage = start(&server, &sandbox);
    assert_eq!(server.wait_for(&triage, "/status", "completed")["assessed"], 4);
    let items = server.get(&format!("{triage}/view"))["items"].take();
    assert_eq!(rows(&items, "/vuln_id").iter().filter(|id| *id == REACHED).count(), 2);
    for item in items.as_array().unwrap() {
        let query =
            rows(&json!([item]), "/vuln_id /package").concat().replacen(' ', "&package=", 1);
        let alert = server.get(&format!("{triage}/alert?vuln_id={query}"));
        assert_eq!(alert["view"]["assessment"]["verdict"], item["verdict"], "{query}");
    }

    sandbox.lock("app", &[("dark", "1.0.0")]);
    std::fs::remove_dir_all(sandbox.path("app/admin")).unwrap();
    std::fs::remove_dir_all(sandbox.path("app/node_modules")).unwrap();
    let again = format!(
        "/triages/{}",
        server.post(&format!("{triage}/rerun"), &json!({}))["id"].as_str().unwrap()
    );
    assert_eq!(server.wait_for(&again, "/status", "completed")["assessed"], 1);
    assert_eq!(server.get(&format!("{triage}/view"))["items"], items);

    for path in [triage, again] {
        assert_eq!(server.send(Method::DELETE, &path, "", &Value::Null).0, 204);
        assert_eq!(server.send(Method::GET, &path, "", &Value::Null).0, 404);
    }
    until(|| server.get("/jobs")["jobs"] == json!([]));
}

#[test]
fn a_triage_can_be_cancelled_after_its_survey() {
    let sandbox = sandbox();
    // The survey's own assessment gets its answer, and the batch's do not.
    let is_surveyed = Arc::new(AtomicBool::new(false));
    let hangs = is_surveyed.clone();
    let model = scripted::Server::start(move |_| match hangs.load(Ordering::SeqCst) {
        true => Act::Hang,
        false => Act::Say("{}".into()),
    });
    let model = model.unwrap();
    let server = Server::start(with_model(&mut sandbox.command("serve"), "litellm", &model));
    let job = server.submit(&json!({"component_name": "app", "focus_path": sandbox.path("app")}));
    server.wait_for(&job, "/status", "completed");
    is_surveyed.store(true, Ordering::SeqCst);
    server.post(&format!("{job}/triage"), &json!({}));
    until(|| model.hanging() == 1);

    let triage = job.replace("/jobs/", "/triages/");
    assert_eq!(server.post(&format!("{triage}/cancel"), &json!({}))["status"], "cancelled");
    until(|| model.hanging() == 0);
    let verdicts = rows(&server.get(&format!("{triage}/view"))["items"], "/verdict");
    assert!(verdicts.len() == 4 && verdicts.contains(&"Inconclusive".into()), "{verdicts:?}");
}

#[test]
fn a_folder_that_changed_after_the_survey_gives_no_verdict() {
    let sandbox = sandbox();
    let server = Server::start(&mut sandbox.command("serve"));
    let job = server.submit(&json!({"component_name": "app", "focus_path": sandbox.path("app")}));
    server.wait_for(&job, "/status", "completed");
    sandbox.write("app/index.js", "");
    server.post(&format!("{job}/triage"), &json!({}));
    server.wait_for(&job.replace("/jobs/", "/triages/"), "/status", "completed");
    let list = server.get(&format!("{job}/triage/view"));
    assert_eq!(rows(&list["items"], "/verdict"), ["Inconclusive"; 4]);
    assert_eq!(list["gaps"][0]["cause"], "the files changed after the survey");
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
