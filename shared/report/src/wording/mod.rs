//! Every sentence about a result, shared by all renderers. Untrusted text in them is already
//! shortened and on one line, but not yet escaped for any format.

pub(crate) mod callers;
pub(crate) mod facts;
pub(crate) mod flaw;
pub(crate) mod path;
pub(crate) mod releases;
pub(crate) mod remedy;
pub(crate) mod review;
pub(crate) mod rule;
pub(crate) mod work_list;

pub(crate) use domain::untrusted::listing;

/// A clause as a sentence.
pub(crate) fn sentence(clause: &str) -> String {
    let mut chars = clause.trim_end_matches('.').chars();
    let first: String = chars.next().into_iter().flat_map(char::to_uppercase).collect();
    format!("{first}{}.", chars.as_str())
}

/// Like `1 file` or `2 files`.
pub(crate) fn count(number: usize, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}

/// The first few lines, and then one that says how many were left out.
pub(crate) fn at_most(most: usize, lines: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut lines = lines.into_iter();
    let mut kept: Vec<String> = lines.by_ref().take(most).collect();
    match lines.count() {
        0 => {}
        more => kept.push(format!("… and {more} more, left out here")),
    }
    kept
}
