//! The packages and requirements files that commands pass to pip, npm and similar installers.

use std::collections::HashSet;
use std::sync::LazyLock;

use domain::inventory::{Candidates, Installed, Project};
use domain::{Ecosystem, PackageId, Scope};
use regex::Regex;
use source::{Tree, paths};

use super::{Found, standalone};
use crate::commands::{Command, Commands, Role, tool};
use crate::layout::is_one_of;
use crate::lock::{self, edge};
use crate::{gaps, python, standard_library};

/// Options that take a value, which is therefore not a package.
const VALUED_OPTIONS: &str = "-r --requirement --requirements -c --constraint -e --editable -t \
    --target -i --index-url --extra-index-url -f --find-links --prefix --root --cache-dir --cache \
    --python -p --no-binary --only-binary --platform --trusted-host --upgrade-strategy \
    --progress-bar --timeout --default-timeout --retries --registry --loglevel --omit --only \
    --filter --workspace -w --cwd --network-timeout --install-dir --bindir --source --version \
    --python-version --implementation --abi --wheel-dir --src --path --features --group --extra \
    --target-dir --bin -n --name --channel --file --include > >> <";
const FILES: &str = "txt whl gz tgz zip gem toml json";
/// Tools that install or build the product, but are not part of it.
const INSTALLERS: &str = "pip setuptools wheel poetry poetry-core poetry-plugin-export pipenv uv pdm \
    pip-tools hatch virtualenv pipx build npm yarn pnpm bun corepack bundler";

/// A name with optional extras and version constraint.
static SPEC: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(r"^((?:@[\w.-]+/)?[A-Za-z][\w.-]*)(\[[^\]]*\])?(?:(?:==?|@|:)([^/]*)|[<>~!].*)?$")
});

/// The arguments of one installer command.
struct Request<'c> {
    command: &'c Command,
    ecosystem: Ecosystem,
    packages: Vec<&'c str>,
    /// The value of `--version`, for the one package.
    version: Option<&'c str>,
    /// Whether the packages go into the project's own environment.
    is_shared: bool,
    /// Whether they go into an image that contains none of the tree's files, such as a mail server.
    is_elsewhere: bool,
}

fn values<'c>(words: &'c [String], options: &'c str) -> impl Iterator<Item = &'c str> {
    let joined = words.iter().filter_map(move |word| {
        let (option, value) = word.split_once('=').or_else(|| word.split_at_checked(2))?;
        (is_one_of(option, options) && !value.is_empty()).then_some(value)
    });
    words
        .windows(2)
        .filter(move |pair| is_one_of(&pair[0], options))
        .map(|pair| &*pair[1])
        .chain(joined)
}

fn operands(words: &[String]) -> impl Iterator<Item = &str> {
    let before = std::iter::once("").chain(words.iter().map(String::as_str));
    let is_operand = |(before, word): &(&str, &String)| {
        !is_one_of(before, VALUED_OPTIONS) && !word.starts_with(['-', '>', '<'])
    };
    before.zip(words).filter(is_operand).map(|(_, word)| word.as_str())
}

