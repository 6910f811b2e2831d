//! Finds the entry points of a Python project, and of a package's commands.

use std::sync::LazyLock;

use domain::code::EntryKind;
use ir::{Module, Operation};
use regex::Regex;
use source::paths;

use super::{knowledge, modules};
use crate::index::{FileRef, PROJECT, ProjectView, UnitId};
use crate::language::syntax::listed;
use crate::language::{Entry, Exports, ImportTarget};

static INSTALLED: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(r"^\W*(?:project|tool\.poetry|options)\.(?:(?:gui-)?scripts|entry.points|plugins)")
});
/// A list of files that are installed as commands.
static SCRIPTS: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(r"\b(?:scripts|script-files)[ \t]*=[ \t]*(?:\[[^\]]*|.*(?:\n[ \t]+\S.*)*)")
});
static PATH: LazyLock<Regex> = LazyLock::new(|| crate::regex(r"[\w.-]+(?:/[\w.-]+)+|[\w-]+\.py"));
static TABLE: LazyLock<Regex> = LazyLock::new(|| crate::regex(r"(?m)^[ \t]*\["));
static ENTRY_POINT: LazyLock<Regex> =
    LazyLock::new(|| crate::regex(r#"(?-u)=\s*["']?([\w.]+):\w"#));

/// Any file can be run, so all top-level code is an entry point. Public functions count as called
/// when the project is packaged for others, or when nothing shows where it starts.
pub fn of_project(view: &ProjectView) -> Vec<Entry> {
    let lowered = |path: &str| view.lowered(&FileRef::new(PROJECT, path));
    let is_program = |path: &str| {
        paths::file_name(path) == "__main__.py"
            || lowered(path)
                .is_some_and(|it| it.names.iter().any(|name| name == ir::hidden::IS_MAIN))
    };
    let shipped = view.shipped_files();
    let has_start = shipped
        .iter()
        .any(|path| is_program(path) || lowered(path).is_some_and(|it| is_served(&it)));
    let is_library = view.project().members.iter().any(|member| is_packaged(view, &member.dir));
    let entry = |path: &String| {
        let private = path.split('/').any(|part| part.starts_with('_') && !part.starts_with("__"));
        let exports_called = (is_library && !private) || !has_start;
        let kind = if is_program(path) { EntryKind::Program } else { EntryKind::ModuleCode };
        let in_package = paths::join(paths::parent(path), "__init__.py")
            .is_some_and(|it| view.tree().contains(&it));
        let exports =
            match !is_library && !in_package && lowered(path).is_some_and(|it| is_script(&it)) {
                true => Exports::Closed,
                false => Exports::called_if(exports_called),
            };
        Entry { path: path.clone(), kind, exports }
    };
    let commands = own_commands(view).into_iter().filter(|path| !view.ships(path));
    let command = |path| Entry { path, kind: EntryKind::Program, exports: Exports::Called };
    shipped.iter().map(entry).chain(commands.map(command)).collect()
}

/// The modules that the project's manifests name as entry points. They ship wherever they lie.
fn own_commands(view: &ProjectView) -> Vec<String> {
    let mut files = Vec::new();
    let members = view.project().members.iter().filter(|it| view.ships(&it.dir));
    let names = ["pyproject.toml", "setup.cfg", "setup.py"];
    for path in members.flat_map(|it| names.map(|name| paths::join(&it.dir, name))).flatten() {
        let text = view.tree().read_text(&path).unwrap_or_default();
        let scripts = SCRIPTS.find_iter(&text).flat_map(|list| PATH.find_iter(list.as_str()));
        let scripts =
            scripts.filter_map(|script| paths::join(paths::parent(&path), script.as_str()));
        files.extend(scripts.filter(|script| view.tree().contains(script)));
        // A task runner's table has lines of the same form.
        let is_installed = |table: &&str| path.ends_with(".py") || INSTALLED.is_match(table);
        let tables = TABLE.split(&text).filter(is_installed);
        for point in tables.flat_map(|table| ENTRY_POINT.captures_iter(table)) {
            for target in modules::resolve(view, &FileRef::new(PROJECT, &path), &point[1]) {
                if let ImportTarget::File(file) = target
                    && file.unit == PROJECT
                {
                    files.push(file.path.to_string());
                }
            }
        }
    }
    files
}

/// The module's variables that a server is pointed at.
pub fn served(module: &Module) -> impl Iterator<Item = &str> {
    let assigned = module.function(ir::MODULE_BODY).statements().filter_map(|it| {
        match it.operation.target()? {
            ir::Var::Global(name) => Some(module.name(name)),
            _ => None,
        }
    });
    assigned.filter(|name| listed(knowledge::SERVED, name) || listed(knowledge::FACTORIES, name))
}

/// Whether the module is a script: it defines nothing and ends with a call, so nothing imports it
/// for its variables.
fn is_script(module: &Module) -> bool {
    let body = &module.function(ir::MODULE_BODY).body;
    module.functions.len() == 1
        && matches!(body.last().map(|it| &it.operation), Some(Operation::Call { .. }))
        && !body.iter().any(|it| matches!(it.operation, Operation::Class(_)))
        && !is_served(module)
        && !module.declared.iter().any(|name| listed(knowledge::HANDLERS, module.name(*name)))
}

fn is_served(module: &Module) -> bool {
    let decorates =
        |it: &ir::Statement| matches!(it.operation, Operation::Call { is_decorator: true, .. });
    let registers = || {
        module.names.iter().any(|name| listed(knowledge::ROUTING, name))
            && module.statements().any(decorates)
    };
    served(module).next().is_some() || registers()
}

fn is_packaged(view: &ProjectView, dir: &str) -> bool {
    let read =
        |name: &str| paths::join(dir, name).and_then(|path| view.tree().read_text(&path).ok());
    let built = |text: String| {
        let Ok(manifest) = text.parse::<toml::Table>() else { return false };
        let poetry = manifest.get("tool").and_then(|tool| tool.get("poetry"));
        let opted_out =
            poetry.and_then(|poetry| poetry.get("package-mode")?.as_bool()) == Some(false);
        (manifest.contains_key("build-system") || poetry.is_some()) && !opted_out
    };
    read("setup.py").is_some() || read("pyproject.toml").is_some_and(built)
}

/// A line of a distribution's `entry_points.txt`.
pub struct EntryPoint {
    pub group: String,
    pub name: String,
    pub module: String,
    pub member: Option<String>,
}

pub fn declared(view: &ProjectView, unit: UnitId) -> Vec<EntryPoint> {
    let Some(code) = view.code(unit) else { return Vec::new() };
    let (mut points, mut group) = (Vec::new(), String::new());
    for listing in code.files().filter(|path| path.ends_with("-info/entry_points.txt")) {
        for line in code.text(listing).unwrap_or_default().lines().map(str::trim) {
            if let Some((name, target)) = line.split_once('=') {
                let module = target.split(':').next().unwrap_or(target).trim().to_owned();
                points.push(EntryPoint {
                    group: group.clone(),
                    name: name.trim().to_owned(),
                    module,
                    member: target
                        .split([':', '['])
                        .nth(1)
                        .filter(|_| target.contains(':'))
                        .and_then(|it| it.trim().split('.').next())
                        .map(str::to_owned),
                });
            } else if line.starts_with('[') {
                group = line.trim_matches(['[', ']']).to_owned();
            }
        }
    }
    points
}

pub fn programs(view: &ProjectView, unit: UnitId) -> Vec<FileRef> {
    let Some(code) = view.code(unit) else { return Vec::new() };
    let mains = code
        .files()
        .filter(|path| paths::file_name(path) == "__main__.py")
        .map(|path| FileRef::new(unit, path));
    let targets = declared(view, unit)
        .into_iter()
        .filter(|point| point.group.ends_with("_scripts"))
        .flat_map(|point| modules::resolve(view, &FileRef::new(unit, ""), &point.module));
    mains
        .chain(targets.filter_map(|target| {
            if let ImportTarget::File(file) = target { Some(file) } else { None }
        }))
        .collect()
}
