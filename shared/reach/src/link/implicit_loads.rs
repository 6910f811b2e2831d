//! Links code that runs although nothing imports it: commands, servers, plug-ins and what settings
//! load.

use std::collections::HashSet;

use domain::Scope;
use domain::code::{EntryKind, Link};

use super::{Linker, Site};
use crate::graph::Subject;
use crate::index::{FileRef, PROJECT, UnitId};
use crate::language::syntax::listed;
use crate::language::{Configured, ImportTarget};
use crate::launched::{self, LaunchedFile};

impl Linker<'_> {
    pub(super) fn start_launched_files(&mut self) {
        for LaunchedFile { by, line, path } in launched::outside_shipped_code(self.view) {
            let target = self.view.language().module_of(&FileRef::new(PROJECT, &path));
            let site = self.named_at(by, line);
            self.load_and_escape(&target, site);
            self.start(&target, site);
        }
    }

    /// Starts the packages of at least this scope that the word names.
    pub(super) fn launch(&mut self, command: &str, scope: Scope, site: Site) {
        let (view, language) = (self.view, self.view.language());
        let is_run = |unit: &UnitId| {
            let ships = view.installed(*unit).scope >= scope;
            ships
                && (self.is_package_named(*unit, command)
                    || (view.is_direct(*unit)
                        && language.commands(view, *unit).iter().any(|name| name == command)))
        };
        for unit in view.package_units().filter(is_run).collect::<Vec<_>>() {
            self.load_package(unit, language.programs(view, unit), site);
        }
    }

    /// Loads servers, drivers and plug-ins, which run although no code imports them, and packages
    /// that code only names in a string.
    pub(super) fn load_implicit_packages(&mut self) {
        let (view, language) = (self.view, self.view.language());
        let imported: HashSet<UnitId> =
            self.graph.files.iter().map(|(file, _)| file.unit).collect();
        self.load_configured(PROJECT);
        for unit in view.package_units() {
            let copy = view.installed(unit);
            if copy.scope != Scope::Production {
                continue;
            }
            self.load_configured(unit);
            let is_server = listed(self.traits.loaded_without_import, copy.package.name());
            let unused = !imported.contains(&unit);
            let named = self.texts.named_packages.get(&unit).copied().filter(|_| unused);
            if is_server || named.is_some() || (unused && language.is_plugin(view, unit)) {
                let site = named.unwrap_or_else(|| self.listing_of(unit));
                self.load_package(
                    unit,
                    [language.public_files(view, unit), language.programs(view, unit)].concat(),
                    site,
                );
            }
        }
    }

    fn load_configured(&mut self, unit: UnitId) {
        for Configured { target, at } in self.view.language().configured(self.view, unit) {
            let site = match at {
                Some((file, line)) => self.named_at(file, line),
                None => self.listing_of(unit),
            };
            self.load_and_escape(&target, site);
        }
    }

    pub(super) fn named_at(&mut self, file: String, line: u32) -> Site {
        let (root, node) =
            (self.root(EntryKind::Configured), self.named_node(Subject::Mention(file)));
        self.edge(root, node, Link::Computed);
        Site { node, line }
    }

    fn listing_of(&mut self, unit: UnitId) -> Site {
        match self.view.installed(unit).listed_at.first() {
            Some(listed) => self.named_at(listed.file.clone(), listed.line.unwrap_or(1)),
            None => self.root(EntryKind::Configured),
        }
    }

    fn load_package(&mut self, unit: UnitId, files: Vec<FileRef>, site: Site) {
        if self.view.code(unit).is_none() {
            self.load_target(
                &ImportTarget::Opaque { unit, name: String::new() },
                site,
                Link::Computed,
            );
        }
        for target in files.into_iter().map(ImportTarget::File) {
            self.load_and_escape(&target, site);
            self.start(&target, site);
        }
    }
}
