//! Finds packages that reach a browser without an import: copied by a build, served from where they
//! are installed, or added by a bundler.

use std::collections::HashMap;
use std::sync::LazyLock;

use domain::inventory::Installed;
use domain::{Gap, GapKind, Scope};
use packages::layout::{is_development_path, is_installed_path};
use rayon::prelude::*;
use regex::Regex;
use source::{Tree, paths};

use crate::bundles::Bundles;
use crate::language::syntax::listed;

const EXTENSIONS: &str = "js mjs cjs ts coffee py rb php go java kt cs sh bash ps1 bat cmd mk rake \
    gradle kts xml csproj json yml yaml toml html htm erb haml slim twig jinja jinja2 j2 ejs hbs \
    njk pug liquid tmpl cshtml jsp";
const BUILD_FILES: &str = "Makefile GNUmakefile Rakefile Dockerfile Containerfile justfile";
const BUNDLERS: &str = "webpack rspack rollup vite esbuild gulpfile gruntfile";
/// Files that name every installed folder, or configure a tool that only reads the code.
const LISTINGS: &str = "package-lock npm-shrinkwrap pnpm-lock tsconfig jsconfig jest karma eslint";

/// Matches a package's folder, as a path or as arguments that are joined into one, and the rest of
/// the path.
static FOLDER: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(r#"node_modules(?:[/\\]+|["'],\s*["'])((?:@[\w.-]+/)?\w[\w.-]*)([\w./*-]*)"#)
});
/// Matches a Sprockets `require` directive.
static REQUIRED: LazyLock<Regex> =
    LazyLock::new(|| crate::regex(r"(?m)^(?://|#|\s?\*)=\s*require\s+((?:@[\w.-]+/)?[\w.-]+)()"));
static QUOTED: LazyLock<Regex> =
    LazyLock::new(|| crate::regex(r#"["']((?:@[\w.-]+/)?\w[\w.-]*)(/[\w./-]*)?["']"#));
/// Matches the bundler settings that list what goes into the bundle.
static BUNDLED: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(
        r"ProvidePlugin\([^)]*|\b(?:entry|vendors?|alias|fallback|inject)\s*:\s*[\[{][^\]}]*",
    )
});
static RESOLVED: LazyLock<Regex> = LazyLock::new(|| crate::regex(r"require\.resolve\([^)]*"));

/// The packages whose files the project's scripts, settings and pages refer to.
#[derive(Default)]
pub struct CopiedAssets {
    /// The first file and line that names each package, by package name and scope.
    places: HashMap<(String, Scope), String>,
    /// A gap for the first unreadable file, which could name any package.
    unread: Option<Gap>,
}

/// A package name, its line, and the lowest scope of a copy for which the mention counts.
type Named = (String, usize, Scope);

impl CopiedAssets {
    pub fn read(tree: &Tree, bundles: &Bundles) -> Self {
        let files = tree.files().par_iter().filter(|it| counts(&it.path) && !bundles.has(&it.path));
        let read = |path: &str| tree.read_text(path).map(|text| names(path, &text));
        let found: Vec<_> = files.map(|it| (&it.path, read(&it.path))).collect();
        let mut copied = Self::default();
        for (path, names) in found {
            if let Err(error) = &names {
                copied.unread.get_or_insert_with(|| crate::gaps::unreadable(path, error));
            }
            for (name, line, scope) in names.unwrap_or_default() {
                copied.places.entry((name, scope)).or_insert_with(|| format!("{path}:{line}"));
            }
        }
        copied
    }

    pub fn gap(&self, copy: &Installed) -> Option<Gap> {
        let place = |scope| self.places.get(&(copy.package.name().to_owned(), scope));
        let Some(place) = place(Scope::Development).or_else(|| place(copy.scope)) else {
            return self.unread.clone();
        };
        let cause = format!("it may ship {}'s files although nothing imports them", copy.package);
        Some(Gap::new(GapKind::AnalysisLimit, place, cause, "check whether a page loads them"))
    }
}

/// Whether to search the file. Build scripts do not ship, but they decide what does.
fn counts(path: &str) -> bool {
    let name = paths::file_name(path);
    let mut words = name.split(['.', '_']);
    (listed(EXTENSIONS, paths::extension(name)) || listed(BUILD_FILES, name))
        && !name.starts_with('.')
        && !words.any(|word| listed(LISTINGS, word) || listed("test spec", word))
        && !is_development_path(paths::parent(path))
        && !is_installed_path(path)
}

fn names(path: &str, text: &str) -> Vec<Named> {
    let mut found: Vec<(regex::Match, usize, Scope)> = Vec::new();
    let mut add = |pattern: &Regex, start, part, scope| {
        let scripts = (pattern.captures_iter(part))
            .filter(|it| may_be_for_a_page(it.get(2).map_or("", |rest| rest.as_str())));
        found.extend(scripts.filter_map(|it| Some((it.get(1)?, start, scope))));
    };
    add(&FOLDER, 0, text, Scope::Development);
    add(&REQUIRED, 0, text, Scope::Development);
    let stem = paths::file_name(path).split('.').next().unwrap_or_default();
    if listed(BUNDLERS, &stem.to_ascii_lowercase()) {
        // A bundler's settings also name its loaders and plug-ins, which are development packages.
        add(&QUOTED, 0, text, Scope::Production);
        BUNDLED
            .find_iter(text)
            .for_each(|it| add(&QUOTED, it.start(), it.as_str(), Scope::Development));
    } else if !is_development_path(path) {
        RESOLVED
            .find_iter(text)
            .for_each(|it| add(&QUOTED, it.start(), it.as_str(), Scope::Development));
    }
    let breaks = LazyLock::new(|| text.match_indices('\n').map(|(at, _)| at).collect::<Vec<_>>());
    let line = |offset| breaks.partition_point(|at| *at < offset) + 1;
    let named = |(name, start, scope): (regex::Match, usize, Scope)| {
        (name.as_str().to_owned(), line(start + name.start()), scope)
    };
    found.into_iter().map(named).collect()
}

/// Whether the path inside a package is a folder or a script, and not a command-line tool.
fn may_be_for_a_page(inner: &str) -> bool {
    let is_program = inner.split(['/', '.']).any(|part| listed("bin cli", part));
    let extension = paths::extension(inner);
    !is_program && (matches!(extension, "" | "*") || listed("js mjs cjs", extension))
}
