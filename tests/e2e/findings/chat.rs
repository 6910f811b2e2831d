use super::*;

const ANSWER: &str = "Two findings name \"tpl\", and both are rated high.";

#[test]
fn a_chat_counts_with_queries_streams_its_answer_and_is_kept() {
    let model = scripted::Server::start(|asked| match asked.number {
        0 => Act::Call("find_findings", json!({"keyword": "TPL", "severity": "high"})),
        1 => Act::Call("delete_report", json!({"id": "all"})),
        3 => Act::Call("corpus_overview", json!({})),
        5.. => Act::Raw(401, String::new(), "{}".into()),
        _ => say(json!({"answer": ANSWER})),
    });
    let (sandbox, model) = (sandbox(), model.unwrap());
    let server = serve_with(&sandbox, &model);
    import(&server, &sandbox, &four_alerts());
    let chat = format!("/api/chats/{}", id(&server.post("/api/chats", &json!({}))));
    let thread = server.post(&format!("{chat}/messages"), &json!({"text": "How many name tpl?"}));
    assert_eq!(
        rows(&thread["messages"], "/role /text"),
        ["user How many name tpl?".into(), format!("assistant {ANSWER}")]
    );
    let shown = model.asked()[2].text();
    assert!(shown.contains("|Total: 2\n") && shown.contains("there is no such tool"), "{shown}");

    let stream = || {
        let http = reqwest::blocking::Client::builder().no_proxy().build().unwrap();
        let request = http.post(format!("{}{chat}/messages/stream", server.url));
        let text = request.json(&json!({"text": "And in all?"})).send().unwrap().text().unwrap();
        let events =
            text.split("\n\n").filter_map(|it| it.strip_prefix("event: ")?.split_once("\ndata: "));
        events
            .map(|(name, data)| json!([name, serde_json::from_str::<Value>(data).unwrap()]))
            .collect::<Value>()
    };
    let events = stream();
    assert_eq!(rows(&events, "/0"), ["token", "token", "done"]);
    assert_eq!(rows(&events, "/1/text")[..2].concat(), ANSWER);
    let shown = model.asked()[4].text();
    assert!(
        shown.contains("|How many name tpl?")
            && shown.contains(r#""total":4"#)
            && !shown.contains("Total: 2")
    );
    assert_eq!(rows(&stream(), "/0"), ["error"]);
    drop(server);

    let server = serve(&sandbox);
    let kept = server.get(&chat);
    assert_eq!(kept["messages"], events[2][1]["messages"]);
    assert!(kept["pending"]["text"] == "And in all?" && kept["pending"]["error"].is_string());
    assert_eq!(rows(&server.get("/api/chats")["items"], "/title"), ["How many name tpl?"]);
    assert_eq!(
        call(&server, Method::POST, &format!("{chat}/messages"), json!({"text": "Now?"})).0,
        409
    );
    call(&server, Method::DELETE, &chat, Value::Null);
    assert_eq!(server.get("/api/chats")["total"], 0);
}

#[test]
fn a_question_outlives_its_server_and_its_answer_can_be_stopped() {
    let (sandbox, model) = (sandbox(), scripted::Server::start(|_| Act::Hang).unwrap());
    let server = serve_with(&sandbox, &model);
    let chat = format!("/api/chats/{}", id(&server.post("/api/chats", &json!({}))));
    let question = json!({"text": "How many?"});
    let http = reqwest::blocking::Client::builder().no_proxy().build().unwrap();
    drop(
        http.post(format!("{}{chat}/messages/stream", server.url)).json(&question).send().unwrap(),
    );
    until(|| model.hanging() == 1);
    assert_eq!(call(&server, Method::POST, &format!("{chat}/messages"), question).0, 409);
    drop(server);

    let server = serve_with(&sandbox, &model);
    until(|| model.asked().len() == 2);
    let stopped = server.post(&format!("{chat}/stop"), &json!({}));
    assert_eq!(
        rows(&json!([stopped["pending"]]), "/text /error"),
        ["How many? The answer was stopped"]
    );
    until(|| model.hanging() == 0);
}
