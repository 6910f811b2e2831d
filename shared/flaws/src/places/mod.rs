//! The installed code that stands for what a fix changed.

pub mod choice;
pub mod counterparts;
pub mod files;
pub mod indirect;
pub mod top_level;
