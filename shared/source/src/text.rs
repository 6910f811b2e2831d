//! Bytes and words that come from outside.

use std::io::{self, Read};

/// Bytes as text: UTF-8, or what a byte order mark says.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// How much of a file decides whether it is text.
const SAMPLE_BYTES: usize = 8 << 10;
/// Text has far fewer control characters than one in this many; random bytes have one in ten.
const BYTES_PER_CONTROL: usize = 32;

/// A project's or a package's file as text. A carriage return by itself ends a line, as it does
/// for most compilers.
pub(crate) fn source_text(bytes: &[u8]) -> io::Result<String> {
    let mut text = decode(bytes);
    let sample = &text.as_bytes()[..text.len().min(SAMPLE_BYTES)];
    let controls = sample.iter().filter(|byte| matches!(byte, 0..=8 | 14..=25 | 28..=31)).count();
    if controls * BYTES_PER_CONTROL > sample.len() {
        return Err(io::Error::new(io::ErrorKind::InvalidData, "it is not text"));
    }
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n");
    }
    Ok(text)
}

/// A file that the user names, as text.
pub fn read_text(path: &std::path::Path, limit: u64) -> io::Result<String> {
    let too_large = || {
        io::Error::new(
            io::ErrorKind::FileTooLarge,
            format!("it is larger than {} MiB", limit >> 20),
        )
    };
    let file = std::fs::File::open(path)?;
    if file.metadata()?.len() > limit {
        return Err(too_large());
    }
    // A pipe has no length.
    Ok(decode(&read_within(file, limit)?.ok_or_else(too_large)?))
}

/// Another program's words as part of a message: one short line with no control characters.
pub(crate) fn excerpt(text: &str) -> String {
    let words: Vec<&str> = text
        .split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|w| !w.is_empty())
        .collect();
    words.join(" ").trim_end_matches('.').chars().take(200).collect()
}

/// The innermost cause of an error, shortened for a message.
pub(crate) fn short_cause(error: &(dyn std::error::Error + 'static)) -> String {
    excerpt(&http_client::root_cause(error))
}

/// None if there is more than `limit`.
pub(crate) fn read_within(stream: impl Read, limit: u64) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    let read = stream.take(limit + 1).read_to_end(&mut bytes)?;
    Ok((read as u64 <= limit).then_some(bytes))
}
