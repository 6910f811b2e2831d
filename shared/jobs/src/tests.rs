use std::sync::Arc;
use std::time::Duration;

use store::records::{Key, Page, Query, Record, Write};
use store::{Records, Stores};

use super::*;

const HOUR: Duration = Duration::from_hours(1);

fn jobs(policy: Policy) -> Jobs {
    Jobs::new(Stores::throwaway().unwrap(), policy)
}

async fn submit(jobs: &Jobs, owner: &str) -> Job {
    jobs.submit(owner, Input::default()).await.unwrap()
}

async fn claim(jobs: &Jobs, job: &Job) -> Option<StageLease> {
    jobs.leases()
        .acquire(&StageRequest { job: job.id.clone(), stage: Stage::DiscoverVuln })
        .await
        .unwrap()
}

async fn reread(jobs: &Jobs, job: &Job) -> Job {
    jobs.get(&job.id).await.unwrap().unwrap()
}

async fn take_messages(jobs: &Jobs) -> Vec<JobId> {
    let mut ids = Vec::new();
    while let Some(delivery) = jobs.stores.queue.receive(HOUR, Duration::ZERO).await.unwrap() {
        if let Work::Stage(task) = Message::read(&delivery.body).unwrap().work {
            ids.push(task.job);
        }
    }
    ids
}

fn bulky(text: &str) -> StageOutput {
    StageOutput::new(&text.repeat(2000)).unwrap()
}

/// Reports each write as lost, as DynamoDB does when it repeats one that another has followed.
struct LostReplies(Arc<dyn Records>);

#[async_trait::async_trait]
impl Records for LostReplies {
    async fn get(&self, key: &Key) -> store::Result<Option<Record>> {
        self.0.get(key).await
    }

    async fn write(&self, writes: Vec<Write>) -> store::Result<bool> {
        self.0.write(writes).await.map(|_| false)
    }

    async fn list(&self, query: &Query) -> store::Result<Page> {
        self.0.list(query).await
    }
}

pub(crate) fn losing_replies(jobs: &Jobs) -> Jobs {
    let records = Arc::new(LostReplies(jobs.stores.records.clone()));
    Jobs::new(Stores { records, ..jobs.stores.clone() }, jobs.policy)
}

#[test]
fn stage_names_are_the_stored_ones() {
    for stage in Stage::ALL {
        assert_eq!(serde_json::to_value(stage).unwrap(), stage.name());
    }
}

#[tokio::test]
async fn a_live_lease_excludes_others() {
    let jobs = jobs(Policy::default());
    let job = submit(&jobs, "ann").await;
    let first = claim(&jobs, &job).await.unwrap();
    assert!(claim(&jobs, &job).await.is_none());
    assert!(jobs.leases().renew(&first).await.unwrap());
}

#[tokio::test]
async fn a_worker_that_lost_its_lease_changes_nothing() {
    let jobs = jobs(Policy { lease: Duration::ZERO, ..Policy::default() });
    let job = submit(&jobs, "ann").await;
    let (slow, heir) = (claim(&jobs, &job).await.unwrap(), claim(&jobs, &job).await.unwrap());
    assert!(!jobs.leases().renew(&slow).await.unwrap());
    jobs.leases().commit(heir, bulky("heir"), false).await.unwrap();
    assert!(matches!(jobs.leases().commit(slow, bulky("slow"), true).await, Ok(Committed::Lost)));

    let mut outputs = Outputs::default();
    jobs.load_outputs(&reread(&jobs, &job).await, &mut outputs).await.unwrap();
    assert!(outputs.require::<String>(Stage::DiscoverVuln).unwrap().starts_with("heir"));
}

#[tokio::test]
async fn a_commit_whose_reply_was_lost_keeps_its_blobs_and_goes_on() {
    let jobs = jobs(Policy::default());
    let job = submit(&jobs, "ann").await;
    let mut next = claim(&jobs, &job).await;
    while let Some(claim) = next {
        let result = (claim.stage == Stage::AggregateVerdict).then(|| b"result".to_vec());
        let output = StageOutput { result, ..bulky("x") };
        next = match losing_replies(&jobs).leases().commit(claim, output, true).await.unwrap() {
            Committed::Next(claim) => Some(*claim),
            Committed::Done(_) | Committed::Lost => None,
        };
    }
    let job = reread(&jobs, &job).await;
    jobs.load_outputs(&job, &mut Outputs::default()).await.unwrap();
    assert_eq!(jobs.result(&job).await.unwrap().unwrap(), b"result");
}

#[tokio::test]
async fn a_job_whose_workers_keep_dying_fails() {
    let jobs = jobs(Policy { max_attempts: 3, ..Policy::default() });
    let job = submit(&jobs, "ann").await;
    for _ in 0..3 {
        assert!(claim(&jobs, &job).await.is_some());
        jobs.maintenance().recover_jobs().await.unwrap();
    }
    assert!(claim(&jobs, &job).await.is_none());
    let job = reread(&jobs, &job).await;
    assert_eq!(job.stage_status(Stage::DiscoverVuln), Some(StageStatus::Failed));
    assert!(job.failure.unwrap().message.contains("3 attempts"));
    assert_eq!(jobs.counts(None).await.unwrap().iter().collect::<Vec<_>>(), [(Status::Failed, 1)]);
}

#[tokio::test]
async fn repair_replaces_a_lost_message() {
    let jobs = jobs(Policy { lease: Duration::ZERO, ..Policy::default() });
    let job = submit(&jobs, "ann").await;
    take_messages(&jobs).await;
    jobs.maintenance().repair().await.unwrap();
    assert_eq!(take_messages(&jobs).await, [job.id]);
}

