//! From a question to its answer. The question is stored first, so nothing loses it.

use jiff::Timestamp;
use jobs::Errand;
use llm::prompts::Bundle;
use llm::{Answer, Conversation, Model, Models, Prompt, Task};
use schemars::JsonSchema;
use serde::Deserialize;
use store::records::{Key, Record, Write};

use super::{
    Chat, ChatMessage, ChatRole, Pending, PendingQuestion, Thread, tokens, tools, turns_of,
};
use crate::content::{MAX_PROSE_BYTES, clipped, required};
use crate::edits::MAX_NOTE_BYTES;
use crate::errands::Chore;
use crate::trail::{encode, position};
use crate::{Asker, Error, Findings, Patience, Result, new_id};

const TOOL_CALLS: usize = 10;
/// The model is shown this many of the latest messages.
const REMEMBERED: usize = 12;
const TITLE_BYTES: usize = 80;

/// A question that is stored, and has a model to answer it.
pub struct Asked {
    asker: Asker,
    chat: String,
    errand: Errand,
    model: Model,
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

impl Asked {
    /// The listener is given each new piece of the answer, if this process asks the model.
    pub fn streamed_to(self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { model: self.model.with_listener(tokens::of_answer(listener)), ..self }
    }
}

impl Thread {
    fn awaited(&mut self) -> Option<&mut Pending> {
        self.pending.as_mut().filter(|it| it.question.error.is_none())
    }
}

fn prompt(messages: &[ChatMessage], question: &str) -> Prompt {
    let quote = |prompt: Prompt, message: &ChatMessage| match message.role {
        ChatRole::User => prompt.quote("an earlier question", &message.text),
        ChatRole::Assistant => {
            prompt.quote("your answer then, which may be out of date", &message.text)
        }
    };
    let earlier = &messages[messages.len().saturating_sub(REMEMBERED)..];
    let prompt = earlier.iter().fold(Prompt::default(), quote);
    prompt.say("Answer this question:").quote("the question", question)
}

impl Findings {
    /// It takes the place of a question that was left unanswered.
    pub async fn ask(&self, asker: Asker, id: &str, text: &str, models: &Models) -> Result<Asked> {
        let text = required("text", text, MAX_NOTE_BYTES)?;
        self.thread(&asker, id).await?;
        let (model, run) = (crate::model(models).await?, new_id());
        let errand = Chore::Answer(&run).errand(id);
        let question = PendingQuestion { text, at: Timestamp::now(), error: None };
        let pending =
            Pending { question, run, about: (!asker.sees_all).then(|| asker.owner.clone()) };
        let stored = self.change_thread(&asker, id, |thread| {
            if thread.awaited().is_some() {
                return Err(Error::conflict("The model is still answering; wait, or stop it"));
            }
            if thread.turns == 0 {
                thread.summary.title =
                    clipped(&pending.question.text.replace('\n', " "), TITLE_BYTES);
            }
            (thread.pending, thread.summary.updated_at) =
                (Some(pending.clone()), pending.question.at);
            Ok(Some(vec![errand.creation()?]))
        });
        stored.await?;
        Ok(Asked { asker, chat: id.to_owned(), errand, model })
    }

    /// If time runs out, the thread's question is still pending.
    pub async fn wait_for_answer(&self, asked: Asked, patience: Patience) -> Result<Chat> {
        self.ask_and_wait(asked.errand, asked.model, patience).await?;
        let chat = self.chat(&asked.asker, &asked.chat).await?;
        match chat.pending.as_ref().and_then(|question| question.error.clone()) {
            Some(cause) => Err(Error::Unanswered(cause)),
            None => Ok(chat),
        }
    }

    /// Hangs up on the model. The question stays.
    pub async fn stop_answer(&self, asker: &Asker, id: &str) -> Result<Chat> {
        if let Some(Pending { run, .. }) = self.thread(asker, id).await?.0.awaited() {
            self.leave_unanswered(id, run, &Error::conflict("The answer was stopped")).await?;
            self.jobs.cancel_errand(&Chore::Answer(run).errand(id)).await?;
        }
        self.chat(asker, id).await
    }

    pub(crate) async fn answer(&self, id: &str, run: &str, model: &Model) -> Result<()> {
        let (mut thread, _) = self.thread(&Asker::worker(), id).await?;
        let Some(Pending { question, about, .. }) =
            thread.awaited().filter(|it| it.run == run).cloned()
        else {
            return Ok(());
        };
        let asker = Asker {
            sees_all: about.is_none(),
            owner: about.unwrap_or_default(),
            ..Asker::worker()
        };
        let tools = tools::Queries { findings: self, asker: &asker };
        let task = Task { model, bundle: Bundle::Chat, tools: Some(&tools) };
        let prompt = prompt(&self.chat(&Asker::worker(), id).await?.messages, &question.text);
        let reply = Conversation::new(prompt).allowing(TOOL_CALLS).finish::<Reply>(&task).await?;
        let (text, at) = (clipped(&reply.answer, MAX_PROSE_BYTES), Timestamp::now());
        let turn = encode(&[
            ChatMessage { role: ChatRole::User, text: question.text, at: question.at },
            ChatMessage { role: ChatRole::Assistant, text, at },
        ])?;
        self.change_thread(&Asker::worker(), id, |thread| {
            if thread.awaited().is_none_or(|it| it.run != run) {
                return Ok(None);
            }
            (thread.turns, thread.pending, thread.summary.updated_at) =
                (thread.turns + 1, None, at);
            let record =
                Record::new(Key::new(turns_of(id), position(thread.turns)), None, turn.clone());
            Ok(Some(vec![Write::Put { record, replacing: None }]))
        })
        .await
    }

    pub(crate) async fn leave_unanswered(&self, id: &str, run: &str, why: &Error) -> Result<()> {
        self.change_thread(&Asker::worker(), id, |thread| {
            let Some(pending) = thread.awaited().filter(|it| it.run == run) else {
                return Ok(None);
            };
            pending.question.error = Some(why.to_string());
            Ok(Some(Vec::new()))
        })
        .await
    }
}
