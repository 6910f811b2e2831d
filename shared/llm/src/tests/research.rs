use async_trait::async_trait;

use super::*;
use crate::guard::Guard;
use crate::tools::{Arguments, Tool, Tools};
use crate::web::Web;

struct FakeTools;

#[async_trait]
impl Tools for FakeTools {
    fn list(&self) -> Vec<Tool> {
        vec![Tool {
            name: "read_file",
            about: "Reads.",
            parameters: &["path", "line"],
            max_calls: Some(2),
        }]
    }

    async fn call(&self, _: &str, arguments: &Arguments) -> Result<String, String> {
        Ok(format!("text of {} at {:?}", arguments.required("path"), arguments.get("line")))
    }
}

/// Stored and read back after every step, as on Lambda.
pub async fn research(provider: Provider, server: &Server) -> Result<Word, Error> {
    let mut stored = json!(Conversation::new(Prompt::default().say("Which word?")));
    loop {
        let mut conversation: Conversation = serde_json::from_value(stored).unwrap();
        if let Some(answer) = conversation.answer() {
            return answer;
        }
        let model = &model(config(provider, server.url())).await;
        conversation
            .step::<Word>(&Task {
                model,
                bundle: Bundle::CodeReachability,
                tools: Some(&FakeTools),
            })
            .await;
        stored = json!(conversation);
    }
}

const RESULT: &str = "|text of a.py at Some(\"3\")\n</untrusted>";

#[tokio::test]
async fn a_native_call_is_answered_under_its_id() {
    for (provider, id) in [
        (Provider::LiteLlm, "/messages/3/tool_call_id"),
        (Provider::Anthropic, "/messages/2/content/0/tool_use_id"),
    ] {
        let server =
            playing([Act::Call("read_file", json!({ "path": "a.py", "line": 3 })), word()]);
        assert!(research(provider, &server).await.is_ok());
        let asked = server.asked();
        assert!(asked[0].body["tools"].is_array() && !asked[0].text().contains("READ_FILE"));
        assert_eq!(asked[1].body.pointer(id), Some(&json!("c1")));
        assert!(asked[1].text().contains(RESULT), "{}", asked[1].text());
    }
}

#[tokio::test]
async fn directives_work_inside_the_schema_or_as_bare_lines() {
    let inside = json!({ "research": ["READ_FILE: a.py | 3"], "word": "" }).to_string();
    for words in [inside, "Let me look.\n- read_file: a.py|3".to_owned()] {
        let server = playing([Act::Say(words), word()]);
        assert_eq!(research(Provider::Ollama, &server).await.unwrap().word, "mango");
        let asked = server.asked();
        assert!(asked[0].text().contains("READ_FILE: path | line (Reads.)"));
        assert_eq!(asked[0].body["format"]["required"], json!(["research", "word"]));
        assert!(asked[1].text().contains(RESULT));
    }
}

#[tokio::test]
async fn a_server_without_tools_gets_directives() {
    let server = playing([refusal(400, "this model does not support tools"), word()]);
    assert!(research(Provider::OpenWebUi, &server).await.is_ok());
    let second = &server.asked()[1];
    assert!(second.body["tools"].is_null() && second.text().contains("READ_FILE: path"));
}

#[tokio::test]
async fn research_ends_however_much_the_model_asks() {
    let server = playing([
        Act::Call("delete_file", json!({})),
        Act::Call("read_file", json!({ "file": "a" })),
        Act::Call("read_file", json!({ "path": "a" })),
    ]);
    assert!(research(Provider::LiteLlm, &server).await.is_err());
    let asked = server.asked();
    assert_eq!(asked.len(), 5);
    for words in ["there is no such tool", "give `path`", "No more tool calls"] {
        assert!(asked[3].text().contains(words), "{words}");
    }

    let server = playing([Act::Say("READ_FILE: a\n".repeat(50)), word()]);
    assert!(research(Provider::Ollama, &server).await.is_ok());
    let text = server.asked()[1].text();
    assert_eq!(
        (text.matches("text of a").count(), text.matches("budget is used up").count()),
        (2, 4)
    );
}

fn web(exempt: &Server, searxng: Option<&Server>) -> Web {
    // Every name leads to loopback, so a fault in the guard could reach only this test's servers.
    let guard = Guard::with_lookup(vec![exempt.url().parse().unwrap()], |_| {
        Ok(vec![[127, 0, 0, 1].into()])
    });
    Web::new(guard, searxng.map(|server| server.url().parse().unwrap())).unwrap()
}

#[tokio::test]
async fn a_page_is_fetched_as_text_and_a_search_as_a_list() {
    let html = "<style>p{}</style><p>a &lt; b</p>\n\n<script>if (a<b) x()</script><!-- hidden --> <b>c</b>";
    let page = playing([Act::Raw(200, "content-type: text/html\r\n".into(), html.into())]);
    let hits =
        json!({ "results": [{ "title": "T", "url": "https://a.example", "content": null }] });
    let searxng = playing([Act::Raw(200, String::new(), hits.to_string())]);
    let web = web(&page, Some(&searxng));
    assert_eq!(web.fetch(page.url()).await.unwrap(), "a < b\nc");
    assert_eq!(web.search("a&b=c").await.unwrap(), "T\nhttps://a.example");
    assert_eq!(searxng.asked()[0].path, "/search?q=a%26b%3Dc&format=json");
}

#[tokio::test]
async fn neither_a_name_nor_a_redirect_leads_to_a_private_address() {
    let private = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    private.set_nonblocking(true).unwrap();
    let port = private.local_addr().unwrap().port();
    for (start, why) in [
        ("https://inside.example", "only public"),
        ("https://127.0.0.1", "only public"),
        ("http://127.0.0.1", "only https"),
    ] {
        let target = format!("{start}:{port}/");
        let redirector = playing([Act::Raw(302, format!("location: {target}\r\n"), String::new())]);
        for address in [&target, redirector.url()] {
            let error = web(&redirector, None).fetch(address).await.unwrap_err();
            assert!(error.contains(why), "{address}: {error}");
        }
    }
    assert!(private.accept().is_err());
}
