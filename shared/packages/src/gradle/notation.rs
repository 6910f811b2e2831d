//! From a statement's arguments to `group:name:version`, through variables and catalogs.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::script::text_of;
use crate::layout::is_one_of;
use crate::placeholders;

static BARE_NAME: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\$([A-Za-z_][A-Za-z0-9_]*(?:\.[A-Za-z_][A-Za-z0-9_]*)*)").ok());

/// A build's string variables, keyed by the last part of their name. `versions.web` and `deps.web`
/// are distinguished by whether the value contains a colon.
#[derive(Default)]
pub struct Variables<'a>(HashMap<(&'a str, bool), Option<&'a str>>);

impl<'a> Variables<'a> {
    /// A name that is given two different values is treated as unknown.
    fn set(&mut self, name: &'a str, value: &'a str) {
        let name = last_part(name);
        if !is_one_of(name, "group name version") {
            let known = self.0.entry((name, value.contains(':'))).or_insert(Some(value));
            *known = known.filter(|known| *known == value);
        }
    }

    pub fn add_script(&mut self, tokens: &[&'a str]) {
        for at in 0..tokens.len() {
            let (name, value, rest) = match tokens[at..] {
                [name, ":", "String", "=", value, ref rest @ ..]
                | [name, "=" | ":" | "to", value, ref rest @ ..]
                | [name, "]", "=", value, ref rest @ ..]
                | [name, "by", "extra", "(", value, ref rest @ ..] => (name, value, rest),
                [call, "(", name, ",", value, ref rest @ ..] if last_part(call) == "set" => {
                    (name, value, rest)
                }
                _ => continue,
            };
            if let Some(value) =
                text_of(value).filter(|_| !matches!(rest.first(), Some(&("+" | "."))))
            {
                self.set(text_of(name).unwrap_or(name), value);
            }
        }
    }

    pub fn add_properties(&mut self, text: &'a str) {
        let lines = text.lines().filter(|line| !line.trim_start().starts_with(['#', '!']));
        for (name, value) in lines.filter_map(|line| line.split_once('=')) {
            self.set(name.trim(), value.trim());
        }
    }
}

pub struct Names<'a> {
    /// The script's own, then the whole build's.
    pub variables: [&'a Variables<'a>; 2],
    pub catalog: &'a HashMap<String, Vec<String>>,
}

impl<'a> Names<'a> {
    /// Each notation, with the token that it starts at.
    pub fn notations<'t>(&self, arguments: &[&'t str]) -> Vec<(String, &'t str)> {
        let named = |key: &str| self.named(arguments, key);
        if let (Some(group), Some(name)) = (named("group"), named("name")) {
            return vec![(
                format!("{group}:{name}:{}", named("version").unwrap_or_default()),
                arguments[0],
            )];
        }
        let texts = || arguments.iter().filter_map(|token| text_of(token));
        if arguments.iter().take(2).any(|token| *token == "kotlin") {
            let mut texts = texts().map(|text| self.expand(text));
            let (module, version) =
                (texts.next().unwrap_or_default(), texts.next().unwrap_or_default());
            return vec![(format!("org.jetbrains.kotlin:kotlin-{module}:{version}"), arguments[0])];
        }
        if let ["(", group, ",", name, ",", version, ")"] = arguments
            && text_of(group).is_some_and(|group| !group.contains(':'))
        {
            return vec![(
                [group, name, version].map(|part| self.joined(&[part])).join(":"),
                group,
            )];
        }
        let mut notations = Vec::new();
        for (at, &token) in arguments.iter().enumerate() {
            if at > 0 && arguments[at - 1] == "+" {
                continue;
            }
            if let Some(listed) = self.catalog.get(token.trim_end_matches(".get")) {
                notations.extend(listed.iter().map(|notation| (notation.clone(), token)));
            } else if text_of(token).is_some() {
                notations.push((self.joined(&arguments[at..]), token));
            } else if let Some(value) = self.value(token, true) {
                notations.push((self.expand(value), token));
            }
        }
        notations
    }

    /// The text of a named argument.
    pub fn named(&self, arguments: &[&str], key: &str) -> Option<String> {
        let at = arguments.windows(2).position(|it| it[0] == key && matches!(it[1], ":" | "="))?;
        Some(self.joined(&arguments[at + 2..]))
    }

    /// The text of `"a" + b + "c"`.
    pub fn joined(&self, tokens: &[&str]) -> String {
        let mut text = String::new();
        for pair in tokens.chunks(2) {
            text.push_str(&self.expand(
                &text_of(pair[0]).map_or_else(|| format!("${{{}}}", pair[0]), str::to_owned),
            ));
            if pair.get(1) != Some(&"+") {
                break;
            }
        }
        text
    }

    /// Expands twice, since a variable's value may contain `$name` too.
    fn expand(&self, text: &str) -> String {
        let Some(bare) = BARE_NAME.as_ref() else { return text.to_owned() };
        (0..2).fold(text.to_owned(), |text, _| {
            placeholders::expand(&bare.replace_all(&text, "$${$1}"), ("${", '}'), |name| {
                // As in `property("name")` and `extra["name"]`.
                let name = name.split(['"', '\'']).nth(1).unwrap_or(name);
                self.value(name, false).or_else(|| self.value(name, true))
            })
        })
    }

    fn value(&self, name: &str, has_colon: bool) -> Option<&'a str> {
        let mut tables = self.variables.iter();
        tables.find_map(|table| table.0.get(&(last_part(name), has_colon)).copied()).flatten()
    }
}

fn last_part(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}
