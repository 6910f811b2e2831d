//! The second phase: what can become of values that are lost from sight.

use domain::code::Link;
use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::CallSite;
use super::cells::CellId;
use super::rules::{Distance, Guess, Rule, Sweep};
use super::values::{Closure, FOREIGN, Kind, UNKNOWN, ValueId};
use super::{Linker, Site, Symbol};
use crate::facts::{CallKind, OFFERED, ObjectKind, Var};
use crate::index::{PROJECT, UnitId};

/// Whose members a name is matched against.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Pool {
    /// Those stored on something unknown, which any holder may therefore have.
    Anywhere,
    /// Those, and the members of loose holders.
    Loose,
    /// Those that traits lend to the platform's types.
    Lent,
}

/// Members by name alone.
#[derive(Default)]
pub struct Names {
    pools: FxHashMap<(Symbol, Pool), CellId>,
    used: FxHashSet<(Symbol, Pool, bool)>,
    /// Computed names that are used on something unknown.
    patterns: Vec<(u32, Site)>,
    constructed: FxHashSet<ValueId>,
    called_bare: FxHashSet<Symbol>,
    /// Each with the place whose generated code can use all of it.
    exposed_units: FxHashMap<UnitId, Site>,
    protocol: FxHashMap<Symbol, bool>,
}

