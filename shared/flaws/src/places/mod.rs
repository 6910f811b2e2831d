//! Finds the installed code that corresponds to what a fix changed.

pub mod counterparts;
pub mod files;
pub mod indirect;
pub mod place_set;
pub mod top_level;
