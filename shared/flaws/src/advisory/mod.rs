//! Reads an advisory's symbols, text and links.

pub mod folders;
pub mod links;
pub mod names;
pub mod text;
