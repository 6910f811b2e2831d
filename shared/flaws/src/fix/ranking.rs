//! Scores how well each change matches an advisory's text and its kind of weakness.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use domain::Advisory;
use regex::Regex;

use super::changes::Change;

/// The weight of a word in a definition's name, in its file's path, and in a changed line.
const WEIGHTS: [f64; 3] = [2.0, 1.0, 1.0];
/// The weight of a pattern that is typical of the weakness, and of text that the advisory quotes.
const SIGN_WEIGHT: f64 = 3.0;
const STEM_LENGTH: usize = 5;
const COMMON_WORDS: &str = "the and for are not can has was via may its any all but one get set new use def let \
    var len err nil src lib out how who did due our you \
    this that with from when which will have been before after version \
    versions allow allows cause could would there their these those into only also such than then \
    user users attacker attackers vulnerability vulnerable issue fixed package library return \
    self true false none null error string function class import using used";

/// For each weakness: its CWE numbers, how a text names it, and what its fix's lines look like.
const WEAKNESSES: [(&str, &str, &str); 8] = [
    ("1321", r"prototype.?pollution", r"__proto__|\bprototype\b.*constructor|Object\.create\(null"),
    ("1333 185", r"redos|regular expression|backtracking", r"\\[sdwS][*+{]|\][*+{]|\)[*+]|\.[*+]"),
    (
        "22 23 59",
        r"traversal|symlink|zip.?slip",
        r#"["'/]\.\.["'/]|(?i:symlink|realpath|canonical|is_?abs)"#,
    ),
    ("79 80", r"\bxss\b|cross.site scripting", r"(?i)escape|saniti[sz]e|javascript:"),
    ("674", r"recursion|stack (exhaustion|overflow)|deeply nested", r"(?i)depth|recurs|nesting"),
    ("190 191", r"integer (over|under)flow", r"(?i)checked_|saturating_|overflow|max_?int"),
    ("93 113", r"crlf|response splitting|header injection", r"\\r|\\n"),
    ("208", r"timing", r"(?i)constant_?time|compare_digest|timingSafe"),
];

static SIGNS: LazyLock<Vec<(&str, Regex, Regex)>> = LazyLock::new(|| {
    let compile = |(cwe, name, sign): &(&'static str, &str, &str)| {
        (*cwe, crate::regex(&format!("(?i){name}")), crate::regex(sign))
    };
    WEAKNESSES.iter().map(compile).collect()
});
static WORD: LazyLock<Regex> = LazyLock::new(|| crate::regex(r"[A-Z]?[a-z]+|[A-Z]+"));
/// Matches text that is clearly code, such as `python/object/new` or `__proto__`.
static LITERAL: LazyLock<Regex> =
    LazyLock::new(|| crate::regex(r"__\w+__|[A-Za-z]\w+(?:[/_-][A-Za-z]\w+)+|[a-z]+[A-Z]\w+"));

fn stems(text: &str) -> impl Iterator<Item = String> {
    let words = WORD.find_iter(text).map(|word| word.as_str().to_ascii_lowercase());
    words.filter(|word| word.len() > 2 && !crate::listed(COMMON_WORDS, word)).map(|word| {
        let stem =
            ["ing", "ers", "er", "ed", "es", "s", "e"].iter().find_map(|it| word.strip_suffix(it));
        stem.filter(|it| it.len() > 2).unwrap_or(&word).chars().take(STEM_LENGTH).collect()
    })
}

/// A score for each change. A word counts more the fewer changes have it.
pub fn scores(advisory: &Advisory, description: &[String], changes: &[&Change]) -> Vec<f64> {
    let text = description.join(" ");
    let own: HashSet<String> =
        advisory.affected.iter().flat_map(|it| stems(it.package.name())).collect();
    let wanted: HashSet<String> = stems(&text).filter(|stem| !own.contains(stem)).collect();
    let literals: HashSet<&str> = LITERAL.find_iter(&text).map(|it| it.as_str()).collect();
    let is_meant = |(numbers, name, _): &&(&str, Regex, Regex)| {
        let is_listed = |cwe: &String| crate::listed(numbers, cwe.trim_start_matches("CWE-"));
        advisory.cwe_ids.iter().any(is_listed) || name.is_match(&text)
    };
    let signs: Vec<&Regex> = SIGNS.iter().filter(is_meant).map(|(_, _, sign)| sign).collect();

    let features = |change: &&Change| {
        let lines = change.difference.text().collect::<Vec<_>>().join("\n");
        let mut found: HashMap<String, f64> = HashMap::new();
        let texts = [change.definition().name(), &change.file.path, &lines];
        for (text, weight) in texts.into_iter().zip(WEIGHTS) {
            for stem in stems(text).filter(|stem| wanted.contains(stem)) {
                found.entry(stem).or_insert(weight);
            }
        }
        let quoted = literals.iter().copied().filter(|it| lines.contains(it));
        let shown = signs.iter().filter(|sign| sign.is_match(&lines)).map(|sign| sign.as_str());
        found.extend(quoted.chain(shown).map(|it| (format!("`{it}"), SIGN_WEIGHT)));
        // A long change has more words by chance.
        let size = (change.difference.text().count() as f64 / 20.0).max(1.0).sqrt();
        let mut found: Vec<_> = found.into_iter().map(|(it, weight)| (it, weight / size)).collect();
        found.sort_by(|one, other| one.0.cmp(&other.0));
        found
    };
    let features: Vec<Vec<(String, f64)>> = changes.iter().map(features).collect();
    let mut counts: HashMap<&str, f64> = HashMap::new();
    features.iter().flatten().for_each(|(feature, _)| *counts.entry(feature).or_default() += 1.0);
    let score = |found: &Vec<(String, f64)>| {
        found.iter().map(|(feature, weight)| weight / counts[feature.as_str()].sqrt()).sum()
    };
    features.iter().map(score).collect()
}
