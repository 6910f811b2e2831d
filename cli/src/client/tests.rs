use clap::Parser;
use domain::{Gap, GapKind, Question};
use wiremock::matchers::{body_partial_json, header, method, path, query_param};
use wiremock::{Mock, MockBuilder, MockServer, ResponseTemplate};

use super::*;

/// Runs a command line, and returns what it prints without colour.
async fn agentyzer(line: &str, env: &[(&str, &str)]) -> Result<String> {
    let cli = crate::Cli::try_parse_from(["agentyzer"].into_iter().chain(line.split(' ')))?;
    let crate::Command::Client(command) = cli.command else { panic!("not a client command") };
    let output = execute(cli.url.as_deref(), command, &Env::of(env)).await?;
    Ok(anstream::adapter::strip_str(&output).to_string())
}

async fn ask(server: &MockServer, line: &str) -> Result<String> {
    agentyzer(&format!("{line} --url {}", server.uri()), &[]).await
}

fn route(verb: &str, route: &str) -> MockBuilder {
    Mock::given(method(verb)).and(path(route))
}

fn answer(status: u16, body: Value) -> ResponseTemplate {
    ResponseTemplate::new(status).set_body_json(body)
}

/// Answers one request.
async fn once(server: &MockServer, route: MockBuilder, answer: ResponseTemplate) {
    route.respond_with(answer).up_to_n_times(1).expect(1).mount(server).await;
}

fn result() -> Value {
    let gap = Gap::new(GapKind::SourceUnavailable, "app", "it is unread", "fix it");
    json!(report::dtvp::result(&triage::Assessment::unassessed(Question::default(), gap)))
}

/// With the fields of a job, of a list of jobs and of a submission.
fn job(status: &str) -> Value {
    let llm = json!({ "backend": "none", "supports_model_override": false });
    let repositories = api::Repositories::default();
    json!({
        "job_id": "j1", "status": status, "error": "no disk", "created_at": "", "poll_url": "",
        "request": {}, "logs": [], "jobs": [], "llm_backend": "none", "llm": llm,
        "progress": {
            "completed_steps": 1, "total_steps": 2, "percent": 50, "last_updated_at": "",
            "active_agents": [], "step_statuses": {}, "logs": []
        },
        "configuration": {
            "service_name": "", "service_version": "", "service_build": "", "config_dir": "",
            "repos_config_path": "", "repositories": repositories, "features": {}
        },
        "backend": {
            "llm": llm,
            "repositories": {
                "workspace_dir": "", "reuse_strategy": "", "update_strategy": "", "parallel_safety": ""
            },
            "jobs": {
                "job_store": "", "execution_model": "", "known_jobs": 0, "status_counts": {},
                "max_concurrent_jobs": 1, "running_jobs": 0, "queued_jobs": 0, "available_slots": 1
            }
        }
    })
}

#[tokio::test]
async fn a_result_is_printed_without_control_characters_or_passed_through_as_json() {
    let (server, mut result) = (MockServer::start().await, result());
    result["assessment"]["details"] = json!("? Inconclusive\n  Why\u{7}  No source.\n");
    route("GET", "/jobs/j1/result").respond_with(answer(200, result.clone())).mount(&server).await;
    assert_eq!(
        ask(&server, "result j1").await.unwrap(),
        "? Inconclusive\n  Why\u{fffd}  No source.\n"
    );
    let printed = ask(&server, "result j1 --json").await.unwrap();
    assert_eq!(serde_json::from_str::<Value>(&printed).unwrap(), result);
}

#[tokio::test]
async fn assess_sends_every_option_and_polls_through_an_outage() {
    let server = MockServer::start().await;
    let body = json!({
        "component_name": "shop", "vuln_id": "CVE-2024-0001", "cvss_vector": "AV:N",
        "focus_path": std::env::current_dir().unwrap().join("app"), "user_guidance": "workers",
        "model": "larger", "debug": true
    });
    let submit = route("POST", "/assess").and(body_partial_json(body));
    once(&server, submit, answer(200, job("pending"))).await;
    for (code, status) in [(200, "pending"), (503, ""), (200, "running"), (200, "completed")] {
        once(&server, route("GET", "/jobs/j1"), answer(code, job(status))).await;
    }
    once(&server, route("GET", "/jobs/j1/result"), answer(200, result())).await;
    let line = "assess -c shop -v CVE-2024-0001 --cvss-vector AV:N --focus-path app \
                --guidance workers --model larger --debug";
    let text = ask(&server, line).await.unwrap();
    assert!(text.starts_with("? Inconclusive") && text.contains("Advisory Lookup: "), "{text}");
}

#[tokio::test]
async fn assess_can_wait_in_one_request_or_not_at_all() {
    let server = MockServer::start().await;
    let sync = route("POST", "/assess").and(query_param("sync", "true"));
    once(&server, sync, answer(200, result())).await;
    once(&server, route("POST", "/assess"), answer(200, job("pending"))).await;
    assert_eq!(ask(&server, "assess -c shop --no-wait").await.unwrap(), "j1\n");
    assert!(ask(&server, "assess -c shop --sync").await.unwrap().starts_with("? Inconclusive"));
}

