//! The findings workspace, through the server.

mod chat;
mod decisions;
mod ingest;
mod pdfs;
mod retests;
mod sessions;
mod trail;

use llm::scripted::{self, Act};
use reqwest::Method;
use serde_json::{Value, json};

use crate::review::{until, with_model};
use crate::sandbox::Sandbox;
use crate::server::Server;
use crate::triage::{IDLE, OPEN, REACHED, UNREACHED, rows, sandbox};

const VECTOR: &str = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H";

fn serve(sandbox: &Sandbox) -> Server {
    Server::start(&mut sandbox.command("serve"))
}

fn serve_with(sandbox: &Sandbox, model: &scripted::Server) -> Server {
    Server::start(with_model(&mut sandbox.command("serve"), "anthropic", model))
}

fn say(answer: Value) -> Act {
    Act::Say(answer.to_string())
}

/// Grype's report of these ids and purls.
fn grype(alerts: &[(&str, &str)]) -> Value {
    let alert = |(id, purl): &(&str, &str)| json!({"vulnerability": {"id": id, "severity": "High"}, "artifact": {"purl": purl}});
    json!({"matches": alerts.iter().map(alert).collect::<Vec<_>>()})
}

fn four_alerts() -> Value {
    let tpl = "pkg:npm/tpl@1.1.0";
    grype(&[
        (REACHED, tpl),
        (UNREACHED, tpl),
        (IDLE, "pkg:npm/%40acme/idle@1.0.0"),
        (OPEN, "pkg:npm/dark@1.0.0"),
    ])
}

fn target(sandbox: &Sandbox) -> Value {
    json!({"component": "app", "focus_path": sandbox.path("app")})
}

/// Gives the report's id.
fn import(server: &Server, sandbox: &Sandbox, report: &Value) -> String {
    let path =
        format!("/api/findings/import?component=app&focus_path={}", sandbox.path("app").display());
    id(&server.post(&path, report)["report"])
}

fn id(of: &Value) -> String {
    of["id"].as_str().unwrap_or_else(|| panic!("{of}")).to_owned()
}

/// Each finding's verdict and reason code, once the report has been retested.
fn retest(server: &Server, report: &str) -> Vec<String> {
    let started = server.post(&format!("/api/reports/{report}/retest"), &json!({}));
    assert!(started["started"].as_u64() > Some(0), "{started}");
    until(|| server.get(&format!("/api/reports/{report}"))["findings"]["retesting"] == 0);
    verdicts(server, report)
}

fn verdicts(server: &Server, report: &str) -> Vec<String> {
    let page = server.get(&format!("/api/findings?report_id={report}&sort=number"));
    rows(&page["items"], "/verdict /reason_code")
}

fn statements(server: &Server, report: &str) -> Vec<String> {
    let vex = server.get(&format!("/api/reports/{report}/vex?format=openvex"));
    rows(&vex["statements"], "/products/0/@id /status")
}

fn call(server: &Server, method: Method, path: &str, body: Value) -> (u16, Value) {
    server.send(method, path, "", &body)
}
