//! The retest of a finding without an advisory: a model reads the code, with one call in each step.
//! The operator's messages are added between steps.

use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use domain::review::Claim;
use jobs::Next;
use llm::prompts::Bundle;
use llm::tools::{Arguments, Tool, Tools};
use llm::{Answer, Conversation, Prompt, Task};
use scanners::{MAX_LINE_BYTES, clipped};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::conclusions::{Retests, concluded};
use super::goal;
use super::rules::{ModelVerdict, RetestEvidence, SessionResult};
use crate::encoding::{decode, encode};
use crate::event_log::{Action, Call, ReportState, RetestState};
use crate::ids::parse_retest_id;
use crate::tasks::kind::{CONTINUE, WAIT_FOR_MODEL};
use crate::tasks::services::{SourceReader, TaskServices, current_model};
use crate::text::{MAX_NOTE_BYTES, required};
use crate::types::{RetestKind, StepKind};
use crate::view::RetestSession;
use crate::{Caller, Error, Result};

const TOOL_CALLS: usize = 24;
const MAX_CLAIMS: usize = 12;
const MAX_MESSAGES: usize = 50;
const MAX_OUTPUT_BYTES: usize = 6000;

/// Stored between steps, so that any worker can run the next.
#[derive(Serialize, Deserialize)]
struct Checkpoint {
    conversation: Conversation,
    /// How many of the operator's messages the conversation contains.
    #[serde(rename = "heard")]
    messages_seen: usize,
}

#[derive(Deserialize, JsonSchema)]
struct SessionAnswer {
    claims: Vec<Cited>,
    reason: String,
    answer: ModelVerdict,
}

#[derive(Deserialize, JsonSchema)]
struct Cited {
    statement: String,
    file: String,
    line: i64,
    quote: String,
}

impl Answer for SessionAnswer {
    fn check(&self) -> std::result::Result<(), &'static str> {
        (self.claims.len() <= MAX_CLAIMS).then_some(()).ok_or("it makes too many claims")
    }
}

/// Records each tool call, so that the operator can follow the session.
struct RecordingTools<'a> {
    code: &'a dyn SourceReader,
    calls: Mutex<Vec<Call>>,
}

#[async_trait]
impl Tools for RecordingTools<'_> {
    fn list(&self) -> Vec<Tool> {
        self.code.list()
    }

    async fn call(&self, name: &str, arguments: &Arguments) -> std::result::Result<String, String> {
        let outcome = self.code.call(name, arguments).await;
        let parameters =
            self.list().into_iter().filter(|it| it.name == name).flat_map(|it| it.parameters);
        let given: Vec<&str> =
            parameters.filter_map(|parameter| arguments.get(parameter)).collect();
        let asked = clipped(&format!("{name} {}", given.join(" ")), MAX_LINE_BYTES);
        let (Ok(output) | Err(output)) = &outcome;
        let call = Call { asked, output: clipped(output, MAX_OUTPUT_BYTES) };
        self.calls.lock().unwrap_or_else(PoisonError::into_inner).push(call);
        outcome
    }
}

impl Checkpoint {
    fn new(finding: &str, goal: &str) -> Self {
        let prompt = Prompt::default().quote("the finding", finding);
        let prompt = prompt.say("ANALYST GUIDANCE").quote("the goal", goal);
        Self { conversation: Conversation::new(prompt).allowing(TOOL_CALLS), messages_seen: 0 }
    }
}

fn messages(retest: &RetestState) -> impl Iterator<Item = &str> {
    retest.steps.iter().filter(|step| step.kind == StepKind::Message).map(|step| &*step.text)
}

impl Retests {
    pub async fn steer(&self, caller: &Caller, id: &str, text: &str) -> Result<RetestSession> {
        let (report, index, number) = parse_retest_id(id)?;
        let text = required("text", text, MAX_NOTE_BYTES)?;
        let appended = self.log.append(caller, report, |state| {
            let retest = state.retest(index, number)?;
            if retest.kind != RetestKind::Session || retest.finished_at.is_some() {
                return Err(Error::conflict(
                    "Only a running session takes messages; start another",
                ));
            }
            if messages(retest).count() >= MAX_MESSAGES {
                return Err(Error::conflict(format!(
                    "A session takes {MAX_MESSAGES} messages at most"
                )));
            }
            Ok(Some(Action::Steered { finding: index, text: text.clone() }))
        });
        appended.await?.session(index, number)
    }

