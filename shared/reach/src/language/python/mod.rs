//! Python.

mod computed;
mod entries;
mod frameworks;
mod knowledge;
mod layout;
mod modules;
mod outline;

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use domain::PackageId;
use languages::python::models;
use regex::Regex;
use source::{Tree, paths};

use super::syntax::listed;
use super::{Entry, FrontEnd, Language, Missing, Place, Reference, Traits};
use crate::facts::FileFacts;
use crate::index::{Code, FileRef, UnitId, World};
use crate::program::{Start, Use};

/// Before the name of a module, it names the model of what follows its import.
const AFTER: &str = "after ";

static IMPORTED: LazyLock<Regex> =
    LazyLock::new(|| crate::regex(r#"(?-u)\b(?:import|from)[ \t]+([\w., \t]+)|["'](\w+)["'.:]"#));

pub struct Python;

impl FrontEnd for Python {
    fn object_model(&self) -> ir::ObjectModel {
        ir::ObjectModel::Classes
    }

    fn protocol_members(&self) -> Vec<&'static str> {
        models::protocol_members()
    }

    fn lower(&self, _path: &str, text: &str) -> Result<ir::Module, String> {
        languages::python::lower(text)
    }

    fn model(&self, name: &str) -> Option<Arc<ir::Module>> {
        name.strip_prefix(AFTER).map_or_else(|| models::of_module(name), models::after_module)
    }

    fn name(&self, world: &World, place: &Place) -> String {
        match place {
            Place::File(file) => computed::name(world, file),
            Place::Namespace(name) => name.trim_start_matches('/').replace('/', "."),
            Place::Opaque { name, .. } | Place::Model(name) => name.clone(),
            _ => String::new(),
        }
    }

    fn parent(&self, world: &World, place: &Place) -> Option<Place> {
        computed::parent(world, place)
    }

    fn companions(&self, world: &World, place: &Place) -> Vec<Place> {
        let name = self.name(world, place);
        let has_model = matches!(place, Place::File(_)) && models::after_module(&name).is_some();
        Vec::from_iter(has_model.then(|| Place::Model(format!("{AFTER}{name}"))))
    }

    fn matching(&self, world: &World, from: &FileRef, pattern: &str) -> Vec<Place> {
        computed::matching(world, from, pattern)
    }

    fn named_by(&self, world: &World, from: &FileRef, string: &str) -> Vec<Place> {
        computed::named_by(world, from, string)
    }

    fn definers(&self, world: &World, package: &FileRef, name: &str) -> Vec<Place> {
        computed::definers(world, package, name)
    }

    fn framework_starts(&self, world: &World) -> Vec<Start> {
        frameworks::starts(world)
    }

    fn plugins(&self, world: &World, unit: UnitId) -> Vec<Use> {
        frameworks::plugins(world, unit)
    }
}

impl Language for Python {
    fn front_end(&self) -> Option<&'static dyn FrontEnd> {
        Some(&Python)
    }

    fn traits(&self) -> &'static Traits {
        &knowledge::TRAITS
    }

    fn is_source(&self, path: &str) -> bool {
        listed("py pyw wsgi", &paths::extension(path).to_ascii_lowercase())
    }

    fn facts(&self, _path: &str, text: &str) -> FileFacts {
        outline::of(text)
    }

    fn package_files(
        &self,
        tree: &Tree,
        files_at: Option<&str>,
        package: &PackageId,
    ) -> (String, BTreeSet<String>) {
        layout::package_files(tree, files_at, package)
    }

    fn import_names(&self, package: &PackageId, code: Option<&Code>) -> Vec<String> {
        layout::import_names(package, code)
    }

    fn imported_names<'t>(&self, text: &'t str) -> Vec<&'t str> {
        let lists =
            IMPORTED.captures_iter(text).filter_map(|found| found.get(1).or_else(|| found.get(2)));
        let names = lists
            .flat_map(|list| list.as_str().split(','))
            .filter_map(|item| item.split_whitespace().next());
        names.map(|name| self.import_name_of(name)).collect()
    }

    fn import_name_of<'s>(&self, specifier: &'s str) -> &'s str {
        specifier.split('.').next().unwrap_or(specifier)
    }

    fn resolve(&self, world: &World, from: &FileRef, specifier: &str) -> Vec<Place> {
        modules::resolve(world, from, specifier)
    }

    fn missing(
        &self,
        world: &World,
        from: &FileRef,
        specifier: &str,
        members: &[&str],
    ) -> Option<Missing> {
        modules::missing(world, from, specifier, members)
    }

    fn damaged_manifest(&self, code: &Code) -> Option<(String, String)> {
        let mut listings = code.files().filter(|path| path.ends_with("-info/entry_points.txt"));
        listings.find_map(|path| Some((path.to_owned(), code.text(path).err()?.to_string())))
    }

    fn reference(&self, world: &World, from: &FileRef, word: &str) -> Option<Reference> {
        modules::reference(world, from, word)
    }

    fn entries(&self, world: &World) -> Vec<Entry> {
        entries::of_project(world)
    }

    fn programs(&self, world: &World, unit: UnitId) -> Vec<FileRef> {
        entries::programs(world, unit)
    }

    fn commands(&self, world: &World, unit: UnitId) -> Vec<String> {
        entries::declared(world, unit)
            .into_iter()
            .filter(|point| point.group == "console_scripts")
            .map(|point| point.name)
            .collect()
    }

    fn is_private(&self, member: &str) -> bool {
        member.starts_with('_') && !member.ends_with("__")
    }

    fn is_platform(&self, name: &str) -> bool {
        models::is_standard_library(name)
    }

    fn public_files(&self, world: &World, unit: UnitId) -> Vec<FileRef> {
        let code = world.code(unit);
        code.iter()
            .flat_map(|code| code.shipped_sources())
            .filter(|path| {
                !path.trim_end_matches("/__init__.py").contains('/') && *path != "setup.py"
            })
            .map(|path| FileRef::new(unit, path))
            .collect()
    }
}
