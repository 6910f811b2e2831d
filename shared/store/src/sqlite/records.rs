use async_trait::async_trait;
use rusqlite::{Connection, OptionalExtension, Row, TransactionBehavior, params};

use super::Sqlite;
use crate::records::{By, Key, Page, Query, Record, Revision, Write};
use crate::{Records, Result};

const SELECT: &str = "SELECT part, sort, index_part, index_sort, revision, value FROM records";

#[async_trait]
impl Records for Sqlite {
    async fn get(&self, key: &Key) -> Result<Option<Record>> {
        let key = key.clone();
        self.with(&self.reader, move |db| find(db, key)).await
    }

    async fn get_all(&self, keys: Vec<Key>) -> Result<Vec<Record>> {
        let read = |db: &mut Connection| {
            keys.into_iter().filter_map(|key| find(db, key).transpose()).collect()
        };
        self.with(&self.reader, read).await
    }

    async fn write(&self, writes: Vec<Write>) -> Result<bool> {
        writes.iter().try_for_each(Write::check)?;
        self.with(&self.writer, move |db| {
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            for write in &writes {
                if apply(&transaction, write)? == 0 {
                    return Ok(false);
                }
            }
            transaction.commit().map(|()| true)
        })
        .await
    }

    async fn erase_leftovers(&self) -> Result<()> {
        // Free pages and the log both keep old content.
        let rewrite = "VACUUM; PRAGMA wal_checkpoint(TRUNCATE);";
        self.with(&self.writer, |db| db.execute_batch(rewrite)).await
    }

    async fn list(&self, query: &Query) -> Result<Page> {
        let Query { by, partition, descending, after, limit } = query.clone();
        let (part, sort) = match by {
            By::Key => ("part", "sort"),
            By::Index => ("index_part", "index_sort"),
        };
        let order = if descending { "DESC" } else { "ASC" };
        // No sort key is empty, so `> ''` starts from either end.
        let past = if descending && after.is_some() { "<" } else { ">" };
        let sql = format!(
            "{SELECT} WHERE {part} = ? AND {sort} {past} ? ORDER BY {sort} {order} LIMIT ?"
        );
        let rows = i64::try_from(limit).unwrap_or(i64::MAX).saturating_add(1);
        let mut records: Vec<Record> = self
            .with(&self.reader, move |db| {
                db.prepare_cached(&sql)?
                    .query_map(params![partition, after.unwrap_or_default(), rows], record)?
                    .collect()
            })
            .await?;
        let more = records.len() > limit;
        records.truncate(limit);
        let next = records.last().filter(|_| more).and_then(|last| match by {
            By::Key => Some(last.key.sort.clone()),
            By::Index => last.index.as_ref().map(|index| index.sort.clone()),
        });
        Ok(Page { records, next })
    }
}

fn find(db: &Connection, Key { partition, sort }: Key) -> rusqlite::Result<Option<Record>> {
    db.prepare_cached(&format!("{SELECT} WHERE part = ? AND sort = ?"))?
        .query_row([partition, sort], record)
        .optional()
}

/// Returns how many rows met the condition.
fn apply(db: &Connection, write: &Write) -> rusqlite::Result<usize> {
    match write {
        Write::Delete { key, revision } => db
            .prepare_cached("DELETE FROM records WHERE part = ? AND sort = ? AND revision = ?")?
            .execute(params![key.partition, key.sort, revision.0]),
        Write::Put { record: Record { key, index, value, revision }, replacing } => {
            let (part, sort) = index.as_ref().map(|key| (&key.partition, &key.sort)).unzip();
            match replacing {
                None => db
                    .prepare_cached("INSERT OR IGNORE INTO records VALUES (?, ?, ?, ?, ?, ?)")?
                    .execute(params![key.partition, key.sort, part, sort, revision.0, value]),
                Some(old) => db
                    .prepare_cached(
                        "UPDATE records SET index_part = ?, index_sort = ?, revision = ?, value = ?
                         WHERE part = ? AND sort = ? AND revision = ?",
                    )?
                    .execute(params![
                        part,
                        sort,
                        revision.0,
                        value,
                        key.partition,
                        key.sort,
                        old.0
                    ]),
            }
        }
    }
}

fn record(row: &Row) -> rusqlite::Result<Record> {
    let index = Option::zip(row.get(2)?, row.get(3)?);
    Ok(Record {
        key: Key { partition: row.get(0)?, sort: row.get(1)? },
        index: index.map(|(partition, sort)| Key { partition, sort }),
        revision: Revision(row.get(4)?),
        value: row.get(5)?,
    })
}
