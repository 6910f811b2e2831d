//! JavaScript and TypeScript, as CommonJS or ES modules, and the script blocks of components.

mod aliases;
mod computed;
mod entries;
mod knowledge;
mod manifest;
mod modules;
mod outline;

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use domain::PackageId;
use languages::javascript::models;
use regex::Regex;
use source::{Tree, paths};

use super::syntax::listed;
use super::{Entry, FrontEnd, ImportTarget, Language, Missing, Reference, Traits};
use crate::facts::FileFacts;
use crate::index::{Code, FileRef, ProjectView, UnitId};

static QUOTED: LazyLock<Regex> = LazyLock::new(|| crate::regex(r#"(?-u)["'`][@\w][\w./-]*["'`]"#));

pub struct JavaScript;

impl FrontEnd for JavaScript {
    fn object_model(&self) -> ir::ObjectModel {
        ir::ObjectModel::Prototypes
    }

    fn protocol_members(&self) -> Vec<&'static str> {
        models::protocol_members()
    }

    fn lower(&self, path: &str, text: &str) -> Result<ir::Module, String> {
        languages::javascript::lower(&paths::extension(path).to_ascii_lowercase(), text)
    }

    fn model(&self, name: &str) -> Option<Arc<ir::Module>> {
        match name {
            "builtins" => Some(models::BUILTINS.clone()),
            _ => models::of_module(name).map(|(_, model)| model),
        }
    }

    fn name(&self, _: &ProjectView, target: &ImportTarget) -> String {
        match target {
            ImportTarget::File(file) => computed::absolute_path(file),
            ImportTarget::Opaque { name, .. } | ImportTarget::Model(name) => name.clone(),
            _ => String::new(),
        }
    }

    fn matching(&self, view: &ProjectView, from: &FileRef, pattern: &str) -> Vec<ImportTarget> {
        computed::matching(view, from, pattern)
    }

    fn named_by(&self, view: &ProjectView, from: &FileRef, string: &str) -> Vec<ImportTarget> {
        computed::named_by(view, from, string)
    }
}

impl Language for JavaScript {
    fn front_end(&self) -> Option<&'static dyn FrontEnd> {
        Some(&JavaScript)
    }

    fn traits(&self) -> &'static Traits {
        &knowledge::TRAITS
    }

    fn is_source(&self, path: &str) -> bool {
        let is_declaration =
            [".d.ts", ".d.mts", ".d.cts"].iter().any(|suffix| path.ends_with(suffix));
        listed(knowledge::EXTENSIONS, &paths::extension(path).to_ascii_lowercase())
            && !is_declaration
    }

    fn facts(&self, path: &str, text: &str) -> FileFacts {
        outline::of(&paths::extension(path).to_ascii_lowercase(), text)
    }

    fn package_files(
        &self,
        tree: &Tree,
        files_at: Option<&str>,
        _: &PackageId,
    ) -> (String, BTreeSet<String>) {
        super::files_below(tree, files_at, |path| !path.starts_with("node_modules/"))
    }

    fn import_names(&self, package: &PackageId, _: Option<&Code>) -> Vec<String> {
        vec![package.name().to_owned()]
    }

    fn imported_names<'t>(&self, text: &'t str) -> Vec<&'t str> {
        let specifiers =
            QUOTED.find_iter(text).map(|found| found.as_str().trim_matches(['"', '\'', '`']));
        specifiers.map(|specifier| self.import_name_of(specifier)).collect()
    }

    fn import_name_of<'s>(&self, specifier: &'s str) -> &'s str {
        modules::split_package(specifier).0
    }

    fn resolve(&self, view: &ProjectView, from: &FileRef, specifier: &str) -> Vec<ImportTarget> {
        modules::resolve(view, from, specifier)
    }

    fn missing(
        &self,
        view: &ProjectView,
        from: &FileRef,
        specifier: &str,
        _: &[&str],
    ) -> Option<Missing> {
        modules::missing(view, from, specifier)
    }

    fn damaged_manifest(&self, code: &Code) -> Option<(String, String)> {
        super::manifest_fault(code, "package.json", |text| {
            serde_json::from_str::<manifest::Manifest>(text).is_ok()
        })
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
        view.code(unit)
            .map(|code| manifest::Manifest::read(&code, "").command_names())
            .unwrap_or_default()
    }

    fn is_private(&self, member: &str) -> bool {
        member.starts_with('#')
    }

    fn is_platform(&self, name: &str) -> bool {
        models::is_node_module(name)
    }

    fn public_files(&self, view: &ProjectView, unit: UnitId) -> Vec<FileRef> {
        entries::public_files(view, unit)
    }
}
