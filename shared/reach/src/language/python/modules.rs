//! Resolves dotted Python names to modules.

use domain::Scope;
use languages::python::models;
use packages::python_import_names;
use source::paths;

use super::knowledge;
use crate::index::{Code, FileRef, PROJECT, ProjectView, UnitId};
use crate::language::syntax::listed;
use crate::language::{ImportTarget, Missing, Reference};

pub fn resolve(view: &ProjectView, from: &FileRef, specifier: &str) -> Vec<ImportTarget> {
    if specifier == super::frameworks::DJANGO_SETTINGS {
        return super::frameworks::django_settings(view);
    }
    let dotted = specifier.trim_start_matches('.');
    if dotted.len() < specifier.len() {
        let dir = relative_base(from, specifier.len() - dotted.len());
        return vec![in_unit(view, from.unit, dir, dotted).unwrap_or(ImportTarget::Foreign)];
    }
    let top = dotted.split('.').next().unwrap_or(dotted);
    if models::is_standard_library(top) {
        let has_model = models::of_module(dotted).is_some();
        let platform =
            if has_model { ImportTarget::Model(dotted.to_owned()) } else { ImportTarget::Platform };
        // A package may bring a module that newer releases of Python lack.
        return [platform].into_iter().chain(in_packages(view, dotted)).collect();
    }
    let mut targets = in_packages(view, dotted);
    if from.unit == PROJECT {
        targets.extend(in_project(view, from, dotted));
    }
    if targets.is_empty()
        && (from.unit == PROJECT || view.installed(from.unit).scope != Scope::Production)
    {
        let tools = view.tools_imported_as(top).iter();
        targets = tools.filter_map(|unit| in_unit(view, *unit, "", dotted)).collect();
    }
    if targets.is_empty() { unreadable(view, from, dotted) } else { targets }
}

pub fn missing(
    view: &ProjectView,
    from: &FileRef,
    specifier: &str,
    members: &[&str],
) -> Option<Missing> {
    let dotted = specifier.trim_start_matches('.');
    let (dots, top) = (specifier.len() - dotted.len(), dotted.split('.').next().unwrap_or(dotted));
    let is_platform = models::is_standard_library(top) || listed(knowledge::PROVIDED, top);
    if dots == 0 && (is_platform || top.starts_with('_') || top.is_empty()) {
        return None;
    }
    let found = match dots {
        0 => in_project(view, from, dotted),
        _ => in_unit(view, PROJECT, relative_base(from, dots), dotted),
    };
    let Some(module) = found else {
        // A plain folder or module of that name is less likely to be meant than a package.
        let is_package = |target| matches!(target, ImportTarget::File(file) if file.path.ends_with("__init__.py"));
        let name = dotted.rsplit('.').next().unwrap_or(dotted);
        return match dots > 0
            || (in_project(view, from, top).is_some_and(is_package) && !is_listed(view, top))
        {
            true => (!is_built(view, name)).then(|| Missing::Module(specifier.to_owned())),
            false => (!is_built(view, top)).then(|| Missing::Package(top.to_owned())),
        };
    };
    let text = match &module {
        ImportTarget::File(file) if file.path.ends_with("__init__.py") => {
            view.code(PROJECT)?.text(&file.path).ok()?
        }
        ImportTarget::Namespace(_) if dots > 0 => String::new(),
        _ => return None,
    };
    let may_define = |name: &str| {
        [name, "import *", "__getattr__", "globals()"].iter().any(|it| text.contains(it))
    };
    let is_missing = |name: &&&str| {
        name.starts_with(char::is_alphabetic)
            && !may_define(name)
            && !is_built(view, name)
            && submodules(view, &module, name).is_empty()
    };
    let separator = if dotted.is_empty() { "" } else { "." };
    members
        .iter()
        .find(is_missing)
        .map(|name| Missing::Module(format!("{specifier}{separator}{name}")))
}

fn is_listed(view: &ProjectView, top: &str) -> bool {
    view.project()
        .copies
        .iter()
        .any(|it| python_import_names(&it.package).iter().any(|it| it == top))
}

