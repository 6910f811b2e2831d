//! Compares a file's imports. They are part of no definition, yet a fix may only replace an import
//! by a safe equivalent.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::changes::SourceFile;
use crate::package::Outline;

static ALIAS: LazyLock<Regex> = LazyLock::new(|| crate::regex(r"([\w$]+)(?: +as +|: *)([\w$]+)"));

/// The words of the chosen import statements, among which are the names that they bind.
pub fn imported_names<'t>(
    outline: &Outline,
    text: &[&'t str],
    is_chosen: impl Fn(&str) -> bool,
) -> HashSet<&'t str> {
    let chosen = outline.imports.iter().filter(|(specifier, _)| is_chosen(specifier));
    chosen.flat_map(|(_, line)| statement(text, *line)).flat_map(|it| names(it)).collect()
}

/// The names that a file's imports no longer bind to the same thing.
pub fn unbound_names(file: &SourceFile) -> BTreeSet<&str> {
    let (Some(before), Some(after)) = (&file.before, &file.after) else { return BTreeSet::new() };
    let [old, new] = [before, after].map(|it| it.text.lines().collect::<Vec<_>>());
    let mut kept: HashMap<&str, HashSet<&str>> = HashMap::new();
    for (specifier, line) in &after.outline.imports {
        let words = statement(&new, *line).iter().flat_map(|it| names(it));
        kept.entry(specifier).or_default().extend(words);
    }
    let mut unbound = BTreeSet::new();
    for (specifier, line) in &before.outline.imports {
        let is_lost = |name: &str| kept.get(&**specifier).is_none_or(|it| !it.contains(name));
        for line in statement(&old, *line) {
            unbound.extend(names(line).filter(|it| is_lost(it)));
            let aliases = ALIAS.captures_iter(line).filter(|it| is_lost(&it[1]));
            unbound.extend(aliases.filter_map(|it| Some(it.get(2)?.as_str())));
        }
    }
    unbound
}

/// The names that the file now imports from somewhere else.
pub fn rebound_names(file: &SourceFile) -> Vec<String> {
    let Some(after) = &file.after else { return Vec::new() };
    let bound = imported_names(&after.outline, &after.text.lines().collect::<Vec<_>>(), |_| true);
    unbound_names(file).into_iter().filter(|it| bound.contains(it)).map(str::to_owned).collect()
}

fn statement<'s, 't>(text: &'s [&'t str], line: u32) -> &'s [&'t str] {
    let rest = text.get((line as usize).saturating_sub(1)..).unwrap_or_default();
    let last = rest.iter().position(|it| !it.trim_end().ends_with([',', '(', '{', '\\']));
    &rest[..last.map_or(rest.len(), |at| at + 1)]
}

fn names(line: &str) -> impl Iterator<Item = &str> {
    crate::words(line).filter(|name| !crate::listed("require default self", name))
}
