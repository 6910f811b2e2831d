//! Limits on the length of a finding's texts.

pub const MAX_LINE_BYTES: usize = 1_000;
pub const MAX_PROSE_BYTES: usize = 50_000;

/// The trimmed and clipped line, or None if it is blank.
pub fn filled(text: &str) -> Option<String> {
    Some(clipped(text, MAX_LINE_BYTES)).filter(|text| !text.is_empty())
}

pub fn clipped(text: &str, bytes: usize) -> String {
    let text = text.trim();
    match text.len() <= bytes {
        true => text.to_owned(),
        false => format!("{}…", &text[..text.floor_char_boundary(bytes - '…'.len_utf8())]),
    }
}
