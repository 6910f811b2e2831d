//! One stage's questions to the model, each of which can be resumed on another worker.

use std::sync::Arc;

use domain::review::{Choice, Failure, Opinion, Review, Stance, Topic, Turn};
use domain::{Evidence, Question};
use llm::prompts::Bundle;
use llm::tools::Tools;
use llm::{Answer, Conversation, Model, Prompt, SwitchError, Task};

use super::citable_files::CitableFiles;
use super::prompts::PromptContext;
use super::tools::ReviewTools;
use super::web_tools::{CLONE, WebTools};
use crate::stages::step::{Result, Step};
use crate::stages::{assessment, blocking, dependencies, versions};

pub(super) struct Session {
    pub step: Step,
    pub model: Model,
    /// Includes the review so far.
    pub evidence: Evidence,
    /// What this stage adds to the review.
    pub part: Review,
    web_tools: Arc<WebTools>,
    slots: u32,
    trusted: bool,
    slot: Option<store::LeaseLock>,
    has_called: bool,
    /// How many clones the assessment's earlier questions asked for.
    clones: usize,
}

impl Session {
    /// None without a model.
    pub async fn open(step: &Step) -> Result<Option<Self>> {
        let Some(reviewer) = &step.stages.reviewer else { return Ok(None) };
        let model = match reviewer.models.model(step.question.model.as_deref()).await {
            Ok(Some(model)) => model,
            Ok(None) => return Ok(None),
            Err(SwitchError::Store(error)) => return Err(jobs::Error::from(error).into()),
            Err(error) => {
                tracing::warn!("no model is used: {error}");
                return Ok(None);
            }
        };
        let config = reviewer.models.config();
        let mut evidence = step.clone().blocking(evidence).await?;
        Ok(Some(Self {
            clones: clones_in(&std::mem::take(&mut evidence.review.turns)),
            evidence,
            step: step.clone(),
            model,
            part: Review::default(),
            web_tools: reviewer.web_tools.clone(),
            slots: config.limits.concurrent_calls,
            trusted: config.trust_clearing,
            slot: None,
            has_called: false,
        }))
    }

    /// Builds a prompt off the async threads, since that may read files and download packages.
    pub async fn build_prompt(
        &self,
        write: impl FnOnce(&PromptContext) -> Prompt + Send + 'static,
    ) -> Prompt {
        let (step, evidence) = (self.step.clone(), self.evidence.clone());
        blocking(move || write(&PromptContext { step: &step, evidence: &evidence })).await
    }

    pub async fn research(&self, copy: Option<usize>) -> Result<ReviewTools> {
        let (step, evidence) = (self.step.clone(), self.evidence.clone());
        let citable = blocking(move || CitableFiles::open(&step, &evidence, copy)).await?;
        Ok(ReviewTools::new(citable, self.web_tools.clone(), self.clones))
    }

    pub fn has_outage(&self) -> bool {
        self.evidence.review.failures.iter().any(|failure| failure.outage)
    }

    /// Whether an earlier run of this stage already asked the question.
    pub async fn has_asked(&self, topic: Topic, copy: Option<usize>) -> Result<bool> {
        Ok(self.step.context.checkpoint::<Conversation>(&note_name(topic, copy)).await?.is_some())
    }

    /// The answer, and whether evidence was cut to get it. A failure is noted and gives None.
    pub async fn ask<T: Answer>(
        &mut self,
        topic: Topic,
        copy: Option<usize>,
        bundle: Bundle,
        prompt: Prompt,
        tools: Option<&dyn Tools>,
    ) -> Result<Option<(T, bool)>> {
        if self.has_outage() {
            return Ok(None);
        }
        let (context, name) = (&self.step.context, note_name(topic, copy));
        let task = Task { model: &self.model, bundle, tools };
        let mut conversation =
            context.checkpoint(&name).await?.unwrap_or_else(|| Conversation::new(prompt));
        let answer = loop {
            if let Some(answer) = conversation.answer::<T>() {
                break answer;
            }
            if std::mem::replace(&mut self.has_called, true) {
                context.pause_if_out_of_time()?;
            } else if let Some(error) = self.model.still_down().await {
                break Err(error);
            }
            if self.slot.is_none() {
                self.slot = context.slot("model", self.slots).await?;
            }
            let activity = format!("Waiting for {}", self.model.endpoint().label());
            context.with_heartbeat(&activity, conversation.step::<T>(&task)).await;
            context.save_checkpoint(&name, &conversation).await?;
        };
        self.clones += clones_in(&conversation.turns);
        self.add(Review { turns: conversation.turns, ..Review::default() });
        if let Err(error) = &answer {
            self.fail(topic, error.to_string(), error.is_outage());
        }
        Ok(answer.ok().map(|answer| (answer, conversation.shortened)))
    }

    pub fn note(&mut self, opinion: Opinion) {
        self.add(Review { opinions: vec![opinion], ..Review::default() });
    }

    /// An opinion that cites nothing and changes nothing.
    pub fn note_remark(&mut self, topic: Topic, stance: Stance, summary: String) {
        self.note(Opinion {
            topic,
            copy: None,
            stance,
            summary,
            claims: Vec::new(),
            shortened: false,
        });
    }

    pub fn note_choice(&mut self, choice: Choice) {
        self.add(Review { choices: vec![choice], ..Review::default() });
    }

    pub fn fail(&mut self, topic: Topic, cause: String, outage: bool) {
        self.add(Review { failures: vec![Failure { topic, cause, outage }], ..Review::default() });
    }

    fn add(&mut self, news: Review) {
        let news =
            Review { model: Some(self.model.endpoint().label()), trusted: self.trusted, ..news };
        self.evidence.review.join(Review { turns: Vec::new(), ..news.clone() });
        self.part.join(news);
    }
}

fn clones_in(turns: &[Turn]) -> usize {
    let calls = turns.iter().flat_map(|turn| &turn.response).flat_map(|reply| &reply.tool_calls);
    calls.filter(|call| call.name == CLONE).count()
}

fn note_name(topic: Topic, copy: Option<usize>) -> String {
    format!("{topic:?}{}", copy.map(|copy| format!("-{copy}")).unwrap_or_default())
}

/// The evidence so far. The version stages run in parallel and may not have finished, so the
/// version checks and dependency chains are recomputed if missing.
fn evidence(step: &Step) -> Result<Evidence> {
    let mut evidence = assessment(Question::clone(&step.question), &step.outputs)?.evidence;
    if evidence.presence.is_some() && evidence.versions.is_none() {
        evidence.versions = Some(versions::ranges(step)?);
    }
    if evidence.presence.is_some() && evidence.chains.is_none() {
        evidence.chains = Some(dependencies::all_chains(step)?);
    }
    Ok(evidence)
}
