//! The retest of a finding without an advisory: a model reads the code, one call to a step, and
//! the operator's messages are heard between steps.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use domain::review::Claim;
use jobs::Next;
use llm::prompts::Bundle;
use llm::tools::{Arguments, Tool, Tools};
use llm::{Answer, Conversation, Prompt, Task};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::rules::{Reading, Said};
use super::{Basis, concluded, goal};
use crate::content::{MAX_LINE_BYTES, clipped, required};
use crate::edits::MAX_NOTE_BYTES;
use crate::errands::{Chore, WAIT_FOR_MODEL};
use crate::trail::{Action, Call, ReportState, RetestState, decode, encode};
use crate::view::{RetestKind, RetestSession, StepKind, locate_retest};
use crate::{Asker, Code, Error, Findings, Result, Workshop};

const TOOL_CALLS: usize = 24;
const MAX_CLAIMS: usize = 12;
const MAX_MESSAGES: usize = 50;
const MAX_OUTPUT_BYTES: usize = 6000;
const GO_ON: Next = Next::After(Duration::ZERO);

/// Kept between steps, so that any worker can take the next.
#[derive(Serialize, Deserialize)]
struct Notes {
    conversation: Conversation,
    /// How many of the operator's messages are in it.
    heard: usize,
}

#[derive(Deserialize, JsonSchema)]
struct Judgement {
    claims: Vec<Cited>,
    reason: String,
    answer: Said,
}

#[derive(Deserialize, JsonSchema)]
struct Cited {
    statement: String,
    file: String,
    line: i64,
    quote: String,
}

impl Answer for Judgement {
    fn check(&self) -> std::result::Result<(), &'static str> {
        (self.claims.len() <= MAX_CLAIMS).then_some(()).ok_or("it makes too many claims")
    }
}

/// Notes each call, for the operator to watch.
struct Watched<'a> {
    code: &'a dyn Code,
    calls: Mutex<Vec<Call>>,
}

#[async_trait]
impl Tools for Watched<'_> {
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

fn messages(retest: &RetestState) -> impl Iterator<Item = &str> {
    retest.steps.iter().filter(|step| step.kind == StepKind::Message).map(|step| &*step.text)
}

impl Findings {
    pub async fn steer(&self, asker: &Asker, id: &str, text: &str) -> Result<RetestSession> {
        let (report, index, number) = locate_retest(id)?;
        let text = required("text", text, MAX_NOTE_BYTES)?;
        let told = self.append(asker, report, |state| {
            let retest =
                state.finding(index)?.retests.get(number).ok_or(Error::NotFound("Retest"))?;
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
        told.await?.session(index, number)
    }

    /// Hangs up on the model in these findings' latest sessions.
    pub(crate) async fn interrupt_sessions(
        &self,
        state: &ReportState,
        findings: impl IntoIterator<Item = usize>,
    ) -> Result<()> {
        for index in findings {
            if let Some(retest) =
                state.findings[index].retests.last().filter(|it| it.kind == RetestKind::Session)
            {
                self.jobs.cancel_errand(&Chore::Session(&retest.run).errand(&state.id)).await?;
            }
        }
        Ok(())
    }

    pub(crate) async fn converse(
        &self,
        id: &str,
        run: &str,
        workshop: &dyn Workshop,
    ) -> Result<Next> {
        let state = self.state(&Asker::worker(), id).await?;
        let Some(index) = state.findings.iter().position(|it| it.is_in(run)) else {
            return Ok(Next::Done);
        };
        let finding = &state.findings[index];
        let Some(retest) = finding.running() else { return Ok(Next::Done) };
        let model = crate::model(workshop.models()?).await?;
        let by_model = Asker::machine(&model.endpoint().label());

        let mut question = retest.target.question();
        let Some(snapshot) = &retest.snapshot else {
            question.commit =
                workshop.resolve(&question, retest.target.revision.as_deref()).await?;
            let snapshot = workshop.open(&question, None).await?.snapshot().clone();
            let opened = || Action::SourceOpened { finding: index, snapshot: snapshot.clone() };
            return self.note(&Asker::worker(), id, (index, run), opened).await;
        };
        let Some(_slot) = workshop.model_slot().await? else { return Ok(WAIT_FOR_MODEL) };
        let Some(goal) = &retest.goal else {
            let text = goal::draft(&model, &finding.content).await?;
            let drafted = || Action::GoalSet { finding: index, text: text.clone(), drafted: true };
            return self.note(&by_model, id, (index, run), drafted).await;
        };

        let name = format!("session-{run}");
        let Notes { mut conversation, heard } = match self.get(id, &name).await? {
            Some(bytes) => decode("A session", &bytes)?,
            None => {
                let prompt = Prompt::default().quote("the finding", finding.content.text());
                let prompt = prompt.say("ANALYST GUIDANCE").quote("the goal", goal);
                Notes { conversation: Conversation::new(prompt).allowing(TOOL_CALLS), heard: 0 }
            }
        };
        for message in messages(retest).skip(heard) {
            conversation
                .tell(Prompt::default().say("ANALYST GUIDANCE").quote("a message", message));
        }
        let (code, heard) =
            (workshop.open(&question, Some(snapshot)).await?, messages(retest).count());
        let tools = Watched { code: &*code, calls: Mutex::default() };
        if conversation.answer::<Judgement>().is_none() {
            conversation
                .step::<Judgement>(&Task {
                    model: &model,
                    bundle: Bundle::Retest,
                    tools: Some(&tools),
                })
                .await;
        }
        // Each turn repeats all before it, and the trail has what was read.
        conversation.turns.clear();
        let answer = conversation.answer::<Judgement>();
        self.put(id, &name, encode(&Notes { conversation, heard })?).await?;
        let calls = tools.calls.into_inner().unwrap_or_else(PoisonError::into_inner);
        let Some(Judgement { claims, reason, answer }) = answer.transpose()? else {
            if calls.is_empty() {
                return Ok(GO_ON);
            }
            let looked_up = || Action::LookedUp { finding: index, calls: calls.clone() };
            return self.note(&by_model, id, (index, run), looked_up).await;
        };
        let reading = Reading {
            model: by_model.actor,
            trusted: workshop.models()?.config().trust_clearing,
            snapshot: snapshot.clone(),
            said: answer,
            reason: clipped(&reason, MAX_NOTE_BYTES),
            claims: code.check(claims.into_iter().map(Cited::claim).collect()).await,
        };
        self.end_session(&state, (index, run), heard, reading).await
    }

    /// Unless the session was stopped meanwhile.
    async fn note(
        &self,
        asker: &Asker,
        id: &str,
        (index, run): (usize, &str),
        action: impl Fn() -> Action,
    ) -> Result<Next> {
        self.append(asker, id, |state| Ok(state.findings[index].is_in(run).then(&action))).await?;
        Ok(GO_ON)
    }

    /// An answer that was given without the operator's last message does not end it.
    async fn end_session(
        &self,
        state: &Arc<ReportState>,
        (index, run): (usize, &str),
        heard: usize,
        reading: Reading,
    ) -> Result<Next> {
        let conclusions = self.conclusions(state, vec![index], Basis::Reading(reading)).await?;
        let end = |state: &ReportState| {
            let retest = state.findings[index].running().filter(|it| *it.run == *run);
            let has_heard_all = retest.is_some_and(|it| messages(it).count() == heard);
            Ok(concluded(state, &conclusions).filter(|_| has_heard_all))
        };
        let state = self.append(&Asker::worker(), &state.id, end).await?;
        Ok(if state.findings[index].is_in(run) { GO_ON } else { Next::Done })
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
