//! Decoding, reading and shortening untrusted text.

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

/// Reads a file of at most `limit` bytes as text.
pub fn read_text(path: &std::path::Path, limit: u64) -> io::Result<String> {
    let file = std::fs::File::open(path)?;
    if file.metadata()?.len() > limit {
        return Err(too_large(limit));
    }
    // A pipe has no length, so the limit is also applied while reading.
    read_stream(file, limit)
}

/// Reads a stream of at most `limit` bytes as text.
pub fn read_stream(stream: impl Read, limit: u64) -> io::Result<String> {
    Ok(decode(&read_within(stream, limit)?.ok_or_else(|| too_large(limit))?))
}

pub(crate) fn too_large(limit: u64) -> io::Error {
    io::Error::new(io::ErrorKind::FileTooLarge, format!("it is larger than {} MiB", limit >> 20))
}

/// Shortens untrusted text for a message: one line, without control characters.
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
