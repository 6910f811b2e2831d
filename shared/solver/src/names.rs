//! Strings as names: templates, and members whose name is computed.

use ir::{PackageId, WILDCARD};
use rustc_hash::FxHashMap;

use crate::Solver;
use crate::cells::{CellId, Kind, Place, Slot};
use crate::constraints::{Constraint, ConstraintId};
use crate::frames::SiteId;
use crate::items::Key;
use crate::members::{Read, Write};
use crate::values::{Symbol, Value, ValueId};

/// Past these, the parts of a template that are no constants become wildcards.
const MAX_STRINGS: usize = 128;
const MAX_BYTES: usize = 160;

/// Among names, it stands for [`Value::EscapedString`].
const ESCAPED: &str = "**";

#[derive(Default)]
pub struct Templates(FxHashMap<SiteId, Vec<CellId>>);

/// Whether a pattern says too little to select names by.
pub fn is_unconstrained(pattern: &str) -> bool {
    pattern.contains(WILDCARD)
        && pattern.split(|it: char| !it.is_alphanumeric()).all(|word| word.len() < 2)
}

impl Solver<'_> {
    pub(crate) fn define_template(&mut self, site: SiteId, parts: Vec<CellId>, to: CellId) {
        self.templates.0.insert(site, parts);
        self.put(to, Value::Template(site));
    }

    /// The strings and patterns that the values can be. In a template, any value has a text.
    pub(crate) fn names_of(&mut self, cell: CellId, is_part: bool) -> CellId {
        let (to, is_new) =
            self.cells.at(Place::Names(cell, is_part), Kind::Unlimited, self.cells.package(cell));
        if is_new {
            self.watch(cell, Constraint::AsName { to, is_part });
        }
        to
    }

    pub(crate) fn add_as_name(&mut self, to: CellId, is_part: bool, id: ValueId) {
        let is_any = match self.values.get(id) {
            Value::String(_) => return self.add(to, id),
            Value::Template(site) => {
                let strings = self.expansion(site);
                return self.copy(to, strings);
            }
            Value::EscapedString => {
                let any = self.values.string(ESCAPED);
                return self.add(to, any);
            }
            Value::None | Value::Omitted | Value::Missing => false,
            Value::Text | Value::Unknown | Value::Foreign | Value::Selected(_) => true,
            // It may be of a subclass of the string class.
            Value::Instance { .. } => is_part || self.collection_kind(id).is_none(),
            _ => is_part,
        };
        if is_any {
            let any = self.values.string(&WILDCARD.to_string());
            self.add(to, any);
        }
    }

    /// What the template's first parts can be together.
    fn prefixes(&mut self, template: SiteId, parts: u32) -> (CellId, bool) {
        self.cells.at(Place::Step(template, parts), Kind::Unlimited, self.package_at(template))
    }

    pub(crate) fn expansion(&mut self, template: SiteId) -> CellId {
        let count = self.templates.0[&template].len() as u32;
        let (whole, is_new) = self.prefixes(template, count);
        for part in (0..count).filter(|_| is_new) {
            let (prefixes, _) = self.prefixes(template, part);
            if part == 0 {
                let empty = self.values.string("");
                self.add(prefixes, empty);
            }
            self.watch(prefixes, Constraint::Prefix { template, part });
        }
        whole
    }

    pub(crate) fn extend_prefix(&mut self, template: SiteId, part: u32, prefix: ValueId) {
        let names = self.names_of(self.templates.0[&template][part as usize], true);
        self.watch(names, Constraint::Append { template, part, prefix: self.symbol_of(prefix) });
    }

    pub(crate) fn append(&mut self, template: SiteId, part: u32, prefix: Symbol, suffix: ValueId) {
        let (to, _) = self.prefixes(template, part + 1);
        let mut text =
            format!("{}{}", self.values.text(prefix), self.values.text(self.symbol_of(suffix)));
        if text.len() > MAX_BYTES || self.cells.values(to).len() >= MAX_STRINGS {
            text = self.widened_prefix(template, part);
        }
        let mut characters: Vec<char> = text.chars().collect();
        characters.dedup_by(|next, one| *next == WILDCARD && *one == WILDCARD);
        let text = self.values.string(&String::from_iter(characters));
        self.add(to, text);
    }

    /// The template up to this part, with a wildcard for each part that is no constant.
    fn widened_prefix(&mut self, template: SiteId, last: u32) -> String {
        let mut text = String::new();
        for part in 0..=last {
            let cell = self.templates.0[&template][part as usize];
            let is_constant = self.cells.kind(cell) == Kind::Constant;
            match self.cells.values(cell).first().map(|it| self.values.get(*it)) {
                Some(Value::String(part)) if is_constant => text += &self.values.text(part),
                _ => {
                    text.push(WILDCARD);
                    self.give_away(cell, Value::Text, self.package_at(template));
                }
            }
        }
        text
    }

    /// The constraint that makes a load or a store once for each name, whatever name it has itself.
    pub(crate) fn computed(&mut self, name: CellId, access: Constraint) -> Constraint {
        Constraint::Computed {
            names: self.names_of(name, false),
            access: self.constraints.id(access),
        }
    }

    fn access_by_name(&mut self, object: ValueId, access: ConstraintId, name: Symbol) {
        match (self.constraints[access], self.values.get(object)) {
            (Constraint::Load(read), Value::Members(owner)) => {
                let field = self.field(owner, name);
                self.copy(read.to, field);
            }
            (Constraint::Store(write), Value::Members(owner)) => {
                let field = self.field(owner, name);
                self.copy(field, write.from);
                self.put(field, Value::Scalar);
            }
            (Constraint::Load(read), _) => self.load(Read { name, ..read }, object),
            (Constraint::Store(write), _) => self.store(Write { name, ..write }, object),
            _ => {}
        }
    }

    pub(crate) fn access_computed(&mut self, object: ValueId, access: ConstraintId, name: ValueId) {
        let (pattern, value) = (self.symbol_of(name), self.values.get(object));
        let text = self.values.text(pattern);
        if !text.contains(WILDCARD) {
            return self.access_by_name(object, access, pattern);
        }
        let owner = if let Value::Members(owner) = value { owner } else { object };
        match self.constraints[access] {
            Constraint::Load(read) if &*text == ESCAPED && owner == object => {
                self.escape(object, self.package_at(read.site));
                self.use_strings_as_members();
                self.put(read.to, Value::Unknown);
            }
            Constraint::Load(read) if value.is_unknown() => {
                self.read_on_unknown(pattern);
                let is_any = is_unconstrained(&text);
                self.put(
                    read.to,
                    if is_any {
                        Value::Selected(self.frames.site(read.site).frame)
                    } else {
                        Value::Unknown
                    },
                );
            }
            Constraint::Load(read) if is_unconstrained(&text) => {
                self.open(object, self.package_at(read.site));
                self.put(read.to, Value::Unknown);
            }
            Constraint::Load(read) => {
                let names = self.slot(owner, Slot::Matching(pattern));
                self.watch(names, Constraint::ComputedName { object, access });
                if let Value::Instance { .. } = value {
                    let argument = self.constant(name);
                    let call = self.simple_call(read.site, &[argument], read.to);
                    self.call_special(call, "__getattr__", object);
                }
            }
            Constraint::Store(write) => {
                self.store_anywhere(owner, pattern, write.from, self.package_at(write.site))
            }
            _ => {}
        }
    }

    /// What is stored escapes, and each field that matches becomes unknown.
    fn store_anywhere(
        &mut self,
        object: ValueId,
        pattern: Symbol,
        from: CellId,
        package: PackageId,
    ) {
        self.give_away(from, Value::Unknown, package);
        match self.values.get(object) {
            value if value.is_unknown() => self.write_on_unknown(pattern),
            Value::Module(module) if self.modules.is_model(module) => {}
            Value::Class(_) if self.is_model(object) => {}
            value @ (Value::Module(_)
            | Value::Class(_)
            | Value::Instance { .. }
            | Value::Function { .. }) => {
                let names = self.slot(object, Slot::FieldNames);
                self.watch(names, Constraint::UnknownField { object, pattern });
                if let Value::Instance { class, .. } = value {
                    // A setter of its class may run.
                    let write = Write {
                        name: 0,
                        from: self.constant_of(Value::Unknown),
                        site: self.uncertain_site(object),
                    };
                    let (hook, name) = (self.values.symbol("__setattr__"), pattern);
                    let hooks = self.slot(class, Slot::Lookup(hook));
                    self.watch(
                        hooks,
                        Constraint::StoreHook { write: Write { name, ..write }, receiver: object },
                    );
                    let then = self.constraints.id(Constraint::MatchingSetter {
                        write,
                        receiver: object,
                        pattern,
                    });
                    self.watch_inherited_names(class, then);
                }
            }
            _ => {}
        }
    }

    pub(crate) fn is_match(&self, pattern: Symbol, name: ValueId) -> bool {
        ir::matches(&self.values.text(pattern), &self.values.text(self.symbol_of(name)))
    }

    pub(crate) fn call_matching_setter(
        &mut self,
        write: Write,
        receiver: ValueId,
        pattern: Symbol,
        name: ValueId,
    ) {
        if let (true, Value::Instance { class, .. }) =
            (self.is_match(pattern, name), self.values.get(receiver))
        {
            let write = Write { name: self.symbol_of(name), ..write };
            let member = self.slot(class, Slot::Lookup(write.name));
            self.watch(member, Constraint::Setter { write, receiver });
        }
    }

    pub(crate) fn get_member_item(&mut self, key: Key, to: CellId, site: SiteId, owner: ValueId) {
        match key {
            Key::Keys => self.put(to, Value::Text),
            _ => self.access_member_item(key, Constraint::Load(Read::new(0, to, site)), owner),
        }
    }

    pub(crate) fn set_member_item(&mut self, key: Key, from: CellId, site: SiteId, owner: ValueId) {
        if key != Key::Keys {
            self.access_member_item(key, Constraint::Store(Write { name: 0, from, site }), owner);
        }
    }

    fn access_member_item(&mut self, key: Key, access: Constraint, owner: ValueId) {
        let name = match key {
            Key::Value(name) => name,
            _ => self.constant_of(Value::Text),
        };
        let constraint = self.computed(name, access);
        let members = self.values.id(Value::Members(owner));
        self.apply(constraint, members);
    }
}
