//! What a fixed release changed, definition by definition.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, LazyLock};

use domain::inventory::Installed;
use packages::layout::is_development_path;
use rayon::prelude::*;
use regex::Regex;
use source::paths;

use super::definitions::Definition;
use crate::facts::{FileFacts, MODULE_BODY, Op};
use crate::index::Code;
use crate::language::syntax::listed;

const TEMPLATES_AND_SCRIPTS: &str = "html htm js mjs cjs jinja jinja2 j2 ejs hbs handlebars njk pug \
    jst def tmpl tpl gotmpl ftl vm jsp xsl xslt sql lua pest lark lalrpop";
const MANIFESTS: &str = "package.json PKG-INFO Cargo.toml go.mod";
const DATA: &str = "json yaml yml xml pem dat";

/// A function that mentions more names than this does more than give a label.
const MAX_LABEL_MENTIONS: usize = 3;

static VERSION: LazyLock<Regex> =
    LazyLock::new(|| crate::regex(r"(?i)^_*version(_?(info|tuple|string|number))?_*$"));
static RELEASE_LABEL: LazyLock<Regex> =
    LazyLock::new(|| crate::regex(r"(?i)^_*(date|author|copyright|revision|build)_*$"));
static NAME: LazyLock<Regex> = LazyLock::new(|| crate::regex(r"[\w$]+"));

#[derive(Default)]
pub struct Changes {
    /// As they were before the fix: changed or removed.
    pub altered: Vec<Definition>,
    /// As they are after it.
    pub added: Vec<Definition>,
    /// They may be what was fixed, but prove nothing: an import that they use was swapped, or
    /// they lie where tests and examples do.
    pub doubtful: Vec<Definition>,
    pub removed_files: HashSet<Arc<str>>,
    /// A template, a script in another language, or data that the source names, changed too.
    pub beyond_source: bool,
    /// The dependencies that it asks other versions of.
    pub raised: Vec<String>,
    /// A changed file that could not be compared, with the cause.
    pub unread: Option<(String, String)>,
}

pub fn between(before: &Code, after: &Code) -> Changes {
    let is_code = |path: &&str| !is_development_path(path);
    let sources: Vec<&str> = before.shipped_sources().filter(is_code).collect();
    let all: Vec<&str> = before.shipped_sources().collect();
    let changed = all.par_iter().filter(|path| differs(before, after, path));
    let per_file: Vec<Changes> = changed
        .map(|path| match in_file(before, after, path) {
            changes if is_code(path) => changes,
            changes => Changes { doubtful: changes.altered, ..Changes::default() },
        })
        .collect();
    let removed_files =
        sources.iter().filter(|path| !after.has(path)).map(|path| Arc::from(*path)).collect();
    let beyond_source = (before.files())
        .filter(|path| is_code(path) && !is_version_file(path) && !before.is_source(path))
        .any(|path| is_changed_resource(before, after, path, &sources));
    let mut changes = Changes { removed_files, beyond_source, ..Changes::default() };
    for file in per_file {
        changes.unread = changes.unread.or(file.unread);
        changes.altered.extend(file.altered);
        changes.added.extend(file.added);
        changes.doubtful.extend(file.doubtful);
    }
    changes
}

/// Those of a copy's dependencies whose line in the manifest changed.
pub fn raised(before: &Code, after: &Code, copy: &Installed) -> Vec<String> {
    let lines = |code: &Code| -> HashSet<String> {
        let is_manifest = |path: &&str| {
            listed(MANIFESTS, path)
                || path.ends_with("-info/METADATA")
                || path.ends_with("-info/requires.txt")
        };
        let texts = code.files().filter(is_manifest).filter_map(|path| code.text(path).ok());
        // Cargo gives a dependency's version on the line after its name.
        let text =
            texts.collect::<String>().to_ascii_lowercase().replace("]\nversion", "] version");
        text.lines().map(|line| line.trim().trim_end_matches(',').replace('_', "-")).collect()
    };
    let (old, new) = (lines(before), lines(after));
    let is_raised = |name: &&String| {
        let name = name.to_ascii_lowercase().replace('_', "-");
        old.difference(&new).any(|line| line.contains(&name))
    };
    copy.dependencies.iter().flatten().map(|edge| &edge.name).filter(is_raised).cloned().collect()
}

fn differs(before: &Code, after: &Code, path: &str) -> bool {
    !after.has(path) || before.bytes(path).ok() != after.bytes(path).ok()
}

