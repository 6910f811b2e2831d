//! What servers and frameworks start in a project, and what they load from its packages.

use domain::code::EntryKind;
use source::paths;

use super::{entries, knowledge, modules};
use crate::index::{FileRef, PROJECT, UnitId, World};
use crate::language::Place;
use crate::language::syntax::listed;
use crate::program::{Start, Use};

/// As a specifier in a model.
pub const DJANGO_SETTINGS: &str = "<django-settings>";

/// The modules that are named beside the variable which Django reads.
pub fn django_settings(world: &World) -> Vec<Place> {
    let mut places = Vec::new();
    for file in world.shipped_files().iter().map(|path| FileRef::new(PROJECT, path)) {
        let module =
            world.lowered(&file).filter(|it| it.strings().any(|it| it == "DJANGO_SETTINGS_MODULE"));
        let named = module.iter().flat_map(|it| it.strings()).filter(|it| it.contains("settings"));
        places.extend(named.filter_map(|it| modules::in_project(world, &file, it)));
    }
    places
}

pub fn starts(world: &World) -> Vec<Start> {
    let mut starts = Vec::new();
    for path in world.shipped_files() {
        let file = FileRef::new(PROJECT, path);
        let Some(module) = world.lowered(&file) else { continue };
        for name in entries::served(&module) {
            let what = Use::CallMember(Place::File(file.clone()), name.to_owned());
            starts.push(Start { what, kind: EntryKind::Handler, at: None });
        }
        if ["settings", "config"].iter().any(|name| path.contains(name)) {
            for (line, string) in module.top_level_strings() {
                let at = Some((path.clone(), line));
                let uses = named_in_settings(world, &file, string).into_iter();
                starts.extend(uses.map(|what| Start {
                    what,
                    kind: EntryKind::Configured,
                    at: at.clone(),
                }));
            }
        }
    }
    starts
}

/// A framework loads what its settings name, and what it finds beside that by convention.
fn named_in_settings(world: &World, settings: &FileRef, string: &str) -> Vec<Use> {
    let Some(reference) = modules::reference(world, settings, string) else { return Vec::new() };
    let named = match reference.member {
        Some(member) => Use::CallMember(reference.module, member),
        None => Use::Load(reference.module),
    };
    let beside = |place: Place| match &place {
        Place::File(file)
            if paths::parent(&file.path)
                .split('/')
                .any(|it| listed(knowledge::LISTED_FOLDERS, it)) =>
        {
            Use::Open(place)
        }
        _ => Use::Load(place),
    };
    [named].into_iter().chain(reference.companions.into_iter().map(beside)).collect()
}

/// What installing a package is enough to have loaded.
pub fn plugins(world: &World, unit: UnitId) -> Vec<Use> {
    let Some(code) = world.code(unit) else { return Vec::new() };
    let mut uses = Vec::new();
    let is_loaded = |group: &str| {
        let tool = group.split('.').next().unwrap_or(group);
        let is_project =
            || world.project().members.iter().any(|it| it.name.as_deref() == Some(tool));
        !listed(knowledge::TOOL_GROUPS, tool) || is_project()
    };
    for point in entries::declared(world, unit).into_iter().filter(|it| is_loaded(&it.group)) {
        uses.extend(
            modules::resolve(world, &FileRef::new(unit, ""), &point.module).into_iter().map(
                |module| match &point.member {
                    Some(member) => Use::OpenMember(module, member.clone()),
                    None => Use::Open(module),
                },
            ),
        );
    }
    if code.has("sitecustomize.py") {
        uses.push(Use::Open(Place::File(FileRef::new(unit, "sitecustomize.py"))));
    }
    for path in code.files().filter(|path| path.ends_with(".pth") && !path.ends_with("-nspkg.pth"))
    {
        let text = code.text(path).unwrap_or_default();
        for word in text
            .split(|it: char| !it.is_alphanumeric() && !"_.".contains(it))
            .filter(|it| !it.is_empty())
        {
            let named = word.match_indices('.').map(|(end, _)| &word[..end]).chain([word]);
            uses.extend(named.flat_map(|name| modules::in_packages(world, name)).map(Use::Open));
        }
    }
    uses
}
