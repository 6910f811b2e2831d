//! Code that is named in text: strings, computed imports, configuration and templates.

use std::collections::HashSet;

use domain::Scope;
use domain::code::Link;
use packages::layout::is_side_path;
use rustc_hash::{FxHashMap, FxHashSet};

use super::cells::CellId;
use super::guesses::Pool;
use super::members::Load;
use super::rules::{Caller, Distance, Guess, Rule, Sweep};
use super::{Linker, MAX_STEPS, Site};
use crate::facts::{FunctionKind, Pattern, Usage};
use crate::graph::{FileId, Subject};
use crate::index::{FileRef, PROJECT, UnitId};
use crate::language::{Place, Reference};
use crate::other_files::{self, Role};

/// What following a computed import counts for in the linker's budget.
const STEPS_PER_PATTERN: u64 = 1000;

pub enum Text {
    Word(String),
    Member(String),
    Module(String),
    /// From text that could not be parsed, so it may be an import too.
    Unparsed(String),
    Import(Pattern),
}

#[derive(Default)]
pub struct Texts {
    pub unread: Vec<(Site, Text)>,
    /// Where a string names a package that its code declares.
    pub named_packages: FxHashMap<UnitId, Site>,
    /// The units with an import whose name comes from elsewhere in them.
    importing: FxHashSet<UnitId>,
    /// Strings that count only if their unit turns out to have one.
    held_back: FxHashMap<UnitId, Vec<(Site, Text)>>,
}

impl Linker<'_> {
    fn hold_back(&mut self, text: Text, site: Site) {
        let unit = self.graph.unit_of(site.node);
        let list = match self.texts.importing.contains(&unit) {
            true => &mut self.texts.unread,
            false => self.texts.held_back.entry(unit).or_default(),
        };
        list.push((site, text));
    }

    fn note_unknown_import(&mut self, site: Site) {
        let unit = self.graph.unit_of(site.node);
        self.texts.importing.insert(unit);
        self.texts.unread.extend(self.texts.held_back.remove(&unit).unwrap_or_default());
    }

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
        self.texts.unread.push((site, Text::Word(word.to_owned())));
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
            _ => FileRef::new(PROJECT, ""),
        }
    }

    pub(super) fn follow_texts(&mut self) -> bool {
        if !self.is_guessing() || self.texts.unread.is_empty() {
            return false;
        }
        let (mut seen, units) = (HashSet::new(), self.world.package_units().count() as u64 / 8 + 1);
        for (site, text) in std::mem::take(&mut self.texts.unread) {
            // A pattern is held against every file, and a word against every package.
            self.steps += if matches!(text, Text::Import(_)) { STEPS_PER_PATTERN } else { units };
            if self.steps > MAX_STEPS {
                self.graph.truncated = true;
                break;
            }
            let from = self.file_at(site);
            match text {
                Text::Word(word) if seen.insert((from.clone(), word.clone())) => {
                    self.follow_word(&from, &word, site)
                }
                Text::Word(_) => {}
                Text::Unparsed(token) => {
                    self.import_blindly(&from, &token, site);
                    self.follow_word(&from, &token, site);
                }
                Text::Import(pattern) => {
                    let places = self.world.language().matching(self.world, &from, &pattern);
                    places.iter().for_each(|place| self.load_blindly(place, site));
                    if !pattern.is_telling() {
                        self.note_unknown_import(site);
                    }
                }
                Text::Member(name) => {
                    let name = self.symbol(&name);
                    self.use_name(name, Pool::Loose, false, site);
                }
                Text::Module(specifier) => self.import_blindly(&from, &specifier, site),
            }
        }
        true
    }

    fn import_blindly(&mut self, from: &FileRef, specifier: &str, site: Site) {
        self.world.resolve(from, specifier).iter().for_each(|place| self.load_blindly(place, site));
    }

    fn follow_word(&mut self, from: &FileRef, word: &str, site: Site) {
        if !word.contains(['/', '@', '-']) {
            let name = self.symbol(word.rsplit(['.', ':']).next().unwrap_or(word));
            self.use_name(name, Pool::Loose, false, site);
        }
        // A tool's settings name tests and examples, which does not make them ship. But code may
        // name an application that is called `docs`.
        let is_in_code = matches!(self.graph.node(site.node).subject, Subject::Function { .. });
        let ships = |reference: &Reference| match &reference.module {
            Place::File(file) if file.unit == PROJECT => {
                self.world.ships(&file.path) || (is_in_code && is_side_path(&file.path))
            }
            _ => true,
        };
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
            for companion in &reference.companions {
                self.load_for_its_names(companion, site);
            }
        }
        let named: Vec<UnitId> = self
            .world
            .package_units()
            .filter(|unit| *unit != from.unit && self.is_called(*unit, word))
            .collect();
        for unit in named {
            if !self.world.may_import(from.unit, unit) {
                continue;
            }
            if self.world.facts(from).is_some_and(|facts| facts.has_computed_import()) {
                self.import_blindly(from, word, site);
                continue;
            }
            if is_in_code {
                self.hold_back(Text::Module(word.to_owned()), site);
            }
            if from.unit != PROJECT || self.world.is_direct(unit) {
                self.texts.named_packages.entry(unit).or_insert(site);
            }
        }
    }

    pub(super) fn is_called(&self, unit: UnitId, word: &str) -> bool {
        self.world.installed(unit).package.name().eq_ignore_ascii_case(word)
            || (self.traits.flat_environment && self.world.units_imported_as(word).contains(&unit))
    }

    /// Whoever loads a module by name then calls it, or reads members that it spells out.
    fn load_for_its_names(&mut self, place: &Place, site: Site) -> CellId {
        let exports = self.load_place(place, site, Link::Computed);
        self.cells.watch(exports, Rule::Guess(Guess::Named { chained: false }, site));
        exports
    }

    /// Loads a module for a user that could do anything with it.
    pub(super) fn load_blindly(&mut self, place: &Place, site: Site) {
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
            let node = self.named_at(path, 1).node;
            for mention in mentions {
                let site = Site { node, line: mention.line };
                match mention.role {
                    Role::Code => self.texts.unread.push((site, Text::Unparsed(mention.text))),
                    Role::Name | Role::Member => {
                        self.texts.unread.push((site, Text::Word(mention.text)))
                    }
                    Role::Command => self.launch(&mention.text, Scope::Production, site),
                    Role::DeployedCommand => self.launch(&mention.text, Scope::Development, site),
                }
            }
        }
    }
}
