//! The ids of reports, findings, retests and chats.

use crate::{Error, Result};

/// Sorts by creation time, and cannot be guessed.
pub(crate) fn new_id() -> String {
    let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
    format!("{:011x}{:013x}", jiff::Timestamp::now().as_millisecond(), (high ^ low) >> 12)
}

/// The creation time in an id from [`new_id`].
pub(crate) fn created_at_of(id: &str) -> jiff::Timestamp {
    let milliseconds = id.get(..11).and_then(|it| i64::from_str_radix(it, 16).ok());
    milliseconds.and_then(|it| jiff::Timestamp::from_millisecond(it).ok()).unwrap_or_default()
}

pub(crate) fn is_id(text: &str) -> bool {
    text.len() == 24 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Splits `PARENT-NUMBER` into the parent's id and a zero-based index. A finding's parent is its
/// report, and a retest's parent is its finding.
fn split<'a>(id: &'a str, what: &'static str) -> Result<(&'a str, usize)> {
    let parts = id.rsplit_once('-');
    let parts = parts.and_then(|(of, n)| Some((of, n.parse::<usize>().ok()?.checked_sub(1)?)));
    parts.ok_or(Error::NotFound(what))
}

pub(crate) fn parse_finding_id(finding_id: &str) -> Result<(&str, usize)> {
    Some(split(finding_id, "Finding")?).filter(|it| is_id(it.0)).ok_or(Error::NotFound("Finding"))
}

/// The report's id, and the indexes of the finding and of its retest.
pub(crate) fn parse_retest_id(id: &str) -> Result<(&str, usize, usize)> {
    let (finding, retest) = split(id, "Retest")?;
    parse_finding_id(finding).map(|(report, finding)| (report, finding, retest))
}
