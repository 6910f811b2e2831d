//! Resolves calls, and selects the callee's frame.

mod arguments;

use std::rc::Rc;
use std::sync::Arc;

use ir::{Access, Argument, FunctionId, Returns, Special, Var};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::Solver;
use crate::cells::{CellId, CellKey, Kind, Slot};
use crate::constraints::Constraint;
use crate::escape::Selectable;
use crate::frames::{Context, FrameId, SiteId};
use crate::graph::Link;
use crate::interner::Interner;
use crate::items::{Key, TRACKED_POSITIONS};
use crate::objects::Read;
use crate::values::{Symbol, Value, ValueId, known};

pub type CallId = u32;

/// Limits how often a bound method is bound again, so that solving ends. Beyond it, arguments
/// escape.
const MAX_RECEIVERS: u8 = 4;

#[derive(Default)]
pub struct Calls {
    all: Interner<Rc<Call>>,
    bound: FxHashSet<(CallId, FrameId)>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Call {
    pub site: SiteId,
    pub result: CellId,
    pub link: Link,
    pub is_decorator: bool,
    /// The cell of `this`, in languages where the receiver is not an argument.
    pub receiver: Option<CellId>,
    positional: SmallVec<[CellId; 4]>,
    /// How many of the positional arguments are surely given.
    given: u32,
    /// How many of the positional arguments were prepended by binding.
    receivers: u8,
    /// The values that may be at any later position.
    more: Option<CellId>,
    keywords: Vec<(Symbol, CellId)>,
    /// The mappings that are spread as keyword arguments.
    mappings: Vec<CellId>,
}

/// Which of the functions among a call's arguments the callee is assumed to call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CallbackFilter {
    All,
    /// The functions that the calling function defines.
    Local,
    /// The functions that the project defines.
    Own,
}

impl Call {
    fn new(site: SiteId, result: CellId) -> Self {
        Self {
            site,
            result,
            link: Link::Call,
            is_decorator: false,
            receiver: None,
            positional: SmallVec::new(),
            given: 0,
            receivers: 0,
            more: None,
            keywords: Vec::new(),
            mappings: Vec::new(),
        }
    }

    pub fn spread(&mut self, mapping: CellId) {
        self.mappings.push(mapping);
    }

    fn arguments(&self) -> impl Iterator<Item = CellId> {
        let keywords = self.keywords.iter().map(|(_, cell)| *cell);
        self.positional.iter().copied().chain(self.more).chain(keywords)
    }

    pub fn has_at_most(&self, count: usize) -> bool {
        self.positional.len() <= count && self.more.is_none()
    }
}

impl Calls {
    pub fn get(&self, call: CallId) -> Rc<Call> {
        self.all[call].clone()
    }

    fn id(&mut self, call: Call) -> CallId {
        self.all.find(&call).unwrap_or_else(|| self.all.id(Rc::new(call)))
    }

    pub fn changed(&mut self, call: CallId, change: impl FnOnce(&mut Call)) -> CallId {
        let mut call = Call::clone(&self.all[call]);
        change(&mut call);
        self.id(call)
    }
}

