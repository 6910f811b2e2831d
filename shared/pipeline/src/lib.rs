//! The assessment stages, and the worker loop that runs them.

mod cache;
mod codebase;
mod fix_commits;
mod stages;
mod tasks;
pub mod worker;

pub use cache::BlobCache;
pub use fix_commits::FixCommits;
pub use stages::{Fixes, Reviewer, Services, Stages, Survey, assessment};