/// Whether a build makes the module from a Cython file that is read, or only to hold a version.
fn is_built(view: &ProjectView, name: &str) -> bool {
    let cython = format!("{name}.pyx");
    name == "_version" || view.other_files().iter().any(|path| paths::file_name(path) == cython)
}

pub fn relative_base(from: &FileRef, dots: usize) -> &str {
    (0..dots).fold(&*from.path, |path, _| paths::parent(path))
}

pub fn in_packages(view: &ProjectView, dotted: &str) -> Vec<ImportTarget> {
    let top = dotted.split('.').next().unwrap_or(dotted);
    let owners = view.units_imported_as(top).iter();
    owners.filter_map(|unit| in_unit(view, *unit, "", dotted)).collect()
}

/// Resolves a name in the project. The search path depends on how the program is started, so the
/// nearest matching folder is used.
pub fn in_project(view: &ProjectView, from: &FileRef, dotted: &str) -> Option<ImportTarget> {
    let code = view.code(PROJECT)?;
    let top = dotted.split('.').next().unwrap_or(dotted);
    let is_package = |dir: &str| !dir.is_empty() && code.has(&format!("{dir}/__init__.py"));
    let (inside, outside): (Vec<&str>, Vec<&str>) =
        paths::ancestors(paths::parent(&from.path)).partition(|dir| is_package(dir));
    let elsewhere =
        code.folders_holding(top).iter().map(String::as_str).filter(|dir| !is_package(dir));
    // A package imports its own modules by its name. A script can lie inside a package and import
    // its neighbours, but not itself.
    let is_own_package = |root: &str| {
        from.path.ends_with("__init__.py") && !is_package(root) && !is_listed(view, top)
    };
    let mut roots = outside.into_iter().chain(elsewhere).chain(inside);
    roots.find_map(|root| {
        in_unit(view, PROJECT, root, dotted)
            .filter(|target| *target != ImportTarget::File(from.clone()) || is_own_package(root))
    })
}

pub fn in_unit(view: &ProjectView, unit: UnitId, root: &str, dotted: &str) -> Option<ImportTarget> {
    let code = view.code(unit)?;
    let stem = paths::join(root, &dotted.replace('.', "/"))?;
    let files = [paths::join(&stem, "__init__.py")?, format!("{stem}.py")];
    if let Some(path) = files.iter().find(|path| code.has(path)) {
        return Some(ImportTarget::File(FileRef::new(unit, path)));
    }
    let is_binary = |path: &str| listed("so pyd pyx pyc c", paths::extension(path));
    if unit != PROJECT && code.files_starting(&format!("{stem}.")).any(is_binary) {
        return Some(ImportTarget::Opaque { unit, name: stem.replace('/', ".") });
    }
    let has_modules = code
        .files_starting(&format!("{stem}/"))
        .any(|path| path.ends_with(".py") || is_binary(path));
    // The project's namespace packages are named by path, after a slash. Installed ones merge by
    // name.
    let name = if unit == PROJECT { format!("/{stem}") } else { stem.replace('/', ".") };
    (has_modules || dotted.is_empty()).then_some(ImportTarget::Namespace(name))
}

/// The targets of an unresolved import, which may belong to a package whose source is missing.
fn unreadable(view: &ProjectView, from: &FileRef, dotted: &str) -> Vec<ImportTarget> {
    let top = dotted.split('.').next().unwrap_or(dotted);
    let opaque = |unit| ImportTarget::Opaque { unit, name: dotted.to_owned() };
    // The package exists and creates this module at run time.
    if !view.units_imported_as(top).is_empty() {
        return vec![if dotted.contains(".moves") {
            ImportTarget::Platform
        } else {
            ImportTarget::Foreign
        }];
    }
    let top = top.to_ascii_lowercase();
    let fits = |unit: &UnitId| python_import_names(&view.installed(*unit).package).contains(&top);
    let units: Vec<UnitId> = view.missing_units().filter(fits).collect();
    let claimed =
        view.project().copies.iter().any(|copy| python_import_names(&copy.package).contains(&top));
    if !claimed {
        let is_tool = |unit| unit != PROJECT && view.installed(unit).scope == Scope::Development;
        // A shipped import that no such package provides is a separate gap.
        let may_be_it = |unit: &UnitId| {
            let mut words = view.installed(*unit).package.name().split('-');
            view.may_import(from.unit, *unit)
                && (!is_tool(*unit) || is_tool(from.unit) || words.any(|word| word == top))
        };
        // The module gets an unknown name, so that none of its members matches a symbol.
        let maybe = view.missing_units().filter(may_be_it);
        return maybe
            .map(|unit| ImportTarget::Opaque { unit, name: "?".to_owned() })
            .chain([ImportTarget::Foreign])
            .collect();
    }
    if units.is_empty() {
        vec![ImportTarget::Foreign]
    } else {
        units.into_iter().map(opaque).collect()
    }
}

