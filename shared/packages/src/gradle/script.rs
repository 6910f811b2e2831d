//! Groovy and Kotlin build scripts, which are never run: what their `dependencies` blocks name.

use std::sync::LazyLock;

use domain::Scope;
use regex::Regex;

use super::scope_of;
use crate::layout::is_one_of;

static TOKEN: LazyLock<Option<Regex>> = LazyLock::new(|| {
    // A string that is not closed takes the rest of its line, which keeps the search linear.
    let strings =
        r#"(?s:""".*?"""|'''.*?''')|"(?:\\.|\$\{[^{}\n]*\}|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?"#;
    Regex::new(&format!(
        r"//.*|(?s:/\*.*?(?:\*/|\z))|{strings}|[A-Za-z_][A-Za-z0-9_.]*|[=!]=|\n|\S"
    ))
    .ok()
});
/// These blocks and calls choose or exclude versions, and add no package.
const NOT_DEPENDENCIES: &str = "constraints components modules dependencyManagement exclude \
    include project files fileTree gradleApi localGroovy gradleTestKit testFixtures";
const KEYWORDS: &str = "if else for while def val var println";

/// One line of a `dependencies` block.
pub struct Statement<'a> {
    pub scope: Scope,
    /// What follows the configuration's name.
    pub arguments: Vec<&'a str>,
    /// Whether a block after it sets the version.
    pub sets_version: bool,
    /// The arguments of each `exclude` in that block.
    pub exclusions: Vec<Vec<&'a str>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Block {
    Outside(Scope),
    Dependencies(Scope),
    /// The settings of the last statement.
    Settings,
    Skipped,
}

impl Statement<'_> {
    /// Whether it names a bill of materials, and then whether that is enforced.
    pub fn platform(&self) -> Option<bool> {
        let call =
            self.arguments.iter().take(2).find(|it| is_one_of(it, "platform enforcedPlatform"))?;
        Some(*call == "enforcedPlatform")
    }
}

pub fn tokens(text: &str) -> Vec<&str> {
    let found = TOKEN.iter().flat_map(|token| token.find_iter(text)).map(|token| token.as_str());
    found.filter(|token| !token.starts_with("//") && !token.starts_with("/*")).collect()
}

/// A string literal's content.
pub fn text_of(token: &str) -> Option<&str> {
    ["\"", "'"].iter().find_map(|quote| token.strip_prefix(quote)?.strip_suffix(quote))
}

pub fn statements<'a>(tokens: &[&'a str]) -> Vec<Statement<'a>> {
    let mut statements: Vec<Statement> = Vec::new();
    let mut blocks = Vec::new();
    let (mut words, mut depth) = (Vec::new(), 0_usize);
    for &token in tokens {
        match token {
            "(" | "[" => depth += 1,
            ")" | "]" => depth = depth.saturating_sub(1),
            _ => {}
        }
        let goes_on = token == "\n" && matches!(words.last(), Some(&("," | "+")));
        if depth > 0 || goes_on || !matches!(token, "{" | "}" | ";" | "\n") {
            words.extend((token != "\n").then_some(token));
            continue;
        }
        let block = blocks.last().copied().unwrap_or(Block::Outside(Scope::Production));
        let first = words.first().map_or("", |word: &&str| word.rsplit('.').next().unwrap_or(word));
        let inner = match block {
            Block::Settings if is_one_of(first, "version") => {
                statements.last_mut().into_iter().for_each(|last| last.sets_version = true);
                Block::Skipped
            }
            Block::Settings if first == "exclude" => {
                statements
                    .last_mut()
                    .into_iter()
                    .for_each(|it| it.exclusions.push(words[1..].to_vec()));
                Block::Skipped
            }
            Block::Settings | Block::Skipped => Block::Skipped,
            _ if is_one_of(first, NOT_DEPENDENCIES) && first != "project" => Block::Skipped,
            Block::Outside(scope) if first == "dependencies" => Block::Dependencies(scope),
            Block::Outside(_) if first == "buildscript" => Block::Outside(Scope::Development),
            Block::Outside(_) => block,
            Block::Dependencies(scope) => match statement(&words, scope) {
                Some(found) => {
                    statements.push(found);
                    Block::Settings
                }
                None => block,
            },
        };
        match token {
            "{" => blocks.push(inner),
            "}" => drop(blocks.pop()),
            _ => {}
        }
        words.clear();
    }
    statements
}

fn statement<'a>(words: &[&'a str], scope: Scope) -> Option<Statement<'a>> {
    let (configuration, arguments) = match words {
        ["add", "(", name, rest @ ..] | ["add", name, rest @ ..] => (*name, rest),
        [_, "=", ..] => return None,
        [name, rest @ ..] if !rest.is_empty() && !is_one_of(name, KEYWORDS) => (*name, rest),
        _ => return None,
    };
    let adds_none = arguments
        .iter()
        .take(2)
        .any(|word| is_one_of(word, NOT_DEPENDENCIES) || word.starts_with("projects."));
    Some(Statement {
        scope: scope.min(scope_of(text_of(configuration).unwrap_or(configuration))),
        arguments: if adds_none { Vec::new() } else { arguments.to_vec() },
        sets_version: false,
        exclusions: Vec::new(),
    })
}
