use reqwest::Method;

use super::*;
use crate::sandbox::{PATCHED, column};
use crate::server::Server;

fn serve(sandbox: &Sandbox, model: &scripted::Server) -> Server {
    Server::start(with_model(&mut sandbox.command("serve"), "anthropic", model))
}

fn request(sandbox: &Sandbox, vuln: &str) -> Value {
    json!({"component_name": "app", "vuln_id": vuln, "focus_path": sandbox.path("app")})
}

fn result(server: &Server, job: &str) -> Value {
    server.wait_for(job, "/status", "completed");
    server.get(&format!("{job}/result"))
}

#[test]
fn guidance_and_the_requests_model_reach_every_call_and_a_follow_up_is_answered() {
    let sandbox = sandbox();
    let model =
        scripted::Server::start(|asked| match is_about(asked, "Answer the reviewer's question") {
            true => saying("Only in the timer.", &[claim("index.js", 4, "setTimeout(")], &[]),
            false => saying("unsure", &[], &[]),
        });
    let (model, mut request) = (model.unwrap(), request(&sandbox, UNPLACED));
    let server = serve(&sandbox, &model);
    server.log_until("anthropic:scripted at http://127.0.0.1");
    (request["user_guidance"], request["model"]) = ("Mind the workers.".into(), "larger".into());
    let job = server.submit(&request);
    let turns = result(&server, &job)["llm_conversation"].take();
    assert_eq!(column(&turns, "/model"), ["larger"; 5]);
    assert_eq!(server.get(&job)["model"], "larger");
    for (asked, shown) in model.asked().iter().zip(column(&turns, "/messages/1/content")) {
        assert!(asked.body["model"] == "larger" && is_about(asked, "|Mind the workers."));
        assert!(shown.as_str().unwrap().contains("\nANALYST GUIDANCE\n"));
    }

    let child = server.post(&format!("{job}/follow-up"), &json!({"question": "Where is it used?"}));
    let found = result(&server, child["poll_url"].as_str().unwrap())["assessment"].take();
    assert!(found["summary"].as_str().unwrap().ends_with("follow-up question: Only in the timer."));
    assert!(found["details"].as_str().unwrap().contains("index.js:4: setTimeout("));
    let last = model.asked().pop().unwrap();
    assert!(
        is_about(&last, "agentyzer.compact-context/v1") && is_about(&last, "|Where is it used?")
    );
}

#[test]
fn a_slow_model_holds_up_no_static_job_and_cancelling_hangs_up() {
    let (sandbox, model) = (sandbox(), always(Act::Hang));
    let server = serve(&sandbox, &model);
    let first = server.submit(&request(&sandbox, OPEN));
    until(|| model.hanging() == 1);
    let progress = server.get(&first)["progress"].take();
    assert!(
        progress["current_activity"]
            .as_str()
            .unwrap()
            .starts_with("Waiting for anthropic:scripted")
    );

    // More than there are workers.
    let count = std::thread::available_parallelism().unwrap().get().clamp(4, 50) + 1;
    let waiting: Vec<String> =
        (0..count).map(|_| server.submit(&request(&sandbox, OPEN))).collect();
    let patched = server.submit(&request(&sandbox, PATCHED));
    assert_eq!(result(&server, &patched)["assessment"]["verdict"], "Not Affected");
    assert_eq!(model.asked().len(), 1);
    for job in waiting.iter().chain([&first]) {
        server.send(Method::DELETE, job, "", &Value::Null);
    }
    until(|| model.hanging() == 0);
}

#[test]
fn a_conversation_goes_on_from_its_last_turn_in_a_new_message_or_process() {
    let sandbox = sandbox();
    let model = scripted::Server::start(|asked| match asked.number {
        1 => Act::Call("search_code", json!({"text": "format"})),
        2 => Act::Hang,
        _ => saying("applies", &[claim("index.js", 2, "const format")], &[]),
    });
    let (model, mut command) = (model.unwrap(), sandbox.command("serve"));
    command.env("AGENTYZER_ONE_STAGE_PER_MESSAGE", "true");
    let server = Server::start(with_model(&mut command, "anthropic", &model));
    let job = server.submit(&request(&sandbox, OPEN));
    until(|| model.hanging() == 1);
    drop(server);

    let server = serve(&sandbox, &model);
    let result = result(&server, &job);
    assert_eq!(result["assessment"]["rule"], "model_confirmed");
    let asked = model.asked();
    assert_eq!((asked.len(), &asked[3].body), (6, &asked[2].body));
    assert_eq!(result["llm_conversation"][2]["messages"][3]["role"], "tool");
    let logs = server.get(&job)["logs"].to_string();
    assert_eq!(logs.matches("Waiting for").count(), 3, "{logs}");
}

