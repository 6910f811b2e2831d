use std::sync::Mutex;

use async_trait::async_trait;
use jobs::{Input, Job, JobId, Policy, Status};
use store::Stores;
use tokio::sync::Notify;

use super::*;

/// Each output lists the outputs that the stage was given. The component's name scripts a mishap.
#[derive(Default)]
struct Fake {
    runs: Mutex<Vec<Stage>>,
    stuck: Notify,
    other_branch: Notify,
}

#[async_trait]
impl StageRunner for Fake {
    async fn run(&self, input: StageInput) -> Result<StageOutput, StageError> {
        let StageInput { stage, question, outputs, .. } = input;
        let first_try = !self.runs().contains(&stage);
        self.runs.lock().unwrap().push(stage);
        match (question.component.as_str(), stage) {
            ("panics", Stage::ScanCode) => panic!("index out of bounds"),
            ("refuses", Stage::PrepareRepo) => return Err(StageError::fatal("no such thing")),
            ("flaky", Stage::PrepareRepo) if first_try => {
                return Err(StageError::retryable("busy"));
            }
            ("sticks", Stage::PrepareRepo) if first_try => {
                self.stuck.notify_one();
                std::future::pending().await
            }
            ("meets", Stage::ScanCode) => self.other_branch.notified().await,
            ("meets", Stage::WhatIfRemediation) => self.other_branch.notify_one(),
            _ => {}
        }
        let given =
            |&earlier: &Stage| outputs.get::<(Vec<Stage>, String)>(earlier).unwrap().is_some();
        let seen: Vec<Stage> = Stage::ALL.into_iter().filter(given).collect();
        let bulk = "x".repeat(if stage == Stage::ScanDependencies { 5000 } else { 0 });
        Ok(StageOutput {
            short_cut: question.component == "irrelevant",
            result: Some(format!("saw {}", seen.len()).into())
                .filter(|_| stage == Stage::AggregateVerdict),
            ..StageOutput::new(&(seen, bulk))?
        })
    }
}

impl Fake {
    fn runs(&self) -> Vec<Stage> {
        let mut runs = self.runs.lock().unwrap().clone();
        runs.sort();
        runs
    }
}

fn question(component: &str) -> Question {
    Question { component: component.into(), ..Question::default() }
}

struct Fixture {
    jobs: Jobs,
    fake: Arc<Fake>,
}

impl Fixture {
    fn new(max_running: Option<u32>) -> Self {
        let policy = Policy {
            max_running,
            retry_delay: Duration::ZERO,
            lease: Duration::from_hours(1),
            ..Policy::default()
        };
        Self { jobs: Jobs::new(Stores::throwaway().unwrap(), policy), fake: Arc::default() }
    }

    fn worker(&self, one_stage_per_message: bool) -> Worker {
        let heartbeat = Duration::from_millis(5);
        let options = Options { one_stage_per_message, concurrency: 4, heartbeat };
        Worker::new(self.jobs.clone(), self.fake.clone(), options)
    }

    fn start(&self) -> (Worker, tokio::task::JoinHandle<()>) {
        let worker = self.worker(false);
        (worker.clone(), tokio::spawn(async move { worker.run().await }))
    }

    async fn submit(&self, component: &str) -> JobId {
        let input = Input { question: question(component), ..Input::default() };
        self.jobs.submit("owner", input).await.unwrap().id
    }

    async fn ended(&self, id: &JobId) -> Job {
        self.jobs.wait(id).await.unwrap().unwrap()
    }

    async fn next_message(&self) -> Option<Delivery> {
        self.jobs.stores().queue.receive(Duration::from_hours(1), Duration::ZERO).await.unwrap()
    }
}

