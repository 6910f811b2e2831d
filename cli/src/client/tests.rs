use clap::Parser;
use domain::evidence::{Discovery, Evidence, Lookup, Relevance};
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

fn full_result() -> Value {
    json!({
        "assessment": {
            "verdict": "Not Affected", "confidence": "Low", "exposure": "transitive",
            "summary": "Cleared\u{1b}]0;title\u{7}.",
            "executive_summary": { "vulnerability": "A flaw.", "why": ["No path."] },
            "advisory_relevance": { "relevant": true, "source": "rules", "reasons": null },
            "version_analysis": {
                "detected_version": "3.1.6", "version_source": "lock file", "affected": false,
                "covered_product_versions": ["1.0", "1.1"], "comparison_trace": ["3.1.6 >= 3.0.6"]
            },
            "adjusted_cvss": {
                "version": "4.0", "original_score": 6.3, "adjusted_score": 0.0,
                "reasons": ["No impact."]
            },
            "call_path": { "hops": [
                { "function": "main", "file": "app.py", "line": 3, "code": "x.run()",
                  "doubts": ["only a name"] },
                { "function": "run", "package": "left 1.0", "file": null, "line": null }
            ] },
            "gaps": [{ "subject": "a.txt", "cause": "it is unread", "remedy": "fix it" }],
            "researcher_view": { "conclusion": "Clear.", "findings": ["No path.", { "n": 1 }] },
            "remediation_view": { "status": "already_not_affected", "recommendations": ["Rest."] },
            "audit_view": { "status": "fail", "consistency": "mixed", "checks": ["Checked."] }
        },
        "steps": [{
            "step": "scan_code", "title": "Code Scan", "status": "hits", "evidence": ["app.py:3"],
            "findings": { "inputs": { "packages": ["left"] }, "hits": 1 }
        }]
    })
}

#[tokio::test]
async fn a_result_is_printed_section_by_section() {
    let server = MockServer::start().await;
    once(&server, route("GET", "/jobs/j1/result"), answer(200, full_result())).await;
    insta::assert_snapshot!(ask(&server, "result j1").await.unwrap());
}

#[tokio::test]
async fn a_reply_without_optional_sections_is_read() {
    let server = MockServer::start().await;
    let bare =
        json!({ "assessment": { "verdict": "Affected", "audit_view": null }, "steps": null });
    once(&server, route("GET", "/jobs/j1/result"), answer(200, bare)).await;
    once(&server, route("GET", "/health"), answer(200, json!({ "status": "ok" }))).await;
    assert_eq!(ask(&server, "result j1").await.unwrap(), "✗ Affected\n");
    assert_eq!(ask(&server, "health").await.unwrap(), format!("{}: ok\n", server.uri()));
}

#[tokio::test]
async fn our_own_result_is_read_and_json_is_passed_through() {
    let evidence = Evidence {
        discovery: Discovery::Clean { packages: 2, gaps: Vec::new() },
        lookup: Lookup::default(),
        relevance: Relevance::NothingToAssess,
        snapshot: None,
        archives: None,
        presence: None,
        code: None,
        versions: None,
        remediation: None,
        chains: None,
        review: Default::default(),
    };
    let question = domain::Question { debug: true, ..Default::default() };
    let result = json!(report::dtvp::result(&triage::Assessment::new(question, evidence)));
    let server = MockServer::start().await;
    route("GET", "/jobs/j1/result").respond_with(answer(200, result.clone())).mount(&server).await;
    let text = ask(&server, "result j1").await.unwrap();
    assert!(text.starts_with("✓ Not Affected  (confidence: High, exposure: none)\n"), "{text}");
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
    once(&server, submit, answer(200, json!({ "job_id": "j1" }))).await;
    for (code, status) in [(200, "pending"), (503, ""), (200, "running"), (200, "completed")] {
        once(&server, route("GET", "/jobs/j1"), answer(code, json!({ "status": status }))).await;
    }
    once(&server, route("GET", "/jobs/j1/result"), answer(200, full_result())).await;
    let line = "assess -c shop -v CVE-2024-0001 --cvss-vector AV:N --focus-path app \
                --guidance workers --model larger --debug";
    let text = ask(&server, line).await.unwrap();
    assert!(text.starts_with("✓ Not Affected") && text.contains("hits: 1"), "{text}");
}

#[tokio::test]
async fn assess_can_wait_in_one_request_or_not_at_all() {
    let server = MockServer::start().await;
    let sync = route("POST", "/assess").and(query_param("sync", "true"));
    once(&server, sync, answer(200, full_result())).await;
    once(&server, route("POST", "/assess"), answer(200, json!({ "job_id": "j1" }))).await;
    assert_eq!(ask(&server, "assess -c shop --no-wait").await.unwrap(), "j1\n");
    assert!(ask(&server, "assess -c shop --sync").await.unwrap().starts_with("✓ Not Affected"));
}

#[tokio::test]
async fn a_job_that_does_not_complete_is_an_error() {
    for (status, message) in
        [("failed", "failed: no disk"), ("cancelled", "was cancelled"), ("odd", "unknown status")]
    {
        let server = MockServer::start().await;
        let job = json!({ "job_id": "j1", "status": status, "error": "no disk" });
        once(&server, route("POST", "/assess"), answer(200, job.clone())).await;
        once(&server, route("GET", "/jobs/j1"), answer(200, job)).await;
        let error = ask(&server, "assess -c shop").await.unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[tokio::test]
async fn jobs_are_listed_and_deleted() {
    let server = MockServer::start().await;
    let list = json!({ "jobs": [
        { "job_id": "j1", "status": "running", "created_at": "2026-01-02T03:04:05Z",
          "request": { "component_name": "shop", "vuln_id": "CVE-2024-0001" },
          "progress": { "percent": 46, "current_title": "Code Scan" } },
        { "job_id": "j2", "status": "failed", "error": "no disk" }
    ] });
    once(&server, route("GET", "/jobs"), answer(200, list)).await;
    route("DELETE", "/jobs/j1").respond_with(ResponseTemplate::new(204)).mount(&server).await;
    once(&server, route("GET", "/jobs/j1"), answer(200, json!({ "status": "cancelled" }))).await;
    insta::assert_snapshot!(ask(&server, "jobs").await.unwrap());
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
        once(&server, jobs, answer(200, json!({ "jobs": [] }))).await;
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
