//! Reads and writes members, and resolves inheritance.

use rustc_hash::{FxHashMap, FxHashSet};

use super::cells::CellId;
use super::constraints::{Caller, Constraint, Effect, EscapeLevel, MemberAction};
use super::escape::NameGroup;
use super::values::{FOREIGN, INHERITED, Kind, PLATFORM, UNKNOWN, ValueId};
use super::{Linker, Site, Symbol};
use crate::facts::{FunctionKind, Inheritance, ObjectKind, Usage};
use crate::index::PROJECT;

#[derive(Clone, Copy)]
pub struct Load {
    pub to: CellId,
    pub name: Symbol,
    pub usage: Usage,
    pub site: Site,
    /// The receiver that a method is bound to, if that is not the object that it is read from.
    pub receiver: Option<CellId>,
    /// Whether any holder has the member.
    pub found: bool,
    /// Whether the member is called with no arguments, which rules out functions that need one.
    pub has_no_arguments: bool,
}

#[derive(Clone, Copy)]
pub struct Store {
    pub from: CellId,
    pub name: Symbol,
    pub site: Site,
}

#[derive(Clone, Copy, Default)]
struct Slot {
    own: Option<CellId>,
    /// The holder's own values for the member together with the inherited ones.
    visible: Option<CellId>,
    /// Whether the member is part of the holder's definition, and so hides a base's member.
    overrides: bool,
}

#[derive(Default)]
pub struct Members {
    loads: Vec<Load>,
    /// How many loads have been checked for having found nothing.
    checked: usize,
    stores: Vec<Store>,
    slots: FxHashMap<(ValueId, Symbol), Slot>,
    /// The known pairs of child and parent. A set, because a module can have thousands of parents.
    inherited: FxHashSet<(ValueId, ValueId, Inheritance)>,
    /// Look-ups of a holder's member in a base. They wait until the worklist is empty, because only
    /// then is it known whether the holder overrides the member.
    deferred: Vec<(ValueId, Symbol, ValueId)>,
}

impl Load {
    pub fn new(to: CellId, name: Symbol, usage: Usage, site: Site) -> Self {
        Self { to, name, usage, site, receiver: None, found: false, has_no_arguments: false }
    }
}

