//! The project's files that a container or a service starts, although their place says that they
//! are tests or examples.

use std::sync::LazyLock;

use regex::Regex;
use source::paths;

use crate::index::{PROJECT, World};

static STARTS: LazyLock<Regex> =
    LazyLock::new(|| crate::regex(r"^\s*(?:(?i:CMD|ENTRYPOINT)\s|ExecStart\s*=)|\bgo build\b"));
static ARGUMENT: LazyLock<Regex> = LazyLock::new(|| crate::regex(r"[\w./-]+"));

pub struct Start {
    pub by: String,
    pub line: u32,
    pub path: String,
}

pub fn outside_shipped_code(world: &World) -> Vec<Start> {
    let mut starts = Vec::new();
    for by in world.other_files() {
        let name = paths::file_name(by).to_ascii_lowercase();
        let is_container = name.contains("dockerfile") || name.contains("containerfile");
        let is_procfile = name == "procfile";
        let is_launcher = is_container || is_procfile || name.ends_with(".service");
        let Some(text) = is_launcher.then(|| world.tree().read_text(by).ok()).flatten() else {
            continue;
        };
        let mut goes_on = false;
        for (line, text) in (1..).zip(text.lines()) {
            let is_start = goes_on || is_procfile || STARTS.is_match(text);
            goes_on = is_start && text.trim_end().ends_with('\\');
            let words = ARGUMENT.find_iter(text).filter(|_| is_start);
            let files = words.filter_map(|word| source_at(world, paths::parent(by), word.as_str()));
            let hidden = files.filter(|path| !world.ships(path));
            starts.extend(hidden.map(|path| Start { by: by.clone(), line, path }));
        }
    }
    starts
}

/// The word may be a file, a module's dotted name or a command's folder, and may start with the
/// folder that the tree is copied to.
fn source_at(world: &World, dir: &str, word: &str) -> Option<String> {
    let code = world.code(PROJECT)?;
    let module = word.replace('.', "/");
    let names = [word.to_owned(), format!("{module}.py"), format!("{word}/main.go")];
    let tails = names.iter().flat_map(|name| {
        let inner = name.match_indices('/').filter(|_| word.starts_with('/'));
        std::iter::once(name.as_str()).chain(inner.map(|(at, _)| &name[at + 1..]))
    });
    let mut candidates =
        tails.flat_map(|tail| [dir, ""].map(|dir| paths::join(dir, tail))).flatten();
    candidates.find(|path| code.has(path) && code.is_source(path))
}
