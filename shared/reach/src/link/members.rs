//! Reading and writing members, and inheritance.

use rustc_hash::{FxHashMap, FxHashSet};

use super::cells::CellId;
use super::guesses::Pool;
use super::rules::{Caller, Distance, Guess, Rule, Sweep};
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
    /// What a method is bound to, in place of the object that it is read from.
    pub receiver: Option<CellId>,
    /// Some holder has the member.
    pub found: bool,
    /// It is called with no argument, so a function that needs one is not meant.
    pub bare: bool,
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
    /// Its own values and the inherited ones.
    view: Option<CellId>,
    /// It is part of the holder's definition, so it hides what a base has.
    overrides: bool,
}

#[derive(Default)]
pub struct Members {
    loads: Vec<Load>,
    /// How many loads have been checked for having found nothing.
    checked: usize,
    stores: Vec<Store>,
    slots: FxHashMap<(ValueId, Symbol), Slot>,
    /// Child and parent. A module can have thousands of parents.
    inherited: FxHashSet<(ValueId, ValueId, Inheritance)>,
    /// Holder, member and base: whether the holder overrides it is not known until all is quiet.
    deferred: Vec<(ValueId, Symbol, ValueId)>,
}

impl Load {
    pub fn new(to: CellId, name: Symbol, usage: Usage, site: Site) -> Self {
        Self { to, name, usage, site, receiver: None, found: false, bare: false }
    }
}

