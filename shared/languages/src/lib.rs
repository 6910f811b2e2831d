//! For each language: lowering to `ir`, module resolution, and models of its platform.

pub mod python;
