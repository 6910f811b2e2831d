//! Finds shipped code that imports a package which no manifest lists.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use domain::{Ecosystem, Gap, GapKind, Inventory, PackageId};
use source::{Memo, Tree};

use crate::facts::Op;
use crate::index::{Owners, is_shipped};
use crate::language::{self, Language};

/// The shipped files that may import each package, as indexes into the tree's files.
#[derive(Default)]
pub struct Importers {
    /// The files whose text seems to import each name. Names are in lower case.
    by_name: HashMap<String, Vec<usize>>,
    /// Unreadable files, which may import anything.
    unread: Vec<usize>,
}
/// Keyed by the tree's fingerprint, so that a scan reads the tree once and not for each advisory.
pub type ImporterCache = Memo<(String, Ecosystem, Owners), Arc<Importers>>;

pub fn find(
    known: &ImporterCache,
    tree: &Tree,
    inventory: &Inventory,
    package: &PackageId,
) -> Vec<Gap> {
    let Some(language) = language::of(package.ecosystem()) else { return Vec::new() };
    let owners = Owners::without_copy(inventory, package);
    let is_own = inventory
        .projects
        .iter()
        .flat_map(|project| &project.members)
        .any(|member| member.name.as_deref().is_some_and(|name| package.is_named(name)));
    let copies = || {
        inventory
            .projects
            .iter()
            .filter(|project| project.ecosystem == *package.ecosystem())
            .flat_map(|project| &project.copies)
    };
    // The name may be another package's, an alias, or the platform's.
    let is_taken = |name: &String| {
        let mut aliases = inventory.projects.iter().flat_map(|project| {
            project.direct().map(move |d| (&d.name, &project.copies[d.copy].package))
        });
        language.is_platform(name)
            || aliases.any(|(alias, other)| alias == name && other != package)
            || copies().any(|copy| {
                copy.package != *package
                    && language.import_names(&copy.package, None).contains(name)
            })
    };
    let names: Vec<String> =
        language.import_names(package, None).into_iter().filter(|name| !is_taken(name)).collect();
    if names.is_empty() || is_own {
        return Vec::new();
    }
    let key = (tree.fingerprint().to_owned(), package.ecosystem().clone(), owners.clone());
    let importers = known.get_or(key, || Arc::new(importers(language, tree, &owners)));
    let files = names.iter().filter_map(|name| importers.by_name.get(&name.to_ascii_lowercase()));
    let files: BTreeSet<usize> = files.flatten().chain(&importers.unread).copied().collect();
    let gap = |file: usize| {
        let path = &tree.files()[file].path;
        Some(match language::text_of(language, tree, path) {
            Ok(text) => Gap::new(
                GapKind::UnlistedCopy,
                format!("{path}:{}", import_line(language, path, &text, &names)?),
                format!("it imports {package}, which no manifest lists"),
                "declare it, so that its version is known",
            ),
            Err(cause) => Gap::new(
                GapKind::UnreadableFile,
                path,
                format!("it could not be read, and may import {package}: {cause}"),
                format!("check whether it imports {package}"),
            ),
        })
    };
    files.into_iter().filter_map(gap).collect()
}

fn importers(language: &dyn Language, tree: &Tree, owners: &Owners) -> Importers {
    let mut importers = Importers::default();
    for (index, file) in tree.files().iter().enumerate() {
        if !(language.is_source(&file.path) && is_shipped(owners, &file.path)) {
            continue;
        }
        let Ok(text) = language::text_of(language, tree, &file.path) else {
            importers.unread.push(index);
            continue;
        };
        for name in language.imported_names(&text) {
            importers.by_name.entry(name.to_ascii_lowercase()).or_default().push(index);
        }
    }
    importers
}

fn import_line(language: &dyn Language, path: &str, text: &str, names: &[String]) -> Option<u32> {
    if let Some(front_end) = language.front_end() {
        let is_wanted = |specifier| {
            names.iter().any(|name| name.eq_ignore_ascii_case(language.import_name_of(specifier)))
        };
        // The text seems to import the package, so a file that cannot be parsed counts as an
        // importer.
        let Ok(module) = front_end.lower(path, text) else { return Some(1) };
        return module.imports().find(|it| is_wanted(it.specifier)).map(|it| it.line);
    }
    let facts = language.facts(path, text);
    let imports = |op: &Op| matches!(op, Op::Import { specifier, .. } if names.iter().any(|name| name.eq_ignore_ascii_case(language.import_name_of(facts.name(*specifier)))));
    facts
        .functions
        .iter()
        .flat_map(|function| &function.steps)
        .find(|step| imports(&step.op))
        .map(|step| step.line)
}
