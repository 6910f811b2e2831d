//! Compares two versions of a set of files, definition by definition.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock};

use packages::layout::is_development_path;
use regex::Regex;
use source::paths;

use super::imports;
use super::lines::{self, Difference};
use crate::package::{Definition, Outline};

/// A function that mentions more names than this does more than return a version label.
const MAX_LABEL_MENTIONS: usize = 3;

static VERSION: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(r"(?i)^_*version(_?(info|tuple|string|number|major|minor|patch))?_*$")
});
static RELEASE_LABEL: LazyLock<Regex> =
    LazyLock::new(|| crate::regex(r"(?i)^_*(date|author|copyright|revision|build)_*$"));

static PATTERN_SIGN: LazyLock<Regex> =
    LazyLock::new(|| crate::regex(r"[\\^$]|[)\]][*+?]|(?i:regex|compile)"));

/// One version of a source file. A compiled one has no text.
pub struct Version {
    pub text: String,
    pub outline: Arc<Outline>,
}

pub struct SourceFile {
    pub path: Arc<str>,
    pub before: Option<Version>,
    pub after: Option<Version>,
    /// Whether the file is a test, an example or other development code.
    pub is_development: bool,
}

pub struct Change {
    pub file: Arc<SourceFile>,
    /// The definition before the fix. `None` if the fix adds it.
    pub old: Option<Definition>,
    /// The definition after the fix. `None` if the fix removes it.
    pub new: Option<Definition>,
    pub difference: Difference,
    /// Whether the definition's text is unchanged, and only an import that it uses was replaced.
    pub is_indirect: bool,
}

#[derive(Default)]
pub struct Changes {
    pub definitions: Vec<Change>,
    /// The names that a file now imports from elsewhere, and whose definitions did not change.
    pub rebound: Vec<String>,
    /// Minified source, whose definitions cannot be compared.
    pub minified: Vec<String>,
    /// Templates, data, and scripts in other languages.
    pub resources: Vec<String>,
    /// Files in C and similar languages, and binaries that are compiled from them.
    pub native: Vec<String>,
    /// The lines that were removed from the package's manifests.
    pub manifest_lines: Vec<String>,
    /// Files that could not be compared, with the cause.
    pub unread: Vec<(String, String)>,
}

impl SourceFile {
    /// Whether the later version lacks the file, or most of its definitions.
    pub fn is_dropped(&self) -> bool {
        let count =
            |version: &Option<Version>| version.as_ref().map_or(0, |it| it.outline.entries.len());
        count(&self.after) * 2 < count(&self.before)
    }
}

impl Change {
    /// The old definition, or the new one if the fix adds it.
    pub fn definition(&self) -> &Definition {
        self.old.as_ref().or(self.new.as_ref()).expect("a change has a side")
    }
}

impl Changes {
    /// Compares the files, leaving out version labels and code that was only moved or renamed.
    pub fn in_sources(files: Vec<SourceFile>) -> Self {
        let is_minified = |file: &SourceFile| {
            file.before.iter().chain(&file.after).any(|it| it.outline.is_minified)
        };
        let (minified, files): (Vec<_>, Vec<_>) = files.into_iter().partition(is_minified);
        let shipped = files.iter().filter(|it| !it.is_development);
        let mut rebound: Vec<String> = shipped.flat_map(imports::rebound_names).collect();
        let mut definitions: Vec<Change> =
            files.into_iter().map(Arc::new).flat_map(in_file).collect();
        let changed: HashSet<&str> = definitions.iter().map(|it| it.definition().name()).collect();
        rebound.retain(|name| !changed.contains(&**name));
        drop_refactorings(&mut definitions);
        let minified = minified.iter().map(|file| file.path.to_string()).collect();
        Self { definitions, rebound, minified, ..Self::default() }
    }

    pub fn add_manifest(&mut self, before: &str, after: &str) {
        // Cargo gives a dependency's version on the line after its name.
        let lines = |text: &str| -> Vec<String> {
            let text = text.to_ascii_lowercase().replace("]\nversion", "] version");
            text.lines().map(|line| line.trim().trim_end_matches(',').replace('_', "-")).collect()
        };
        let kept: HashSet<String> = lines(after).into_iter().collect();
        self.manifest_lines.extend(lines(before).into_iter().filter(|line| !kept.contains(line)));
    }

    pub fn has_code(&self) -> bool {
        self.definitions.iter().any(|it| !it.file.is_development)
            || [&self.minified, &self.resources, &self.native].iter().any(|it| !it.is_empty())
    }
}

fn in_file(file: Arc<SourceFile>) -> Vec<Change> {
    let [(old, old_text), (new, new_text)] =
        [&file.before, &file.after].map(|version| match version {
            Some(it) => {
                (Definition::all(file.path.clone(), &it.outline), it.text.lines().collect())
            }
            None => (Vec::new(), Vec::<&str>::new()),
        });
    // Several definitions may share a name. One has changed only if no other has its name and
    // digest.
    let changed = |side: &[Definition], text: &[&str], other: &[Definition]| -> Vec<Definition> {
        let kept: HashSet<_> = other.iter().map(|it| (it.name(), it.entry().digest)).collect();
        let is_new = |it: &&Definition| !kept.contains(&(it.name(), it.entry().digest));
        side.iter().filter(is_new).filter(|it| !is_label(it, text)).cloned().collect()
    };
    let change = |old: Option<Definition>, new: Option<Definition>| {
        let lines = |side: &Option<_>, text| side.as_ref().map(|it| lines::own_lines(it, text));
        let (before, after) = (lines(&old, &old_text), lines(&new, &new_text));
        let difference = lines::between(&before.unwrap_or_default(), &after.unwrap_or_default());
        Change { file: file.clone(), old, new, difference, is_indirect: false }
    };
    let (altered, mut added, mut changes) =
        (changed(&old, &old_text, &new), changed(&new, &new_text, &old), Vec::new());
    for old in &altered {
        let same_named = added.iter().enumerate().filter(|(_, it)| it.name() == old.name());
        let closest = same_named.min_by_key(|(_, it)| 100 - it.similarity(old)).map(|(at, _)| at);
        changes.push(change(Some(old.clone()), closest.map(|at| added.remove(at))));
    }
    changes.extend(added.into_iter().map(|new| change(None, Some(new))));
    // The top level of an added or removed file is no change by itself.
    changes.retain(|it| !it.definition().is_module() || (it.old.is_some() && it.new.is_some()));
    let unbound = imports::unbound_names(&file);
    let uses =
        |it: &&Definition| !it.is_module() && it.mentions().any(|name| unbound.contains(name));
    for user in old.iter().filter(uses).filter(|it| !altered.contains(it)).cloned() {
        changes.push(Change { is_indirect: true, ..change(Some(user.clone()), Some(user)) });
    }
    changes
}

