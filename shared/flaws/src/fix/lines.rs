//! Compares two versions of one definition line by line.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use similar::{Algorithm, DiffOp, DiffTag};

use crate::package::Definition;

/// A longer span of changes counts as changed throughout, since comparing it can take quadratic time.
const MAX_COMPARED_LINES: usize = 3000;
/// A shorter line is too common to identify code.
pub const MIN_LINE_BYTES: usize = 8;
const CONTEXT_LINES: usize = 3;
const MAX_SHOWN_CHARS: usize = 200;

/// A line's number, counted from 1, and its text.
pub type Line = (u32, String);

#[derive(Default)]
pub struct Difference {
    /// The removed lines, without comments and blank lines.
    pub removed: Vec<Line>,
    pub added: Vec<Line>,
    /// The old and new number of each unchanged line, and whether its indentation is unchanged too.
    pub kept: Vec<(u32, u32, bool)>,
    /// The diff in the unified format.
    pub hunks: Vec<String>,
}

/// A definition's lines, without those of the named definitions inside it.
pub fn own_lines<'t>(definition: &Definition, text: &[&'t str]) -> Vec<(u32, &'t str)> {
    let whole = (1, text.len() as u32);
    let (first, last) = if definition.is_module() { whole } else { definition.entry().lines };
    let is_inside = |it: &(u32, u32)| first <= it.0 && it.1 <= last;
    let entries = definition.outline.entries.iter().skip(1);
    let others = entries.filter(|it| !std::ptr::eq(*it, definition.entry())).map(|it| it.lines);
    // A definition that starts on the same line may enclose this one.
    let inner = others.filter(|it| is_inside(it) && (it.0 > first || definition.is_module()));
    let mut is_own = vec![true; (last + 1).saturating_sub(first) as usize];
    for (from, to) in inner {
        is_own[(from - first) as usize..=(to - first) as usize].fill(false);
    }
    let numbers = (first..=last).zip(is_own).filter(|(_, is_own)| *is_own);
    numbers
        .filter_map(|(line, _)| Some((line, *text.get(line.checked_sub(1)? as usize)?)))
        .collect()
}

pub fn between(old: &[(u32, &str)], new: &[(u32, &str)]) -> Difference {
    let [before, after] = [old, new].map(|it| it.iter().map(|it| it.1.trim()).collect::<Vec<_>>());
    let operations = operations(&before, &after);
    let mut difference = Difference::default();
    for (_, from, to) in
        operations.iter().map(DiffOp::as_tag_tuple).filter(|(tag, ..)| *tag == DiffTag::Equal)
    {
        let pairs = old[from].iter().zip(&new[to]).filter(|(it, _)| !it.1.trim().is_empty());
        difference.kept.extend(pairs.map(|(a, b)| (a.0, b.0, a.1.trim_end() == b.1.trim_end())));
    }
    for group in similar::group_diff_ops(operations, CONTEXT_LINES) {
        let (Some(first), Some(last)) = (group.first(), group.last()) else { continue };
        let (hunks, changed) =
            (difference.hunks.len(), difference.removed.len() + difference.added.len());
        let range = |lines: &[(u32, &str)], start: usize, end: usize| {
            format!("{},{}", lines.get(start).map_or(0, |it| it.0), end - start)
        };
        difference.hunks.push(format!(
            "@@ -{} +{} @@",
            range(old, first.old_range().start, last.old_range().end),
            range(new, first.new_range().start, last.new_range().end)
        ));
        for (tag, from, to) in group.iter().map(DiffOp::as_tag_tuple) {
            let show = |mark, (_, text): &(u32, &str)| format!("{mark}{}", shortened(text));
            if tag == DiffTag::Equal {
                difference.hunks.extend(new[to].iter().map(|it| show(' ', it)));
                continue;
            }
            difference.hunks.extend(old[from.clone()].iter().map(|it| show('-', it)));
            difference.hunks.extend(new[to.clone()].iter().map(|it| show('+', it)));
            difference.removed.extend(code(&old[from]));
            difference.added.extend(code(&new[to]));
        }
        if difference.removed.len() + difference.added.len() == changed {
            difference.hunks.truncate(hunks);
        }
    }
    difference
}