#[test]
fn a_benchmark_is_judged_by_the_model_or_falls_back() {
    let judgement = |score| {
        let finding = json!({"kind": "reasoning", "severity": "fatal", "title": "Other reasons"});
        let reply = json!({"findings": [finding], "reasoning_summary": "They differ.", "score": score, "recommendation": "Look again."});
        Act::Say(reply.to_string())
    };
    let model =
        scripted::Server::start(move |asked| judgement(if asked.number == 0 { 2 } else { 9 }));
    let (sandbox, model) = (sandbox(), model.unwrap());
    let server = serve(&sandbox, &model);
    let body = json!({"benchmark": {"rating": {"score": 4}, "human": {"state": "NOT_AFFECTED"}}});
    let judged = server.post("/benchmark/compare", &body);
    let fields = |reply: &Value, names: &str| {
        json!(names.split(' ').map(|name| reply.pointer(name)).collect::<Vec<_>>())
    };
    assert_eq!(
        fields(
            &judged,
            "/comparison_method /rating/grade /evaluator/model /findings/0/severity /human/state"
        ),
        json!(["agentyzer_probabilistic", "D", "scripted", "info", "NOT_AFFECTED"])
    );
    let fallback = server.post("/benchmark/compare", &body);
    assert_eq!(
        fields(&fallback, "/comparison_method /rating/score"),
        json!(["deterministic_fallback", 4])
    );
    assert!(fallback["evaluator"]["reason"].as_str().unwrap().contains("not from 1 to 5"));
}

#[test]
fn a_custom_prompt_is_used_and_a_broken_one_stops_the_start() {
    let (sandbox, model) = (sandbox(), always(saying("unsure", &[], &[])));
    sandbox.write(
        "config/prompts/deep_analysis.yaml",
        "system: Our own words.\nfew_shot: An example.",
    );
    scan(&sandbox, PROVEN, &model, false);
    // A scan's working folder may be the project's, so it takes prompts only from a named folder.
    assert!(!is_about(&model.asked()[1], "Our own words."));
    let mut named = sandbox.command(&format!("scan app --vuln {PROVEN}"));
    Ran::of(with_model(&mut named, "ollama", &model).env("AGENTYZER_CONFIG_DIR", "config"));
    assert!(is_about(&model.asked()[4], "Our own words.\n\nAn example."));
    let listed = serve(&sandbox, &model).get("/prompts?include_values=true");
    assert_eq!(listed["bundles"][5]["values"], json!({"system": "Our own words."}));

    sandbox.write("config/prompts/deep_analysis.yaml", "system: ''");
    sandbox.run("serve --port 0").is_refused_with(&["deep_analysis.yaml", "`system` is empty"]);
}

#[test]
fn guidance_has_a_clearing_looked_at_again_and_only_a_true_citation_reopens_it() {
    let sandbox = sandbox();
    let mut cleared = record("CVE-2099-0014", "npm", "tpl", "2.0.0");
    cleared["affected"][0]["ecosystem_specific"] = json!({"affected_functions": ["unused"]});
    sandbox.advise(&cleared);
    for (guidance, quote, rule) in [
        (None, "setTimeout(", "no_path"),
        (Some("Mind the timer."), "tpl.unused(", "no_path"),
        (Some("Mind the timer."), "setTimeout(", "model_disputed"),
    ] {
        let model = always(saying("applies", &[claim("index.js", 4, quote)], &[]));
        let (server, mut request) = (serve(&sandbox, &model), request(&sandbox, "CVE-2099-0014"));
        request["user_guidance"] = guidance.into();
        assert_eq!(result(&server, &server.submit(&request))["assessment"]["rule"], rule);
        assert_eq!(model.asked().is_empty(), guidance.is_none());
    }
}
