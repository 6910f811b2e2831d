//! Reads and appends to the event logs, and caches the state of recently used reports.

use std::sync::Arc;

use jiff::Timestamp;
use moka::policy::EvictionPolicy;
use moka::sync::Cache;
use store::records::{By, Key, Record, Write};
use store::{ConflictRetry, Stores};

use super::action::Action;
use super::records::{Entry, Head, StoredAction, entry_partition, position};
use super::state::ReportState;
use crate::blobs::ReportBlobs;
use crate::concurrency::read_all;
use crate::encoding::{decode, digest, encode};
use crate::table::{Row, Table};
use crate::{Caller, Error, Result, blocking};

/// A larger action goes into a blob.
const INLINE_BYTES: usize = 64 << 10;
/// The findings and events of all cached reports together.
const CACHE_CAPACITY: u64 = 500_000;

/// An action, and other writes that are made atomically with it.
pub(crate) type Change = (Action, Vec<Write>);

#[derive(Clone)]
pub(crate) struct EventLog {
    pub heads: Table<Head>,
    pub blobs: ReportBlobs,
    cache: Cache<String, Arc<ReportState>>,
    /// Held while appending, so that one process's writers do not conflict.
    writing: Arc<tokio::sync::Mutex<()>>,
}

impl EventLog {
    pub fn new(stores: &Stores) -> Self {
        let weight = |_: &String, state: &Arc<ReportState>| {
            u32::try_from(state.findings.len() + state.events.len()).unwrap_or(u32::MAX)
        };
        let cache = Cache::builder()
            .eviction_policy(EvictionPolicy::lru())
            .max_capacity(CACHE_CAPACITY)
            .weigher(weight)
            .build();
        let (heads, blobs) =
            (Table::new(stores.records.clone()), ReportBlobs(stores.blobs.clone()));
        Self { heads, blobs, cache, writing: Arc::default() }
    }

    pub async fn head(&self, caller: &Caller, id: &str) -> Result<Head> {
        let head = self.heads.get(id).await?;
        if caller.can_see(&head.owner) { Ok(head) } else { Err(Error::NotFound("Report")) }
    }

    pub async fn state(&self, caller: &Caller, id: &str) -> Result<Arc<ReportState>> {
        self.replay_to(&self.head(caller, id).await?).await
    }

    /// One report, or all that the caller may see, newest first.
    pub async fn states(
        &self,
        caller: &Caller,
        only: Option<&str>,
    ) -> Result<Vec<Arc<ReportState>>> {
        if let Some(id) = only {
            return Ok(vec![self.state(caller, id).await?]);
        }
        let records = self.heads.all().await?;
        let load = |record: Record| async move {
            let state = match Head::read(&record) {
                Ok(head) if !caller.can_see(&head.owner) => return Ok(None),
                Ok(head) => self.replay_to(&head).await,
                Err(error) => Err(error),
            };
            match state {
                // A damaged report is listed as a placeholder. If its head is damaged the owner is
                // unknown, so every caller sees its id.
                Err(error @ Error::Damaged { .. }) => {
                    Ok(Some(Arc::new(ReportState::damaged(&record.key.sort, &error))))
                }
                state => state.map(Some),
            }
        };
        Ok(read_all(records.into_iter().rev(), load).await?.into_iter().flatten().collect())
    }

    /// Replays the log at least up to the head, starting from the cached state. Only the audit
    /// checks the digests.
    async fn replay_to(&self, head: &Head) -> Result<Arc<ReportState>> {
        let mut state = match self.cache.get(&head.id) {
            Some(state) if state.events.len() >= head.length => return Ok(state),
            Some(state) => Arc::unwrap_or_clone(state),
            None => ReportState::new(head),
        };
        let after = Some(position(state.events.len()));
        for record in
            self.heads.records.list_after(By::Key, &entry_partition(&head.id), after).await?
        {
            let entry: Entry = decode("A report's trail", &record.value)?;
            let action = match entry.action {
                StoredAction::Inline(action) => action,
                StoredAction::Blob(name) => self.blobs.load(&head.id, &name).await?,
            };
            state.apply(entry.at, &entry.actor, action)?;
        }
        if state.events.len() < head.length {
            return Err(Error::damaged("A report's trail", "an entry is missing"));
        }
        Ok(self.remember(state))
    }

    fn remember(&self, state: ReportState) -> Arc<ReportState> {
        let state = Arc::new(state);
        self.cache.insert(state.id.clone(), state.clone());
        state
    }

    /// Deletes the entries and blobs of a report whose head is gone.
    pub async fn purge(&self, id: &str) -> Result<()> {
        self.cache.invalidate(id);
        self.heads.records.delete_partition(&entry_partition(id)).await?;
        self.blobs.delete_all(id).await
    }

    pub async fn create(
        &self,
        caller: &Caller,
        head: Head,
        change: Change,
    ) -> Result<Arc<ReportState>> {
        let state = self.write(caller, &head, ReportState::new(&head), change).await?;
        state.ok_or(store::Error::Contended.into())
    }

    /// Appends the change that `decide` returns for the current state, if any. After a conflict
    /// `decide` is called again.
    pub async fn append_with(
        &self,
        caller: &Caller,
        id: &str,
        mut decide: impl FnMut(&ReportState) -> Result<Option<Change>>,
    ) -> Result<Arc<ReportState>> {
        let mut retry = ConflictRetry::default();
        loop {
            let guard = self.writing.lock().await;
            let head = self.head(caller, id).await?;
            let state = self.replay_to(&head).await?;
            let Some(change) = decide(&state)? else { return Ok(state) };
            if let Some(state) = self.write(caller, &head, (*state).clone(), change).await? {
                return Ok(state);
            }
            drop(guard);
            retry.wait().await?;
        }
    }

    pub async fn append(
        &self,
        caller: &Caller,
        id: &str,
        mut decide: impl FnMut(&ReportState) -> Result<Option<Action>>,
    ) -> Result<Arc<ReportState>> {
        self.append_with(caller, id, |state| Ok(decide(state)?.map(|it| (it, Vec::new())))).await
    }

    async fn write(
        &self,
        caller: &Caller,
        head: &Head,
        mut state: ReportState,
        (action, mut writes): Change,
    ) -> Result<Option<Arc<ReportState>>> {
        let (bytes, action) = blocking(move || (encode(&action), action)).await;
        let stored = match bytes? {
            bytes if bytes.len() > INLINE_BYTES => {
                StoredAction::Blob(self.blobs.put_by_digest(&head.id, bytes).await?)
            }
            _ => StoredAction::Inline(&action),
        };
        let (at, actor, length) = (Timestamp::now(), caller.actor.clone(), head.length + 1);
        let entry = encode(&Entry { at, actor, previous: head.digest.clone(), action: stored })?;
        let next = Head { length, digest: digest(&entry), ..head.clone() };
        writes.push(Write::put(Key::new(entry_partition(&head.id), position(length)), entry, None));
        writes.push(next.write(head.revision)?);
        // Apply before writing, so that every stored entry can be replayed.
        state.apply(at, &caller.actor, action)?;
        Ok(self.heads.records.write(writes).await?.then(|| self.remember(state)))
    }
}
