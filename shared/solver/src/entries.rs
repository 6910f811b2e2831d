//! Applies the entry points: what outside code does with the program.

use ir::{Entry, hidden};

use crate::Solver;
use crate::cells::{CellId, Kind, Slot};
use crate::constraints::Constraint;
use crate::frames::{ROOT_SITE, SiteId};
use crate::graph::{Link, Node};
use crate::objects::Read;
use crate::values::{Category, Value, ValueId, known};

impl Solver<'_> {
    /// Applies the entries that surely happen if `are_certain`, and otherwise the rest.
    pub(crate) fn load_entries(&mut self, entries: &[Entry], are_certain: bool) {
        for (position, entry) in entries.iter().enumerate() {
            if are_certain
                != matches!(
                    entry,
                    Entry::Open(_) | Entry::OpenMember(..) | Entry::Word(_) | Entry::Member(_)
                )
            {
                let site = self.pseudo_frame(Node::Entry(position), ROOT_SITE, !are_certain);
                let link = if are_certain { Link::Call } else { Link::Computed };
                self.add_edge(ROOT_SITE, self.frames.site(site).frame, link);
                self.load_entry(entry, site);
            }
        }
    }

    fn load_entry(&mut self, entry: &Entry, site: SiteId) {
        let module = match entry {
            Entry::Word(word) => return self.use_word(word, site),
            Entry::Member(name) => {
                let name = self.values.symbol(name);
                return self.read_on_unknown(name, site);
            }
            Entry::Load(id)
            | Entry::Run(id)
            | Entry::CallExports(id)
            | Entry::CallMember(id, _)
            | Entry::OpenMember(id, _)
            | Entry::Open(id) => self.load_module(*id, site, Link::Call),
        };
        let exports = self.exports(module);
        self.frames.set_package(site, self.package_of(module));
        match entry {
            Entry::CallExports(_) | Entry::Open(_) => {
                self.watch(exports, Constraint::Exported { site, depth: 0 })
            }
            Entry::OpenMember(_, name) => {
                let (name, to) = (self.values.symbol(name), self.escaping(site));
                self.watch(exports, Constraint::Read(Read::new(name, to, site)));
            }
            Entry::CallMember(_, name) => {
                let (name, to) = (self.values.symbol(name), self.step(site, 0));
                self.watch(exports, Constraint::Read(Read::new(name, to, site)));
                self.watch(to, Constraint::Handler { site });
            }
            _ => {}
        }
        if let Entry::Run(_) = entry
            && let Value::Module(_) = self.values.get(module)
        {
            let is_main = self.field_named(module, hidden::IS_MAIN);
            self.put(is_main, Value::True);
        }
    }

    /// The cell with the result of importing the module.
    pub(crate) fn exports(&mut self, module: ValueId) -> CellId {
        match self.values.get(module) {
            Value::Module(_) if self.has_prototypes() => self.field(module, known::EXPORTS),
            _ => self.constant(module),
        }
    }

    /// Adds an instance of a parameter's declared class, which an unknown caller has created.
    pub(crate) fn add_hinted(&mut self, to: CellId, site: SiteId, class: ValueId) {
        let instance = match self.values.get(class) {
            _ if self.is_model(class) => return,
            Value::Class(_) => self.instance(class, None, site),
            Value::Function { .. } if self.has_prototypes() => {
                self.values.id(Value::Instance { class, site: None })
            }
            _ => return,
        };
        self.add(to, instance);
        self.escape(class, site);
    }

    /// Calls a handler as a framework does, which also uses the result.
    pub(crate) fn call_handler(&mut self, site: SiteId, handler: ValueId) {
        let (call, made) = (self.unknown_call(site, Link::Handler), self.step(site, 1));
        let call = self.calls.changed(call, |call| call.result = made);
        // The result of a factory or a middleware class is then called too.
        let again = self.unknown_call(site, Link::Handler);
        self.watch(made, Constraint::Call(again));
        self.escape_into(made, Value::Unknown, site);
        self.call(call, handler);
    }

    /// Calls an exported value, and its members, as a library's users do.
    pub(crate) fn call_exported(&mut self, site: SiteId, depth: u8, id: ValueId) {
        /// Results and members that are nested deeper are only possibly used.
        const MAX_DEPTH: u8 = 5;
        let value = self.values.get(id);
        let is_own = self.package_of(id) == self.package_at(site);
        if self.collection_kind(id).is_some() {
            let items = self.slot(id, Slot::AllItems);
            return self.watch(items, Constraint::Exported { site, depth });
        } else if value.category() != Category::Object
            || (depth > 0 && matches!(value, Value::Module(_)))
        {
            return;
        } else if !is_own || depth == MAX_DEPTH {
            let is_exported = depth <= 1 && !self.frames.site(site).is_uncertain;
            return if is_exported || self.has_prototypes() {
                self.open(id, site)
            } else {
                self.escape(id, site)
            };
        }
        if !self.objects.exported.insert((id, self.frames.site(site).is_uncertain)) {
            return;
        }
        let result = self.cells.allocate(1, Kind::Limited, site);
        let call = self.unknown_call(site, Link::Call);
        let call = self.calls.changed(call, |call| call.result = result);
        self.escape_into(result, Value::Unknown, site);
        match value {
            Value::Function { .. } if self.has_prototypes() => {
                self.call(call, id);
                let names = self.slot(id, Slot::FieldNames);
                self.watch(names, Constraint::IfConstructor { call, function: id });
            }
            Value::Function { .. }
            | Value::Method { .. }
            | Value::Bound { .. }
            | Value::Class(_) => self.call(call, id),
            _ => {}
        }
        let depth = depth + 1;
        self.watch(result, Constraint::Exported { site, depth });
        // A class's methods are called on the instance.
        let has_members = match value {
            Value::Class(_) => false,
            Value::Function { .. } => self.has_prototypes(),
            _ => true,
        };
        if has_members {
            let then = self.constraints.id(Constraint::Export { object: id, site, depth });
            self.watch_interface(id, site, then);
            if !matches!(value, Value::Module(_)) && !self.is_plain_object(id) {
                // The members that it inherits from a package are matched by name.
                self.escape(id, site);
            }
        }
    }

    /// Applies `then` to the member names that the project's own code gives an object.
    pub(crate) fn watch_interface(&mut self, object: ValueId, site: SiteId, then: u32) {
        if self.package_of(object) != self.package_at(site) || !self.values.get(object).has_fields()
        {
            return;
        }
        self.watch_own_names(object, then);
        match self.values.get(object) {
            Value::Instance { class, .. } if !self.has_prototypes() => {
                self.watch_interface(class, site, then)
            }
            _ => {
                let bases = self.bases(object);
                self.watch(bases, Constraint::InterfaceNames { site, then });
            }
        }
    }

    pub(crate) fn export(&mut self, object: ValueId, site: SiteId, depth: u8, name: ValueId) {
        let name = self.symbol_of(name);
        let is_private = match self.has_prototypes() {
            true => {
                self.values.str(name).starts_with('#')
                    || [known::PROTOTYPE, known::CONSTRUCTOR].contains(&name)
            }
            false => {
                self.values.str(name).starts_with('_')
                    || self.objects.imported.contains(&(object, name))
            }
        };
        if !is_private {
            let to = self.cells.allocate(1, Kind::Limited, site);
            self.read(Read::new(name, to, site), object);
            self.watch(to, Constraint::ExportedMember { object, site, depth });
        }
    }

    pub(crate) fn call_exported_member(
        &mut self,
        object: ValueId,
        site: SiteId,
        depth: u8,
        member: ValueId,
    ) {
        let is_method = self.has_prototypes()
            && matches!(self.values.get(member), Value::Function { .. })
            && self.package_of(member) == self.package_at(site);
        if is_method {
            let call = self.unknown_call(site, Link::Call);
            self.invoke(call, object, member);
        }
        self.enqueue(Constraint::Exported { site, depth }, member);
    }
}
