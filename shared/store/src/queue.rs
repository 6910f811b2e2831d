//! Messages that are delivered at least once, in no promised order.

use std::time::Duration;

use async_trait::async_trait;

use crate::Result;

pub const MAX_MESSAGE_BYTES: usize = 256 << 10;

#[async_trait]
pub trait Queue: Send + Sync {
    /// The delay is at most 15 minutes, and may be rounded up to whole seconds.
    async fn send(&self, body: String, delay: Duration) -> Result<()>;

    /// Waits up to `wait` (at most 20 seconds) for a message. It is delivered again after
    /// `visibility` unless it is acknowledged.
    async fn receive(&self, visibility: Duration, wait: Duration) -> Result<Option<Delivery>>;

    /// Removes the message. If it has been delivered again since, it may stay.
    async fn acknowledge(&self, delivery: &Delivery) -> Result<()>;
}

#[derive(Clone, Debug)]
pub struct Delivery {
    pub body: String,
    /// An opaque handle that only the adapter interprets.
    pub receipt: String,
    /// 1 on the first delivery.
    pub receive_count: u32,
}
