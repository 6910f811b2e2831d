//! The worker loop: takes a message, claims a stage, runs it, commits, and goes on.

mod desk;
mod once;
mod runner;
#[cfg(test)]
mod tests;

use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use domain::Question;
use findings::Findings;
use futures::{FutureExt, Stream, StreamExt};
use jobs::{Claim, Committed, Errand, Jobs, Message, Next, Outputs, Task, Work};
use store::Delivery;
use tokio::sync::watch;
use tokio::time::Instant;
use tracing::Instrument;

pub use desk::Desk;
pub(crate) use desk::Slots;
pub use jobs::{LogLine, Stage, StageOutput};
pub use once::{Finished, run_once};
pub use runner::{StageError, StageInput, StageRunner};

use crate::stages::{Bench, Stages};

const LONG_POLL: Duration = Duration::from_secs(20);
/// A message that comes back this often keeps hitting a storage error.
const MAX_DELIVERIES: u32 = 10;

/// Cheap to clone; clones stop together.
#[derive(Clone)]
pub struct Worker {
    jobs: Jobs,
    runner: Arc<dyn StageRunner>,
    options: Options,
    stopping: watch::Sender<bool>,
    deadline: Option<Deadline>,
    errands: Option<(Findings, Stages)>,
}

#[derive(Clone, Copy)]
struct Deadline {
    last_start: Instant,
    end: Instant,
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Send a message for every stage, in place of going on with the next.
    pub one_stage_per_message: bool,
    /// How many messages are worked on at once.
    pub concurrency: usize,
    /// How often a running stage renews its lease and looks for a cancellation.
    pub heartbeat: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self { one_stage_per_message: false, concurrency: 2, heartbeat: Duration::from_secs(1) }
    }
}

/// What a worker keeps between the stages that it runs in a row.
#[derive(Default)]
struct Memory {
    question: Option<Arc<Question>>,
    outputs: Outputs,
}

impl Worker {
    pub fn new(jobs: Jobs, runner: Arc<dyn StageRunner>, options: Options) -> Self {
        Self {
            jobs,
            runner,
            options,
            stopping: watch::Sender::new(false),
            deadline: None,
            errands: None,
        }
    }

    /// A worker that runs the stages, and the errands of the findings workspace too.
    pub fn with_errands(jobs: Jobs, findings: Findings, stages: Stages, options: Options) -> Self {
        let worker = Self::new(jobs, Arc::new(stages.clone()), options);
        Self { errands: Some((findings, stages)), ..worker }
    }

    /// Works through the queue until [`Worker::stop`] is called.
    pub async fn run(&self) {
        let mut handled = pin!(self.handled_messages());
        while let Some(outcome) = handled.next().await {
            if let Err(error) = outcome {
                tracing::error!("the worker will try again: {error}");
            }
        }
    }

    /// Interrupts the running stages and puts them back on the queue.
    pub fn stop(&self) {
        self.stopping.send_replace(true);
    }

    async fn stopped(&self) {
        // The sender is our own, so this cannot fail.
        let _ = self.stopping.subscribe().wait_for(|&stopping| stopping).await;
    }

    fn handled_messages(&self) -> impl Stream<Item = jobs::Result<()>> {
        let queue = &self.jobs.stores().queue;
        futures::stream::repeat(())
            .then(move |()| async move {
                let received = queue.receive(self.jobs.policy().lease, LONG_POLL).await;
                if received.is_err() {
                    tokio::time::sleep(self.options.heartbeat).await;
                }
                received.transpose()
            })
            .filter_map(std::future::ready)
            .take_until(self.stopped())
            .map(move |delivery| async move {
                let delivery = delivery?;
                self.handle(&delivery).await?;
                Ok(queue.acknowledge(&delivery).await?)
            })
            .buffer_unordered(self.options.concurrency.max(1))
    }

    /// A worker that must have returned by `end`. It starts stages only in the first third of its
    /// time, so that each has most of it; later ones go on in a new message.
    pub fn until(&self, end: Instant) -> Self {
        let now = Instant::now();
        let last_start = now + end.saturating_duration_since(now) / 3;
        Self { deadline: Some(Deadline { last_start, end }), ..self.clone() }
    }

    /// Does what one message asks. After an error the message must be delivered again.
    pub async fn handle(&self, delivery: &Delivery) -> jobs::Result<()> {
        let message = match Message::read(&delivery.body) {
            Err(error @ jobs::Error::Damaged { .. }) => {
                tracing::warn!("dropping a message: {error}");
                return Ok(());
            }
            message => message?,
        };
        let Some(jobs) = self.jobs.following(&message) else {
            tracing::warn!(?message, "dropping a message at the hop limit");
            return Ok(());
        };
        let exhausted = delivery.receive_count >= MAX_DELIVERIES;
        let task = match &message.work {
            Work::Stage(task) => task,
            // The next repair sends another.
            Work::Feed(_) | Work::Errand(_) if exhausted => return Ok(()),
            Work::Feed(feed) => return jobs.feed(feed).await,
            Work::Errand(errand) => return self.run_errand(errand).await,
        };
        let span = tracing::info_span!("job", job_id = %task.job);
        match (Self { jobs, ..self.clone() }).advance(task).instrument(span).await {
            Err(error) if exhausted => self.jobs.abandon(task, &error.to_string()).await,
            outcome => outcome,
        }
    }