#[tokio::test]
async fn a_job_that_does_not_complete_is_an_error() {
    for (status, message) in
        [("failed", "failed: no disk"), ("cancelled", "was cancelled"), ("odd", "not understood")]
    {
        let server = MockServer::start().await;
        once(&server, route("POST", "/assess"), answer(200, job("pending"))).await;
        once(&server, route("GET", "/jobs/j1"), answer(200, job(status))).await;
        let error = ask(&server, "assess -c shop").await.unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[tokio::test]
async fn deleting_says_whether_the_job_was_cancelled() {
    let server = MockServer::start().await;
    route("DELETE", "/jobs/j1").respond_with(ResponseTemplate::new(204)).mount(&server).await;
    once(&server, route("GET", "/jobs/j1"), answer(200, json!({ "status": "cancelled" }))).await;
    assert!(ask(&server, "delete j1").await.unwrap().starts_with("Job j1 cancelled;"));
    assert_eq!(ask(&server, "delete j1").await.unwrap(), "Job j1 deleted.\n");
    once(&server, route("GET", "/jobs/j1"), ResponseTemplate::new(503)).await;
    assert!(ask(&server, "delete j1").await.unwrap().starts_with("Job j1 cancelled or deleted;"));
}

#[tokio::test]
async fn the_address_token_and_owner_come_from_options_or_the_environment() {
    let server = MockServer::start().await;
    let url = format!("{}/prefix/", server.uri());
    let with_password = url.replace("://", "://u:p@");
    let (service, own) = (("AGENTYZER_SERVICE_TOKEN", "service"), ("AGENTYZER_TOKEN", "own"));
    let bare = ("AGENTYZER_URL", url.trim_start_matches("http://"));
    for (line, env, authorization) in [
        (format!("--url {url} jobs --owner ana"), vec![service], "Bearer service"),
        ("jobs --owner ana".to_owned(), vec![bare, service, own], "Bearer own"),
        (
            format!("jobs --owner ana --token typed --url {with_password}"),
            vec![own],
            "Bearer typed",
        ),
        (format!("jobs --owner ana --url {with_password}"), vec![own], "Basic dTpw"),
    ] {
        let jobs = route("GET", "/prefix/jobs")
            .and(header("authorization", authorization))
            .and(header("x-agentyzer-owner", "ana"));
        once(&server, jobs, answer(200, job("pending"))).await;
        assert_eq!(agentyzer(&line, &env).await.unwrap(), "No jobs.\n");
    }
}

#[tokio::test]
async fn each_refusal_names_its_cause_and_remedy() {
    let fields = json!([{ "loc": ["body", "vuln_id", 0], "msg": "too long", "type": "length" }]);
    for (line, status, detail, message) in [
        ("jobs", 401, json!("no"), "needs a token; give its token with --token"),
        ("jobs --token wrong", 401, json!("no"), "refused the token"),
        ("result j1", 404, json!("Job not found"), "has no job j1;"),
        ("health", 404, json!("Not Found"), "has no such route; check --url"),
        ("result j1", 409, json!("Job is running"), "job j1 has no result (Job is running);"),
        ("assess -c x", 422, fields, "refused the request (body.vuln_id.0: too long);"),
        ("assess -c x", 429, json!("Queue full"), "busy (Queue full); try again in 30 seconds"),
        ("result j1", 500, json!(null), "a failure (HTTP 500 Internal Server Error)"),
        ("health", 200, json!("a web page"), "not understood (missing field `status`)"),
    ] {
        let server = MockServer::start().await;
        let refusal =
            answer(status, json!({ "detail": detail })).insert_header("retry-after", "30");
        once(&server, Mock::given(wiremock::matchers::any()), refusal).await;
        let error = ask(&server, line).await.unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[tokio::test]
async fn a_server_that_is_down_is_named_without_its_password() {
    // Bound, so that nothing else gets the port, but not listening.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap();
    let error = agentyzer(&format!("health --url http://u:hunter2@{address}"), &[]).await;
    let error = format!("{:#}", error.unwrap_err());
    assert!(error.starts_with(&format!("cannot reach http://{address} (")), "{error}");
    assert!(error.contains("agentyzer serve") && !error.contains("hunter2"), "{error}");
}

#[tokio::test]
async fn a_malformed_address_or_job_id_is_refused_before_any_request() {
    let server = MockServer::start().await;
    let error = ask(&server, "delete ../health").await.unwrap_err().to_string();
    assert!(error.contains("a job's id is"), "{error}");
    for url in [server.uri().replace("http", "ftp"), server.uri() + "/?a=b", "http://".to_owned()] {
        let error = agentyzer(&format!("health --url {url}"), &[]).await.unwrap_err().to_string();
        assert!(error.contains("write --url or AGENTYZER_URL like"), "{error}");
    }
    assert!(server.received_requests().await.unwrap().is_empty());
}