    pub(crate) async fn advance_session(
        &self,
        id: &str,
        run: &str,
        services: &dyn TaskServices,
    ) -> Result<Next> {
        let state = self.log.state(&Caller::worker(), id).await?;
        let Some(index) = state.findings.iter().position(|it| it.is_in_run(run)) else {
            return Ok(Next::Done);
        };
        let finding = &state.findings[index];
        let Some(retest) = finding.running() else { return Ok(Next::Done) };
        let model = current_model(services.models()?).await?;
        let by_model = Caller::machine(&model.endpoint().label());

        let mut question = retest.target.question();
        let Some(snapshot) = &retest.snapshot else {
            question.commit =
                services.resolve(&question, retest.target.revision.as_deref()).await?;
            let snapshot = services.open(&question, None).await?.snapshot().clone();
            let opened = || Action::SourceOpened { finding: index, snapshot: snapshot.clone() };
            return self.append_while_running(&Caller::worker(), id, (index, run), opened).await;
        };
        let Some(_slot) = services.model_slot().await? else { return Ok(WAIT_FOR_MODEL) };
        let Some(goal) = &retest.goal else {
            let text = goal::draft(&model, &finding.content).await?;
            let drafted = || Action::GoalSet { finding: index, text: text.clone(), drafted: true };
            return self.append_while_running(&by_model, id, (index, run), drafted).await;
        };

        let name = format!("session-{run}");
        let checkpoint = match self.log.blobs.get(id, &name).await? {
            Some(bytes) => decode("A session", &bytes)?,
            None => Checkpoint::new(&finding.content.text(), goal),
        };
        let mut conversation = checkpoint.conversation;
        for message in messages(retest).skip(checkpoint.messages_seen) {
            let guidance = Prompt::default().say("ANALYST GUIDANCE");
            conversation.tell(guidance.quote("a message", message));
        }
        let (code, messages_seen) =
            (services.open(&question, Some(snapshot)).await?, messages(retest).count());
        let tools = RecordingTools { code: &*code, calls: Mutex::default() };
        if conversation.answer::<SessionAnswer>().is_none() {
            let task = Task { model: &model, bundle: Bundle::Retest, tools: Some(&tools) };
            conversation.step::<SessionAnswer>(&task).await;
        }
        // Drop the transcript: each turn repeats all earlier ones, and the event log has the tool
        // calls.
        conversation.turns.clear();
        let answer = conversation.answer::<SessionAnswer>();
        self.log.blobs.put(id, &name, encode(&Checkpoint { conversation, messages_seen })?).await?;
        let calls = tools.calls.into_inner().unwrap_or_else(PoisonError::into_inner);
        let Some(SessionAnswer { claims, reason, answer }) = answer.transpose()? else {
            if calls.is_empty() {
                return Ok(CONTINUE);
            }
            let looked_up = || Action::LookedUp { finding: index, calls: calls.clone() };
            return self.append_while_running(&by_model, id, (index, run), looked_up).await;
        };
        let result = SessionResult {
            model: by_model.actor,
            trusted: services.models()?.config().trust_clearing,
            snapshot: snapshot.clone(),
            verdict: answer,
            reason: clipped(&reason, MAX_NOTE_BYTES),
            claims: code.check(claims.into_iter().map(Cited::claim).collect()).await,
        };
        self.end_session(&state, (index, run), messages_seen, result).await
    }

    /// Appends the action, unless the session was stopped meanwhile.
    async fn append_while_running(
        &self,
        caller: &Caller,
        id: &str,
        (index, run): (usize, &str),
        action: impl Fn() -> Action,
    ) -> Result<Next> {
        self.log
            .append(caller, id, |state| Ok(state.findings[index].is_in_run(run).then(&action)))
            .await?;
        Ok(CONTINUE)
    }

    /// Ends the session, unless the operator has sent a message that the model has not seen.
    async fn end_session(
        &self,
        state: &Arc<ReportState>,
        (index, run): (usize, &str),
        messages_seen: usize,
        result: SessionResult,
    ) -> Result<Next> {
        let conclusions =
            self.conclusions(state, vec![index], RetestEvidence::Session(result)).await?;
        let end = |state: &ReportState| {
            let retest = state.findings[index].running().filter(|it| *it.run == *run);
            let has_seen_all = retest.is_some_and(|it| messages(it).count() == messages_seen);
            Ok(concluded(state, &conclusions).filter(|_| has_seen_all))
        };
        let state = self.log.append(&Caller::worker(), &state.id, end).await?;
        Ok(if state.findings[index].is_in_run(run) { CONTINUE } else { Next::Done })
    }
}

impl Cited {
    fn claim(self) -> Claim {
        let [statement, file, quote] =
            [self.statement, self.file, self.quote].map(|it| clipped(&it, MAX_NOTE_BYTES));
        Claim {
            statement,
            package: None,
            file,
            line: self.line.try_into().unwrap_or(0),
            quote,
            dropped: None,
        }
    }
}
