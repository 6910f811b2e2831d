//! The kinds of background task, their stored names, and how soon a next step runs.

use std::time::Duration;

use jiff::Timestamp;
use jobs::{BackgroundTask, Next};

pub(crate) const CONTINUE: Next = Next::After(Duration::ZERO);
pub(crate) const WAIT_FOR_MODEL: Next = Next::After(Duration::from_secs(1));
pub(crate) const JOBS_PER_STEP: usize = 200;
const MIN_POLL_DELAY: Duration = Duration::from_millis(100);
const MAX_POLL_DELAY: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
pub(crate) enum TaskKind<'a> {
    Extract,
    /// Holds the run's id.
    Assess(&'a str),
    Session(&'a str),
    /// Holds the finding's index and the run's id.
    Goal(usize, &'a str),
    /// The task's subject is a chat, not a report.
    Answer(&'a str),
    /// The task's subject is a triage, not a report.
    Triage(&'a str),
    Purge,
}

impl<'a> TaskKind<'a> {
    pub fn task(&self, report: &str) -> BackgroundTask {
        let name = match self {
            Self::Extract => format!("extract/{report}"),
            Self::Assess(run) => format!("assess/{report}/{run}"),
            Self::Session(run) => format!("session/{report}/{run}"),
            Self::Goal(finding, run) => format!("goal/{report}/{finding}/{run}"),
            Self::Answer(run) => format!("answer/{report}/{run}"),
            Self::Triage(run) => format!("triage/{report}/{run}"),
            Self::Purge => format!("purge/{report}"),
        };
        BackgroundTask { name }
    }

    /// Parses a task's name into its kind and the id of its report, chat or triage.
    pub fn of(task: &'a BackgroundTask) -> Option<(Self, &'a str)> {
        Some(match task.name.split('/').collect::<Vec<_>>()[..] {
            ["extract", report] => (Self::Extract, report),
            ["assess", report, run] => (Self::Assess(run), report),
            ["session", report, run] => (Self::Session(run), report),
            ["goal", report, finding, run] => (Self::Goal(finding.parse().ok()?, run), report),
            ["answer", chat, run] => (Self::Answer(run), chat),
            ["triage", triage, run] => (Self::Triage(run), triage),
            ["purge", report] => (Self::Purge, report),
            _ => return None,
        })
    }
}

/// The polling delay grows with the age of the work.
pub(crate) fn poll_again(started: Timestamp) -> Next {
    let age = Timestamp::now().duration_since(started).unsigned_abs();
    Next::After((age / 10).clamp(MIN_POLL_DELAY, MAX_POLL_DELAY))
}
