//! Names Python modules, and finds those that an import can load when its name is computed.

use std::collections::HashMap;
use std::sync::LazyLock;

use domain::Scope;
use ir::{WILDCARD, is_unconstrained};
use regex::Regex;
use source::paths;

use super::modules::{dotted_name, in_packages, in_unit, relative_base, resolve};
use crate::index::{FileRef, PROJECT, ProjectView};
use crate::language::ImportTarget;

pub fn name(view: &ProjectView, file: &FileRef) -> String {
    let Some(code) = view.code(PROJECT).filter(|_| file.unit == PROJECT) else {
        return dotted_name(&file.path);
    };
    // The project's modules are imported from the folder around their outermost package.
    let is_package = |dir: &&str| !dir.is_empty() && code.has(&format!("{dir}/__init__.py"));
    let outermost = paths::ancestors(paths::parent(&file.path)).take_while(is_package).last();
    let root = paths::parent(outermost.unwrap_or(&file.path));
    dotted_name(paths::below(root, &file.path).unwrap_or(&file.path))
}

pub fn parent(view: &ProjectView, target: &ImportTarget) -> Option<ImportTarget> {
    let (unit, path) = match target {
        ImportTarget::File(file) => {
            (file.unit, file.path.trim_end_matches("/__init__.py").to_owned())
        }
        ImportTarget::Namespace(name) => match name.strip_prefix('/') {
            Some(dir) => (PROJECT, dir.to_owned()),
            None => return in_packages(view, name.rsplit_once('.')?.0).into_iter().next(),
        },
        ImportTarget::Opaque { unit, name } => (*unit, name.replace('.', "/")),
        ImportTarget::Model(name) => {
            return resolve(
                view,
                &FileRef::new(PROJECT, ""),
                name.rsplit_once('.').filter(|_| !name.contains(' '))?.0,
            )
            .pop()
            .filter(|it| matches!(it, ImportTarget::Model(_)));
        }
        _ => return None,
    };
    let (dir, _) = path.rsplit_once('/')?;
    match in_unit(view, unit, paths::parent(dir), paths::file_name(dir))? {
        ImportTarget::Namespace(name) if unit != PROJECT => {
            in_packages(view, &name).into_iter().next()
        }
        parent => Some(parent),
    }
}

pub fn matching(view: &ProjectView, from: &FileRef, pattern: &str) -> Vec<ImportTarget> {
    let rest = pattern.trim_start_matches('.');
    let pattern = match pattern.len() - rest.len() {
        0 => pattern.to_owned(),
        dots => {
            let package =
                FileRef::new(from.unit, &format!("{}/__init__.py", relative_base(from, dots)));
            format!("{}.{rest}", name(view, &package))
        }
    };
    let start = pattern.split(WILDCARD).next().unwrap_or_default();
    let modules = view.module_names(|| list_modules(view));
    let below = modules[modules.partition_point(|(name, _)| name.as_str() < start)..].iter();
    let named = below
        .take_while(|(name, _)| name.starts_with(start))
        .filter(|(name, _)| ir::matches(&pattern, name));
    let mut targets: Vec<ImportTarget> =
        named.map(|(_, file)| ImportTarget::File(file.clone())).collect();
    if is_unconstrained(&pattern) {
        targets.extend(
            view.missing_units()
                .filter(|unit| view.installed(*unit).scope == Scope::Production)
                .map(|unit| ImportTarget::Opaque { unit, name: String::new() }),
        );
    }
    targets
}

/// The modules of the project and of its shipped packages, sorted by name.
fn list_modules(view: &ProjectView) -> Vec<(String, FileRef)> {
    let mut files: Vec<FileRef> =
        view.shipped_files().iter().map(|path| FileRef::new(PROJECT, path)).collect();
    for unit in view.package_units().filter(|unit| view.installed(*unit).scope == Scope::Production)
    {
        let code = view.code(unit);
        files.extend(
            code.iter()
                .flat_map(|code| code.shipped_sources())
                .map(|path| FileRef::new(unit, path)),
        );
    }
    let mut modules: Vec<_> = files.into_iter().map(|file| (name(view, &file), file)).collect();
    modules.sort();
    modules
}

/// The modules that a string may name. It may end in a member, so its longest prefix that is a
/// module counts.
pub fn named_by(view: &ProjectView, from: &FileRef, string: &str) -> Vec<ImportTarget> {
    let mut targets = Vec::new();
    let ends = string.match_indices(['.', ':']).map(|(end, _)| end).chain([string.len()]);
    for name in ends.map(|end| &string[..end]) {
        if name.is_empty()
            || name.starts_with('.')
            || name.contains(['/', '-'])
            || is_unconstrained(name)
        {
            break;
        }
        let mut named = match name.ends_with('.') {
            true => matching(view, from, &format!("{name}{WILDCARD}")),
            false => matching(view, from, name),
        };
        // Code that names a package by a pattern often lists the modules in it.
        if name.len() == string.len() && name.starts_with(WILDCARD) && !named.is_empty() {
            named.extend(matching(view, from, &format!("{name}.{WILDCARD}")));
        }
        // What follows a pattern may be a member of the shorter name.
        if !named.is_empty() && !name.contains(WILDCARD) && !name.ends_with('.') {
            targets.clear();
        }
        targets.extend(named);
    }
    targets
}

/// The modules below a package that define the name.
pub fn definers(view: &ProjectView, package: &FileRef, name: &str) -> Vec<ImportTarget> {
    static DEFINITION: LazyLock<Regex> =
        LazyLock::new(|| crate::regex(r"(?m-u)^(?:(?:async def|def|class) +(\w+)|(\w+) *[=:])"));
    let (Some(dir), Some(code)) =
        (package.path.strip_suffix("__init__.py"), view.code(package.unit))
    else {
        return Vec::new();
    };
    let definers = code.parsed(&package.path, || {
        let mut definers: HashMap<String, Vec<String>> = HashMap::new();
        for path in code
            .files_starting(dir)
            .filter(|path| code.is_shipped_source(path) && **path != *package.path)
        {
            // An unreadable file must be loaded, so that it becomes a gap.
            let Ok(text) = code.text(path) else {
                definers.entry(String::new()).or_default().push(path.to_owned());
                continue;
            };
            for (_, [name]) in DEFINITION.captures_iter(&text).map(|it| it.extract()) {
                definers.entry(name.to_owned()).or_default().push(path.to_owned());
            }
        }
        definers
    });
    let files = [name, ""].into_iter().filter_map(|key| definers.get(key)).flatten();
    files.map(|path| ImportTarget::File(FileRef::new(package.unit, path))).collect()
}
