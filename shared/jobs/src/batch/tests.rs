use std::time::Duration;

use domain::Question;
use store::Stores;

use super::*;
use crate::{
    BatchKey, Error, Input, JobId, Jobs, Message, Policy, Result, Stage, StageRequest, Status, Work,
};

const HOUR: Duration = Duration::from_hours(1);

fn entry(component: &str) -> Entry {
    let question = Question { component: component.into(), ..Question::default() };
    Ok(Input { question, ..Input::default() })
}

async fn submit(jobs: &Jobs, digest: &str, entries: &[Entry]) -> Result<Batch> {
    jobs.batches().submit(BatchKey::new("ann", "nightly").unwrap(), digest.into(), entries).await
}

/// Handles each due feed twice at once, and returns the jobs that got a message.
async fn drain(jobs: &Jobs) -> Vec<JobId> {
    let mut ids = Vec::new();
    while let Some(delivery) = jobs.stores.queue.receive(HOUR, Duration::ZERO).await.unwrap() {
        match Message::read(&delivery.body).unwrap().work {
            Work::Dispatch(dispatch) => drop(
                tokio::try_join!(
                    jobs.batches().dispatch(&dispatch),
                    jobs.batches().dispatch(&dispatch)
                )
                .unwrap(),
            ),
            Work::Stage(task) => ids.push(task.job),
            Work::Background(task) => panic!("{task:?} was never asked for"),
        }
    }
    ids
}

async fn cancel(jobs: &Jobs, id: &JobId) {
    jobs.cancel_or_delete(jobs.get(id).await.unwrap().unwrap()).await.unwrap();
}

async fn states(jobs: &Jobs, batch: &Batch) -> Vec<EntryState> {
    let batch = jobs.batches().get(&batch.key).await.unwrap().unwrap();
    jobs.batches().report(&batch).await.unwrap().into_iter().map(|entry| entry.state).collect()
}

#[tokio::test]
async fn a_repeated_batch_runs_once_grouped_by_repository() {
    let jobs = Jobs::new(Stores::throwaway().unwrap(), Policy::default());
    let entries = [entry("b"), Err("no name".into()), entry("a"), entry("b")];
    let (batch, again) =
        tokio::try_join!(submit(&jobs, "same", &entries), submit(&jobs, "same", &entries)).unwrap();
    assert_eq!(batch.nonce, again.nonce);
    assert!(matches!(submit(&jobs, "other", &entries).await, Err(Error::KeyReused(_))));

    assert_eq!(drain(&jobs).await, [2, 0, 3].map(|index| batch.job_id(index)));
    assert_eq!(jobs.counts(Some("ann")).await.unwrap().of(Status::Pending), 3);
    assert_eq!(states(&jobs, &batch).await[1], EntryState::Rejected("no name".into()));
    assert!(jobs.batches().get(&BatchKey::new("bob", "nightly").unwrap()).await.unwrap().is_none());
}

#[tokio::test]
async fn a_batch_leaves_room_for_single_jobs_and_goes_on_as_its_own_end() {
    let policy =
        Policy { max_pending: Some(20), max_unfinished_per_owner: Some(1), ..Policy::default() };
    let jobs = Jobs::new(Stores::throwaway().unwrap(), policy);
    let batch = submit(&jobs, "", &vec![entry("a"); 15]).await.unwrap();
    let first = drain(&jobs).await;
    assert_eq!(first.len(), 10);
    assert_eq!(states(&jobs, &batch).await[10], EntryState::Waiting);
    jobs.submit("ann", Input::default()).await.unwrap();
    assert!(matches!(jobs.submit("ann", Input::default()).await, Err(Error::Full(_))));

    for id in &first {
        cancel(&jobs, id).await;
    }
    jobs.maintenance().recover_jobs().await.unwrap();
    drain(&jobs).await;
    let states = states(&jobs, &batch).await;
    assert!(matches!(&states[0], EntryState::Finished(_, end) if end.status == Status::Cancelled));
    assert_eq!(states[14], EntryState::Unfinished(batch.job_id(14)));
}

#[tokio::test]
async fn a_batch_expires_only_after_its_last_job() {
    let jobs = Jobs::new(Stores::throwaway().unwrap(), Policy::default());
    let batch = submit(&jobs, "", &[entry("a"), entry("a")]).await.unwrap();
    for id in drain(&jobs).await {
        jobs.maintenance().expire(Duration::ZERO).await.unwrap();
        assert!(jobs.batches().get(&batch.key).await.unwrap().is_some());
        cancel(&jobs, &id).await;
    }
    jobs.maintenance().expire(HOUR).await.unwrap();
    assert!(jobs.batches().get(&batch.key).await.unwrap().is_some());
    jobs.maintenance().expire(Duration::ZERO).await.unwrap();
    assert!(jobs.batches().get(&batch.key).await.unwrap().is_none());
    assert_eq!(jobs.stores.blobs.get(&batch.blob().unwrap()).await.unwrap(), None);
}

#[tokio::test]
async fn a_batch_whose_reply_was_lost_keeps_its_entries() {
    let jobs = Jobs::new(Stores::throwaway().unwrap(), Policy::default());
    let batch = submit(&crate::tests::losing_replies(&jobs), "", &[entry("a")]).await.unwrap();
    jobs.maintenance().recover_jobs().await.unwrap();
    assert_eq!(drain(&jobs).await, [batch.job_id(0)]);
}

#[tokio::test]
async fn jobs_that_wait_for_the_model_hold_their_batch_back() {
    for (max_running, unfinished) in [(None, 50), (Some(60), 100)] {
        let policy = Policy { max_running, ..Policy::default() };
        let jobs = Jobs::new(Stores::throwaway().unwrap(), policy);
        submit(&jobs, "", &vec![entry("a"); 120]).await.unwrap();
        for job in drain(&jobs).await {
            let claim = jobs
                .leases()
                .acquire(&StageRequest { job, stage: Stage::DiscoverVuln })
                .await
                .unwrap();
            jobs.leases().pause(claim.unwrap(), HOUR).await.unwrap();
        }
        jobs.batches().resume(Duration::ZERO).await.unwrap();
        drain(&jobs).await;
        assert_eq!(jobs.counts(None).await.unwrap().total(), unfinished);
    }
}