    async fn run_errand(&self, errand: &Errand) -> jobs::Result<()> {
        let Some((findings, stages)) = self.errands.clone() else { return Ok(()) };
        let (bench, own) = (Bench { stages, slots: Slots::of(self) }, errand.clone());
        let step = |give_up| async move {
            // A task of its own, as with a stage.
            let work = async move { findings.run_errand(&own, &bench, give_up).await };
            let (work, next) = AssertUnwindSafe(work).catch_unwind().remote_handle();
            tokio::spawn(work);
            tokio::select! {
                next = next => next.unwrap_or(Next::Retry),
                () = self.stopped() => Next::After(Duration::ZERO),
                _ = self.out_of_time() => Next::Retry,
            }
        };
        self.jobs.run_errand(errand, step).await
    }

    async fn out_of_time(&self) -> StageError {
        match self.deadline {
            Some(deadline) => tokio::time::sleep_until(deadline.end).await,
            None => std::future::pending().await,
        }
        StageError::retryable("it did not finish within the worker's time limit")
    }

    async fn advance(&self, task: &Task) -> jobs::Result<()> {
        let Some(mut claim) = self.jobs.claim(task).await? else { return Ok(()) };
        let mut memory = Memory::default();
        loop {
            let outcome = tokio::select! {
                biased;
                () = self.stopped() => None,
                error = self.out_of_time() => Some(Err(error)),
                outcome = self.run_stage(&claim, &mut memory) => Some(outcome),
            };
            let output = match outcome {
                None => return self.jobs.release(claim).await,
                Some(Ok(None)) => return Ok(()),
                Some(Ok(Some(output))) => output,
                Some(Err(error)) => return self.fail(claim, error).await,
            };
            memory.outputs.insert(claim.stage, output.json.clone());
            let go_on = !self.options.one_stage_per_message
                && self.deadline.is_none_or(|deadline| Instant::now() < deadline.last_start);
            match self.jobs.commit(claim.clone(), output, go_on).await {
                Ok(Committed::Next(next)) => claim = *next,
                Ok(Committed::Done(job)) if job.status.is_finished() => {
                    tracing::info!("{}", job.status.name());
                    return Ok(());
                }
                Ok(Committed::Done(_) | Committed::Lost) => return Ok(()),
                Err(error) => {
                    // The commit itself may have landed, so the message must come back as well.
                    let cause = error.to_string();
                    self.jobs.fail(claim, jobs::FailureKind::Storage, &cause, true).await?;
                    return Err(error);
                }
            }
        }
    }

    async fn fail(&self, claim: Claim, error: StageError) -> jobs::Result<()> {
        if let Some(delay) = error.pause {
            return self.jobs.pause(claim, delay).await;
        }
        tracing::warn!(stage = %claim.stage, "{error}");
        self.jobs.fail(claim, error.kind, &error.message, error.retryable).await
    }

    /// None if the claim was lost meanwhile.
    async fn run_stage(
        &self,
        claim: &Claim,
        memory: &mut Memory,
    ) -> Result<Option<StageOutput>, StageError> {
        let Claim { job, stage, .. } = claim;
        tracing::debug!(%stage, "started");
        let question = match memory.question.take() {
            Some(question) => question,
            None => Arc::new(self.jobs.input(job).await?.question),
        };
        memory.question = Some(question.clone());
        self.jobs.load_outputs(job, &mut memory.outputs).await?;
        let outputs = memory.outputs.before(*stage);
        let desk = Desk::new(self, claim.clone());
        let input = StageInput { stage: *stage, question, outputs, desk };

        // A task of its own, so that a stage that hogs its thread holds up no heartbeat.
        let runner = self.runner.clone();
        let work = AssertUnwindSafe(async move { runner.run(input).await }).catch_unwind();
        let (work, outcome) = work.in_current_span().remote_handle();
        tokio::spawn(work);
        tokio::select! {
            outcome = outcome => outcome.map_err(|panic| StageError::panicked(&*panic))?.map(Some),
            () = self.keep_lease(claim) => Ok(None),
        }
    }

    /// Returns when the claim is lost.
    async fn keep_lease(&self, claim: &Claim) {
        loop {
            tokio::time::sleep(self.options.heartbeat).await;
            match self.jobs.renew(claim).await {
                Ok(true) => {}
                Ok(false) => return,
                Err(error) => tracing::warn!("cannot renew a lease: {error}"),
            }
        }
    }
}
