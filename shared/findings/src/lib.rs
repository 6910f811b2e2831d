//! The findings workspace: reports come in, each finding is retested against source code, people
//! decide, and all of it can be audited, exported and asked about.
//!
//! A report is its trail: a chain of actions that only grows. What a report or a finding is now is
//! worked out from that chain, and kept in memory.

pub mod audit;
pub mod chat;
pub mod content;
mod edits;
mod errands;
mod error;
pub mod export;
pub mod import;
pub mod listing;
mod preconditions;
pub mod reports;
pub mod retest;
mod trail;
pub mod triages;
mod vex;
pub mod view;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use jobs::Jobs;
use store::Records;
use store::records::{By, Query, Record};

pub use edits::DecisionInput;
pub use errands::{Code, Document, Patience, Workshop};
pub use error::{Error, Result};
pub use preconditions::Preconditions;
pub use reports::ReportFormat;

/// All operations on the workspace. Cheap to clone; clones share what is kept in memory.
#[derive(Clone)]
pub struct Findings {
    jobs: Jobs,
    known: Arc<Mutex<HashMap<String, Arc<trail::ReportState>>>>,
    /// Spares this process's writers from racing each other for a trail's end.
    writing: Arc<tokio::sync::Mutex<()>>,
}

/// On whose behalf something is read or done.
#[derive(Clone, Debug)]
pub struct Asker {
    pub owner: String,
    /// Whether other owners' reports are seen too.
    pub sees_all: bool,
    /// The name that the trail records.
    pub actor: String,
}

impl Findings {
    pub fn new(jobs: Jobs) -> Self {
        Self { jobs, known: Arc::default(), writing: Arc::default() }
    }

    fn records(&self) -> &dyn Records {
        &*self.jobs.stores().records
    }

    /// A partition's records past `after`.
    async fn partition(&self, name: &str, after: Option<String>) -> Result<Vec<Record>> {
        let (mut query, mut all) = (Query { after, ..Query::new(By::Key, name, 1000) }, Vec::new());
        loop {
            let page = self.records().list(&query).await?;
            all.extend(page.records);
            query.after = page.next;
            if query.after.is_none() {
                return Ok(all);
            }
        }
    }

    async fn delete_partition(&self, name: &str) -> Result<()> {
        let delete = |it: &Record| store::records::Write::Delete {
            key: it.key.clone(),
            revision: it.revision,
        };
        for some in self.partition(name, None).await?.chunks(10) {
            if !self.records().write(some.iter().map(delete).collect()).await? {
                return Err(jobs::Error::Contended.into());
            }
        }
        Ok(())
    }
}

impl Asker {
    /// The product itself, or the model that it asks.
    fn machine(actor: &str) -> Self {
        Self { owner: String::new(), sees_all: true, actor: actor.to_owned() }
    }

    fn worker() -> Self {
        Self::machine("agentyzer")
    }

    fn sees(&self, owner: &str) -> bool {
        self.sees_all || self.owner == owner
    }
}

/// The model in force.
pub async fn model(models: &llm::Models) -> Result<llm::Model> {
    match models.model(None).await {
        Ok(model) => model.ok_or(Error::NoModel),
        Err(llm::SwitchError::Store(error)) => Err(error.into()),
        Err(error) => Err(Error::conflict(error)),
    }
}

/// Sorts by age, and cannot be guessed.
fn new_id() -> String {
    let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
    format!("{:011x}{:013x}", jiff::Timestamp::now().as_millisecond(), (high ^ low) >> 12)
}

/// Of an id from [`new_id`].
fn made_at(id: &str) -> jiff::Timestamp {
    let milliseconds = id.get(..11).and_then(|it| i64::from_str_radix(it, 16).ok());
    milliseconds.and_then(|it| jiff::Timestamp::from_millisecond(it).ok()).unwrap_or_default()
}

fn is_id(text: &str) -> bool {
    text.len() == 24 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Work that would hold up other requests. A panic goes on in the caller.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(|error| error.try_into_panic()) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down.
        Err(Err(_)) => std::future::pending().await,
    }
}
