//! Text from repositories, advisories and callers, which can be any length and hold anything.

/// One line that cannot move the cursor, set a colour or reorder what is displayed.
pub fn printable(text: &str) -> String {
    let harmless = |c: char| match c {
        ' ' => c,
        _ if c.is_whitespace() => ' ',
        '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
            char::REPLACEMENT_CHARACTER
        }
        _ if c.is_control() => char::REPLACEMENT_CHARACTER,
        _ => c,
    };
    text.trim().chars().map(harmless).collect()
}

/// At most this many bytes of the text, and an ellipsis if there was more.
pub fn clip(text: &str, bytes: usize) -> String {
    match text.len() <= bytes {
        true => text.to_owned(),
        false => format!("{}…", &text[..text.floor_char_boundary(bytes)]),
    }
}

/// A name, version, path or line of code, short enough to stand in a sentence.
pub fn name(text: impl ToString) -> String {
    printable(&clip(text.to_string().trim(), 240))
}

/// A clause or a sentence.
pub fn prose(text: &str) -> String {
    printable(&clip(text.trim(), 600))
}

/// Keeps the indentation, but nothing that reorders what is displayed.
pub fn indented(line: &str) -> String {
    let text = line.trim_start_matches([' ', '\t']);
    line[..line.len() - text.len()].to_owned() + &printable(text)
}

/// Whether it is safe to make a link of it without escaping.
pub fn is_plain_address(address: &str) -> bool {
    address.starts_with("https://")
        && address.chars().all(|c| c.is_ascii_alphanumeric() || ":/._-".contains(c))
}

/// Names like `a, b and c`, or `a, b, c and 5 more`.
pub fn listing<T: ToString>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let mut names: Vec<String> = items.by_ref().take(most).map(name).collect();
    let last = match items.count() {
        0 => names.pop().unwrap_or_default(),
        more => format!("{more} more"),
    };
    if names.is_empty() { last } else { format!("{} and {last}", names.join(", ")) }
}
