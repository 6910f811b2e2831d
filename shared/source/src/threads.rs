//! The threads that read and parse files.

use std::sync::LazyLock;

use rayon::{ThreadPool, ThreadPoolBuilder};

/// Lowering recurses as deep as the syntax, up to its limit.
pub const STACK_BYTES: usize = 64 << 20;
/// More threads than cores help with downloads, which mostly wait.
const MIN_THREADS: usize = 4;

static POOL: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).max(MIN_THREADS);
    ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build().ok()
});

/// Rayon's iterators within `work` run on those threads.
pub fn parallel<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    match &*POOL {
        Some(pool) => pool.install(work),
        None => work(),
    }
}
