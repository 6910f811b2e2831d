//! The lines that differ between two texts of one definition.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use similar::{Algorithm, DiffOp, DiffTag};

use crate::package::Definition;

/// A longer text counts as changed throughout, since comparing it can take quadratic time.
const MAX_COMPARED_LINES: usize = 3000;
const CONTEXT_LINES: usize = 3;
const MAX_SHOWN_CHARS: usize = 200;

/// Counted from 1.
pub type Line = (u32, String);

#[derive(Default)]
pub struct Difference {
    /// Without comments and blank lines.
    pub removed: Vec<Line>,
    pub added: Vec<Line>,
    /// In the unified format.
    pub hunks: Vec<String>,
}

/// A definition's lines, without those of the named definitions inside it.
pub fn own_lines<'t>(definition: &Definition, text: &[&'t str]) -> Vec<(u32, &'t str)> {
    let whole = (1, text.len() as u32);
    let (first, last) = if definition.is_module() { whole } else { definition.entry().lines };
    let is_inside = |it: &(u32, u32)| first <= it.0 && it.1 <= last;
    let entries = definition.outline.entries.iter().skip(1);
    let others = entries.filter(|it| !std::ptr::eq(*it, definition.entry())).map(|it| it.lines);
    // One that shares the first line may as well be around it.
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
    let operations = match old.len() + new.len() <= 2 * MAX_COMPARED_LINES {
        true => similar::capture_diff_slices(Algorithm::Patience, &before, &after),
        false => {
            vec![DiffOp::Replace {
                old_index: 0,
                old_len: old.len(),
                new_index: 0,
                new_len: new.len(),
            }]
        }
    };
    let mut difference = Difference::default();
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

    /// Whether it only spells some definitions by their new names, or swaps equal idioms.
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

/// With one spelling for each of several that linters swap.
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
