//! What a project's files that are not source say about its code.

use std::collections::HashSet;
use std::io;
use std::sync::LazyLock;

use regex::Regex;
use source::paths;

use crate::index::World;
use crate::language::syntax::listed;
use crate::spawned::Spawner;
use crate::templates;

const MAX_BYTES: u64 = 1 << 20;

const LAUNCHERS: &str = "sh bash bat cmd ps1 service";
const SETTINGS: &str = "ini cfg conf toml yaml yml json env properties xml tf";
/// They list packages and configure tools, which is no sign of use.
const LISTINGS: &str = "package-lock.json npm-shrinkwrap.json pnpm-lock.yaml pnpm-workspace.yaml tox.ini pytest.ini mypy.ini \
    environment.yml environment.yaml renovate.json tsconfig.json jsconfig.json mkdocs.yml";

static TOKEN: LazyLock<Regex> = LazyLock::new(|| crate::regex(r"[@\p{L}_$][\w$./:@-]*[\w$]|\w"));
static NAME: LazyLock<Regex> = LazyLock::new(|| crate::regex(r"[\p{L}_$][\w$]*"));
static SCRIPT: LazyLock<Regex> = LazyLock::new(|| crate::regex(r"(?is)<script\b.*?</script"));
static INSTALLS: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(r"\b(install|uninstall|add|wheel|download)\b|^\s*(#|FROM |COPY |LABEL )")
});
static LATER_KEY: LazyLock<Regex> = LazyLock::new(|| crate::regex(r#"[,{]\s*"[^"]*"\s*:"#));
static RUNS: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(
        r#"(?i)^\W*(command|cmd|entrypoint|args|exec\w*|run|web|worker|start[\w:-]*|serve|prod[\w:-]*)"?\s*[:=]"#,
    )
});

pub struct Mention {
    pub line: u32,
    pub text: String,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    /// Part of code that is not parsed: it may be imported or called.
    Code,
    /// It may name a member, a module or a plug-in.
    Name,
    /// A word of a command that starts the application.
    Command,
}

/// The files that may mention anything, each with its distinct mentions.
pub fn mentions(world: &World) -> Vec<(String, io::Result<Vec<Mention>>)> {
    let read = |path: &String| {
        let found = in_file(world, path)?;
        (!found.as_ref().is_ok_and(Vec::is_empty)).then(|| (path.clone(), found))
    };
    let commands = |(path, words): &Spawner| {
        let command = |(word, line): &(String, u32)| Mention {
            line: *line,
            text: word.clone(),
            role: Role::Command,
        };
        (path.clone(), Ok(words.iter().map(command).collect()))
    };
    world.other_files().iter().filter_map(read).chain(world.spawners().map(commands)).collect()
}

fn in_file(world: &World, path: &str) -> Option<io::Result<Vec<Mention>>> {
    let (name, extension) = (paths::file_name(path), paths::extension(path).to_ascii_lowercase());
    let traits = world.language().traits();
    let is_code = listed(traits.embedding_extensions, &extension);
    let is_launcher = listed(LAUNCHERS, &extension)
        || ["Dockerfile", "Containerfile", "Procfile"].iter().any(|kind| name.contains(kind));
    let is_setting = listed(SETTINGS, &extension)
        && !listed(LISTINGS, name)
        && !(name.starts_with('.') && extension != "env");
    let is_template = templates::is_template(&extension);
    let (is_launcher, is_setting) =
        (is_launcher && traits.reflective, is_setting && traits.reflective);
    let is_small = world.tree().file(path)?.size <= MAX_BYTES;
    if !(is_code || (is_small && (is_launcher || is_setting || is_template))) {
        return None;
    }
    let text = match world.tree().read_text(path) {
        Ok(text) => text,
        Err(error) => return Some(Err(error)),
    };
    let mut found = Found {
        text: &text,
        line_starts: text.match_indices('\n').map(|(at, _)| at).collect(),
        seen: HashSet::new(),
        mentions: Vec::new(),
    };
    if is_code {
        found.add(&text, &TOKEN, Role::Code, |_| true);
        found.add(&text, &NAME, Role::Name, |_| true);
    }
    if is_template {
        for code in templates::code_in(&text, &extension) {
            found.add(code, &NAME, Role::Name, |_| true);
        }
        for script in SCRIPT.find_iter(&text).filter(|_| traits.runs_in_pages) {
            found.add(script.as_str(), &TOKEN, Role::Code, |token| token.contains('/'));
            found.add(script.as_str(), &NAME, Role::Name, |_| true);
        }
    }
    let is_manifest = world.project().manifests.iter().any(|manifest| manifest == path);
    let lines = entries(&text, extension == "json");
    let mut runs = false;
    for line in lines.filter(|line| (is_launcher || is_setting) && !INSTALLS.is_match(line)) {
        // YAML may give a command's words as a list below its key.
        runs = RUNS.is_match(line) || (runs && line.trim_start().starts_with("- "));
        if is_launcher || runs {
            found.add(line, &TOKEN, Role::Command, |_| true);
        }
        // A manifest names every package, and a bare word is rarely a member's name.
        let value = line.split_once([':', '=']).map_or(line, |(_, value)| value);
        let is_reference = |token: &str| {
            token.contains(['.', ':', '/'])
                || (!is_manifest
                    && world
                        .package_units()
                        .any(|unit| world.installed(unit).package.is_named(token)))
        };
        found.add(value, &TOKEN, Role::Name, is_reference);
    }
    Some(Ok(found.mentions))
}

/// The lines, as they would be if each of JSON's keys started one.
fn entries(text: &str, is_json: bool) -> impl Iterator<Item = &str> {
    text.lines().flat_map(move |line| {
        let keys = is_json.then(|| LATER_KEY.find_iter(line).map(|key| key.start() + 1));
        let cuts: Vec<usize> = keys.into_iter().flatten().chain([line.len()]).collect();
        let mut start = 0;
        cuts.into_iter().map(move |end| &line[std::mem::replace(&mut start, end)..end])
    })
}

struct Found<'t> {
    text: &'t str,
    line_starts: Vec<usize>,
    seen: HashSet<(&'t str, Role)>,
    mentions: Vec<Mention>,
}

impl<'t> Found<'t> {
    /// `part` is a slice of the text.
    fn add(&mut self, part: &'t str, token: &Regex, role: Role, keep: impl Fn(&str) -> bool) {
        let offset = part.as_ptr() as usize - self.text.as_ptr() as usize;
        for found in token.find_iter(part) {
            let text = if role == Role::Command {
                paths::file_name(found.as_str())
            } else {
                found.as_str()
            };
            if keep(text) && self.seen.insert((text, role)) {
                let line =
                    self.line_starts.partition_point(|at| *at < offset + found.start()) as u32 + 1;
                self.mentions.push(Mention { line, text: text.to_owned(), role });
            }
        }
    }
}
