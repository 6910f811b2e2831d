//! Matches the names that are used on unknown values with the members of escaped objects.
//!
//! A member escapes once its name is read on an unknown value, runs once that name is called on
//! one, and becomes unknown once that name is written on one.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use indexmap::IndexMap;
use ir::{ModuleId, PackageId, WILDCARD, is_unconstrained};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::Solver;
use crate::classes::is_special;
use crate::constraints::Constraint;
use crate::frames::SiteId;
use crate::graph::{Link, Node};
use crate::objects::{Read, Write};
use crate::patterns::Signature;
use crate::values::{Symbol, Value, ValueId, known};

/// The special members that Python does not use implicitly on an arbitrary object.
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
pub struct Unknown {
    /// Indexed by [`Use`].
    uses: [Uses; 3],
    /// The members that the platform calls.
    protocol: FxHashSet<Symbol>,
    /// The escaped strings, by the package in which they escaped.
    strings: IndexMap<PackageId, Vec<Symbol>, FxBuildHasher>,
    /// For each importer, the site of an import whose name is unknown.
    imports: IndexMap<ModuleId, SiteId, FxBuildHasher>,
    evaluating_packages: FxHashMap<PackageId, SiteId>,
}

#[derive(Default)]
struct Uses {
    /// Each name or pattern, with the site that stands for all its uses.
    names: FxHashMap<Symbol, SiteId>,
    patterns: Vec<(Signature, Symbol, SiteId)>,
    /// By package, the site that stands for all uses of an unknown name.
    any: IndexMap<PackageId, SiteId, FxBuildHasher>,
    /// By name, the escaped objects that have a field of a name which has not been used yet.
    waiting: IndexMap<Symbol, Vec<ValueId>, FxBuildHasher>,
    /// The signatures of the names in `waiting`, in the same order.
    signatures: Vec<Signature>,
}

impl Uses {
    fn stop_waiting(&mut self, name: Symbol) -> Vec<ValueId> {
        let Some((position, _, objects)) = self.waiting.swap_remove_full(&name) else {
            return Vec::new();
        };
        self.signatures.swap_remove(position);
        objects
    }
}

/// How a name is used on an unknown value.
#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    Read,
    Write,
    Call,
}