fn request(command: &Command) -> Option<Request<'_>> {
    let words = &command.words;
    if words.iter().any(|word| is_one_of(word, "-D --save-dev --dev echo")) {
        return None;
    }
    (0..words.len()).find_map(|at| {
        let rest = &words[at + 1..];
        let mut named =
            operands(rest).filter(|word| !is_one_of(word, "global tool self")).peekable();
        let verb = named.peek().copied().unwrap_or_default();
        let (ecosystem, packages): (_, Vec<&str>) = match (tool(&words[at]), verb) {
            ("pip" | "pipx" | "pipenv" | "conda" | "mamba" | "micromamba", "install")
            | ("uv", "install" | "add")
            | ("poetry" | "pdm", "add") => (Ecosystem::PyPI, named.skip(1).collect()),
            ("uv", "run") => (Ecosystem::PyPI, values(rest, "--with").collect()),
            ("pipx", "run") => (Ecosystem::PyPI, named.skip(1).take(1).collect()),
            ("uvx", _) => (Ecosystem::PyPI, named.take(1).chain(values(rest, "--with")).collect()),
            ("npm" | "pnpm" | "bun", "install" | "i" | "add") | ("yarn", "add") => {
                (Ecosystem::Npm, named.skip(1).collect())
            }
            ("npx" | "bunx", _) => {
                (Ecosystem::Npm, values(rest, "-p --package").chain(named).take(1).collect())
            }
            ("pnpm" | "yarn", "dlx") => (Ecosystem::Npm, named.skip(1).take(1).collect()),
            ("deno", _) => {
                (Ecosystem::Npm, named.filter_map(|it| it.strip_prefix("npm:")).collect())
            }
            ("gem", "install") => (Ecosystem::RubyGems, named.skip(1).collect()),
            ("cargo", "install") => (Ecosystem::CratesIo, named.skip(1).collect()),
            ("composer", "require") => (Ecosystem::Packagist, named.skip(1).collect()),
            ("go", "install" | "run") => {
                (Ecosystem::Go, named.filter(|it| it.contains('@')).collect())
            }
            _ => return None,
        };
        let version = values(rest, "--version -v")
            .next()
            .filter(|_| packages.len() == 1 && ecosystem != Ecosystem::PyPI);
        let is_shared = tool(&words[at]) == "pip" && !command.at.file.ends_with(".ipynb");
        Some(Request { command, ecosystem, packages, version, is_shared, is_elsewhere: false })
    })
}

fn listed_files(command: &Command) -> Vec<&str> {
    let Some(at) =
        command.words.iter().position(|it| is_one_of(tool(it), "pip uv pip-sync pipenv"))
    else {
        return Vec::new();
    };
    let rest = &command.words[at + 1..];
    let is_synced =
        tool(&command.words[at]) == "pip-sync" || rest.starts_with(&["pip".into(), "sync".into()]);
    let options = "-r --requirement --requirements --with-requirements";
    let synced = operands(rest).filter(|word| is_synced && word.contains('.'));
    values(rest, options).chain(synced).collect()
}

/// Requirements files that are identified only by a command, each with that command's file.
pub fn requirement_files(tree: &Tree, commands: &Commands) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for (commands, resolver) in commands.with_resolvers(tree) {
        for command in commands.iter().filter(|it| it.role >= Role::Ci) {
            let files = listed_files(command).into_iter().filter_map(|word| resolver.file(word));
            let unusual = files.filter(|path| python::formats::recognise(path).is_none());
            found.extend(unusual.map(|path| (path, command.at.file.clone())));
        }
    }
    found
}

/// A package that goes into a project's own environment is added to that project.
pub(super) fn read(tree: &Tree, commands: &Commands, projects: &mut [Project]) -> Found {
    let mut found = Found::default();
    let deployed = commands.iter().filter(|it| it.role == Role::Deployed);
    let started: HashSet<&str> = deployed.flat_map(Command::programs).collect();
    for (commands, resolver) in commands.with_resolvers(tree) {
        let has = |instructions| {
            commands.iter().any(|it| is_one_of(&it.words[0].to_ascii_lowercase(), instructions))
        };
        let is_elsewhere = has("from") && has("cmd entrypoint") && !has("copy add");
        let is_written = |word: &str| {
            let writes = |it: &&Command| it.words.iter().any(|word| is_one_of(word, "> -o export"));
            commands.iter().filter(writes).any(|it| it.words.iter().any(|it| it == word))
        };
        let is_lost = |word: &&str| {
            let is_usual = !word.contains("://") && python::formats::recognise(word).is_some();
            !is_usual
                && !is_one_of(word, "- /dev/stdin")
                && resolver.file(word).is_none()
                && !is_written(word)
        };
        for command in commands.iter().filter(|it| it.role >= Role::Other) {
            if command.role >= Role::Setup && listed_files(command).iter().any(is_lost) {
                let cause =
                    "it installs from a requirements file that is not in the tree".to_owned();
                found.note(Ecosystem::PyPI, Candidates::Unshipped, &command.at, cause);
            }
            if let Some(request) = request(command).map(|it| Request { is_elsewhere, ..it }) {
                request
                    .packages
                    .iter()
                    .for_each(|word| add(&mut found, projects, &request, word, &started));
            }
        }
    }
    found
}

