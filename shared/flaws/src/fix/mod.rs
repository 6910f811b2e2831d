//! Finds what the fix changed: in its commits, or else between two releases.

pub mod changes;
pub mod commits;
pub mod guards;
pub mod imports;
pub mod lines;
pub mod native;
pub mod ranking;
pub mod releases;
