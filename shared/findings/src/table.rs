//! A partition whose records all hold one type, keyed by id.

use std::marker::PhantomData;
use std::sync::Arc;

use jobs::JobId;
use serde::Serialize;
use serde::de::DeserializeOwned;
use store::Records;
use store::records::{By, Key, Record, Revision, Write};

use crate::encoding::{decode, encode};
use crate::{Error, Result};

pub(crate) trait Row: Serialize + DeserializeOwned {
    const PARTITION: &str;
    /// Names the row in errors, like `Chat`.
    const NOUN: &str;

    fn id(&self) -> &str;

    fn read(record: &Record) -> Result<Self> {
        decode(&format!("A {}", Self::NOUN.to_lowercase()), &record.value)
    }

    fn write(&self, replacing: Option<Revision>) -> Result<Write> {
        Ok(Write::put(Key::new(Self::PARTITION, self.id()), encode(self)?, replacing))
    }
}

#[derive(Clone)]
pub(crate) struct Table<T> {
    pub records: Arc<dyn Records>,
    row: PhantomData<fn() -> T>,
}

impl<T: Row> Table<T> {
    pub fn new(records: Arc<dyn Records>) -> Self {
        Self { records, row: PhantomData }
    }

    pub async fn record(&self, id: &str) -> Result<Record> {
        self.records.get(&Self::key(id)?).await?.ok_or(Error::NotFound(T::NOUN))
    }

    pub async fn get(&self, id: &str) -> Result<T> {
        T::read(&self.record(id).await?)
    }

    /// In the order of their ids.
    pub async fn all(&self) -> Result<Vec<Record>> {
        Ok(self.records.list_all(By::Key, T::PARTITION).await?)
    }

    /// Stores the row as `change` leaves it, together with the writes that `change` returns. With
    /// None nothing is written. After a conflict `change` is called again.
    pub async fn update(
        &self,
        id: &str,
        change: impl Fn(&mut T) -> Result<Option<Vec<Write>>>,
    ) -> Result<T> {
        let attempt = |record: Option<Record>| {
            let record = record.ok_or(Error::NotFound(T::NOUN))?;
            let mut row = T::read(&record)?;
            let Some(mut writes) = change(&mut row)? else { return Ok((row, Vec::new())) };
            writes.push(row.write(Some(record.revision))?);
            Ok((row, writes))
        };
        self.records.update(&Self::key(id)?, attempt).await
    }

    /// Every id has the form of a job's id, which keeps other text away from the store.
    pub fn key(id: &str) -> Result<Key> {
        JobId::parse(id).map(|_| Key::new(T::PARTITION, id)).ok_or(Error::NotFound(T::NOUN))
    }
}