fn submodules(view: &ProjectView, parent: &ImportTarget, name: &str) -> Vec<ImportTarget> {
    let in_project = |dir: &str| in_unit(view, PROJECT, dir, name).into_iter().collect();
    match parent {
        ImportTarget::File(file) if paths::file_name(&file.path) == "__init__.py" => {
            let dir = paths::parent(&file.path);
            if file.unit == PROJECT {
                in_project(dir)
            } else {
                in_packages(view, &format!("{}.{name}", dir.replace('/', ".")))
            }
        }
        ImportTarget::Namespace(namespace) => match namespace.strip_prefix('/') {
            Some(dir) => in_project(dir),
            None => in_packages(view, &format!("{namespace}.{name}")),
        },
        _ => Vec::new(),
    }
}

pub fn dotted_name(path: &str) -> String {
    path.trim_end_matches(".py").trim_end_matches("/__init__").replace('/', ".")
}

pub fn reference(view: &ProjectView, from: &FileRef, word: &str) -> Option<Reference> {
    let dotted = word.replace(':', ".");
    if dotted.contains(['/', '-', '@']) || (from.unit != PROJECT && !dotted.contains('.')) {
        return None;
    }
    let find = |dotted: &str| {
        if dotted.starts_with('.') {
            return None;
        }
        let own = || in_project(view, from, dotted).filter(|_| from.unit == PROJECT);
        in_packages(view, dotted).into_iter().next().or_else(own)
    };
    if let Some(module) = find(&dotted) {
        let companions = companions(view, &module, dotted.contains('.'));
        return (dotted.contains('.') || !companions.is_empty()).then_some(Reference {
            module,
            member: None,
            companions,
        });
    }
    // `module.Class`, or `module.Class.member`.
    let mut rest = dotted.as_str();
    for _ in 0..2 {
        let (module, member) = rest.rsplit_once('.')?;
        if let Some(module) = find(module) {
            return Some(Reference {
                module,
                member: Some(member.to_owned()),
                companions: Vec::new(),
            });
        }
        rest = module;
    }
    None
}

fn companions(view: &ProjectView, module: &ImportTarget, with_children: bool) -> Vec<ImportTarget> {
    let ImportTarget::File(file) = module else { return Vec::new() };
    let (Some(dir), Some(code)) = (file.path.strip_suffix("__init__.py"), view.code(file.unit))
    else {
        return Vec::new();
    };
    let loaded = |path: &&str| {
        let inner = &path[dir.len()..];
        let first = inner.split(['/', '.']).next().unwrap_or(inner);
        let conventional =
            listed(knowledge::AUTO_LOADED, first) && (with_children || is_application(&code, dir));
        path.ends_with(".py")
            && (conventional || (with_children && !inner.contains('/') && !inner.starts_with("__")))
    };
    code.files_starting(dir)
        .filter(loaded)
        .map(|path| ImportTarget::File(FileRef::new(file.unit, path)))
        .collect()
}

/// Whether a package looks like a Django application. A bare package name is otherwise more often a
/// logger's name or a label than a plug-in.
fn is_application(code: &Code, dir: &str) -> bool {
    [
        "apps.py",
        "admin.py",
        "templatetags/__init__.py",
        "migrations/__init__.py",
        "management/__init__.py",
    ]
    .iter()
    .any(|marker| code.has(&format!("{dir}{marker}")))
}
