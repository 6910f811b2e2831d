//! The assessment stages, and the worker loop that runs them.

mod cache;
mod stages;
pub mod worker;
mod workspace;

pub use cache::BlobCache;
pub use stages::{Reviewer, Services, Stages, Survey, assessment};
