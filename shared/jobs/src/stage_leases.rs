//! A worker's operations on a job: lease a stage, then commit, fail, pause or release it.
//!
//! A worker acknowledges its message only after these calls return. If the worker dies, the message
//! is redelivered and [`StageLeases::acquire`] leases any ready stage. That also recovers from a
//! crash between a commit and its follow-up message.

use std::sync::Arc;
use std::time::Duration;

use domain::Verdict;
use jiff::Timestamp;
use store::lease::{expiry, needs_renewal};

use crate::id::random_hex;
use crate::job::LeaseState;
use crate::job_store::Edit;
use crate::outputs::{INLINE_BYTES, StoredOutput};
use crate::{Error, FailureKind, Job, Jobs, Level, LogLine, Result, Stage, StageRequest, Status};

/// The right to commit one stage, until another worker takes over the lease.
#[derive(Clone)]
pub struct StageLease {
    pub job: Job,
    pub stage: Stage,
    token: String,
}

/// What a stage commits.
#[derive(Clone, Debug)]
pub struct StageOutput {
    pub json: Arc<str>,
    /// From `filter_advisory`: go straight to the verdict.
    pub short_cut: bool,
    pub logs: Vec<LogLine>,
    /// From `aggregate_verdict`: the rendered result.
    pub result: Option<Vec<u8>>,
    /// From `aggregate_verdict`, for the report of the job's batch.
    pub verdict: Option<Verdict>,
}

pub enum Committed {
    /// The output was stored, and the same write leased this next stage.
    Next(Box<StageLease>),
    /// The output was stored.
    Done(Box<Job>),
    /// The job was cancelled or the lease taken over, so the output was dropped.
    Lost,
}

impl StageOutput {
    pub fn new(output: &impl serde::Serialize) -> serde_json::Result<Self> {
        let json = serde_json::to_string(output)?.into();
        Ok(Self { json, short_cut: false, logs: Vec::new(), result: None, verdict: None })
    }
}

impl StageLease {
    pub(crate) fn holds(&self, job: &Job) -> bool {
        job.lease(self.stage).is_some_and(|lease| lease.token == self.token)
    }
}

/// The operations of a worker on the stages of jobs.
#[derive(Clone, Copy)]
pub struct StageLeases<'a> {
    jobs: &'a Jobs,
}

impl Jobs {
    pub fn leases(&self) -> StageLeases<'_> {
        StageLeases { jobs: self }
    }
}

