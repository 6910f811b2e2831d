//! Code that is named in text: strings, computed imports, configuration and templates.

use std::collections::HashSet;

use domain::Scope;
use domain::code::{EntryKind, Link};

use super::cells::CellId;
use super::guesses::Pool;
use super::members::Load;
use super::rules::{Caller, Distance, Guess, Rule, Sweep};
use super::{Linker, Site};
use crate::facts::{FunctionKind, Op, Pattern, Usage};
use crate::graph::{FileId, Subject};
use crate::index::{FileRef, PROJECT, UnitId};
use crate::language::syntax::listed;
use crate::language::{Configured, Place, Reference};
use crate::other_files::{self, Role};

pub enum Text {
    Word(String),
    /// From text that could not be parsed, so it may be an import too.
    Unparsed(String),
    Import(Pattern),
}

impl Linker<'_> {
    pub(super) fn found_word(&mut self, file: FileId, word: &str, site: Site) {
        let (path, facts) = self.graph.file(file).clone();
        let at_top_level = matches!(self.graph.node(site.node).subject,
            Subject::Function { function, .. } if facts.function(function).kind == FunctionKind::Module);
        let is_setting = path.unit == PROJECT
            && at_top_level
            && ["settings", "config"].iter().any(|name| path.path.contains(name));
        if is_setting
            && let Some(reference) = self.world.language().reference(self.world, &path, word)
        {
            let named = self.load_reference(&reference, site, Link::Framework);
            if reference.member.is_some() {
                self.cells.watch(named, Rule::enter(Caller::Framework, site));
            }
        }
        self.texts.push((site, Text::Word(word.to_owned())));
    }

    fn load_reference(&mut self, reference: &Reference, site: Site, link: Link) -> CellId {
        let module = self.load_place(&reference.module, site, link);
        let Some(member) = &reference.member else { return module };
        let (to, name) = (self.cells.fresh(), self.symbol(member));
        let load = self.add_load(Load::new(to, name, Usage::Value, site));
        self.cells.watch(module, Rule::Load(load));
        to
    }

    fn file_at(&self, site: Site) -> FileRef {
        match &self.graph.node(site.node).subject {
            Subject::Function { file, .. } => self.graph.file(*file).0.clone(),
            Subject::Mention(path) => FileRef::new(PROJECT, path),
            Subject::Root(_) | Subject::Opaque { .. } => FileRef::new(PROJECT, ""),
        }
    }

    pub(super) fn follow_texts(&mut self) -> bool {
        if !self.is_guessing() || self.texts.is_empty() {
            return false;
        }
        let mut seen = HashSet::new();
        for (site, text) in std::mem::take(&mut self.texts) {
            let from = self.file_at(site);
            match text {
                Text::Word(word) if seen.insert((from.clone(), word.clone())) => {
                    self.follow_word(&from, &word, site)
                }
                Text::Word(_) => {}
                Text::Unparsed(token) => {
                    self.world
                        .resolve(&from, &token)
                        .iter()
                        .for_each(|place| self.load_blindly(place, site));
                    self.follow_word(&from, &token, site);
                }
                Text::Import(pattern) => {
                    let places = self.world.language().matching(self.world, &from, &pattern);
                    places.iter().for_each(|place| self.load_blindly(place, site));
                }
            }
        }
        true
    }

    fn follow_word(&mut self, from: &FileRef, word: &str, site: Site) {
        if !word.contains(['/', '@', '-']) {
            let name = self.symbol(word.rsplit(['.', ':']).next().unwrap_or(word));
            self.use_name(name, Pool::Loose, false, site);
        }
        // A tool's settings name tests and examples, which does not make them ship.
        let ships = |reference: &Reference| !matches!(&reference.module, Place::File(file) if file.unit == PROJECT && !self.world.ships(&file.path));
        if let Some(reference) =
            self.world.language().reference(self.world, from, word).filter(ships)
        {
            if reference.member.is_some() {
                let named = self.load_reference(&reference, site, Link::Computed);
                self.cells
                    .watch(named, Rule::Guess(Guess::Escape(Distance::Held, Link::Computed), site));
            } else {
                self.load_for_its_names(&reference.module, site);
            }
            reference.companions.iter().for_each(|place| self.load_for_its_names(place, site));
        }
        let named: Vec<UnitId> = self
            .world
            .package_units()
            .filter(|unit| *unit != from.unit && self.is_called(*unit, word))
            .collect();
        for unit in named {
            let computes = self.world.facts(from).is_some_and(|facts| {
                facts
                    .functions
                    .iter()
                    .flat_map(|function| &function.steps)
                    .any(|step| matches!(step.op, Op::ImportComputed { .. }))
            });
            if computes && self.world.may_import(from.unit, unit) {
                self.world
                    .resolve(from, word)
                    .iter()
                    .for_each(|place| self.load_blindly(place, site));
            } else if from.unit == PROJECT {
                self.named_packages.entry(unit).or_insert(site);
            }
        }
    }

    fn is_called(&self, unit: UnitId, word: &str) -> bool {
        self.world.installed(unit).package.name().eq_ignore_ascii_case(word)
            || (self.traits.flat_environment && self.world.units_imported_as(word).contains(&unit))
    }

    /// Whoever loads a module by name then calls it, or reads members that it spells out.
    fn load_for_its_names(&mut self, place: &Place, site: Site) {
        let exports = self.load_place(place, site, Link::Computed);
        self.cells.watch(exports, Rule::Guess(Guess::Named { chained: false }, site));
    }

    /// Loads a module for a user that could do anything with it.
    fn load_blindly(&mut self, place: &Place, site: Site) {
        let exports = self.load_place(place, site, Link::Computed);
        self.cells.watch(exports, Rule::Guess(Guess::Escape(Distance::Held, Link::Computed), site));
        self.cells.watch(exports, Rule::Sweep(Sweep::Expose(Distance::Held, Link::Computed), site));
    }

    pub(super) fn read_other_files(&mut self) {
        for (path, mentions) in other_files::mentions(self.world) {
            let mentions = match mentions {
                Ok(mentions) => mentions,
                Err(error) => {
                    self.graph.unreadable.push((FileRef::new(PROJECT, &path), error.to_string()));
                    continue;
                }
            };
            let (root, node) =
                (self.root(EntryKind::Configured), self.named_node(Subject::Mention(path)));
            self.edge(root, node, Link::Computed);
            for mention in mentions {
                let site = Site { node, line: mention.line };
                match mention.role {
                    Role::Code => self.texts.push((site, Text::Unparsed(mention.text))),
                    Role::Name => self.texts.push((site, Text::Word(mention.text))),
                    Role::Command => self.launch(&mention.text, site),
                }
            }
        }
    }

    fn launch(&mut self, command: &str, site: Site) {
        let (world, language) = (self.world, self.world.language());
        let is_run = |unit: &UnitId| {
            let ships = world.installed(*unit).scope == Scope::Production;
            ships
                && (self.is_called(*unit, command)
                    || (world.is_direct(*unit)
                        && language.commands(world, *unit).iter().any(|name| name == command)))
        };
        for unit in world.package_units().filter(is_run).collect::<Vec<_>>() {
            self.load_package(unit, language.programs(world, unit), site);
        }
    }

    /// Servers, drivers and plug-ins run although no code imports them. So may a package that the
    /// project declares and names in a string.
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
            let named =
                self.named_packages.get(&unit).copied().filter(|_| unused && world.is_direct(unit));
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

    fn named_at(&mut self, file: String, line: u32) -> Site {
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
