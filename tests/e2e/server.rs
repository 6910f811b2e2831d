//! A running `agentyzer serve`, and requests to it.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use reqwest::Method;
use reqwest::blocking::Client;
use serde_json::Value;

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

/// Killed, as by `kill -9`, when it is dropped.
pub struct Server {
    pub url: String,
    /// Its log, up to the line that gives its address.
    pub start_log: String,
    pub process: Child,
    log: mpsc::Receiver<String>,
    http: Client,
}

impl Server {
    pub fn start(command: &mut Command) -> Self {
        let mut process = command.args(["--port", "0"]).stderr(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(process.stderr.take().unwrap()).lines();
        let (sender, log) = mpsc::channel();
        std::thread::spawn(move || lines.map_while(Result::ok).try_for_each(|l| sender.send(l)));
        let http = Client::builder().no_proxy().timeout(PATIENCE).build().unwrap();
        let mut server = Self { url: String::new(), start_log: String::new(), process, log, http };
        server.start_log = server.log_until("listening on ");
        server.url = server.start_log.rsplit(' ').next().unwrap().to_owned();
        server
    }

    /// The next lines of the log, ending with the first that has these words.
    pub fn log_until(&self, words: &str) -> String {
        let mut log = String::new();
        while !log.contains(words) {
            let line = self.log.recv_timeout(PATIENCE);
            log = format!("{log}\n{}", line.unwrap_or_else(|_| panic!("no {words:?} in {log}")));
        }
        log
    }

    pub fn get(&self, path: &str) -> Value {
        self.http.get(format!("{}{path}", self.url)).send().unwrap().json().unwrap()
    }

    pub fn post(&self, path: &str, body: &Value) -> Value {
        self.http.post(format!("{}{path}", self.url)).json(body).send().unwrap().json().unwrap()
    }

    /// Gives the status too.
    pub fn send(&self, method: Method, path: &str, token: &str, body: &Value) -> (u16, Value) {
        let request = self.http.request(method, format!("{}{path}", self.url));
        let response = request.bearer_auth(token).json(body).send().unwrap();
        (response.status().as_u16(), response.json().unwrap_or_default())
    }

    /// Gives the job's path.
    pub fn submit(&self, body: &Value) -> String {
        self.post("/assess", body)["poll_url"].as_str().unwrap().to_owned()
    }

    /// Gives the result of a follow-up to the job at this path.
    pub fn follow_up(&self, job: &str) -> Value {
        let asked =
            self.post(&format!("{job}/follow-up"), &serde_json::json!({"question": "Why?"}));
        let path = asked["poll_url"].as_str().unwrap_or_else(|| panic!("{asked}"));
        self.wait_for(path, "/status", "completed");
        self.get(&format!("{path}/result"))
    }

    pub fn wait_for(&self, path: &str, pointer: &str, value: &str) -> Value {
        let start = Instant::now();
        loop {
            let reply = self.get(path);
            if reply.pointer(pointer).is_some_and(|found| found == value) {
                return reply;
            }
            assert!(start.elapsed() < PATIENCE, "{pointer} is not {value}: {reply}");
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}
