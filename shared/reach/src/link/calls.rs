//! Calls: which frame runs, what it is given, and what comes back.

use std::rc::Rc;

use domain::code::{EntryKind, Link};
use rustc_hash::FxHashSet;

use super::cells::CellId;
use super::rules::{Caller, Distance, Guess, Rule, Sweep};
use super::values::{Closure, FOREIGN, Kind, PLATFORM, UNKNOWN, ValueId};
use super::{Linker, Site, Symbol};
use crate::facts::{CallKind, Var};
use crate::graph::{NodeId, Subject};
use crate::index::{PROJECT, UnitId};

/// The cell, if the value can be tracked.
type Argument = Option<CellId>;

#[derive(Clone)]
pub struct CallSite {
    pub result: CellId,
    pub arguments: Rc<[Argument]>,
    pub kind: CallKind,
    pub link: Link,
    pub site: Site,
    /// The written call that this one is a consequence of, as a constructor's is.
    pub cause: Option<u32>,
}

#[derive(Default)]
pub struct Calls {
    sites: Vec<CallSite>,
    /// How many calls have been checked for a blank result.
    checked: usize,
    made: FxHashSet<(u32, ValueId)>,
    handed_over: FxHashSet<u32>,
    /// Packages' functions that may be callbacks, each with the cell that it came in.
    offered: Vec<(CellId, ValueId, Site)>,
}

impl CallSite {
    pub fn new(result: CellId, arguments: Vec<Argument>, kind: CallKind, site: Site) -> Self {
        let link = match kind {
            CallKind::Implicit => Link::Implicit,
            CallKind::Callback => Link::Callback,
            _ => Link::Call,
        };
        Self { result, arguments: arguments.into(), kind, link, site, cause: None }
    }

    fn cells(&self) -> impl Iterator<Item = CellId> {
        self.arguments.iter().flatten().copied()
    }
}

