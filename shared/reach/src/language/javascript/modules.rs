//! Resolves JavaScript import specifiers to files.

use indexmap::IndexSet;
use languages::javascript::models;
use source::paths;

use super::manifest::{Loader, Manifest};
use super::{aliases, computed, knowledge};
use crate::index::{Code, FileRef, PROJECT, ProjectView};
use crate::language::syntax::listed;
use crate::language::{ImportTarget, Missing, Reference};

pub use languages::javascript::JSX_RUNTIME;

/// The package's name, and the path inside it.
pub fn split_package(specifier: &str) -> (&str, &str) {
    let slashes = specifier.match_indices('/').map(|(at, _)| at);
    match slashes.into_iter().nth(usize::from(specifier.starts_with('@'))) {
        Some(at) => (&specifier[..at], &specifier[at + 1..]),
        None => (specifier, ""),
    }
}

pub fn resolve(view: &ProjectView, from: &FileRef, specifier: &str) -> Vec<ImportTarget> {
    if specifier == JSX_RUNTIME {
        let runtime = |unit| {
            let files = package_files(&*view.code(unit)?, "", "jsx-runtime", Loader::Any);
            Some(files.into_iter().map(move |path| ImportTarget::File(FileRef::new(unit, &path))))
        };
        let direct = view.package_units().filter(|unit| view.is_direct(*unit));
        return direct.filter_map(runtime).flatten().collect();
    }
    let specifier = plain(specifier);
    let mut targets = locate(view, from, specifier);
    if targets.is_empty() {
        targets.push(if is_asset(specifier) || is_json(view, from, specifier) {
            ImportTarget::Data
        } else {
            ImportTarget::Foreign
        });
    }
    targets
}

pub fn missing(view: &ProjectView, from: &FileRef, written: &str) -> Option<Missing> {
    let specifier = plain(written);
    let name = split_package(specifier).0;
    let types = format!("@types/{}", name.trim_start_matches('@').replace('/', "__"));
    let is_accounted_for = written == JSX_RUNTIME
        || is_asset(specifier)
        // The inventory already lists what is imported from a URL.
        || ["http:", "https:", "//", "npm:", "jsr:", "data:"].iter().any(|it| written.starts_with(it))
        || knowledge::PROVIDED.split(' ').any(|it| it == name || (it.ends_with(':') && name.starts_with(it)))
        || paths::file_name(specifier).starts_with("$types")
        || !locate(view, from, specifier).is_empty()
        || is_other_file(view, from, specifier)
        || !view.copies_named(from, &types).is_empty();
    (!is_accounted_for).then(|| match is_package_name(name) {
        true => Missing::Package(name.to_owned()),
        false => Missing::Module(specifier.to_owned()),
    })
}

/// Whether the specifier names a file that runs no code, or one that is only searched for names.
fn is_other_file(view: &ProjectView, from: &FileRef, specifier: &str) -> bool {
    let Some(code) = view.code(from.unit) else { return false };
    let specifier = specifier.trim_end_matches(".js");
    let stems = match specifier.starts_with('.') {
        true => Vec::from_iter(paths::join(paths::parent(&from.path), specifier)),
        false => aliases::mapped_paths(view.tree(), &code, &from.path, specifier),
    };
    let kinds =
        ["d.ts", "json"].into_iter().chain(knowledge::TRAITS.embedding_extensions.split(' '));
    let mut endings = kinds.flat_map(|kind| [format!(".{kind}"), format!("/index.{kind}")]);
    endings.any(|end| {
        stems.iter().any(|stem| code.has(&format!("{}{end}", stem.trim_end_matches(&end))))
    })
}

/// The specifier without the loaders and the query that bundlers allow around it.
fn plain(specifier: &str) -> &str {
    let specifier =
        specifier.rsplit('!').next().and_then(|rest| rest.split('?').next()).unwrap_or(specifier);
    let specifier = specifier.rsplit_once("node_modules/").map_or(specifier, |(_, inner)| inner);
    specifier.strip_prefix("npm:").unwrap_or(specifier)
}

fn is_asset(path: &str) -> bool {
    listed(knowledge::ASSETS, &paths::extension(path).to_ascii_lowercase())
}

fn is_package_name(name: &str) -> bool {
    name.trim_start_matches('@').starts_with(|c: char| c.is_ascii_lowercase() || c.is_ascii_digit())
        && !name.contains(':')
}

