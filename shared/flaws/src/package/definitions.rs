//! A package's named functions, classes and constants.

use std::collections::{HashMap, HashSet};
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use domain::code::TargetSource;
use rayon::prelude::*;

use super::{Entry, Kind, Language, Outline, Release};
use crate::{Place, Scope};

/// A reference to one entry of a file's outline.
#[derive(Clone)]
pub struct Definition {
    pub file: Arc<str>,
    pub outline: Arc<Outline>,
    index: u32,
}

impl PartialEq for Definition {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index && self.file == other.file
    }
}

impl Eq for Definition {}

impl Hash for Definition {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.file, self.index).hash(state);
    }
}

impl Definition {
    pub fn all(file: Arc<str>, outline: &Arc<Outline>) -> Vec<Self> {
        let definition = |index| Self { file: file.clone(), outline: outline.clone(), index };
        (0..outline.entries.len() as u32).map(definition).collect()
    }

    pub fn all_in_file(&self) -> Vec<Self> {
        Self::all(self.file.clone(), &self.outline)
    }

    pub fn module(&self) -> Self {
        Self { index: 0, ..self.clone() }
    }

    pub fn entry(&self) -> &Entry {
        &self.outline.entries[self.index as usize]
    }

    /// The name qualified within the file.
    pub fn name(&self) -> &str {
        &self.entry().name
    }

    pub fn short_name(&self) -> &str {
        self.name().rsplit('.').next().unwrap_or_default()
    }

    /// The short name of the enclosing class or function.
    pub fn container(&self) -> Option<&str> {
        self.name().rsplit('.').nth(1)
    }

    pub fn line(&self) -> u32 {
        self.entry().line
    }

    pub fn mentions(&self) -> impl Iterator<Item = &str> {
        self.entry().mentions.iter().map(|name| self.outline.name(*name))
    }

    pub fn has_mention(&self, name: &str) -> bool {
        self.mentions().any(|mention| mention == name)
    }

    /// The percentage of their identifiers that both definitions have.
    pub fn similarity(&self, other: &Self) -> usize {
        let own: HashSet<&str> = self.mentions().collect();
        let shared = other.mentions().filter(|name| own.contains(name)).count();
        let all = own.len() + other.entry().mentions.len() - shared;
        (shared * 100).checked_div(all).unwrap_or(100)
    }

    pub fn is_module(&self) -> bool {
        self.entry().kind == Kind::Module
    }

    pub fn is_class(&self) -> bool {
        self.entry().kind == Kind::Class
    }

    pub fn is_function(&self) -> bool {
        self.entry().kind == Kind::Function
    }

    pub fn is_value(&self) -> bool {
        self.entry().kind == Kind::Value
    }

    pub fn has_functions(&self) -> bool {
        !self.entry().functions.is_empty()
    }

    pub fn has_code(&self) -> bool {
        self.is_class() || self.has_functions()
    }

    pub fn is_inside(&self, outer: &Self) -> bool {
        self.file == outer.file
            && self.name().strip_prefix(outer.name()).is_some_and(|rest| rest.starts_with('.'))
    }

    /// The nested named definitions, such as a class's methods.
    pub fn inner(&self) -> Vec<Self> {
        self.all_in_file().into_iter().filter(|other| other.is_inside(self)).collect()
    }

    pub fn place(&self, source: &TargetSource) -> Place {
        let scope = Scope::Functions(self.entry().functions.clone());
        Place {
            file: Some(self.file.to_string()),
            line: Some(self.line()),
            ..Place::new(self.name().to_owned(), scope, source)
        }
    }

    /// The number of definitions in the file, which is the cost of one pass over them.
    pub fn file_size(&self) -> usize {
        self.outline.entries.len()
    }
}

/// Every definition of a package, by the last part of its name.
pub struct Catalog {
    by_name: HashMap<String, Vec<Definition>>,
    by_mention: OnceLock<HashMap<String, Vec<Definition>>>,
}

impl Catalog {
    pub fn of(language: &dyn Language, release: &dyn Release) -> Self {
        let mut sources = release.files();
        sources.retain(|path| language.is_source(path));
        sources.sort_unstable();
        // A file that cannot be read is a gap if it is loaded, and otherwise cannot run.
        let read = |path: &&str| {
            let outline = release.outline(path).ok();
            outline.map(|it| Definition::all((*path).into(), &it)).unwrap_or_default()
        };
        let all: Vec<Definition> = sources.par_iter().flat_map_iter(read).collect();
        let mut by_name: HashMap<String, Vec<Definition>> = HashMap::new();
        for definition in all.into_iter().filter(|definition| !definition.outline.is_minified) {
            by_name.entry(definition.short_name().to_owned()).or_default().push(definition);
        }
        Self { by_name, by_mention: OnceLock::new() }
    }

    pub(crate) fn named(&self, short_name: &str) -> &[Definition] {
        self.by_name.get(short_name).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn modules(&self) -> &[Definition] {
        self.named("<module>")
    }

    /// The definitions in a file. Empty for a minified file.
    pub(crate) fn in_file(&self, path: &str) -> Vec<Definition> {
        // The files were read in the order of their paths.
        let found = self.modules().binary_search_by(|module| (*module.file).cmp(path));
        found.map(|at| self.modules()[at].all_in_file()).unwrap_or_default()
    }

    /// The definitions that mention the name, in the order of files and lines.
    pub(crate) fn mentioning(&self, name: &str) -> &[Definition] {
        let index = self.by_mention.get_or_init(|| {
            let mut all: Vec<&Definition> = self.by_name.values().flatten().collect();
            all.sort_by_key(|definition| (&definition.file, definition.line(), definition.name()));
            let mut index: HashMap<String, Vec<Definition>> = HashMap::new();
            for definition in all {
                for name in definition.mentions() {
                    index.entry(name.to_owned()).or_default().push(definition.clone());
                }
            }
            index
        });
        index.get(name).map_or(&[], Vec::as_slice)
    }
}
