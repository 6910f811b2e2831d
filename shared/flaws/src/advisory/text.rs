//! Extracts the identifiers by which an advisory's text locates the flaw.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::listed;

static NOT_PROSE: LazyLock<Regex> =
    LazyLock::new(|| crate::regex(r"(?s)```.*?(```|\z)|https?://[^\s)\]]+"));
static OFF_TOPIC_HEADING: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(
        r"(?i)work-?around|mitigat|remed|recommend|solution|related|proof|\bpoc\b|reproduc|reference|credit|more information|timeline",
    )
});
/// Matches a sentence of advice, which names safe code and not the flaw.
static ADVICE: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(
        r"(?i)work-?around|mitigat|\bnot (be )?(affected|vulnerable|impacted)|unaffected|\b(is|are) safe|instead\W*$|should use|recommend",
    )
});
static SENTENCE_END: LazyLock<Regex> = LazyLock::new(|| crate::regex(r"[.!?]\s+|\n\s*\n"));
static IDENTIFIER: LazyLock<Regex> =
    LazyLock::new(|| crate::regex(r"[\p{L}_$][\w$]*(?:(?:\.|::|#|->)[\p{L}_$][\w$]*)*"));
static SETTING: LazyLock<Regex> =
    LazyLock::new(|| crate::regex(r"`(\w{3,}) ?[=:] ?(True|False|true|false)`"));
static DISTINCTIVE: LazyLock<Regex> =
    LazyLock::new(|| crate::regex(r"[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}|[[:alnum:]]_[[:alnum:]]"));

/// How many sentences are searched for settings. Later ones also name settings that avoid the flaw.
const OPENING_SENTENCES: usize = 3;
const CODE_NOUNS: &str =
    "function functions method methods class classes constructor filter helper macro";
const DATA_NOUNS: &str = "parameter parameters argument arguments option options header headers field fields key keys \
    setting settings variable flag value module package library file";
const JOINERS: &str = "and or";
const PLAIN_WORDS: &str = "the a an this that these those any each every some all other another same such its their which \
    first last new default is are was in of to with for by as on from when if can may has have does not also only \
    and or call calls used uses allows returns named called";

/// A name of code, from an advisory's text or symbols.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Named {
    /// The parts of the qualified name, outermost first. Never empty.
    pub path: Vec<String>,
    /// Whether the text clearly means code, and not a word that happens to be a function's name
    /// too.
    pub is_sure: bool,
    /// Whether the text writes the name as a call, or describes it as a function.
    pub is_called: bool,
}

impl Named {
    pub fn symbol(text: &str) -> Self {
        let path: Vec<String> = parts(text).map(str::to_owned).collect();
        Self {
            path: if path.is_empty() { vec![String::new()] } else { path },
            is_sure: true,
            is_called: true,
        }
    }

    pub fn last(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }

    /// The name with its class or module, if it has one.
    pub fn shown(&self) -> String {
        self.path[self.path.len().saturating_sub(2)..].join(".")
    }

    /// Whether this matches `name`, a member of code without source. An `exact` name is a whole
    /// path. A name that starts with `?` is uncertain, and a plain word is not enough to match it.
    pub fn fits(&self, name: &str, exact: bool) -> bool {
        if name.starts_with('?') && self.path.len() == 1 && !self.is_distinctive() {
            return false;
        }
        let mut ends = parts(name).rev();
        match exact {
            true => self.path.iter().rev().all(|part| ends.next() == Some(part)),
            false => self.last() == name,
        }
    }

    pub fn is_distinctive(&self) -> bool {
        DISTINCTIVE.is_match(self.last())
    }
}

/// A symbol's path, outermost first.
pub fn parts(symbol: &str) -> impl DoubleEndedIterator<Item = &str> {
    let name = symbol.split_once('(').map_or(symbol, |(name, _)| name);
    name.split(['.', ':', '#', '/', '\\', '>', '-'])
        .filter(|part| !part.is_empty() && *part != "prototype")
}

/// The sentences that describe the flaw, without code samples, advice or off-topic sections.
pub fn description(summary: &str, details: &str) -> Vec<String> {
    let mut prose = format!("{summary}\n\n");
    let mut is_off_topic = false;
    for line in NOT_PROSE.replace_all(details, " ").lines() {
        let is_bold =
            line.starts_with("**") && line.trim_end().trim_end_matches(':').ends_with("**");
        if line.starts_with('#') || is_bold {
            is_off_topic = OFF_TOPIC_HEADING.is_match(line);
        } else if !is_off_topic {
            prose.extend([line, "\n"]);
        }
    }
    SENTENCE_END.split(&prose).filter(|it| !ADVICE.is_match(it)).map(str::to_owned).collect()
}

/// The settings, such as `verify=False`, that the text gives as a condition. Sentences about
/// defaults and negated sentences are skipped.
pub fn settings(description: &[String]) -> Vec<(String, String)> {
    let is_condition = |sentence: &&String| {
        let has = |list| crate::words(sentence).any(|word| listed(list, &word.to_lowercase()));
        has("if when with only") && !has("default defaults even without unless or not t no")
    };
    let found = description
        .iter()
        .take(OPENING_SENTENCES)
        .filter(is_condition)
        .flat_map(|it| SETTING.captures_iter(it));
    let mut settings: Vec<_> = found.map(|it| (it[1].to_owned(), it[2].to_owned())).collect();
    settings.sort();
    settings.dedup();
    settings
}

