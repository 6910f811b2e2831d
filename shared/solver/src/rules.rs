//! Dispatches a constraint and a value to the function that applies the constraint.

use ir::Access;

use crate::Solver;
use crate::cells::{CellId, Slot};
use crate::constraints::{Constraint, ConstraintId};
use crate::inheritors::Group;
use crate::items::Key;
use crate::unknown::Use;
use crate::values::{Category, Symbol, Value, ValueId, known};

impl Solver<'_> {
    pub(crate) fn apply(&mut self, constraint_id: ConstraintId, id: ValueId) {
        let constraint = self.constraints.get(constraint_id);
        match (constraint, self.values.get(id)) {
            (Constraint::Copy { .. }, Value::Varying) => {}
            (Constraint::Copy { to }, _) => self.add(to, id),
            (_, Value::AnyMember { object, listing: ir::Listing::Copied })
                if !constraint.only_forwards() =>
            {
                self.use_copied(constraint, object);
            }
            (_, Value::AnyMember { object, listing }) if !constraint.only_forwards() => {
                let members = self.slot(object, Slot::AnyMember(listing));
                // Code reads an object literal by computed names in order to select any of its
                // members.
                match self.is_plain_object(object) {
                    true => self.watch_by_id(members, constraint_id),
                    false => self.watch_in_second_phase_by_id(members, constraint_id),
                }
            }
            (_, Value::Opaque { module, name }) if !constraint.only_forwards() => {
                self.apply_to_opaque(constraint, module, name);
            }
            _ => self.apply_rule(constraint, id),
        }
    }

    /// Uses a member that was copied under its own name. Only the names that are used on the copy
    /// say which member it is, so the object escapes.
    fn use_copied(&mut self, constraint: Constraint, object: ValueId) {
        use Constraint as C;
        let call = match constraint {
            C::Method { call, name }
                if [known::CALL, known::APPLY, known::BIND].contains(&name) =>
            {
                call
            }
            C::Call(call)
            | C::Instantiate(call)
            | C::Invoke { call, .. }
            | C::FoundMethod { call, .. } => call,
            C::Read(read) => return self.put(read.to, Value::Unknown),
            C::Open { site } => return self.escape(object, site),
            _ => return,
        };
        let (object, unknown) = (self.constant(object), self.constant_of(Value::Unknown));
        let to = self.escaping(self.calls.get(call).site);
        self.watch_in_second_phase(object, C::Copy { to });
        self.watch_in_second_phase(unknown, constraint);
    }

    fn apply_to_opaque(&mut self, constraint: Constraint, module: ir::ModuleId, own_name: Symbol) {
        use Constraint as C;
        let (call, name) = match constraint {
            C::Read(read) if [known::EXPORTS, known::DEFAULT_IMPORT].contains(&read.name) => {
                return self.put(read.to, Value::Opaque { module, name: own_name });
            }
            C::Read(read) => return self.put(read.to, Value::Opaque { module, name: read.name }),
            C::Method { call, name }
                if ![known::CALL, known::APPLY, known::BIND].contains(&name) =>
            {
                (Some(call), name)
            }
            C::Method { call, .. }
            | C::Call(call)
            | C::Instantiate(call)
            | C::Invoke { call, .. }
            | C::FoundMethod { call, .. } => (Some(call), own_name),
            // Another package may keep a list of its subclasses. The class's own native code makes none.
            C::Base { class }
                if self.frames.get(self.modules.frame(module)).package
                    != self.package_of(class) =>
            {
                self.open_hierarchy(class);
                (None, own_name)
            }
            C::Await { to, .. } => return self.put(to, Value::Opaque { module, name: own_name }),
            _ => (None, own_name),
        };
        if let Some(call) = call.map(|call| self.calls.get(call)) {
            self.use_opaque(module, name, call.site, call.link);
            self.put(call.result, Value::Opaque { module, name: known::EMPTY });
        }
        let foreign = self.values.id(Value::Foreign);
        self.apply_rule(constraint, foreign);
    }

    fn apply_rule(&mut self, constraint: Constraint, id: ValueId) {
        use Constraint as C;
        match constraint {
            C::Copy { to } => self.add(to, id),
            C::CopyIfScalar { to, from } => {
                if self.values.get(id).category() == Category::Simple {
                    self.copy(to, from);
                }
            }
            C::Guard { test, outcome, block } => self.guard(id, test, outcome, block),
            C::IfMissing { then, subject } => {
                if self.values.get(id) == Value::Missing {
                    self.apply(then, subject);
                }
            }

            C::IfUnknown { cell, then } => {
                if self.values.get(id).is_unknown() {
                    self.watch_by_id(cell, then);
                }
            }
            C::Hinted { to, site } => self.add_hinted(to, site, id),
            C::Call(call) => self.call(call, id),
            C::CallOverride(call) => self.call_override(call, id),
            C::Special { call, name, kind } => self.special(call, name, kind, id),
            C::Bind { receivers, to } => self.watch(receivers, C::BindTo { function: id, to }),
            C::BindTo { function, to } => self.bind_to(function, id, to),

            C::Read(read) => self.read(read, id),
            C::LoadFromClass { read, receiver } => self.load_from_class(read, receiver, id),
            C::Found { read, receiver, is_instance } => self.found(read, receiver, is_instance, id),
            C::FoundInModule { read, module } => self.found_in_module(read, module, id),
            C::LazyMember { read, module } => self.load_lazy_member(read, module),
            C::LoadSuper { read, receivers } => {
                self.watch(receivers, C::SuperReceiver { read, class: id });
            }
            C::SuperReceiver { read, class } => self.load_super(read, class, id),
            C::Write(write) => self.write(write, id),
            C::Setter { write, receiver } if self.has_prototypes() => {
                self.run_setter(write, receiver, id)
            }
            C::Setter { write, receiver } => self.call_setter(write, receiver, id),
            C::HasStoreHook { class } => self.note_store_hook(class, id),
            C::StoreHook { write, receiver } => self.call_store_hook(write, receiver, id),
            C::Getter { call, descriptor } => self.call_getter(call, descriptor, id),
            C::Members { to } => self.members(to, id),

            C::Base { class } => self.add_base(class, id),
            C::Inherit { name, to } => self.inherit(name, to, id),
            C::PrecedeInMro { later } => self.precede_in_mro(later, id),
            C::Metaclass { class } => self.run_metaclass(class, id),
            C::ForeignMetaclass { class } => {
                if self.values.get(id) == Value::Foreign {
                    self.open_hierarchy(class);
                }
            }
            C::OpenHierarchy => self.open_hierarchy(id),
            C::CallMetaclass(call) => self.call_metaclass(call, id),
            C::VaryUnlessClass { to } => {
                if !matches!(self.values.get(id), Value::Class(_)) {
                    self.put(to, Value::Varying);
                }
            }
            C::UnlessClass { to } => {
                if !matches!(self.values.get(id), Value::Class(_) | Value::Instance { .. }) {
                    self.add(to, id);
                }
            }
            C::ClassOf { bases, to, site } => self.class_of(bases, to, site, id),
            C::Allocate { to, site } => self.allocate(to, site, id),
            C::OpenIfForeign { instance } => {
                if self.values.get(id) == Value::Foreign {
                    self.open(instance, self.site_of(instance));
                }
            }
            C::InheritedNames { then } => self.watch_inherited_names(id, then),
            C::Implicit { receiver, site } => self.convert_implicitly(None, receiver, site, id),

            C::Join { inheritors, group, site } => self.join_holder(inheritors, group, site, id),
            C::MembersOfHolder { to } => self.add_members_of_holder(to, id),
            C::InheritedField(inheritors) => self.use_inherited_field(inheritors, id),
            C::InheritedMember { read, inheritors } => {
                self.read_inherited_member(read, inheritors, id)
            }
            C::InheritedMethod { call, inheritors } => {
                self.call_inherited_member(call, inheritors, id)
            }
            C::InheritedSetter { inheritors, site } => {
                self.run_inherited_setter(inheritors, site, id)
            }

            C::GetItem { key, access, to, site } => self.get_item(key, access, to, site, id),
            C::SetItem { key, access, from, site } => self.set_item(key, access, from, site, id),
            C::Iterate { to, site } => self.iterate(to, site, id),
            C::MergeInto { from, site } => self.merge_into(from, site, id),
            C::Merge { into, site } => self.merge(into, site, id),
            C::MergeItem { into, from } => self.merge_item(into, from, id),
            C::SetMerged { into, from, site } => self.set_merged(into, from, site, id),
            C::SetUnkeyed { into, site } => {
                let item = self.constant(id);
                self.set_item(Key::Any, Access::Direct, item, site, into);
            }
            C::GetByKey { collection, to } => self.get_by_key(collection, to, id),
            C::SetByKey { collection, from } => self.set_by_key(collection, from, id),

            C::AsName { to, purpose } => self.add_as_name(to, purpose, id),
            C::Part { to, separator, is_end } => self.add_part(to, separator, is_end, id),
            C::Prefix { template, part } => self.extend_prefix(template, part, id),
            C::Append { template, part, prefix } => self.append(template, part, prefix, id),
            C::Computed { names, access } => {
                self.watch(names, C::ComputedName { object: id, access })
            }
            C::ComputedName { object, access } => self.access_computed(object, access, id),
            C::IfUnlisted { object, access } => {
                if self.is_unlisted(id) {
                    let names = self.slot(id, Slot::FieldNames);
                    self.watch(names, Constraint::ComputedName { object, access });
                }
            }
            C::IfMatching { pattern, object, access } => {
                if self.is_match(pattern, id) {
                    self.access_computed(object, access, id);
                }
            }
            C::ListedField { object, to } => self.read_listed(object, to, id),
            C::ImportMatching { to, site } => self.import_matching(to, site, id),
            C::MatchingField { pattern, to } => {
                if self.is_match(pattern, id) {
                    self.add(to, id);
                }
            }
            C::AnySetter { site } => self.join(id, Group::Written, site),
            C::Import { to, site } => self.import_computed(to, site, id),

            C::StoreListed { object } => self.store_listed(object, id),
            C::Source { object } => self.add_source(object, id),
            C::SourceNames { then } => self.watch_source_names(id, then),
            C::MemberOfSource { object, to } => self.add_member_of_source(object, to, id),
            C::CopiedField { object, source } => self.copy_field(object, source, id),
            C::UnderAnyName { object } => self.put_under_any_name(object, id),
            C::MaybeField { object, value } => self.put_in_field(object, value, id),

            C::Property { read, receiver } => self.found_property(read, receiver, id),
            C::FindSetter(write) => self.find_setter(write, id),
            C::Narrow(read) => self.narrow(read, id),
            C::GetIndex { index, to } => self.get_index(index, to, id),
            C::SetIndex { index, from, site } => self.set_index(Some(index), from, site, id),
            C::Accessor { to, kind } => self.make_accessor(to, kind, id),
            C::Unwrap { to } => match self.values.get(id) {
                Value::Accessor { function, .. } => self.add(to, function),
                value if value.is_unknown() => self.add(to, id),
                _ => {}
            },
            C::Method { call, name } => self.call_method(call, name, id),
            C::FoundMethod { call, name, receiver } => self.found_method(call, name, receiver, id),
            C::Invoke { call, receiver } => self.invoke(call, receiver, id),
            C::InvokeIfFollowed { call, receiver } => {
                if self.values.get(id).category() == Category::Object && !self.is_model(id) {
                    self.invoke(call, receiver, id);
                }
            }
            C::ImplicitGetter { call, getters } => {
                if let Value::Instance { .. } | Value::Function { .. } = self.values.get(id) {
                    self.watch_in_second_phase(getters, C::InvokeIfFollowed { call, receiver: id });
                }
            }
            C::KeepSubclass { call, method } => self.keep_subclass(call, id, method),
            C::Instantiate(call) => self.instantiate(call, id),
            C::IfConstructor { call, function } => {
                if self.symbol_of(id) == known::PROTOTYPE {
                    self.instantiate(call, function);
                }
            }
            C::BindFunction(call) => self.bind_function(call, id),
            C::Advance { to, site } => self.advance(to, site, id),
            C::Await { to, site } => self.await_value(to, site, id),
            C::Then { to, site, receiver } => self.call_then(to, site, receiver, id),
            C::Operand { to, site } => self.add_operand(to, site, id),

            C::PureArgument { site } => self.pass_to_pure(id, site),
            C::PureItem { site } => {
                if self.values.get(id).is_text() {
                    self.escape(id, site);
                }
            }
            C::Callback { site, callbacks } => self.call_back(site, callbacks, id),
            C::UsedByName { site } => self.escape_without_package(id, site),
            C::Handler { site } => self.call_handler(site, id),
            C::Open { site } => self.open(id, site),
            C::OpenMembers => self.open_members(id),
            C::OpenedField { object } => {
                let site = self.uncertain_site(object);
                self.use_escaped(Use::Read, object, self.symbol_of(id), site);
            }
            C::EscapeItems { site } => self.escape_inherited_items(id, site),
            C::EscapedField { object } => self.note_escaped_field(object, id),
            C::UsedEscapedField { object } => {
                self.await_use(Use::Write, object, self.symbol_of(id))
            }

            C::Exported { site, depth } => self.call_exported(site, depth, id),
            C::Export { object, site, depth } => self.export(object, site, depth, id),
            C::ExportedMember { object, site, depth } => {
                self.call_exported_member(object, site, depth, id)
            }
            C::InterfaceNames { site, then } => self.watch_interface(id, site, then),
        }
    }

    /// Applies `then` to the subject if the look-up can fail.
    pub(crate) fn if_missing(&mut self, lookup: CellId, then: Constraint, subject: ValueId) {
        let then = self.constraints.id(then);
        self.watch(lookup, Constraint::IfMissing { then, subject });
    }

    /// The symbol of a value from a cell that holds only strings.
    pub(crate) fn symbol_of(&self, name: ValueId) -> Symbol {
        match self.values.get(name) {
            Value::String(symbol) => symbol,
            other => unreachable!("{other:?} is in a cell of names"),
        }
    }
}
