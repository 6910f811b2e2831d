//! Finds packages whose code a framework or a compiler adds to the shipped program. No import names
//! them, and often only `devDependencies` lists them.

use std::collections::HashSet;
use std::sync::LazyLock;

use domain::inventory::{Installed, Project};
use domain::{Advisory, Gap, GapKind, Scope};
use packages::layout::{is_development_path, is_installed_path};
use regex::Regex;
use source::paths;

use crate::index::{Index, UnitId};
use crate::language::syntax::listed;

/// A framework's packages, and the files that show it to be in use: extensions, or names up to
/// their last dot. With no files, a direct dependency is enough. A final `*` matches any ending.
const FRAMEWORKS: [(&str, &str); 14] = [
    ("@sveltejs/kit @sveltejs/adapter-* sapper", "svelte svelte.config"),
    ("svelte", "svelte"),
    ("vue @vue/runtime-dom", "vue"),
    ("nuxt nuxt3 @nuxtjs/* nitropack", "nuxt.config nitro.config"),
    ("astro @astrojs/*", "astro astro.config"),
    ("next", "next.config next-env.d _app page"),
    ("gatsby", "gatsby-config"),
    ("@remix-run/dev @remix-run/serve @react-router/dev @react-router/serve", ""),
    ("ember-source ember-data ember-auto-import", "ember-cli-build"),
    ("@builder.io/qwik @builder.io/qwik-city @solidjs/start solid-js @stencil/core", "jsx tsx"),
    ("marko riot", "marko riot"),
    ("@angular/core zone.js", "angular"),
    ("electron nw react-native expo", ""),
    ("vite-plugin-pwa workbox-webpack-plugin workbox-build", ""),
];
/// Runtime helpers, and the compilers that add imports of them. A helper counts if it is a direct
/// dependency or if one of its compilers is installed.
const HELPERS: [(&str, &str); 4] = [
    (
        "@babel/runtime @babel/runtime-corejs* babel-runtime regenerator-runtime",
        "@babel/plugin-transform-runtime babel-plugin-transform-runtime",
    ),
    ("core-js core-js-pure", "babel-preset-react-app @vue/babel-preset-app @vitejs/plugin-legacy"),
    ("tslib", "@angular/compiler-cli @rollup/plugin-typescript rollup-plugin-typescript2"),
    ("@swc/helpers @oxc-project/runtime", "parcel @rsbuild/core"),
];
/// Dependencies of frameworks that are needed only to build.
const BUILD_TOOLS: &str = "vite vite-node rollup esbuild webpack webpack-* typescript postcss terser \
    eslint prettier @babel/core @babel/preset-* @babel/plugin-* @sveltejs/vite-plugin-* @vitejs/* \
    @rollup/* @types/* @electron/get extract-zip @nuxt/devtools @nuxt/cli nuxi metro metro-* @expo/cli";

/// Matches an advisory about a tool's output, which ships although the tool does not.
static ABOUT_OUTPUT: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(concat!(
        r"(?i)\b(?:generated|compiled|bundled|transpiled|emitted|minified) (?:\w+ )?(?:code|output|scripts?|bundles?)\b",
        r"|\bcode (?:that is )?(?:generated|emitted) by",
    ))
});

/// The gap for a copy that may ship although nothing imports it.
pub fn gap(index: &Index, unit: UnitId, advisory: &Advisory) -> Option<Gap> {
    let copy = Some(index.installed(unit)).filter(|_| index.project.scope == Scope::Production)?;
    let carrier =
        index.language.traits().runs_in_browser.then(|| carrier(index, unit as usize - 1));
    let cause = match carrier.flatten() {
        Some(by) if by.package == copy.package => {
            "a build puts its code into what ships".to_owned()
        }
        Some(by) => {
            format!("it comes with {}, whose code a build puts into what ships", by.label())
        }
        None if [&advisory.summary, &advisory.details]
            .iter()
            .any(|it| ABOUT_OUTPUT.is_match(it)) =>
        {
            "the advisory is about code that it generates, which may ship".to_owned()
        }
        None => return None,
    };
    let remedy = "check whether the built program holds the flawed code";
    Some(Gap::new(GapKind::AnalysisLimit, copy.label(), cause, remedy))
}

/// The injected package that is the copy, or depends on it.
fn carrier(index: &Index, copy: usize) -> Option<&Installed> {
    let (project, mut seen) = (&index.project, HashSet::new());
    for root in (0..project.copies.len()).filter(|it| is_injected(index, *it)) {
        let mut pending = vec![root];
        while let Some(next) = pending.pop() {
            if next == copy {
                return Some(&project.copies[root]);
            }
            let edges = project.copies[next].dependencies.iter().flatten().map(|edge| edge.copy);
            pending.extend(
                edges.filter(|it| !is_among(project, *it, BUILD_TOOLS) && seen.insert(*it)),
            );
        }
    }
    None
}

fn is_injected(index: &Index, copy: usize) -> bool {
    let (project, installed) = (&index.project, &index.project.copies[copy]);
    // Servers are already entry points of the call graph.
    let is_server = installed.scope == Scope::Production
        && listed(index.language.traits().loaded_without_import, installed.package.name());
    let is_framework = |(packages, signs): &(&str, &str)| {
        is_among(project, copy, packages)
            && project.is_direct(copy)
            && !is_server
            && is_in_use(index, signs)
    };
    let is_helper = |(packages, compilers): &(&str, &str)| {
        is_among(project, copy, packages)
            && (project.is_direct(copy)
                || (0..project.copies.len()).any(|it| is_among(project, it, compilers)))
    };
    FRAMEWORKS.iter().any(is_framework) || HELPERS.iter().any(is_helper)
}

fn is_in_use(index: &Index, signs: &str) -> bool {
    let mut files = index.tree.files_in(&index.project.dir).iter().map(|file| file.path.as_str());
    signs.is_empty()
        || files.any(|path| {
            let (stem, extension) = paths::file_name(path).rsplit_once('.').unwrap_or_default();
            let inner = paths::below(&index.project.dir, path).unwrap_or(path);
            (listed(signs, extension) || listed(signs, stem))
                && !is_installed_path(path)
                && !is_development_path(paths::parent(inner))
        })
}

fn is_among(project: &Project, copy: usize, patterns: &str) -> bool {
    let name = project.copies[copy].package.name();
    let fits = |pattern: &str| {
        pattern.strip_suffix('*').map_or(name == pattern, |it| name.starts_with(it))
    };
    patterns.split_whitespace().any(fits)
}
