//! Records and the queue in one SQLite database.

mod queue;
mod records;

use std::path::Path;
use std::sync::Arc;

use rusqlite::{Connection, TransactionBehavior};
use tokio::sync::{Mutex, Notify};

use crate::{Error, Result};

/// Kept in `user_version`.
const FORMAT: u32 = 1;

const SCHEMA: &str = "
    CREATE TABLE records (
        part TEXT NOT NULL,
        sort TEXT NOT NULL,
        index_part TEXT,
        index_sort TEXT,
        revision INTEGER NOT NULL,
        value BLOB NOT NULL,
        PRIMARY KEY (part, sort)
    );
    CREATE INDEX records_by_index ON records (index_part, index_sort);
    CREATE TABLE messages (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        visible_at INTEGER NOT NULL,
        receive_count INTEGER NOT NULL DEFAULT 0,
        body TEXT NOT NULL
    );
    CREATE INDEX messages_by_time ON messages (visible_at);";

type Shared = Arc<Mutex<Connection>>;

pub struct Sqlite {
    name: String,
    writer: Shared,
    /// A file has a second connection, so that reads never wait for a write to reach the disk.
    reader: Shared,
    sent: Notify,
}

impl Sqlite {
    /// A new file is readable only by its owner, since records can hold a model's API key.
    pub fn open(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        #[cfg(unix)]
        create_private(path).map_err(|error| Error::unavailable(&name, error))?;
        let failed = |error| Error::unavailable(&name, error);
        let writer = prepare(Connection::open(path).map_err(failed)?, &name)?;
        let reader = Arc::new(Mutex::new(Connection::open(path).map_err(failed)?));
        Ok(Self { name, writer, reader, sent: Notify::new() })
    }

    pub fn in_memory() -> Result<Self> {
        let name = "the database in memory".to_owned();
        let connection = Connection::open_in_memory().map_err(|e| Error::unavailable(&name, e))?;
        let writer = prepare(connection, &name)?;
        Ok(Self { name, reader: writer.clone(), writer, sent: Notify::new() })
    }

    async fn with<T: Send + 'static>(
        &self,
        connection: &Shared,
        action: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let mut connection = connection.clone().lock_owned().await;
        // An in-memory database never blocks, and switching threads would be most of the cost.
        if Arc::ptr_eq(&self.reader, &self.writer) {
            return action(&mut connection).map_err(|error| Error::unavailable(&self.name, error));
        }
        tokio::task::spawn_blocking(move || action(&mut connection))
            .await
            .map_err(|error| Error::unavailable(&self.name, error))?
            .map_err(|error| Error::unavailable(&self.name, error))
    }
}

/// SQLite gives its journals the mode of this file.
#[cfg(unix)]
fn create_private(path: &Path) -> std::io::Result<()> {
    use std::os::unix::fs::OpenOptionsExt;
    // Closing a file that SQLite has open would drop its locks.
    if !path.exists() {
        std::fs::File::options().append(true).create(true).mode(0o600).open(path)?;
    }
    Ok(())
}

fn prepare(mut connection: Connection, name: &str) -> Result<Shared> {
    let found = create_if_new(&mut connection).map_err(|error| Error::unavailable(name, error))?;
    if found > FORMAT {
        return Err(Error::NewerFormat { what: name.to_owned(), found, known: FORMAT });
    }
    connection
        .execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")
        .map_err(|error| Error::unavailable(name, error))?;
    Ok(Arc::new(Mutex::new(connection)))
}

/// Returns the format that the database had, 0 for a new one.
fn create_if_new(connection: &mut Connection) -> rusqlite::Result<u32> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let found = transaction.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if found == 0 {
        transaction.execute_batch(SCHEMA)?;
        transaction.pragma_update(None, "user_version", FORMAT)?;
    }
    transaction.commit()?;
    Ok(found)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::records::{Key, Record};
    use crate::{Queue, Records};

    #[tokio::test]
    async fn contents_outlive_the_connection() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("db");
        let record = Record::new(Key::new("a", "b"), None, b"kept".to_vec());
        let first = Sqlite::open(&path).unwrap();
        first.create(record.clone()).await.unwrap();
        first.send("waiting".into(), Duration::ZERO).await.unwrap();
        drop(first);

        let second = Sqlite::open(&path).unwrap();
        assert_eq!(second.get(&record.key).await.unwrap(), Some(record));
        let delivery = second.receive(Duration::ZERO, Duration::ZERO).await.unwrap();
        assert_eq!(delivery.unwrap().body, "waiting");
    }

    #[test]
    fn a_newer_format_is_refused_and_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("db");
        Connection::open(&path).unwrap().pragma_update(None, "user_version", 99).unwrap();
        let before = std::fs::read(&path).unwrap();

        let message = Sqlite::open(&path).err().unwrap().to_string();
        assert!(message.contains("format 99") && message.contains("upgrade"), "{message}");
        assert_eq!(std::fs::read(&path).unwrap(), before);
    }
}
