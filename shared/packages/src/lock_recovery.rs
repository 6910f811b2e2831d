//! Skips the damaged entries of a lock file, so that the rest is still read. The damage becomes a
//! gap.

use std::ops::Range;

use source::paths;

use crate::input::{Input, Unreadable};

/// The file is parsed again for each damaged entry. With more than this, none of it is used.
const MAX_DAMAGED_ENTRIES: usize = 16;

/// How a format delimits its entries.
#[derive(Clone, Copy)]
enum Entries {
    /// The members of an object or a list this many brackets deep.
    Json(usize),
    /// The tables of a TOML array.
    Tables,
    /// A line with at most this indentation, and the more indented lines after it.
    Indented(usize),
    Lines,
}

fn entries_of(path: &str) -> Option<Entries> {
    Some(match paths::file_name(path).to_ascii_lowercase().as_str() {
        "package-lock.json"
        | "npm-shrinkwrap.json"
        | "bun.lock"
        | "pipfile.lock"
        | "composer.lock"
        | "installed.json"
        | "conan.lock" => Entries::Json(2),
        "cargo.lock" | "poetry.lock" | "uv.lock" | "pdm.lock" => Entries::Tables,
        "yarn.lock" => Entries::Indented(0),
        "pnpm-lock.yaml" => Entries::Indented(2),
        "gemfile.lock" | "gems.locked" => Entries::Indented(4),
        "go.mod" | "go.sum" | "modules.txt" => Entries::Lines,
        name if name.ends_with(".lock.json") => Entries::Json(3),
        name if name.starts_with("pylock.") => Entries::Tables,
        _ => return None,
    })
}

/// The part that could be read, and the first error.
pub fn read_skipping_damage<T>(
    mut input: Input,
    mut reader: impl FnMut(&Input) -> Result<T, Unreadable>,
) -> (Option<T>, Option<Unreadable>) {
    let mut first = None;
    for _ in 0..=MAX_DAMAGED_ENTRIES {
        let fault = match reader(&input) {
            Ok(read) => return (Some(read), first),
            Err(fault) => fault,
        };
        let offset = fault.offset.filter(|offset| *offset < input.text.len());
        first.get_or_insert(fault);
        let place = entries_of(&input.path).zip(offset);
        let Some(entry) = place.and_then(|(entries, at)| entries.around(&input.text, at)) else {
            break;
        };
        // The line ends stay, so that the other entries keep their line numbers.
        let line_ends: String = input.text[entry.clone()].matches('\n').collect();
        input.text.replace_range(entry, &line_ends);
        input = Input::new(&input.path, input.text);
    }
    (None, first)
}

impl Entries {
    fn around(self, text: &str, at: usize) -> Option<Range<usize>> {
        match self {
            Self::Json(depth) => json_member(text, at, depth),
            Self::Tables => {
                let is_top = |line: &str| line.starts_with('[') && !line.contains('.');
                lines_from(text, at, is_top).filter(|entry| text[entry.clone()].starts_with("[["))
            }
            Self::Indented(most) => lines_from(text, at, |line| {
                !line.trim().is_empty() && line.len() - line.trim_start().len() <= most
            }),
            Self::Lines => lines_from(text, at, |_| true),
        }
    }
}

/// From the last line that starts an entry at or before `at`, to the next such line.
fn lines_from(text: &str, at: usize, starts: impl Fn(&str) -> bool) -> Option<Range<usize>> {
    let (mut start, mut offset) = (None, 0);
    for line in text.split_inclusive('\n') {
        if starts(line) {
            if offset > at {
                break;
            }
            start = Some(offset);
        }
        offset += line.len();
    }
    Some(start?..offset)
}

/// With the comma after it, or for the last member the comma before.
fn json_member(text: &str, at: usize, wanted: usize) -> Option<Range<usize>> {
    let (mut depth, mut before) = (0, None::<usize>);
    let (mut in_string, mut is_escaped) = (false, false);
    for (offset, byte) in text.bytes().enumerate() {
        match byte {
            _ if std::mem::take(&mut is_escaped) => {}
            b'\\' if in_string => is_escaped = true,
            b'"' => in_string = !in_string,
            // No string holds a line end, so a lost quote does no harm beyond its line.
            b'\n' => in_string = false,
            _ if in_string => {}
            b',' | b'}' | b']' if depth == wanted && offset >= at => {
                let before = before.filter(|before| *before <= at)?;
                let follows_comma = text.as_bytes()[before] == b',';
                return Some(match byte {
                    b',' => before + 1..offset + 1,
                    _ => before + usize::from(!follows_comma)..offset,
                });
            }
            b',' if depth == wanted => before = Some(offset),
            b'{' | b'[' => {
                depth += 1;
                before = if depth == wanted { Some(offset) } else { before };
            }
            b'}' | b']' => depth = depth.checked_sub(1)?,
            _ => {}
        }
    }
    None
}
