//! Records in one table, keyed by `pk` and `sk`, with the index `listed` on `ipk` and `isk`.

use std::collections::HashMap;

use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::error::BuildError;
use aws_sdk_dynamodb::operation::put_item::PutItemError;
use aws_sdk_dynamodb::operation::transact_write_items::TransactWriteItemsError;
use aws_sdk_dynamodb::types::{AttributeValue, Delete, Put, TransactWriteItem};
use store::records::{By, Key, Page, Query, Record, Revision, Write};
use store::{Error, Records, Result};

use crate::{impatient, unavailable};

const STORE: &str = "DynamoDB";
const INDEX: &str = "listed";

type Item = HashMap<String, AttributeValue>;

pub struct Table {
    pub(crate) client: Client,
    name: String,
}

impl Table {
    pub fn new(aws: &SdkConfig, name: &str) -> Self {
        Self { client: Client::new(&impatient(aws)), name: name.to_owned() }
    }

    /// Writes one record without a transaction, which costs half as much.
    async fn put(&self, record: Record, replacing: Option<Revision>) -> Result<bool> {
        let (condition, values) = condition(replacing);
        // The SDK retries a write whose reply was lost. Only transactions have an idempotency
        // token, so accept the new revision too.
        let condition = format!("{condition} OR rev = :new");
        let request = (self.client.put_item().table_name(&self.name))
            .condition_expression(condition)
            .set_expression_attribute_values(values)
            .expression_attribute_values(":new", number(record.revision))
            .set_item(Some(item(record)));
        match request.send().await {
            Ok(_) => Ok(true),
            Err(error) => match error.as_service_error() {
                Some(
                    PutItemError::ConditionalCheckFailedException(_)
                    | PutItemError::TransactionConflictException(_),
                ) => Ok(false),
                _ => Err(unavailable(STORE, &error)),
            },
        }
    }

    fn action(&self, write: Write) -> std::result::Result<TransactWriteItem, BuildError> {
        let action = TransactWriteItem::builder();
        Ok(match write {
            Write::Put { record, replacing } => {
                let (condition, values) = condition(replacing);
                let put = (Put::builder().table_name(&self.name).set_item(Some(item(record))))
                    .condition_expression(condition)
                    .set_expression_attribute_values(values);
                action.put(put.build()?).build()
            }
            Write::Delete { key, revision } => {
                let delete = (Delete::builder().table_name(&self.name).set_key(Some(keyed(key))))
                    .condition_expression("rev = :old")
                    .expression_attribute_values(":old", number(revision));
                action.delete(delete.build()?).build()
            }
        })
    }
}

#[async_trait]
impl Records for Table {
    async fn get(&self, key: &Key) -> Result<Option<Record>> {
        let request = self.client.get_item().table_name(&self.name).consistent_read(true);
        let reply = request.set_key(Some(keyed(key.clone()))).send().await;
        reply.map_err(|error| unavailable(STORE, &error))?.item.map(record).transpose()
    }

    async fn write(&self, mut writes: Vec<Write>) -> Result<bool> {
        writes.iter().try_for_each(Write::check)?;
        if let [Write::Put { .. }] = writes[..]
            && let Some(Write::Put { record, replacing }) = writes.pop()
        {
            return self.put(record, replacing).await;
        }
        let actions = writes.into_iter().map(|write| self.action(write));
        let actions = actions.collect::<std::result::Result<_, _>>();
        let actions = actions.map_err(|error| Error::unavailable(STORE, error))?;
        let request = self.client.transact_write_items().set_transact_items(Some(actions));
        let Err(error) = request.send().await else { return Ok(true) };
        let lost = ["ConditionalCheckFailed", "TransactionConflict", "ThrottlingError"];
        match error.as_service_error() {
            Some(TransactWriteItemsError::TransactionCanceledException(cancelled))
                if (cancelled.cancellation_reasons().iter())
                    .any(|reason| reason.code().is_some_and(|code| lost.contains(&code))) =>
            {
                Ok(false)
            }
            _ => Err(unavailable(STORE, &error)),
        }
    }

    async fn list(&self, query: &Query) -> Result<Page> {
        let (partition, sort) = if query.by == By::Key { ("pk", "sk") } else { ("ipk", "isk") };
        let mut condition = format!("{partition} = :partition");
        let mut values = Item::from([(":partition".into(), text(&query.partition))]);
        if let Some(after) = &query.after {
            condition +=
                &format!(" AND {sort} {} :after", if query.descending { '<' } else { '>' });
            values.insert(":after".into(), text(after));
        }
        let request = (self.client.query().table_name(&self.name))
            .set_index_name((query.by == By::Index).then(|| INDEX.into()))
            .consistent_read(query.by == By::Key)
            .key_condition_expression(condition)
            .set_expression_attribute_values(Some(values))
            .scan_index_forward(!query.descending)
            .limit(i32::try_from(query.limit).unwrap_or(i32::MAX));
        let reply = request.send().await.map_err(|error| unavailable(STORE, &error))?;
        Ok(Page {
            next: reply.last_evaluated_key.and_then(|key| key.get(sort)?.as_s().ok().cloned()),
            records: reply.items.into_iter().flatten().map(record).collect::<Result<_>>()?,
        })
    }
}

fn condition(replacing: Option<Revision>) -> (&'static str, Option<Item>) {
    match replacing {
        Some(old) => ("rev = :old", Some(Item::from([(":old".into(), number(old))]))),
        None => ("attribute_not_exists(pk)", None),
    }
}

fn text(value: impl Into<String>) -> AttributeValue {
    AttributeValue::S(value.into())
}

fn number(revision: Revision) -> AttributeValue {
    AttributeValue::N(revision.0.to_string())
}

fn keyed(key: Key) -> Item {
    Item::from([("pk".into(), text(key.partition)), ("sk".into(), text(key.sort))])
}

fn item(record: Record) -> Item {
    let mut item = keyed(record.key);
    if let Some(index) = record.index {
        item.extend([("ipk".into(), text(index.partition)), ("isk".into(), text(index.sort))]);
    }
    item.insert("rev".into(), number(record.revision));
    item.insert("body".into(), AttributeValue::B(record.value.into()));
    item
}

fn record(item: Item) -> Result<Record> {
    let key = |partition: &str, sort: &str| {
        Some(Key::new(item.get(partition)?.as_s().ok()?, item.get(sort)?.as_s().ok()?))
    };
    let read = || {
        Some(Record {
            key: key("pk", "sk")?,
            index: key("ipk", "isk"),
            value: item.get("body")?.as_b().ok()?.as_ref().to_vec(),
            revision: Revision(item.get("rev")?.as_n().ok()?.parse().ok()?),
        })
    };
    read().ok_or_else(|| Error::unavailable(STORE, "the table has an item that is not a record"))
}
