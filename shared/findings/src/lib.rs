//! The findings workspace: reports are imported, each finding is retested against source code, and
//! people record decisions. Everything can be audited, exported and queried in a chat.
//!
//! A report is stored as an append-only event log. Its current state is the replay of that log.

mod assessment_jobs;
pub mod audit;
mod blobs;

mod caller;
pub mod chat;
mod concurrency;
mod counts;
mod duplicates;
mod edits;
mod encoding;
mod enrichment;
mod error;
mod event_log;
pub mod export;
mod ids;
mod input;
mod page;
mod preconditions;
pub mod queries;
pub mod reports;
pub mod retest;
pub mod search;
mod table;
mod tasks;
mod text;
pub mod triages;
pub mod types;
mod vex;
pub mod view;

pub use caller::Caller;
pub use concurrency::blocking;
pub use edits::{DecisionInput, Edits};
pub use enrichment::Enriched;
pub use error::{Error, Result};
pub use input::FindingInput;
pub use page::PageRange;
pub use preconditions::Preconditions;
pub use tasks::runner::TaskRunner;
pub use tasks::services::{PdfText, SourceReader, TaskServices};
pub use tasks::waiting::WaitLimit;

use self::audit::Auditor;
use self::chat::Chats;
use self::event_log::EventLog;
use self::queries::Queries;
use self::reports::{Extraction, Ingest, Reports};
use self::retest::Retests;
use self::table::Table;
use self::triages::Triages;

/// The parts of the workspace. Clones share one cache of report states.
#[derive(Clone)]
pub struct Findings {
    pub ingest: Ingest,
    pub reports: Reports,
    pub queries: Queries,
    pub edits: Edits,
    pub retests: Retests,
    pub triages: Triages,
    pub chats: Chats,
    pub auditor: Auditor,
    pub tasks: TaskRunner,
}

impl Findings {
    pub fn new(jobs: jobs::Jobs) -> Self {
        let (log, records) = (EventLog::new(jobs.stores()), &jobs.stores().records);
        let queries = Queries { log: log.clone() };
        let extraction = Extraction { log: log.clone(), jobs: jobs.clone() };
        let retests = Retests { log: log.clone(), jobs: jobs.clone() };
        let triages = Triages {
            table: Table::new(records.clone()),
            blobs: log.blobs.clone(),
            jobs: jobs.clone(),
        };
        let chats = Chats {
            threads: Table::new(records.clone()),
            jobs: jobs.clone(),
            queries: queries.clone(),
        };
        Self {
            ingest: Ingest { log: log.clone(), jobs: jobs.clone() },
            reports: Reports {
                log: log.clone(),
                jobs: jobs.clone(),
                extraction: extraction.clone(),
                retests: retests.clone(),
            },
            queries,
            edits: Edits { log: log.clone() },
            retests: retests.clone(),
            triages: triages.clone(),
            chats: chats.clone(),
            auditor: Auditor { log: log.clone() },
            tasks: TaskRunner { log, jobs, extraction, retests, chats, triages },
        }
    }
}
