//! Java and Kotlin: a project's source, and the class files of its jars.
//!
//! A call is resolved through its declared type and the values that flow to it. Soundness does not
//! depend on those flows: every virtual call may also run the method of that signature in any class
//! that is constructed.

mod bytecode;
mod class_file;
mod class_path;
mod contents;
mod digest;
mod implicit_loads;
mod java;
mod knowledge;
mod kotlin;
mod stack;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use domain::PackageId;
use regex::Regex;
use source::{Tree, paths};

use super::nominal::{self, keys};
use super::syntax::listed;
use super::{Configured, Entry, ImportTarget, Language, ReadCompiled, Reference, Traits};
use crate::facts::{FileFacts, Pattern};
use crate::index::{Code, FileRef, ProjectView, UnitId};

static QUALIFIED: LazyLock<Regex> = LazyLock::new(|| crate::regex(r"(?-u)\w+(?:[./][\w$*]+)+"));

pub struct Jvm;

impl Language for Jvm {
    fn traits(&self) -> &'static Traits {
        &knowledge::TRAITS
    }

    fn is_source(&self, path: &str) -> bool {
        listed("java kt class", paths::extension(path))
    }

    fn facts(&self, path: &str, text: &str) -> FileFacts {
        if path.ends_with(".kt") { kotlin::DIALECT.facts(text) } else { java::DIALECT.facts(text) }
    }

    fn compiled(&self, path: &str) -> Option<ReadCompiled> {
        path.ends_with(".class").then_some(class_file::facts)
    }

    fn package_files(
        &self,
        tree: &Tree,
        files_at: Option<&str>,
        _: &PackageId,
    ) -> (String, BTreeSet<String>) {
        let is_run =
            |path: &str| !listed("java kt", paths::extension(path)) && !path.contains("!/");
        super::files_below(tree, files_at, is_run)
    }

    fn import_names(&self, package: &PackageId, code: Option<&Code>) -> Vec<String> {
        match code {
            Some(code) => code.parsed("<packages>", || class_path::packages_in(code)).to_vec(),
            None => knowledge::likely_packages(package.name()),
        }
    }

    /// In a class file a name may follow the `L` of a descriptor, or a length that reads as a letter.
    fn imported_names<'t>(&self, text: &'t str) -> Vec<&'t str> {
        let mut names = BTreeSet::new();
        for name in QUALIFIED.find_iter(text).map(|found| found.as_str()) {
            let ends = name.match_indices(['.', '/']).map(|(at, _)| at);
            let first = &name[..ends.clone().next().unwrap_or_default()];
            for start in [0, 1].into_iter().chain(first.match_indices('L').map(|(at, _)| at + 1)) {
                names.extend(ends.clone().map(|end| &name[start..end]));
            }
        }
        names.into_iter().collect()
    }

    fn import_name_of<'s>(&self, specifier: &'s str) -> &'s str {
        let name = specifier.trim_start_matches("?|*");
        let class =
            name.match_indices('.').find(|(at, _)| name[at + 1..].starts_with(char::is_uppercase));
        class.map_or(name, |(at, _)| &name[..at])
    }

    fn resolve(&self, view: &ProjectView, from: &FileRef, specifier: &str) -> Vec<ImportTarget> {
        class_path::resolve(view, from, specifier)
    }

    fn matching(
        &self,
        view: &ProjectView,
        _from: &FileRef,
        pattern: &Pattern,
    ) -> Vec<ImportTarget> {
        implicit_loads::matching(view, pattern)
    }

    fn reference(&self, view: &ProjectView, from: &FileRef, word: &str) -> Option<Reference> {
        implicit_loads::reference(view, from, word)
    }

    fn configured(&self, view: &ProjectView, unit: UnitId) -> Vec<Configured> {
        implicit_loads::configured(view, unit)
    }

    fn entries(&self, view: &ProjectView) -> Vec<Entry> {
        nominal::entries(view, &class_path::symbol_table(view).files)
    }

    /// Only a jar's contents can show that it registers no plug-in.
    fn is_plugin(&self, view: &ProjectView, unit: UnitId) -> bool {
        view.code(unit).is_none()
    }

    fn is_protocol(&self, member: &str) -> bool {
        knowledge::is_protocol(member)
    }

    fn is_private(&self, member: &str) -> bool {
        keys::bare(member) != member
    }

    fn is_platform(&self, name: &str) -> bool {
        knowledge::is_platform(name)
    }
}
