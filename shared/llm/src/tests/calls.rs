use super::*;

#[tokio::test]
async fn each_provider_gets_its_route_key_and_schema() {
    for (provider, path, key, schema) in [
        (Provider::Ollama, "/api/chat", "authorization: bearer", "/format"),
        (
            Provider::OpenWebUi,
            "/api/chat/completions",
            "authorization: bearer",
            "/response_format/json_schema/schema",
        ),
        (
            Provider::LiteLlm,
            "/v1/chat/completions",
            "authorization: bearer",
            "/response_format/json_schema/schema",
        ),
        (
            Provider::OpenAi,
            "/v1/chat/completions",
            "authorization: bearer",
            "/response_format/json_schema/schema",
        ),
        (Provider::Anthropic, "/v1/messages", "x-api-key:", "/output_config/format/schema"),
    ] {
        let server = playing([word()]);
        let model = model(config(provider, server.url())).await;
        assert!(
            model.check().await.unwrap()[0].starts_with(MODEL) && model.health() == Some(Ok(()))
        );
        let (answer, conversation) = ask_about(&model, "mango").await;
        assert_eq!(answer.unwrap().word, "mango");
        let (asked, turn) = (&server.asked()[0], &conversation.turns[0]);
        assert_eq!((&*asked.path, asked.body.pointer(schema)), (path, Some(&schema::of::<Word>())));
        assert!(asked.headers.contains(&format!("{key} {KEY}")), "{provider}");
        assert!(asked.text().contains("|mango\n</untrusted>") && asked.body["stream"] == true);
        let usage = turn.usage.unwrap();
        assert!(usage.prompt_tokens > 100 && usage.completion_tokens == 9, "{provider}");
        assert!(!json!(conversation).to_string().contains(KEY));
    }
}

#[test]
fn addresses_are_read_as_people_write_them() {
    for (provider, typed, route) in [
        (Provider::Ollama, " 0.0.0.0 ", "http://0.0.0.0:11434/api/x"),
        (Provider::Ollama, "http://a.example:1/v1/", "http://a.example:1/api/x"),
        (Provider::LiteLlm, "a.example:4000/v1", "http://a.example:4000/v1/x"),
        (Provider::OpenAi, "https://a.example/openai/v2", "https://a.example/openai/v2/x"),
    ] {
        let address = Endpoint::new(provider, Some(typed), "m", None).unwrap().address;
        assert_eq!(address.route(&Tuning::of(provider).api_prefix, "x").as_str(), route);
    }
    let parse = |typed| Endpoint::new(Provider::LiteLlm, Some(typed), "m", None);
    assert!(!format!("{:?}", parse("http://u:hunter2@a.example").unwrap()).contains("hunter2"));
    for typed in ["ftp://a.example", "http://u:1/hunter2@a.example", "http://"] {
        assert!(parse(typed).unwrap_err().to_string().contains("malformed; write it like"));
    }
}

#[tokio::test]
async fn a_transient_failure_is_retried_a_bounded_number_of_times() {
    for provider in [Provider::Ollama, Provider::LiteLlm, Provider::Anthropic] {
        let server =
            playing([refusal(503, "busy"), Act::Drop("{\"word\": \"cut\"}".into()), word()]);
        let (answer, conversation) = ask(provider, &server).await;
        assert_eq!((answer.unwrap().word.as_str(), conversation.turns[0].attempts), ("mango", 3));

        let server = playing([Act::Drop("{\"word\": \"cut\"}".into())]);
        let error = ask(provider, &server).await.0.unwrap_err();
        assert!(error.is_outage() && error.to_string().contains("broke off"), "{error}");
        assert_eq!(server.asked().len(), 3);
    }
}

#[tokio::test]
async fn retry_after_is_obeyed_or_ends_the_call() {
    for (wait, requests) in [
        ("0", 2),
        ("Mon, 01 Jan 2001 00:00:00 GMT", 2),
        ("3600", 1),
        ("Tue, 01 Jan 2999 00:00:00 GMT", 1),
    ] {
        let server = playing([
            Act::Raw(429, format!("retry-after: {wait}\r\n"), "slow down".into()),
            word(),
        ]);
        let mut config = config(Provider::LiteLlm, server.url());
        // Our own pause would not fit in the time-out.
        config.limits.backoff = Duration::from_secs(if requests == 2 { 1000 } else { 0 });
        let (answer, _) = ask_about(&model(config).await, "").await;
        assert_eq!((answer.is_ok(), server.asked().len()), (requests == 2, requests), "{wait}");
    }
}

#[tokio::test]
async fn a_refused_key_is_not_retried_shown_or_sent_after_a_redirect() {
    let server = playing([refusal(401, &format!("Incorrect API key provided: {KEY}"))]);
    let message = ask(Provider::OpenAi, &server).await.0.unwrap_err().to_string();
    assert!(message.ends_with("provided: [key]; check the key"), "{message}");
    assert_eq!(server.asked().len(), 1);

    let elsewhere = playing([word()]);
    let server =
        playing([Act::Raw(307, format!("location: {}/x\r\n", elsewhere.url()), String::new())]);
    assert!(ask(Provider::Anthropic, &server).await.0.is_err() && elsewhere.asked().is_empty());
}

