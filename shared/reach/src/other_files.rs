//! Finds names of code in a project's settings, templates, scripts and other files that are not
//! parsed as source.

use std::collections::HashSet;
use std::io;
use std::sync::LazyLock;

use packages::commands::{self, Command};
use regex::Regex;
use source::paths;

use crate::index::ProjectView;
use crate::language::syntax::listed;
use crate::spawned::Spawner;
use crate::templates;

/// A larger file is a gap.
const MAX_BYTES: u64 = 32 << 20;

const LAUNCHERS: &str = "sh bash bat cmd ps1 service";
const SETTINGS: &str = "ini cfg conf toml yaml yml json env properties xml tf";
/// Files that list packages or configure tools, which is no sign of use.
const LISTINGS: &str = "package-lock.json npm-shrinkwrap.json pnpm-lock.yaml pnpm-workspace.yaml tox.ini pytest.ini mypy.ini \
    environment.yml environment.yaml renovate.json tsconfig.json jsconfig.json mkdocs.yml";

static TOKEN: LazyLock<Regex> = LazyLock::new(|| crate::regex(r"[@\p{L}_$][\w$./:@-]*[\w$]|\w"));
static NAME: LazyLock<Regex> = LazyLock::new(|| crate::regex(r"[\p{L}_$][\w$]*"));
static SCRIPT: LazyLock<Regex> = LazyLock::new(|| crate::regex(r"(?is)<script\b.*?</script"));
static INSTALLS: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(r"\b(install|uninstall|add|wheel|download)\b|^\s*(#|FROM |COPY |LABEL )")
});
static LATER_KEY: LazyLock<Regex> = LazyLock::new(|| crate::regex(r#"[,{]\s*"[^"]*"\s*:"#));

/// Each file's path, with its mentions or the reason why it cannot be read.
pub type Mentions = Vec<(String, io::Result<Vec<Mention>>)>;

pub struct Mention {
    pub line: u32,
    pub text: String,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    /// A token of code that is not parsed, which may be an import or a call.
    Code,
    /// A word that may name a member, a module or a plug-in.
    Name,
    /// A member that a template reads.
    Member,
    /// A word of a command that may start a package's program.
    Command,
    /// A word of a command that runs in deployment, and so can start a development package too.
    DeployedCommand,
}

/// The files that may mention anything, each with its distinct mentions.
pub fn mentions(view: &ProjectView) -> Mentions {
    let read = |path: &String| {
        let found = in_file(view, path)?;
        (!found.as_ref().is_ok_and(Vec::is_empty)).then(|| (path.clone(), found))
    };
    let spawned = |spawner: &Spawner| {
        let command = |(word, line): &(String, u32)| Mention {
            line: *line,
            text: word.clone(),
            role: Role::Command,
        };
        let programs = spawner.programs.as_ref().map_err(|cause| io::Error::other(cause.clone()));
        (spawner.path.clone(), programs.map(|words| words.iter().map(command).collect()))
    };
    let run = |command: &Command| {
        let is_deployed = command.role == commands::Role::Deployed;
        let role = if is_deployed { Role::DeployedCommand } else { Role::Command };
        let line = command.at.line.unwrap_or(1);
        let words = command.programs().map(|word| Mention { line, text: word.to_owned(), role });
        (command.at.file.clone(), Ok(words.collect()))
    };
    let counts = |command: &&Command| {
        let is_run = command.role >= commands::Role::Setup && view.would_ship(&command.at.file);
        view.language().traits().reflective
            && (is_run || view.ships(&command.at.file))
            && command.programs().next().is_some()
    };
    let commands = view.commands().0.iter().filter(counts).map(run);
    let named = view.other_files().iter().filter_map(read);
    named.chain(view.spawners().map(spawned)).chain(commands).collect()
}

fn in_file(view: &ProjectView, path: &str) -> Option<io::Result<Vec<Mention>>> {
    let (name, extension) = (paths::file_name(path), paths::extension(path).to_ascii_lowercase());
    let traits = view.language().traits();
    let is_code = listed(traits.embedding_extensions, &extension);
    let is_launcher = listed(LAUNCHERS, &extension)
        || ["Dockerfile", "Containerfile", "Procfile"].iter().any(|kind| name.contains(kind));
    let is_setting = listed(SETTINGS, &extension)
        && !listed(LISTINGS, name)
        && !(name.starts_with('.') && extension != "env");
    let is_template = templates::is_template(&extension);
    let (is_launcher, is_setting) =
        (is_launcher && traits.reflective, is_setting && traits.reflective);
    if !(is_code || is_launcher || is_setting || is_template) {
        return None;
    }
    if view.tree().file(path)?.size > MAX_BYTES {
        return Some(Err(io::Error::other(format!("it is larger than {} MiB", MAX_BYTES >> 20))));
    }
    let text = match view.tree().read_text(path) {
        Ok(text) => text,
        // Android's compiled XML has its strings in UTF-8 or UTF-16.
        Err(_) if let Ok(bytes @ [3, 0, 8, 0, ..]) = view.tree().read(path).as_deref() => {
            source::decode(bytes).replace('\0', "")
        }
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
            found.add(code, &NAME, Role::Member, |_| true);
        }
        for script in SCRIPT.find_iter(&text).filter(|_| traits.runs_in_browser) {
            found.add(script.as_str(), &TOKEN, Role::Code, |token| token.contains('/'));
            found.add(script.as_str(), &NAME, Role::Member, |_| true);
        }
    }
    let is_manifest = view.project().manifests.iter().any(|manifest| manifest == path);
    let lines = entries(&text, extension == "json").flat_map(|line| line.split("&&"));
    for line in lines.filter(|line| (is_launcher || is_setting) && !INSTALLS.is_match(line)) {
        // A manifest names every package, and a bare word is rarely a member's name.
        let value = line.split_once([':', '=']).map_or(line, |(_, value)| value);
        let is_reference = |token: &str| {
            token.contains(['.', ':', '/'])
                || (!is_manifest
                    && view
                        .package_units()
                        .any(|unit| view.installed(unit).package.is_named(token)))
        };
        found.add(value, &TOKEN, Role::Name, is_reference);
    }
    Some(Ok(found.mentions))
}

/// Splits the text into lines, and JSON also before each key.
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
    /// Adds the tokens in `part`, which must be a slice of `self.text`.
    fn add(&mut self, part: &'t str, token: &Regex, role: Role, keep: impl Fn(&str) -> bool) {
        let offset = part.as_ptr() as usize - self.text.as_ptr() as usize;
        for found in token.find_iter(part) {
            let text = found.as_str();
            if keep(text) && self.seen.insert((text, role)) {
                let line =
                    self.line_starts.partition_point(|at| *at < offset + found.start()) as u32 + 1;
                self.mentions.push(Mention { line, text: text.to_owned(), role });
            }
        }
    }
}
