//! Models that think, decline, or are not what the setting says.

use super::research::research;
use super::*;

fn events(events: &[Value]) -> Act {
    Act::Raw(200, String::new(), events.iter().map(|event| format!("data: {event}\n\n")).collect())
}

fn thinking_then(block: Value, stop_reason: &str) -> Act {
    let start = |block| json!({"type": "content_block_start", "content_block": block});
    let delta = |delta| json!({"type": "content_block_delta", "delta": delta});
    events(&[
        start(json!({"type": "thinking", "thinking": "", "signature": ""})),
        delta(json!({"type": "thinking_delta", "thinking": "First read."})),
        delta(json!({"type": "signature_delta", "signature": "signed"})),
        start(json!({"type": "redacted_thinking", "data": "sealed"})),
        start(block),
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}}),
        json!({"type": "message_stop"}),
    ])
}

fn ending(delta: Value, finish_reason: &str) -> Act {
    events(&[json!({"choices": [{"delta": delta, "finish_reason": finish_reason}]})])
}

#[tokio::test]
async fn thoughts_go_back_unchanged_until_the_server_refuses_them() {
    let call =
        json!({"type": "tool_use", "id": "1", "name": "read_file", "input": {"path": "a.py"}});
    let stale = refusal(400, "messages.1.content.0: Invalid `signature` in `thinking` block.");
    let server = playing([thinking_then(call.clone(), "tool_use"), stale, word()]);
    research(Provider::Anthropic, &server).await.unwrap();
    let sent = |number: usize| server.asked()[number].body["messages"][1]["content"].clone();
    assert_eq!(
        sent(1)[0],
        json!({"type": "thinking", "thinking": "First read.", "signature": "signed"})
    );
    assert_eq!(
        (&sent(1)[1], &sent(1)[3]),
        (&json!({"type": "redacted_thinking", "data": "sealed"}), &call)
    );
    assert_eq!(sent(2)[1], call);
}

#[tokio::test]
async fn thinking_gets_room_beside_the_answer() {
    let limits = |server: &Server| {
        Vec::from_iter(server.asked().iter().map(|it| it.body["max_tokens"].clone()))
    };
    let older =
        playing([refusal(400, "max_tokens: 28096 > 8192, which is the most allowed"), word()]);
    ask(Provider::Anthropic, &older).await.0.unwrap();
    assert_eq!(limits(&older), [28_096, 4096]);

    let reasoning = playing([ending(json!({}), "length"), word()]);
    ask(Provider::LiteLlm, &reasoning).await.0.unwrap();
    assert_eq!(limits(&reasoning), [4096, 28_096]);

    let endless = playing([thinking_then(json!({"type": "text", "text": ""}), "max_tokens")]);
    let error = ask(Provider::Anthropic, &endless).await.0.unwrap_err().to_string();
    assert!(error.contains("on thinking; raise"), "{error}");
}

#[tokio::test]
async fn a_refusal_is_told_as_one_and_not_asked_again() {
    for (provider, act) in [
        (Provider::Anthropic, thinking_then(json!({"type": "text", "text": "{"}), "refusal")),
        (Provider::LiteLlm, ending(json!({"refusal": "Not this."}), "stop")),
        (Provider::LiteLlm, ending(json!({"content": "{"}), "content_filter")),
    ] {
        let server = playing([act]);
        let error = ask(provider, &server).await.0.unwrap_err();
        assert!(
            error.to_string().starts_with("the model declined") && !error.is_outage(),
            "{error}"
        );
        assert_eq!(server.asked().len(), 1);
    }
}

#[tokio::test]
async fn a_list_of_models_does_not_show_that_a_name_or_a_key_works() {
    for (act, works) in
        [(refusal(404, "no such model"), false), (refusal(401, "wrong key"), false), (word(), true)]
    {
        let server = playing([act]);
        let model = model(config(Provider::LiteLlm, server.url())).await;
        model.check().await.unwrap();
        assert_eq!(model.verify().await.is_ok(), works);
        assert_eq!(model.ready().await.is_ok(), works);
    }
}

#[tokio::test]
async fn a_credential_in_quoted_text_is_not_sent() {
    let server = playing([word()]);
    ask_about(&model(config(Provider::LiteLlm, server.url())).await, "password = 'open-sesame'")
        .await
        .0
        .unwrap();
    assert!(server.asked()[0].text().contains("password = '[withheld]'"));
}
