//! A worker's side of a job: claim a stage with a lease, then commit, fail or release it.
//!
//! A worker acknowledges its message only after these calls return. If it dies, the message comes
//! back and [`Jobs::claim`] takes up whatever is ready, which repairs a commit without its send.

use std::sync::Arc;
use std::time::Duration;

use domain::Verdict;
use jiff::Timestamp;

use crate::id::random_hex;
use crate::job::Lease;
use crate::outputs::{INLINE_BYTES, StoredOutput};
use crate::persist::Edit;
use crate::{Error, FailureKind, Job, Jobs, Level, LogLine, Result, Stage, Status, Task};

/// The right to commit one stage, for as long as its lease is not taken over.
#[derive(Clone)]
pub struct Claim {
    pub job: Job,
    pub stage: Stage,
    token: String,
}

/// What a stage hands in.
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
    /// The output stands, and this stage was claimed in the same write.
    Next(Box<Claim>),
    /// The output stands.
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

impl Claim {
    pub(crate) fn holds(&self, job: &Job) -> bool {
        job.lease(self.stage).is_some_and(|lease| lease.token == self.token)
    }
}

impl Jobs {
    /// None if the message has served its purpose, or another has been sent in its place.
    pub async fn claim(&self, task: &Task) -> Result<Option<Claim>> {
        let Some(job) = self.get(&task.job).await? else { return Ok(None) };
        let token = random_hex();
        let change = |job: &mut Job| {
            let open = job.claimable();
            match open.iter().find(|&&stage| stage == task.stage).or(open.first()) {
                Some(&stage) => Edit::Save(self.lease_out(job, stage, &token)),
                None => Edit::Keep(None),
            }
        };
        match self.update(job, change).await {
            Ok(Some((job, Some(stage)))) => {
                if stage != task.stage && job.batch.is_none() {
                    self.send_now(&job.id, job.claimable()).await?;
                }
                Ok(Some(Claim { job, stage, token }))
            }
            Ok(Some((job, None))) if !job.status.is_finished() => {
                // This may be the message of a worker that died holding a lease: outlast the lease.
                let first_end = Stage::ALL.iter().filter_map(|&s| Some(job.lease(s)?.until)).min();
                let left = first_end.map(|until| until.duration_since(Timestamp::now()));
                let delay = left.and_then(|left| left.try_into().ok()).unwrap_or_default();
                self.send(&job.id, task.stage, delay).await.map(|()| None)
            }
            Ok(_) | Err(Error::Full(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Leases the stage, or fails the job if too many workers have died on it.
    fn lease_out(&self, job: &mut Job, stage: Stage, token: &str) -> Option<Stage> {
        let attempts = job.state(stage).attempts;
        if attempts >= self.policy.max_attempts {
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
        state.lease = Some(Lease { token: token.to_owned(), until: self.lease_end() });
        Some(stage)
    }

    pub(crate) fn lease_end(&self) -> Timestamp {
        Timestamp::now().checked_add(self.policy.lease).unwrap_or(Timestamp::MAX)
    }

    /// Extends the lease once a third of it has passed. False if the claim is lost.
    pub async fn renew(&self, claim: &Claim) -> Result<bool> {
        let Some(job) = self.get(&claim.job.id).await? else { return Ok(false) };
        let change = |job: &mut Job| {
            let until = self.lease_end();
            match &mut job.state(claim.stage).lease {
                Some(lease) if lease.token == claim.token => {
                    if until.duration_since(lease.until).unsigned_abs() < self.policy.lease / 3 {
                        return Edit::Keep(true);
                    }
                    lease.until = until;
                    Edit::Save(true)
                }
                _ => Edit::Keep(false),
            }
        };
        Ok(self.update(job, change).await?.is_some_and(|(_, held)| held))
    }

    /// Stores the output, claims a ready stage if the worker will `go_on`, and sends a message for
    /// each other stage that this one made ready.
    pub async fn commit(
        &self,
        claim: Claim,
        output: StageOutput,
        go_on: bool,
    ) -> Result<Committed> {
        let Claim { stage, token, .. } = &claim;
        let id = &claim.job.id;
        let mut blobs = Vec::new();
        let mut put = async |kind: &str, bytes: Vec<u8>| {
            let name = format!("{kind}.{token}.json");
            let key = id.blob(&name)?;
            self.stores.blobs.put(&key, bytes).await?;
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
            if !claim.holds(job) {
                // A write whose reply was lost is reported as failed if another followed it.
                let stands = job.state(*stage).output.as_ref() == Some(&stored)
                    && (*stage != Stage::AggregateVerdict || job.result == result);
                let is_ours = |&next: &Stage| job.lease(next).is_some_and(|it| it.token == *token);
                return Edit::Keep(stands.then(|| Stage::ALL.into_iter().find(is_ours)));
            }
            output.logs.iter().for_each(|line| job.log(line.level, &line.message));
            job.short_cut |= output.short_cut && *stage == Stage::FilterAdvisory;
            job.verdict = output.verdict;
            job.complete(*stage, stored.clone(), result.clone());
            // Staying on this branch leaves the other to the message that was sent for it.
            let open = job.claimable();
            let next = open.iter().find(|next| next.follows(*stage)).or(open.first());
            Edit::Save(Some(next.filter(|_| go_on).and_then(|&s| self.lease_out(job, s, token))))
        };
        let Some((job, Some(next))) = self.update(claim.job.clone(), change).await? else {
            for key in &blobs {
                self.stores.blobs.delete(key).await?;
            }
            return Ok(Committed::Lost);
        };
        let mut opened = job.claimable();
        match job.batch {
            None => opened.retain(|other| other.follows(*stage)),
            // A batch keeps every worker busy as it is, so its jobs take their branches in turn.
            Some(_) => opened.truncate(usize::from(next.is_none())),
        }
        self.send_now(id, opened).await?;
        Ok(match next {
            Some(stage) => Committed::Next(Box::new(Claim { job, stage, token: claim.token })),
            None => Committed::Done(Box::new(job)),
        })
    }

    /// Records a failed attempt. The stage is tried again later, unless that cannot help or its
    /// attempts are used up: then the job fails.
    pub async fn fail(
        &self,
        claim: Claim,
        kind: FailureKind,
        cause: &str,
        retryable: bool,
    ) -> Result<()> {
        let stage = claim.stage;
        self.give_back(claim, self.policy.retry_delay, |job| {
            if retryable && job.state(stage).attempts < self.policy.max_attempts {
                let title = stage.title();
                job.log(Level::Warning, &format!("{title} will be tried again: {cause}"));
            } else {
                job.fail(stage, kind, cause);
            }
        })
        .await
    }

    /// Hands the stage to another worker, without counting the attempt.
    pub async fn release(&self, claim: Claim) -> Result<()> {
        let stage = claim.stage;
        self.give_back(claim, Duration::ZERO, |job| job.state(stage).attempts -= 1).await
    }

    pub(crate) async fn give_back(
        &self,
        claim: Claim,
        delay: Duration,
        why: impl Fn(&mut Job),
    ) -> Result<()> {
        let change = |job: &mut Job| {
            if !claim.holds(job) {
                return Edit::Keep(false);
            }
            job.state(claim.stage).lease = None;
            why(job);
            Edit::Save(!job.status.is_finished())
        };
        match self.update(claim.job.clone(), change).await? {
            Some((job, true)) => self.send(&job.id, claim.stage, delay).await,
            _ => Ok(()),
        }
    }

    /// Fails the job of a message that has come back too often, unless a worker is on it.
    pub async fn abandon(&self, task: &Task, cause: &str) -> Result<()> {
        let Some(job) = self.get(&task.job).await? else { return Ok(()) };
        let change = |job: &mut Job| match job.claimable().first() {
            Some(&stage) => {
                job.fail(stage, FailureKind::Storage, cause);
                Edit::Save(())
            }
            None => Edit::Keep(()),
        };
        self.update(job, change).await.map(drop)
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
