//! The product's vocabulary and its rules: ids, packages, advisories, evidence, the verdict.
//!
//! Nothing here does I/O or reads a clock, so a verdict can be derived again from stored evidence.

pub mod advisory;
pub mod archive;
pub mod code;
pub mod cvss;
pub mod evidence;
pub mod flaw;
pub mod gap;
pub mod history;
pub mod ids;
pub mod inventory;
pub mod package;
pub mod purl;
pub mod question;
pub mod review;
pub mod secret;
pub mod untrusted;
pub mod upgrade;
pub mod verdict;
pub mod version;

pub use advisory::Advisory;
pub use evidence::Evidence;
pub use gap::{Gap, GapKind};
pub use ids::{CommitId, VulnId};
pub use inventory::Inventory;
pub use package::{Ecosystem, PackageId, Scope};
pub use purl::Purl;
pub use question::Question;
pub use secret::Secret;
pub use verdict::{Decision, Verdict};
