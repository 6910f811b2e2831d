//! The second phase: escape analysis, and matching members by name for values that are no longer
//! tracked.

use domain::code::Link;
use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::CallSite;
use super::cells::CellId;
use super::constraints::{Constraint, Effect, EscapeLevel, MemberAction};
use super::values::{Closure, FOREIGN, Kind, UNKNOWN, ValueId};
use super::{Linker, Site, Symbol};
use crate::facts::{CallKind, ObjectKind, REEXPORTS, Var};
use crate::index::{PROJECT, UnitId};

/// The set of members that a name is matched against.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum NameGroup {
    /// Members that were stored on an unknown value, and that any holder may therefore have.
    StoredOnUnknown,
    /// Those members, and the members of every holder that is matched by name.
    MatchedByName,
    /// Members that traits add to the platform's types.
    OnPlatformTypes,
}

/// The state for matching members by name, regardless of their holder.
#[derive(Default)]
pub struct Names {
    groups: FxHashMap<(Symbol, NameGroup), CellId>,
    used: FxHashSet<(Symbol, NameGroup, bool)>,
    /// The patterns of computed names that are used on an unknown value.
    patterns: Vec<(u32, Site)>,
    constructed: FxHashSet<ValueId>,
    called_without_arguments: FxHashSet<Symbol>,
    /// The packages that escape entirely, each with the site of the generated code that can use it.
    escaped_units: FxHashMap<UnitId, Site>,
    protocol: FxHashMap<Symbol, bool>,
}