impl Linker<'_> {
    fn pool(&mut self, name: Symbol, which: Pool) -> CellId {
        if let Some(pool) = self.names.pools.get(&(name, which)) {
            return *pool;
        }
        let pool = self.cells.unbounded();
        self.names.pools.insert((name, which), pool);
        if which == Pool::Loose {
            let anywhere = self.pool(name, Pool::Anywhere);
            self.cells.watch(anywhere, Rule::Copy(pool));
            for (pattern, site) in self.names.patterns.clone() {
                self.match_pattern(pattern, name, pool, site);
            }
        }
        pool
    }

    fn is_protocol(&mut self, name: Symbol) -> bool {
        let look_up = || self.world.language().is_protocol(&self.symbols[name as usize]);
        *self.names.protocol.entry(name).or_insert_with(look_up)
    }

    fn match_pattern(&mut self, pattern: u32, name: Symbol, cell: CellId, site: Site) {
        if self.patterns[pattern as usize].matches(self.text_of(name)) {
            self.cells
                .watch(cell, Rule::Guess(Guess::Escape(Distance::Held, Link::Computed), site));
        }
    }

    /// A member is read from something that may have any of that pool's.
    pub(super) fn use_name(&mut self, name: Symbol, which: Pool, chained: bool, site: Site) {
        if self.names.used.insert((name, which, chained)) {
            let pool = self.pool(name, which);
            self.cells.watch(pool, Rule::Guess(Guess::Named { chained }, site));
        }
    }

    pub(super) fn call_bare(&mut self, name: Symbol, site: Site) {
        if self.names.called_bare.insert(name) {
            let pool = self.pool(name, Pool::Loose);
            self.cells.watch(pool, Rule::Guess(Guess::Bare, site));
        }
    }

    pub(super) fn store_anywhere(&mut self, name: Symbol, from: CellId, site: Site) {
        self.pool(name, Pool::Loose);
        let pool = self.pool(name, Pool::Anywhere);
        self.cells.watch(from, Rule::Copy(pool));
        if self.is_protocol(name) {
            self.cells.watch(from, Rule::escape(site));
        }
    }

    /// A value that a full cell turned away escapes where it was made.
    pub(super) fn lose(&mut self, value: ValueId) {
        if self.value(value).escaped.is_none() && self.kind(value) != Kind::Untracked {
            let origin = self.value(value).origin;
            self.cells.deliver(Rule::escape(origin), value);
        }
    }

    pub(super) fn guess(&mut self, value: ValueId, guess: Guess, site: Site) {
        match guess {
            Guess::Escape(distance, link) => {
                let is_abroad = distance == Distance::Near
                    && self.value(value).unit != self.graph.unit_of(site.node);
                self.escape(value, if is_abroad { Distance::Abroad } else { distance }, link, site);
            }
            Guess::Passed(cell, distance) => {
                // A package hands its own classes to helpers that decorate or register them.
                let is_decorated = self.kind(value) == Kind::Class
                    && self.value(value).unit == self.graph.unit_of(site.node);
                let distance = if is_decorated || self.cells.is_blurred(cell) {
                    Distance::Held
                } else {
                    distance
                };
                self.guess(value, Guess::Escape(distance, Link::Escapes), site);
            }
            Guess::Named { chained } => match self.kind(value) {
                Kind::Object(ObjectKind::Collection) => {
                    self.escape(value, Distance::Near, Link::SameName, site)
                }
                _ if chained => self.sweep(value, Sweep::Loosen, site),
                _ => self.escape(value, Distance::Near, Link::SameName, site),
            },
            Guess::Computed { pattern, called, of_this } => {
                self.load_computed(value, pattern, called, of_this, site)
            }

            Guess::Protocol(name) => {
                let fits = |closure: Closure| {
                    let function = self.graph.file(closure.file).1.function(closure.function);
                    self.world.language().fits_protocol(self.text_of(name), function)
                };
                if !matches!(self.kind(value), Kind::Function(closure) if !fits(closure)) {
                    self.escape(value, Distance::Near, Link::Escapes, site);
                }
            }
            Guess::Bare => {
                let needs_arguments = |closure: Closure| {
                    let parameters =
                        &self.graph.file(closure.file).1.function(closure.function).parameters;
                    // A variadic parameter is listed many times.
                    parameters.first().is_some_and(|first| {
                        parameters.get(1).is_none_or(|second| second.var != first.var)
                    })
                };
                if !matches!(self.kind(value), Kind::Function(closure) if needs_arguments(closure))
                {
                    self.escape(value, Distance::Near, Link::SameName, site);
                }
            }
            Guess::Generated if self.kind(value) == Kind::Object(ObjectKind::Collection) => {
                let elements = self.elements_of(value);
                self.cells.watch(elements, Rule::Guess(guess, site));
            }
            Guess::Generated if self.value(value).unit == self.graph.unit_of(site.node) => {}
            Guess::Generated => self.expose_unit(self.values[value as usize].unit, site),
            Guess::GeneratedForOwn => self.expose_unit(self.graph.unit_of(site.node), site),
            Guess::Constructed => match self.kind(value) {
                Kind::Class => {
                    let instance = self.instance(value);
                    self.sweep(instance, Sweep::Loosen, site);
                }
                Kind::Instance(_) => self.sweep(value, Sweep::Loosen, site),
                Kind::Object(_) if self.names.constructed.insert(value) => {
                    let elements = self.elements_of(value);
                    self.cells.watch(elements, Rule::Guess(guess, site));
                }
                _ => {}
            },
        }
    }

    fn escape(&mut self, value: ValueId, distance: Distance, link: Link, site: Site) {
        let kind = self.kind(value);
        if kind == Kind::Untracked || self.value(value).escaped >= Some(distance) {
            return;
        }
        self.value(value).escaped = Some(distance);
        let exposed_from = match kind {
            Kind::Unbound(function) => {
                return self.escape(function, distance, link, site);
            }
            Kind::Opaque { unit, name } => {
                let node = self.opaque_node(unit, name);
                return self.edge(site, node, link);
            }
            Kind::Function(closure) => {
                let frame = self.shared_frame(value, closure);
                self.edge(site, frame, link);

                let result = self.slot(frame, Var::RESULT_SLOT);
                let inside = Site { node: frame, line: self.value(value).origin.line };
                self.cells.watch(result, Rule::escape_held(inside));
                Distance::Abroad
            }
            Kind::Class => {
                let result = self.cells.fresh();
                let call = self.add_call(CallSite {
                    link,
                    ..CallSite::new(result, Vec::new(), CallKind::Plain, site)
                });
                self.cells.deliver(Rule::Call(call), value);
                Distance::Outside
            }
            Kind::Object(_) if !self.value(value).is_api => Distance::Held,
            Kind::Object(_) | Kind::Module(_) => Distance::Abroad,
            Kind::Instance(_) | Kind::Untracked => Distance::Outside,
        };
        // The items of a collection go as far as it does.
        let is_table = exposed_from == Distance::Held;
        let onward =
            if is_table && distance == Distance::Outside { distance } else { Distance::Held };
        if matches!(kind, Kind::Object(_)) {
            let elements = self.elements_of(value);
            self.cells.watch(elements, Rule::Guess(Guess::Escape(onward, Link::Escapes), site));
        }
        self.sweep(value, Sweep::Loosen, site);
        if distance >= exposed_from {
            self.sweep(value, Sweep::Expose(onward, Link::Escapes), site);
        }
    }

    fn expose_unit(&mut self, unit: UnitId, site: Site) {
        if unit != PROJECT && !self.names.exposed_units.contains_key(&unit) {
            self.names.exposed_units.insert(unit, site);
            let modules: Vec<ValueId> = self.modules.iter().map(|module| module.value).collect();
            modules.into_iter().for_each(|module| self.expose_late(module));
        }
    }

    /// Exposes a module if its whole package is.
    pub(super) fn expose_late(&mut self, module: ValueId) {
        if let Some(&site) = self.names.exposed_units.get(&self.values[module as usize].unit) {
            self.sweep(module, Sweep::Expose(Distance::Outside, Link::Computed), site);
            // Generated code may call the traits of a package that this one re-exports.
            let name = self.symbol(OFFERED);
            let offered = self.own_member(module, name, None);
            self.cells.watch(offered, Rule::Guess(Guess::Generated, site));
        }
    }

    fn load_computed(
        &mut self,
        holder: ValueId,
        pattern: u32,
        called: bool,
        of_this: bool,
        site: Site,
    ) {
        let is_telling = self.patterns[pattern as usize].is_telling();
        match self.kind(holder) {
            Kind::Untracked => {
                let is_new = !self.names.patterns.iter().any(|(known, _)| *known == pattern);
                if matches!(holder, UNKNOWN | FOREIGN) && is_telling && is_new {
                    self.names.patterns.push((pattern, site));
                    let mut pools: Vec<_> = self
                        .names
                        .pools
                        .iter()
                        .filter(|(key, _)| key.1 == Pool::Loose)
                        .map(|(key, pool)| (key.0, *pool))
                        .collect();
                    pools.sort_unstable();
                    pools
                        .into_iter()
                        .for_each(|(name, pool)| self.match_pattern(pattern, name, pool, site));
                }
            }
            Kind::Opaque { .. } => self.escape(holder, Distance::Near, Link::Computed, site),
            // A library that inspects or copies its own functions keeps their names, which are matched.
            Kind::Function(_) | Kind::Class
                if !called
                    && !is_telling
                    && !of_this
                    && self.values[holder as usize].unit == self.graph.unit_of(site.node)
                    && !self.is_own(holder) =>
            {
                self.sweep(holder, Sweep::Loosen, site);
            }
            Kind::Instance(class) if of_this && self.kind(class) == Kind::Class => {
                self.sweep(holder, Sweep::Matching { pattern, downward: false }, site);
                self.sweep(class, Sweep::Matching { pattern, downward: true }, site);
            }
            _ => self.sweep(holder, Sweep::Matching { pattern, downward: of_this }, site),
        }
    }

    pub(super) fn sweep(&mut self, holder: ValueId, sweep: Sweep, site: Site) {
        if matches!(self.kind(holder), Kind::Untracked | Kind::Opaque { .. }) {
            return;
        }
        if self.value(holder).sweeps.iter().any(|(known, _)| *known == sweep) {
            return;
        }
        self.value(holder).sweeps.push((sweep, site));
        for (name, cell) in self.value(holder).members.clone() {
            self.sweep_member(holder, sweep, site, name, cell);
        }
        for (parent, _) in self.value(holder).parents.clone() {
            self.sweep_parent(parent, sweep, site);
            if sweep == Sweep::Loosen {
                self.pass_down(parent, holder);
            }
        }
        match sweep {
            Sweep::Loosen if self.value(holder).is_driven && !self.is_own(holder) => {
                self.expose_own_members(holder, site)
            }
            Sweep::Matching { downward: true, .. } => {
                for child in self.value(holder).children.clone() {
                    self.pass_down(holder, child);
                }
            }
            _ => {}
        }
    }

    /// A base's computed lookup on its receiver reaches the members of heirs that are in use.
    fn pass_down(&mut self, parent: ValueId, child: ValueId) {
        if self.value(child).is_loose() {
            for (sweep, site) in self.value(parent).sweeps.clone() {
                if matches!(sweep, Sweep::Matching { downward: true, .. }) {
                    self.cells.deliver(Rule::Sweep(sweep, site), child);
                }
            }
        }
    }

    pub(super) fn expose_own_members(&mut self, class: ValueId, site: Site) {
        self.cells.deliver(Rule::Sweep(Sweep::Expose(Distance::Held, Link::Escapes), site), class);
    }

    pub(super) fn sweep_parent(&mut self, parent: ValueId, sweep: Sweep, site: Site) {
        let sweep = match sweep {
            Sweep::Matching { pattern, .. } => Sweep::Matching { pattern, downward: false },
            Sweep::Expose(Distance::Held, _) if self.value(parent).is_api => Sweep::Loosen,
            Sweep::Enter(entrance) if !self.is_own(parent) => entrance.for_inherited(),
            _ => sweep,
        };
        self.cells.deliver(Rule::Sweep(sweep, site), parent);
    }

    pub(super) fn sweep_member(
        &mut self,
        holder: ValueId,
        sweep: Sweep,
        site: Site,
        name: Symbol,
        cell: CellId,
    ) {
        match sweep {
            Sweep::Loosen => {
                let pool = self.pool(name, Pool::Loose);
                self.cells.watch(cell, Rule::Copy(pool));
                let is_module = matches!(self.kind(holder), Kind::Module(_));
                if self.kind(holder) == Kind::Class {
                    // Zero values and reflection make a value of each field's type.
                    self.cells.watch(cell, Rule::Guess(Guess::Constructed, site));
                }
                if !is_module {
                    self.cells.watch(cell, Rule::Held(holder));
                }
                if !is_module && self.is_protocol(name) {
                    self.cells.watch(cell, Rule::Guess(Guess::Protocol(name), site));
                }
            }
            Sweep::Lend => {
                let pool = self.pool(name, Pool::Lent);
                self.cells.watch(cell, Rule::Copy(pool));
            }
            Sweep::Expose(distance, link) => {
                self.cells.watch(cell, Rule::Guess(Guess::Escape(distance, link), site))
            }
            Sweep::Matching { pattern, .. } => self.match_pattern(pattern, name, cell, site),
            Sweep::Enter(entrance) => self.enter_member(entrance, name, cell, site),
        }
    }
}
