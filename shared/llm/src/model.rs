//! One call to a model, including retries and fitting the prompt to the context window.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use domain::review::{Message, Role, Turn};
use http_client::{Retry, RetryPolicy};
use jiff::Timestamp;
use reqwest::RequestBuilder;
use serde_json::Value;

use crate::budget::{BYTES_PER_TOKEN, Budget, Draft, Fitted, detect_truncation};
use crate::error::{Feature, Kind};
use crate::prompts::Bundle;
use crate::protocol::{self, Reply, Request};
use crate::tools::Tool;
use crate::{Endpoint, Error, Models, Provider, Tuning, web};

const MAX_REPLY_BYTES: usize = 32 << 20;
/// Thinking counts towards the output limit, so a thinking model gets this many more tokens.
const THINKING_TOKENS: u64 = 24_000;
const LIST_TIMEOUT: Duration = Duration::from_secs(5);

/// A client for one model. Dropping a call's future closes the connection, which stops generation.
#[derive(Clone)]
pub struct Model {
    pub(crate) models: Models,
    pub(crate) endpoint: Endpoint,
    pub(crate) tuning: Tuning,
    pub(crate) capabilities: Arc<Mutex<Capabilities>>,
    pub(crate) listener: Option<Listener>,
}

type Listener = Arc<dyn Fn(&str) + Send + Sync>;

/// What earlier calls in this process showed about a model.
#[derive(Clone, Default)]
pub(crate) struct Capabilities {
    window: Option<u64>,
    refused: Vec<Feature>,
    /// Whether the model has run out of tokens while thinking.
    thinks: bool,
    /// The result of the last check or call.
    health: Option<Result<(), Error>>,
    /// The result of the last call. Listing models does not prove that a name or key is valid.
    last_call: Option<Result<(), Error>>,
}

pub(crate) struct Call<'a> {
    pub drafts: &'a [Draft],
    pub schema: &'a Value,
    pub tools: &'a [Tool],
}

pub(crate) struct CallOutcome {
    pub turn: Turn,
    pub reply: Result<Reply, Error>,
    pub shortened: bool,
    /// The server refused the earlier thoughts, and would again.
    pub dropped_thoughts: bool,
}

/// What the attempts of one call had to leave out.
#[derive(Default)]
struct LeftOut {
    text: bool,
    thoughts: bool,
}