#[tokio::test]
async fn a_run_gives_the_result_and_each_stage_only_what_precedes_it() {
    let (fake, progress) = (Arc::new(Fake::default()), Arc::new(Mutex::new(Vec::new())));
    let heard = progress.clone();
    let on_start = move |stage| heard.lock().unwrap().push(stage);
    let finished = run_once(fake.clone(), question("plain"), on_start).await.unwrap();

    assert_eq!(finished.result, b"saw 12");
    assert_eq!(fake.runs(), Stage::ALL);
    let (seen, _): (Vec<Stage>, String) = finished.outputs.require(Stage::LlmAnalyzeCode).unwrap();
    assert_eq!(seen, Stage::ALL[..7]);
    assert_eq!(*progress.lock().unwrap(), Stage::ALL);
}

#[tokio::test]
async fn a_worker_runs_both_branches_at_once_and_takes_the_short_cut() {
    for (component, result) in [("meets", "saw 12"), ("irrelevant", "saw 3")] {
        let fixture = Fixture::new(None);
        let _worker = fixture.start();
        let job = fixture.ended(&fixture.submit(component).await).await;
        assert_eq!(fixture.jobs.result(&job).await.unwrap().unwrap(), result.as_bytes());
    }
}

#[tokio::test]
async fn the_short_cut_runs_four_stages() {
    let fake = Arc::new(Fake::default());
    let finished = run_once(fake.clone(), question("irrelevant"), drop).await.unwrap();
    assert_eq!(finished.result, b"saw 3");
    assert_eq!(fake.runs(), Stage::SHORT_CUT);
}

#[tokio::test]
async fn a_run_reports_a_panic() {
    let error = run_once(Arc::new(Fake::default()), question("panics"), drop).await.unwrap_err();
    assert!(error.to_string().starts_with("Code Scan failed: it panicked (index out of bounds)"));
}

