//! Tiny projects and packages, each with the answer that it must get.

#![allow(clippy::unwrap_used)]

mod case;
mod fix_kinds;
mod fixes;
mod gaps;
mod go;
mod indirect;
mod javascript;
mod jvm;
mod python;
mod rust;
mod shallow;
mod targets;
mod unseen;
