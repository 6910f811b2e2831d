//! Finds the counterparts of a later version's definition in the installed release.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::sync::Arc;

use domain::Ecosystem;
use indexmap::IndexSet;
use source::paths;
use source::published::VersionRequest;

use super::files::Files;
use crate::advisory::names::MAX_SAME_NAMED;
use crate::fix::changes::Change;
use crate::package::{Catalog, Definition};
use crate::{Entry, Release, Subject};

/// Percentages of shared identifiers. Below `RELATED`, a definition of the same name has been
/// rewritten.
const RELATED: usize = 35;
const ALIKE: usize = 60;
/// With fewer identifiers, two definitions are alike by chance.
const MIN_MENTIONS: usize = 8;
const MAX_CALLERS: usize = 200;

/// Looks up definitions of other versions in the installed release.
pub struct Locator<'l> {
    subject: &'l Subject<'l>,
    pub catalog: &'l Catalog,
    pub files: Files<'l>,
    fixed: Option<&'l dyn Release>,
    /// The whole published release, of which a vendor folder has only some folders.
    published: OnceCell<Option<Arc<dyn Release>>>,
}

#[derive(Default)]
pub struct Counterparts {
    /// Definitions that have the changed code.
    pub same: Vec<Definition>,
    /// Definitions that may do the same work.
    pub similar: Vec<Definition>,
    /// Whole files that count because no definition could be identified. `folders` is the same for
    /// Go.
    pub files: Vec<String>,
    pub folders: Vec<String>,
    /// Whether the code is in a part of the package that the project does not have.
    pub is_not_built_in: bool,
}

impl Counterparts {
    pub fn is_empty(&self) -> bool {
        self.same.is_empty()
            && self.similar.is_empty()
            && self.files.is_empty()
            && self.folders.is_empty()
            && !self.is_not_built_in
    }
}

impl<'l> Locator<'l> {
    pub fn new(subject: &'l Subject, catalog: &'l Catalog, fixed: Option<&'l dyn Release>) -> Self {
        let files = Files::of(subject.language, subject.installed);
        Self { subject, catalog, files, fixed, published: OnceCell::new() }
    }

    /// Whether a folder is the unit of import, as in Go, so that a definition's file does not
    /// matter.
    fn has_folder_packages(&self) -> bool {
        *self.subject.copy.package.ecosystem() == Ecosystem::Go
    }

    /// The installed definitions with the same name, in the corresponding file.
    pub fn same_named(&self, later: &Definition) -> Vec<Definition> {
        let (files, folders) = (self.files.like(&later.file), self.files.folders_like(&later.file));
        let is_near = |it: &&Definition| {
            let is_in_folder = || folders.contains(&paths::parent(&it.file)) && !it.is_module();
            if self.has_folder_packages() && !later.is_module() {
                is_in_folder()
            } else {
                files.contains(&&*it.file)
            }
        };
        // A class file names its methods with their package.
        let is_named = |it: &&Definition| {
            it.name() == later.name()
                || (it.file.ends_with(".class") && it.container() == later.container())
        };
        let near: Vec<&Definition> =
            self.catalog.named(later.short_name()).iter().filter(is_near).collect();
        match near.iter().any(is_named) {
            true => near.into_iter().filter(is_named).cloned().collect(),
            // A compiler may give a class's prototype any name.
            false => {
                let is_unknown =
                    |container: &str| later.outline.entries.iter().all(|it| it.name != container);
                let is_compiled = |it: &&Definition| {
                    it.container().is_none_or(is_unknown) && it.similarity(later) >= RELATED
                };
                near.into_iter()
                    .filter(is_compiled)
                    .filter(|_| !self.has_folder_packages())
                    .cloned()
                    .collect()
            }
        }
    }

    /// The counterparts of `later`, which is the change's old side.
    pub fn find(&self, change: &Change, later: &Definition) -> Counterparts {
        let mut found = Counterparts::default();
        let (files, same_named) = (self.files.like(&later.file), self.same_named(later));
        let has_own_file = same_named.iter().any(|it| files.contains(&&*it.file));
        for definition in same_named {
            // If the file itself has the definition, those in the folder's other files are for
            // other platforms.
            let is_same = (!has_own_file || files.contains(&&*definition.file))
                && (definition.similarity(later) >= RELATED || definition.file.ends_with(".class"));
            if is_same { &mut found.same } else { &mut found.similar }.push(definition);
        }
        let is_missing = found.is_empty();
        if is_missing || *self.subject.copy.package.ecosystem() == Ecosystem::Npm {
            self.add_copies(later, is_missing, &mut found);
        }
        // Dropping a bundle says nothing about its source, if the fixed release keeps that as it is.
        if !is_missing && change.new.is_none() && change.file.is_dropped() {
            let may_be_flawed = |it: &Definition| it.file == later.file || !self.is_kept(it);
            found.same.retain(may_be_flawed);
            found.similar.retain(may_be_flawed);
        }
        let minified = files.iter().filter(|path| self.catalog.in_file(path).is_empty());
        found.files.extend(minified.map(|path| (*path).to_owned()));
        if is_missing && found.same.is_empty() {
            self.add_predecessors(change, later, &files, &mut found);
        } else {
            // An installed caller that does not call the definition yet may do the work itself.
            let calls = |it: &Definition| it.has_mention(later.short_name());
            let callers = later.all_in_file().into_iter().filter(|it| calls(it) && !it.is_module());
            found
                .similar
                .extend(callers.flat_map(|it| self.same_named(&it)).filter(|it| !calls(it)));
        }
        found
    }

