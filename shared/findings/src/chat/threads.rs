//! Creating, listing and deleting chats.

use jiff::Timestamp;
use jobs::Jobs;
use store::records::{By, Record, Write};

use super::record::{Chat, ChatMessage, ChatSummary, Thread, turn_partition};
use crate::encoding::decode;
use crate::ids::{created_at_of, new_id};
use crate::page::page_type;
use crate::queries::Queries;
use crate::table::Row;
use crate::table::Table;
use crate::tasks::kind::TaskKind;
use crate::{Caller, Error, PageRange, Result};

page_type!(ChatPage of ChatSummary);

/// Chats about the reports.
#[derive(Clone)]
pub struct Chats {
    pub(crate) threads: Table<Thread>,
    pub(crate) jobs: Jobs,
    pub(crate) queries: Queries,
}

impl Chats {
    pub async fn create(&self, caller: &Caller) -> Result<Chat> {
        let now = Timestamp::now();
        let summary = ChatSummary {
            id: new_id(),
            title: "New chat".into(),
            created_at: now,
            updated_at: now,
        };
        let thread = Thread { owner: caller.owner.clone(), summary, turns: 0, pending: None };
        self.threads.records.write_once(vec![thread.write(None)?]).await?;
        Ok(Chat { summary: thread.summary, messages: Vec::new(), pending: None })
    }

    /// Most recently used first.
    pub async fn list(&self, caller: &Caller, range: PageRange) -> Result<ChatPage> {
        let records = self.threads.all().await?;
        let listed = |record: &Record| match Thread::read(record) {
            Ok(thread) => caller.can_see(&thread.owner).then_some(thread.summary),
            Err(_) => {
                let (id, at) = (record.key.sort.clone(), created_at_of(&record.key.sort));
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
        Ok(ChatPage { total: all.len(), items: range.of(all).collect() })
    }

    pub async fn get(&self, caller: &Caller, id: &str) -> Result<Chat> {
        let Thread { summary, pending, turns, .. } = self.thread(caller, id).await?;
        let mut messages = Vec::new();
        // A turn written since the thread was read would duplicate the pending question.
        for record in
            self.threads.records.list_all(By::Key, &turn_partition(id)).await?.iter().take(turns)
        {
            messages.extend(decode::<[ChatMessage; 2]>("A chat", &record.value)?);
        }
        Ok(Chat { summary, messages, pending: pending.map(|it| it.question) })
    }

    pub async fn delete(&self, caller: &Caller, id: &str) -> Result<()> {
        let record = self.threads.record(id).await?;
        let pending = match Thread::read(&record) {
            Err(Error::Damaged { .. }) if caller.sees_all => None,
            thread => visible(caller, thread?)?.pending,
        };
        if let Some(pending) = pending {
            self.jobs.tasks().cancel(&TaskKind::Answer(&pending.run).task(id)).await?;
        }
        self.threads.records.delete_partition(&turn_partition(id)).await?;
        Ok(self.threads.records.write_once(vec![Write::delete(&record)]).await?)
    }

    pub(super) async fn thread(&self, caller: &Caller, id: &str) -> Result<Thread> {
        visible(caller, self.threads.get(id).await?)
    }
}

fn visible(caller: &Caller, thread: Thread) -> Result<Thread> {
    caller.can_see(&thread.owner).then_some(thread).ok_or(Error::NotFound("Chat"))
}