impl Linker<'_> {
    pub(super) fn add_call(&mut self, call: CallSite) -> u32 {
        let in_project = self.graph.unit_of(call.site.node) == PROJECT;
        let caller = match call.kind {
            CallKind::Registers if in_project => Some(self.root(EntryKind::Handler)),
            CallKind::Registers | CallKind::RunsArguments => Some(call.site),
            _ => None,
        };
        if let Some(caller) = caller {
            // A handler counts once the code that registers it runs, however surely that is.
            let caller = if self.is_guessing() { call.site } else { caller };
            call.cells().for_each(|cell| self.cells.watch(cell, Rule::Handed(cell, caller)));
        }
        self.calls.sites.push(call);
        self.calls.sites.len() as u32 - 1
    }

    pub(super) fn call(&mut self, id: u32, callee: ValueId) {
        let cause = self.calls.sites[id as usize].cause.unwrap_or(id);
        if !self.calls.made.insert((cause, callee)) {
            return;
        }
        let call = CallSite { cause: Some(cause), ..self.calls.sites[id as usize].clone() };
        if !self.is_own(callee) {
            self.hand_over(cause, callee, &call);
        }
        match self.kind(callee) {
            Kind::Function(closure) => {
                self.invoke(id, callee, closure, &call.arguments);
            }
            Kind::Unbound(function) => {
                let Kind::Function(closure) = self.kind(function) else { return };
                if let Some(Some(receiver)) = call.arguments.first() {
                    self.apply(Rule::Bind(*receiver), function);
                }
                let skipped = usize::from(!call.arguments.is_empty());
                self.invoke(id, function, closure, &call.arguments[skipped..]);
            }
            // With no constructor, calling a type converts the argument or wraps it.
            Kind::Class if self.traits.constructor.is_none() => {
                self.construct(callee, &call);
                call.cells().for_each(|cell| self.typed(callee, call.result, cell));
            }
            Kind::Class => {
                let instance = self.construct(callee, &call);
                self.call_member(
                    instance,
                    self.traits.constructor,
                    CallSite { kind: CallKind::Plain, ..call },
                );
            }
            Kind::Instance(_) => self.call_member(
                callee,
                self.traits.call_member,
                CallSite { kind: CallKind::Plain, ..call },
            ),
            Kind::Opaque { unit, name } => {
                let node = self.opaque_node(unit, name);
                self.edge(call.site, node, call.link);
                self.cells.add(call.result, callee);
                self.call_unseen(&call, Distance::Outside);
            }
            _ if callee == FOREIGN => {
                self.cells.add(call.result, FOREIGN);
                // A package that imports nothing foreign meets such a value only by a blur.
                let is_real = self.foreign_importers.contains(&self.graph.unit_of(call.site.node));
                self.call_unseen(&call, if is_real { Distance::Outside } else { Distance::Near });
            }
            Kind::Untracked
                if callee == PLATFORM && self.world.language().has_closed_platform() =>
            {
                self.cells.add(call.result, PLATFORM);
                self.lose_arguments(&call, Distance::Near);
            }
            Kind::Untracked => self.call_unseen(&call, Distance::Near),
            // A module is called when it may have been replaced by what it exports.
            Kind::Module(_) | Kind::Object(crate::facts::ObjectKind::Namespace) => {}
            _ => self.call_unseen(&call, Distance::Near),
        }
    }

    pub(super) fn opaque_node(&mut self, unit: UnitId, name: Symbol) -> NodeId {
        if let Some(node) = self.opaque_nodes.get(&(unit, name)) {
            return *node;
        }
        let subject = Subject::Opaque { unit, name: self.text_of(name).to_owned() };
        let node = self.add_node(subject, Default::default());
        self.opaque_nodes.insert((unit, name), node);
        node
    }

    /// What the project hands to a library is there to be called.
    fn hand_over(&mut self, id: u32, callee: ValueId, call: &CallSite) {
        let is_meant = self.graph.unit_of(call.site.node) == PROJECT || callee == PLATFORM;
        if is_meant && self.calls.handed_over.insert(id) {
            call.cells().for_each(|cell| self.cells.watch(cell, Rule::Handed(cell, call.site)));
        }
    }

    pub(super) fn handed(&mut self, cell: CellId, value: ValueId, site: Site) {
        match self.kind(value) {
            _ if self.is_own(value) => self.cells.deliver(Rule::enter(Caller::Callee, site), value),
            Kind::Function(_) | Kind::Unbound(_) => self.calls.offered.push((cell, value, site)),
            _ => {}
        }
    }

    pub(super) fn accept_offers(&mut self) -> bool {
        for (cell, function, site) in std::mem::take(&mut self.calls.offered) {
            let is_clear = !self.cells.is_blurred(cell);
            self.cells.deliver(
                if is_clear { Rule::enter(Caller::Callee, site) } else { Rule::escape_held(site) },
                function,
            );
        }
        !self.cells.pending.is_empty()
    }

    fn call_unseen(&mut self, call: &CallSite, distance: Distance) {
        self.cells.add(call.result, UNKNOWN);
        self.lose_arguments(call, distance);
    }

    fn lose_arguments(&mut self, call: &CallSite, distance: Distance) {
        call.cells().for_each(|cell| {
            self.cells.watch(cell, Rule::Guess(Guess::Passed(cell, distance), call.site))
        });
    }

    fn construct(&mut self, class: ValueId, call: &CallSite) -> ValueId {
        let instance = self.instance(class);
        self.cells.add(call.result, instance);
        self.cells.deliver(Rule::Sweep(Sweep::Loosen, call.site), instance);
        instance
    }

    pub(super) fn call_member(&mut self, receiver: ValueId, name: Option<&str>, call: CallSite) {
        let Some(name) = name else { return self.call_unseen(&call, Distance::Near) };
        let method = self.member_of(receiver, name, call.site);
        let id = self.add_call(call);
        self.watch_hopefully(method, Rule::Call(id));
    }

    fn invoke(&mut self, id: u32, function: ValueId, closure: Closure, arguments: &[Argument]) {
        let CallSite { result, link, site, .. } = self.calls.sites[id as usize];
        let shared = self.shared_frame(function, closure);
        self.edge(site, shared, link);
        self.cells.watch(self.slot(shared, Var::RESULT_SLOT), Rule::Copy(result));

        let facts = self.graph.file(closure.file).1.clone();
        let callee = facts.function(closure.function);
        let mut positions = callee.parameters.iter().filter(|parameter| parameter.positional);
        for (cell, parameter) in arguments.iter().map(|cell| (cell, positions.next())) {
            match (*cell, parameter) {
                (Some(cell), Some(parameter)) => {
                    self.cells.watch(cell, Rule::Copy(self.slot(shared, parameter.var.slot)))
                }
                (Some(cell), None) => {
                    self.cells.watch(cell, Rule::Guess(Guess::Passed(cell, Distance::Near), site))
                }
                (None, _) => {}
            }
        }
    }

    /// A call with no tracked result may give anything.
    pub(super) fn blank_results(&mut self) {
        for id in std::mem::replace(&mut self.calls.checked, self.calls.sites.len())
            ..self.calls.sites.len()
        {
            let result = self.calls.sites[id].result;
            if self.cells.values(result).is_empty() {
                self.cells.add(result, UNKNOWN);
            }
        }
    }
}
