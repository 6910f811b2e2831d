//! Code that runs although nothing imports it: commands, servers, plug-ins and what settings load.

use std::collections::HashSet;

use domain::Scope;
use domain::code::{EntryKind, Link};

use super::{Linker, Site};
use crate::graph::Subject;
use crate::index::{FileRef, PROJECT, UnitId};
use crate::language::syntax::listed;
use crate::language::{Configured, Place};
use crate::started::{self, Start};

impl Linker<'_> {
    pub(super) fn start_hidden_files(&mut self) {
        for Start { by, line, path } in started::outside_shipped_code(self.world) {
            let place = self.world.language().module_of(&FileRef::new(PROJECT, &path));
            let site = self.named_at(by, line);
            self.load_blindly(&place, site);
            self.start(&place, site);
        }
    }

    /// Starts the packages of at least this scope that the word names.
    pub(super) fn launch(&mut self, command: &str, scope: Scope, site: Site) {
        let (world, language) = (self.world, self.world.language());
        let is_run = |unit: &UnitId| {
            let ships = world.installed(*unit).scope >= scope;
            ships
                && (self.is_called(*unit, command)
                    || (world.is_direct(*unit)
                        && language.commands(world, *unit).iter().any(|name| name == command)))
        };
        for unit in world.package_units().filter(is_run).collect::<Vec<_>>() {
            self.load_package(unit, language.programs(world, unit), site);
        }
    }

    /// Servers, drivers and plug-ins run although no code imports them. So may a package that
    /// code declares and names in a string.
    pub(super) fn load_unnamed_packages(&mut self) {
        let (world, language) = (self.world, self.world.language());
        let imported: HashSet<UnitId> =
            self.graph.files.iter().map(|(file, _)| file.unit).collect();
        self.load_configured(PROJECT);
        for unit in world.package_units() {
            let copy = world.installed(unit);
            if copy.scope != Scope::Production {
                continue;
            }
            self.load_configured(unit);
            let is_server = listed(self.traits.loaded_unnamed, copy.package.name());
            let unused = !imported.contains(&unit);
            let named = self.texts.named_packages.get(&unit).copied().filter(|_| unused);
            if is_server || named.is_some() || (unused && language.is_plugin(world, unit)) {
                let site = named.unwrap_or_else(|| self.listing_of(unit));
                self.load_package(
                    unit,
                    [language.public_files(world, unit), language.programs(world, unit)].concat(),
                    site,
                );
            }
        }
    }

    fn load_configured(&mut self, unit: UnitId) {
        for Configured { place, at } in self.world.language().configured(self.world, unit) {
            let site = match at {
                Some((file, line)) => self.named_at(file, line),
                None => self.listing_of(unit),
            };
            self.load_blindly(&place, site);
        }
    }

    pub(super) fn named_at(&mut self, file: String, line: u32) -> Site {
        let (root, node) =
            (self.root(EntryKind::Configured), self.named_node(Subject::Mention(file)));
        self.edge(root, node, Link::Computed);
        Site { node, line }
    }

    fn listing_of(&mut self, unit: UnitId) -> Site {
        match self.world.installed(unit).listed_at.first() {
            Some(listed) => self.named_at(listed.file.clone(), listed.line.unwrap_or(1)),
            None => self.root(EntryKind::Configured),
        }
    }

    fn load_package(&mut self, unit: UnitId, files: Vec<FileRef>, site: Site) {
        if self.world.code(unit).is_none() {
            self.load_place(&Place::Opaque { unit, name: String::new() }, site, Link::Computed);
        }
        for place in files.into_iter().map(Place::File) {
            self.load_blindly(&place, site);
            self.start(&place, site);
        }
    }
}
