//! The conformance tests for adapters. Each function takes an empty store, and panics on a failure.

use std::time::Duration;

use futures::future::try_join_all;

use crate::queue::MAX_MESSAGE_BYTES;
use crate::records::{By, Key, MAX_VALUE_BYTES, Query, Record, Write};
use crate::{BlobKey, Blobs, Error, Queue, Records, Result, Stores};

const RIVALS: u8 = 8;
const SECOND: Duration = Duration::from_secs(1);
const LONG: Duration = Duration::from_secs(600);
const PATIENCE: Duration = Duration::from_secs(20);

pub async fn all(stores: &Stores) -> Result<()> {
    records(&*stores.records).await?;
    blobs(&*stores.blobs).await?;
    queue(&*stores.queue).await
}

pub async fn records(store: &dyn Records) -> Result<()> {
    writes_are_conditional(store).await?;
    many_are_read_in_the_order_asked(store).await?;
    a_race_has_one_winner(store).await?;
    writes_land_together_or_not_at_all(store).await?;
    listings_are_ordered_and_paged(store).await
}

fn record(partition: &str, sort: &str, value: u8) -> Record {
    Record::new(Key::new(partition, sort), None, vec![value])
}

async fn writes_are_conditional(store: &dyn Records) -> Result<()> {
    let (first, second) = (record("single", "a", 1), record("single", "a", 2));
    let key = first.key.clone();
    assert!(!store.replace(second.clone(), first.revision).await?, "replaced nothing");
    assert!(store.create(first.clone()).await?);
    assert!(!store.create(second.clone()).await?, "created twice");
    assert_eq!(store.get(&key).await?.as_ref(), Some(&first));
    assert!(store.replace(second.clone(), first.revision).await?);
    assert!(!store.replace(first.clone(), first.revision).await?, "replaced a stale revision");
    assert!(!store.delete(key.clone(), first.revision).await?, "deleted a stale revision");
    assert!(store.delete(key.clone(), second.revision).await?);
    assert_eq!(store.get(&key).await?, None);

    let sized = |bytes| Record::new(key.clone(), None, vec![0; bytes]);
    assert!(matches!(store.create(sized(MAX_VALUE_BYTES + 1)).await, Err(Error::TooLarge { .. })));
    assert!(store.create(sized(MAX_VALUE_BYTES)).await?);
    Ok(())
}

async fn many_are_read_in_the_order_asked(store: &dyn Records) -> Result<()> {
    let [a, b, missing] = ["a", "b", "c"].map(|sort| record("many", sort, 1));
    assert!(store.create(a.clone()).await? && store.create(b.clone()).await?);
    assert_eq!(store.get_all(vec![b.key.clone(), missing.key, a.key.clone()]).await?, [b, a]);
    Ok(())
}

async fn a_race_has_one_winner(store: &dyn Records) -> Result<()> {
    let start = record("race", "a", RIVALS);
    assert!(store.create(start.clone()).await?);
    let rivals = (0..RIVALS).map(|n| store.replace(record("race", "a", n), start.revision));
    let winner = only_winner(try_join_all(rivals).await?);
    assert_eq!(store.get(&start.key).await?.map(|record| record.value), Some(vec![winner]));
    Ok(())
}

fn only_winner(won: Vec<bool>) -> u8 {
    let winners: Vec<u8> = (0..RIVALS).zip(won).filter_map(|(n, won)| won.then_some(n)).collect();
    assert_eq!(winners.len(), 1, "winners: {winners:?}");
    winners[0]
}

async fn writes_land_together_or_not_at_all(store: &dyn Records) -> Result<()> {
    let (old, new) = (record("left", "a", 1), record("right", "a", 2));
    let create = |record: &Record| Write::Put { record: record.clone(), replacing: None };
    assert!(store.create(old.clone()).await?);
    assert!(!store.write(vec![create(&new), create(&old)]).await?);
    assert_eq!(store.get(&new.key).await?, None, "half a write landed");

    let delete = Write::Delete { key: old.key.clone(), revision: old.revision };
    assert!(store.write(vec![create(&new), delete]).await?);
    assert_eq!((store.get(&old.key).await?, store.get(&new.key).await?), (None, Some(new)));
    Ok(())
}

