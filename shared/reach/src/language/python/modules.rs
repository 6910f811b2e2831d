//! From dotted names to modules.

use domain::Scope;
use languages::python::models;
use packages::python_import_names;
use source::paths;

use super::knowledge;
use crate::index::{Code, FileRef, PROJECT, UnitId, World};
use crate::language::syntax::listed;
use crate::language::{Missing, Place, Reference};

pub fn resolve(world: &World, from: &FileRef, specifier: &str) -> Vec<Place> {
    if specifier == super::frameworks::DJANGO_SETTINGS {
        return super::frameworks::django_settings(world);
    }
    let dotted = specifier.trim_start_matches('.');
    if dotted.len() < specifier.len() {
        let dir = relative_base(from, specifier.len() - dotted.len());
        return vec![in_unit(world, from.unit, dir, dotted).unwrap_or(Place::Foreign)];
    }
    let top = dotted.split('.').next().unwrap_or(dotted);
    if models::is_standard_library(top) {
        let has_model = models::of_module(dotted).is_some();
        let platform = if has_model { Place::Model(dotted.to_owned()) } else { Place::Platform };
        // A package may bring a module that newer releases of Python lack.
        return [platform].into_iter().chain(in_packages(world, dotted)).collect();
    }
    let mut places = in_packages(world, dotted);
    if from.unit == PROJECT {
        places.extend(in_project(world, from, dotted));
    }
    if places.is_empty()
        && (from.unit == PROJECT || world.installed(from.unit).scope != Scope::Production)
    {
        let tools = world.tools_imported_as(top).iter();
        places = tools.filter_map(|unit| in_unit(world, *unit, "", dotted)).collect();
    }
    if places.is_empty() { unreadable(world, from, dotted) } else { places }
}

pub fn missing(
    world: &World,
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
        0 => in_project(world, from, dotted),
        _ => in_unit(world, PROJECT, relative_base(from, dots), dotted),
    };
    let Some(module) = found else {
        // A plain folder or module of that name is less likely to be meant than a package.
        let is_package =
            |place| matches!(place, Place::File(file) if file.path.ends_with("__init__.py"));
        let name = dotted.rsplit('.').next().unwrap_or(dotted);
        return match dots > 0
            || (in_project(world, from, top).is_some_and(is_package) && !is_listed(world, top))
        {
            true => (!is_built(world, name)).then(|| Missing::Module(specifier.to_owned())),
            false => (!is_built(world, top)).then(|| Missing::Package(top.to_owned())),
        };
    };
    let text = match &module {
        Place::File(file) if file.path.ends_with("__init__.py") => {
            world.code(PROJECT)?.text(&file.path).ok()?
        }
        Place::Namespace(_) if dots > 0 => String::new(),
        _ => return None,
    };
    let may_define = |name: &str| {
        [name, "import *", "__getattr__", "globals()"].iter().any(|it| text.contains(it))
    };
    let is_missing = |name: &&&str| {
        name.starts_with(char::is_alphabetic)
            && !may_define(name)
            && !is_built(world, name)
            && submodules(world, &module, name).is_empty()
    };
    let separator = if dotted.is_empty() { "" } else { "." };
    members
        .iter()
        .find(is_missing)
        .map(|name| Missing::Module(format!("{specifier}{separator}{name}")))
}

fn is_listed(world: &World, top: &str) -> bool {
    world
        .project()
        .copies
        .iter()
        .any(|it| python_import_names(&it.package).iter().any(|it| it == top))
}

/// Whether a build makes the module from a Cython file that is read, or only to hold a version.
fn is_built(world: &World, name: &str) -> bool {
    let cython = format!("{name}.pyx");
    name == "_version" || world.other_files().iter().any(|path| paths::file_name(path) == cython)
}

pub fn relative_base(from: &FileRef, dots: usize) -> &str {
    (0..dots).fold(&*from.path, |path, _| paths::parent(path))
}

pub fn in_packages(world: &World, dotted: &str) -> Vec<Place> {
    let top = dotted.split('.').next().unwrap_or(dotted);
    let owners = world.units_imported_as(top).iter();
    owners.filter_map(|unit| in_unit(world, *unit, "", dotted)).collect()
}

/// The search path depends on how the program is started, so the nearest folder that fits wins.
pub fn in_project(world: &World, from: &FileRef, dotted: &str) -> Option<Place> {
    let code = world.code(PROJECT)?;
    let top = dotted.split('.').next().unwrap_or(dotted);
    let is_package = |dir: &str| !dir.is_empty() && code.has(&format!("{dir}/__init__.py"));
    let (inside, outside): (Vec<&str>, Vec<&str>) =
        paths::ancestors(paths::parent(&from.path)).partition(|dir| is_package(dir));
    let elsewhere =
        code.folders_holding(top).iter().map(String::as_str).filter(|dir| !is_package(dir));
    // A package imports its own modules by its name. A script can lie inside a package and import
    // its neighbours, but not itself.
    let is_own_package = |root: &str| {
        from.path.ends_with("__init__.py") && !is_package(root) && !is_listed(world, top)
    };
    let mut roots = outside.into_iter().chain(elsewhere).chain(inside);
    roots.find_map(|root| {
        in_unit(world, PROJECT, root, dotted)
            .filter(|place| *place != Place::File(from.clone()) || is_own_package(root))
    })
}

