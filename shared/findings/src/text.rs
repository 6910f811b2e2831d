//! Length checks for text that a person enters.

use crate::{Error, Result};

/// The limit for a goal, a reason or a message.
pub(crate) const MAX_NOTE_BYTES: usize = 10_000;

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

/// Like `2 findings`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