impl Linker<'_> {
    pub(super) fn add_load(&mut self, load: Load) -> u32 {
        if load.usage == Usage::Called {
            self.use_name(load.name, Pool::Anywhere, load.usage == Usage::Chained, load.site);
        }
        self.members.loads.push(load);
        self.members.loads.len() as u32 - 1
    }

    pub(super) fn add_store(&mut self, store: Store) -> u32 {
        self.members.stores.push(store);
        self.members.stores.len() as u32 - 1
    }

    /// A new cell with a member of one value.
    pub(super) fn member_of(&mut self, holder: ValueId, name: &str, site: Site) -> CellId {
        let (to, name) = (self.cells.fresh(), self.symbol(name));
        let load = self.add_load(Load::new(to, name, Usage::Implied, site));
        self.cells.deliver(Rule::Load(load), holder);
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
                    self.use_name(load.name, Pool::Lent, false, load.site);
                }
                return;
            }
            Kind::Opaque { unit, name } => {
                let member = self.opaque_member(unit, name, load.name);
                self.cells.add(load.to, member);
                return;
            }
            Kind::Unbound(function) => {
                return self.cells.deliver(Rule::Load(id), function);
            }
            Kind::Object(ObjectKind::Collection) => {
                self.cells.deliver(Rule::Loaded(id, holder), PLATFORM)
            }
            _ => {}
        }
        let view = self.lookup(holder, load.name);
        self.cells.watch(view, Rule::Loaded(id, holder));
    }

    fn load_by_name(&mut self, load: Load) {
        if load.bare {
            self.call_bare(load.name, load.site);
        } else if load.usage != Usage::Implied {
            self.use_name(load.name, Pool::Loose, load.usage == Usage::Chained, load.site);
        }
    }

    pub(super) fn loaded(&mut self, id: u32, holder: ValueId, mut value: ValueId) {
        self.members.loads[id as usize].found = true;
        let load = self.members.loads[id as usize];
        let receive = |linker: &mut Self, function| match load.receiver {
            Some(receiver) => linker.apply(Rule::Bind(receiver), function),
            None => linker.bind(function, holder),
        };
        match self.kind(value) {
            Kind::Untracked if value == INHERITED => {
                self.load_by_name(load);
                value = UNKNOWN;
            }
            // With types to go by, flows are not followed everywhere, so taking a function is enough.
            Kind::Function(closure) => {
                if load.usage == Usage::Value {
                    self.cells.deliver(Rule::escape_held(load.site), value);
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

    /// A member that no holder has was put there in a way that is not followed.
    pub(super) fn blank_loads(&mut self) {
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
                self.cells.watch(from, Rule::Handed(from, site));
                self.store_anywhere(name, from, site);
            }
            Kind::Untracked if holder == UNKNOWN => self.store_anywhere(name, from, site),
            // Replacing a member of unseen code has that code use the new one.
            Kind::Untracked | Kind::Opaque { .. } => {
                self.cells.watch(from, Rule::Guess(Guess::Named { chained: false }, site));
                if holder != PLATFORM && self.graph.unit_of(site.node) == PROJECT {
                    let passed = Guess::Passed(from, Distance::Outside);
                    self.cells.watch(from, Rule::Guess(passed, site));
                }
            }
            Kind::Unbound(function) => self.cells.deliver(Rule::Store(id), function),
            _ => {
                let own = self.own_member(holder, name, None);
                self.cells.connect(from, own);
                let is_declared = self.kind(holder) == Kind::Class;
                if is_declared || self.value(holder).origin.node == site.node {
                    self.members.slots.entry((holder, name)).or_default().overrides = true;
                }
                self.loosen_plain(holder, site);
            }
        }
    }

    /// Plain objects and functions go everywhere, so they are loose from the start.
    fn loosen_plain(&mut self, holder: ValueId, site: Site) {
        let is_plain =
            matches!(self.kind(holder), Kind::Function(_) | Kind::Object(ObjectKind::Collection));
        if is_plain && self.value(holder).members.len() <= 1 {
            self.cells.deliver(Rule::Sweep(Sweep::Loosen, site), holder);
        }
    }

    /// The cell of a holder's own member; `given` becomes it, if there is none yet.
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
        if let Some(view) = slot.view {
            self.cells.watch(own, Rule::Copy(view));
        }
        self.value(holder).members.push((name, own));
        for (sweep, site) in self.value(holder).sweeps.clone() {
            self.sweep_member(holder, sweep, site, name, own);
        }
        own
    }

    /// The cell with all that reading the member can give.
    pub(super) fn lookup(&mut self, holder: ValueId, name: Symbol) -> CellId {
        let slot = *self.members.slots.entry((holder, name)).or_default();
        if let Some(view) = slot.view {
            return view;
        }
        let view = self.cells.fresh();
        self.members.slots.insert((holder, name), Slot { view: Some(view), ..slot });
        if let Some(own) = slot.own {
            self.cells.watch(own, Rule::Copy(view));
        }
        self.value(holder).asked.push(name);
        for (parent, _) in self.value(holder).parents.clone() {
            self.members.deferred.push((holder, name, parent));
        }
        view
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
            let Some(view) = slot.view.filter(|_| !slot.overrides || is_mixin || is_instance)
            else {
                continue;
            };
            let is_trait = self.members.inherited.contains(&(holder, parent, Inheritance::Trait));
            match self.kind(parent) {
                Kind::Untracked if is_trait => {}
                Kind::Untracked => {
                    self.cells.add(view, if parent == PLATFORM { PLATFORM } else { INHERITED })
                }
                Kind::Opaque { unit, name: base } => {
                    let member = self.opaque_member(unit, base, name);
                    self.cells.add(view, member);
                }
                _ => {
                    let inherited = self.lookup(parent, name);
                    self.cells.watch(inherited, Rule::Copy(view));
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
        for name in self.value(child).asked.clone() {
            self.members.deferred.push((child, name, parent));
        }
        for (sweep, site) in self.value(child).sweeps.clone() {
            self.sweep_parent(parent, sweep, site);
        }
        self.loosen_plain(child, site);
        let is_unseen = matches!(parent, FOREIGN | PLATFORM)
            || matches!(self.kind(parent), Kind::Opaque { .. });
        if self.kind(parent) != Kind::Untracked && how != Inheritance::Trait {
            self.value(parent).children.push(child);
        }
        let leaves_project = self.is_own(child) && !self.is_own(parent);
        let is_driven = match how {
            Inheritance::Base => is_unseen || leaves_project || self.value(parent).is_driven,
            Inheritance::Trait => is_unseen || leaves_project || parent == UNKNOWN,
            Inheritance::PlainBase | Inheritance::Mixin => false,
        };
        if is_driven {
            self.drive(child);
        }
    }

    /// A base class that is not followed can call any member of its subclasses.
    fn drive(&mut self, class: ValueId) {
        let mut pending = vec![class];
        while let Some(class) = pending.pop() {
            if matches!(self.kind(class), Kind::Instance(_))
                || std::mem::replace(&mut self.value(class).is_driven, true)
            {
                continue;
            }
            let site = self.value(class).origin;
            if self.is_own(class) {
                self.cells.deliver(Rule::enter(Caller::Framework, site), class);
            } else if self.value(class).is_loose() {
                self.expose_own_members(class, site);
            }
            pending.extend(self.value(class).children.clone());
        }
    }
}
