//! The packages that a Dockerfile's commands name to pip, npm and their like.

use std::sync::LazyLock;

use domain::inventory::Installed;
use domain::{Ecosystem, PackageId};
use regex::Regex;
use source::paths;

use crate::input::Input;
use crate::layout::is_one_of;
use crate::lock;

const DEVELOPMENT: &str = "dev devel development test tests ci docs lint";
/// The word after one of these is no package.
const VALUED_OPTIONS: &str = "-r --requirement -c --constraint -e --editable -t --target -i \
    --index-url --extra-index-url -f --find-links --prefix --root --cache-dir --cache --python -p \
    --no-binary --only-binary --platform --trusted-host --upgrade-strategy --progress-bar \
    --timeout --retries --registry --loglevel --omit --only --filter --workspace -w --cwd \
    --network-timeout --install-dir --bindir --source --version";
const FILES: &str = "txt whl gz tgz zip gem toml json";

/// A word, a line end, or a sign that ends a command. A continued line and a comment are skipped.
static TOKEN: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"(?m)\\[ \t]*\n|^[ \t]*#.*\n?|([;&|\n])|((?:[^\s;&|\\]|\\\S)+)"#).ok()
});
/// A name, perhaps with extras, and what is asked of its version.
static SPEC: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"^((?:@[\w.-]+/)?[A-Za-z][\w.-]*)(?:\[[^\]]*\])?(?:(==|@|:)([^/]*)|[<>~!].*)?$")
        .ok()
});

pub fn is_recipe(path: &str) -> bool {
    let name = paths::file_name(path).to_ascii_lowercase();
    let words = || name.split(['.', '-', '_']);
    words().any(|word| is_one_of(word, "dockerfile containerfile"))
        && !words().any(|word| is_one_of(word, DEVELOPMENT))
        && !is_one_of(paths::extension(&name), "md rst txt py go js ts rs rb java json snap")
}

pub fn read(input: &Input) -> Vec<Installed> {
    let mut commands = vec![Vec::new()];
    for token in TOKEN.iter().flat_map(|token| token.captures_iter(&input.text)) {
        match (token.get(1), token.get(2), commands.last_mut()) {
            (Some(_), ..) => commands.push(Vec::new()),
            (_, Some(word), Some(words)) => words.push(word.as_str()),
            _ => {}
        }
    }
    let mut copies = Vec::new();
    for words in commands {
        // Also the quotes and commas of `RUN ["pip", "install", "web"]`.
        let words: Vec<&str> = words.into_iter().map(unquoted).collect();
        let Some((ecosystem, arguments)) = installation(&words) else { continue };
        let mut before = "";
        for &word in arguments.iter().take_while(|word| !word.starts_with('#')) {
            if !is_one_of(std::mem::replace(&mut before, word), VALUED_OPTIONS) {
                copies.extend(copy(&ecosystem, word, input));
            }
        }
    }
    copies
}

fn unquoted(word: &str) -> &str {
    word.split(['"', '\'']).nth(1).filter(|_| word.starts_with(['"', '\'', '['])).unwrap_or(word)
}

/// What follows the verb, if the command installs packages.
fn installation<'w>(words: &'w [&'w str]) -> Option<(Ecosystem, &'w [&'w str])> {
    let verb = words.iter().position(|word| is_one_of(word, "install i add"))?;
    let tool = |word: &&str| match paths::file_name(word)
        .trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
    {
        "pip" | "pipx" | "uv" | "poetry" | "pipenv" => Some(Ecosystem::PyPI),
        "npm" | "yarn" | "pnpm" | "bun" => Some(Ecosystem::Npm),
        "gem" => Some(Ecosystem::RubyGems),
        _ => None,
    };
    let arguments = &words[verb + 1..];
    let is_for_development = arguments.iter().any(|word| is_one_of(word, "-D --save-dev --dev"));
    // These install what their manifest lists, and their arguments are options' values.
    let takes_no_names = words[verb] == "install"
        && words[..verb].iter().any(|word| is_one_of(word, "poetry yarn python self"))
        && !words[..verb].contains(&"pip");
    let ecosystem = words[..verb].iter().find_map(tool)?;
    (!is_for_development && !takes_no_names).then_some((ecosystem, arguments))
}

fn copy(ecosystem: &Ecosystem, word: &str, input: &Input) -> Option<Installed> {
    let spec = SPEC.as_ref()?.captures(word)?;
    let name = Some(&spec[1]).filter(|name| !is_one_of(paths::extension(name), FILES))?;
    let pin = spec.get(3).map_or("", |pin| pin.as_str());
    // To npm, `4.17` is a range.
    let is_whole = *ecosystem != Ecosystem::Npm || pin.split('.').count() >= 3;
    let version = lock::version(ecosystem, if is_whole { pin } else { "" });
    Some(lock::installed(PackageId::new(ecosystem.clone(), name), version, input.at_slice(word)))
}
