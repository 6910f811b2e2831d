//! `setup.py`, which is never run: literal lists are read, through the variables that hold them.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use domain::Scope;
use regex::Regex;

use super::{Manifest, Section};
use crate::input::{Input, Unreadable};
use crate::layout::is_one_of;
use crate::python::requirement::Requirement;

static TOKEN: LazyLock<Option<Regex>> = LazyLock::new(|| {
    // A string that is not closed takes the rest of its line, which keeps the search linear.
    let strings = r#"(?s:""".*?"""|'''.*?''')|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?"#;
    Regex::new(&format!(r"#.*|\\\n|{strings}|[A-Za-z0-9_]+|[=!<>+]=|\n|\S")).ok()
});
const BUILDERS: &str = "setuptools distutils skbuild distutils2";
const KEYWORDS: &str = "if else and or not None";
/// Expressions nest no deeper in any real script, and the limit keeps reading them linear.
const MAX_DEPTH: usize = 32;

pub fn read(input: &Input) -> Result<Manifest, Unreadable> {
    let script = Script::new(&input.text)?;
    let mut manifest = Manifest::default();
    let Some(call) = script.setup_call() else { return Ok(manifest) };
    manifest.describes_project = true;
    manifest.name = script.tokens[call..]
        .windows(3)
        .find_map(|window| match window {
            ["name", "=", value] => Some(text_of(value).map(str::to_owned)),
            _ => None,
        })
        .flatten();

    let mut computed = None;
    for key in ["install_requires", "extras_require"] {
        for (text, extra) in script.strings(key, &mut computed) {
            let section = Section::extra(extra);
            let lines = text
                .lines()
                .map(str::trim)
                .filter(|line| !line.is_empty() && !line.starts_with('#'));
            for line in lines {
                match Requirement::parse(line).filter(|requirement| !requirement.name.is_empty()) {
                    Some(mut requirement) => {
                        if let Some((_, marker)) = extra.split_once(':') {
                            requirement.marker = marker.to_owned();
                        }
                        manifest.add(requirement, &section, input.at_slice(line));
                    }
                    None => computed = computed.max(Some(section.scope)),
                }
            }
        }
    }
    if !script.values.contains_key("install_requires") && script.unpacks_arguments(call) {
        computed = Some(Scope::Production);
    }
    let names_a_file = script.tokens.iter().filter_map(|token| text_of(token)).any(|text| {
        !text.contains(' ')
            && (text.to_ascii_lowercase().contains("requirement") || text.contains("reqs"))
    });
    match computed {
        Some(_) if names_a_file => manifest.defers = true,
        Some(scope) => manifest.unread.push((
            input.whole(),
            "its requirements are computed when it runs",
            scope,
        )),
        None => {}
    }
    Ok(manifest)
}

struct Script<'a> {
    tokens: Vec<&'a str>,
    /// For each variable, argument or key: where each value given to it starts, and the subscript
    /// that it is stored under.
    values: HashMap<&'a str, Vec<(usize, &'a str)>>,
}

impl<'a> Script<'a> {
    fn new(text: &'a str) -> Result<Self, Unreadable> {
        let found =
            TOKEN.iter().flat_map(|token| token.find_iter(text)).map(|token| token.as_str());
        let tokens: Vec<&str> = found.filter(|token| !token.starts_with(['#', '\\'])).collect();
        let mut values: HashMap<&str, Vec<(usize, &str)>> = HashMap::new();
        let mut depth = 0_usize;
        for at in 0..tokens.len() {
            depth = depth.saturating_add_signed(nesting(tokens[at]));
            if depth > MAX_DEPTH {
                return Err(Unreadable::new(format!("its brackets nest deeper than {MAX_DEPTH}")));
            }
            let is_key = |token| {
                text_of(token).is_some_and(|key| is_one_of(key, "install_requires extras_require"))
            };
            let (length, subscript) = match tokens[at..] {
                [key, ":", ..] if is_key(key) => (2, ""),
                [key, "]", "=" | "+=", ..] if is_key(key) => (3, ""),
                [key, "]", ".", "append" | "extend", "(", ..] if is_key(key) => (4, ""),
                [_, "=" | "+=", ..] => (2, ""),
                [_, ":", "list" | "List", "[", "str", "]", "=", ..] => (7, ""),
                [_, ".", "append" | "extend" | "update" | "add" | "insert", "(", ..] => (3, ""),
                [_, "[", key, "]", "=" | "+=", ..] => (5, text_of(key).unwrap_or_default()),
                _ => continue,
            };
            values
                .entry(text_of(tokens[at]).unwrap_or(tokens[at]))
                .or_default()
                .push((at + length, subscript));
        }
        Ok(Self { tokens, values })
    }