/// The loader is Node.js, unless anything in the project shows that it may be bundled or run
/// otherwise.
fn loader(view: &ProjectView, from: &FileRef) -> Loader {
    let Some((own, code)) = view.code(PROJECT).zip(view.code(from.unit)) else {
        return Loader::Any;
    };
    let is_bundled = own.parsed("<is bundled>", || {
        let is_for_pages =
            |path: &String| listed(knowledge::PAGE_EXTENSIONS, paths::extension(path));
        view.project().copies.iter().any(|it| listed(knowledge::BUNDLERS, it.package.name()))
            || view.shipped_files().iter().any(is_for_pages)
            || own.files().any(|path| {
                paths::file_name(path)
                    .split('.')
                    .next()
                    .is_some_and(|it| listed(knowledge::BUNDLERS, it))
            })
    });
    let is_module = match paths::extension(&from.path) {
        "mjs" | "mts" => true,
        "cjs" | "cts" => false,
        _ => Manifest::read(&code, nearest_package(&code, &from.path)).is_module(),
    };
    if *is_bundled {
        Loader::Any
    } else {
        Loader::Node(if is_module { "import" } else { "require" })
    }
}

fn platform(name: &str) -> ImportTarget {
    models::of_module(name)
        .map_or(ImportTarget::Platform, |(name, _)| ImportTarget::Model(name.to_owned()))
}

/// Whether the specifier names a JSON file, which Node.js finds without its extension.
fn is_json(view: &ProjectView, from: &FileRef, specifier: &str) -> bool {
    let stem =
        paths::join(paths::parent(&from.path), specifier).filter(|_| specifier.starts_with('.'));
    let code = view.code(from.unit);
    stem.zip(code).is_some_and(|(stem, code)| {
        [".json", "/index.json"].iter().any(|end| code.has(&format!("{stem}{end}")))
    })
}

/// The targets of a specifier. Empty if it cannot be resolved.
fn locate(view: &ProjectView, from: &FileRef, specifier: &str) -> Vec<ImportTarget> {
    let Some(code) = view.code(from.unit) else { return Vec::new() };
    let own = |paths: Vec<String>| {
        paths.iter().map(|path| ImportTarget::File(FileRef::new(from.unit, path))).collect()
    };

    let mut targets: Vec<ImportTarget> = if specifier.starts_with('.') {
        let mut found = relative(view, &code, from, specifier);
        if found.is_empty() && from.unit == PROJECT {
            let path = paths::join(paths::parent(&from.path), specifier);
            found.extend(path.iter().flat_map(|path| sources_of(&code, path)));
        }
        if found.is_empty() && from.unit != PROJECT && specifier.ends_with(".node") {
            return vec![ImportTarget::Opaque { unit: from.unit, name: String::new() }];
        }
        own(found)
    } else if let Some(name) = specifier.strip_prefix("node:") {
        vec![platform(name)]
    } else if let Some((unit, path)) = computed::split_absolute(view, specifier) {
        let files = view.code(unit).map(|code| files_at(&code, "", vec![path])).unwrap_or_default();
        return files.iter().map(|path| ImportTarget::File(FileRef::new(unit, path))).collect();
    } else if specifier.starts_with('#') {
        let dir = nearest_package(&code, &from.path);
        let mapped_paths =
            Manifest::read(&code, dir).internal(specifier, loader(view, from)).into_iter();
        let (inside, packages): (Vec<_>, Vec<_>) =
            mapped_paths.partition(|mapped| mapped.starts_with('.'));
        let packages = packages.iter().flat_map(|mapped| in_package(view, from, mapped));
        own(files_at(&code, dir, inside)).into_iter().chain(packages).collect()
    } else {
        let mut targets = in_package(view, from, specifier);
        let dir = nearest_package(&code, &from.path);
        for (_, swap) in Manifest::read(&code, dir)
            .browser_swaps(loader(view, from))
            .iter()
            .filter(|it| it.0 == specifier)
        {
            targets.extend(own(files_at(&code, dir, vec![swap.clone()])));
            targets.extend(in_package(view, from, swap));
        }
        if models::is_node_module(split_package(specifier).0) && !specifier.ends_with('/') {
            targets.push(platform(specifier));
        }
        targets
    };
    if from.unit == PROJECT && !specifier.starts_with('.') {
        for path in aliases::mapped_paths(view.tree(), &code, &from.path, specifier) {
            match path.rsplit_once("node_modules/") {
                Some((_, inner)) => targets.extend(in_package(view, from, inner)),
                None => targets.extend(own(files_at(&code, "", vec![path]))),
            }
        }
        if targets.is_empty() {
            targets = own(in_project(view, &code, from, specifier));
        }
    }
    targets
}

