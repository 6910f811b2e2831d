//! What a fixed release changed, definition by definition.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, LazyLock};

use packages::layout::is_development_path;
use rayon::prelude::*;
use regex::Regex;
use source::paths;

use super::definitions::Definition;
use crate::index::Code;
use crate::language::syntax::listed;

const TEMPLATES_AND_SCRIPTS: &str = "html htm js mjs cjs jinja jinja2 j2 ejs hbs handlebars njk pug \
    jst def tmpl tpl gotmpl ftl vm jsp xsl xslt sql lua pest lark lalrpop";
const DATA: &str = "json yaml yml xml pem dat";

static RELEASE_LABEL: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(
        r"(?i)^_*(version(_?(info|tuple|string|number))?|date|author|copyright|revision|build)_*$",
    )
});

#[derive(Default)]
pub struct Changes {
    /// As they were before the fix: changed or removed.
    pub altered: Vec<Definition>,
    /// As they are after it.
    pub added: Vec<Definition>,
    pub removed_files: HashSet<Arc<str>>,
    /// A template, a script in another language, or data that the source names, changed too.
    pub beyond_source: bool,
}

pub fn between(before: &Code, after: &Code) -> Changes {
    let is_code = |path: &&str| !is_development_path(path) && !is_version_file(path);
    let sources: Vec<&str> = before.shipped_sources().filter(is_code).collect();
    let changed = sources.par_iter().filter(|path| differs(before, after, path));
    let per_file: Vec<Changes> = changed.map(|path| in_file(before, after, path)).collect();
    let removed_files =
        sources.iter().filter(|path| !after.has(path)).map(|path| Arc::from(*path)).collect();
    let beyond_source = (before.files())
        .filter(|path| is_code(path) && !before.is_source(path))
        .any(|path| is_changed_resource(before, after, path, &sources));
    let mut changes = Changes { removed_files, beyond_source, ..Changes::default() };
    for file in per_file {
        changes.altered.extend(file.altered);
        changes.added.extend(file.added);
    }
    changes
}

fn differs(before: &Code, after: &Code, path: &str) -> bool {
    !after.has(path) || before.bytes(path).ok() != after.bytes(path).ok()
}

fn is_changed_resource(before: &Code, after: &Code, path: &str, sources: &[&str]) -> bool {
    let (name, extension) = (paths::file_name(path), paths::extension(path));
    let is_data = listed(DATA, extension) && name != "package.json";
    let names_it = |source: &&str| before.text(source).is_ok_and(|text| text.contains(name));
    (is_data || listed(TEMPLATES_AND_SCRIPTS, extension))
        && differs(before, after, path)
        && (!is_data || sources.par_iter().any(names_it))
}

fn is_version_file(path: &str) -> bool {
    paths::file_name(path).split('.').next().is_some_and(|stem| stem.trim_matches('_') == "version")
}

fn in_file(before: &Code, after: &Code, path: &str) -> Changes {
    let [old, new] = [before, after]
        .map(|code| if code.has(path) { Definition::in_file(code, path) } else { Vec::new() });
    let (old_digests, new_digests) = (digests(&old), digests(&new));
    let counts = |definition: &&Definition| {
        !definition.facts.minified && !RELEASE_LABEL.is_match(definition.short_name())
    };
    // Of several with one name, only those that lost their text have changed.
    let altered = old
        .iter()
        .filter(counts)
        .filter(|d| new_digests.get(d.name()).is_none_or(|all| !all.contains(&d.digest())));
    let added = new.iter().filter(counts).filter(|d| !old_digests.contains_key(d.name()));
    Changes {
        altered: altered.cloned().collect(),
        added: added.cloned().collect(),
        ..Changes::default()
    }
}

fn digests(definitions: &[Definition]) -> BTreeMap<&str, Vec<u64>> {
    let mut digests: BTreeMap<&str, Vec<u64>> = BTreeMap::new();
    definitions.iter().for_each(|definition| {
        digests.entry(definition.name()).or_default().push(definition.digest())
    });
    digests
}
