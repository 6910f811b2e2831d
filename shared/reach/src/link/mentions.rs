//! Links code that is named in text: strings, computed imports, configuration and templates.

use std::collections::HashSet;

use domain::Scope;
use domain::code::Link;
use packages::layout::is_side_path;
use rustc_hash::{FxHashMap, FxHashSet};

use super::cells::CellId;
use super::constraints::{Caller, Constraint, Effect, EscapeLevel, MemberAction};
use super::escape::NameGroup;
use super::members::Load;
use super::{Linker, MAX_STEPS, Site};
use crate::facts::{FunctionKind, Pattern, Usage};
use crate::graph::{FileId, Subject};
use crate::index::{FileRef, PROJECT, UnitId};
use crate::language::{ImportTarget, Reference};
use crate::other_files::{self, Role};

/// The cost of one computed import, in steps.
const STEPS_PER_PATTERN: u64 = 1000;

pub enum Text {
    Word(String),
    Member(String),
    Module(String),
    /// A token of text that could not be parsed, which may be an import too.
    Unparsed(String),
    Import(Pattern),
}

#[derive(Default)]
pub struct Texts {
    pub pending: Vec<(Site, Text)>,
    /// For each package, the first site where code that may import it names it in a string.
    pub named_packages: FxHashMap<UnitId, Site>,
    /// The units that have a computed import whose name could be any of their strings.
    importing: FxHashSet<UnitId>,
    /// Strings that count as imports only if their unit turns out to have such an import.
    deferred: FxHashMap<UnitId, Vec<(Site, Text)>>,
}

