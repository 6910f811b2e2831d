//! A job as its caller sees it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jobs::{Failure, FailureKind, Job, Level, RequestFields, Stage, StageStatus, Status};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::model::{ModelBackend, ModelFields};
use super::service::About;

const PROGRESS_LOGS: usize = 50;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Submitted {
    pub job_id: String,
    status: JobStatus,
    poll_url: String,
    #[serde(flatten)]
    about: About,
}

#[derive(Serialize, ToSchema)]
pub struct StillRunning {
    detail: String,
    job_id: String,
    poll_url: String,
}

#[derive(Serialize, ToSchema)]
pub struct JobDetails {
    #[serde(flatten)]
    pub job: JobState,
    #[serde(flatten)]
    pub about: About,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct JobList {
    pub jobs: Vec<ListedJob>,
    /// Pass it as `cursor` for older finished jobs.
    pub next_cursor: Option<String>,
    #[serde(flatten)]
    pub about: About,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ListedJob {
    #[serde(flatten)]
    pub job: JobState,
    /// Set when `request` has only its short fields, to keep the list small.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub request_abridged: bool,
    /// Set for a completed job.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<report::dtvp::Verdict>,
    #[serde(flatten)]
    pub model: ModelFields,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct JobState {
    #[serde(flatten)]
    pub outline: Outline,
    /// The submitted fields, untouched, without the secret ones.
    #[schema(value_type = Object)]
    pub request: RequestFields,
    pub progress: Progress,
    logs: Vec<LogEntry>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Outline {
    pub job_id: String,
    pub status: JobStatus,
    #[schema(format = DateTime)]
    pub created_at: String,
    #[schema(format = DateTime)]
    finished_at: Option<String>,
    /// Set when the job failed or was cancelled.
    pub error: Option<String>,
    error_details: Option<ErrorDetails>,
}

#[derive(PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum JobStatus {
    Pending,
    Running,
    Completed,
    Failed,
    Cancelled,
}

#[derive(Serialize, Deserialize, ToSchema)]
struct ErrorDetails {
    /// `pipeline_internal_error` or `job_storage_unavailable`.
    code: String,
    retryable: bool,
    message: String,
    diagnostics: FailurePlace,
}

#[derive(Serialize, Deserialize, ToSchema)]
struct FailurePlace {
    stage: String,
    failure_category: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Progress {
    completed_steps: usize,
    total_steps: usize,
    /// 100 only once the job has completed.
    pub percent: usize,
    current_step: Option<String>,
    pub current_title: Option<String>,
    current_agent: Option<String>,
    current_activity: Option<String>,
    last_completed_step: Option<String>,
    #[schema(format = DateTime)]
    last_updated_at: String,
    active_agents: Vec<ActiveAgent>,
    /// Each started step, as `running`, `completed` or `failed`.
    #[schema(value_type = BTreeMap<String, String>)]
    step_statuses: BTreeMap<Stage, StageStatus>,
    logs: Vec<LogEntry>,
}

#[derive(Serialize, Deserialize, ToSchema)]
struct ActiveAgent {
    step: String,
    title: String,
    agent: String,
    activity: String,
    status: String,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
struct LogEntry {
    #[schema(format = DateTime)]
    timestamp: String,
    /// `info`, `warning` or `error`.
    #[schema(value_type = String)]
    level: Level,
    message: String,
}

#[derive(Serialize, ToSchema)]
pub struct Diagnostics {
    job: DiagnosedJob,
    current_runtime: Runtime,
}

#[derive(Serialize, ToSchema)]
struct DiagnosedJob {
    #[serde(flatten)]
    outline: Outline,
    current_step: Option<&'static str>,
}

#[derive(Serialize, ToSchema)]
struct Runtime {
    llm: RuntimeModel,
}

#[derive(Serialize, ToSchema)]
struct RuntimeModel {
    #[serde(flatten)]
    backend: ModelBackend,
    startup_healthy: Option<bool>,
}

impl Submitted {
    pub fn new(job: &Job, mut about: About) -> Self {
        about.model = about.model.asked_by(job);
        Self { job_id: job.id.to_string(), status: job.status.into(), poll_url: path(job), about }
    }
}

impl StillRunning {
    pub fn new(job: &Job) -> Self {
        let poll_url = path(job);
        let detail = format!("The job outlasted the wait and goes on; poll {poll_url}");
        Self { detail, job_id: job.id.to_string(), poll_url }
    }
}

fn path(job: &Job) -> String {
    format!("/jobs/{}", job.id)
}

impl JobState {
    pub fn new(job: &Job, request: RequestFields) -> Self {
        let logs: Vec<LogEntry> = (job.logs.iter())
            .map(|entry| LogEntry {
                timestamp: stamp(entry.timestamp),
                level: entry.level,
                message: entry.message.clone(),
            })
            .collect();
        Self { outline: Outline::new(job), request, progress: Progress::new(job, &logs), logs }
    }
}

impl Outline {
    fn new(job: &Job) -> Self {
        let failure = job.failure.as_ref();
        let cancelled = (job.status == Status::Cancelled).then(|| "The job was cancelled".into());
        Self {
            job_id: job.id.to_string(),
            status: job.status.into(),
            created_at: stamp(job.created_at),
            finished_at: job.finished_at.map(stamp),
            error: failure.map(Failure::to_string).or(cancelled),
            error_details: failure.map(|failure| ErrorDetails {
                code: match failure.kind {
                    FailureKind::Internal => "pipeline_internal_error",
                    FailureKind::Storage => "job_storage_unavailable",
                }
                .into(),
                retryable: failure.kind == FailureKind::Storage,
                message: failure.to_string(),
                diagnostics: FailurePlace {
                    stage: failure.stage.name().into(),
                    failure_category: "internal".into(),
                },
            }),
        }
    }
}

impl Progress {
    fn new(job: &Job, logs: &[LogEntry]) -> Self {
        let (completed_steps, total_steps) = (job.completed_stages(), job.plan().len());
        let current = current_stage(job);
        Self {
            completed_steps,
            total_steps,
            percent: 100 * completed_steps / total_steps,
            current_step: current.map(|stage| stage.name().into()),
            current_title: current.map(|stage| stage.title().into()),
            current_agent: current.map(|stage| stage.agent().into()),
            current_activity: running(job).next().map(|stage| job.activity(stage).into()),
            last_completed_step: job.last_completed.map(|stage| stage.name().into()),
            last_updated_at: stamp(job.updated_at),
            active_agents: running(job)
                .map(|stage| ActiveAgent {
                    step: stage.name().into(),
                    title: stage.title().into(),
                    agent: stage.agent().into(),
                    activity: job.activity(stage).into(),
                    status: "running".into(),
                })
                .collect(),
            step_statuses: (job.plan().iter())
                .filter_map(|&stage| Some((stage, job.stage_status(stage)?)))
                .collect(),
            logs: logs[logs.len().saturating_sub(PROGRESS_LOGS)..].to_vec(),
        }
    }
}

impl Diagnostics {
    pub fn new(job: &Job, backend: ModelBackend) -> Self {
        let current_step = current_stage(job).map(Stage::name);
        let llm = RuntimeModel { startup_healthy: backend.healthy, backend };
        Self {
            job: DiagnosedJob { outline: Outline::new(job), current_step },
            current_runtime: Runtime { llm },
        }
    }
}

impl From<Status> for JobStatus {
    fn from(status: Status) -> Self {
        match status {
            Status::Pending => Self::Pending,
            Status::Running => Self::Running,
            Status::Completed => Self::Completed,
            Status::Failed => Self::Failed,
            Status::Cancelled => Self::Cancelled,
        }
    }
}

fn running(job: &Job) -> impl Iterator<Item = Stage> {
    Stage::ALL.into_iter().filter(|&stage| job.stage_status(stage) == Some(StageStatus::Running))
}

/// The stage that is running, or at which the job ended.
fn current_stage(job: &Job) -> Option<Stage> {
    running(job).next().or(job.failure.as_ref().map(|failure| failure.stage)).or(job.last_completed)
}

/// RFC 3339 with microseconds, the most that Python's `datetime` holds.
pub fn stamp(moment: Timestamp) -> String {
    format!("{moment:.6}")
}
