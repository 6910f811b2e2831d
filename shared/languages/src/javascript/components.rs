//! Splits single-file components into their script blocks and markup.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

static SCRIPT: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"(?is)\A\s*---(.*?)\n---|<script\b(?:"[^"]*"|'[^']*'|[^'">])*>(.*?)(?:</script\s*>|\z)"#,
    )
});

/// Matches a tag, a directive, or a store after its `$`.
static RESPELLED: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?-u)<([a-z][\w-]*)|\b(v-[\w-]+)|\$(\w+)"));

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

pub fn is_component(extension: &str) -> bool {
    ["vue", "svelte", "astro"].contains(&extension)
}

pub struct Component {
    /// The script blocks, at the same offsets and lines as in the file.
    pub script: String,
    pub markup: String,
}

impl Component {
    /// The variables and members that the markup may use, sorted.
    pub fn names(&self) -> Vec<String> {
        let text = format!("{} {}", self.markup, respelled(&self.markup));
        let words = text.split(|it: char| !it.is_alphanumeric() && !"_$".contains(it));
        let names: BTreeSet<&str> = words.filter(|it| !it.is_empty()).collect();
        names.into_iter().map(str::to_owned).collect()
    }
}

pub fn split(text: &str) -> Component {
    let mut component = Component { script: String::new(), markup: String::new() };
    let mut end = 0;
    for block in
        SCRIPT.captures_iter(text).filter_map(|found| found.get(1).or_else(|| found.get(2)))
    {
        let between = &text[end..block.start()];
        component.markup.push_str(between);
        let blank = |byte| if byte == b'\n' { '\n' } else { ' ' };
        component.script.extend(between.bytes().map(blank));
        component.script.pop();
        component.script.push(';');
        component.script.push_str(block.as_str());
        end = block.end();
    }
    component.markup.push_str(&text[end..]);
    component
}

/// The script's names for things that markup spells differently: `<my-list>` is `MyList` or
/// `myList`.
fn respelled(markup: &str) -> String {
    let mut names = Vec::new();
    for (_, [name]) in RESPELLED.captures_iter(markup).map(|found| found.extract()) {
        let words = name.split('-').filter_map(|word| word.split_at_checked(1));
        let joined: String = words.map(|(first, rest)| first.to_uppercase() + rest).collect();
        names.push(format!("{}{}", &name[..1], &joined[1..]));
        names.push(joined);
    }
    names.join(" ")
}
