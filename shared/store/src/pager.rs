//! Reading a partition page by page.

use crate::records::{By, Query, Record};
use crate::{Records, Result};

const PAGE_SIZE: usize = 1_000;

pub struct Pager<'a> {
    records: &'a dyn Records,
    /// None after the last page.
    query: Option<Query>,
}

impl Pager<'_> {
    /// None after the last page. An earlier page may be empty.
    pub async fn next_page(&mut self) -> Result<Option<Vec<Record>>> {
        let Some(query) = self.query.take() else { return Ok(None) };
        let page = self.records.list(&query).await?;
        self.query = page.next.map(|after| Query { after: Some(after), ..query });
        Ok(Some(page.records))
    }
}

impl dyn Records {
    pub fn pages(&self, query: Query) -> Pager<'_> {
        Pager { records: self, query: Some(query) }
    }

    pub async fn list_all(&self, by: By, partition: &str) -> Result<Vec<Record>> {
        self.list_after(by, partition, None).await
    }

    /// All records of the partition whose sort key follows `after`.
    pub async fn list_after(
        &self,
        by: By,
        partition: &str,
        after: Option<String>,
    ) -> Result<Vec<Record>> {
        let mut pages = self.pages(Query { after, ..Query::new(by, partition, PAGE_SIZE) });
        let mut all = Vec::new();
        while let Some(page) = pages.next_page().await? {
            all.extend(page);
        }
        Ok(all)
    }
}
