//! The parts that both object models share: the cells of an object, and the names of its fields.

use ir::{Listing, ObjectModel, PackageId, hidden};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Solver;
use crate::cells::{CellId, CellKey, Kind, Slot};
use crate::constraints::{Constraint, ConstraintId};
use crate::frames::{ROOT_SITE, SiteId};
use crate::inheritors::Inheritors;
use crate::items::TRACKED_POSITIONS;
use crate::values::{AccessorKind, Symbol, Value, ValueId, known};

#[derive(Default)]
pub struct Objects {
    pub builtin: Builtin,
    /// While this is set, whatever the built-in model stores counts as declared.
    pub is_loading_builtins: bool,
    /// The members of classes, modules and literals that hide those of their bases.
    pub declared: FxHashSet<(ValueId, Symbol)>,
    /// The names that have a setter on any object. Few do.
    pub setters: FxHashSet<Symbol>,
    /// The stores to names that have no setter yet, which would run one if it appeared.
    pub stores: FxHashMap<Symbol, Vec<(Write, ValueId)>>,
    /// By class, the stores that would run its `__setattr__`. `None` once it is known to have one.
    pub hooked_stores: FxHashMap<ValueId, Option<Vec<(Write, ValueId)>>>,
    /// The members that the project's top-level code sets on a package's objects. The class's value
    /// for such a member is only possibly used.
    pub replaced: FxHashSet<(ValueId, Symbol)>,
    /// The sets of inheritors whose holder's members are already watched.
    pub groups: FxHashSet<Inheritors>,
    /// The values that outside code uses, each with whether the use is only possible.
    pub exported: FxHashSet<(ValueId, bool)>,
    pub tuples: FxHashSet<SiteId>,
    /// The members of modules that only an import binds. They are not exported.
    pub imported: FxHashSet<(ValueId, Symbol)>,
    /// The site of the node that stands for each class's instances.
    pub instantiated: indexmap::IndexMap<ValueId, SiteId, rustc_hash::FxBuildHasher>,
    /// The variables that are read by a name like `SafeLoader`.
    pub class_names: FxHashSet<CellId>,
    pub instances: FxHashSet<ValueId>,
}

