//! The programs that a tree's code and scripts may start, in whatever language they are written.

use std::collections::HashSet;
use std::sync::LazyLock;

use packages::layout::{is_development_path, is_installed_path};
use rayon::prelude::*;
use regex::Regex;
use source::{Tree, paths};

use crate::language::syntax::listed;

const MAX_BYTES: u64 = 1 << 20;
const SOURCES: &str = "py js mjs cjs ts rb php go java kt cs rs";

static SPAWNS: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(
        r"(?-u)subprocess|\bos\.(?:system|popen|exec|spawn)|child_process|\bexeca\b|\bspawn(?:Sync)?\(|os/exec|ProcessBuilder|Process\.Start|Command::new|shell_exec|Open3",
    )
});
/// The first word of a string, or a module that an interpreter is told to run.
static IN_CODE: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(r#"(?-u)(?:["'`](?:[\w./]*/|npx )?|\B-m\s+)([A-Za-z][\w-]*)(?:[\s"'`]|\.\w)"#)
});
static SHELL: LazyLock<Regex> = LazyLock::new(|| crate::regex(r"\A#!.*\b(?:ba|z|da)?sh\b"));
static IN_SCRIPT: LazyLock<Regex> = LazyLock::new(|| crate::regex(r"(?m)^\s*#.*|([A-Za-z][\w-]*)"));

/// A file, with each word that may name a program and that word's first line.
pub type Spawner = (String, Vec<(String, u32)>);

pub fn read(tree: &Tree) -> Vec<Spawner> {
    let read = |path: &String| {
        let (name, extension) = (paths::file_name(path), paths::extension(path));
        let is_cron = name == "crontab" || extension == "cron";
        let counts = (is_cron || extension.is_empty() || listed(SOURCES, extension))
            && !is_development_path(path)
            && !is_installed_path(path);
        let text = counts.then(|| tree.read_text(path).ok())??;
        let word = match SHELL.is_match(&text) || is_cron {
            true => &IN_SCRIPT,
            false => SPAWNS.is_match(&text).then_some(&IN_CODE)?,
        };
        Some((path.clone(), words(word, &text)))
    };
    tree.files()
        .par_iter()
        .filter(|it| it.size <= MAX_BYTES)
        .filter_map(|it| read(&it.path))
        .collect()
}

fn words(word: &Regex, text: &str) -> Vec<(String, u32)> {
    let mut seen = HashSet::new();
    let lines = text.lines().zip(1..).flat_map(|(line, number)| {
        word.captures_iter(line).filter_map(move |found| Some((found.get(1)?.as_str(), number)))
    });
    lines.filter(|(word, _)| seen.insert(*word)).map(|(word, at)| (word.to_owned(), at)).collect()
}
