//! Finds what Python servers and frameworks start in a project, and what they load from its
//! packages.

use domain::code::EntryKind;
use source::paths;

use super::{entries, knowledge, modules};
use crate::index::{FileRef, PROJECT, ProjectView, UnitId};
use crate::language::ImportTarget;
use crate::language::syntax::listed;
use crate::program::{EntryAction, SolverEntry};

/// The specifier by which a model imports the project's Django settings.
pub const DJANGO_SETTINGS: &str = "<django-settings>";

/// The settings modules that are named in files which mention `DJANGO_SETTINGS_MODULE`.
pub fn django_settings(view: &ProjectView) -> Vec<ImportTarget> {
    let mut targets = Vec::new();
    for file in view.shipped_files().iter().map(|path| FileRef::new(PROJECT, path)) {
        let module =
            view.lowered(&file).filter(|it| it.strings().any(|it| it == "DJANGO_SETTINGS_MODULE"));
        let named = module.iter().flat_map(|it| it.strings()).filter(|it| it.contains("settings"));
        targets.extend(named.filter_map(|it| modules::in_project(view, &file, it)));
    }
    targets
}

pub fn starts(view: &ProjectView) -> Vec<SolverEntry> {
    let mut starts = Vec::new();
    for path in view.shipped_files() {
        let file = FileRef::new(PROJECT, path);
        let Some(module) = view.lowered(&file) else { continue };
        for name in entries::served(&module) {
            let action = EntryAction::CallMember(ImportTarget::File(file.clone()), name.to_owned());
            starts.push(SolverEntry { action, kind: EntryKind::Handler, at: None });
        }
        if ["settings", "config"].iter().any(|name| path.contains(name)) {
            for (line, string) in module.top_level_strings() {
                let at = Some((path.clone(), line));
                let uses = named_in_settings(view, &file, string).into_iter();
                starts.extend(uses.map(|action| SolverEntry {
                    action,
                    kind: EntryKind::Configured,
                    at: at.clone(),
                }));
            }
        }
    }
    starts
}

/// A framework loads what its settings name, and what it finds beside that by convention.
fn named_in_settings(view: &ProjectView, settings: &FileRef, string: &str) -> Vec<EntryAction> {
    let Some(reference) = modules::reference(view, settings, string) else { return Vec::new() };
    let named = match reference.member {
        Some(member) => EntryAction::CallMember(reference.module, member),
        None => EntryAction::Load(reference.module),
    };
    let beside = |target: ImportTarget| match &target {
        ImportTarget::File(file)
            if paths::parent(&file.path)
                .split('/')
                .any(|it| listed(knowledge::LISTED_FOLDERS, it)) =>
        {
            EntryAction::Open(target)
        }
        _ => EntryAction::Load(target),
    };
    [named].into_iter().chain(reference.companions.into_iter().map(beside)).collect()
}

/// What is loaded merely because the package is installed.
pub fn plugins(view: &ProjectView, unit: UnitId) -> Vec<EntryAction> {
    let Some(code) = view.code(unit) else { return Vec::new() };
    let mut uses = Vec::new();
    let is_loaded = |group: &str| {
        let tool = group.split('.').next().unwrap_or(group);
        let is_project =
            || view.project().members.iter().any(|it| it.name.as_deref() == Some(tool));
        !listed(knowledge::TOOL_GROUPS, tool) || is_project()
    };
    for point in entries::declared(view, unit).into_iter().filter(|it| is_loaded(&it.group)) {
        uses.extend(
            modules::resolve(view, &FileRef::new(unit, ""), &point.module).into_iter().map(
                |module| match &point.member {
                    Some(member) => EntryAction::OpenMember(module, member.clone()),
                    None => EntryAction::Open(module),
                },
            ),
        );
    }
    if code.has("sitecustomize.py") {
        uses.push(EntryAction::Open(ImportTarget::File(FileRef::new(unit, "sitecustomize.py"))));
    }
    for path in code.files().filter(|path| path.ends_with(".pth") && !path.ends_with("-nspkg.pth"))
    {
        let text = code.text(path).unwrap_or_default();
        for word in text
            .split(|it: char| !it.is_alphanumeric() && !"_.".contains(it))
            .filter(|it| !it.is_empty())
        {
            let named = word.match_indices('.').map(|(end, _)| &word[..end]).chain([word]);
            uses.extend(
                named.flat_map(|name| modules::in_packages(view, name)).map(EntryAction::Open),
            );
        }
    }
    uses
}