    /// Whether the fixed release has the installed definition, unchanged and in the same file.
    fn is_kept(&self, installed: &Definition) -> bool {
        let outline = self.fixed.and_then(|fixed| fixed.functions(&installed.file).ok());
        let is_it =
            |it: &Entry| it.name == installed.name() && it.digest == installed.entry().digest;
        outline.is_some_and(|outline| outline.entries.iter().any(is_it))
    }

    /// Adds similar definitions elsewhere: the code may have been moved, renamed or copied into a
    /// bundle.
    fn add_copies(&self, later: &Definition, is_missing: bool, found: &mut Counterparts) {
        let same_named = self.catalog.named(later.short_name());
        let is_large = later.entry().mentions.len() >= MIN_MENTIONS;
        let mut rare: Vec<&[Definition]> =
            later.mentions().map(|it| self.catalog.mentioning(it)).collect();
        rare.retain(|users| !users.is_empty() && is_large);
        rare.sort_by_key(|users| users.len());
        let known: Vec<Definition> = found.same.iter().chain(&found.similar).cloned().collect();
        let candidates: IndexSet<&Definition> =
            same_named.iter().chain(rare.into_iter().take(4).flatten()).collect();
        for candidate in candidates.into_iter().filter(|it| !it.is_module()) {
            if known.iter().any(|it| it.file == candidate.file) {
                continue;
            }
            let (similarity, is_named) =
                (candidate.similarity(later), candidate.name() == later.name());
            let is_rare = is_missing
                && is_named
                && !self.has_folder_packages()
                && same_named.len() <= MAX_SAME_NAMED;
            let is_renamed = is_missing
                && is_large
                && candidate.file == later.file
                && later.outline.entries.iter().all(|it| it.name != candidate.name());
            if (is_named || is_renamed)
                && similarity >= ALIKE
                && (is_large || !self.has_folder_packages())
            {
                found.same.push(candidate.clone());
            } else if is_rare
                || (is_large && similarity >= ALIKE)
                || (candidate.short_name() == later.short_name()
                    && similarity >= if is_large { RELATED } else { ALIKE }
                    && (is_large || !self.has_folder_packages()))
            {
                found.similar.push(candidate.clone());
            }
        }
    }

    /// For a definition that the installed release lacks, adds the functions that were removed
    /// since, and the callers that both releases have.
    fn add_predecessors(
        &self,
        change: &Change,
        later: &Definition,
        files: &[&str],
        found: &mut Counterparts,
    ) {
        let folders = self.files.folders_like(&later.file);
        let is_vendored = self.has_folder_packages() && self.subject.copy.files_at.is_some();
        if is_vendored && folders.is_empty() && self.is_published(&later.file) {
            found.is_not_built_in = true;
            return;
        }
        let kept: HashSet<&str> = later.outline.entries.iter().map(|it| it.name.as_str()).collect();
        let gone = files.iter().flat_map(|path| self.catalog.in_file(path));
        found.similar.extend(gone.filter(|it| !kept.contains(it.name()) && it.is_function()));
        let callers = self.surviving_callers(change.new.as_ref().unwrap_or(later));
        if callers.is_empty() && found.same.is_empty() {
            found.files.extend(files.iter().map(|path| (*path).to_owned()));
            if files.is_empty() && self.has_folder_packages() {
                found.folders.extend(folders.iter().map(|folder| (*folder).to_owned()));
                found.is_not_built_in = is_vendored && folders.is_empty();
            }
        }
        found.similar.extend(callers);
    }

    fn is_published(&self, path: &str) -> bool {
        let version = self.subject.copy.version.to_string();
        let fetch =
            || self.subject.releases.fetch(&VersionRequest::Exact { version, hashes: Vec::new() });
        let whole = self.published.get_or_init(|| fetch().ok().map(|(_, release)| release));
        let name = paths::file_name(paths::parent(path));
        whole.as_ref().is_some_and(|it| {
            it.files().iter().any(|it| paths::file_name(paths::parent(it)) == name)
        })
    }

    /// The nearest callers, direct or not, that the installed release has too.
    fn surviving_callers(&self, later: &Definition) -> Vec<Definition> {
        let catalog = self.fixed.map(|fixed| fixed.catalog());
        let (mut seen, mut found, mut next) = (IndexSet::from([later.clone()]), Vec::new(), 0);
        while let Some(callee) = seen.get_index(next).filter(|_| next < MAX_CALLERS).cloned() {
            next += 1;
            // The language may call a method implicitly, so code that creates an instance counts as
            // a caller.
            let class = callee
                .container()
                .filter(|_| !self.subject.language.is_private(callee.short_name()));
            for name in [callee.short_name()].into_iter().chain(class) {
                let mut callers = callee.all_in_file();
                callers.retain(|it| it.has_mention(name));
                if let Some(catalog) = &catalog {
                    let is_plain = catalog.named(name).len() <= MAX_SAME_NAMED;
                    let may_call = |it: &&Definition| match self.has_folder_packages() {
                        true => {
                            let folder = paths::parent(&callee.file);
                            let imports = |(path, _): &(String, u32)| path.ends_with(folder);
                            paths::parent(&it.file) == folder
                                || (is_plain && it.outline.imports.iter().any(imports))
                        }
                        false => is_plain,
                    };
                    callers.extend(catalog.mentioning(name).iter().filter(may_call).cloned());
                }
                for caller in callers.into_iter().filter(|it| !it.is_module() && !it.is_class()) {
                    match self.same_named(&caller) {
                        none if none.is_empty() => _ = seen.insert(caller),
                        installed => found.extend(installed),
                    }
                }
            }
        }
        found
    }
}