/// The source of a file that a build has yet to write, as `dist/a.js` is written from `src/a.ts`.
fn sources_of(code: &Code, built: &str) -> Vec<String> {
    let is_output = |dir: &&str| listed(knowledge::OUTPUT_FOLDERS, paths::file_name(dir));
    let in_source = |dir: &str| {
        let inner = paths::below(dir, built).unwrap_or_default();
        let format = inner.split_once('/').filter(|(top, _)| listed("cjs esm es", top));
        let inner = format.map_or(inner, |(_, rest)| rest);
        let roots = [format!("src/{inner}"), format!("source/{inner}"), inner.to_owned()];
        let roots = roots.into_iter().filter(|path| !path.is_empty());
        roots
            .map(|path| files_at(code, paths::parent(dir), vec![path]))
            .find(|files| !files.is_empty())
    };
    paths::ancestors(built).filter(is_output).find_map(in_source).unwrap_or_default()
}

fn relative(view: &ProjectView, code: &Code, from: &FileRef, specifier: &str) -> Vec<String> {
    let mut found = files_at(code, paths::parent(&from.path), vec![specifier.to_owned()]);
    for stem in paths::join(paths::parent(&from.path), specifier).iter() {
        for start in [format!("{stem}."), format!("{stem}/index.")] {
            let is_variant = |path: &&str| {
                let platform = path[start.len()..].rsplit_once('.').unwrap_or_default().0;
                listed(knowledge::PLATFORMS, platform)
                    && code.is_source(path)
                    && view.project().copies.iter().any(|it| it.package.is_named("react-native"))
            };
            found.extend(code.files_starting(&start).filter(is_variant).map(str::to_owned));
        }
    }
    if from.unit != PROJECT && !found.is_empty() {
        let manifest = Manifest::read(code, "");
        let is_found = |file: &str| {
            paths::join("", file)
                .and_then(|p| as_file(code, &p))
                .is_some_and(|p| found.contains(&p))
        };
        let swaps = manifest
            .browser_swaps(loader(view, from))
            .into_iter()
            .filter(|(file, _)| is_found(file))
            .map(|(_, swap)| swap)
            .collect();
        found.extend(files_at(code, "", swaps));
    }
    found
}

pub fn in_package(view: &ProjectView, from: &FileRef, specifier: &str) -> Vec<ImportTarget> {
    let (name, subpath) = split_package(specifier);
    let mut targets = Vec::new();
    for copy in view.copies_named(from, name) {
        let Some(unit) = view.unit_of(copy) else {
            targets.push(ImportTarget::Foreign);
            continue;
        };
        let files = view
            .code(unit)
            .map(|code| (package_files(&code, "", subpath, loader(view, from)), code));
        match files {
            Some((files, _)) if !files.is_empty() => {
                targets
                    .extend(files.iter().map(|path| ImportTarget::File(FileRef::new(unit, path))));
            }
            // A style sheet or a data file runs no code.
            Some((_, code)) if is_data(&code, subpath) => targets.push(ImportTarget::Data),
            _ => {
                let package = view.installed(unit).package.name();
                let last = if subpath.is_empty() {
                    package.rsplit(['/', '.']).next()
                } else {
                    subpath.rsplit('/').next()
                };
                targets.push(ImportTarget::Opaque {
                    unit,
                    name: last.unwrap_or_default().trim_end_matches(".js").to_owned(),
                });
            }
        }
    }
    targets
}

fn is_data(code: &Code, subpath: &str) -> bool {
    let mains = if subpath.is_empty() {
        Manifest::read(code, "").mains(Loader::Any)
    } else {
        vec![subpath.to_owned()]
    };
    let paths = mains
        .into_iter()
        .filter_map(|path| paths::join("", &path))
        .flat_map(|path| [format!("{path}.json"), path]);
    paths.into_iter().any(|path| code.has(&path) && !path.ends_with(".node"))
}

pub fn package_files(code: &Code, dir: &str, subpath: &str, loader: Loader) -> Vec<String> {
    let manifest = Manifest::read(code, dir);
    let declared = if subpath.is_empty() {
        manifest.mains(loader)
    } else {
        manifest.exported(subpath, loader)
    };
    let mut files = files_at(code, dir, declared);
    if files.is_empty() {
        files = files_at(
            code,
            dir,
            vec![if subpath.is_empty() { "index" } else { subpath }.to_owned()],
        );
    }
    let swaps = manifest.browser_swaps(loader);
    let swapped = swaps.into_iter().filter(|(file, _)| {
        files_at(code, dir, vec![(*file).to_owned()]).iter().any(|f| files.contains(f))
    });
    let swapped = files_at(code, dir, swapped.map(|(_, swap)| swap).collect());
    files.into_iter().chain(swapped).collect()
}

