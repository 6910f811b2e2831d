//! Replies that real servers gave.

use super::*;
use crate::budget::{Fitted, detect_truncation};
use crate::error::{Feature, Kind};

#[test]
#[ignore = "needs the shared data"]
fn shared_data_real_replies_are_read_for_what_they_are() {
    let root = format!("{}/llm-replies", std::env::var("AGENTYZER_TEST_DATA").unwrap());
    let read = |path: String| std::fs::read_to_string(format!("{root}/{path}")).unwrap();
    let mut checked = 0;
    for server in ["ollama", "llama-server", "litellm"] {
        let index: Value = serde_json::from_str(&read(format!("{server}/index.json"))).unwrap();
        for (name, about) in index["replies"].as_object().unwrap() {
            let body = read(format!("{server}/{}", about["file"].as_str().unwrap()));
            let provider =
                if about["path"] == "/api/chat" { Provider::Ollama } else { Provider::LiteLlm };
            let as_expected = match about["status"].as_u64().unwrap() as u16 {
                200 => reply_fits(name, provider, &protocol::reply(provider, &body).unwrap()),
                status => refusal_fits(name, server, Error::of_reply(status, &body, None).kind),
            };
            assert!(as_expected, "{server}/{name}");
            checked += 1;
        }
    }
    assert!(checked >= 40, "{checked}");
}

fn reply_fits(name: &str, provider: Provider, reply: &protocol::Reply) -> bool {
    let sent =
        Fitted { messages: vec![], prompt_tokens: 720, completion_tokens: 10, shortened: false };
    let cut = reply.usage.and_then(|usage| detect_truncation(usage.prompt_tokens, &sent, None));
    match name {
        _ if name.contains("context-overflow") => cut == Some(512),
        _ if cut.is_some() => false,
        "json-schema-cut-short" => reply.is_truncated,
        _ if name.ends_with("json-schema") => {
            reply.content.parse::<Value>().is_ok_and(|json| json["language"].is_string())
        }
        // Tools are never offered on Ollama's own route.
        _ if name.contains("tool-call") && provider == Provider::Ollama => {
            reply.durations.is_some()
        }
        _ if name.contains("tool-call") => reply.tool_calls.iter().any(|call| {
            call.name == "read_file"
                && tools::Arguments::parse(&call.arguments).get("path") == Some("src/main.rs")
        }),
        _ => {
            reply.content.contains("Paris")
                && reply.usage.is_some_and(|usage| usage.completion_tokens > 0)
        }
    }
}

fn refusal_fits(name: &str, server: &str, kind: Kind) -> bool {
    kind == match (name, server) {
        ("context-overflow", "ollama") => Kind::Context { window: None, prompt: None },
        ("context-overflow", _) => Kind::Context { window: Some(512), prompt: Some(721) },
        ("unknown-model" | "v1-unknown-model", _) => Kind::UnknownModel,
        ("tools-unsupported", _) => Kind::Refused(Feature::Tools),
        // With no key, LiteLLM says only "Internal Server Error".
        ("backend-down" | "no-key", "litellm") => Kind::Transient { wait: None },
        _ => Kind::Credentials,
    }
}