impl Solver<'_> {
    pub(crate) fn use_protocol_members(&mut self) {
        for member in self.program.protocol_members() {
            let name = self.values.symbol(member);
            self.unknown.protocol.insert(name);
        }
    }

    pub(crate) fn note_escaped_field(&mut self, object: ValueId, name: ValueId) {
        let symbol = self.symbol_of(name);
        if object == self.objects.builtin.global && self.is_declared(object, symbol) {
            return;
        }
        let text = self.values.text(symbol);
        // These fields only name the module, which has escaped, or a package that is loaded.
        if matches!(self.values.get(object), Value::Module(_))
            && ["__name__", "__package__"].contains(&&*text)
        {
            return;
        }
        let is_implied = !self.has_prototypes()
            && is_special(&text)
            && !NOT_IMPLIED.contains(&&*text)
            && (matches!(
                self.values.get(object),
                Value::Instance { .. } | Value::Module(_) | Value::Inheritors(_)
            ) || &*text == "__init_subclass__");
        let kinds = if self.has_prototypes() { 3 } else { 2 };
        if is_implied || self.unknown.protocol.contains(&symbol) {
            let (site, kind) = (
                self.uncertain_site(object),
                if self.has_prototypes() { Use::Call } else { Use::Read },
            );
            self.use_escaped(kind, object, symbol, site);
        }
        for kind in [Use::Read, Use::Write, Use::Call].into_iter().take(kinds) {
            self.await_use(kind, object, symbol);
        }
    }

    pub(crate) fn await_use(&mut self, kind: Use, object: ValueId, name: Symbol) {
        let (uses, text) = (&mut self.unknown.uses[kind as usize], self.values.str(name));
        if let Some(&site) = uses.names.get(&name) {
            return self.use_escaped(kind, object, name, site);
        }
        // A name that is already waiting has been compared with every pattern.
        if let Some(objects) = uses.waiting.get_mut(&name) {
            return objects.push(object);
        }
        let signature = Signature::of_name(text);
        let mut candidates = uses.patterns.iter().filter(|it| it.0.may_match(signature));
        match candidates.find(|it| ir::matches(self.values.str(it.1), text)) {
            Some(&(_, _, site)) => self.use_escaped(kind, object, name, site),
            None => {
                uses.waiting.insert(name, vec![object]);
                uses.signatures.push(signature);
            }
        }
    }

    pub(crate) fn use_escaped(&mut self, kind: Use, object: ValueId, name: Symbol, site: SiteId) {
        if let Value::Inheritors(inheritors) = self.values.get(object) {
            return self.use_inherited(kind, inheritors, name, site);
        }
        let is_instance = matches!(self.values.get(object), Value::Instance { .. });
        let constraint = match kind {
            // The class's member of that name is handled once for all its inheritors.
            Use::Read if is_instance && !self.has_prototypes() && name != known::CLASS => {
                let (field, to) = (self.field(object, name), self.escaping(site));
                return self.copy(to, field);
            }
            Use::Write if is_instance && !self.has_prototypes() => {
                let field = self.field(object, name);
                return self.put(field, Value::Unknown);
            }
            Use::Read => {
                let read = Read::new(name, self.escaping(site), site);
                Constraint::Read(Read { runs_hooks: self.has_prototypes(), ..read })
            }
            Use::Write
                if self.is_definition(object, name)
                    || (!self.has_prototypes()
                        && matches!(self.values.get(object), Value::Module(_))) =>
            {
                return;
            }
            Use::Write => {
                Constraint::Write(Write { name, from: self.constant_of(Value::Unknown), site })
            }
            Use::Call => Constraint::Method { call: self.unknown_call(site, Link::SameName), name },
        };
        self.enqueue(constraint, object);
    }

    /// Whether the member is a module's variable or a class's method. Code that replaces one is
    /// assumed to name the module or class.
    pub(crate) fn is_definition(&self, object: ValueId, name: Symbol) -> bool {
        match self.values.get(object) {
            Value::Module(_) | Value::Class(_) | Value::Prototype(_) => {
                self.is_declared(object, name)
            }
            _ => false,
        }
    }

    pub(crate) fn read_on_unknown(&mut self, name: Symbol, site: SiteId) {
        self.use_on_unknown(Use::Read, name, site);
        if name == known::DICT {
            self.use_on_unknown(Use::Read, known::ANY, site);
        }
    }

    /// Records that a name or a pattern is used on an unknown value.
    pub(crate) fn use_on_unknown(&mut self, kind: Use, name: Symbol, at: SiteId) {
        if is_unconstrained(self.values.str(name)) {
            return self.use_strings_as_members(kind, at);
        }
        let known = self.unknown.uses[kind as usize].names.get(&name).copied();
        let site =
            known.unwrap_or_else(|| self.pseudo_frame(Node::Junction, self.platform_site(), true));
        self.add_edge(at, self.frames.site(site).frame, Link::SameName);
        if known.is_some() {
            return;
        }
        let (uses, text) = (&mut self.unknown.uses[kind as usize], self.values.text(name));
        uses.names.insert(name, site);
        let mut names = vec![name];
        if text.contains(WILDCARD) {
            let signature = Signature::of_pattern(&text);
            uses.patterns.push((signature, name, site));
            let candidates =
                uses.signatures.iter().enumerate().filter(|it| signature.may_match(*it.1));
            let waiting = candidates.filter_map(|it| Some(*uses.waiting.get_index(it.0)?.0));
            names = waiting.filter(|it| ir::matches(&text, self.values.str(*it))).collect();
        }
        for name in names {
            for object in self.unknown.uses[kind as usize].stop_waiting(name) {
                self.use_escaped(kind, object, name, site);
            }
        }
    }

    /// Handles an unknown name, which is any string that escaped in the package or in the project.
    fn use_strings_as_members(&mut self, kind: Use, at: SiteId) {
        let package = self.package_at(at);
        let known = self.unknown.uses[kind as usize].any.get(&package).copied();
        let site = known.unwrap_or_else(|| self.pseudo_frame(Node::Junction, at, true));
        self.add_edge(at, self.frames.site(site).frame, Link::Computed);
        if known.is_none() {
            self.unknown.uses[kind as usize].any.insert(package, site);
            for string in self.strings_of(&[package, ir::PROJECT]) {
                self.use_as_member(kind, string, site);
            }
        }
    }

    fn strings_of(&self, packages: &[PackageId]) -> Vec<Symbol> {
        packages.iter().filter_map(|it| self.unknown.strings.get(it)).flatten().copied().collect()
    }

    /// Uses a string as a member name. Code may have split it at its dots, or replaced its hyphens.
    fn use_as_member(&mut self, kind: Use, string: Symbol, site: SiteId) {
        let text = self.values.text(string);
        let respelled = text.replace('-', "_");
        // The first part of a module's name is not a member.
        let is_dotted = !self.has_prototypes()
            && text.find('.').is_some_and(|at| at > 0)
            && !text.contains(WILDCARD);
        let is_module =
            is_dotted && !self.program.matching(self.frames.at(site).module, &text).is_empty();
        let parts = respelled.split(['.', ':', '/']).skip(usize::from(is_module));
        for part in parts.chain([&*text]).filter(|part| !is_unconstrained(part)) {
            let part = self.values.symbol(part);
            self.use_on_unknown(kind, part, site);
        }
    }

    pub(crate) fn use_escaped_string(&mut self, string: Symbol, package: PackageId) {
        self.unknown.strings.entry(package).or_default().push(string);
        for kind in [Use::Read, Use::Write, Use::Call] {
            let any = &self.unknown.uses[kind as usize].any;
            let site = any.get(&package).or(any.values().next().filter(|_| package == ir::PROJECT));
            if let Some(&site) = site {
                self.use_as_member(kind, string, site);
            }
        }
        for position in 0..self.unknown.imports.len() {
            let site = self.unknown.imports[position];
            if self.may_name_module(string, package, site) {
                self.import_by_string(string, site);
            }
        }
    }

    /// Whether an escaped string may name a module. A plain word is usually something else, so in
    /// Python it counts only if it escaped in the importing package or in the project.
    fn may_name_module(&self, string: Symbol, package: PackageId, importer: SiteId) -> bool {
        let text = self.values.str(string);
        [ir::PROJECT, self.package_at(importer)].contains(&package)
            || self.has_prototypes()
            || (text.contains(['.', ':']) && !text.contains(WILDCARD) && !text.ends_with('.'))
    }

    pub(crate) fn use_strings_as_modules(&mut self, site: SiteId) {
        // Python's packages share one namespace, so a name means the same in each module of a
        // package.
        let importer =
            if self.has_prototypes() { self.frames.at(site).module } else { self.package_at(site) };
        if !self.unknown.imports.contains_key(&importer) {
            self.unknown.imports.insert(importer, site);
            for (package, strings) in self.unknown.strings.clone() {
                let named: Vec<Symbol> = strings
                    .into_iter()
                    .filter(|it| self.may_name_module(*it, package, site))
                    .collect();
                named.into_iter().for_each(|it| self.import_by_string(it, site));
            }
        }
    }

    fn import_by_string(&mut self, string: Symbol, site: SiteId) {
        let (text, from) = (self.values.text(string), self.frames.at(site).module);
        for module in self.program.named_by(from, &text) {
            let module = self.load_module(module, site, Link::Computed);
            self.escape(module, site);
        }
    }

    /// Uses a word from settings or generated code as a member that is read, and as an escaped
    /// string.
    pub(crate) fn use_word(&mut self, word: &str, site: SiteId) {
        let string = self.values.string(word);
        self.escape(string, site);
        self.use_as_member(Use::Read, self.symbol_of(string), site);
    }

    /// Handles `eval`: the evaluated code can use every word in the strings of its package.
    pub(crate) fn evaluate(&mut self, site: SiteId) {
        let package = self.package_at(site);
        if let Entry::Vacant(first) = self.unknown.evaluating_packages.entry(package) {
            first.insert(site);
            self.modules
                .of_package(package)
                .into_iter()
                .for_each(|it| self.use_words_if_evaluated(it));
        }
    }

    pub(crate) fn use_words_if_evaluated(&mut self, module: ModuleId) {
        let package = self.frames.get(self.modules.frame(module)).package;
        if let Some(&site) = self.unknown.evaluating_packages.get(&package) {
            let code = Arc::clone(self.modules.code(module));
            for word in code.words.iter().map(|word| code.name(*word)) {
                let symbol = self.values.symbol(word);
                match word.contains('.') {
                    true => self.use_word(word, site),
                    false => self.read_on_unknown(symbol, site),
                }
            }
        }
    }
}
