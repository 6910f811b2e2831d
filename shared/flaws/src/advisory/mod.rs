//! What an advisory lists, says and links.

pub mod folders;
pub mod links;
pub mod names;
pub mod text;