fn is_changed_resource(before: &Code, after: &Code, path: &str, sources: &[&str]) -> bool {
    let (name, extension) = (paths::file_name(path), paths::extension(path));
    let is_data = listed(DATA, extension) && name != "package.json";
    // `require` finds a JSON file without its extension.
    let stem = name.trim_end_matches(".json");
    let spellings = [name.to_owned(), format!("/{stem}\""), format!("/{stem}'")];
    let names_it = |source: &&str| {
        before.text(source).ok().is_none_or(|text| spellings.iter().any(|it| text.contains(it)))
    };
    (is_data || listed(TEMPLATES_AND_SCRIPTS, extension))
        && differs(before, after, path)
        && (!is_data || sources.par_iter().any(names_it))
}

fn is_version_file(path: &str) -> bool {
    paths::file_name(path).split('.').next().is_some_and(|stem| stem.trim_matches('_') == "version")
}

fn in_file(before: &Code, after: &Code, path: &str) -> Changes {
    let read =
        |code: &Code| if code.has(path) { Definition::in_file(code, path) } else { Ok(Vec::new()) };
    let (old, new) = match (read(before), read(after)) {
        (Ok(old), Ok(new)) => (old, new),
        (Err(cause), _) | (_, Err(cause)) => {
            return Changes { unread: Some((path.to_owned(), cause)), ..Changes::default() };
        }
    };
    let (old_digests, new_digests) = (digests(&old), digests(&new));
    let counts = |definition: &&Definition| !definition.facts.minified && !is_label(definition);
    // Of several with one name, only those that lost their text have changed.
    let altered = old
        .iter()
        .filter(counts)
        .filter(|d| new_digests.get(d.name()).is_none_or(|all| !all.contains(&d.digest())));
    let added = new.iter().filter(counts).filter(|d| !old_digests.contains_key(d.name()));
    Changes {
        altered: altered.cloned().collect(),
        added: added.cloned().collect(),
        doubtful: users_of_lost_imports(before, &old, &new),
        ..Changes::default()
    }
}

/// Every release changes these.
fn is_label(definition: &Definition) -> bool {
    let (name, in_version_file) = (definition.short_name(), is_version_file(&definition.file));
    match definition.has_code() && !definition.is_module() {
        true => VERSION.is_match(name) && definition.mentions().count() <= MAX_LABEL_MENTIONS,
        false => in_version_file || VERSION.is_match(name) || RELEASE_LABEL.is_match(name),
    }
}

/// Imports are no part of any definition's text, yet a fix may only swap one for a safe twin.
fn users_of_lost_imports(before: &Code, old: &[Definition], new: &[Definition]) -> Vec<Definition> {
    let (Some(first), Some(after)) = (old.first(), new.first()) else { return Vec::new() };
    let kept: HashSet<&str> = imports(&after.facts).map(|(specifier, _)| specifier).collect();
    // A class file's imports are part of its methods.
    let text = before.text(&first.file).ok().filter(|_| !first.file.ends_with(".class"));
    let text = text.unwrap_or_default();
    let lines: Vec<&str> = text.lines().map(str::trim_end).collect();
    let lost: HashSet<u32> = imports(&first.facts)
        .filter_map(|(specifier, line)| (!kept.contains(specifier)).then_some(line))
        .collect();
    let mut names = HashSet::new();
    for line in lost {
        for line in lines.iter().skip((line as usize).saturating_sub(1)) {
            names.extend(NAME.find_iter(line).map(|name| name.as_str()));
            if !line.ends_with([',', '(', '{', '\\']) {
                break;
            }
        }
    }
    let uses = |it: &&Definition| {
        !it.is_module() && !it.facts.minified && it.mentions().any(|name| names.contains(name))
    };
    old.iter().filter(uses).cloned().collect()
}

fn imports(facts: &FileFacts) -> impl Iterator<Item = (&str, u32)> {
    facts.function(MODULE_BODY).steps.iter().filter_map(|step| match step.op {
        Op::Import { specifier, .. } => Some((facts.name(specifier), step.line)),
        _ => None,
    })
}

fn digests(definitions: &[Definition]) -> BTreeMap<&str, Vec<u64>> {
    let mut digests: BTreeMap<&str, Vec<u64>> = BTreeMap::new();
    definitions.iter().for_each(|definition| {
        digests.entry(definition.name()).or_default().push(definition.digest())
    });
    digests
}
