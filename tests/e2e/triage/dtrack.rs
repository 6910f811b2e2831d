//! Against a mock of Dependency-Track's finding, analysis and project resources.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use wiremock::matchers::any;
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

use super::*;
use crate::sandbox::Ran;

const PROJECT: &str = "00000000-0000-4000-8000-00000000000a";
const FINDINGS: [(&str, &str); 5] = [
    (REACHED, "tpl@1.1.0"),
    (UNREACHED, "tpl@1.1.0"),
    (UNREACHED_ALIAS, "tpl@1.1.0"),
    (IDLE, "%40acme/idle@1.0.0"),
    (OPEN, "dark@1.0.0"),
];

#[derive(Default)]
struct Track {
    /// By the vulnerability's UUID.
    analyses: HashMap<String, Value>,
    writes: usize,
    /// Version 4 gives every finding at once.
    pages: bool,
    /// A person decides this finding just after it is first read.
    race: Option<usize>,
}

fn uuid(finding: usize) -> String {
    format!("00000000-0000-4000-8000-{finding:012}")
}

impl Track {
    fn answer(&mut self, request: &Request) -> ResponseTemplate {
        let query: HashMap<_, _> = request.url.query_pairs().into_owned().collect();
        let ok = |body: Value| ResponseTemplate::new(200).set_body_json(body);
        let key = request.headers.get("x-api-key").map(|key| key.to_str().unwrap());
        match (request.method.as_str(), request.url.path().trim_start_matches("/api/v1/"), key) {
            (_, _, None | Some("wrong")) => ResponseTemplate::new(401),
            ("PUT", _, Some("reader")) => ResponseTemplate::new(403),
            ("GET", "project/lookup", _) if query["name"] == "a&b" && query["version"] == "1" => {
                ok(json!({"uuid": PROJECT}))
            }
            ("GET", route, _) if route == format!("finding/project/{PROJECT}") => {
                let all = self.findings(query.get("suppressed").is_some_and(|it| it == "true"));
                let page = query["pageNumber"].parse::<usize>().unwrap() - 1;
                let given =
                    if self.pages { all.chunks(2).nth(page).unwrap_or_default() } else { &all };
                ok(json!(given)).insert_header("X-Total-Count", all.len().to_string())
            }
            ("GET", "analysis", _) => {
                let found = self.analyses.get(&query["vulnerability"]).cloned();
                if let Some(raced) = self.race.take_if(|it| uuid(*it) == query["vulnerability"]) {
                    self.analyses.insert(uuid(raced), json!({"analysisState": "RESOLVED"}));
                }
                found.map_or(ResponseTemplate::new(404).set_body_string("No analysis exists."), ok)
            }
            ("PUT", "analysis", _) => {
                let mut body: Value = request.body_json().unwrap();
                assert_eq!(
                    (&body["project"], &body["component"]),
                    (&json!(PROJECT), &body["vulnerability"])
                );
                let change = format!("Analysis: NOT_SET → {}", body["analysisState"]);
                body["analysisComments"] = json!([{"comment": change, "commenter": "Automation"}]);
                body["analysisResponse"] = "NOT_SET".into();
                self.analyses.insert(body["vulnerability"].as_str().unwrap().into(), body.clone());
                self.writes += 1;
                ok(body)
            }
            _ => ResponseTemplate::new(404),
        }
    }

    fn findings(&self, with_suppressed: bool) -> Vec<Value> {
        let is_shown = |at: &usize| {
            with_suppressed
                || self.analyses.get(&uuid(*at)).is_none_or(|it| it["isSuppressed"] != true)
        };
        let finding = |at: usize| {
            json!({
                "component": {"uuid": uuid(at), "name": "n", "purl": format!("pkg:npm/{}", FINDINGS[at].1)},
                "vulnerability": {"uuid": uuid(at), "vulnId": FINDINGS[at].0},
            })
        };
        (0..FINDINGS.len()).filter(is_shown).map(finding).collect()
    }

    fn states(&self) -> Vec<String> {
        let state = |at| {
            let analysis = &self.analyses[&uuid(at)];
            let hidden = if analysis["isSuppressed"] == true { " hidden" } else { "" };
            format!("{}{hidden}", analysis["analysisState"].as_str().unwrap())
        };
        (0..FINDINGS.len()).map(state).collect()
    }
}

