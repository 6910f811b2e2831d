use llm::scripted::{self, Act};
use wiremock::matchers::any;
use wiremock::{Mock, MockServer, ResponseTemplate};

use super::*;
use crate::sandbox::Ran;

#[track_caller]
fn assert_line(ran: &Ran, start: &str, words: &str) {
    let found = |line: &str| line.trim().starts_with(start) && line.contains(words);
    assert!(ran.out.lines().any(found), "no {start:?} with {words:?} in\n{}", ran.out);
}

#[test]
fn a_sound_set_up_passes_and_missing_clients_only_warn() {
    let (sandbox, model) = (shop(), scripted::Server::start(|_| Act::Hang).unwrap());
    sandbox.write("config/repos.yaml", "components: {a: {url: 'https://git.example/a'}}");
    let mut command = sandbox.command("doctor");
    command.env_remove("AGENTYZER_OFFLINE").env("LLM_BACKEND", "ollama");
    let ran = Ran::of(command.env("OLLAMA_HOST", model.url()).env("OLLAMA_MODEL", scripted::MODEL));
    assert_eq!(ran.status, 0, "{}", ran.out);
    assert_line(&ran, "ok    Components", "1 in");
    assert_line(&ran, "warn  Go", "set AGENTYZER_REGISTRY_GO");
    assert_line(&ran, "ok    ollama:scripted", "ready");
}

#[tokio::test]
async fn each_fault_is_shown_with_its_remedy_and_no_secret() {
    let (sandbox, refusing) = (shop(), MockServer::start().await);
    Mock::given(any()).respond_with(ResponseTemplate::new(401)).mount(&refusing).await;
    sandbox.write("config/repos.yaml", "components: [");
    sandbox.write("data/records.sqlite", "This is not a database, though long enough to be one.");
    sandbox.write("a-file", "");
    let url = refusing.uri().replace("://", "://me:hunter2@");
    let mut command = sandbox.command("doctor");
    command.env_remove("AGENTYZER_OFFLINE").env_remove("AGENTYZER_ADVISORIES");
    command.envs(["OSV", "GITHUB_API", "NVD"].map(|it| (format!("AGENTYZER_{it}_URL"), &url)));
    command.envs([
        ("AGENTYZER_REGISTRY_NPM", &*url),
        ("AGENTYZER_GITHUB_TOKEN", "hunter2"),
        ("AGENTYZER_SERVICE_TOKEN", "hunter2"),
        ("AGENTYZER_REPOS_DIR", "a-file"),
        ("LLM_BACKEND", "litellm"),
        ("LITELLM_HOST", &url),
    ]);
    let ran = Ran::of(&mut command);
    assert_eq!(ran.status, 2);
    for (start, remedy) in [
        ("FAIL  Server", "openssl rand"),
        ("FAIL  Components", "repos.yaml cannot be used"),
        ("FAIL  Mirrors", "AGENTYZER_REPOS_DIR"),
        ("FAIL  Records", "backup"),
        ("FAIL  OSV", "AGENTYZER_OSV_URL"),
        ("FAIL  GitHub", "AGENTYZER_GITHUB_TOKEN"),
        ("warn  npm", "user name and password"),
        ("FAIL  litellm", "check the key"),
    ] {
        assert_line(&ran, start, remedy);
    }
    assert!(!format!("{}{}", ran.out, ran.err).contains("hunter2"), "{}", ran.out);
}

#[test]
fn completions_know_the_commands_and_options() {
    for shell in ["bash", "zsh", "fish"] {
        let script = Sandbox::new().run(&format!("completions {shell}")).out;
        assert!(script.contains("doctor") && script.contains("fail-on"), "{shell}");
    }
}
