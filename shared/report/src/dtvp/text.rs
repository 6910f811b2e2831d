//! Strings that are safe to hand to DTVP.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::wording::at_most;
use domain::untrusted::{clip, printable};

/// Above any sentence that `wording` builds, so that none of those is shortened.
const MAX_BYTES: usize = 6000;
const MAX_ITEMS: usize = 50;

/// One line of bounded length, free of control characters and of DTVP's own markup.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(transparent)]
pub struct Text(String);

impl Text {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(defuse(&printable(&clip(text, MAX_BYTES))))
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A name, version or path.
pub(super) fn label(text: impl ToString) -> Text {
    domain::untrusted::name(text).into()
}

/// A capped list whose last item says how many were left out.
pub(super) fn texts(items: impl IntoIterator<Item = String>) -> Vec<Text> {
    at_most(MAX_ITEMS, items).into_iter().map(Text::from).collect()
}

/// The same, of names.
pub(super) fn labels<T: ToString>(items: impl IntoIterator<Item = T>) -> Vec<Text> {
    texts(items.into_iter().map(domain::untrusted::name))
}

/// Breaks the markers that DTVP parses back out of saved text, such as `[Rescored: 0.0]`, and the
/// heading by which it recognises a report to leave out.
pub(super) fn defuse(text: &str) -> String {
    let opens_marker = |rest: &str| {
        let rest = rest.trim_start().as_bytes();
        ["rescored", "team"].iter().any(|word| {
            rest.split_at_checked(word.len()).is_some_and(|(head, tail)| {
                head.eq_ignore_ascii_case(word.as_bytes())
                    && matches!(tail.first(), Some(b':' | b' '))
            })
        })
    };
    let mut pieces = text.split('[');
    let mut defused = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        defused.push(if opens_marker(piece) { '(' } else { '[' });
        defused.push_str(piece);
    }
    for (heading, harmless) in [
        ("VULNERABILITY ASSESSMENT REPORT", "vulnerability-assessment report"),
        ("HUMAN REVIEW REQUIRED:", "human review required,"),
    ] {
        if defused.contains(heading) {
            defused = defused.replace(heading, harmless);
        }
    }
    defused
}
