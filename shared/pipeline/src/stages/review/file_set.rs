//! Listing, reading and searching files on behalf of a model, with credentials withheld.

use llm::secrets::withheld;
use packages::layout::{is_development_path, is_installed_path};
use reach::{NameUse, UseKind};
use source::{Tree, paths};

pub(super) const MAX_HITS: usize = 30;
const MAX_SEARCHED_BYTES: u64 = 128 << 20;
const MAX_LINE_BYTES: usize = 200;
const HITS_PER_FILE: usize = 4;
const READ_LINES: usize = 80;
const MAX_LISTED: usize = 80;

/// The files below one folder of a tree.
pub(super) struct FileSet {
    tree: Tree,
    root: String,
    max_file_bytes: u64,
}

impl FileSet {
    pub fn new(tree: Tree, max_file_bytes: u64) -> Self {
        Self { tree, root: String::new(), max_file_bytes }
    }

    pub fn below(self, root: &str) -> Self {
        Self { root: root.to_owned(), ..self }
    }

    /// The paths that a model may see, shipped files first.
    pub fn files(&self) -> Vec<&str> {
        let small =
            self.tree.files_in(&self.root).iter().filter(|file| file.size <= self.max_file_bytes);
        let paths = small.filter_map(|file| paths::below(&self.root, &file.path));
        let mut paths: Vec<&str> =
            paths.filter(|path| !is_installed_path(path) && !is_secret(path)).collect();
        paths.sort_by_cached_key(|path| is_development_path(path));
        paths
    }

    /// The file's path in normal form, and its text. A source distribution may have it below `src`.
    pub fn read(&self, path: &str) -> Result<(String, String), String> {
        let missing = || "there is no such file".to_owned();
        let path =
            paths::join("", path.trim()).filter(|path| !is_secret(path)).ok_or_else(missing)?;
        let is_sdist = self.tree.contains("PKG-INFO");
        let folders = ["", "src", "lib3", "lib"].into_iter().take(if is_sdist { 4 } else { 1 });
        let file = (folders.filter_map(|dir| paths::join(&paths::join(&self.root, dir)?, &path)))
            .find_map(|whole| self.tree.file(&whole))
            .ok_or_else(missing)?;
        if file.size > self.max_file_bytes {
            return Err("the file is too large".into());
        }
        let text = self.tree.read_text(&file.path).map_err(|error| error.to_string())?;
        if text.contains('\0') {
            Err("the file is not text".into())
        } else {
            Ok((path, withheld(text)))
        }
    }

    /// Each readable file with its text, up to [`MAX_SEARCHED_BYTES`] in total.
    pub fn texts(&self, wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = (String, String)> {
        let mut bytes = 0;
        let texts = self.files().into_iter().filter(move |path| wanted(path));
        texts.filter_map(|path| self.read(path).ok()).take_while(move |(_, text)| {
            bytes += text.len() as u64;
            bytes <= MAX_SEARCHED_BYTES
        })
    }

    /// Lines with any of the words, whatever their case, each with `context` lines after it.
    pub fn search(&self, words: &[&str], most: usize, context: usize) -> String {
        let words: Vec<String> = words.iter().map(|word| word.to_lowercase()).collect();
        let has_one = |line: &str| words.iter().any(|word| line.contains(word));
        let hits = self.texts(|path| !is_generated(path)).flat_map(|(path, text)| {
            let lower = text.to_lowercase();
            let found = lower.lines().enumerate().filter(|(_, line)| has_one(line));
            let show = |(at, _)| format!("{path}\n{}", excerpt(&text, at + 1, at + 1 + context));
            found.take(HITS_PER_FILE).map(show).collect::<Vec<_>>()
        });
        hits.take(most).reduce(|all, hit| all + &hit).unwrap_or_else(|| "No line matches.".into())
    }
}

pub(super) fn read(file_set: &FileSet, path: &str, line: u32) -> Result<String, String> {
    let (path, text) = file_set.read(path)?;
    let first = (line as usize).saturating_sub(READ_LINES / 8).max(1);
    Ok(format!(
        "{path} has {} lines.\n{}",
        text.lines().count(),
        excerpt(&text, first, first + READ_LINES - 1)
    ))
}

/// The lines that contain a word of `focus`, each with the lines after it.
pub(super) fn matches(file_set: &FileSet, focus: &str) -> String {
    file_set.search(&words(focus), MAX_HITS / 2, 6)
}

/// The definitions, calls and imports of the names in `focus`, shipped files first. Where the parser
/// finds none, as in a manifest, the lines that match.
pub(super) fn call_sites(file_set: &FileSet, focus: &str) -> String {
    let names = words(focus);
    let texts = file_set.texts(|path| !is_generated(path));
    let sites = texts.filter(|(_, text)| names.iter().any(|it| text.contains(it))).flat_map(
        |(path, text)| {
            let show = |NameUse { kind, name, line, function }| {
                let (line, within) =
                    (line as usize, function.map(|it| format!(" in {it}")).unwrap_or_default());
                let last = if kind == UseKind::Definition { line + 6 } else { line };
                format!("{path}: {kind:?} of {name}{within}\n{}", excerpt(&text, line, last))
            };
            reach::name_uses(&path, &text, &names)
                .into_iter()
                .take(HITS_PER_FILE * 2)
                .map(show)
                .collect::<Vec<_>>()
        },
    );
    sites.take(MAX_HITS).reduce(|all, site| all + &site).unwrap_or_else(|| matches(file_set, focus))
}

fn words(focus: &str) -> Vec<&str> {
    let words = focus.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| word.len() > 2).take(8).collect()
}

pub(super) fn overview(file_set: &FileSet) -> String {
    let files = file_set.files();
    let is_metadata = |path: &&&str| {
        ["package.json", "PKG-INFO"].contains(path) || path.ends_with("-info/METADATA")
    };
    let metadata = files.iter().find(is_metadata).and_then(|path| read(file_set, path, 1).ok());
    let listed = files[..files.len().min(MAX_LISTED)].join("\n");
    format!("{} files:\n{listed}\n{}", files.len(), metadata.unwrap_or_default())
}

/// The lines from `first` to `last`, each prefixed with its number.
pub(super) fn excerpt(text: &str, first: usize, last: usize) -> String {
    let lines =
        text.lines().zip(1..).skip(first.saturating_sub(1)).take_while(|(_, at)| *at <= last);
    let show = |(line, at): (&str, usize)| {
        format!("{at}: {}\n", &line[..line.floor_char_boundary(MAX_LINE_BYTES)])
    };
    lines.filter(|(line, _)| !line.trim().is_empty()).map(show).collect()
}

/// Files that commonly hold credentials, and are therefore never sent to a model.
fn is_secret(path: &str) -> bool {
    let name = paths::file_name(path).to_lowercase();
    let starts = [
        ".env",
        ".npmrc",
        ".pypirc",
        ".netrc",
        ".git-credentials",
        "id_rsa",
        "id_ecdsa",
        "id_ed25519",
    ];
    starts.iter().any(|start| name.starts_with(start))
        || ["env", "pem", "key", "p12", "pfx", "tfstate", "tfvars"]
            .contains(&paths::extension(&name))
        || path.split('/').any(|part| [".git", ".aws", ".ssh"].contains(&part))
}

fn is_generated(path: &str) -> bool {
    [".lock", "-lock.json", "-lock.yaml", ".min.js", ".map", "/RECORD"]
        .iter()
        .any(|end| path.ends_with(end))
}