pub fn identifiers(description: &[String]) -> Vec<Named> {
    let mut found: Vec<Named> = Vec::new();
    for named in description.iter().flat_map(|sentence| in_sentence(sentence)) {
        match found.iter_mut().find(|known| known.path == named.path) {
            Some(known) => {
                (known.is_sure, known.is_called) =
                    (known.is_sure || named.is_sure, known.is_called || named.is_called)
            }
            None => found.push(named),
        }
    }
    found
}

struct Word<'t> {
    text: &'t str,
    /// The text between this word and the one before.
    gap: &'t str,
    quoted: bool,
    called: bool,
}

fn in_sentence(sentence: &str) -> Vec<Named> {
    let (mut words, mut end, mut quoted, mut in_call) = (Vec::new(), 0, false, false);
    for found in IDENTIFIER.find_iter(sentence) {
        let gap = &sentence[end..found.start()];
        quoted ^= gap.matches('`').count() % 2 == 1;
        in_call = (in_call || gap.starts_with('(')) && !gap.contains([')', '`']);
        end = found.end();
        if !in_call {
            words.push(Word {
                text: found.as_str(),
                gap,
                quoted,
                called: sentence[end..].starts_with('('),
            });
        }
    }
    let name = |(at, word): (usize, &Word)| {
        let is_constructed = at > 0
            && words[at - 1].text == "new"
            && word.text.starts_with(char::is_uppercase)
            && is_beside(&words, at - 1, CODE_NOUNS);
        let is_code = word.called || is_constructed || is_beside(&words, at, CODE_NOUNS);
        let is_data = words.get(at + 1).is_some_and(|next| listed(DATA_NOUNS, next.text));
        let is_prose = !word.quoted
            && !word.called
            && [PLAIN_WORDS, CODE_NOUNS].iter().any(|list| listed(list, &word.text.to_lowercase()));
        let is_prose = is_prose || listed("e.g i.e", word.text);
        let named = Named::symbol(word.text);
        let is_sure = is_code || named.is_distinctive() || named.path.len() > 1;
        ((is_sure || word.quoted) && !is_prose && (word.called || !is_data)).then_some(Named {
            is_sure,
            is_called: is_code,
            ..named
        })
    };
    words.iter().enumerate().filter_map(name).collect()
}

/// Whether the word, or a list that contains it, directly follows or precedes one of the nouns.
fn is_beside(words: &[Word], at: usize, nouns: &str) -> bool {
    let is_noun = |word: &Word| !word.quoted && listed(nouns, &word.text.to_lowercase());
    let joins = |first: &Word, second: &Word| {
        second.gap.contains(',') || listed(JOINERS, first.text) || listed(JOINERS, second.text)
    };
    let in_list =
        |pair: &&[Word]| joins(&pair[0], &pair[1]) && !is_noun(&pair[0]) && !is_noun(&pair[1]);
    let last = at + words[at..].windows(2).take_while(in_list).count();
    let first = at - words[..=at].windows(2).rev().take_while(in_list).count();
    let touches = |word: &Word| !word.gap.contains([',', ';', '(']);
    (words.get(last + 1).is_some_and(|next| is_noun(next) && touches(next)))
        || (first > 0
            && is_noun(&words[first - 1])
            && touches(&words[first])
            && (words[at].quoted
                || (first == at
                    && (at < 2 || listed(PLAIN_WORDS, &words[at - 2].text.to_lowercase())))))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sure(details: &str) -> Vec<String> {
        identifiers(&description("", details))
            .into_iter()
            .filter(|named| named.is_sure)
            .map(|named| named.path.join("."))
            .collect()
    }

    #[test]
    fn code_is_told_from_prose() {
        assert_eq!(sure("Input reaches a shell via the render function."), ["render"]);
        assert_eq!(
            sure("The `parse` function treats keys as code, as the method walk does."),
            ["parse", "walk"]
        );
        assert_eq!(
            sure("The functions `pick`, `set`, and `update` allow it."),
            ["pick", "set", "update"]
        );
        assert_eq!(
            sure("It is in the load and parse methods, called by unpack_all."),
            ["load", "parse", "unpack_all"]
        );
        assert_eq!(sure("It hangs via the function new Span, with a new York."), ["Span"]);
        assert_eq!(sure("Calling `Form.prototype.read(strict_mode=False)` hangs."), ["Form.read"]);
    }

    #[test]
    fn options_advice_and_examples_name_no_flaw() {
        assert!(sure("A long `max_size` parameter hangs it. Call safe_read() instead.").is_empty());
        assert!(sure("It leaks.\n### Remediation\nCall `close()` on it.").is_empty());
        assert!(
            sure("It hangs.\n```js\nstartServer()\n```\n### Workarounds\nCall limitSize().")
                .is_empty()
        );
    }
}
