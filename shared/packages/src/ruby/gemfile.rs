//! `Gemfile` and `.gemspec`, which are never run: the gems that their lines name.

use std::sync::LazyLock;

use domain::inventory::{Origin, Version};
use domain::{Ecosystem, Scope};
use regex::Regex;

use super::package;
use crate::input::Input;
use crate::layout::is_one_of;
use crate::lock;
use crate::requirements::Requirement;

static WORD: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"#.*|"[^"]*"|'[^']*'|%q<[^>]*>?|%[iw]|:?[A-Za-z_][A-Za-z0-9_]*:?"#).ok()
});
const DEVELOPMENT_GROUPS: &str = "development dev test doc docs lint rubocop benchmark ci coverage";

#[derive(Default)]
pub struct Manifest {
    /// Each with whether Bundler may legitimately omit it from the lock file.
    pub requirements: Vec<(Requirement, bool)>,
    /// Whether it may name gems in a way that is not read.
    pub is_computed: bool,
}

/// A group is taken to end where the indentation does, so a misread one can only make a gem ship.
pub fn read(input: &Input) -> Manifest {
    let mut manifest = Manifest::default();
    // The indentation and the scope of each open group.
    let mut groups: Vec<(usize, Scope)> = Vec::new();
    for line in input.text.lines() {
        let found = WORD.iter().flat_map(|word| word.find_iter(line)).map(|word| word.as_str());
        let words: Vec<&str> = found.filter(|word| !word.starts_with('#')).collect();
        if words.is_empty() {
            continue;
        }
        let indent = line.len() - line.trim_start().len();
        while groups.last().is_some_and(|(outer, _)| *outer >= indent) {
            groups.pop();
        }
        let outer = groups.last().map(|(_, scope)| *scope);
        if let ["group", names @ ..] = &words[..] {
            groups.push((indent, outer.max(scope_of(names)).unwrap_or(Scope::Production)));
        }
        manifest.is_computed |=
            words.iter().any(|word| is_one_of(word, "eval eval_gemfile instance_eval"));
        let is_call = |word: &&str| {
            is_one_of(word, "gem add_dependency add_runtime_dependency add_development_dependency")
        };
        let Some(call) = words
            .iter()
            .take(2)
            .rposition(is_call)
            .filter(|&at| at > 0 || !line.trim_start().starts_with("gem."))
        else {
            continue;
        };
        let arguments = &words[call + 1..];
        let Some(name) =
            arguments.first().and_then(|word| text_of(word)).filter(|name| !name.contains('#'))
        else {
            manifest.is_computed = true;
            continue;
        };
        let option = |names: &str| {
            arguments.iter().position(|word| is_one_of(word.trim_matches(':'), names))
        };
        let scope = match words[call] {
            "add_development_dependency" => Some(Scope::Development),
            _ => outer.max(option("group groups").and_then(|at| scope_of(&arguments[at + 1..]))),
        };
        let ranges: Vec<&str> = arguments[1..]
            .iter()
            .filter(|word| **word != "freeze")
            .map_while(|word| text_of(word))
            .collect();
        let requirement = Requirement {
            origin: option("git github")
                .map(|_| Origin::Git)
                .or(option("path").map(|_| Origin::Path))
                .unwrap_or(Origin::Registry),
            ..Requirement::new(
                package(name),
                version(&ranges.join(", ")),
                scope.unwrap_or(Scope::Production),
                input.at_slice(line),
            )
        };
        let is_conditional = indent > 2 * groups.len()
            || name == "bundler"
            || option("if unless platform platforms").is_some();
        manifest.requirements.push((requirement, is_conditional));
    }
    manifest
}

/// The scope of the groups that are named before the next option.
fn scope_of(words: &[&str]) -> Option<Scope> {
    let names = words
        .iter()
        .take_while(|word| !word.ends_with(':') && **word != "do")
        .filter(|word| !word.starts_with('%'));
    names
        .map(|name| {
            lock::development_if(is_one_of(name.trim_matches([':', '"', '\'']), DEVELOPMENT_GROUPS))
        })
        .max()
}

fn version(range: &str) -> Version {
    lock::pin_or_range(&Ecosystem::RubyGems, range.trim_start_matches('='), range)
}

fn text_of(word: &str) -> Option<&str> {
    [("\"", "\""), ("'", "'"), ("%q<", ">")]
        .iter()
        .find_map(|(open, close)| word.strip_prefix(open)?.strip_suffix(close))
}
