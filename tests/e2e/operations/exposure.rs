//! Who may redirect the model, who needs no token, and what is left of a key.

use reqwest::Method;

use super::*;
use crate::server::Server;

const KEY: &str = "hunter2-hunter2";

fn setting() -> Value {
    json!({"provider": "openai", "model": "any", "base_url": "http://127.0.0.1:9/v1", "api_key": KEY})
}

#[test]
fn the_service_token_never_changes_the_model() {
    let (sandbox, token) = (shop(), "s".repeat(32));
    let server = Server::start(sandbox.command("serve").env("AGENTYZER_SERVICE_TOKEN", &token));
    let (status, refusal) = server.send(Method::PUT, "/api/settings", &token, &setting());
    assert!(status == 403 && refusal.to_string().contains("AGENTYZER_ADMIN_TOKEN"), "{refusal}");
}

#[test]
fn a_change_is_logged_and_a_removed_key_leaves_the_disk() {
    let sandbox = shop();
    let server = Server::start(&mut sandbox.command("serve"));
    let is_on_disk = || {
        let holds = |file: &PathBuf| {
            fs::read(file).unwrap().windows(KEY.len()).any(|it| it == KEY.as_bytes())
        };
        files(&sandbox.path("data")).iter().any(holds)
    };
    for (method, body) in [(Method::PUT, json!({"api_key": ""})), (Method::DELETE, Value::Null)] {
        server.send(Method::PUT, "/api/settings", "", &setting());
        assert!(is_on_disk());
        assert_eq!(server.send(method, "/api/settings", "", &body).1["api_key_set"], false);
        assert!(!is_on_disk());
    }
    let log = server.log_until("and removed the key");
    let first =
        r#""service" at 127.0.0.1 changed the model setting from no model to "openai:any" at"#;
    assert!(log.contains(first) && !log.contains(KEY), "{log}");
}

#[test]
fn a_trusted_network_admits_a_program_but_no_proxy_or_browser() {
    let (sandbox, token) = (shop(), "s".repeat(32));
    let status = |network: &str, path: &str, (name, value): (&str, &str)| {
        let mut command = sandbox.command("serve");
        let server = Server::start(
            command
                .env("AGENTYZER_SERVICE_TOKEN", &token)
                .env("AGENTYZER_TRUSTED_NETWORKS", network),
        );
        let http = reqwest::blocking::Client::builder().no_proxy().build().unwrap();
        http.get(format!("{}{path}", server.url))
            .header(name, value)
            .send()
            .unwrap()
            .status()
            .as_u16()
    };
    let program = ("user-agent", "python-httpx/0.28");
    assert_eq!(status("10.0.0.0/8, 127.0.0.1", "/jobs", program), 200);
    assert_eq!(status("10.0.0.0/8", "/jobs", program), 401);
    assert_eq!(status("127.0.0.0/8", "/jobs/1/dtvp-binding", program), 401);
    for relayed in [("x-forwarded-for", "203.0.113.7"), ("user-agent", "Mozilla/5.0")] {
        assert_eq!(status("127.0.0.0/8", "/jobs", relayed), 401);
    }
}