impl Model {
    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    /// Calls the listener with the whole text received so far, each time a reply grows.
    pub fn with_listener(self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Arc::new(listener)), ..self }
    }

    /// About how many bytes a prompt may have, instructions included.
    pub fn room(&self) -> usize {
        let budget = self.budget();
        (budget.prompt.min(budget.room_for_prompt()) * BYTES_PER_TOKEN) as usize
    }

    fn budget(&self) -> Budget<'_> {
        let (limits, tuning) = (&self.models.config().limits, &self.tuning);
        Budget {
            prompt: limits.prompt_tokens,
            completion: limits.completion_tokens,
            window: self.capabilities().window.or(tuning.context_window),
            tuning,
        }
    }

    /// The system instructions for a question of this bundle.
    pub fn instructions(&self, bundle: Bundle) -> Vec<&str> {
        self.models.prompts().instructions(bundle).collect()
    }

    /// The result of the last check or call; None before the first.
    pub fn health(&self) -> Option<Result<(), Error>> {
        self.capabilities().health.clone()
    }

    /// Asks the server for its models, which generates nothing.
    pub async fn check(&self) -> Result<Vec<String>, Error> {
        let route = protocol::models_route(self.endpoint.provider);
        let url = self.endpoint.address.route(&self.tuning.api_prefix, route);
        let request = self.models.http(&self.endpoint).get(url).timeout(LIST_TIMEOUT);
        let listed = self.send(request).await.and_then(|body| protocol::models(&body));
        let listed = listed.map_err(|error| self.sanitised(error));
        // Proxies accept model names that they do not list; Ollama does not.
        let name = &self.endpoint.model;
        let has = |listed: &String| listed == name || *listed == format!("{name}:latest");
        let is_wrong = |error: &Error| matches!(error.kind, Kind::Credentials | Kind::UnknownModel);
        let refusal = self.capabilities().last_call.clone().and_then(Result::err).filter(is_wrong);
        self.capabilities().health = Some(match &listed {
            Ok(names) if self.endpoint.provider == Provider::Ollama && !names.iter().any(has) => {
                Err(Error::new(Kind::UnknownModel, format!("Ollama has not pulled {name}")))
            }
            Ok(_) if self.endpoint.provider == Provider::Ollama => Ok(()),
            Ok(_) => refusal.map_or(Ok(()), Err),
            Err(error) => Err(error.clone()),
        });
        listed
    }

    /// Whether the server answers and offers this model.
    pub async fn ready(&self) -> Result<(), Error> {
        self.check().await.and_then(|_| self.health().unwrap_or(Ok(())))
    }

    /// After a [`Self::check`], tests whether the server accepts this model name and key. Unless
    /// the last call succeeded, this generates a few tokens.
    pub async fn verify(&self) -> Result<(), Error> {
        let has_answered = self.capabilities().last_call == Some(Ok(()));
        if !has_answered && self.endpoint.provider != Provider::Ollama {
            let content = "Answer with OK.".to_owned();
            let messages =
                [Message { role: Role::User, content, tool_calls: Vec::new(), tool_call_id: None }];
            let mut refused = vec![Feature::Schema, Feature::Temperature, Feature::StreamUsage];
            refused.extend(self.capabilities().refused.clone());
            let (model, schema) = (&self.endpoint.model, &Value::Null);
            let request = Request {
                model,
                messages: &messages,
                thoughts: &[],
                schema,
                tools: &[],
                max_tokens: 16,
                window: None,
                refused: &refused,
            };
            // A slow answer or a refused request feature does not mean that the setting is wrong.
            match tokio::time::timeout(3 * LIST_TIMEOUT, self.exchange(&request)).await {
                Ok(Err(error)) if !matches!(error.kind, Kind::Refused(_)) => {
                    self.record_call(Some(&self.sanitised(error)))
                }
                _ => self.record_call(None),
            }
        }
        self.health().unwrap_or(Ok(()))
    }

    fn record_call(&self, error: Option<&Error>) {
        let outcome = Some(error.filter(|error| error.is_outage()).cloned().map_or(Ok(()), Err));
        let mut capabilities = self.capabilities();
        (capabilities.health, capabilities.last_call) = (outcome.clone(), outcome);
    }

    fn thinks(&self) -> bool {
        let capabilities = self.capabilities();
        (capabilities.thinks || self.endpoint.provider == Provider::Anthropic)
            && !capabilities.refused.contains(&Feature::LongReply)
    }

    /// The error, if the server could not be reached last time and still cannot. Asking this first
    /// keeps jobs from queueing up for a model that is not there.
    pub async fn still_down(&self) -> Option<Error> {
        let is_down = |error: &Error| error.kind == Kind::Unreachable;
        self.health()?.err().filter(is_down)?;
        self.check().await.err().filter(is_down)
    }

    pub(crate) fn has_native_tools(&self) -> bool {
        self.tuning.native_tools && !self.capabilities().refused.contains(&Feature::Tools)
    }

    pub(crate) async fn call(&self, call: &Call<'_>) -> CallOutcome {
        let _slot = self.models.slot().await;
        let Endpoint { provider, address, model, .. } = &self.endpoint;
        let mut turn = Turn {
            started_at: Timestamp::now().to_string(),
            provider: provider.to_string(),
            host: address.to_string(),
            model: model.clone(),
            ..Turn::default()
        };
        let (timeout, mut left_out) = (self.models.config().limits.timeout, LeftOut::default());
        let attempts = self.attempts(call, Instant::now() + timeout, &mut turn, &mut left_out);
        let reply = tokio::time::timeout(timeout, attempts).await.unwrap_or_else(|_| {
            let cause = format!("the model did not finish in {} seconds", timeout.as_secs());
            Err(Error::new(Kind::Timeout, cause))
        });
        let reply = reply.map_err(|error| self.sanitised(error));
        turn.finished_at = Timestamp::now().to_string();
        match &reply {
            Ok(reply) => {
                let (content, tool_calls) = (reply.content.clone(), reply.tool_calls.clone());
                turn.response = Some(Message {
                    role: Role::Assistant,
                    content,
                    tool_calls,
                    tool_call_id: None,
                });
                (turn.usage, turn.durations) = (reply.usage, reply.durations);
            }
            Err(error) => turn.error = Some(error.to_string()),
        }
        self.record_call(reply.as_ref().err());
        CallOutcome { turn, reply, shortened: left_out.text, dropped_thoughts: left_out.thoughts }
    }

    async fn attempts(
        &self,
        call: &Call<'_>,
        deadline: Instant,
        turn: &mut Turn,
        left_out: &mut LeftOut,
    ) -> Result<Reply, Error> {
        let (limits, tuning) = (&self.models.config().limits, &self.tuning);
        let tools =
            call.tools.iter().map(|tool| tool.about.len() + tool.schema().to_string().len());
        let extra_bytes = call.schema.to_string().len() + tools.sum::<usize>();
        let mut budget = self.budget();
        let policy = RetryPolicy {
            retries: limits.retries,
            backoff: limits.backoff,
            max_delay: Duration::MAX,
            deadline: Some(deadline),
        };
        let mut refits = 0;
        loop {
            let mut fitted = budget.fit(call.drafts, extra_bytes).ok_or_else(|| {
                let kind = Kind::Context { window: budget.window, prompt: None };
                Error::new(kind, "the question does not fit the model's context, even cut short")
            })?;
            if fitted.shortened {
                let note = format!("cut quoted text to fit {} tokens", fitted.prompt_tokens);
                turn.context_adaptations.push(note);
            }

            (turn.messages, left_out.text) = (fitted.messages.clone(), fitted.shortened);
            turn.estimated_prompt_tokens = fitted.prompt_tokens;
            if self.thinks() {
                let room = budget.room() - fitted.prompt_tokens;
                fitted.completion_tokens = room.min(fitted.completion_tokens + THINKING_TOKENS);
            }
            let attempt = || {
                turn.attempts += 1;
                self.attempt(call, &fitted, budget.window, !left_out.thoughts)
            };
            let error = match policy.run(attempt, retry).await {
                Ok(reply) if reply.ran_out_while_thinking() => {
                    if self.thinks() || std::mem::replace(&mut self.capabilities().thinks, true) {
                        let tokens = fitted.completion_tokens;
                        let cause =
                            format!("the model spent all {tokens} tokens of its reply on thinking");
                        return Err(Error::new(Kind::OutOfTokens, cause));
                    }
                    continue;
                }
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            match error.kind {
                Kind::Context { window, prompt } if refits < tuning.context_retries => {
                    refits += 1;
                    turn.context_adaptations.push(self.sanitised(error).cause);
                    self.shrink_budget(&mut budget, fitted.prompt_tokens, window, prompt);
                }
                Kind::StaleThoughts if !std::mem::replace(&mut left_out.thoughts, true) => {}
                Kind::Refused(Feature::Tools) if call.tools.is_empty() => return Err(error),
                Kind::Refused(feature) if !self.capabilities().refused.contains(&feature) => {
                    self.capabilities().refused.push(feature);
                    // Without tools the instructions change too, so the conversation must ask again.
                    if feature == Feature::Tools {
                        return Err(error);
                    }
                }
                _ => return Err(error),
            }
        }
    }

    /// Reduces the budget after a context-length error for a prompt estimated at `sent` tokens.
    fn shrink_budget(
        &self,
        budget: &mut Budget,
        sent: u64,
        window: Option<u64>,
        counted: Option<u64>,
    ) {
        let is_new_window = window.is_some() && window != budget.window;
        if is_new_window {
            (budget.window, self.capabilities().window) = (window, window);
        }
        budget.prompt = budget.prompt.min(match counted {
            Some(counted) if window.is_some() => sent * budget.room_for_prompt() / counted,
            _ if is_new_window => sent,
            _ => sent * 2 / 3,
        });
        if window.is_none() {
            budget.completion = (budget.completion / 2).max(self.tuning.min_completion_tokens);
        }
    }

    async fn attempt(
        &self,
        call: &Call<'_>,
        fitted: &Fitted,
        window: Option<u64>,
        with_thoughts: bool,
    ) -> Result<Reply, Error> {
        let refused = self.capabilities().refused.clone();
        let thoughts: Vec<_> =
            call.drafts.iter().filter(|_| with_thoughts).map(|it| &it.thoughts[..]).collect();
        let request = Request {
            model: &self.endpoint.model,
            messages: &fitted.messages,
            thoughts: &thoughts,
            schema: call.schema,
            tools: call.tools,
            max_tokens: fitted.completion_tokens,
            window,
            refused: &refused,
        };
        let reply = self.exchange(&request).await?;
        match reply.usage.and_then(|usage| detect_truncation(usage.prompt_tokens, fitted, window)) {
            None => Ok(reply),
            Some(window) => Err(Error::new(
                Kind::Context { window: Some(window), prompt: None },
                format!("the server silently cut the prompt to {window} tokens"),
            )),
        }
    }

    async fn exchange(&self, request: &Request<'_>) -> Result<Reply, Error> {
        let Endpoint { provider, address, .. } = &self.endpoint;
        let (route, body) = protocol::chat(*provider, request);
        let url = address.route(&self.tuning.api_prefix, route);
        let body = self.send(self.models.http(&self.endpoint).post(url).json(&body)).await?;
        protocol::reply(*provider, &body)
    }

    async fn send(&self, request: RequestBuilder) -> Result<String, Error> {
        let address = &self.endpoint.address;
        if self.models.config().offline && !address.is_loopback() {
            return Err(Error::new(
                Kind::Offline,
                format!("offline mode forbids a call to {address}"),
            ));
        }
        let response =
            protocol::authorise(&self.endpoint, request).send().await.map_err(|error| {
                let transient = Kind::Transient { wait: None };
                let kind = if error.is_connect() || error.is_timeout() {
                    Kind::Unreachable
                } else {
                    transient
                };
                Error::new(
                    kind,
                    format!("{address} did not answer ({})", http_client::describe(error)),
                )
            })?;
        let (status, wait) = (response.status(), http_client::retry_after(response.headers()));
        let mut partial = protocol::PartialReply::default();
        let body = web::read_watching(response, MAX_REPLY_BYTES, |received| {
            if let Some(listener) = self.listener.as_ref().filter(|_| status.is_success()) {
                partial.push(self.endpoint.provider, received, &**listener);
            }
        });
        let body = body.await.map_err(|_| Error::interrupted())?;
        match status.is_success() {
            true => Ok(body),
            false => Err(Error::of_reply(status.as_u16(), &body, wait)),
        }
    }

    fn sanitised(&self, error: Error) -> Error {
        error.sanitised(self.endpoint.key.as_ref().map(|key| key.expose()))
    }

    fn capabilities(&self) -> MutexGuard<'_, Capabilities> {
        self.capabilities.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn retry(error: &Error) -> Retry {
    match error.kind {
        Kind::Transient { wait } => Retry::After(wait),
        Kind::Unreachable => Retry::After(None),
        _ => Retry::Never,
    }
}