impl Linker<'_> {
    fn defer_until_computed_import(&mut self, text: Text, site: Site) {
        let unit = self.graph.unit_of(site.node);
        let list = match self.texts.importing.contains(&unit) {
            true => &mut self.texts.pending,
            false => self.texts.deferred.entry(unit).or_default(),
        };
        list.push((site, text));
    }

    fn note_unknown_import(&mut self, site: Site) {
        let unit = self.graph.unit_of(site.node);
        self.texts.importing.insert(unit);
        self.texts.pending.extend(self.texts.deferred.remove(&unit).unwrap_or_default());
    }

    pub(super) fn found_word(&mut self, file: FileId, word: &str, site: Site) {
        let (path, facts) = self.graph.file(file).clone();
        let at_top_level = matches!(self.graph.node(site.node).subject,
            Subject::Function { function, .. } if facts.function(function).kind == FunctionKind::Module);
        let is_setting = path.unit == PROJECT
            && at_top_level
            && ["settings", "config"].iter().any(|name| path.path.contains(name));
        if is_setting
            && let Some(reference) = self.view.language().reference(self.view, &path, word)
        {
            let named = self.load_reference(&reference, site, Link::Framework);
            if reference.member.is_some() {
                self.cells.watch(named, Constraint::enter(Caller::Framework, site));
            }
        }
        self.texts.pending.push((site, Text::Word(word.to_owned())));
    }

    fn load_reference(&mut self, reference: &Reference, site: Site, link: Link) -> CellId {
        let module = self.load_target(&reference.module, site, link);
        let Some(member) = &reference.member else { return module };
        let (to, name) = (self.cells.fresh(), self.symbol(member));
        let load = self.add_load(Load::new(to, name, Usage::Value, site));
        self.cells.watch(module, Constraint::Load(load));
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
        if !self.in_second_phase() || self.texts.pending.is_empty() {
            return false;
        }
        let (mut seen, units) = (HashSet::new(), self.view.package_units().count() as u64 / 8 + 1);
        for (site, text) in std::mem::take(&mut self.texts.pending) {
            // A pattern is compared with every file, and a word with every package.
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
                    self.import_and_escape(&from, &token, site);
                    self.follow_word(&from, &token, site);
                }
                Text::Import(pattern) => {
                    let targets = self.view.language().matching(self.view, &from, &pattern);
                    targets.iter().for_each(|target| self.load_and_escape(target, site));
                    if !pattern.is_selective() {
                        self.note_unknown_import(site);
                    }
                }
                Text::Member(name) => {
                    let name = self.symbol(&name);
                    self.use_name(name, NameGroup::MatchedByName, false, site);
                }
                Text::Module(specifier) => self.import_and_escape(&from, &specifier, site),
            }
        }
        true
    }

    fn import_and_escape(&mut self, from: &FileRef, specifier: &str, site: Site) {
        self.view
            .resolve(from, specifier)
            .iter()
            .for_each(|target| self.load_and_escape(target, site));
    }

    fn follow_word(&mut self, from: &FileRef, word: &str, site: Site) {
        if !word.contains(['/', '@', '-']) {
            let name = self.symbol(word.rsplit(['.', ':']).next().unwrap_or(word));
            self.use_name(name, NameGroup::MatchedByName, false, site);
        }
        // A tool's settings name tests and examples, which does not make them ship. But code may
        // name an application whose folder is called `docs`.
        let is_in_code = matches!(self.graph.node(site.node).subject, Subject::Function { .. });
        let ships = |reference: &Reference| match &reference.module {
            ImportTarget::File(file) if file.unit == PROJECT => {
                self.view.ships(&file.path) || (is_in_code && is_side_path(&file.path))
            }
            _ => true,
        };
        if let Some(reference) = self.view.language().reference(self.view, from, word).filter(ships)
        {
            if reference.member.is_some() {
                let named = self.load_reference(&reference, site, Link::Computed);
                self.cells.watch(
                    named,
                    Constraint::Possible(
                        Effect::Escape(EscapeLevel::Indirect, Link::Computed),
                        site,
                    ),
                );
            } else {
                self.load_for_its_names(&reference.module, site);
            }
            for companion in &reference.companions {
                self.load_for_its_names(companion, site);
            }
        }
        let named: Vec<UnitId> = self
            .view
            .package_units()
            .filter(|unit| *unit != from.unit && self.is_package_named(*unit, word))
            .collect();
        for unit in named {
            if !self.view.may_import(from.unit, unit) {
                continue;
            }
            if self.view.facts(from).is_some_and(|facts| facts.has_computed_import()) {
                self.import_and_escape(from, word, site);
                continue;
            }
            if is_in_code {
                self.defer_until_computed_import(Text::Module(word.to_owned()), site);
            }
            if from.unit != PROJECT || self.view.is_direct(unit) {
                self.texts.named_packages.entry(unit).or_insert(site);
            }
        }
    }

    pub(super) fn is_package_named(&self, unit: UnitId, word: &str) -> bool {
        self.view.installed(unit).package.name().eq_ignore_ascii_case(word)
            || (self.traits.has_global_namespace
                && self.view.units_imported_as(word).contains(&unit))
    }

    /// Loads a module that a string names. The loading code calls it, or reads members by their
    /// names.
    fn load_for_its_names(&mut self, target: &ImportTarget, site: Site) -> CellId {
        let exports = self.load_target(target, site, Link::Computed);
        self.cells.watch(exports, Constraint::Possible(Effect::Named { chained: false }, site));
        exports
    }

    /// Loads a module for code that could do anything with it, so that all its exports escape.
    pub(super) fn load_and_escape(&mut self, target: &ImportTarget, site: Site) {
        let exports = self.load_target(target, site, Link::Computed);
        self.cells.watch(
            exports,
            Constraint::Possible(Effect::Escape(EscapeLevel::Indirect, Link::Computed), site),
        );
        self.cells.watch(
            exports,
            Constraint::Members(MemberAction::Escape(EscapeLevel::Indirect, Link::Computed), site),
        );
    }

    pub(super) fn read_other_files(&mut self) {
        for (path, mentions) in other_files::mentions(self.view) {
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
                    Role::Code => self.texts.pending.push((site, Text::Unparsed(mention.text))),
                    Role::Name | Role::Member => {
                        self.texts.pending.push((site, Text::Word(mention.text)))
                    }
                    Role::Command => self.launch(&mention.text, Scope::Production, site),
                    Role::DeployedCommand => self.launch(&mention.text, Scope::Development, site),
                }
            }
        }
    }
}
