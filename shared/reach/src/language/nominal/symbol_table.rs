//! The symbol table: which project files define a name, and which package a name seems to belong
//! to.

use std::collections::{HashMap, HashSet};

use domain::Scope;
use domain::code::EntryKind;

use crate::index::{FileRef, PROJECT, ProjectView};
use crate::language::{Entry, Exports};

/// A file, and the name that it gives to a definition.
pub type Export = (FileRef, String);

pub struct SymbolTable {
    pub files: Vec<String>,
    definers: HashMap<String, Vec<FileRef>>,
    /// The copies that are thought to own each namespace. `*` stands for any first part.
    namespaces: HashMap<String, Vec<usize>>,
}

impl SymbolTable {
    pub fn new(
        view: &ProjectView,
        files: Vec<String>,
        namespaces_of: impl Fn(usize) -> Vec<String>,
    ) -> Self {
        let mut definers: HashMap<String, Vec<FileRef>> = HashMap::new();
        for file in files.iter().map(|path| FileRef::new(PROJECT, path)) {
            let Some(facts) = view.facts(&file) else { continue };
            for (name, _) in &facts.exports {
                let files = definers.entry(facts.name(*name).to_owned()).or_default();
                files.extend((files.last() != Some(&file)).then(|| file.clone()));
            }
        }
        let mut namespaces: HashMap<String, Vec<usize>> = HashMap::new();
        for copy in 0..view.project().copies.len() {
            let owned: HashSet<String> =
                namespaces_of(copy).iter().map(|name| plain(name)).collect();
            owned.into_iter().for_each(|name| namespaces.entry(name).or_default().push(copy));
        }
        Self { files, definers, namespaces }
    }

    /// The definitions of a name. A file's own function or variable hides those of other files; a
    /// class does not, since it may have several parts.
    pub fn defining(&self, name: &str, from: &FileRef) -> Vec<Export> {
        let files = self.definers.get(name).map_or(&[][..], Vec::as_slice);
        let is_hidden =
            files.contains(from) && !super::names::last(name).starts_with(char::is_uppercase);
        files
            .iter()
            .filter(|file| !is_hidden || *file == from)
            .map(|file| (file.clone(), name.to_owned()))
            .collect()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.definers.keys().map(String::as_str)
    }

    /// The copies that own the longest namespace around a name. If any ship, only those are
    /// returned.
    pub fn owners(&self, view: &ProjectView, name: &str) -> Vec<usize> {
        let name = plain(name);
        let nested = name.split_once('.').map(|(_, rest)| format!("*.{rest}"));
        let starts = [&name].into_iter().chain(&nested).flat_map(|name| {
            std::iter::successors(Some(name.as_str()), |name| Some(name.rsplit_once('.')?.0))
        });
        let mut copies = starts
            .into_iter()
            .find_map(|start| self.namespaces.get(start))
            .cloned()
            .unwrap_or_default();
        let ships = |copy: &usize| view.project().copies[*copy].scope == Scope::Production;
        if copies.iter().any(ships) {
            copies.retain(ships);
        }
        copies
    }
}

/// Normalises a name, so that `ActiveRecord` matches `active_record`.
fn plain(name: &str) -> String {
    name.chars()
        .filter(|letter| !matches!(letter, '_' | '-'))
        .flat_map(char::to_lowercase)
        .collect()
}

/// A module with a `main` is a program. Any other is a library, whose public members are called.
pub fn entries(view: &ProjectView, files: &[String]) -> Vec<Entry> {
    let is_main = |path: &String| {
        view.facts(&FileRef::new(PROJECT, path)).is_some_and(|facts| facts.main.is_some())
    };
    let module = |path: &String| view.member_of(path).map(|member| &member.dir);
    let programs: HashSet<_> = files.iter().filter(|path| is_main(path)).map(module).collect();
    let entry = |path: &String| Entry {
        path: path.clone(),
        kind: if is_main(path) { EntryKind::Program } else { EntryKind::ModuleCode },
        exports: Exports::called_if(!programs.contains(&module(path)) && !path.ends_with(".class")),
    };
    files.iter().map(entry).collect()
}