impl StageLeases<'_> {
    /// Leases a ready stage. None if there is none; a replacement message is sent if one is needed.
    pub async fn acquire(self, request: &StageRequest) -> Result<Option<StageLease>> {
        let Some(job) = self.jobs.get(&request.job).await? else { return Ok(None) };
        let token = random_hex();
        let change = |job: &mut Job| {
            let open = job.ready_stages();
            match open.iter().find(|&&stage| stage == request.stage).or(open.first()) {
                Some(&stage) => Edit::Save(self.grant(job, stage, &token)),
                None => Edit::Keep(None),
            }
        };
        match self.jobs.update(job, change).await {
            Ok(Some((job, Some(stage)))) => {
                if stage != request.stage && job.batch.is_none() {
                    self.jobs.sender.send_now(&job.id, job.ready_stages()).await?;
                }
                Ok(Some(StageLease { job, stage, token }))
            }
            Ok(Some((job, None))) if !job.status.is_finished() => {
                // A lease's holder may have died, so check again when the first lease expires.
                let first_end = Stage::ALL.iter().filter_map(|&s| Some(job.lease(s)?.until)).min();
                let left = first_end.map(|until| until.duration_since(Timestamp::now()));
                let delay = left.and_then(|left| left.try_into().ok()).unwrap_or_default();
                self.jobs.sender.send(&job.id, request.stage, delay).await.map(|()| None)
            }
            Ok(_) | Err(Error::Full(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Leases the stage, or fails the job if too many workers have died on it.
    fn grant(self, job: &mut Job, stage: Stage, token: &str) -> Option<Stage> {
        let attempts = job.state(stage).attempts;
        if attempts >= self.jobs.policy.max_attempts {
            let cause = format!(
                "its worker stopped without an answer in the last of {attempts} attempts; \
                 look in the server's log for a crash or a lack of memory"
            );
            job.fail(stage, FailureKind::Internal, &cause);
            return None;
        }
        let verb = if job.lease(stage).is_some() { "resumed" } else { "started" };
        if !std::mem::take(&mut job.state(stage).paused) {
            job.log(Level::Info, &format!("{} {verb}", stage.title()));
        }
        job.status = Status::Running;
        let state = job.state(stage);
        state.attempts += 1;
        state.lease =
            Some(LeaseState { token: token.to_owned(), until: expiry(self.jobs.policy.lease) });
        Some(stage)
    }

    /// Extends the lease once a third of it has passed. False if the lease is lost.
    pub async fn renew(self, held: &StageLease) -> Result<bool> {
        let Some(job) = self.jobs.get(&held.job.id).await? else { return Ok(false) };
        let change = |job: &mut Job| {
            let duration = self.jobs.policy.lease;
            match &mut job.state(held.stage).lease {
                Some(lease) if lease.token == held.token => {
                    if !needs_renewal(lease.until, duration) {
                        return Edit::Keep(true);
                    }
                    lease.until = expiry(duration);
                    Edit::Save(true)
                }
                _ => Edit::Keep(false),
            }
        };
        Ok(self.jobs.update(job, change).await?.is_some_and(|(_, held)| held))
    }

    /// Stores the output, leases a ready stage if `continue_here` is set, and sends a message for
    /// each other stage that became ready.
    pub async fn commit(
        self,
        held: StageLease,
        output: StageOutput,
        continue_here: bool,
    ) -> Result<Committed> {
        let StageLease { stage, token, .. } = &held;
        let id = &held.job.id;
        let mut blobs = Vec::new();
        let mut put = async |kind: &str, bytes: Vec<u8>| {
            let name = format!("{kind}.{token}.json");
            let key = id.blob(&name)?;
            self.jobs.stores.blobs.put(&key, bytes).await?;
            blobs.push(key);
            Ok::<_, Error>(name)
        };
        let stored = if output.json.len() <= INLINE_BYTES {
            StoredOutput::Inline(output.json)
        } else {
            StoredOutput::Blob(put(stage.name(), output.json.as_bytes().to_vec()).await?)
        };
        let result = match output.result {
            Some(bytes) => Some(put("result", bytes).await?),
            None => None,
        };

        let change = |job: &mut Job| {
            if !held.holds(job) {
                // The commit may have succeeded although it was reported as a conflict: its reply
                // was lost, and another write followed.
                let stands = job.state(*stage).output.as_ref() == Some(&stored)
                    && (*stage != Stage::AggregateVerdict || job.result == result);
                let is_ours = |&next: &Stage| job.lease(next).is_some_and(|it| it.token == *token);
                return Edit::Keep(stands.then(|| Stage::ALL.into_iter().find(is_ours)));
            }
            output.logs.iter().for_each(|line| job.log(line.level, &line.message));
            job.short_cut |= output.short_cut && *stage == Stage::FilterAdvisory;
            job.verdict = output.verdict;
            job.complete(*stage, stored.clone(), result.clone());
            // Prefer the same branch, since the other branch has its own message.
            let open = job.ready_stages();
            let next = open.iter().find(|next| next.follows(*stage)).or(open.first());
            Edit::Save(Some(
                next.filter(|_| continue_here).and_then(|&s| self.grant(job, s, token)),
            ))
        };
        let Some((job, Some(next))) = self.jobs.update(held.job.clone(), change).await? else {
            for key in &blobs {
                self.jobs.stores.blobs.delete(key).await?;
            }
            return Ok(Committed::Lost);
        };
        let mut opened = job.ready_stages();
        match job.batch {
            None => opened.retain(|other| other.follows(*stage)),
            // A batch already keeps all workers busy, so its jobs run their branches in sequence.
            Some(_) => opened.truncate(usize::from(next.is_none())),
        }
        self.jobs.sender.send_now(id, opened).await?;
        Ok(match next {
            Some(stage) => Committed::Next(Box::new(StageLease { job, stage, token: held.token })),
            None => Committed::Done(Box::new(job)),
        })
    }

    /// Records a failed attempt. The stage is retried if it is `retryable` and has attempts left;
    /// otherwise the job fails.
    pub async fn fail(
        self,
        held: StageLease,
        kind: FailureKind,
        cause: &str,
        retryable: bool,
    ) -> Result<()> {
        let stage = held.stage;
        self.requeue(held, self.jobs.policy.retry_delay, |job| {
            if retryable && job.state(stage).attempts < self.jobs.policy.max_attempts {
                let title = stage.title();
                job.log(Level::Warning, &format!("{title} will be tried again: {cause}"));
            } else {
                job.fail(stage, kind, cause);
            }
        })
        .await
    }

    /// Gives up the lease so that another worker runs the stage. The attempt is not counted.
    pub async fn release(self, held: StageLease) -> Result<()> {
        let stage = held.stage;
        self.requeue(held, Duration::ZERO, |job| job.state(stage).attempts -= 1).await
    }

    /// Requeues the stage after `delay`, without counting the attempt. A stage may pause more often
    /// than the hop limit allows, so this starts a new chain of messages.
    pub async fn pause(self, held: StageLease, delay: Duration) -> Result<()> {
        let stage = held.stage;
        let mark = |job: &mut Job| {
            job.state(stage).attempts -= 1;
            job.state(stage).paused = true;
        };
        let jobs = Jobs { sender: self.jobs.sender.reset_hops(), ..self.jobs.clone() };
        jobs.leases().requeue(held, delay, mark).await
    }

    async fn requeue(
        self,
        held: StageLease,
        delay: Duration,
        mark: impl Fn(&mut Job),
    ) -> Result<()> {
        let change = |job: &mut Job| {
            if !held.holds(job) {
                return Edit::Keep(false);
            }
            job.state(held.stage).lease = None;
            mark(job);
            Edit::Save(!job.status.is_finished())
        };
        match self.jobs.update(held.job.clone(), change).await? {
            Some((job, true)) => self.jobs.sender.send(&job.id, held.stage, delay).await,
            _ => Ok(()),
        }
    }

    /// Fails the job of a message that was redelivered too often, unless a worker is running the
    /// job.
    pub async fn abandon(self, request: &StageRequest, cause: &str) -> Result<()> {
        let Some(job) = self.jobs.get(&request.job).await? else { return Ok(()) };
        let change = |job: &mut Job| match job.ready_stages().first() {
            Some(&stage) => {
                job.fail(stage, FailureKind::Storage, cause);
                Edit::Save(())
            }
            None => Edit::Keep(()),
        };
        self.jobs.update(job, change).await.map(drop)
    }
}

impl Job {
    fn complete(&mut self, stage: Stage, output: StoredOutput, result: Option<String>) {
        if stage == Stage::AggregateVerdict && result.is_none() {
            return self.fail(stage, FailureKind::Internal, "it gave no result");
        }
        let state = self.state(stage);
        (state.output, state.lease) = (Some(output), None);
        self.last_completed = Some(stage);
        self.log(Level::Info, &format!("{} completed", stage.title()));
        if stage == Stage::AggregateVerdict {
            self.result = result;
            self.finish(Status::Completed);
        }
    }
}
