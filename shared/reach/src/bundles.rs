//! Finds bundler output that is committed to the tree. The bundled source is analysed instead, and
//! the bundle's module list shows which packages ship.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use domain::inventory::{Installed, Project};
use domain::{Gap, GapKind};
use packages::layout::{is_development_path, is_installed_path};
use rayon::prelude::*;
use regex::Regex;
use serde::Deserialize;
use source::{Tree, paths};

use crate::language::syntax::listed;

const CODE: &str = "js mjs cjs jsx ts tsx mts cts vue svelte coffee";

/// The key that webpack gives a module, and the comment that esbuild and Rolldown put before one.
static MODULE: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(concat!(
        r#"(?m-u)(?:^/\*\*\*/ |[{,])"(\.\.?/(?u:[^"\s])+)":\s*(?:/\*|\(?function ?\(|\(\(?\w)"#,
        r"|^[ \t]*(?:// |//#region )((?:[\w@.+-]+/)+[\w.-]+\.[cm]?[jt]sx?)$",
    ))
});
static RUNTIME: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex("webpackJsonp|webpackChunk|__webpack_require__|__commonJS|__toESM|//#region ")
});

#[derive(Default)]
pub struct Bundles {
    files: BTreeSet<String>,
    /// The first bundle that contains each package, by package name.
    packages: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct SourceMap {
    sources: Vec<String>,
}

impl Bundles {
    pub fn read(tree: &Tree, project: &Project) -> Self {
        let scripts = tree.files().par_iter().map(|it| &it.path).filter(|path| {
            listed("js mjs cjs", paths::extension(path))
                && !is_installed_path(path)
                && !is_development_path(path)
        });
        let found: Vec<_> =
            scripts.filter_map(|path| Some((path, packages_in(tree, project, path)?))).collect();
        let mut bundles = Self::default();
        // If no bundle has any of the project's own modules, they were built elsewhere and copied
        // in.
        if found.iter().any(|(_, (_, has_own))| *has_own) {
            for (path, (packages, _)) in found {
                bundles.files.insert(path.clone());
                packages
                    .into_iter()
                    .for_each(|it| _ = bundles.packages.entry(it).or_insert_with(|| path.clone()));
            }
        }
        bundles
    }

    pub fn has(&self, path: &str) -> bool {
        self.files.contains(path)
    }

    pub fn assumption(&self) -> Option<String> {
        let first = self.files.first()?;
        Some(format!(
            "Committed bundles, such as {first}, were built from this source and these versions."
        ))
    }

    /// The gap for a copy that a bundle contains but no source imports.
    pub fn gap(&self, copy: &Installed) -> Option<Gap> {
        let cause = format!("it holds {}, which no source imports", copy.package);
        let remedy = "build it again, or check what adds that package";
        Some(Gap::new(
            GapKind::AnalysisLimit,
            self.packages.get(copy.package.name())?,
            cause,
            remedy,
        ))
    }
}

/// The packages in a bundle, and whether it has any of the project's own modules. Returns `None`
/// unless the file lists its modules, and each is shipped source or belongs to a package of the
/// project.
fn packages_in(tree: &Tree, project: &Project, path: &str) -> Option<(BTreeSet<String>, bool)> {
    let (mut packages, mut has_own) = (BTreeSet::new(), false);
    for module in Some(modules(tree, path)?).filter(|it| !it.is_empty())? {
        let module = module.split('?').next()?.rsplit('!').next()?;
        let module = module
            .strip_prefix("webpack://")
            .and_then(|it| it.split_once('/'))
            .map_or(module, |it| it.1);
        if let Some((_, inner)) = module.rsplit_once("node_modules/") {
            let parts = if inner.starts_with('@') { 2 } else { 1 };
            packages.insert(inner.split('/').take(parts).collect::<Vec<_>>().join("/"));
        } else if listed(CODE, paths::extension(module)) && !module.starts_with("(webpack)") {
            let mut places =
                paths::ancestors(paths::parent(path)).filter_map(|dir| paths::join(dir, module));
            places.find(|it| it != path && tree.contains(it) && !is_development_path(it))?;
            has_own = true;
        }
    }
    let known: BTreeSet<&str> = project.copies.iter().map(|it| it.package.name()).collect();
    packages.iter().all(|it| known.contains(&**it)).then_some((packages, has_own))
}

fn modules(tree: &Tree, path: &str) -> Option<Vec<String>> {
    let map = tree.read(&format!("{path}.map")).ok();
    // A source map with only one source belongs to a compiled file, not to a bundle.
    if let Some(SourceMap { sources }) = map.and_then(|it| serde_json::from_slice(&it).ok()) {
        return Some(sources).filter(|it| it.len() > 1);
    }
    let text = tree.read_text(path).ok().filter(|it| RUNTIME.is_match(it))?;
    let names = MODULE.captures_iter(&text).filter_map(|it| it.get(1).or(it.get(2)));
    Some(names.map(|it| it.as_str().to_owned()).collect())
}
