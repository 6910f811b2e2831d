//! The job record.

use std::collections::BTreeMap;

use domain::Verdict;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use store::records::Revision;

use crate::input::StoredInput;
use crate::log::{self, Level, LogEntry};
use crate::outputs::StoredOutput;
use crate::{JobId, RequestFields, Stage};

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
    pub(crate) batch: Option<BatchMember>,
    /// The revision of the record that the job was read from.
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
    /// The stage was paused, so its next start is not logged.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub paused: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lease: Option<LeaseState>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<StoredOutput>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct LeaseState {
    pub token: String,
    pub until: Timestamp,
}

/// Identifies the batch entry that a job runs.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct BatchMember {
    pub nonce: String,
    pub index: usize,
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

    /// The size of the input if it is in a blob, and otherwise 0.
    pub fn bytes_outside_record(&self) -> usize {
        match self.input {
            StoredInput::Inline(_) => 0,
            StoredInput::Blob { bytes, .. } => bytes,
        }
    }

    /// The whole request if it is in the record, and otherwise only its short fields.
    pub fn brief_request(&self) -> &RequestFields {
        match &self.input {
            StoredInput::Inline(input) => &input.request,
            StoredInput::Blob { brief, .. } => brief,
        }
    }

    /// What a running stage is doing.
    pub fn activity(&self, stage: Stage) -> &str {
        let heartbeat = self.logs.iter().find(|entry| entry.heartbeat == Some(stage));
        heartbeat.map_or(stage.activity(), |entry| &entry.message)
    }

    pub fn completed_stages(&self) -> usize {
        self.plan().iter().filter(|&&stage| self.is_done(stage)).count()
    }

    pub(crate) fn is_done(&self, stage: Stage) -> bool {
        self.stages.get(&stage).is_some_and(|state| state.output.is_some())
    }

    pub(crate) fn lease(&self, stage: Stage) -> Option<&LeaseState> {
        self.stages.get(&stage)?.lease.as_ref()
    }

    pub(crate) fn state(&mut self, stage: Stage) -> &mut StageState {
        self.stages.entry(stage).or_default()
    }

    /// The stages whose inputs are complete and that have no unexpired lease.
    pub(crate) fn ready_stages(&self) -> Vec<Stage> {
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
        self.logs.push(LogEntry { timestamp: Timestamp::now(), level, message, heartbeat: None });
    }

    /// Ends the job and revokes its leases, so that no worker can commit.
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