impl Solver<'_> {
    pub(crate) fn simple_call(
        &mut self,
        site: SiteId,
        arguments: &[CellId],
        result: CellId,
    ) -> CallId {
        let (positional, given) = (arguments.into(), arguments.len() as u32);
        self.calls.id(Call { positional, given, ..Call::new(site, result) })
    }

    /// A call with any arguments, whose result escapes.
    pub(crate) fn unknown_call(&mut self, site: SiteId, link: Link) -> CallId {
        let (unknown, result) = (self.constant_of(Value::Unknown), self.escaping(site));
        self.calls.id(Call {
            link,
            more: Some(unknown),
            receiver: self.has_prototypes().then_some(unknown),
            mappings: Vec::from_iter((!self.has_prototypes()).then_some(unknown)),
            ..Call::new(site, result)
        })
    }

    pub(crate) fn call_at(
        &mut self,
        site: SiteId,
        arguments: &[Argument],
        result: CellId,
        is_decorator: bool,
    ) -> CallId {
        let frame = self.frames.site(site).frame;
        let mut call = Call { is_decorator, ..Call::new(site, result) };
        for argument in arguments {
            let (Argument::Positional(value)
            | Argument::Spread(value)
            | Argument::Keyword(_, value)
            | Argument::KeywordSpread(value)) = *argument;
            let value = self.variable(frame, value);
            // After a spread, an argument may be at any of these positions.
            let later: Vec<CellId> =
                call.positional[call.given as usize..].iter().copied().chain(call.more).collect();
            match *argument {
                Argument::Positional(_) if later.is_empty() => {
                    call.positional.push(value);
                    call.given += 1;
                }
                Argument::Positional(_) => later.into_iter().for_each(|to| self.copy(to, value)),
                Argument::Spread(_) if later.is_empty() => self.spread(&mut call, value),
                Argument::Spread(_) => {
                    later
                        .into_iter()
                        .for_each(|to| self.watch(value, Constraint::Iterate { to, site }));
                }
                Argument::Keyword(name, _) => {
                    call.keywords.push((self.symbol_in(frame, name), value))
                }
                Argument::KeywordSpread(_) => call.mappings.push(value),
            }
        }
        self.calls.id(call)
    }

    fn spread(&mut self, call: &mut Call, sequence: CellId) {
        let (site, access) = (call.site, Access::Overridable);
        let key = CellKey::Spread(site, sequence);
        let first = self.cells.find(key).unwrap_or_else(|| {
            let first = self.cells.allocate(TRACKED_POSITIONS + 1, Kind::Limited, site);
            self.cells.name(key, first);
            first
        });
        for position in 0..=TRACKED_POSITIONS {
            let key =
                if position < TRACKED_POSITIONS { Key::Unpacked(position) } else { Key::Tail };
            self.watch(sequence, Constraint::GetItem { key, access, to: first + position, site });
        }
        call.positional.extend(first..first + TRACKED_POSITIONS);
        call.more = Some(first + TRACKED_POSITIONS);
    }

    /// The call that takes this call's first argument as its receiver, as JavaScript's `call` does.
    /// With `has_sequence` the other arguments are in a sequence, as for `apply`.
    pub(crate) fn shifted(&mut self, id: CallId, has_sequence: bool) -> CallId {
        let mut call = Call::clone(&self.calls.get(id));
        let mut given = std::mem::take(&mut call.positional).into_iter();
        call.receiver = given.next().or(call.more);
        call.given = call.given.saturating_sub(1);
        if !has_sequence {
            call.positional = given.collect();
        } else if let Some(sequence) = given.next().or(call.more.take()) {
            call.given = 0;
            // Calling `apply` on `apply` could go on for ever.
            call.receivers += 1;
            if call.receivers > MAX_RECEIVERS {
                self.escape_into(sequence, Value::Unknown, call.site);
                call.more = Some(self.constant_of(Value::Unknown));
            } else {
                self.spread(&mut call, sequence);
            }
        }
        self.calls.id(call)
    }

    /// The call that a bound function's target receives: the bound arguments, then those of `id`.
    pub(crate) fn after_bound(&mut self, bound: CallId, id: CallId) -> CallId {
        let (bound, mut call) = (self.calls.get(bound), Call::clone(&self.calls.get(id)));
        call.receiver = bound.receiver;
        if bound.more.is_none() {
            call.positional.insert_many(0, bound.positional.iter().copied());
            call.given += bound.given;
            return self.calls.id(call);
        }
        // The positions of the later arguments are unknown.
        let to = self.escaping(call.site);
        self.constrain_arguments(&call, Constraint::Copy { to });
        for later in bound.positional[bound.given as usize..].iter().copied().chain(bound.more) {
            self.put(later, Value::Unknown);
        }
        (call.positional, call.given, call.more) =
            (bound.positional.clone(), bound.given, bound.more);
        self.calls.id(call)
    }

    pub(crate) fn call_back(&mut self, site: SiteId, callbacks: CallbackFilter, id: ValueId) {
        let function = match self.values.get(id) {
            Value::Method { function, .. } | Value::Bound { function, .. } => function,
            _ => id,
        };
        let Value::Function { frame, .. } = self.values.get(function) else { return };
        let is_meant = match callbacks {
            CallbackFilter::All => true,
            CallbackFilter::Local => function != id || frame == self.frames.site(site).frame,
            CallbackFilter::Own => {
                self.package_of(function) == ir::PROJECT && !self.is_model(function)
            }
        };
        // A class is usually passed to be inspected, not to be called.
        if is_meant && !self.is_declared(function, known::PROTOTYPE) {
            let call = self.unknown_call(site, Link::Callback);
            self.call(call, id);
        }
    }

    fn pass_callbacks(&mut self, call: &Call, callbacks: CallbackFilter) {
        if !self.frames.site(call.site).is_uncertain {
            call.arguments()
                .for_each(|it| self.watch(it, Constraint::Callback { site: call.site, callbacks }));
        }
    }

    pub(crate) fn with_receiver(&mut self, id: CallId, receiver: CellId) -> CallId {
        let call = self.calls.get(id);
        if call.receivers < MAX_RECEIVERS {
            return self.calls.changed(id, |call| {
                call.positional.insert(0, receiver);
                (call.given, call.receivers) = (call.given + 1, call.receivers + 1);
            });
        }
        let to = self.escaping(call.site);
        self.copy(to, receiver);
        self.constrain_arguments(&call, Constraint::Copy { to });
        let unknown = self.unknown_call(call.site, call.link);
        self.calls.changed(unknown, |it| it.result = call.result)
    }

    /// Applies the constraint to every argument.
    fn constrain_arguments(&mut self, call: &Call, constraint: Constraint) {
        call.arguments().chain(call.receiver).for_each(|argument| self.watch(argument, constraint));
        for mapping in &call.mappings {
            let (to, site) = (self.step(call.site, 0), call.site);
            self.watch(
                *mapping,
                Constraint::GetItem { key: Key::Any, access: Access::Overridable, to, site },
            );
            self.watch(to, constraint);
        }
    }

    pub(crate) fn call(&mut self, id: CallId, callee: ValueId) {
        let call = self.calls.get(id);
        let site = call.site;
        match self.values.get(callee) {
            // A built-in class constructs without `new` too.
            Value::Function { .. }
                if call.receiver.is_none()
                    && self.has_prototypes()
                    && self.is_model(callee)
                    && self.is_declared(callee, known::PROTOTYPE) =>
            {
                self.instantiate(id, callee)
            }
            Value::Function { frame, function } => {
                if let (true, Some(receivers)) = (self.is_model(callee), call.receiver) {
                    self.watch(receivers, Constraint::KeepSubclass { call: id, method: callee });
                }
                self.call_function(id, frame, function, None)
            }
            Value::Method { function, receiver } => {
                let first = match receiver {
                    Some(receiver) => self.constant(receiver),
                    None => self.slot(function, Slot::Receiver),
                };
                let bound = self.with_receiver(id, first);
                match self.values.get(function) {
                    Value::Function { frame, function } => {
                        self.call_function(bound, frame, function, receiver)
                    }
                    _ => self.enqueue(Constraint::Call(bound), function),
                }
            }
            Value::Class(_) => self.construct(id, callee),
            Value::Bound { function, call: bound } => {
                let call = self.after_bound(bound, id);
                self.enqueue(Constraint::Call(call), function);
            }
            Value::Instance { .. } if self.has_prototypes() => {}
            Value::Instance { .. } => self.call_special(id, "__call__", callee),
            value @ (Value::Unknown | Value::Overflow | Value::Selected(_)) => {
                if let Value::Selected(_) = value {
                    self.open_escaped_at(site, Selectable::Everything);
                }
                let to = self.escaping(site);
                self.constrain_arguments(&call, Constraint::Copy { to });
                self.pass_callbacks(&call, CallbackFilter::Local);
                // The project's own functions are tracked, so this callee is probably a package's.
                if self.package_at(site) == ir::PROJECT && !self.frames.at(site).is_model {
                    self.pass_callbacks(&call, CallbackFilter::Own);
                }
                self.put(call.result, Value::Unknown);
            }
            Value::Foreign => {
                self.constrain_arguments(&call, Constraint::Open { site });
                self.pass_callbacks(&call, CallbackFilter::All);
                self.put(call.result, Value::Foreign);
            }
            Value::Pure(returns) => {
                let constraint = match returns {
                    Returns::Scalar => None,
                    Returns::Unknown if self.has_prototypes() => {
                        Some(Constraint::Copy { to: self.escaping(site) })
                    }
                    Returns::Text | Returns::Unknown => Some(Constraint::PureArgument { site }),
                };
                constraint.into_iter().for_each(|it| self.constrain_arguments(&call, it));
                if returns == Returns::Unknown {
                    self.pass_callbacks(&call, CallbackFilter::All);
                }
                self.put(call.result, returns.into());
            }
            Value::AnyMember { .. } | Value::Opaque { .. } => {
                self.enqueue(Constraint::Call(id), callee)
            }
            Value::Varying
            | Value::Inheritors(_)
            | Value::Key(_)
            | Value::Prototype(_)
            | Value::Accessor { .. }
            | Value::None
            | Value::False
            | Value::True
            | Value::Omitted
            | Value::Scalar
            | Value::Text
            | Value::EscapedString
            | Value::Missing
            | Value::String(_)
            | Value::Template(_)
            | Value::Module(_)
            | Value::Members(_) => {}
        }
    }

    pub(crate) fn call_override(&mut self, call: CallId, callee: ValueId) {
        if matches!(self.values.get(callee), Value::Function { .. }) && !self.is_model(callee) {
            self.call(call, callee);
        }
    }

    pub(crate) fn call_special(&mut self, call: CallId, name: &str, receiver: ValueId) {
        let name = self.values.symbol(name);
        self.special(call, name, Special::IfDefined, receiver);
    }

    pub(crate) fn special(&mut self, id: CallId, name: Symbol, kind: Special, receiver: ValueId) {
        let (call, value) = (self.calls.get(id), self.values.get(receiver));
        let site = call.site;
        if let Some(types) = self.type_of(receiver) {
            let (to, _) = self.cells.at(CellKey::Callee(id, name), Kind::Limited, site);
            let read = Read { runs_hooks: false, ..Read::new(name, to, call.site) };
            self.watch(types, Constraint::LoadFromClass { read, receiver });
            self.watch(to, Constraint::Call(id));
        } else if let (Special::Always, Some(result)) = (kind, value.derived()) {
            self.put(call.result, result);
            match result {
                Value::Scalar => {}
                Value::Text => {
                    self.escape(receiver, site);
                    self.constrain_arguments(&call, Constraint::PureArgument { site });
                }
                _ => {
                    let callee = self.values.id(result);
                    self.call(id, callee);
                }
            }
        }
    }

    pub(crate) fn bind_to(&mut self, function: ValueId, receiver: ValueId, to: CellId) {
        if let Value::Method { .. } = self.values.get(function) {
            // Methods that are bound to methods could nest for ever.
            let site = self.cells.site(to);
            self.escape(function, site);
            self.escape(receiver, site);
            return self.put(to, Value::Unknown);
        }
        self.bind(function, receiver, to);
    }

    /// Binds a function to a receiver. The method value records the receiver only if that selects
    /// its frame.
    pub(crate) fn bind(&mut self, function: ValueId, receiver: ValueId, to: CellId) {
        let value = self.values.get(receiver);
        let has_site = matches!(value, Value::Instance { site: Some(_), .. });
        let is_function = matches!(self.values.get(function), Value::Function { .. });
        if has_site
            || (is_function && self.is_model(function) && !matches!(value, Value::Method { .. }))
        {
            return self.put(to, Value::Method { function, receiver: Some(receiver) });
        }
        let receivers = self.slot(function, Slot::Receiver);
        self.add(receivers, receiver);
        self.put(to, Value::Method { function, receiver: None });
    }

    pub(crate) fn call_function(
        &mut self,
        id: CallId,
        parent: FrameId,
        function: FunctionId,
        receiver: Option<ValueId>,
    ) {
        let (call, module) = (self.calls.get(id), self.frames.get(parent).module);
        let code = Arc::clone(self.modules.code(module));
        let (around, callee) = (self.frames.get(parent), code.function(function));
        let context =
            match receiver.filter(|_| !self.has_prototypes()).map(|it| (it, self.values.get(it))) {
                // Everything that a shared frame could mix up here has already escaped.
                Some((receiver, _))
                    if around.is_model
                        && self.frames.site(call.site).is_uncertain
                        && self.escaped.has(receiver) =>
                {
                    Context::Shared
                }
                _ if around.is_model && !callee.is_context_sensitive => Context::Shared,
                _ if around.is_model => Context::CallSite(
                    call.site,
                    receiver
                        .filter(|it| !self.has_prototypes() && self.collection_kind(*it).is_none()),
                ),
                Some((receiver, Value::Instance { site: Some(site), .. })) => {
                    Context::Receiver(receiver, site)
                }
                _ if callee.is_context_sensitive && self.frames.site(call.site).is_uncertain => {
                    Context::Unknown
                }
                _ if callee.is_context_sensitive => Context::CallSite(call.site, None),
                _ => Context::Shared,
            };
        let frame = self.frame_for(parent, function, context);
        let cells = self.frames.get(frame).cells;
        if let (Some(slot), Some(receiver)) = (callee.receiver, receiver) {
            self.add(cells + slot, receiver);
        }
        if !self.calls.bound.insert((id, frame)) {
            return;
        }
        self.add_edge(call.site, frame, call.link);
        self.copy(call.result, cells + Var::RESULT);
        self.bind_arguments(&call, parent, frame, callee);
        if let (Some(slot), Some(from)) = (callee.receiver, call.receiver) {
            self.copy(cells + slot, from);
        }
        let caller = self.frames.at(call.site);
        if caller.package == ir::PROJECT
            && !caller.is_model
            && around.package != ir::PROJECT
            && !around.is_model
        {
            self.pass_callbacks(&call, CallbackFilter::Own);
        }
    }
}
