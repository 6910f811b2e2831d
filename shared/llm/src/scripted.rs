//! A loopback server that imitates a model in any of the three protocols, for tests.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use serde_json::{Value, json};

/// The one model that the server lists.
pub const MODEL: &str = "scripted";

/// It serves until the test's process ends.
pub struct Server {
    url: String,
    log: Arc<Mutex<Log>>,
}

#[derive(Default)]
struct Log {
    asked: Vec<Asked>,
    hanging: usize,
}

#[derive(Clone, Debug)]
pub struct Asked {
    /// With its query.
    pub path: String,
    /// In lower case.
    pub headers: String,
    pub body: Value,
    /// How many requests came before it, those for the list of models aside.
    pub number: usize,
}

#[derive(Clone, Debug)]
pub enum Act {
    Say(String),
    /// A native tool call, with its arguments.
    Call(&'static str, Value),
    /// A status, header lines that each end in CRLF, and a body.
    Raw(u16, String, String),
    /// Sends nothing until the client disconnects.
    Hang,
    /// Sends the start of this text, and closes the connection.
    Drop(String),
}

impl Server {
    pub fn start(script: impl Fn(&Asked) -> Act + Send + Sync + 'static) -> io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let server =
            Self { url: format!("http://{}", listener.local_addr()?), log: Arc::default() };
        let (script, log) = (Arc::new(script), server.log.clone());
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (script, log) = (script.clone(), log.clone());
                thread::spawn(move || serve(stream, &*script, &log));
            }
        });
        Ok(server)
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// Every request, those for the list of models aside.
    pub fn asked(&self) -> Vec<Asked> {
        lock(&self.log).asked.clone()
    }

    /// How many clients are waiting on [`Act::Hang`].
    pub fn hanging(&self) -> usize {
        lock(&self.log).hanging
    }
}

impl Asked {
    /// The text of all messages, the system prompt first.
    pub fn text(&self) -> String {
        fn texts(value: &Value) -> String {
            match value {
                Value::String(text) => format!("{text}\n"),
                Value::Array(items) => items.iter().map(texts).collect(),
                Value::Object(_) => texts(&value["content"]) + &texts(&value["text"]),
                _ => String::new(),
            }
        }
        texts(&self.body["system"]) + &texts(&self.body["messages"])
    }
}

fn lock(log: &Mutex<Log>) -> MutexGuard<'_, Log> {
    log.lock().unwrap_or_else(PoisonError::into_inner)
}

fn serve(
    mut stream: TcpStream,
    script: &dyn Fn(&Asked) -> Act,
    log: &Mutex<Log>,
) -> io::Result<()> {
    let mut asked = read(&stream)?;
    let act = if asked.path.ends_with("/tags") {
        Act::Raw(
            200,
            String::new(),
            json!({ "models": [{ "name": format!("{MODEL}:latest") }] }).to_string(),
        )
    } else if asked.path.ends_with("/models") {
        Act::Raw(200, String::new(), json!({ "data": [{ "id": MODEL }] }).to_string())
    } else {
        let mut log = lock(log);
        asked.number = log.asked.len();
        log.asked.push(asked.clone());
        drop(log);
        script(&asked)
    };
    let (status, headers, body) = match act {
        Act::Raw(status, headers, body) => (status, headers, body),
        Act::Say(text) => (200, String::new(), events(&asked, &text, None).concat()),
        Act::Call(name, input) => {
            (200, String::new(), events(&asked, "", Some((name, input))).concat())
        }
        Act::Drop(text) => (200, String::new(), events(&asked, &text, None)[..2].concat()),
        Act::Hang => {
            lock(log).hanging += 1;
            let left = io::copy(&mut stream, &mut io::sink());
            lock(log).hanging -= 1;
            return left.map(drop);
        }
    };
    write!(stream, "HTTP/1.1 {status} Scripted\r\nconnection: close\r\n{headers}\r\n{body}")
}

fn read(stream: &TcpStream) -> io::Result<Asked> {
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while reader.read_line(&mut head)? > 2 {}
    let (path, headers) =
        (head.split(' ').nth(1).unwrap_or_default().to_owned(), head.to_lowercase());
    let length =
        headers.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    Ok(Asked { path, headers, body: serde_json::from_slice(&body).unwrap_or_default(), number: 0 })
}

/// A stream whose first two events leave it unfinished.
fn events(asked: &Asked, text: &str, call: Option<(&str, Value)>) -> Vec<String> {
    let (start, end) = text.split_at(text.floor_char_boundary(text.len() / 2));
    // Odd, so that it is never taken for the size of a window.
    let tokens = (asked.body.to_string().len() / 4) | 1;
    if asked.path.ends_with("/chat") {
        let piece =
            |text| json!({ "message": { "role": "assistant", "content": text }, "done": false });
        let last = json!({ "done": true, "done_reason": "stop", "prompt_eval_count": tokens, "eval_count": 9 });
        return [piece(start), piece(end), last].map(|event| format!("{event}\n")).into();
    }
    let events: Vec<Value> = if asked.path.ends_with("/messages") {
        let delta = |delta| json!({ "type": "content_block_delta", "index": 0, "delta": delta });
        let blocks = match call {
            None => [start, end].map(|text| delta(json!({ "type": "text_delta", "text": text }))),
            Some((name, input)) => [
                json!({ "type": "content_block_start", "index": 0,
                        "content_block": { "type": "tool_use", "id": "c1", "name": name, "input": {} } }),
                delta(json!({ "type": "input_json_delta", "partial_json": input.to_string() })),
            ],
        };
        let first =
            json!({ "type": "message_start", "message": { "usage": { "input_tokens": tokens } } });
        let stop = json!({ "type": "message_delta", "delta": { "stop_reason": "end_turn" }, "usage": { "output_tokens": 9 } });
        [[first, json!({ "type": "ping" })], blocks, [stop, json!({ "type": "message_stop" })]]
            .concat()
    } else {
        let deltas = match call {
            None => [start, end].map(|text| json!({ "content": text })),
            Some((name, input)) => [
                json!({ "tool_calls": [{ "index": 0, "id": "c1", "function": { "name": name } }] }),
                json!({ "tool_calls": [{ "index": 0, "function": { "arguments": input.to_string() } }] }),
            ],
        };
        let stop = json!({ "choices": [{ "delta": {}, "finish_reason": "stop" }] });
        let usage =
            json!({ "choices": [], "usage": { "prompt_tokens": tokens, "completion_tokens": 9 } });
        [deltas.map(|delta| json!({ "choices": [{ "delta": delta }] })), [stop, usage]].concat()
    };
    events.iter().map(|event| format!("data: {event}\n\n")).collect()
}