/// Resolves a specifier to a workspace member, or to a path under one of the usual alias roots.
fn in_project(view: &ProjectView, code: &Code, from: &FileRef, specifier: &str) -> Vec<String> {
    let (name, subpath) = split_package(specifier);
    if let Some(member) =
        view.project().members.iter().find(|member| member.name.as_deref() == Some(name))
    {
        let built = package_files(code, &member.dir, subpath, Loader::Any);
        return if built.is_empty() {
            files_at(code, &member.dir, vec![format!("src/{subpath}")])
        } else {
            built
        };
    }
    let path = specifier.trim_start_matches(['@', '~', '$', '/']);
    let package = nearest_package(code, &from.path);
    let roots = [format!("src/{path}"), path.to_owned(), format!("app/{path}")];
    roots
        .into_iter()
        .map(|path| files_at(code, package, vec![path]))
        .find(|found| !found.is_empty())
        .or_else(|| (!is_package_name(name)).then(|| ending_in(code, package, subpath)))
        .unwrap_or_default()
}

/// Resolves an alias that only a bundler's settings define, which may stand for any folder of the
/// package.
fn ending_in(code: &Code, package: &str, subpath: &str) -> Vec<String> {
    let first = subpath.split('/').next().unwrap_or(subpath);
    let names = [first, first.rsplit_once('.').map_or(first, |(stem, _)| stem)];
    let holders: IndexSet<&String> =
        names.iter().flat_map(|name| code.folders_holding(name)).collect();
    let holders = holders.into_iter().filter(|dir| paths::below(package, dir).is_some());
    holders.flat_map(|dir| files_at(code, dir, vec![subpath.to_owned()])).collect()
}

fn nearest_package<'p>(code: &Code, path: &'p str) -> &'p str {
    let has_manifest =
        |dir: &&str| paths::join(dir, "package.json").is_some_and(|path| code.has(&path));
    paths::ancestors(paths::parent(path)).find(has_manifest).unwrap_or_default()
}

/// The distinct files that these paths load, each as a file or as a folder.
pub fn files_at(code: &Code, dir: &str, relative: Vec<String>) -> Vec<String> {
    let mut files = Vec::new();
    for path in relative.iter().filter_map(|path| paths::join(dir, path)) {
        let in_folder = || {
            let mains = Manifest::read(code, &path)
                .mains(Loader::Any)
                .into_iter()
                .filter_map(|main| paths::join(&path, &main));
            mains
                .filter_map(|main| {
                    as_file(code, &main).or_else(|| as_file(code, &format!("{main}/index")))
                })
                .collect()
        };
        for file in as_file(code, &path).map_or_else(in_folder, |file| vec![file]) {
            if !files.contains(&file) {
                files.push(file);
            }
        }
    }
    files
}

fn as_file(code: &Code, path: &str) -> Option<String> {
    if code.has(path) && (code.is_source(path) || paths::extension(path).is_empty()) {
        return Some(path.to_owned());
    }
    // TypeScript imports a file by the name that it has once compiled.
    let stem = [".js", ".jsx", ".mjs", ".cjs"].iter().find_map(|suffix| path.strip_suffix(suffix));
    let with_extensions =
        |stem| knowledge::EXTENSIONS.split(' ').map(move |extension| format!("{stem}.{extension}"));
    let source =
        [path].into_iter().chain(stem).flat_map(with_extensions).find(|path| code.has(path));
    // Node runs a file of any other kind as a script.
    let is_script = !is_asset(path)
        && !listed("node wasm ts mts cts", paths::extension(path))
        && !listed(knowledge::TRAITS.embedding_extensions, paths::extension(path));
    source.or_else(|| (is_script && code.has(path)).then(|| path.to_owned()))
}

/// Resolves a path in a string: a worker's script, or the start of a computed import.
pub fn reference(view: &ProjectView, from: &FileRef, word: &str) -> Option<Reference> {
    let is_script = word.ends_with(".js") || word.ends_with(".mjs") || word.ends_with(".cjs");
    if !(word.contains('/') || is_script) || !word.contains(char::is_alphanumeric) {
        return None;
    }
    let is_relative = word.starts_with(['.', '/']);
    let mut targets = if !is_relative && !view.copies_named(from, split_package(word).0).is_empty()
    {
        in_package(view, from, word)
    } else if is_script || word.starts_with('.') {
        resolve(view, from, &format!("./{word}"))
    } else {
        Vec::new()
    };
    targets.retain(|target| matches!(target, ImportTarget::File(_) | ImportTarget::Opaque { .. }));
    Some(Reference { module: targets.pop()?, member: None, companions: targets })
}
