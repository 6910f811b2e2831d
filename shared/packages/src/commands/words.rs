//! Splits shell text into commands and words. Quotes are dropped, so commands in `sh -c "…"` are
//! found too.

use std::sync::LazyLock;

use regex::Regex;

/// A command separator or a word. Line continuations, comments and Python environment markers are
/// skipped.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(concat!(
        r"(?m)\\[ \t]*\n|^[ \t]*#.*\n?|[ \t]#.*",
        r#"|;\s*(?:python_|sys_platform|platform_|os_name)[^"\n]*"#,
        r#"|([;&|\n])|((?:[^\s;&|"'`\\]|\\[^\s"'])+)"#,
    ))
});

pub struct Words<'t> {
    /// Slices of the text; never empty.
    pub words: Vec<&'t str>,
    /// Whether this is the first command on its logical line.
    pub starts_line: bool,
}

pub fn split(text: &str) -> Vec<Words<'_>> {
    let mut commands = Vec::new();
    let mut current = Words { words: Vec::new(), starts_line: true };
    for token in TOKEN.captures_iter(text) {
        if let Some(end) = token.get(1) {
            let next = Words { words: Vec::new(), starts_line: end.as_str() == "\n" };
            commands.push(std::mem::replace(&mut current, next));
        }
        current.words.extend(token.get(2).map(|it| bare(it.as_str())).filter(|it| !it.is_empty()));
    }
    commands.push(current);
    commands.retain(|command| !command.words.is_empty());
    commands
}

/// Without the punctuation of a list or a subshell around it.
fn bare(word: &str) -> &str {
    let word = word.trim_start_matches(['[', '(', ',']).trim_end_matches(',');
    let word = if word.contains('[') { word } else { word.trim_end_matches(']') };
    if word.contains('(') { word } else { word.trim_end_matches(')') }
}
