//! Python: module resolution, entry points and outlines. The `languages` crate lowers its code.

mod computed;
mod entries;
mod frameworks;
mod knowledge;
pub mod layout;
mod modules;
mod outline;

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use domain::PackageId;
use languages::python::models;
use regex::Regex;
use source::{Tree, paths};

use super::syntax::listed;
use super::{Entry, FrontEnd, ImportTarget, Language, Missing, Reference, Traits};
use crate::facts::FileFacts;
use crate::index::{Code, FileRef, ProjectView, UnitId};
use crate::program::{EntryAction, SolverEntry};

/// Prefixed to a module's name, this names the model that runs after the module is imported.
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

    fn name(&self, view: &ProjectView, target: &ImportTarget) -> String {
        match target {
            ImportTarget::File(file) => computed::name(view, file),
            ImportTarget::Namespace(name) => name.trim_start_matches('/').replace('/', "."),
            ImportTarget::Opaque { name, .. } | ImportTarget::Model(name) => name.clone(),
            _ => String::new(),
        }
    }

    fn parent(&self, view: &ProjectView, target: &ImportTarget) -> Option<ImportTarget> {
        computed::parent(view, target)
    }

    fn companions(&self, view: &ProjectView, target: &ImportTarget) -> Vec<ImportTarget> {
        let name = self.name(view, target);
        let has_model =
            matches!(target, ImportTarget::File(_)) && models::after_module(&name).is_some();
        Vec::from_iter(has_model.then(|| ImportTarget::Model(format!("{AFTER}{name}"))))
    }

    fn matching(&self, view: &ProjectView, from: &FileRef, pattern: &str) -> Vec<ImportTarget> {
        computed::matching(view, from, pattern)
    }

    fn named_by(&self, view: &ProjectView, from: &FileRef, string: &str) -> Vec<ImportTarget> {
        computed::named_by(view, from, string)
    }

    fn definers(&self, view: &ProjectView, package: &FileRef, name: &str) -> Vec<ImportTarget> {
        computed::definers(view, package, name)
    }

    fn framework_starts(&self, view: &ProjectView) -> Vec<SolverEntry> {
        frameworks::starts(view)
    }

    fn plugins(&self, view: &ProjectView, unit: UnitId) -> Vec<EntryAction> {
        frameworks::plugins(view, unit)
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

    fn resolve(&self, view: &ProjectView, from: &FileRef, specifier: &str) -> Vec<ImportTarget> {
        modules::resolve(view, from, specifier)
    }

    fn missing(
        &self,
        view: &ProjectView,
        from: &FileRef,
        specifier: &str,
        members: &[&str],
    ) -> Option<Missing> {
        modules::missing(view, from, specifier, members)
    }

    fn damaged_manifest(&self, code: &Code) -> Option<(String, String)> {
        let mut listings = code.files().filter(|path| path.ends_with("-info/entry_points.txt"));
        listings.find_map(|path| Some((path.to_owned(), code.text(path).err()?.to_string())))
    }

    fn reference(&self, view: &ProjectView, from: &FileRef, word: &str) -> Option<Reference> {
        modules::reference(view, from, word)
    }

    fn entries(&self, view: &ProjectView) -> Vec<Entry> {
        entries::of_project(view)
    }

    fn programs(&self, view: &ProjectView, unit: UnitId) -> Vec<FileRef> {
        entries::programs(view, unit)
    }

    fn commands(&self, view: &ProjectView, unit: UnitId) -> Vec<String> {
        entries::declared(view, unit)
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

    fn public_files(&self, view: &ProjectView, unit: UnitId) -> Vec<FileRef> {
        let code = view.code(unit);
        code.iter()
            .flat_map(|code| code.shipped_sources())
            .filter(|path| {
                !path.trim_end_matches("/__init__.py").contains('/') && *path != "setup.py"
            })
            .map(|path| FileRef::new(unit, path))
            .collect()
    }
}
