//! The job record.

use std::collections::BTreeMap;

use domain::Verdict;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use store::records::Revision;

use crate::batch::Member;
use crate::input::StoredInput;
use crate::log::{self, Level, LogEntry};
use crate::outputs::StoredOutput;
use crate::{JobId, Stage};

#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub id: JobId,
    pub owner: String,
    pub status: Status,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub finished_at: Option<Timestamp>,
    pub failure: Option<Failure>,
    pub last_completed: Option<Stage>,
    pub logs: Vec<LogEntry>,
    pub(crate) input: StoredInput,
    pub(crate) stages: BTreeMap<Stage, StageState>,
    pub(crate) short_cut: bool,
    /// The name of the result's blob.
    pub(crate) result: Option<String>,
    pub verdict: Option<Verdict>,
    pub(crate) batch: Option<Member>,
    /// Of the record that this was read from.
    #[serde(skip)]
    pub(crate) revision: Option<Revision>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Pending,
    Running,
    Completed,
    Failed,
    Cancelled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StageStatus {
    Running,
    Completed,
    Failed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub stage: Stage,
    pub kind: FailureKind,
    pub message: String,
}

impl Failure {
    pub fn new(stage: Stage, kind: FailureKind, cause: &str) -> Self {
        Self { stage, kind, message: log::one_line(&format!("{} failed: {cause}", stage.title())) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    /// A panic, a crash or an error in a stage.
    Internal,
    Storage,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct StageState {
    pub attempts: u32,
    /// Handed back between two steps of its work, which is not worth a line in the log.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub paused: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lease: Option<Lease>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<StoredOutput>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Lease {
    pub token: String,
    pub until: Timestamp,
}

impl Status {
    pub fn is_finished(self) -> bool {
        !matches!(self, Self::Pending | Self::Running)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Running => "running",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        }
    }
}

impl Job {
    pub(crate) fn new(id: JobId, owner: &str, input: StoredInput) -> Self {
        let now = Timestamp::now();
        let mut job = Self {
            id,
            owner: owner.to_owned(),
            status: Status::Pending,
            created_at: now,
            updated_at: now,
            finished_at: None,
            failure: None,
            last_completed: None,
            logs: Vec::new(),
            input,
            stages: BTreeMap::new(),
            short_cut: false,
            result: None,
            verdict: None,
            batch: None,
            revision: None,
        };
        job.log(Level::Info, "Job accepted");
        job
    }

    /// The stages that this job runs, as far as is known yet.
    pub fn plan(&self) -> &'static [Stage] {
        if self.short_cut { &Stage::SHORT_CUT } else { &Stage::ALL }
    }

    /// None for a stage that is waiting, or was stopped.
    pub fn stage_status(&self, stage: Stage) -> Option<StageStatus> {
        if self.is_done(stage) {
            Some(StageStatus::Completed)
        } else if self.failure.as_ref().is_some_and(|failure| failure.stage == stage) {
            Some(StageStatus::Failed)
        } else {
            self.lease(stage).map(|_| StageStatus::Running)
        }
    }

    pub fn completed_stages(&self) -> usize {
        self.plan().iter().filter(|&&stage| self.is_done(stage)).count()
    }

    pub(crate) fn is_done(&self, stage: Stage) -> bool {
        self.stages.get(&stage).is_some_and(|state| state.output.is_some())
    }

    pub(crate) fn lease(&self, stage: Stage) -> Option<&Lease> {
        self.stages.get(&stage)?.lease.as_ref()
    }

    pub(crate) fn state(&mut self, stage: Stage) -> &mut StageState {
        self.stages.entry(stage).or_default()
    }

    /// The stages whose inputs are there and that no live worker holds.
    pub(crate) fn claimable(&self) -> Vec<Stage> {
        let now = Timestamp::now();
        let open = |stage: &Stage| {
            !self.status.is_finished()
                && !self.is_done(*stage)
                && stage.needs(self.short_cut).iter().all(|&need| self.is_done(need))
                && self.lease(*stage).is_none_or(|lease| lease.until <= now)
        };
        self.plan().iter().copied().filter(open).collect()
    }

    pub(crate) fn log(&mut self, level: Level, message: &str) {
        let message = log::one_line(message);
        if message.trim().is_empty() {
            return;
        }
        if self.logs.len() >= log::MAX_ENTRIES {
            self.logs.remove(0);
        }
        self.logs.push(LogEntry { timestamp: Timestamp::now(), level, message, beat: None });
    }

    /// Ends the job. With its leases gone, no worker can commit to it.
    pub(crate) fn finish(&mut self, status: Status) {
        self.status = status;
        self.finished_at = Some(Timestamp::now());
        self.stages.values_mut().for_each(|state| state.lease = None);
    }

    pub(crate) fn fail(&mut self, stage: Stage, kind: FailureKind, cause: &str) {
        let failure = Failure::new(stage, kind, cause);
        self.log(Level::Error, &failure.message);
        self.failure = Some(failure);
        self.finish(Status::Failed);
    }
}
