//! Polls a job to its end, showing its progress on standard error.

use std::time::Duration;

use anyhow::{Result, bail};
use api::{JobState, JobStatus};
use indicatif::ProgressBar;

use super::print::cell;
use super::server::{JobId, Server, Unavailable, typed};

/// Most jobs are quick, so the pause starts short and doubles.
const FIRST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// Enough to outlast a restart of the server, after which the job goes on.
pub const MAX_FAILED_POLLS: u32 = 15;

pub async fn until_completed(server: &Server, id: &JobId) -> Result<()> {
    eprintln!("Submitted job {id}.");
    let spinner = ProgressBar::new_spinner();
    spinner.enable_steady_tick(Duration::from_millis(100));
    let outcome = poll(server, id, &spinner).await;
    spinner.finish_and_clear();
    outcome
}

async fn poll(server: &Server, id: &JobId, spinner: &ProgressBar) -> Result<()> {
    let (mut pause, mut failures) = (FIRST_PAUSE, 0);
    loop {
        match server.job(id).await {
            Ok(job) => {
                let job: JobState = typed(&job)?;
                match job.outline.status {
                    JobStatus::Completed => return Ok(()),
                    JobStatus::Pending | JobStatus::Running => show(spinner, &job),
                    JobStatus::Cancelled => {
                        bail!("job {id} was cancelled; submit it again for a result")
                    }
                    JobStatus::Failed => bail!("job {id} failed: {}", cell(&job.outline.error)),
                }
                failures = 0;
            }
            Err(error) if !error.is::<Unavailable>() => return Err(error),
            Err(error) if failures == MAX_FAILED_POLLS => {
                bail!("{error}. The job may still finish: try `agentyzer result {id}` later")
            }
            Err(_) => failures += 1,
        }
        tokio::time::sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

/// Off a terminal, each change is a line of its own.
fn show(spinner: &ProgressBar, JobState { outline, progress, .. }: &JobState) {
    let doing = progress.current_title.as_ref().map_or_else(|| cell(&outline.status), cell);
    let message = format!("{:3}% {doing}", progress.percent);
    if spinner.is_hidden() && spinner.message() != message {
        eprintln!("{message}");
    }
    spinner.set_message(message);
}