fn operations(before: &[&str], after: &[&str]) -> Vec<DiffOp> {
    let start = before.iter().zip(after).take_while(|(a, b)| a == b).count();
    let ends = before[start..].iter().rev().zip(after[start..].iter().rev());
    let end = ends.take_while(|(a, b)| a == b).count();
    let (old_len, new_len) = (before.len() - start - end, after.len() - start - end);
    if old_len + new_len <= 2 * MAX_COMPARED_LINES {
        return similar::capture_diff_slices(Algorithm::Patience, before, after);
    }
    vec![
        DiffOp::Equal { old_index: 0, new_index: 0, len: start },
        DiffOp::Replace { old_index: start, old_len, new_index: start, new_len },
        DiffOp::Equal { old_index: start + old_len, new_index: start + new_len, len: end },
    ]
}

pub fn shortened(line: &str) -> String {
    line.trim_end().chars().take(MAX_SHOWN_CHARS).collect()
}

fn code<'l>(lines: &'l [(u32, &str)]) -> impl Iterator<Item = Line> + 'l {
    let is_code = |text: &str| {
        !text.is_empty()
            && !["// ", "/* ", "/**", "*/", "# ", "///"].iter().any(|it| text.starts_with(it))
    };
    lines
        .iter()
        .map(|(line, text)| (*line, text.trim().to_owned()))
        .filter(move |it| is_code(&it.1))
}

impl Difference {
    pub fn text(&self) -> impl Iterator<Item = &str> {
        self.removed.iter().chain(&self.added).map(|(_, text)| text.as_str())
    }

    /// Whether the change may be only to style, to the wording of a message, or to variable names.
    pub fn is_cosmetic(&self) -> bool {
        static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
            crate::regex(r#"["'][A-Za-z]+ [A-Za-z ,.]+["']|[\w$]+|[^\s\w(){};,"']"#)
        });
        let [old, new] = [&self.removed, &self.added].map(|lines| {
            let tokens = lines.iter().flat_map(|(_, text)| TOKEN.find_iter(text));
            let tokens = tokens.map(|it| it.as_str()).filter(|it| *it != "return");
            let tokens: Vec<&str> =
                tokens.map(|it| if it.contains(' ') { "a message" } else { it }).collect();
            // Variables are replaced by numbers from their first assignment, or their use as an
            // arrow's parameter.
            let mut variables: HashMap<&str, usize> = HashMap::new();
            let mut plain = Vec::new();
            for (at, token) in tokens.iter().enumerate() {
                let is_member = at > 0 && tokens[at - 1] == ".";
                let is_set = matches!(tokens[at + 1..], ["=", next, ..] if next != "=");
                if is_set && !is_member && crate::words(token).next().is_some() {
                    let count = variables.len();
                    variables.entry(token).or_insert(count);
                }
                plain.push(variables.get(token).filter(|_| !is_member).copied().ok_or(*token));
            }
            plain
        });
        !old.is_empty() && old == new
    }

    /// Whether the change only follows renames, or replaces an idiom by an equivalent one.
    pub fn is_refactoring(&self, renamed: &HashMap<String, String>) -> bool {
        let is_same = |((_, old), (_, new)): (&Line, &Line)| {
            let respelled = crate::words(old).filter_map(|word| renamed.get_key_value(word));
            let respelled = respelled.fold(old.clone(), |text, (from, to)| text.replace(from, to));
            old != new && plain(&respelled) == plain(new)
        };
        !self.removed.is_empty()
            && self.removed.len() == self.added.len()
            && self.removed.iter().zip(&self.added).all(is_same)
    }
}

/// Normalises the equivalent idioms that linters replace.
fn plain(line: &str) -> String {
    static IDIOMS: LazyLock<[(Regex, &str); 4]> = LazyLock::new(|| {
        [
            (r"(?-u:\b)void (?:0|undefined)(?-u:\b)", "undefined"),
            (r#"typeof ([\w$.]+) ([!=]==) ["']undefined["']"#, "$1 $2 undefined"),
            (r"(?-u:\b)interface\{\}", "any"),
            (r"(?-u:\b)super\(\w+, self\)", "super()"),
        ]
        .map(|(pattern, plain)| (crate::regex(pattern), plain))
    });
    IDIOMS
        .iter()
        .fold(line.to_owned(), |line, (idiom, plain)| idiom.replace_all(&line, *plain).into_owned())
}
