//! The escaped set: the values that are no longer followed, and that an unknown value stands for.
//!
//! An escaped function or class is called with anything. A member of an escaped object escapes once
//! its name is read on an unknown value, and becomes unknown once that name is written on one.

use std::collections::VecDeque;
use std::sync::Arc;

use indexmap::IndexMap;
use ir::{Import, ModuleId, PackageId, WILDCARD};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::Solver;
use crate::cells::Slot;
use crate::constraints::Constraint;
use crate::frames::{ROOT_SITE, SiteId};
use crate::graph::Link;
use crate::members::{Read, Write, is_special};
use crate::names::is_unconstrained;
use crate::values::{Category, Symbol, Value, ValueId};

/// The special members that the language does not use on any object that it is given.
const NOT_IMPLIED: [&str; 10] = [
    "__init__",
    "__new__",
    "__class__",
    "__dict__",
    "__annotations__",
    "__name__",
    "__module__",
    "__all__",
    "__package__",
    "__slots__",
];

#[derive(Default)]
pub struct Escaped {
    all: FxHashSet<ValueId>,
    /// Those whose consequences have not been drawn yet.
    new: VecDeque<ValueId>,
    /// The objects that each package has defined or lost.
    by_package: FxHashMap<PackageId, Vec<ValueId>>,
    in_package: FxHashSet<(ValueId, PackageId)>,
    /// The packages that call a member of an unknown object by an unknown name.
    opened_packages: FxHashSet<PackageId>,
    opened: FxHashSet<ValueId>,
    /// An unknown value has had all its members used.
    has_reached_platform: bool,
    reads: Accesses,
    writes: Accesses,
    strings: Vec<Symbol>,
    /// An import whose name is unknown.
    any_import: Option<SiteId>,
    /// Code lists the modules in a package that is unknown.
    lists_modules: bool,
    evaluating_packages: FxHashSet<PackageId>,
}

/// The names that are accessed on unknown values, joined with the fields of escaped objects.
#[derive(Default)]
struct Accesses {
    names: FxHashSet<Symbol>,
    patterns: Vec<Symbol>,
    /// An unknown name is accessed, so every escaped string is.
    takes_strings: bool,
    /// By name, the objects with a field that is not accessed yet.
    waiting: IndexMap<Symbol, Vec<ValueId>, FxBuildHasher>,
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Read,
    Write,
}

impl Escaped {
    pub fn has(&self, value: ValueId) -> bool {
        self.all.contains(&value)
    }

    fn accesses(&mut self, direction: Direction) -> &mut Accesses {
        match direction {
            Direction::Read => &mut self.reads,
            Direction::Write => &mut self.writes,
        }
    }
}

