//! Questions about the workspace. Only prose is stored: each turn looks everything up again.

mod answers;
mod tokens;
mod tools;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use store::records::{Key, Record, Revision, Write};
use utoipa::ToSchema;

pub use self::answers::Asked;
use crate::errands::Chore;
use crate::listing::{ChatPage, Window};
use crate::trail::{decode, encode};
use crate::{Asker, Error, Findings, Result, is_id, made_at, new_id};

const THREADS: &str = "chats";

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct ChatSummary {
    pub id: String,
    /// The start of its first question.
    pub title: String,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub updated_at: Timestamp,
}

#[derive(Serialize, ToSchema)]
pub struct Chat {
    #[serde(flatten)]
    pub summary: ChatSummary,
    pub messages: Vec<ChatMessage>,
    /// The last question, until it has its answer.
    #[schema(required)]
    pub pending: Option<PendingQuestion>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct PendingQuestion {
    pub text: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    /// Why no answer will come. Null while the model is writing one.
    #[schema(required)]
    pub error: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct ChatMessage {
    pub role: ChatRole,
    pub text: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
}

#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChatRole {
    User,
    Assistant,
}

#[derive(Serialize, Deserialize)]
struct Thread {
    owner: String,
    summary: ChatSummary,
    turns: usize,
    pending: Option<Pending>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Pending {
    question: PendingQuestion,
    /// Names its errand.
    run: String,
    /// Whose reports the answer is about. None for everybody's.
    about: Option<String>,
}

impl Thread {
    fn write(&self, replacing: Option<Revision>) -> Result<Write> {
        let record = Record::new(Key::new(THREADS, &self.summary.id), None, encode(self)?);
        Ok(Write::Put { record, replacing })
    }
}

fn turns_of(id: &str) -> String {
    format!("chat#{id}")
}

impl Findings {
    pub async fn new_chat(&self, asker: &Asker) -> Result<Chat> {
        let now = Timestamp::now();
        let summary = ChatSummary {
            id: new_id(),
            title: "New chat".into(),
            created_at: now,
            updated_at: now,
        };
        let thread = Thread { owner: asker.owner.clone(), summary, turns: 0, pending: None };
        match self.records().write(vec![thread.write(None)?]).await? {
            true => Ok(Chat { summary: thread.summary, messages: Vec::new(), pending: None }),
            false => Err(jobs::Error::Contended.into()),
        }
    }

    /// The latest used first.
    pub async fn chats(&self, asker: &Asker, window: Window) -> Result<ChatPage> {
        let records = self.partition(THREADS, None).await?;
        let listed = |record: &Record| match decode::<Thread>("A chat", &record.value) {
            Ok(thread) => asker.sees(&thread.owner).then_some(thread.summary),
            Err(_) => {
                let (id, at) = (record.key.sort.clone(), made_at(&record.key.sort));
                Some(ChatSummary {
                    id,
                    title: "Damaged chat".into(),
                    created_at: at,
                    updated_at: at,
                })
            }
        };
        let mut all: Vec<_> = records.iter().filter_map(listed).collect();
        all.sort_by_key(|chat| std::cmp::Reverse(chat.updated_at));
        Ok(ChatPage { total: all.len(), items: window.of(all).collect() })
    }

    pub async fn chat(&self, asker: &Asker, id: &str) -> Result<Chat> {
        let (Thread { summary, pending, turns, .. }, _) = self.thread(asker, id).await?;
        let mut messages = Vec::new();
        // A later turn would repeat the pending question.
        for record in self.partition(&turns_of(id), None).await?.iter().take(turns) {
            messages.extend(decode::<[ChatMessage; 2]>("A chat", &record.value)?);
        }
        Ok(Chat { summary, messages, pending: pending.map(|it| it.question) })
    }

    pub async fn delete_chat(&self, asker: &Asker, id: &str) -> Result<()> {
        let revision = match self.thread(asker, id).await {
            Err(Error::Damaged { .. }) if asker.sees_all => self.thread_record(id).await?.revision,
            found => {
                let (thread, revision) = found?;
                if let Some(pending) = thread.pending {
                    self.jobs.cancel_errand(&Chore::Answer(&pending.run).errand(id)).await?;
                }
                revision
            }
        };
        self.delete_partition(&turns_of(id)).await?;
        let deleted = self.records().delete(Key::new(THREADS, id), revision).await?;
        deleted.then_some(()).ok_or(jobs::Error::Contended.into())
    }

    /// Applies `change` again whenever another writer came first. Its writes go with the thread's,
    /// and with None nothing is written.
    async fn change_thread(
        &self,
        asker: &Asker,
        id: &str,
        change: impl Fn(&mut Thread) -> Result<Option<Vec<Write>>>,
    ) -> Result<()> {
        for tries in 0..10 {
            let (mut thread, revision) = self.thread(asker, id).await?;
            let Some(mut writes) = change(&mut thread)? else { return Ok(()) };
            writes.push(thread.write(Some(revision))?);
            if self.records().write(writes).await? {
                return Ok(());
            }
            jobs::back_off(tries).await;
        }
        Err(jobs::Error::Contended.into())
    }

    async fn thread(&self, asker: &Asker, id: &str) -> Result<(Thread, Revision)> {
        let record = self.thread_record(id).await?;
        let thread: Thread = decode("A chat", &record.value)?;
        asker
            .sees(&thread.owner)
            .then_some((thread, record.revision))
            .ok_or(Error::NotFound("Chat"))
    }

    async fn thread_record(&self, id: &str) -> Result<Record> {
        let missing = || Error::NotFound("Chat");
        let key = is_id(id).then(|| Key::new(THREADS, id)).ok_or_else(missing)?;
        self.records().get(&key).await?.ok_or_else(missing)
    }
}