impl Linker<'_> {
    fn group_cell(&mut self, name: Symbol, group: NameGroup) -> CellId {
        if let Some(members) = self.names.groups.get(&(name, group)) {
            return *members;
        }
        let members = self.cells.unbounded();
        self.names.groups.insert((name, group), members);
        if group == NameGroup::MatchedByName {
            let on_unknown = self.group_cell(name, NameGroup::StoredOnUnknown);
            self.cells.watch(on_unknown, Constraint::Copy(members));
            for (pattern, site) in self.names.patterns.clone() {
                self.match_pattern(pattern, name, members, site);
            }
        }
        members
    }

    fn is_protocol(&mut self, name: Symbol) -> bool {
        let look_up = || self.view.language().is_protocol(&self.symbols[name as usize]);
        *self.names.protocol.entry(name).or_insert_with(look_up)
    }

    fn match_pattern(&mut self, pattern: u32, name: Symbol, cell: CellId, site: Site) {
        if self.patterns[pattern as usize].matches(self.text_of(name)) {
            self.cells.watch(
                cell,
                Constraint::Possible(Effect::Escape(EscapeLevel::Indirect, Link::Computed), site),
            );
        }
    }

    /// Records that a member of this name is read from a value that may have any member of the
    /// group.
    pub(super) fn use_name(&mut self, name: Symbol, group: NameGroup, chained: bool, site: Site) {
        if self.names.used.insert((name, group, chained)) {
            let members = self.group_cell(name, group);
            self.cells.watch(members, Constraint::Possible(Effect::Named { chained }, site));
        }
    }

    pub(super) fn call_without_arguments(&mut self, name: Symbol, site: Site) {
        if self.names.called_without_arguments.insert(name) {
            let members = self.group_cell(name, NameGroup::MatchedByName);
            self.cells.watch(members, Constraint::Possible(Effect::CalledWithoutArguments, site));
        }
    }

    pub(super) fn store_on_unknown(&mut self, name: Symbol, from: CellId, site: Site) {
        self.group_cell(name, NameGroup::MatchedByName);
        let members = self.group_cell(name, NameGroup::StoredOnUnknown);
        self.cells.watch(from, Constraint::Copy(members));
        if self.is_protocol(name) {
            self.cells.watch(from, Constraint::escape(site));
        }
    }

    /// A value that did not fit into a cell escapes at the site that created it.
    pub(super) fn escape_overflow(&mut self, value: ValueId) {
        if self.value(value).escaped.is_none() && self.kind(value) != Kind::Untracked {
            let origin = self.value(value).origin;
            self.cells.deliver(Constraint::escape(origin), value);
        }
    }

    pub(super) fn apply_effect(&mut self, value: ValueId, effect: Effect, site: Site) {
        match effect {
            Effect::Escape(level, link) => {
                let is_other_unit = level == EscapeLevel::Linked
                    && self.value(value).unit != self.graph.unit_of(site.node);
                self.escape(
                    value,
                    if is_other_unit { EscapeLevel::OtherUnit } else { level },
                    link,
                    site,
                );
            }
            Effect::Passed(cell, level) => {
                // A package passes its own classes to helpers that only decorate or register them.
                let is_decorated = self.kind(value) == Kind::Class
                    && self.value(value).unit == self.graph.unit_of(site.node);
                let level = if is_decorated || self.cells.is_imprecise(cell) {
                    EscapeLevel::Indirect
                } else {
                    level
                };
                self.apply_effect(value, Effect::Escape(level, Link::Escapes), site);
            }
            Effect::Named { chained } => match self.kind(value) {
                Kind::Object(ObjectKind::Collection) => {
                    self.escape(value, EscapeLevel::Linked, Link::SameName, site)
                }
                _ if chained => self.apply_to_members(value, MemberAction::MatchByName, site),
                _ => self.escape(value, EscapeLevel::Linked, Link::SameName, site),
            },
            Effect::Computed { pattern, called, of_this } => {
                self.load_computed(value, pattern, called, of_this, site)
            }

            Effect::Protocol(name) => {
                let fits = |closure: Closure| {
                    let function = self.graph.file(closure.file).1.function(closure.function);
                    self.view.language().fits_protocol(self.text_of(name), function)
                };
                if !matches!(self.kind(value), Kind::Function(closure) if !fits(closure)) {
                    self.escape(value, EscapeLevel::Linked, Link::Escapes, site);
                }
            }
            Effect::CalledWithoutArguments => {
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
                    self.escape(value, EscapeLevel::Linked, Link::SameName, site);
                }
            }
            Effect::Generated if self.kind(value) == Kind::Object(ObjectKind::Collection) => {
                let elements = self.elements_of(value);
                self.cells.watch(elements, Constraint::Possible(effect, site));
            }
            Effect::Generated if self.value(value).unit == self.graph.unit_of(site.node) => {}
            Effect::Generated => self.escape_unit(self.values[value as usize].unit, site),
            Effect::GeneratedForOwn => self.escape_unit(self.graph.unit_of(site.node), site),
            Effect::Constructed => match self.kind(value) {
                Kind::Class => {
                    let instance = self.instance(value);
                    self.apply_to_members(instance, MemberAction::MatchByName, site);
                }
                Kind::Instance(_) => self.apply_to_members(value, MemberAction::MatchByName, site),
                Kind::Object(_) if self.names.constructed.insert(value) => {
                    let elements = self.elements_of(value);
                    self.cells.watch(elements, Constraint::Possible(effect, site));
                }
                _ => {}
            },
        }
    }

    fn escape(&mut self, value: ValueId, level: EscapeLevel, link: Link, site: Site) {
        let kind = self.kind(value);
        if kind == Kind::Untracked || self.value(value).escaped >= Some(level) {
            return;
        }
        self.value(value).escaped = Some(level);
        let members_escape_from = match kind {
            Kind::Unbound(function) => {
                return self.escape(function, level, link, site);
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
                self.cells.watch(result, Constraint::escape_indirectly(inside));
                EscapeLevel::OtherUnit
            }
            Kind::Class => {
                let result = self.cells.fresh();
                let call = self.add_call(CallSite {
                    link,
                    ..CallSite::new(result, Vec::new(), CallKind::Plain, site)
                });
                self.cells.deliver(Constraint::Call(call), value);
                EscapeLevel::Unlinked
            }
            Kind::Object(_) if !self.value(value).is_api => EscapeLevel::Indirect,
            Kind::Object(_) | Kind::Module(_) => EscapeLevel::OtherUnit,
            Kind::Instance(_) | Kind::Untracked => EscapeLevel::Unlinked,
        };
        // The elements of a collection escape to unlinked code if the collection does.
        let is_table = members_escape_from == EscapeLevel::Indirect;
        let onward =
            if is_table && level == EscapeLevel::Unlinked { level } else { EscapeLevel::Indirect };
        if matches!(kind, Kind::Object(_)) {
            let elements = self.elements_of(value);
            self.cells
                .watch(elements, Constraint::Possible(Effect::Escape(onward, Link::Escapes), site));
        }
        self.apply_to_members(value, MemberAction::MatchByName, site);
        if level >= members_escape_from {
            self.apply_to_members(value, MemberAction::Escape(onward, Link::Escapes), site);
        }
    }

    fn escape_unit(&mut self, unit: UnitId, site: Site) {
        if unit != PROJECT && !self.names.escaped_units.contains_key(&unit) {
            self.names.escaped_units.insert(unit, site);
            let modules: Vec<ValueId> = self.modules.iter().map(|module| module.value).collect();
            modules.into_iter().for_each(|module| self.escape_with_unit(module));
        }
    }

    /// Lets a module's members escape if its whole package has escaped.
    pub(super) fn escape_with_unit(&mut self, module: ValueId) {
        if let Some(&site) = self.names.escaped_units.get(&self.values[module as usize].unit) {
            self.apply_to_members(
                module,
                MemberAction::Escape(EscapeLevel::Unlinked, Link::Computed),
                site,
            );
            // Generated code may call the traits of a package that this one re-exports.
            let name = self.symbol(REEXPORTS);
            let reexports = self.own_member(module, name, None);
            self.cells.watch(reexports, Constraint::Possible(Effect::Generated, site));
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
        let is_selective = self.patterns[pattern as usize].is_selective();
        match self.kind(holder) {
            Kind::Untracked => {
                let is_new = !self.names.patterns.iter().any(|(known, _)| *known == pattern);
                if matches!(holder, UNKNOWN | FOREIGN) && is_selective && is_new {
                    self.names.patterns.push((pattern, site));
                    let mut groups: Vec<_> = self
                        .names
                        .groups
                        .iter()
                        .filter(|(key, _)| key.1 == NameGroup::MatchedByName)
                        .map(|(key, members)| (key.0, *members))
                        .collect();
                    groups.sort_unstable();
                    groups.into_iter().for_each(|(name, members)| {
                        self.match_pattern(pattern, name, members, site)
                    });
                }
            }
            Kind::Opaque { .. } => self.escape(holder, EscapeLevel::Linked, Link::Computed, site),
            // A library that inspects or copies its own functions keeps their names, so matching by
            // name is enough.
            Kind::Function(_) | Kind::Class
                if !called
                    && !is_selective
                    && !of_this
                    && self.values[holder as usize].unit == self.graph.unit_of(site.node)
                    && !self.is_own(holder) =>
            {
                self.apply_to_members(holder, MemberAction::MatchByName, site);
            }
            Kind::Instance(class) if of_this && self.kind(class) == Kind::Class => {
                self.apply_to_members(
                    holder,
                    MemberAction::Matching { pattern, downward: false },
                    site,
                );
                self.apply_to_members(
                    class,
                    MemberAction::Matching { pattern, downward: true },
                    site,
                );
            }
            _ => self.apply_to_members(
                holder,
                MemberAction::Matching { pattern, downward: of_this },
                site,
            ),
        }
    }

    pub(super) fn apply_to_members(&mut self, holder: ValueId, action: MemberAction, site: Site) {
        if matches!(self.kind(holder), Kind::Untracked | Kind::Opaque { .. }) {
            return;
        }
        if self.value(holder).member_actions.iter().any(|(known, _)| *known == action) {
            return;
        }
        self.value(holder).member_actions.push((action, site));
        for (name, cell) in self.value(holder).members.clone() {
            self.apply_to_member(holder, action, site, name, cell);
        }
        for (parent, _) in self.value(holder).parents.clone() {
            self.apply_to_parent(parent, action, site);
            if action == MemberAction::MatchByName {
                self.apply_to_subclass(parent, holder);
            }
        }
        match action {
            MemberAction::MatchByName
                if self.value(holder).is_called_by_base && !self.is_own(holder) =>
            {
                self.escape_own_members(holder, site)
            }
            MemberAction::Matching { downward: true, .. } => {
                for child in self.value(holder).children.clone() {
                    self.apply_to_subclass(holder, child);
                }
            }
            _ => {}
        }
    }

    /// Applies a base's computed look-ups on `this` to a subclass that is in use.
    fn apply_to_subclass(&mut self, parent: ValueId, child: ValueId) {
        if self.value(child).is_matched_by_name() {
            for (action, site) in self.value(parent).member_actions.clone() {
                if matches!(action, MemberAction::Matching { downward: true, .. }) {
                    self.cells.deliver(Constraint::Members(action, site), child);
                }
            }
        }
    }

    pub(super) fn escape_own_members(&mut self, class: ValueId, site: Site) {
        self.cells.deliver(
            Constraint::Members(MemberAction::Escape(EscapeLevel::Indirect, Link::Escapes), site),
            class,
        );
    }

    pub(super) fn apply_to_parent(&mut self, parent: ValueId, action: MemberAction, site: Site) {
        let action = match action {
            MemberAction::Matching { pattern, .. } => {
                MemberAction::Matching { pattern, downward: false }
            }
            MemberAction::Escape(EscapeLevel::Indirect, _) if self.value(parent).is_api => {
                MemberAction::MatchByName
            }
            MemberAction::Enter(external) if !self.is_own(parent) => external.for_inherited(),
            _ => action,
        };
        self.cells.deliver(Constraint::Members(action, site), parent);
    }

    pub(super) fn apply_to_member(
        &mut self,
        holder: ValueId,
        action: MemberAction,
        site: Site,
        name: Symbol,
        cell: CellId,
    ) {
        match action {
            MemberAction::MatchByName => {
                let members = self.group_cell(name, NameGroup::MatchedByName);
                self.cells.watch(cell, Constraint::Copy(members));
                let is_module = matches!(self.kind(holder), Kind::Module(_));
                if self.kind(holder) == Kind::Class {
                    // Zero values and reflection make a value of each field's type.
                    self.cells.watch(cell, Constraint::Possible(Effect::Constructed, site));
                }
                if !is_module {
                    self.cells.watch(cell, Constraint::MemberOf(holder));
                }
                if !is_module && self.is_protocol(name) {
                    self.cells.watch(cell, Constraint::Possible(Effect::Protocol(name), site));
                }
            }
            MemberAction::MatchOnPlatformTypes => {
                let members = self.group_cell(name, NameGroup::OnPlatformTypes);
                self.cells.watch(cell, Constraint::Copy(members));
            }
            MemberAction::Escape(level, link) => {
                self.cells.watch(cell, Constraint::Possible(Effect::Escape(level, link), site))
            }
            MemberAction::Matching { pattern, .. } => self.match_pattern(pattern, name, cell, site),
            MemberAction::Enter(external) => self.enter_member(external, name, cell, site),
        }
    }
}
