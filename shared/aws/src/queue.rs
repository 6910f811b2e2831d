use std::time::Duration;

use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_sdk_sqs::Client;
use aws_sdk_sqs::types::MessageSystemAttributeName::ApproximateReceiveCount;
use store::queue::MAX_MESSAGE_BYTES;
use store::{Delivery, Error, Queue, Result};

use crate::{impatient, unavailable};

const STORE: &str = "SQS";

pub struct Sqs {
    pub(crate) client: Client,
    /// A client whose timeout is longer than a long poll.
    pub(crate) poller: Client,
    url: String,
}

impl Sqs {
    pub fn new(aws: &SdkConfig, url: &str) -> Self {
        Self { client: Client::new(&impatient(aws)), poller: Client::new(aws), url: url.to_owned() }
    }
}

#[async_trait]
impl Queue for Sqs {
    async fn send(&self, body: String, delay: Duration) -> Result<()> {
        Error::check_size("a message", body.len(), MAX_MESSAGE_BYTES)?;
        let request = self.client.send_message().queue_url(&self.url).message_body(body);
        let reply = request.delay_seconds(seconds(delay, 900)).send().await;
        reply.map(drop).map_err(|error| unavailable(STORE, &error))
    }

    async fn receive(&self, visibility: Duration, wait: Duration) -> Result<Option<Delivery>> {
        let request = (self.poller.receive_message().queue_url(&self.url))
            .visibility_timeout(seconds(visibility, 12 * 3600))
            .wait_time_seconds(seconds(wait, 20))
            .message_system_attribute_names(ApproximateReceiveCount);
        let reply = request.send().await.map_err(|error| unavailable(STORE, &error))?;
        Ok(reply.messages.into_iter().flatten().next().map(|message| {
            let count = message.attributes().and_then(|all| all.get(&ApproximateReceiveCount));
            Delivery {
                receive_count: count.and_then(|count| count.parse().ok()).unwrap_or(1),
                body: message.body.unwrap_or_default(),
                receipt: message.receipt_handle.unwrap_or_default(),
            }
        }))
    }

    async fn acknowledge(&self, delivery: &Delivery) -> Result<()> {
        let request = self.client.delete_message().queue_url(&self.url);
        let reply = request.receipt_handle(&delivery.receipt).send().await;
        reply.map(drop).map_err(|error| unavailable(STORE, &error))
    }
}

/// Rounded up.
fn seconds(span: Duration, most: i32) -> i32 {
    i32::try_from(span.as_millis().div_ceil(1000)).map_or(most, |seconds| seconds.min(most))
}