/// The classes of the built-in model.
#[derive(Default)]
pub struct Builtin {
    pub is_loaded: bool,
    pub object: ValueId,
    pub metaclass: ValueId,
    pub sequence: ValueId,
    pub mapping: ValueId,
    pub function: ValueId,
    pub text: ValueId,
    pub promise: ValueId,
    /// The module of the built-ins.
    pub global: ValueId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Read {
    pub name: Symbol,
    pub to: CellId,
    pub site: SiteId,
    /// Whether hooks run: Python's `__getattr__` or metaclass for a missing member, and
    /// JavaScript's getters.
    pub runs_hooks: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Write {
    pub name: Symbol,
    pub from: CellId,
    pub site: SiteId,
}

impl Read {
    pub fn new(name: Symbol, to: CellId, site: SiteId) -> Self {
        Self { name, to, site, runs_hooks: true }
    }
}

impl Solver<'_> {
    pub(crate) fn has_prototypes(&self) -> bool {
        self.object_model == ObjectModel::Prototypes
    }

    /// Where a value is defined.
    pub(crate) fn site_of(&self, value: ValueId) -> SiteId {
        match self.values.get(value) {
            Value::Class(site)
            | Value::Template(site)
            | Value::Instance { site: Some(site), .. } => site,
            Value::Instance { class: of, .. }
            | Value::Method { function: of, .. }
            | Value::Bound { function: of, .. }
            | Value::Accessor { function: of, .. }
            | Value::AnyMember { object: of, .. }
            | Value::Prototype(of)
            | Value::Members(of) => self.site_of(of),
            Value::Inheritors(inheritors) => self.site_of(inheritors.holder),
            Value::Function { frame, .. } => self.frames.start_of(frame),
            Value::Module(module) | Value::Opaque { module, .. } => {
                self.frames.start_of(self.modules.frame(module))
            }
            _ => ROOT_SITE,
        }
    }

    pub(crate) fn package_of(&self, value: ValueId) -> PackageId {
        self.package_at(self.site_of(value))
    }

    /// Whether a function, a class or a prototype is the platform's.
    pub(crate) fn is_model(&self, value: ValueId) -> bool {
        match self.values.get(value) {
            Value::Function { frame, .. } => self.frames.get(frame).is_model,
            Value::Class(site) => self.frames.at(site).is_model,
            Value::Prototype(function) => self.is_model(function),
            _ => false,
        }
    }

    pub(crate) fn is_declared(&self, object: ValueId, name: Symbol) -> bool {
        self.objects.declared.contains(&(object, name))
    }

    pub(crate) fn field(&mut self, object: ValueId, name: Symbol) -> CellId {
        self.slot(object, Slot::Field(name))
    }

    pub(crate) fn field_named(&mut self, object: ValueId, name: &str) -> CellId {
        let name = self.values.symbol(name);
        self.field(object, name)
    }

    pub(crate) fn bases(&mut self, object: ValueId) -> CellId {
        self.field(object, known::BASES)
    }

    /// The cell of one slot of an object. On first use it is created with the constraints of its
    /// kind.
    pub(crate) fn slot(&mut self, object: ValueId, slot: Slot) -> CellId {
        let slot = match slot {
            Slot::AnyMember(Listing::None | Listing::Copied) => Slot::AnyMember(Listing::Inherited),
            Slot::AnyMember(Listing::Holder) => Slot::InheritedMembers,
            _ => slot,
        };
        if let Some(cell) = self.cells.find(CellKey::Of(object, slot)) {
            return cell;
        }
        let is_hidden =
            matches!(slot, Slot::Field(name) if hidden::is_hidden(self.values.str(name)));
        // A prototype can be set at run time, so the program's text does not bound JavaScript's
        // hidden fields.
        let is_structure = (is_hidden && !self.has_prototypes())
            || matches!(
                slot,
                Slot::FieldNames
                    | Slot::UsedNames
                    | Slot::Matching(_)
                    | Slot::ItemNames
                    | Slot::NextInMro
                    | Slot::Metaclass
                    | Slot::AnyMember(_)
                    | Slot::InheritedMembers
            );
        let kind = match slot {
            _ if is_structure => Kind::Unlimited,
            Slot::Index(_) | Slot::Tail | Slot::Unkeyed | Slot::AllItems | Slot::Keys => {
                Kind::Items
            }
            _ => Kind::Limited,
        };
        let (cell, _) = self.cells.at(CellKey::Of(object, slot), kind, self.site_of(object));
        let mut part_of = |whole| {
            let whole = self.slot(object, whole);
            self.copy(whole, cell);
        };
        match slot {
            Slot::Index(TRACKED_POSITIONS..) => part_of(Slot::Tail),
            Slot::Item(_) | Slot::Index(_) | Slot::Tail | Slot::Unkeyed => part_of(Slot::AllItems),
            Slot::Metaclass if self.objects.builtin.is_loaded => {
                self.add(cell, self.objects.builtin.metaclass)
            }
            Slot::Matching(pattern) => {
                self.watch_names(object, Constraint::MatchingField { pattern, to: cell });
            }
            Slot::AnyMember(listing) => self.fill_any_member(object, listing, cell),
            Slot::Field(name) if self.has_prototypes() => self.fill_property(object, name, cell),
            Slot::Lookup(name) => self.fill_lookup(object, name, cell),
            Slot::Super(name) => self.fill_super(object, name, cell),
            Slot::Sources => self.watch(cell, Constraint::Source { object }),
            Slot::AnyField => self.watch(cell, Constraint::UnderAnyName { object }),
            _ => {}
        }
        let listed = match slot {
            Slot::Field(name) if !is_hidden => Some((Slot::UsedNames, name)),
            Slot::Item(name) => Some((Slot::ItemNames, name)),
            _ => None,
        };
        if let Some((list, name)) = listed {
            let (list, name) = (self.slot(object, list), self.values.id(Value::String(name)));
            self.cells.push(list, name);
        }
        cell
    }

    pub(crate) fn note_stored(
        &mut self,
        object: ValueId,
        name: Symbol,
        value: ValueId,
        is_first: bool,
    ) {
        if is_first && !hidden::is_hidden(self.values.str(name)) {
            let (list, name) =
                (self.slot(object, Slot::FieldNames), self.values.id(Value::String(name)));
            self.cells.push(list, name);
        }
        if is_first && self.objects.is_loading_builtins && !hidden::is_hidden(self.values.str(name))
        {
            self.objects.declared.insert((object, name));
        }
        let may_be_setter = match (self.values.get(object), self.values.get(value)) {
            (Value::Class(_), Value::Instance { .. }) => self.collection_kind(value).is_none(),
            (Value::Class(_), value) => {
                value.is_unknown() || matches!(value, Value::AnyMember { .. })
            }
            (_, value) => matches!(value, Value::Accessor { kind: AccessorKind::Setter, .. }),
        };
        if may_be_setter && self.objects.setters.insert(name) {
            for (write, object) in self.objects.stores.remove(&name).unwrap_or_default() {
                self.enqueue(Constraint::FindSetter(write), object);
            }
        }
    }

    pub(crate) fn await_setter(&mut self, write: Write, object: ValueId) {
        match self.objects.setters.contains(&write.name) {
            true => self.find_setter(write, object),
            false => self.objects.stores.entry(write.name).or_default().push((write, object)),
        }
    }

    pub(crate) fn find_setter(&mut self, write: Write, receiver: ValueId) {
        let holder = match self.values.get(receiver) {
            Value::Instance { class, .. } if !self.has_prototypes() => class,
            _ => receiver,
        };
        let found = self.slot(holder, Slot::Lookup(write.name));
        self.watch_for_value(found, Constraint::Setter { write, receiver });
    }

    fn fill_lookup(&mut self, object: ValueId, name: Symbol, to: CellId) {
        let own = self.field(object, name);
        self.copy(to, own);
        if !self.is_declared(object, name) {
            let bases = self.bases(object);
            self.watch(bases, Constraint::Inherit { name, to });
        }
    }

    /// Adds to `to` the member of a base, or of an object whose members are copied.
    pub(crate) fn inherit(&mut self, name: Symbol, to: CellId, base: ValueId) {
        match self.values.get(base) {
            Value::Class(_) | Value::Module(_) => {}
            Value::Instance { .. } | Value::Prototype(_) | Value::Function { .. }
                if self.has_prototypes() => {}
            Value::Missing => return self.add(to, base),
            value @ (Value::Pure(_)
            | Value::Unknown
            | Value::Overflow
            | Value::Foreign
            | Value::Selected(_)) => {
                if !self.has_prototypes() {
                    self.put(to, Value::Missing);
                }
                if let Value::Pure(_) = value {
                    return self.put(to, Value::Pure(ir::Returns::Unknown));
                }
                self.read_on_unknown(name, self.cells.site(to));
                return self.add(to, base);
            }
            _ => return,
        }
        let inherited = self.slot(base, Slot::Lookup(name));
        self.copy(to, inherited);
    }

    /// Reads a member as the object model does.
    pub(crate) fn read(&mut self, read: Read, object: ValueId) {
        match self.object_model {
            ObjectModel::Classes => self.load(read, object),
            ObjectModel::Prototypes => self.get_property(read, object),
        }
    }

    pub(crate) fn write(&mut self, write: Write, object: ValueId) {
        match self.object_model {
            ObjectModel::Classes => self.store(write, object),
            ObjectModel::Prototypes => self.set_property(write, object),
        }
    }

    /// Whether a model says that the object's members are used only by their names.
    pub(crate) fn is_unlisted(&self, object: ValueId) -> bool {
        self.is_declared(object, known::UNLISTED)
    }

    fn fill_any_member(&mut self, object: ValueId, listing: Listing, to: CellId) {
        if self.is_unlisted(object) {
            return;
        }
        let (then, sources) =
            (Constraint::ListedField { object, to }, self.slot(object, Slot::Sources));
        let then = self.constraints.id(then);
        let names = self.slot(object, Slot::FieldNames);
        self.watch_by_id(names, then);
        self.watch(sources, Constraint::MemberOfSource { object, to });
        match self.values.get(object) {
            _ if listing == Listing::Own => {}
            Value::Class(_) | Value::Module(_) => self.watch_names_of_bases(object, then),
            _ => self.list_inherited(object, to),
        }
    }

    /// Reads one of the members that an unknown name can select.
    pub(crate) fn read_listed(&mut self, object: ValueId, to: CellId, name: ValueId) {
        let name = self.symbol_of(name);
        if self.is_never_listed(name) {
        } else if matches!(self.values.get(object), Value::Instance { .. })
            && !self.has_prototypes()
        {
            let field = self.field(object, name);
            self.copy(to, field);
        } else {
            let site = self.uncertain_site(object);
            self.read(
                Read { runs_hooks: self.has_prototypes(), ..Read::new(name, to, site) },
                object,
            );
        }
    }

    pub(crate) fn watch_names(&mut self, object: ValueId, then: Constraint) {
        let then = self.constraints.id(then);
        self.watch_inherited_names(object, then);
    }

    /// Applies a constraint to the name of each field of an object, and of the objects that it
    /// copies.
    pub(crate) fn watch_own_names(&mut self, object: ValueId, then: ConstraintId) {
        if self.values.get(object).has_fields() {
            let (names, sources) =
                (self.slot(object, Slot::FieldNames), self.slot(object, Slot::Sources));
            self.watch_by_id(names, then);
            self.watch(sources, Constraint::SourceNames { then });
        }
    }

    /// Like `watch_own_names`, and also for everything that the object inherits from.
    pub(crate) fn watch_inherited_names(&mut self, object: ValueId, then: ConstraintId) {
        let Builtin { object: root, sequence, mapping, .. } = self.objects.builtin;
        // The members of these built-in classes only return items, which are handled separately.
        if !([root, sequence, mapping].contains(&object)
            || (self.has_prototypes() && self.is_model(object)))
        {
            self.watch_names_of_bases(object, then);
            self.watch_own_names(object, then);
        }
    }

    fn watch_names_of_bases(&mut self, object: ValueId, then: ConstraintId) {
        match self.values.get(object) {
            Value::Instance { class, .. } if !self.has_prototypes() => {
                self.watch_inherited_names(class, then)
            }
            Value::Function { .. } if !self.has_prototypes() => {}
            value if value.has_fields() => {
                let bases = self.bases(object);
                self.watch(bases, Constraint::InheritedNames { then });
            }
            _ => {}
        }
    }

    /// Lets the values of `from` escape into an untracked object. If that is foreign, they are
    /// opened too.
    pub(crate) fn escape_into(&mut self, from: CellId, object: Value, site: SiteId) {
        let constraint = match object {
            Value::Foreign => Constraint::Open { site },
            _ => Constraint::Copy { to: self.escaping(site) },
        };
        self.watch(from, constraint);
    }
}