#[tokio::test]
async fn a_job_needs_two_messages_or_one_for_each_stage() {
    for (one_stage_per_message, expected) in [(false, 2), (true, 13)] {
        let fixture = Fixture::new(None);
        let id = fixture.submit("plain").await;
        let mut messages = 0;
        while let Some(delivery) = fixture.next_message().await {
            fixture.worker(one_stage_per_message).handle(&delivery).await.unwrap();
            messages += 1;
        }
        assert_eq!((fixture.ended(&id).await.status, messages), (Status::Completed, expected));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn duplicated_and_reordered_messages_run_each_stage_once() {
    for mut seed in 1..=8_usize {
        let fixture = Fixture::new(None);
        let worker = fixture.worker(seed % 4 != 0);
        let id = fixture.submit("plain").await;
        let mut held = Vec::new();
        loop {
            while let Some(delivery) = fixture.next_message().await {
                held.extend([delivery.clone(), delivery.clone(), delivery]);
            }
            if held.is_empty() {
                break;
            }
            let batch: Vec<Delivery> = (0..held.len().min(3))
                .map(|_| {
                    seed = (seed * 75 + 74) % 65_537;
                    held.swap_remove(seed % held.len())
                })
                .collect();
            futures::future::try_join_all(batch.iter().map(|d| worker.handle(d))).await.unwrap();
        }
        assert_eq!(fixture.ended(&id).await.status, Status::Completed);
        assert_eq!(fixture.fake.runs(), Stage::ALL);
    }
}

#[tokio::test]
async fn a_commit_whose_messages_were_never_sent_is_repaired_by_redelivery() {
    let fixture = Fixture::new(None);
    let id = fixture.submit("plain").await;
    let only_message = fixture.next_message().await.unwrap();
    for _ in Stage::ALL {
        fixture.worker(true).handle(&only_message).await.unwrap();
    }
    assert_eq!(fixture.ended(&id).await.status, Status::Completed);
    assert_eq!(fixture.fake.runs(), Stage::ALL);
}

#[tokio::test]
async fn a_killed_worker_costs_only_the_stage_that_it_was_on() {
    let fixture = Fixture::new(Some(1));
    let stuck = fixture.submit("sticks").await;
    let (_, running) = fixture.start();
    fixture.fake.stuck.notified().await;
    // Only now, or it could take the one slot first.
    let ids = [stuck, fixture.submit("irrelevant").await];
    running.abort();
    running.await.unwrap_err();

    assert_eq!(fixture.jobs.maintenance().recover_jobs().await.unwrap(), 2);
    fixture.start();
    for id in &ids {
        assert_eq!(fixture.ended(id).await.status, Status::Completed);
    }
    assert_eq!(fixture.fake.runs().len(), 13 + 1 + 4);
}

#[tokio::test]
async fn a_stopped_worker_hands_its_stage_on() {
    let fixture = Fixture::new(None);
    let id = fixture.submit("sticks").await;
    let (worker, running) = fixture.start();
    fixture.fake.stuck.notified().await;
    worker.stop();
    running.await.unwrap();

    fixture.start();
    assert_eq!(fixture.ended(&id).await.status, Status::Completed);
}

#[tokio::test]
async fn cancelling_interrupts_the_stage_and_runs_no_more() {
    let fixture = Fixture::new(None);
    let id = fixture.submit("sticks").await;
    let (worker, delivery) = (fixture.worker(false), fixture.next_message().await.unwrap());
    let cancel = async {
        fixture.fake.stuck.notified().await;
        fixture.jobs.cancel_or_delete(fixture.jobs.get(&id).await?.unwrap()).await
    };
    tokio::try_join!(worker.handle(&delivery), cancel).unwrap();
    worker.handle(&delivery).await.unwrap();

    assert_eq!(fixture.ended(&id).await.status, Status::Cancelled);
    assert_eq!(fixture.fake.runs(), Stage::ALL[..4]);
}

#[tokio::test]
async fn a_stage_is_tried_again_only_while_that_may_help() {
    for (component, stage, tries, cause) in [
        ("flaky", Stage::PrepareRepo, 2, None),
        ("refuses", Stage::PrepareRepo, 1, Some("no such thing")),
        ("panics", Stage::ScanCode, 4, Some("index out of bounds")),
    ] {
        let fixture = Fixture::new(None);
        fixture.start();
        let job = fixture.ended(&fixture.submit(component).await).await;
        assert_eq!(fixture.fake.runs().iter().filter(|&&run| run == stage).count(), tries);
        match cause {
            None => assert_eq!(job.status, Status::Completed),
            Some(cause) => assert!(job.failure.unwrap().message.contains(cause)),
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn waiting_jobs_start_as_slots_come_free() {
    let fixture = Fixture::new(Some(2));
    fixture.start();
    for id in futures::future::join_all((0..20).map(|_| fixture.submit("plain"))).await {
        assert_eq!(fixture.ended(&id).await.status, Status::Completed);
    }
    assert_eq!(fixture.fake.runs().len(), 20 * 13);
}

#[tokio::test]
async fn a_worker_whose_time_runs_out_leaves_the_stage_to_a_new_message() {
    let fixture = Fixture::new(None);
    let id = fixture.submit("sticks").await;
    let mut messages = 0;
    while let Some(delivery) = fixture.next_message().await {
        let worker = fixture.worker(false).until(Instant::now() + Duration::from_secs(1));
        worker.handle(&delivery).await.unwrap();
        messages += 1;
    }
    let job = fixture.ended(&id).await;
    assert!(job.status == Status::Completed && messages > 2);
    assert!(job.logs.iter().any(|entry| entry.message.contains("time limit")));
}

#[tokio::test]
async fn a_job_of_a_batch_needs_one_message_or_one_for_each_stage() {
    for (one_stage_per_message, expected) in [(false, 1), (true, 13)] {
        let fixture = Fixture::new(None);
        let entries = [Ok(Input { question: question("plain"), ..Input::default() })];
        fixture
            .jobs
            .batches()
            .submit(jobs::BatchKey::random("ann"), "".into(), &entries)
            .await
            .unwrap();
        let mut messages = 0;
        while let Some(delivery) = fixture.next_message().await {
            fixture.worker(one_stage_per_message).handle(&delivery).await.unwrap();
            messages += 1;
        }
        assert_eq!((fixture.fake.runs(), messages), (Stage::ALL.into(), 1 + expected));
    }
}
