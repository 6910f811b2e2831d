//! Running work off the async threads, or several reads at once.

use futures::{StreamExt, TryStreamExt};

use crate::Result;

const PARALLEL_READS: usize = 8;

/// Runs `read` on a few items at a time, and returns the results in order.
pub(crate) async fn read_all<I, T, F: Future<Output = Result<T>>>(
    items: impl IntoIterator<Item = I>,
    read: impl FnMut(I) -> F,
) -> Result<Vec<T>> {
    futures::stream::iter(items).map(read).buffered(PARALLEL_READS).try_collect().await
}

/// Runs CPU-heavy work on a blocking thread. A panic is resumed in the caller.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(|error| error.try_into_panic()) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down.
        Err(Err(_)) => std::future::pending().await,
    }
}