impl Solver<'_> {
    pub(crate) fn escape(&mut self, value: ValueId, package: PackageId) {
        let category = self.values.get(value).category();
        if category != Category::Simple && self.escaped.all.insert(value) {
            self.escaped.new.push_back(value);
            self.note_holder(value, self.package_of(value));
        }
        self.note_holder(value, package);
    }

    fn note_holder(&mut self, value: ValueId, package: PackageId) {
        let has_members = matches!(
            self.values.get(value),
            Value::Module(_) | Value::Class(_) | Value::Instance { .. }
        );
        if has_members && self.escaped.in_package.insert((value, package)) {
            self.escaped.by_package.entry(package).or_default().push(value);
            if self.escaped.opened_packages.contains(&package) {
                self.apply_later(Constraint::Open { package }, value);
            }
        }
    }

    pub(crate) fn open_escaped_in(&mut self, package: PackageId) {
        if self.escaped.opened_packages.insert(package) {
            let held = self.escaped.by_package.get(&package).cloned().unwrap_or_default();
            held.into_iter()
                .for_each(|value| self.apply_later(Constraint::Open { package }, value));
        }
    }

    /// Where a value is defined.
    fn site_of(&self, value: ValueId) -> SiteId {
        match self.values.get(value) {
            Value::Class(site)
            | Value::Template(site)
            | Value::Instance { site: Some(site), .. } => site,
            Value::Instance { class: of, .. }
            | Value::Method { function: of, .. }
            | Value::Members(of) => self.site_of(of),
            Value::Function { frame, .. } => self.frames.start_of(frame),
            Value::Module(module) => self.frames.start_of(self.modules.frame(module)),
            _ => ROOT_SITE,
        }
    }

    pub(crate) fn handle_next_escape(&mut self) -> bool {
        let Some(id) = self.escaped.new.pop_front() else { return false };
        let (package, value) = (self.package_of(id), self.values.get(id));
        let to = self.escaping(package);
        match value {
            Value::String(text) => self.use_escaped_string(text),
            Value::Template(site) => {
                let strings = self.expansion(site);
                self.copy(to, strings);
            }
            Value::Members(owner) => {
                let (names, pattern) =
                    (self.slot(owner, Slot::FieldNames), self.values.symbol("*"));
                self.watch(names, Constraint::EscapeOwnField { object: owner, package });
                self.watch(names, Constraint::UnknownField { object: owner, pattern });
            }
            Value::Instance { .. } => {
                for (read, written) in [(Slot::AllItems, Slot::Unkeyed), (Slot::Keys, Slot::Keys)] {
                    let (read, written) = (self.slot(id, read), self.slot(id, written));
                    self.copy(to, read);
                    self.put(written, Value::Unknown);
                }
            }
            Value::Function { frame, .. }
                if self.modules.is_model(self.frames.get(frame).module)
                    && self.frames.get(frame).function == ir::MODULE_BODY => {}
            Value::Class(_) if self.is_model(id) => {}
            Value::Method { function, receiver: Some(receiver) }
                if self.is_model(function) && self.collection_kind(receiver).is_some() =>
            {
                self.escape(receiver, package);
            }
            Value::Function { .. } | Value::Method { .. } | Value::Class(_) => {
                let site = self.uncertain_site(id);
                let call = self.unknown_call(site, Link::Escaped);
                self.call(call, id);
            }
            _ => {}
        }
        if let Value::Instance { .. } = value {
            let class = self.values.symbol("__class__");
            if self.has_own_members(id) {
                self.field(id, class);
            }
        }
        if let Value::Class(_) = value {
            let metaclass = self.slot(id, Slot::Metaclass);
            self.copy(to, metaclass);
            for relatives in [ir::hidden::BASES, ir::hidden::SUBCLASSES]
                .into_iter()
                .filter(|_| self.has_own_members(id))
                .collect::<Vec<_>>()
            {
                let name = self.values.string(relatives);
                self.note_escaped_field(id, name);
            }
        }
        if self.has_own_members(id) {
            let then = self.constraints.id(Constraint::EscapedField { object: id });
            self.watch_inherited_names(id, then);
        }
        true
    }

    pub(crate) fn uncertain_site(&mut self, value: ValueId) -> SiteId {
        let site = self.site_of(value);
        self.frames.uncertain(value, site)
    }

    /// What an unknown value does with a model's members is what it does with any value.
    fn has_own_members(&self, value: ValueId) -> bool {
        match self.values.get(value) {
            Value::Module(module) => !self.modules.is_model(module),
            Value::Class(_) | Value::Function { .. } => !self.is_model(value),
            Value::Instance { .. } => self.collection_kind(value).is_none(),
            _ => false,
        }
    }

    /// Every member of the value escapes.
    pub(crate) fn open(&mut self, value: ValueId, package: PackageId) {
        if let Value::Members(owner) = self.values.get(value) {
            let names = self.slot(owner, Slot::FieldNames);
            return self.watch(names, Constraint::EscapeOwnField { object: owner, package });
        }
        if self.values.get(value).is_unknown()
            && !std::mem::replace(&mut self.escaped.has_reached_platform, true)
        {
            // Opening every escaped object would leave nothing to clear.
            self.use_strings_as_members();
            for member in self.program.protocol_members() {
                let member = self.values.symbol(member);
                self.read_on_unknown(member);
            }
        }
        self.escape(value, package);
        if self.values.get(value).category() != Category::Object
            || !self.escaped.opened.insert(value)
        {
            return;
        }
        if self.collection_kind(value).is_some() {
            let items = self.slot(value, Slot::AllItems);
            self.watch(items, Constraint::Open { package });
        } else if self.has_own_members(value) {
            let then = self.constraints.id(Constraint::OpenedField { object: value });
            self.watch_inherited_names(value, then);
        }
    }

    /// It may be called, if it is a function, and may be part of the result, if it is a string.
    pub(crate) fn pass_to_pure(&mut self, value: ValueId, package: PackageId) {
        if let Value::Function { .. }
        | Value::Method { .. }
        | Value::String(_)
        | Value::Template(_) = self.values.get(value)
        {
            self.escape(value, package);
        } else if self.collection_kind(value).is_some() {
            let items = self.slot(value, Slot::AllItems);
            self.watch(items, Constraint::PureItem { package });
        }
    }

    pub(crate) fn note_escaped_field(&mut self, object: ValueId, name: ValueId) {
        let symbol = self.symbol_of(name);
        let text = self.values.text(symbol);
        let is_implied = is_special(&text)
            && !NOT_IMPLIED.contains(&&*text)
            && (matches!(self.values.get(object), Value::Instance { .. } | Value::Module(_))
                || &*text == "__init_subclass__");
        for direction in [Direction::Read, Direction::Write] {
            let accesses = self.escaped.accesses(direction);
            // A name that waits has been held to every pattern.
            let matches = |pattern: &Symbol| ir::matches(&self.values.text(*pattern), &text);
            let is_accessed = (is_implied && direction == Direction::Read)
                || accesses.names.contains(&symbol)
                || (!accesses.waiting.contains_key(&symbol)
                    && accesses.patterns.iter().any(matches));
            match is_accessed {
                true => self.access_escaped(direction, object, symbol),
                false => accesses.waiting.entry(symbol).or_default().push(object),
            }
        }
    }

    pub(crate) fn read_escaped(&mut self, object: ValueId, name: Symbol) {
        self.access_escaped(Direction::Read, object, name);
    }

    fn access_escaped(&mut self, direction: Direction, object: ValueId, name: Symbol) {
        let site = self.uncertain_site(object);
        let constraint = match direction {
            Direction::Read
                if &*self.values.text(name) == "__getattr__" && self.type_of(object).is_some() =>
            {
                let (asked, to) = (
                    self.constant_of(Value::EscapedString),
                    self.escaping(self.package_of(object)),
                );
                Constraint::Special {
                    call: self.simple_call(site, &[asked], to),
                    name,
                    kind: ir::Special::IfDefined,
                }
            }
            Direction::Read => {
                let to = self.escaping(self.package_of(object));
                Constraint::Load(Read { has_fallback: false, ..Read::new(name, to, site) })
            }
            Direction::Write => {
                Constraint::Store(Write { name, from: self.constant_of(Value::Unknown), site })
            }
        };
        self.apply_later(constraint, object);
    }

    pub(crate) fn read_on_unknown(&mut self, name: Symbol) {
        if !self.access_on_unknown(Direction::Read, name) {
            return;
        }
        match &*self.values.text(name) {
            "__dict__" => self.use_strings_as_members(),
            "__path__" => {
                self.escaped.lists_modules = true;
                self.import_by_strings();
            }
            _ => {}
        }
    }

    pub(crate) fn write_on_unknown(&mut self, name: Symbol) {
        self.access_on_unknown(Direction::Write, name);
    }

    pub(crate) fn use_strings_as_members(&mut self) {
        let any = self.values.symbol(&WILDCARD.to_string());
        self.access_on_unknown(Direction::Read, any);
    }

    /// The name may be a pattern. Says whether it is new.
    fn access_on_unknown(&mut self, direction: Direction, name: Symbol) -> bool {
        let (accesses, text) = (self.escaped.accesses(direction), self.values.text(name));
        if !accesses.names.insert(name) {
            return false;
        }
        let mut names = vec![name];
        if is_unconstrained(&text) {
            if !std::mem::replace(&mut accesses.takes_strings, true) {
                self.escaped
                    .strings
                    .clone()
                    .into_iter()
                    .for_each(|it| self.access_by_string(direction, it));
            }
            return true;
        } else if text.contains(WILDCARD) {
            accesses.patterns.push(name);
            names = accesses
                .waiting
                .keys()
                .copied()
                .filter(|it| ir::matches(&text, &self.values.text(*it)))
                .collect();
        }
        for name in names {
            let objects = self.escaped.accesses(direction).waiting.swap_remove(&name);
            objects
                .into_iter()
                .flatten()
                .for_each(|object| self.access_escaped(direction, object, name));
        }
        true
    }

    /// A string may have been split at its dots, or had its hyphens replaced.
    fn access_by_string(&mut self, direction: Direction, string: Symbol) {
        let text = self.values.text(string).replace('-', "_");
        for part in text.split(['.', ':', '/']).filter(|part| !is_unconstrained(part)) {
            let part = self.values.symbol(part);
            self.access_on_unknown(direction, part);
        }
    }

    fn use_escaped_string(&mut self, string: Symbol) {
        self.escaped.strings.push(string);
        for direction in [Direction::Read, Direction::Write] {
            if self.escaped.accesses(direction).takes_strings {
                self.access_by_string(direction, string);
            }
        }
        self.import_by_string(string);
    }

    pub(crate) fn use_strings_as_modules(&mut self, site: SiteId) {
        if self.escaped.any_import.is_none() {
            self.escaped.any_import = Some(site);
            self.import_by_strings();
        }
    }

    fn import_by_strings(&mut self) {
        self.escaped.strings.clone().into_iter().for_each(|it| self.import_by_string(it));
    }

    /// A string may name a module, or a member of one.
    fn import_by_string(&mut self, string: Symbol) {
        let Some(site) = self.escaped.any_import else { return };
        let (text, from) = (self.values.text(string), self.frames.at(site).module);
        let mut found = Vec::new();
        let ends = text.match_indices(['.', ':']).map(|(end, _)| end).chain([text.len()]);
        for name in
            ends.map(|end| &text[..end]).filter(|name| !name.is_empty() && !is_unconstrained(name))
        {
            let mut named = Vec::new();
            if name.contains(WILDCARD) {
                named = self.program.matching(name);
            } else if let (false, Import::Found(module)) =
                (name.starts_with('.'), self.program.resolve(from, name))
            {
                named.push(module);
            }
            if self.escaped.lists_modules && name.len() == text.len() && name.contains(WILDCARD) {
                found.extend(named.iter().flat_map(|module| self.program.children(*module)));
            }
            found.extend(named);
        }
        for module in found {
            let module = self.load_module(module, site, Link::ComputedImport);
            self.escape(module, self.package_of(module));
        }
    }

    /// A word in a template or in generated code is a member that is read, or any other name.
    pub(crate) fn use_word(&mut self, word: &str) {
        let string = self.values.string(word);
        self.escape(string, ir::PROJECT);
        self.access_by_string(Direction::Read, self.symbol_of(string));
    }

    /// The code can use the module's variables, and every word in the strings of its package.
    pub(crate) fn evaluate(&mut self, site: SiteId) {
        let frame = self.frames.at(site);
        let module = self.values.id(Value::Module(frame.module));
        self.escape(module, frame.package);
        self.use_strings_as_modules(site);
        if self.escaped.evaluating_packages.insert(frame.package) {
            self.modules
                .of_package(frame.package)
                .into_iter()
                .for_each(|it| self.quote_if_evaluated(it));
        }
    }

    pub(crate) fn quote_if_evaluated(&mut self, module: ModuleId) {
        if self.escaped.evaluating_packages.contains(&self.modules.package(module)) {
            let code = Arc::clone(self.modules.code(module));
            for word in code.words.iter().map(|word| code.name(*word)) {
                let symbol = self.values.symbol(word);
                match word.contains('.') {
                    true => self.use_word(word),
                    false => self.read_on_unknown(symbol),
                }
            }
        }
    }
}