pub fn in_unit(world: &World, unit: UnitId, root: &str, dotted: &str) -> Option<Place> {
    let code = world.code(unit)?;
    let stem = paths::join(root, &dotted.replace('.', "/"))?;
    let files = [paths::join(&stem, "__init__.py")?, format!("{stem}.py")];
    if let Some(path) = files.iter().find(|path| code.has(path)) {
        return Some(Place::File(FileRef::new(unit, path)));
    }
    let is_binary = |path: &str| listed("so pyd pyx pyc c", paths::extension(path));
    if unit != PROJECT && code.files_starting(&format!("{stem}.")).any(is_binary) {
        return Some(Place::Opaque { unit, name: stem.replace('/', ".") });
    }
    let has_modules = code
        .files_starting(&format!("{stem}/"))
        .any(|path| path.ends_with(".py") || is_binary(path));
    // The project's folders go by path, behind a slash; installed ones merge by name.
    let name = if unit == PROJECT { format!("/{stem}") } else { stem.replace('/', ".") };
    (has_modules || dotted.is_empty()).then_some(Place::Namespace(name))
}

/// An import that nothing readable answers may belong to a package whose source is missing.
fn unreadable(world: &World, from: &FileRef, dotted: &str) -> Vec<Place> {
    let top = dotted.split('.').next().unwrap_or(dotted);
    let opaque = |unit| Place::Opaque { unit, name: dotted.to_owned() };
    // The package exists and makes this module up as it runs.
    let mut units: Vec<UnitId> = world.units_imported_as(top).to_vec();
    if !units.is_empty() {
        return vec![if dotted.contains(".moves") { Place::Platform } else { Place::Foreign }];
    }
    if units.is_empty() {
        let top = top.to_ascii_lowercase();
        let fits =
            |unit: &UnitId| python_import_names(&world.installed(*unit).package).contains(&top);
        units = world.missing_units().filter(fits).collect();
        let claimed = world
            .project()
            .copies
            .iter()
            .any(|copy| python_import_names(&copy.package).contains(&top));
        if !claimed {
            // Under an unknown name, no member can be taken for the advisory's.
            let is_tool =
                |unit| unit != PROJECT && world.installed(unit).scope == Scope::Development;
            // A shipped import that no such package answers is a gap of its own.
            let may_be_it = |unit: &UnitId| {
                let mut words = world.installed(*unit).package.name().split('-');
                world.may_import(from.unit, *unit)
                    && (!is_tool(*unit) || is_tool(from.unit) || words.any(|word| word == top))
            };
            let maybe = world.missing_units().filter(may_be_it);
            return maybe
                .map(|unit| Place::Opaque { unit, name: "?".to_owned() })
                .chain([Place::Foreign])
                .collect();
        }
    }
    if units.is_empty() { vec![Place::Foreign] } else { units.into_iter().map(opaque).collect() }
}

fn submodules(world: &World, parent: &Place, name: &str) -> Vec<Place> {
    let in_project = |dir: &str| in_unit(world, PROJECT, dir, name).into_iter().collect();
    match parent {
        Place::File(file) if paths::file_name(&file.path) == "__init__.py" => {
            let dir = paths::parent(&file.path);
            if file.unit == PROJECT {
                in_project(dir)
            } else {
                in_packages(world, &format!("{}.{name}", dir.replace('/', ".")))
            }
        }
        Place::Namespace(namespace) => match namespace.strip_prefix('/') {
            Some(dir) => in_project(dir),
            None => in_packages(world, &format!("{namespace}.{name}")),
        },
        _ => Vec::new(),
    }
}

pub fn dotted_name(path: &str) -> String {
    path.trim_end_matches(".py").trim_end_matches("/__init__").replace('/', ".")
}

pub fn reference(world: &World, from: &FileRef, word: &str) -> Option<Reference> {
    let dotted = word.replace(':', ".");
    if dotted.contains(['/', '-', '@']) || (from.unit != PROJECT && !dotted.contains('.')) {
        return None;
    }
    let find = |dotted: &str| {
        if dotted.starts_with('.') {
            return None;
        }
        let own = || in_project(world, from, dotted).filter(|_| from.unit == PROJECT);
        in_packages(world, dotted).into_iter().next().or_else(own)
    };
    if let Some(module) = find(&dotted) {
        let companions = companions(world, &module, dotted.contains('.'));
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

fn companions(world: &World, module: &Place, with_children: bool) -> Vec<Place> {
    let Place::File(file) = module else { return Vec::new() };
    let (Some(dir), Some(code)) = (file.path.strip_suffix("__init__.py"), world.code(file.unit))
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
        .map(|path| Place::File(FileRef::new(file.unit, path)))
        .collect()
}

/// A bare package name is more often a logger's or a label than a plug-in's.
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