async fn until(condition: impl Fn() -> bool) {
    while !condition() {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

#[tokio::test]
async fn a_silent_model_times_out() {
    let server = playing([Act::Hang]);
    let mut config = config(Provider::Ollama, server.url());
    config.limits.timeout = Duration::from_millis(50);
    let model = model(config).await;
    let error = ask_about(&model, "").await.0.unwrap_err();
    assert!(error.to_string().contains("AGENTYZER_LLM_TIMEOUT_SECONDS"), "{error}");
    assert_eq!(model.health(), Some(Err(error)));
}

#[tokio::test]
async fn calls_take_turns_and_a_cancelled_one_hangs_up() {
    let server = playing([Act::Hang, word()]);
    let model = model(config(Provider::LiteLlm, server.url())).await;
    let start = |model: Model| tokio::spawn(async move { ask_about(&model, "").await.0 });
    let first = start(model.clone());
    until(|| server.hanging() == 1).await;
    let second = start(model.clone());
    model.check().await.unwrap();
    assert!(server.asked().len() == 1 && !second.is_finished());
    first.abort();
    until(|| server.hanging() == 0).await;
    assert!(second.await.unwrap().is_ok());
}

#[tokio::test]
async fn a_bad_answer_gets_one_repair() {
    let wrapped = Act::Say("<think>{no}</think>Sure:\n```json\n{\"word\": \"mango\"}\n```".into());
    let server = playing([Act::Say("{\"word\": 3}".into()), wrapped]);
    assert_eq!(ask(Provider::Ollama, &server).await.0.unwrap().word, "mango");
    assert!(server.asked()[1].text().contains("|invalid type: integer `3`"));

    let server = playing([Act::Say("no idea".into())]);
    let error = ask(Provider::Anthropic, &server).await.0.unwrap_err();
    assert!(!error.is_outage() && error.to_string().contains("no JSON object"), "{error}");
    assert_eq!(server.asked().len(), 2);
}

#[tokio::test]
async fn what_a_server_refuses_is_left_out_from_then_on() {
    let server = playing([
        refusal(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        refusal(400, "'temperature' does not support 0 with this model"),
        refusal(400, "This response_format type is unavailable now"),
        word(),
    ]);
    let model = model(config(Provider::OpenAi, server.url())).await;
    assert!(ask_about(&model, "").await.0.is_ok() && ask_about(&model, "").await.0.is_ok());
    let last = server.asked().remove(4).body;
    let keys: Vec<&String> = last.as_object().unwrap().keys().collect();
    assert_eq!(keys, ["model", "messages", "stream", "max_completion_tokens", "stream_options"]);
}

#[tokio::test]
async fn a_context_error_shrinks_this_prompt_and_the_next() {
    let complaints: [fn(usize) -> String; 3] = [
        |n| format!("request ({n} tokens) exceeds the available context size (2000 tokens)"),
        |n| {
            format!(
                "This model's maximum context length is 2000 tokens. However, your messages resulted in {n} tokens."
            )
        },
        |n| format!("prompt is too long: {n} tokens > 2000 maximum"),
    ];
    for complaint in complaints {
        let server = Server::start(move |asked| {
            let tokens = asked.text().len() / 3;
            let fits = tokens as u64 + asked.body["max_tokens"].as_u64().unwrap() <= 2000;
            if fits { word() } else { refusal(400, &complaint(tokens)) }
        });
        let server = server.unwrap();
        let model = model(config(Provider::OpenWebUi, server.url())).await;
        for attempts in [2, 1] {
            let (answer, conversation) = ask_about(&model, &"some code\n".repeat(2000)).await;
            assert!(answer.is_ok() && conversation.shortened);
            assert_eq!(conversation.turns[0].attempts, attempts);
        }
        assert!(server.asked()[2].text().ends_with("left out]\n</untrusted>\n\nWhich word?\n"));
    }
}

#[tokio::test]
async fn a_prompt_that_cannot_fit_is_given_up() {
    let server = playing([refusal(400, "the input length exceeds the context length")]);
    let model = model(config(Provider::Ollama, server.url())).await;
    assert!(!ask_about(&model, &"word ".repeat(9000)).await.0.unwrap_err().is_outage());
    let sizes: Vec<usize> = server.asked().iter().map(|asked| asked.text().len()).collect();
    assert!(
        sizes.len() == 3 && sizes[0] <= 36_000 && sizes.is_sorted_by(|a, b| a > b),
        "{sizes:?}"
    );
    let body = &server.asked()[0].body;
    assert_eq!((&body["truncate"], &body["options"]["num_ctx"]), (&json!(false), &json!(16_384)));
}

#[tokio::test]
async fn an_answer_to_a_silently_cut_prompt_is_not_used() {
    let reply = json!({ "choices": [{ "message": { "content": "{\"word\": \"cat\"}" } }], "usage": { "prompt_tokens": 2048 } });
    let server = playing([Act::Raw(200, String::new(), reply.to_string()), word()]);
    let model = model(config(Provider::LiteLlm, server.url())).await;
    let (answer, conversation) = ask_about(&model, &"word ".repeat(4000)).await;
    assert_eq!(answer.unwrap().word, "mango");
    assert!(
        conversation.turns[0].context_adaptations[0].contains("silently cut the prompt to 2048")
    );
    assert!(conversation.turns[0].estimated_prompt_tokens < 2048);
}
