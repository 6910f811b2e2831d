//! Turns strings from which code builds a class name into patterns.

use std::sync::LazyLock;

use regex::Regex;

use crate::facts::Pattern;

/// Matches a placeholder in a format, or in a class file's concatenation recipe.
static HOLE: LazyLock<Regex> = LazyLock::new(|| crate::regex(r"[\x01\x02]|%s|\{0\}"));
static PACKAGE: LazyLock<Regex> = LazyLock::new(|| crate::regex(r"^[a-z]\w*(\.[a-z]\w*)+$"));
static PART_OF_NAME: LazyLock<Regex> =
    LazyLock::new(|| crate::regex(r"^[a-z]\w*(\.[a-z]\w*)+\.([\w.$\x01\x02]|%s|\{0\})*$"));
static SUFFIX: LazyLock<Regex> = LazyLock::new(|| crate::regex(r"^\x01?([A-Z$_]\w*[a-z]\w*)$"));

pub const LOADS_BY_NAME: &str = "forName loadClass";

/// A pattern for the classes whose name contains the text. A package name or a suffix alone counts
/// only in code that loads classes by name; `loader_in` gives the package of such code.
pub fn class_name_pattern(text: &str, loader_in: Option<&str>) -> Option<Pattern> {
    if PART_OF_NAME.is_match(text) && (text.ends_with(['.', '$']) || HOLE.is_match(text)) {
        return Some(Pattern::from_format(&text.replace('$', "."), &HOLE).then(Pattern::any()));
    }
    let own = loader_in?;
    if PACKAGE.is_match(text) {
        return Some(Pattern::any().with_prefix(&format!("{text}.")));
    }
    let suffix = SUFFIX.captures(text)?[1].replace('$', ".");
    Some(Pattern::any().with_prefix(own).then(Pattern::exact(&suffix)))
}