/// Drops definitions that are only moved or renamed, and the changes that only follow a rename.
fn drop_refactorings(changes: &mut Vec<Change>) {
    let body = |definition: &Definition, lines: &[lines::Line]| {
        let lines = lines.iter().map(|(_, text)| text.replace(definition.short_name(), ""));
        (lines.len() > 1).then(|| lines.collect::<Vec<_>>())
    };
    let mut added: HashMap<Vec<String>, usize> = HashMap::new();
    for (at, change) in changes.iter().enumerate().filter(|(_, it)| it.old.is_none()) {
        added.extend(body(change.definition(), &change.difference.added).map(|body| (body, at)));
    }
    let (mut renamed, mut moved) = (HashMap::new(), HashSet::new());
    for (at, change) in changes.iter().enumerate().filter(|(_, it)| it.new.is_none()) {
        let twin =
            body(change.definition(), &change.difference.removed).and_then(|it| added.get(&it));
        let Some((old, new)) = twin.map(|twin| (change.definition(), changes[*twin].definition()))
        else {
            continue;
        };
        // A method that moves to another class is called on other objects, and code that looks
        // names up may reject a private name. Both are real changes.
        let is_hidden = new.short_name().starts_with('_') && !old.short_name().starts_with('_');
        if old.container() == new.container() && !is_hidden {
            renamed.insert(old.short_name().to_owned(), new.short_name().to_owned());
            moved.extend([at].into_iter().chain(twin.copied()));
        }
    }
    let mut places = 0..;
    changes.retain(|change| {
        places.next().is_some_and(|at| !moved.contains(&at))
            && !change.difference.is_refactoring(&renamed)
    });
}

/// Whether the file is a test, an example or other development code. Go builds no folder that
/// starts with `_`.
pub fn is_development(path: &str) -> bool {
    is_development_path(path)
        || (path.ends_with(".go") && path.split('/').any(|it| it.starts_with('_')))
}

fn is_version_file(path: &str) -> bool {
    paths::file_name(path).split('.').next().is_some_and(|stem| stem.trim_matches('_') == "version")
}

/// Whether the definition is a version number or a similar label, which every release changes.
fn is_label(definition: &Definition, text: &[&str]) -> bool {
    let (name, in_version_file) = (definition.short_name(), is_version_file(&definition.file));
    let is_short = definition.mentions().count() <= 2 * MAX_LABEL_MENTIONS;
    // A class such as `PackageVersion` has its constants in its static initialiser.
    if name.starts_with("<static ") && name.ends_with("Version>") && is_short {
        return true;
    } else if definition.has_code() && !definition.is_module() {
        return VERSION.is_match(name) && definition.mentions().count() <= MAX_LABEL_MENTIONS;
    }
    let is_pattern = |(_, line): &(u32, &str)| PATTERN_SIGN.is_match(line);
    (in_version_file || VERSION.is_match(name) || RELEASE_LABEL.is_match(name))
        && !lines::own_lines(definition, text).iter().any(is_pattern)
}

/// How a file that is not source can hold a flaw.
#[derive(PartialEq)]
pub enum OtherFile {
    Manifest,
    Native,
    /// A template, or a script in another language.
    Script,
    /// A data file, which counts only if the source names it.
    Data,
}

pub fn other_file(path: &str) -> Option<OtherFile> {
    const MANIFESTS: &str = "package.json PKG-INFO METADATA requires.txt Cargo.toml go.mod \
        setup.py setup.cfg pyproject.toml requirements.txt pom.xml";
    const NATIVE: &str = "so pyd dylib dll node wasm pyx pxd pxi c h cc cpp cxx hpp s S rs";
    const SCRIPTS: &str = "html htm js mjs cjs jinja jinja2 j2 ejs hbs handlebars njk pug \
        jst def tmpl tpl gotmpl ftl vm jsp xsl xslt sql lua pest lark lalrpop";
    const DATA: &str = "json yaml yml xml pem dat";
    let extension = paths::extension(path);
    match () {
        () if crate::listed(MANIFESTS, paths::file_name(path)) => Some(OtherFile::Manifest),
        () if is_version_file(path) => None,
        () if crate::listed(NATIVE, extension) || path.contains(".so.") => Some(OtherFile::Native),
        () if crate::listed(SCRIPTS, extension) => Some(OtherFile::Script),
        () if crate::listed(DATA, extension) => Some(OtherFile::Data),
        // In the root and in metadata folders, other files are documentation or tool settings.
        () if paths::parent(path).is_empty() || path.contains("-info/") => None,
        () => crate::listed("txt csv tsv toml ini cfg conf", extension).then_some(OtherFile::Data),
    }
}
