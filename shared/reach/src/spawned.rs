//! Finds the names of programs that source code, in any language, may start.

use std::collections::HashSet;
use std::sync::LazyLock;

use packages::layout::{is_development_path, is_installed_path};
use rayon::prelude::*;
use regex::Regex;
use source::{Tree, paths};

use crate::index::Code;
use crate::language::syntax::listed;

const SOURCES: &str = "py js mjs cjs ts rb php go java kt cs rs";

static SPAWNS: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(
        r"(?-u)subprocess|\bos\.(?:system|popen|exec|spawn)|child_process|\bexeca\b|\bspawn(?:Sync)?\(|os/exec|ProcessBuilder|Process\.Start|Command::new|shell_exec|Open3",
    )
});
/// The first word of a string, or a module that an interpreter is told to run.
static PROGRAM: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(r#"(?-u)(?:["'`](?:[\w./]*/|npx )?|\B-m\s+)([A-Za-z][\w-]*)(?:[\s"'`]|\.\w)"#)
});

pub struct Spawner {
    pub path: String,
    /// Each word that may name a program, with its first line, or why the file cannot be read.
    pub programs: Result<Vec<(String, u32)>, String>,
}

pub fn read(tree: &Tree) -> Vec<Spawner> {
    let read = |path: &String| {
        let extension = paths::extension(path);
        let counts = !is_development_path(path)
            && !is_installed_path(path)
            && (listed(SOURCES, extension)
                || (extension.is_empty() && tree.shebang(path).is_some()));
        let programs = counts.then(|| tree.read_text(path).map(|text| programs(&text)))?;
        let programs = programs.map_err(|error| error.to_string());
        (!programs.as_ref().is_ok_and(Vec::is_empty))
            .then(|| Spawner { path: path.clone(), programs })
    };
    tree.files().par_iter().filter_map(|it| read(&it.path)).collect()
}

/// The first of a package's files that may start one of these commands.
pub fn starter<'c>(code: &'c Code, commands: &[String]) -> Option<&'c str> {
    let starts_one = |text: String| programs(&text).iter().any(|(word, _)| commands.contains(word));
    code.shipped_sources().find(|path| code.text(path).ok().is_none_or(starts_one))
}

fn programs(text: &str) -> Vec<(String, u32)> {
    if !SPAWNS.is_match(text) {
        return Vec::new();
    }
    let mut seen = HashSet::new();
    let lines = text.lines().zip(1..).flat_map(|(line, number)| {
        // Imports are followed by the call graph, so they are skipped here.
        let is_import =
            move |at: usize| ["require(", "from "].iter().any(|it| line[..at].ends_with(it));
        let strings =
            PROGRAM.captures_iter(line).filter(move |it| !is_import(it.get_match().start()));
        strings.filter_map(move |found| Some((found.get(1)?.as_str(), number)))
    });
    lines.filter(|(word, _)| seen.insert(*word)).map(|(word, at)| (word.to_owned(), at)).collect()
}
