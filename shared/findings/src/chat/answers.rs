//! Asking and answering questions. A question is stored before the model is called, so that it
//! survives a crash.

use jiff::Timestamp;
use jobs::BackgroundTask;
use llm::prompts::Bundle;
use llm::{Answer, Conversation, Model, Models, Prompt, Task};
use scanners::{MAX_PROSE_BYTES, clipped};
use schemars::JsonSchema;
use serde::Deserialize;
use store::records::{Key, Write};

use super::record::{Chat, ChatMessage, ChatRole, Pending, PendingQuestion, turn_partition};
use super::threads::Chats;
use super::{tokens, tools};
use crate::encoding::encode;
use crate::event_log::position;
use crate::ids::new_id;
use crate::tasks::kind::TaskKind;
use crate::tasks::services::current_model;
use crate::text::{MAX_NOTE_BYTES, required};
use crate::{Caller, Error, Result};

const TOOL_CALLS: usize = 10;
/// The model is shown this many of the latest messages.
const HISTORY_MESSAGES: usize = 12;
const TITLE_BYTES: usize = 80;

/// A stored question, with the model and the task that will answer it.
pub struct StoredQuestion {
    pub(crate) caller: Caller,
    pub(crate) chat: String,
    pub(crate) task: BackgroundTask,
    pub(crate) model: Model,
}

#[derive(Deserialize, JsonSchema)]
struct Reply {
    answer: String,
}

impl Answer for Reply {
    fn check(&self) -> std::result::Result<(), &'static str> {
        (!self.answer.trim().is_empty()).then_some(()).ok_or("its answer is blank")
    }
}

impl StoredQuestion {
    /// The listener is given each new piece of the answer, if this process asks the model.
    pub fn streamed_to(self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { model: self.model.with_listener(tokens::of_answer(listener)), ..self }
    }
}

fn prompt(messages: &[ChatMessage], question: &str) -> Prompt {
    let quote = |prompt: Prompt, message: &ChatMessage| match message.role {
        ChatRole::User => prompt.quote("an earlier question", &message.text),
        ChatRole::Assistant => {
            prompt.quote("your answer then, which may be out of date", &message.text)
        }
    };
    let earlier = &messages[messages.len().saturating_sub(HISTORY_MESSAGES)..];
    let prompt = earlier.iter().fold(Prompt::default(), quote);
    prompt.say("Answer this question:").quote("the question", question)
}

impl Chats {
    /// Stores a question. It replaces an earlier one whose answer failed or was stopped.
    pub async fn ask(
        &self,
        caller: Caller,
        id: &str,
        text: &str,
        models: &Models,
    ) -> Result<StoredQuestion> {
        let text = required("text", text, MAX_NOTE_BYTES)?;
        self.thread(&caller, id).await?;
        let (model, run) = (current_model(models).await?, new_id());
        let task = TaskKind::Answer(&run).task(id);
        let question = PendingQuestion { text, at: Timestamp::now(), error: None };
        let pending =
            Pending { question, run, about: (!caller.sees_all).then(|| caller.owner.clone()) };
        let stored = self.threads.update(id, |thread| {
            if thread.awaited().is_some() {
                return Err(Error::conflict("The model is still answering; wait, or stop it"));
            }
            if thread.turns == 0 {
                thread.summary.title =
                    clipped(&pending.question.text.replace('\n', " "), TITLE_BYTES);
            }
            (thread.pending, thread.summary.updated_at) =
                (Some(pending.clone()), pending.question.at);
            Ok(Some(vec![task.creation()?]))
        });
        stored.await?;
        Ok(StoredQuestion { caller, chat: id.to_owned(), task, model })
    }

    /// Cancels the running model call. The question stays in the chat.
    pub async fn stop_answer(&self, caller: &Caller, id: &str) -> Result<Chat> {
        if let Some(Pending { run, .. }) = self.thread(caller, id).await?.awaited() {
            self.leave_unanswered(id, run, &Error::conflict("The answer was stopped")).await?;
            self.jobs.tasks().cancel(&TaskKind::Answer(run).task(id)).await?;
        }
        self.get(caller, id).await
    }

    pub(crate) async fn answer(&self, id: &str, run: &str, model: &Model) -> Result<()> {
        let mut thread = self.thread(&Caller::worker(), id).await?;
        let Some(Pending { question, about, .. }) =
            thread.awaited().filter(|it| it.run == run).cloned()
        else {
            return Ok(());
        };
        let caller = Caller {
            sees_all: about.is_none(),
            owner: about.unwrap_or_default(),
            ..Caller::worker()
        };
        let tools = tools::ChatTools { queries: &self.queries, caller: &caller };
        let request = Task { model, bundle: Bundle::Chat, tools: Some(&tools) };
        let prompt = prompt(&self.get(&Caller::worker(), id).await?.messages, &question.text);
        let reply =
            Conversation::new(prompt).allowing(TOOL_CALLS).finish::<Reply>(&request).await?;
        let (text, at) = (clipped(&reply.answer, MAX_PROSE_BYTES), Timestamp::now());
        let turn = encode(&[
            ChatMessage { role: ChatRole::User, text: question.text, at: question.at },
            ChatMessage { role: ChatRole::Assistant, text, at },
        ])?;
        self.threads
            .update(id, |thread| {
                if thread.awaited().is_none_or(|it| it.run != run) {
                    return Ok(None);
                }
                (thread.turns, thread.pending, thread.summary.updated_at) =
                    (thread.turns + 1, None, at);
                let key = Key::new(turn_partition(id), position(thread.turns));
                Ok(Some(vec![Write::put(key, turn.clone(), None)]))
            })
            .await
            .map(drop)
    }

    pub(crate) async fn leave_unanswered(&self, id: &str, run: &str, why: &Error) -> Result<()> {
        self.threads
            .update(id, |thread| {
                let Some(pending) = thread.awaited().filter(|it| it.run == run) else {
                    return Ok(None);
                };
                pending.question.error = Some(why.to_string());
                Ok(Some(Vec::new()))
            })
            .await
            .map(drop)
    }
}