async fn start(track: Track) -> (Arc<Mutex<Track>>, MockServer) {
    let (track, server) = (Arc::new(Mutex::new(track)), MockServer::start().await);
    let shared = track.clone();
    let answer = move |request: &Request| shared.lock().unwrap().answer(request);
    Mock::given(any()).respond_with(answer).mount(&server).await;
    (track, server)
}

fn run(sandbox: &Sandbox, server: &MockServer, key: &str, options: &str) -> Ran {
    let mut command = sandbox.command(&format!("dtrack app --server {} {options}", server.uri()));
    command.env_remove("AGENTYZER_OFFLINE").env("AGENTYZER_REGISTRY_NPM", server.uri());
    Ran::of(command.env("AGENTYZER_DTRACK_API_KEY", key))
}

#[tokio::test]
async fn changes_are_shown_then_written_once_and_lifted_when_the_code_changes() {
    let (sandbox, (track, server)) =
        (sandbox(), start(Track { pages: true, ..Track::default() }).await);
    let shown = run(&sandbox, &server, "writer", "--project a&b --project-version 1");
    assert!(
        shown.out.contains("To change: 5.") && shown.out.contains("add --apply"),
        "{}",
        shown.err
    );
    assert_eq!(track.lock().unwrap().writes, 0);

    let apply = || run(&sandbox, &server, "writer", &format!("--project {PROJECT} --apply")).out;
    assert!(apply().ends_with("Written: 5.\n") && apply().ends_with("Written: 0.\n"));
    let hidden = "NOT_AFFECTED hidden";
    assert_eq!(
        track.lock().unwrap().states(),
        ["EXPLOITABLE", hidden, hidden, hidden, "IN_TRIAGE"]
    );
    assert_eq!(
        track.lock().unwrap().analyses[&uuid(1)]["analysisJustification"],
        "CODE_NOT_REACHABLE"
    );

    // A person changes only the state of two of ours.
    for (at, state) in [(2, "FALSE_POSITIVE"), (4, "NOT_SET")] {
        track.lock().unwrap().analyses.get_mut(&uuid(at)).unwrap()["analysisState"] = state.into();
    }
    reach_escape(&sandbox);
    assert!(apply().contains("Decided by a person: 2."));
    assert_eq!(
        track.lock().unwrap().states(),
        ["EXPLOITABLE", "EXPLOITABLE", "FALSE_POSITIVE hidden", hidden, "NOT_SET"]
    );
}

#[tokio::test]
async fn a_person_s_decision_is_never_overwritten() {
    let by_policy =
        json!({"comment": "Analysis: NOT_AFFECTED → NOT_SET", "commenter": "[Policy{None}]"});
    let reset = json!([{"comment": "Analysis: NOT_AFFECTED → NOT_SET"}]);
    let analyses = HashMap::from([
        (uuid(0), json!({"analysisState": "NOT_SET", "isSuppressed": true})),
        (uuid(1), json!({"analysisState": "IN_TRIAGE"})),
        (uuid(2), json!({"analysisState": "NOT_SET", "analysisComments": reset})),
        (
            uuid(4),
            json!({"analysisState": "NOT_SET", "analysisComments": [{"comment": "Any news?"}, by_policy]}),
        ),
    ]);
    let (track, server) = start(Track { analyses, race: Some(3), ..Track::default() }).await;
    run(&sandbox(), &server, "writer", &format!("--project {PROJECT} --apply"));
    let track = track.lock().unwrap();
    assert_eq!(track.states(), ["NOT_SET hidden", "IN_TRIAGE", "NOT_SET", "RESOLVED", "IN_TRIAGE"]);
    assert_eq!(track.writes, 1);
}

#[tokio::test]
async fn a_refusal_says_what_is_missing() {
    let (sandbox, (_, server)) = (sandbox(), start(Track::default()).await);
    let project = format!("--project {PROJECT} --apply");
    run(&sandbox, &server, "wrong", &project).is_refused_with(&["refused the key"]);
    run(&sandbox, &server, "writer", "--project other").is_refused_with(&["no project \"other\""]);
    let reader = run(&sandbox, &server, "reader", &project);
    assert!(reader.status == 2 && reader.err.contains("VULNERABILITY_ANALYSIS"), "{}", reader.err);
}