    /// Where the last call's arguments open. None for a module that merely has this file name.
    fn setup_call(&self) -> Option<usize> {
        let is_script = self.values.contains_key("install_requires")
            || self.tokens.iter().any(|token| is_one_of(token, BUILDERS));
        self.tokens
            .windows(2)
            .rposition(|pair| pair == ["setup", "("])
            .filter(|_| is_script)
            .map(|at| at + 1)
    }

    /// Whether `setup(**x)` takes arguments that are not written out in this file.
    fn unpacks_arguments(&self, call: usize) -> bool {
        self.expression(call).windows(3).any(|window| {
            let is_literal = |&(start, _): &(usize, &str)| {
                matches!(self.tokens.get(start), Some(&("dict" | "{")))
            };
            window[..2] == ["*", "*"]
                && !self.values.get(window[2]).is_some_and(|values| values.iter().all(is_literal))
        })
    }

    /// The strings that flow into `key`, each with its dictionary key. `computed` is raised to the
    /// scope of any non-literal value that flows there.
    fn strings(&self, key: &'a str, computed: &mut Option<Scope>) -> Vec<(&'a str, &'a str)> {
        let mut strings = Vec::new();
        let mut pending = vec![(key, "")];
        let mut seen = HashSet::new();
        while let Some((name, under)) = pending.pop() {
            // Once for each scope, however many extras share the variable.
            if !seen.insert((name, Section::extra(under).scope)) {
                continue;
            }
            for &(start, subscript) in self.values.get(name).into_iter().flatten() {
                let mut under = if subscript.is_empty() { under } else { subscript };
                let tokens = self.expression(start);
                let mut at = 0;
                while let Some(&token) = tokens.get(at) {
                    let next = tokens.get(at + 1).copied().unwrap_or_default();
                    let mut is_computed = false;
                    match (text_of(token), next) {
                        (Some(key), ":") => under = key,
                        (Some(_), "%" | ".") => is_computed = true,
                        (Some(text), _) => strings.push((text, under)),
                        _ if token == "if" => {
                            let condition = tokens[at..].iter().position(|&token| token == "else");
                            at += condition.unwrap_or(tokens.len());
                        }
                        _ if !token.starts_with(|c: char| c.is_alphabetic() || c == '_')
                            || is_one_of(token, KEYWORDS) => {}
                        (_, "=") => under = token,
                        (_, "(") if is_one_of(token, "dict list tuple set sorted") => {}
                        (_, "(" | "[") => {
                            is_computed = next == "(" || !self.values.contains_key(token);
                            pending.push((token, under));
                            at += self.group_length(start + at + 1);
                        }
                        _ => {
                            is_computed = !self.values.contains_key(token) || next == ".";
                            pending.push((token, under));
                        }
                    }
                    if is_computed {
                        *computed = (*computed).max(Some(Section::extra(under).scope));
                    }
                    at += 1;
                }
            }
        }
        strings
    }

    /// The tokens from `start` to the comma, line end or closing bracket that ends the value.
    fn expression(&self, start: usize) -> &[&'a str] {
        let mut depth = 0;
        let rest = self.tokens.get(start..).unwrap_or_default();
        let end = rest.iter().position(|&token| {
            depth += nesting(token);
            depth < 0 || (depth == 0 && matches!(token, "," | "\n" | ";" | "=" | "+="))
        });
        &rest[..end.unwrap_or(rest.len())]
    }

    /// The count of tokens from an opening bracket to its partner.
    fn group_length(&self, open: usize) -> usize {
        let mut depth = 0;
        let inside = self.tokens[open..].iter().take_while(|token| {
            depth += nesting(token);
            depth > 0
        });
        inside.count() + 1
    }
}

fn nesting(token: &str) -> isize {
    match token {
        "(" | "[" | "{" => 1,
        ")" | "]" | "}" => -1,
        _ => 0,
    }
}

/// A string literal's content.
fn text_of(token: &str) -> Option<&str> {
    ["\"\"\"", "'''", "\"", "'"]
        .iter()
        .find_map(|quote| token.strip_prefix(quote)?.strip_suffix(quote))
}
