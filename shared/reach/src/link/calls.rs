//! Resolves calls: selects the callee's frame, and connects arguments and results.

use std::rc::Rc;

use domain::code::{EntryKind, Link};
use rustc_hash::FxHashSet;

use super::cells::CellId;
use super::constraints::{Caller, Constraint, Effect, EscapeLevel, MemberAction};
use super::values::{Closure, FOREIGN, Kind, PLATFORM, UNKNOWN, ValueId};
use super::{Linker, Site, Symbol};
use crate::facts::{CallKind, Var};
use crate::graph::{NodeId, Subject};
use crate::index::{PROJECT, UnitId};

/// An argument's cell, or `None` if its value is not tracked.
type Argument = Option<CellId>;

#[derive(Clone)]
pub struct CallSite {
    pub result: CellId,
    pub arguments: Rc<[Argument]>,
    pub kind: CallKind,
    pub link: Link,
    pub site: Site,
    /// The call in the source that caused this one, as a class call causes a constructor call.
    pub cause: Option<u32>,
}

#[derive(Default)]
pub struct Calls {
    sites: Vec<CallSite>,
    /// How many calls have been checked for an empty result.
    checked: usize,
    made: FxHashSet<(u32, ValueId)>,
    with_callbacks: FxHashSet<u32>,
    /// Package functions that were passed to a library and may be callbacks, each with the
    /// argument's cell.
    candidate_callbacks: Vec<(CellId, ValueId, Site)>,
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
            // In the second phase the registering code may never run, so it is the handler's
            // caller.
            let caller = if self.in_second_phase() { call.site } else { caller };
            call.cells()
                .for_each(|cell| self.cells.watch(cell, Constraint::PassedToLibrary(cell, caller)));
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
            self.pass_to_library(cause, callee, &call);
        }
        match self.kind(callee) {
            Kind::Function(closure) => {
                self.invoke(id, callee, closure, &call.arguments);
            }
            Kind::Unbound(function) => {
                let Kind::Function(closure) = self.kind(function) else { return };
                if let Some(Some(receiver)) = call.arguments.first() {
                    self.apply(Constraint::Bind(*receiver), function);
                }
                let skipped = usize::from(!call.arguments.is_empty());
                self.invoke(id, function, closure, &call.arguments[skipped..]);
            }
            // In a language without constructors, calling a type converts or wraps the argument.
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
                self.call_unknown(&call, EscapeLevel::Unlinked);
            }
            _ if callee == FOREIGN => {
                self.cells.add(call.result, FOREIGN);
                // In a package that imports nothing foreign, this value comes only from merged
                // flows.
                let is_real = self.foreign_importers.contains(&self.graph.unit_of(call.site.node));
                self.call_unknown(
                    &call,
                    if is_real { EscapeLevel::Unlinked } else { EscapeLevel::Linked },
                );
            }
            Kind::Untracked if callee == PLATFORM && self.view.language().has_closed_platform() => {
                self.cells.add(call.result, PLATFORM);
                self.escape_arguments(&call, EscapeLevel::Linked);
            }
            Kind::Untracked => self.call_unknown(&call, EscapeLevel::Linked),
            // A module is called when it may have been replaced by what it exports.
            Kind::Module(_) | Kind::Object(crate::facts::ObjectKind::Namespace) => {}
            _ => self.call_unknown(&call, EscapeLevel::Linked),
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

    /// Treats the functions that the project passes to a library as callbacks.
    fn pass_to_library(&mut self, id: u32, callee: ValueId, call: &CallSite) {
        let is_meant = self.graph.unit_of(call.site.node) == PROJECT || callee == PLATFORM;
        if is_meant && self.calls.with_callbacks.insert(id) {
            call.cells().for_each(|cell| {
                self.cells.watch(cell, Constraint::PassedToLibrary(cell, call.site))
            });
        }
    }

    pub(super) fn passed_to_library(&mut self, cell: CellId, value: ValueId, site: Site) {
        match self.kind(value) {
            _ if self.is_own(value) => {
                self.cells.deliver(Constraint::enter(Caller::Recipient, site), value)
            }
            Kind::Function(_) | Kind::Unbound(_) => {
                self.calls.candidate_callbacks.push((cell, value, site))
            }
            _ => {}
        }
    }

    pub(super) fn resolve_candidate_callbacks(&mut self) -> bool {
        for (cell, function, site) in std::mem::take(&mut self.calls.candidate_callbacks) {
            let is_precise = !self.cells.is_imprecise(cell);
            self.cells.deliver(
                if is_precise {
                    Constraint::enter(Caller::Recipient, site)
                } else {
                    Constraint::escape_indirectly(site)
                },
                function,
            );
        }
        !self.cells.worklist.is_empty()
    }

    fn call_unknown(&mut self, call: &CallSite, level: EscapeLevel) {
        self.cells.add(call.result, UNKNOWN);
        self.escape_arguments(call, level);
    }

    fn escape_arguments(&mut self, call: &CallSite, level: EscapeLevel) {
        call.cells().for_each(|cell| {
            self.cells.watch(cell, Constraint::Possible(Effect::Passed(cell, level), call.site))
        });
    }

    fn construct(&mut self, class: ValueId, call: &CallSite) -> ValueId {
        let instance = self.instance(class);
        self.cells.add(call.result, instance);
        self.cells.deliver(Constraint::Members(MemberAction::MatchByName, call.site), instance);
        instance
    }

    pub(super) fn call_member(&mut self, receiver: ValueId, name: Option<&str>, call: CallSite) {
        let Some(name) = name else { return self.call_unknown(&call, EscapeLevel::Linked) };
        let method = self.member_of(receiver, name, call.site);
        let id = self.add_call(call);
        self.watch_or_unknown(method, Constraint::Call(id));
    }

    fn invoke(&mut self, id: u32, function: ValueId, closure: Closure, arguments: &[Argument]) {
        let CallSite { result, link, site, .. } = self.calls.sites[id as usize];
        let shared = self.shared_frame(function, closure);
        self.edge(site, shared, link);
        self.cells.watch(self.slot(shared, Var::RESULT_SLOT), Constraint::Copy(result));

        let facts = self.graph.file(closure.file).1.clone();
        let callee = facts.function(closure.function);
        let mut positions = callee.parameters.iter().filter(|parameter| parameter.positional);
        for (cell, parameter) in arguments.iter().map(|cell| (cell, positions.next())) {
            match (*cell, parameter) {
                (Some(cell), Some(parameter)) => {
                    self.cells.watch(cell, Constraint::Copy(self.slot(shared, parameter.var.slot)))
                }
                (Some(cell), None) => self.cells.watch(
                    cell,
                    Constraint::Possible(Effect::Passed(cell, EscapeLevel::Linked), site),
                ),
                (None, _) => {}
            }
        }
    }

    /// Makes the result of each call unknown if it has no tracked value.
    pub(super) fn fill_empty_results(&mut self) {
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