impl Linker<'_> {
    pub(super) fn add_load(&mut self, load: Load) -> u32 {
        if load.usage == Usage::Called {
            self.use_name(
                load.name,
                NameGroup::StoredOnUnknown,
                load.usage == Usage::Chained,
                load.site,
            );
        }
        self.members.loads.push(load);
        self.members.loads.len() as u32 - 1
    }

    pub(super) fn add_store(&mut self, store: Store) -> u32 {
        self.members.stores.push(store);
        self.members.stores.len() as u32 - 1
    }

    /// Returns a new cell that receives a member of one value.
    pub(super) fn member_of(&mut self, holder: ValueId, name: &str, site: Site) -> CellId {
        let (to, name) = (self.cells.fresh(), self.symbol(name));
        let load = self.add_load(Load::new(to, name, Usage::Implied, site));
        self.cells.deliver(Constraint::Load(load), holder);
        to
    }

    pub(super) fn load(&mut self, id: u32, holder: ValueId) {
        let load = self.members.loads[id as usize];
        match self.kind(holder) {
            Kind::Untracked => {
                self.members.loads[id as usize].found = true;
                self.cells.add(load.to, if holder == INHERITED { UNKNOWN } else { holder });
                if holder != PLATFORM {
                    self.load_by_name(load);
                } else if load.usage != Usage::Implied {
                    self.use_name(load.name, NameGroup::OnPlatformTypes, false, load.site);
                }
                return;
            }
            Kind::Opaque { unit, name } => {
                let member = self.opaque_member(unit, name, load.name);
                self.cells.add(load.to, member);
                return;
            }
            Kind::Unbound(function) => {
                return self.cells.deliver(Constraint::Load(id), function);
            }
            Kind::Object(ObjectKind::Collection) => {
                self.cells.deliver(Constraint::Loaded(id, holder), PLATFORM)
            }
            _ => {}
        }
        let visible = self.lookup(holder, load.name);
        self.cells.watch(visible, Constraint::Loaded(id, holder));
    }

    fn load_by_name(&mut self, load: Load) {
        if load.has_no_arguments {
            self.call_without_arguments(load.name, load.site);
        } else if load.usage != Usage::Implied {
            self.use_name(
                load.name,
                NameGroup::MatchedByName,
                load.usage == Usage::Chained,
                load.site,
            );
        }
    }

    pub(super) fn loaded(&mut self, id: u32, holder: ValueId, mut value: ValueId) {
        self.members.loads[id as usize].found = true;
        let load = self.members.loads[id as usize];
        let receive = |linker: &mut Self, function| match load.receiver {
            Some(receiver) => linker.apply(Constraint::Bind(receiver), function),
            None => linker.bind(function, holder),
        };
        match self.kind(value) {
            Kind::Untracked if value == INHERITED => {
                self.load_by_name(load);
                value = UNKNOWN;
            }
            // In typed languages not every flow is tracked, so a function that is used as a value
            // escapes.
            Kind::Function(closure) => {
                if load.usage == Usage::Value {
                    self.cells.deliver(Constraint::escape_indirectly(load.site), value);
                }
                let is_method = self.function_kind(closure) == FunctionKind::Method;
                if is_method && self.kind(holder) == Kind::Class && load.receiver.is_none() {
                    value = self.derived(Kind::Unbound(value), value);
                } else if is_method {
                    receive(self, value);
                }
            }
            _ => {}
        }
        self.cells.add(load.to, value);
    }

    /// Makes each load that found no member unknown: untracked code must have stored the member.
    pub(super) fn fill_empty_loads(&mut self) {
        for id in std::mem::replace(&mut self.members.checked, self.members.loads.len())
            ..self.members.loads.len()
        {
            let load = self.members.loads[id];
            if !load.found && load.usage != Usage::Implied {
                self.cells.add(load.to, UNKNOWN);
                self.load_by_name(load);
            }
        }
    }

    pub(super) fn store(&mut self, id: u32, holder: ValueId) {
        let Store { from, name, site } = self.members.stores[id as usize];
        match self.kind(holder) {
            // The platform calls the functions in the fields of its own types.
            Kind::Untracked if holder == PLATFORM => {
                self.cells.watch(from, Constraint::PassedToLibrary(from, site));
                self.store_on_unknown(name, from, site);
            }
            Kind::Untracked if holder == UNKNOWN => self.store_on_unknown(name, from, site),
            // Unlinked code may call a value that is stored in one of its members.
            Kind::Untracked | Kind::Opaque { .. } => {
                self.cells
                    .watch(from, Constraint::Possible(Effect::Named { chained: false }, site));
                if holder != PLATFORM && self.graph.unit_of(site.node) == PROJECT {
                    let passed = Effect::Passed(from, EscapeLevel::Unlinked);
                    self.cells.watch(from, Constraint::Possible(passed, site));
                }
            }
            Kind::Unbound(function) => self.cells.deliver(Constraint::Store(id), function),
            _ => {
                let own = self.own_member(holder, name, None);
                self.cells.connect(from, own);
                let is_declared = self.kind(holder) == Kind::Class;
                if is_declared || self.value(holder).origin.node == site.node {
                    self.members.slots.entry((holder, name)).or_default().overrides = true;
                }
                self.match_plain_by_name(holder, site);
            }
        }
    }

    /// Collections and functions flow almost everywhere, so their members are always matched by
    /// name.
    fn match_plain_by_name(&mut self, holder: ValueId, site: Site) {
        let is_plain =
            matches!(self.kind(holder), Kind::Function(_) | Kind::Object(ObjectKind::Collection));
        if is_plain && self.value(holder).members.len() <= 1 {
            self.cells.deliver(Constraint::Members(MemberAction::MatchByName, site), holder);
        }
    }

    /// The cell of a holder's own member. If there is none yet, `given` or a new cell becomes that
    /// cell.
    pub(super) fn own_member(
        &mut self,
        holder: ValueId,
        name: Symbol,
        given: Option<CellId>,
    ) -> CellId {
        let slot = *self.members.slots.entry((holder, name)).or_default();
        if let Some(own) = slot.own {
            return own;
        }
        let own = given.unwrap_or_else(|| self.cells.fresh());
        self.members.slots.insert((holder, name), Slot { own: Some(own), ..slot });
        if let Some(visible) = slot.visible {
            self.cells.watch(own, Constraint::Copy(visible));
        }
        self.value(holder).members.push((name, own));
        for (action, site) in self.value(holder).member_actions.clone() {
            self.apply_to_member(holder, action, site, name, own);
        }
        own
    }

    /// The cell with every value that reading the member can produce, own or inherited.
    pub(super) fn lookup(&mut self, holder: ValueId, name: Symbol) -> CellId {
        let slot = *self.members.slots.entry((holder, name)).or_default();
        if let Some(visible) = slot.visible {
            return visible;
        }
        let visible = self.cells.fresh();
        self.members.slots.insert((holder, name), Slot { visible: Some(visible), ..slot });
        if let Some(own) = slot.own {
            self.cells.watch(own, Constraint::Copy(visible));
        }
        self.value(holder).requested.push(name);
        for (parent, _) in self.value(holder).parents.clone() {
            self.members.deferred.push((holder, name, parent));
        }
        visible
    }

    pub(super) fn inherit_deferred(&mut self) -> bool {
        let any = !self.members.deferred.is_empty();
        while let Some((holder, name, parent)) = self.members.deferred.pop() {
            let slot = self.members.slots[&(holder, name)];
            // A module's own type hides one of that name in the standard library.
            let is_hidden =
                parent == PLATFORM && self.symbols[name as usize].starts_with(char::is_uppercase);
            let is_mixin = !is_hidden
                && self.members.inherited.contains(&(holder, parent, Inheritance::Mixin));
            let is_instance = matches!(self.kind(holder), Kind::Instance(_));
            let Some(visible) = slot.visible.filter(|_| !slot.overrides || is_mixin || is_instance)
            else {
                continue;
            };
            let is_trait = self.members.inherited.contains(&(holder, parent, Inheritance::Trait));
            match self.kind(parent) {
                Kind::Untracked if is_trait => {}
                Kind::Untracked => {
                    self.cells.add(visible, if parent == PLATFORM { PLATFORM } else { INHERITED })
                }
                Kind::Opaque { unit, name: base } => {
                    let member = self.opaque_member(unit, base, name);
                    self.cells.add(visible, member);
                }
                _ => {
                    let inherited = self.lookup(parent, name);
                    self.cells.watch(inherited, Constraint::Copy(visible));
                }
            }
        }
        any
    }

    pub(super) fn inherit(
        &mut self,
        child: ValueId,
        parent: ValueId,
        how: Inheritance,
        site: Site,
    ) {
        if child == parent || !self.members.inherited.insert((child, parent, how)) {
            return;
        }
        self.value(child).parents.push((parent, how));
        for name in self.value(child).requested.clone() {
            self.members.deferred.push((child, name, parent));
        }
        for (action, site) in self.value(child).member_actions.clone() {
            self.apply_to_parent(parent, action, site);
        }
        self.match_plain_by_name(child, site);
        let is_unlinked = matches!(parent, FOREIGN | PLATFORM)
            || matches!(self.kind(parent), Kind::Opaque { .. });
        if self.kind(parent) != Kind::Untracked && how != Inheritance::Trait {
            self.value(parent).children.push(child);
        }
        let leaves_project = self.is_own(child) && !self.is_own(parent);
        let is_called_by_base = match how {
            Inheritance::Base => {
                is_unlinked || leaves_project || self.value(parent).is_called_by_base
            }
            Inheritance::Trait => is_unlinked || leaves_project || parent == UNKNOWN,
            Inheritance::PlainBase | Inheritance::Mixin => false,
        };
        if is_called_by_base {
            self.mark_called_by_base(child);
        }
    }

    /// Records that an unlinked base class can call any member of this class and of its subclasses.
    fn mark_called_by_base(&mut self, class: ValueId) {
        let mut worklist = vec![class];
        while let Some(class) = worklist.pop() {
            if matches!(self.kind(class), Kind::Instance(_))
                || std::mem::replace(&mut self.value(class).is_called_by_base, true)
            {
                continue;
            }
            let site = self.value(class).origin;
            if self.is_own(class) {
                self.cells.deliver(Constraint::enter(Caller::Framework, site), class);
            } else if self.value(class).is_matched_by_name() {
                self.escape_own_members(class, site);
            }
            worklist.extend(self.value(class).children.clone());
        }
    }
}
