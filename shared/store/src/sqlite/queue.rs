use std::time::Duration;

use async_trait::async_trait;
use rusqlite::{Connection, OptionalExtension, params};
use tokio::time::Instant;

use super::Sqlite;
use crate::queue::MAX_MESSAGE_BYTES;
use crate::{Delivery, Error, Queue, Result};

#[async_trait]
impl Queue for Sqlite {
    async fn send(&self, body: String, delay: Duration) -> Result<()> {
        Error::check_size("a message", body.len(), MAX_MESSAGE_BYTES)?;
        self.with(&self.writer, move |db| {
            db.prepare_cached("INSERT INTO messages (visible_at, body) VALUES (?, ?)")?
                .execute(params![millis_in(delay), body])
        })
        .await?;
        self.sent.notify_waiters();
        Ok(())
    }

    async fn receive(&self, visibility: Duration, wait: Duration) -> Result<Option<Delivery>> {
        let deadline = Instant::now() + wait;
        loop {
            // Subscribe before the query, so that a send in between is not missed.
            let sent = self.sent.notified();
            let due = self.with(&self.reader, |db| next_due(db)).await?;
            if due == Some(Duration::ZERO)
                && let Some(found) = self.with(&self.writer, move |db| take(db, visibility)).await?
            {
                return Ok(Some(found));
            }
            let left = deadline.saturating_duration_since(Instant::now());
            if left.is_zero() {
                return Ok(None);
            }
            tokio::select! {
                () = sent => {}
                () = tokio::time::sleep(due.unwrap_or(left).min(left)) => {}
            }
        }
    }

    async fn acknowledge(&self, delivery: &Delivery) -> Result<()> {
        let (id, count) = (delivery.receipt.clone(), delivery.receive_count);
        self.with(&self.writer, move |db| {
            db.prepare_cached("DELETE FROM messages WHERE id = ? AND receive_count = ?")?
                .execute(params![id, count])
                .map(drop)
        })
        .await
    }
}

fn next_due(db: &Connection) -> rusqlite::Result<Option<Duration>> {
    let at: Option<i64> = db
        .prepare_cached("SELECT min(visible_at) FROM messages")?
        .query_row([], |row| row.get(0))?;
    let now = millis_in(Duration::ZERO);
    Ok(at.map(|at| Duration::from_millis(u64::try_from(at - now).unwrap_or(0))))
}

fn take(db: &mut Connection, visibility: Duration) -> rusqlite::Result<Option<Delivery>> {
    let transaction = db.transaction()?;
    let delivery = transaction
        .prepare_cached(
            "UPDATE messages SET visible_at = ?, receive_count = receive_count + 1
             WHERE id = (SELECT id FROM messages WHERE visible_at <= ? ORDER BY visible_at LIMIT 1)
             RETURNING body, CAST(id AS TEXT), receive_count",
        )?
        .query_row([millis_in(visibility), millis_in(Duration::ZERO)], |row| {
            Ok(Delivery { body: row.get(0)?, receipt: row.get(1)?, receive_count: row.get(2)? })
        })
        .optional()?;
    transaction.commit()?;
    Ok(delivery)
}

fn millis_in(span: Duration) -> i64 {
    let span = i64::try_from(span.as_millis()).unwrap_or(i64::MAX);
    jiff::Timestamp::now().as_millisecond().saturating_add(span)
}