async fn listings_are_ordered_and_paged(store: &dyn Records) -> Result<()> {
    let indexed = |n: u8, group: &str| Record {
        index: Some(Key::new(group, (9 - n).to_string())),
        ..record("list", &n.to_string(), n)
    };
    let mut last = None;
    for n in [3, 1, 5, 2, 4] {
        let record = indexed(n, "open");
        last = Some(record.revision);
        assert!(store.create(record).await?);
    }
    assert!(store.create(record("list2", "1", 0)).await?);

    let by_key = Query::new(By::Key, "list", 2);
    let backwards = Query { descending: true, ..by_key.clone() };
    expect_listing(store, &by_key, &[1, 2, 3, 4, 5]).await?;
    expect_listing(store, &backwards, &[5, 4, 3, 2, 1]).await?;
    expect_listing(store, &Query { after: Some("2x".into()), ..backwards }, &[2, 1]).await?;
    expect_listing(store, &Query::new(By::Index, "open", 2), &[5, 4, 3, 2, 1]).await?;

    assert!(store.write(vec![Write::Put { record: indexed(4, "shut"), replacing: last }]).await?);
    expect_listing(store, &Query::new(By::Index, "open", 2), &[5, 3, 2, 1]).await?;
    expect_listing(store, &Query::new(By::Index, "shut", 2), &[4]).await
}

async fn expect_listing(store: &dyn Records, first: &Query, expected: &[u8]) -> Result<()> {
    let mut values = Vec::new();
    // An index may take a moment to catch up.
    for _ in 0..if first.by == By::Index { 20 } else { 1 } {
        values.clear();
        let mut query = Some(first.clone());
        while let Some(this) = query {
            let page = store.list(&this).await?;
            assert!(page.records.len() <= this.limit);
            values.extend(page.records.into_iter().flat_map(|record| record.value));
            query = page.next.map(|next| Query { after: Some(next), ..this });
        }
        if values == expected {
            break;
        }
        tokio::time::sleep(SECOND / 4).await;
    }
    assert_eq!(values, expected, "{first:?}");
    Ok(())
}

pub async fn blobs(store: &dyn Blobs) -> Result<()> {
    let (key, deep) = (BlobKey::new("jobs/a/one")?, BlobKey::new("jobs/a/b/two")?);
    let (prefix, neighbour) = (BlobKey::new("jobs/a")?, BlobKey::new("jobs/ab/one")?);
    assert_eq!(store.get(&key).await?, None);
    store.put(&key, vec![1]).await?;
    assert_eq!(store.get(&key).await?, Some(vec![1]));
    assert_eq!(store.get(&prefix).await?, None, "a prefix is not a blob");

    store.put(&key, Vec::new()).await?;
    assert_eq!(store.get(&key).await?, Some(Vec::new()));
    store.put(&deep, vec![1]).await?;
    store.put(&neighbour, vec![2]).await?;
    for _twice in 0..2 {
        store.delete_prefix(&prefix).await?;
        assert_eq!((store.get(&key).await?, store.get(&deep).await?), (None, None));
    }
    assert_eq!(store.get(&neighbour).await?, Some(vec![2]), "a prefix ends at a slash");
    for _twice in 0..2 {
        store.delete(&neighbour).await?;
        assert_eq!(store.get(&neighbour).await?, None);
    }
    Ok(())
}

pub async fn queue(store: &dyn Queue) -> Result<()> {
    let receive = async |visibility, body: &str, count| {
        let delivery = store.receive(visibility, PATIENCE).await?;
        let delivery = delivery.ok_or_else(|| Error::unavailable("the queue", "nothing came"))?;
        assert_eq!((delivery.body.as_str(), delivery.receive_count), (body, count));
        Ok::<_, Error>(delivery)
    };
    let oversized = store.send("x".repeat(MAX_MESSAGE_BYTES + 1), Duration::ZERO).await;
    assert!(matches!(oversized, Err(Error::TooLarge { .. })));

    store.send("far off".into(), LONG).await?;
    store.send("again".into(), SECOND).await?;
    receive(Duration::ZERO, "again", 1).await?;
    store.acknowledge(&receive(Duration::ZERO, "again", 2).await?).await?;

    tokio::try_join!(receive(LONG, "hidden", 1), store.send("hidden".into(), Duration::ZERO))?;
    let left = store.receive(LONG, Duration::ZERO).await?;
    assert!(left.is_none(), "a delayed, hidden or acknowledged message came: {left:?}");
    Ok(())
}