#[tokio::test]
async fn a_freed_slot_goes_to_the_oldest_waiting_job() {
    let jobs = jobs(Policy { max_running: Some(1), ..Policy::default() });
    let (first, second) = (submit(&jobs, "ann").await, submit(&jobs, "bob").await);
    submit(&jobs, "ann").await;
    claim(&jobs, &first).await.unwrap();
    assert!(claim(&jobs, &second).await.is_none());
    take_messages(&jobs).await;

    jobs.cancel_or_delete(first).await.unwrap();
    assert_eq!(take_messages(&jobs).await, std::slice::from_ref(&second.id));
    assert!(claim(&jobs, &second).await.is_some());
}

#[tokio::test(flavor = "multi_thread")]
async fn admission_limits_hold_across_processes() {
    let policy =
        Policy { max_pending: Some(5), max_unfinished_per_owner: Some(3), ..Policy::default() };
    let stores = Stores::throwaway().unwrap();
    let mut rivals = tokio::task::JoinSet::new();
    for _ in 0..12 {
        let jobs = Jobs::new(stores.clone(), policy);
        rivals.spawn(async move { jobs.submit("ann", Input::default()).await.err() });
    }
    let refusals: Vec<Error> = rivals.join_all().await.into_iter().flatten().collect();
    assert_eq!(refusals.len(), 9);
    assert!(refusals.iter().all(|error| matches!(error, Error::Full(Limit::Owner(3)))));

    let jobs = Jobs::new(stores, policy);
    submit(&jobs, "bob").await;
    submit(&jobs, "bob").await;
    let refused = jobs.submit("cat", Input::default()).await;
    assert!(matches!(refused, Err(Error::Full(Limit::Pending(5)))));
}

#[tokio::test]
async fn listings_have_the_unfinished_jobs_then_pages_of_finished_ones() {
    let jobs = jobs(Policy::default());
    let mut ids = Vec::new();
    for (n, owner) in ["ann", "bob", "ann", "bob", "ann", "ann"].into_iter().enumerate() {
        let job = submit(&jobs, owner).await;
        ids.push(job.id.clone());
        if n >= 2 {
            jobs.cancel_or_delete(job).await.unwrap();
        }
    }
    for (owner, expected) in [(None, vec![1, 0, 5, 4, 3, 2]), (Some("ann"), vec![0, 5, 4, 2])] {
        let first = jobs.list(owner, 2, None).await.unwrap();
        let second = jobs.list(owner, 2, first.next).await.unwrap();
        let listed = first.jobs.iter().chain(&second.jobs).map(|job| &job.id);
        assert!(listed.eq(expected.iter().map(|&n| &ids[n])), "{owner:?}");
        assert_eq!(jobs.counts(owner).await.unwrap().total() as usize, expected.len());
    }
}

#[tokio::test]
async fn retention_removes_old_finished_jobs_with_their_blobs() {
    let jobs = jobs(Policy::default());
    let mut input = Input::default();
    input.request.insert("component_name".into(), "shop".into());
    input.request.insert("user_guidance".into(), "long ".repeat(100_000).into());
    let old = jobs.submit("ann", input.clone()).await.unwrap();
    assert_eq!(jobs.input(&old).await.unwrap().request, input.request);
    assert_eq!(old.brief_request().keys().collect::<Vec<_>>(), ["component_name"]);
    jobs.cancel_or_delete(old.clone()).await.unwrap();
    submit(&jobs, "ann").await;

    assert_eq!(jobs.maintenance().expire(HOUR).await.unwrap(), 0);
    assert_eq!(jobs.maintenance().expire(Duration::ZERO).await.unwrap(), 1);
    assert!(jobs.input(&old).await.is_err());
    assert_eq!(jobs.list(Some("ann"), 1, None).await.unwrap().jobs.len(), 1);
    assert_eq!(jobs.counts(Some("ann")).await.unwrap().total(), 1);
}

#[tokio::test]
async fn a_flood_of_log_lines_still_fits_the_record() {
    let jobs = jobs(Policy::default());
    let job = submit(&jobs, "ann").await;
    let logs = vec![LogLine::warning(format!("\x1b[2J{}", "\"é".repeat(5000))); 1000];
    let output = StageOutput { logs, ..bulky("x") };
    jobs.leases().commit(claim(&jobs, &job).await.unwrap(), output, false).await.unwrap();
    let logs = reread(&jobs, &job).await.logs;
    assert_eq!(logs.len(), 200);
    assert!(logs[0].message.starts_with(" [2J") && logs[0].message.ends_with('…'));
}

#[tokio::test]
async fn a_record_of_a_newer_format_is_refused() {
    let jobs = jobs(Policy::default());
    let value = br#"{"format": 2, "data": {"shape": "unknown"}}"#.to_vec();
    jobs.stores.records.create(Record::new(Key::new("job#a", "job"), None, value)).await.unwrap();
    let error = jobs.get(&JobId::parse("a").unwrap()).await.err().unwrap();
    assert!(error.to_string().contains("upgrade Agentyzer"), "{error}");
}

#[tokio::test]
async fn a_chain_of_messages_ends() {
    let first = jobs(Policy::default());
    let id = submit(&first, "ann").await.id;
    let mut hops = 0;
    loop {
        let delivery = first.stores.queue.receive(HOUR, Duration::ZERO).await.unwrap().unwrap();
        let Some(jobs) = first.for_message(&Message::read(&delivery.body).unwrap()) else { break };
        jobs.sender.send(&id, Stage::DiscoverVuln, Duration::ZERO).await.unwrap();
        hops += 1;
    }
    assert_eq!(hops, 100);
}
