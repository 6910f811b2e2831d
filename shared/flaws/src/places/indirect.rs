//! Finds the source that uses a changed data file, native module or dependency.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use regex::Regex;
use source::paths;

use crate::Subject;
use crate::fix::imports::imported_names;
use crate::fix::lines::{Line, MIN_LINE_BYTES, own_lines};
use crate::package::{Catalog, Definition};

static COMPUTED: LazyLock<Regex> =
    LazyLock::new(|| crate::regex(r"(?:getattr\((?:\w+\.)*(\w+),|(\w+)\[)(.*)"));
static STRING: LazyLock<Regex> = LazyLock::new(|| crate::regex(r#"["'`]([^"'`]*)["'`]"#));
static HOLE: LazyLock<Regex> = LazyLock::new(|| crate::regex(r"\$?\{[^}]*\}|%s"));

/// The definitions with a line that passes the test.
fn with_line(subject: &Subject, catalog: &Catalog, test: impl Fn(&str) -> bool) -> Vec<Definition> {
    let mut found = Vec::new();
    for module in catalog.modules() {
        let text = subject.installed.text(&module.file).unwrap_or_default();
        let lines: Vec<&str> = text.lines().collect();
        if lines.iter().any(|line| test(line)) {
            let has_it = |it: &Definition| own_lines(it, &lines).iter().any(|(_, line)| test(line));
            found.extend(module.all_in_file().into_iter().filter(has_it));
        }
    }
    found
}

/// The definitions that contain one of the lines.
pub fn with_any_line<'l>(
    subject: &Subject,
    catalog: &Catalog,
    lines: impl Iterator<Item = &'l Line>,
) -> Vec<Definition> {
    let lines: HashSet<&str> =
        lines.map(|(_, text)| text.as_str()).filter(|it| it.len() >= MIN_LINE_BYTES).collect();
    match lines.is_empty() {
        true => Vec::new(),
        false => with_line(subject, catalog, |line| lines.contains(line.trim())),
    }
}

/// The definitions that name one of the files.
pub fn readers(subject: &Subject, catalog: &Catalog, files: &[&str]) -> Vec<Definition> {
    let spellings = files.iter().map(|path| paths::file_name(path)).flat_map(|name| {
        // `require` finds a JSON file without its extension.
        let stem = name.trim_end_matches(".json");
        [name.to_owned(), format!("/{stem}\""), format!("/{stem}'")]
    });
    let pattern = spellings.map(|it| regex::escape(&it)).collect::<Vec<_>>().join("|");
    match Regex::new(&pattern) {
        _ if files.is_empty() => Vec::new(),
        Ok(pattern) => with_line(subject, catalog, |line| pattern.is_match(line)),
        Err(_) => catalog.modules().to_vec(),
    }
}

/// The definitions that take one of these members from a native module, by a literal or computed
/// name.
pub fn native_users(
    subject: &Subject,
    catalog: &Catalog,
    exports: &BTreeSet<String>,
) -> Vec<Definition> {
    let files = subject.installed.files();
    let binaries = files.iter().filter(|path| crate::listed("so pyd node", paths::extension(path)));
    let modules: HashSet<&str> =
        binaries.filter_map(|path| paths::file_name(path).split('.').next()).collect();
    let (mut aliases, mut found) = (BTreeSet::new(), Vec::new());
    for module in catalog.modules() {
        let text = subject.installed.text(&module.file).unwrap_or_default();
        let is_import = |line: &&str| {
            (line.contains("import ") || line.contains("require("))
                && crate::words(line).any(|it| modules.contains(it))
        };
        for line in text.lines().filter(is_import) {
            aliases.extend(crate::words(line).map(str::to_owned));
            // The members themselves may be imported.
            if line.trim_end().ends_with(['*', '('])
                || crate::words(line).any(|it| exports.contains(it))
            {
                found.extend(exports.iter().flat_map(|name| catalog.mentioning(name)).cloned());
            }
        }
    }
    let is_use = |line: &str| {
        let is_member = |pair: &[&str]| aliases.contains(pair[0]) && exports.contains(pair[1]);
        let has_member =
            |chain: &str| chain.split('.').collect::<Vec<_>>().windows(2).any(is_member);
        let may_select = |access: regex::Captures| {
            let object = access.get(1).or(access.get(2)).map_or("", |it| it.as_str());
            // A computed name contains the constant pieces of the first string in it.
            let string = STRING.captures(&access[3]).and_then(|it| it.get(1));
            let pieces: Vec<&str> =
                string.into_iter().flat_map(|it| HOLE.split(it.as_str())).collect();
            aliases.contains(object)
                && exports.iter().any(|name| pieces.iter().all(|it| name.contains(it)))
        };
        line.split(|c: char| !c.is_alphanumeric() && !"_.".contains(c)).any(has_member)
            || COMPUTED.captures(line).is_some_and(may_select)
    };
    found.extend(with_line(subject, catalog, is_use));
    found
}

/// The installed copy's dependencies whose line in a manifest changed, as pairs of the declared
/// name and an import name.
pub fn upgraded_dependencies(
    subject: &Subject,
    catalog: &Catalog,
    lines: &[String],
) -> BTreeSet<(String, String)> {
    let is_part = |c: char| c.is_alphanumeric() || "-@/.".contains(c);
    let tokens = lines.iter().flat_map(|line| line.split(|c| !is_part(c)));
    let tokens: HashSet<&str> = tokens.map(|it| it.trim_start_matches("dependencies.")).collect();
    let mut found = BTreeSet::new();
    for edge in subject.copy.dependencies.iter().flatten() {
        if tokens.contains(&*edge.name.to_ascii_lowercase().replace('_', "-")) {
            let names = subject.releases.import_names(&edge.name).into_iter();
            found.extend(names.map(|name| (edge.name.clone(), name)));
        }
    }
    // Go's lock data has no edges, but an import starts with its module's path.
    let imports = catalog.modules().iter().flat_map(|module| &module.outline.imports);
    for (path, _) in imports
        .filter(|(path, _)| path.contains('.') && !path.starts_with(subject.copy.package.name()))
    {
        let is_upgraded = |it: &&str| {
            it.contains('/') && tokens.contains(&*it.to_ascii_lowercase().replace('_', "-"))
        };
        found.extend(
            paths::ancestors(path).find(is_upgraded).map(|it| (it.to_owned(), it.to_owned())),
        );
    }
    found
}

/// The definitions that use a dependency, and the modules that import it, with each name that they
/// bind.
pub fn dependency_users(
    subject: &Subject,
    catalog: &Catalog,
    import_name: &str,
) -> (Vec<Definition>, Vec<(Definition, String)>) {
    let is_it = |specifier: &str| {
        specifier
            .strip_prefix(import_name)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '.', ':']))
    };
    let (mut users, mut bound) = (catalog.mentioning(import_name).to_vec(), Vec::new());
    users.extend(with_line(subject, catalog, |line| {
        line.starts_with([' ', '\t'])
            && line.split([' ', '\'', '"']).any(is_it)
            && (line.contains("import") || line.contains("require"))
    }));
    for module in
        catalog.modules().iter().filter(|it| it.outline.imports.iter().any(|(path, _)| is_it(path)))
    {
        let text = subject.installed.text(&module.file).unwrap_or_default();
        let names = imported_names(&module.outline, &text.lines().collect::<Vec<_>>(), is_it);
        users.extend(
            module
                .all_in_file()
                .into_iter()
                .filter(|it| it.mentions().any(|it| names.contains(it))),
        );
        let names: BTreeSet<&str> = names.into_iter().collect();
        bound.extend(names.into_iter().map(|name| (module.clone(), name.to_owned())));
    }
    (users, bound)
}
