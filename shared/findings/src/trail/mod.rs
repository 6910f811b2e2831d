//! How a report is stored: numbered entries, each with the digest of the one before, and a head
//! record with the digest of the last. An entry and the head change in one conditional write.

mod action;
mod changes;
mod finding;
mod state;
mod stored;

use std::collections::HashSet;
use std::sync::{Arc, PoisonError};

use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use store::records::{Key, Record, Revision, Write};

pub(crate) use self::action::{Action, Call, Conclusion};
pub(crate) use self::changes::Outdates;
pub(crate) use self::finding::{FindingState, RetestState};
pub(crate) use self::state::ReportState;
pub(crate) use self::stored::{decode, digest, encode, folder, place};
use crate::{Asker, Error, Findings, Result, blocking, is_id, new_id};

const HEADS: &str = "reports";
/// A larger action goes into a blob.
const INLINE_BYTES: usize = 64 << 10;
const MAX_WRITE_TRIES: u32 = 40;
pub(crate) const PARALLEL_READS: usize = 8;

#[derive(Serialize, Deserialize)]
pub(crate) struct Head {
    pub owner: String,
    pub length: usize,
    pub digest: String,
    #[serde(skip)]
    pub id: String,
    #[serde(skip)]
    revision: Option<Revision>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Entry<A = Action> {
    pub at: Timestamp,
    pub actor: String,
    pub previous: String,
    pub action: Kept<A>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kept<A> {
    Inline(A),
    /// By its digest.
    Blob(String),
}

/// An action, and other writes that stand or fall with it.
pub(crate) type Change = (Action, Vec<Write>);

impl Head {
    pub fn read(record: &Record) -> Result<Self> {
        let (id, revision) = (record.key.sort.clone(), Some(record.revision));
        Ok(Self { revision, id, ..decode("A report", &record.value)? })
    }

    pub fn removal(&self) -> Option<Write> {
        Some(Write::Delete { key: Key::new(HEADS, &self.id), revision: self.revision? })
    }
}

pub(crate) fn entries_of(report: &str) -> String {
    format!("trail#{report}")
}

pub(crate) fn position(number: usize) -> String {
    format!("{number:010}")
}

impl Findings {
    pub(crate) async fn head(&self, asker: &Asker, id: &str) -> Result<Head> {
        let head = Head::read(&self.head_record(id).await?)?;
        if asker.sees(&head.owner) { Ok(head) } else { Err(Error::NotFound("Report")) }
    }

    /// Whoever sees all reports may delete one whose owner is no longer known.
    pub(crate) async fn head_to_delete(&self, asker: &Asker, id: &str) -> Result<Head> {
        match self.head(asker, id).await {
            Err(Error::Damaged { .. }) if asker.sees_all => {
                let revision = Some(self.head_record(id).await?.revision);
                Ok(Head { id: id.to_owned(), revision, ..Self::new_head(asker) })
            }
            head => head,
        }
    }

    async fn head_record(&self, id: &str) -> Result<Record> {
        let missing = || Error::NotFound("Report");
        let key = is_id(id).then(|| Key::new(HEADS, id)).ok_or_else(missing)?;
        self.records().get(&key).await?.ok_or_else(missing)
    }

    /// Oldest first.
    pub(crate) async fn head_records(&self) -> Result<Vec<Record>> {
        self.partition(HEADS, None).await
    }

    pub(crate) async fn state(&self, asker: &Asker, id: &str) -> Result<Arc<ReportState>> {
        self.caught_up(&self.head(asker, id).await?).await
    }

    /// One report, or all that the asker sees, newest first.
    pub(crate) async fn states(
        &self,
        asker: &Asker,
        only: Option<&str>,
    ) -> Result<Vec<Arc<ReportState>>> {
        if let Some(id) = only {
            return Ok(vec![self.state(asker, id).await?]);
        }
        let records = self.head_records().await?;
        let ids: HashSet<&String> = records.iter().map(|record| &record.key.sort).collect();
        self.known.lock().unwrap_or_else(PoisonError::into_inner).retain(|id, _| ids.contains(id));
        let load = |record: Record| async move {
            let state = match Head::read(&record) {
                Ok(head) if !asker.sees(&head.owner) => return Ok(None),
                Ok(head) => self.caught_up(&head).await,
                Err(error) => Err(error),
            };
            match state {
                // A damaged report neither hides the others nor goes missing. With a damaged head
                // its owner is not known, so everybody is shown its id.
                Err(error @ Error::Damaged { .. }) => {
                    Ok(Some(Arc::new(ReportState::damaged(&record.key.sort, &error))))
                }
                state => state.map(Some),
            }
        };
        let loads = futures::stream::iter(records.into_iter().rev()).map(load);
        let states: Vec<_> = loads.buffered(PARALLEL_READS).try_collect().await?;
        Ok(states.into_iter().flatten().collect())
    }

    /// The ids of the reports that cannot be read.
    pub async fn damaged_reports(&self) -> Result<Vec<String>> {
        let all = self.states(&Asker::worker(), None).await?;
        Ok(all.iter().filter(|it| it.damaged).map(|it| it.id.clone()).collect())
    }

    /// At least as far as the head. Digests are left to the audit.
    async fn caught_up(&self, head: &Head) -> Result<Arc<ReportState>> {
        let known =
            self.known.lock().unwrap_or_else(PoisonError::into_inner).get(&head.id).cloned();
        let mut state = match known {
            Some(state) if state.events.len() >= head.length => return Ok(state),
            Some(state) => Arc::unwrap_or_clone(state),
            None => ReportState::new(head),
        };
        let after = Some(position(state.events.len()));
        for record in self.partition(&entries_of(&head.id), after).await? {
            let entry: Entry = decode("A report's trail", &record.value)?;
            let action = match entry.action {
                Kept::Inline(action) => action,
                Kept::Blob(name) => self.kept(&head.id, &name).await?,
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
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        known.insert(state.id.clone(), state.clone());
        state
    }

    pub(crate) fn forget(&self, id: &str) {
        self.known.lock().unwrap_or_else(PoisonError::into_inner).remove(id);
    }

    /// The head of a report that does not exist yet.
    pub(crate) fn new_head(asker: &Asker) -> Head {
        let owner = asker.owner.clone();
        Head { owner, length: 0, digest: String::new(), id: new_id(), revision: None }
    }

    pub(crate) async fn begin(
        &self,
        asker: &Asker,
        head: Head,
        change: Change,
    ) -> Result<Arc<ReportState>> {
        let state = self.write(asker, &head, ReportState::new(&head), change).await?;
        state.ok_or(jobs::Error::Contended.into())
    }

    /// Appends what `decide` makes of the report as it is, if anything. It is asked again whenever
    /// another writer came first.
    pub(crate) async fn append_with(
        &self,
        asker: &Asker,
        id: &str,
        mut decide: impl FnMut(&ReportState) -> Result<Option<Change>>,
    ) -> Result<Arc<ReportState>> {
        for tries in 0..MAX_WRITE_TRIES {
            let turn = self.writing.lock().await;
            let head = self.head(asker, id).await?;
            let state = self.caught_up(&head).await?;
            let Some(change) = decide(&state)? else { return Ok(state) };
            if let Some(state) = self.write(asker, &head, (*state).clone(), change).await? {
                return Ok(state);
            }
            drop(turn);
            jobs::back_off(tries).await;
        }
        Err(jobs::Error::Contended.into())
    }

    pub(crate) async fn append(
        &self,
        asker: &Asker,
        id: &str,
        mut decide: impl FnMut(&ReportState) -> Result<Option<Action>>,
    ) -> Result<Arc<ReportState>> {
        self.append_with(asker, id, |state| Ok(decide(state)?.map(|it| (it, Vec::new())))).await
    }

    async fn write(
        &self,
        asker: &Asker,
        head: &Head,
        mut state: ReportState,
        (action, mut writes): Change,
    ) -> Result<Option<Arc<ReportState>>> {
        let (bytes, action) = blocking(move || (encode(&action), action)).await;
        let kept = match bytes? {
            bytes if bytes.len() > INLINE_BYTES => Kept::Blob(self.keep(&head.id, bytes).await?),
            _ => Kept::Inline(&action),
        };
        let (at, actor, length) = (Timestamp::now(), asker.actor.clone(), head.length + 1);
        let entry = encode(&Entry { at, actor, previous: head.digest.clone(), action: kept })?;
        let (owner, id) = (head.owner.clone(), head.id.clone());
        let next = encode(&Head { owner, length, digest: digest(&entry), id, revision: None })?;
        let put =
            |key, value, replacing| Write::Put { record: Record::new(key, None, value), replacing };
        writes.push(put(Key::new(entries_of(&head.id), position(length)), entry, None));
        writes.push(put(Key::new(HEADS, &head.id), next, head.revision));
        // First, so that no entry is stored that cannot be replayed.
        state.apply(at, &asker.actor, action)?;
        Ok(self.records().write(writes).await?.then(|| self.remember(state)))
    }
}
