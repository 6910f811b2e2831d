//! Code that is called from outside: programs, public APIs, callbacks and what frameworks run.

use domain::Scope;
use domain::code::{EntryKind, Link};

use super::calls::CallSite;
use super::cells::CellId;
use super::rules::{Caller, Distance, Entrance, Guess, Rule, Sweep};
use super::values::{Kind, ValueId};
use super::{Linker, Site, Symbol};
use crate::facts::{CallKind, ObjectKind, Var};
use crate::graph::{FileId, Subject};
use crate::index::{FileRef, PROJECT};
use crate::language::{Exports, Place};

impl Caller {
    fn link(self) -> Link {
        match self {
            Self::Callee => Link::Callback,
            Self::Framework => Link::Framework,
            Self::Public => Link::Call,
            Self::Anyone => Link::Escapes,
        }
    }

    fn is_user(self) -> bool {
        matches!(self, Self::Public | Self::Anyone)
    }
}

impl Entrance {
    /// What becomes of the members that are inherited from a package.
    pub fn for_inherited(self) -> Sweep {
        if self.by == Caller::Public {
            Sweep::Expose(Distance::Held, Link::Escapes)
        } else {
            Sweep::Loosen
        }
    }
}

impl Linker<'_> {
    pub(super) fn enter_project(&mut self) {
        // An example or a fixture declares a main too.
        if self.world.project().scope == Scope::Development {
            return;
        }
        for entry in self.world.language().entries(self.world) {
            let place = self.world.language().module_of(&FileRef::new(PROJECT, &entry.path));
            let root = self.root(entry.kind);
            let exports = self.load_place(&place, root, Link::Call);
            self.start(&place, root);

            let (by, kind) = match entry.exports {
                Exports::Called => (Caller::Public, EntryKind::PublicApi),
                Exports::Open => (Caller::Anyone, EntryKind::Exposed),
                Exports::Closed => continue,
            };
            let own_only = self.traits.exports_everything;
            let caller = self.root(kind);
            self.cells
                .watch(exports, Rule::Enter(Entrance { by, receiver: None, own_only }, caller));
            if self.traits.reflective {
                self.cells.watch(exports, Rule::Sweep(Sweep::Loosen, caller));
            }
        }
    }

    /// Runs a loaded module as a program.
    pub(super) fn start(&mut self, place: &Place, site: Site) {
        let Some(module) = self.module_ids.get(place).map(|id| &mut self.modules[*id as usize])
        else {
            return;
        };
        module.starters.push(site);
        let (value, body) = (module.value, module.bodies.first().copied());
        for main in module.mains.clone() {
            self.run(main, site, Link::Call);
        }
        if let Some(name) = self.world.language().main_member()
            && body.is_some_and(|(file, _)| self.graph.file(file).1.main.is_none())
            && self.graph.node(site.node).subject != Subject::Root(EntryKind::ModuleCode)
        {
            let main = self.member_of(value, name, site);
            self.cells.watch(main, Rule::enter(Caller::Framework, site));
        }
    }

    pub(super) fn found_main(&mut self, file: FileId, main: ValueId) {
        let place = self.world.language().module_of(&self.graph.file(file).0);
        let Some(module) = self.module_ids.get(&place).map(|id| *id as usize) else { return };
        self.modules[module].mains.push(main);
        for site in self.modules[module].starters.clone() {
            self.run(main, site, Link::Call);
        }
    }

    /// Calls a function with unknown arguments, and gives the cell of its result.
    fn run(&mut self, function: ValueId, site: Site, link: Link) -> Option<(CellId, Site)> {
        let Kind::Function(closure) = self.kind(function) else { return None };
        let node = self.shared_frame(function, closure);
        self.edge(site, node, link);
        Some((
            self.slot(node, Var::RESULT_SLOT),
            Site { node, line: self.value(function).origin.line },
        ))
    }

    pub(super) fn enter(&mut self, value: ValueId, entrance: Entrance, site: Site) {
        let (kind, by) = (self.kind(value), entrance.by);
        if !self.is_own(value) && by.is_user() {
            if !entrance.own_only {
                let escape = Guess::Escape(Distance::Abroad, Link::Escapes);
                self.cells.deliver(Rule::Guess(escape, site), value);
            }
            return;
        }
        let members_of =
            |receiver| Sweep::Enter(Entrance { by, receiver: Some(receiver), own_only: false });
        match kind {
            Kind::Unbound(function) => self.enter(function, entrance, site),
            Kind::Function(_) => self.enter_function(value, entrance, site),
            Kind::Class
                if self.is_own(value)
                    || (by == Caller::Framework && entrance.receiver.is_none()) =>
            {
                self.call_blindly(value, by, site);
                let instance = self.instance(value);
                self.sweep(value, members_of(instance), site);
            }
            Kind::Instance(class) if by.is_user() => {
                self.cells.deliver(Rule::enter(by, site), class)
            }
            Kind::Instance(_) if entrance.receiver.is_none() && self.is_own(value) => {
                self.call_blindly(value, by, site)
            }
            Kind::Opaque { .. } if entrance.receiver.is_none() && by == Caller::Framework => {
                self.call_blindly(value, by, site)
            }
            Kind::Object(ObjectKind::Collection)
                if self.is_own(value) && self.entered.insert((value, by)) =>
            {
                let elements = self.elements_of(value);
                let entrance = Entrance { own_only: false, ..entrance };
                self.cells.watch(elements, Rule::Enter(entrance, site));
            }
            Kind::Object(_) if self.is_own(value) => self.sweep(value, members_of(value), site),
            // Another of the project's modules has its own entry.
            Kind::Module(_)
                if by.is_user()
                    && (entrance.receiver.is_none() || !self.traits.exports_everything) =>
            {
                self.sweep(
                    value,
                    Sweep::Enter(Entrance { receiver: Some(value), ..entrance }),
                    site,
                );
            }
            _ => {}
        }
    }

    fn enter_function(&mut self, function: ValueId, entrance: Entrance, site: Site) {
        let by = entrance.by;
        if let Some(receiver) = entrance.receiver {
            self.bind(function, receiver);
        }
        let Some((result, inside)) = self.run(function, site, by.link()) else { return };
        if !self.entered.insert((function, by)) {
            return;
        }
        self.cells.watch(result, Rule::escape_held(inside));
        if by.is_user() {
            self.cells.watch(
                result,
                Rule::Offered(result, Entrance { by, receiver: None, own_only: false }, inside),
            );
            self.sweep(
                function,
                Sweep::Enter(Entrance { by, receiver: Some(function), own_only: false }),
                site,
            );
        }
    }

    fn call_blindly(&mut self, callee: ValueId, by: Caller, site: Site) {
        if self.entered.insert((callee, by)) {
            let result = self.cells.fresh();
            let call = self.add_call(CallSite {
                link: by.link(),
                ..CallSite::new(result, Vec::new(), CallKind::Plain, site)
            });
            self.cells.deliver(Rule::Call(call), callee);
        }
    }

    pub(super) fn enter_member(
        &mut self,
        entrance: Entrance,
        name: Symbol,
        cell: CellId,
        site: Site,
    ) {
        if !self.world.language().is_private(self.text_of(name)) {
            let is_user = entrance.by.is_user();
            self.cells.watch(
                cell,
                if is_user {
                    Rule::Offered(cell, entrance, site)
                } else {
                    Rule::Enter(entrance, site)
                },
            );
        }
    }
}
