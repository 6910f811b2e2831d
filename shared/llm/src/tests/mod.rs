//! Against scripted servers on loopback.

mod calls;
mod recorded;
mod research;
mod switch;
mod thinking;

use std::time::Duration;

use domain::Secret;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::prompts::{Bundle, Prompts};
use crate::scripted::{Act, MODEL, Server};
use crate::*;

const KEY: &str = "sk-hunter2-hunter2";

#[derive(Debug, Deserialize, PartialEq, JsonSchema)]
struct Word {
    word: String,
}

impl Answer for Word {}

fn word() -> Act {
    Act::Say(json!({ "word": "mango" }).to_string())
}

fn refusal(status: u16, message: &str) -> Act {
    Act::Raw(status, String::new(), json!({ "error": { "message": message } }).to_string())
}

/// Plays the acts in order, and then the last for ever.
fn playing<const N: usize>(acts: [Act; N]) -> Server {
    Server::start(move |asked| acts[asked.number.min(N - 1)].clone()).unwrap()
}

fn config(provider: Provider, url: &str) -> Config {
    let endpoint = Endpoint::new(provider, Some(url), MODEL, Some(Secret::new(KEY))).unwrap();
    let limits = Limits { backoff: Duration::from_millis(1), ..Limits::default() };
    Config { environment: Some(endpoint), limits, ..Config::default() }
}

fn models(config: Config) -> Models {
    Models::new(config, Prompts::load(None).unwrap(), store::Stores::throwaway().unwrap().records)
        .unwrap()
}

async fn model(config: Config) -> Model {
    models(config).model(None).await.unwrap().unwrap()
}

async fn ask_about(model: &Model, text: &str) -> (Result<Word, Error>, Conversation) {
    let mut conversation =
        Conversation::new(Prompt::default().quote("a file", text).say("Which word?"));
    let answer = conversation.finish(&Task { model, bundle: Bundle::Verdict, tools: None }).await;
    (answer, conversation)
}

async fn ask(provider: Provider, server: &Server) -> (Result<Word, Error>, Conversation) {
    ask_about(&model(config(provider, server.url())).await, "mango").await
}
