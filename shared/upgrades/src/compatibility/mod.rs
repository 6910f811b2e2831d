//! Finds the lines that use something which a new release removes or changes.
//!
//! This compares names and signatures. It does not see a change of behaviour.

mod declarations;
mod go;
mod java;
mod javascript;
pub(crate) mod python;
mod rust;
mod tokens;

use domain::Ecosystem;
use domain::code::UsedFunction;
use domain::inventory::Project;
use domain::upgrade::{BrokenUse, NoUpgrade, VersionChange};
use packages::layout::is_installed_path;
use rayon::prelude::*;
use source::{Tree, paths};

use crate::Catalog;

/// A larger file is generated, and is not compared.
const MAX_FILE_BYTES: u64 = 2 << 20;
const REMOVED: &str = "is removed";

/// One upgrade, with the code that it may break.
struct Comparison<'a> {
    catalog: &'a Catalog,
    tree: &'a Tree,
    project: &'a Project,
    change: &'a VersionChange,
    from: &'a str,
    /// The functions of the installed release that the call graph shows the project calling.
    called: &'a [UsedFunction],
}

/// For each change, the lines that it breaks, or why the two releases could not be compared.
pub fn broken_uses(
    catalog: &Catalog,
    tree: &Tree,
    project: &Project,
    changes: &[VersionChange],
    called: impl Fn(&VersionChange) -> Vec<UsedFunction>,
) -> Vec<Result<Vec<BrokenUse>, NoUpgrade>> {
    let go_files = (project.ecosystem == Ecosystem::Go)
        .then(|| source::parallel(|| go::built_files(catalog, tree, project, changes)));
    let compare = |change: &VersionChange| {
        let Some(from) = &change.from else { return Ok(Vec::new()) };
        // The other languages declare their types, so the comparison needs no call graph.
        let is_dynamic = matches!(project.ecosystem, Ecosystem::PyPI | Ecosystem::Npm);
        let called = &if is_dynamic && change.is_direct { called(change) } else { Vec::new() };
        let comparison = &Comparison { catalog, tree, project, change, from, called };
        let mut broken = source::parallel(|| match project.ecosystem {
            Ecosystem::PyPI => python::broken_uses(comparison),
            Ecosystem::Npm => javascript::broken_uses(comparison),
            Ecosystem::CratesIo => rust::broken_uses(comparison),
            Ecosystem::Go => go::broken_uses(comparison, go_files.as_deref().unwrap_or_default()),
            _ => java::broken_uses(comparison),
        })?;
        broken.sort();
        broken.dedup();
        Ok(broken)
    };
    changes.iter().map(compare).collect()
}

impl Comparison<'_> {
    /// The files of the installed release and of the new one.
    fn releases(&self) -> Result<(Tree, Tree), NoUpgrade> {
        let files = |version| self.catalog.files(&self.change.package, version);
        Ok((files(self.from)?, files(&self.change.to)?))
    }

    /// The project's files with one of these extensions. Tests count, because they must build too.
    fn own_files(&self, extensions: &[&str]) -> Vec<(String, String)> {
        read_all(self.tree, &self.project.dir, |path| {
            extensions.contains(&paths::extension(path)) && !is_installed_path(path)
        })
    }

    /// The calls in the call graph of the functions whose own name `is_removed`.
    fn removed_calls(&self, is_removed: impl Fn(&str) -> bool) -> Vec<BrokenUse> {
        let mut broken = Vec::new();
        for UsedFunction { function, sites, .. } in self.called {
            let name = function.rsplit('.').next().unwrap_or_default();
            // A function may be known to its callers by another name.
            let naming = sites.iter().filter(|site| site.code.contains(name));
            if naming.clone().next().is_some() && is_removed(name) {
                broken.extend(naming.map(|site| own_use(&site.file, site.line, function, REMOVED)));
            }
        }
        broken
    }
}

fn own_use(file: &str, line: u32, name: &str, problem: &str) -> BrokenUse {
    let [file, name, problem] = [file, name, problem].map(str::to_owned);
    BrokenUse { package: None, file, line, name, problem }
}

/// The path and text of each wanted file below a folder.
fn read_all(tree: &Tree, dir: &str, wanted: impl Fn(&str) -> bool + Sync) -> Vec<(String, String)> {
    let files = tree.files_in(dir).par_iter();
    let files = files.filter(|file| file.size <= MAX_FILE_BYTES && wanted(&file.path));
    files.filter_map(|file| Some((file.path.clone(), tree.read_text(&file.path).ok()?))).collect()
}