fn add(
    found: &mut Found,
    projects: &mut [Project],
    request: &Request,
    word: &str,
    started: &HashSet<&str>,
) {
    let (ecosystem, command, at) = (&request.ecosystem, request.command, &request.command.at);
    let is_deployed = command.role >= Role::Setup;
    let Some((copy, has_extras)) = parse(request, word) else {
        let is_remote =
            word.contains(['$', '@']) || word.contains("://") || *ecosystem == Ecosystem::Packagist;
        if is_deployed && is_remote && !word.starts_with(['.', '/']) {
            // The word is not quoted, since an address may hold a password.
            let cause = format!("{} installs a package that is not listed", at.file);
            found.note(ecosystem.clone(), Candidates::Unshipped, at, cause);
        }
        return;
    };
    let name = copy.package.name().to_owned();
    let twins =
        || projects.iter().flat_map(|it| &it.copies).filter(|it| it.package == copy.package);
    let is_pinned = copy.version.resolved().is_some();
    // Without a version, an installer keeps the installed one, and `npx` runs that.
    let is_there = match is_pinned {
        true => {
            request.is_shared
                && twins().any(|it| it.version == copy.version && it.scope == Scope::Production)
        }
        false => {
            standard_library::platform_of(&copy.package).is_some()
                || twins()
                    .any(|it| it.scope == Scope::Production || !is_deployed || !command.installs())
        }
    };
    if is_there {
        return;
    }
    if !is_deployed && !is_pinned {
        let cause = format!("it installs {name}, with no version");
        return found.note(ecosystem.clone(), Candidates::Named(vec![name]), at, cause);
    }
    let is_new = twins().next().is_none();
    // A lock file gives the dependencies of a tool that the project lists too.
    if !is_deployed || is_one_of(&name, INSTALLERS) || !(is_new || is_pinned || has_extras) {
        return found.copies.push(standalone(copy));
    }
    let around = projects.iter_mut().filter(|it| {
        it.ecosystem == *ecosystem
            && it.scope == Scope::Production
            && paths::below(&it.dir, &at.file).is_some()
    });
    match around.max_by_key(|project| project.dir.len()) {
        Some(project) if request.is_shared && is_new && !has_extras => {
            let index = project.copies.len();
            project.members[0].dependencies.push(edge(&name, index, Scope::Production));
            project.copies.push(copy);
            gaps::note_unlocked(project, |other, _| other == index);
        }
        // A tool that is started has its own dependencies, or the project's in a shared
        // environment.
        _ if started.contains(paths::file_name(&name))
            && !request.is_shared
            && !request.is_elsewhere =>
        {
            found.copies.push(copy)
        }
        _ => {
            let cause = format!("no lock file gives the dependencies of {name}");
            let candidates =
                if request.is_elsewhere { Candidates::Absent } else { Candidates::Unshipped };
            found.note(ecosystem.clone(), candidates, at, cause);
            found.copies.push(standalone(copy));
        }
    }
}

/// The copy, and whether extras are asked for.
fn parse(request: &Request, word: &str) -> Option<(Installed, bool)> {
    let (ecosystem, spec) = (&request.ecosystem, SPEC.captures(word)?);
    let name = Some(&spec[1]).filter(|name| !is_one_of(paths::extension(name), FILES))?;
    let pin = spec.get(3).map(|pin| pin.as_str()).or(request.version).unwrap_or_default();
    // To npm and conda, `4.17` is a range.
    let is_whole =
        word.contains("==") || *ecosystem == Ecosystem::RubyGems || pin.split('.').count() >= 3;
    let version = lock::version(ecosystem, if is_whole { pin } else { "" });
    let package = PackageId::new(ecosystem.clone(), name);
    Some((lock::installed(package, version, request.command.at.clone()), spec.get(2).is_some()))
}
