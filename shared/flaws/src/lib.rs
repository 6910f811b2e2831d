//! Where a flaw lies in an installed release. `docs/analysis.md` is the specification.
//!
//! `advisory` reads what the advisory lists, says and links. `fix` finds what the fix changed, and
//! `places` the code that stands for that in the installed `package`. `derive` weighs them into one
//! `record`.

mod advisory;
mod derive;
mod fix;
mod package;
mod places;
mod record;

pub use advisory::text::{Named, parts};
pub use derive::{Derivation, Subject, from_list, without_source};
pub use package::{Catalog, Entry, FunctionKey, Kind, Language, Outline, Release, Releases};
pub use record::{Guard, Place, Record, Scope};

/// For patterns that are written in the source.
fn regex(pattern: &str) -> regex::Regex {
    regex::Regex::new(pattern).expect("a valid pattern")
}

/// `list` is separated by white space.
fn listed(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| entry == word)
}

/// The identifiers in a text.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_part = |c: char| c.is_alphanumeric() || "_$".contains(c);
    text.split(move |c| !is_part(c)).filter(|word| !word.is_empty())
}
