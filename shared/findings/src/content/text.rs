//! Bounds on texts: a person's is refused when it is too long, and any other is clipped.

use crate::{Error, Result};

pub(crate) const MAX_LINE_BYTES: usize = 1_000;
pub(crate) const MAX_PROSE_BYTES: usize = 50_000;

pub(crate) fn within<'a>(name: &str, typed: &'a str, bytes: usize) -> Result<&'a str> {
    match typed.trim() {
        text if text.len() <= bytes => Ok(text),
        _ => Err(Error::invalid(format!("{name} may have {bytes} bytes at most"))),
    }
}

/// Trimmed, and refused if it is blank or too long.
pub(crate) fn required(name: &str, typed: &str, bytes: usize) -> Result<String> {
    match within(name, typed, bytes)? {
        "" => Err(Error::invalid(format!("{name} is blank"))),
        text => Ok(text.to_owned()),
    }
}

/// A short text, unless it is blank.
pub fn filled(text: &str) -> Option<String> {
    Some(clipped(text, MAX_LINE_BYTES)).filter(|text| !text.is_empty())
}

pub(crate) fn clipped(text: &str, bytes: usize) -> String {
    let text = text.trim();
    match text.len() <= bytes {
        true => text.to_owned(),
        false => format!("{}…", &text[..text.floor_char_boundary(bytes - '…'.len_utf8())]),
    }
}
