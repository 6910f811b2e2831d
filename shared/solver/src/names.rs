//! Handles strings that are used as names: string templates, and members whose name is computed.

use ir::{Listing, ObjectModel, WILDCARD, is_unconstrained};
use rustc_hash::FxHashMap;

use crate::Solver;
use crate::cells::{CellId, CellKey, Kind, Slot};
use crate::constraints::{Constraint, ConstraintId};
use crate::escape::Selectable;
use crate::frames::SiteId;
use crate::objects::Read;
use crate::values::{Symbol, Value, ValueId, known};

/// Beyond these limits, the parts of a template that are not constants become wildcards.
const MAX_STRINGS: usize = 128;
const MAX_BYTES: usize = 160;

const MAX_MEMBER_NAMES: usize = 48;
const MAX_MEMBER_PATTERNS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NameUse {
    Member,
    Module,
    /// A part of a template.
    Part,
}

#[derive(Default)]
pub struct Templates {
    parts: FxHashMap<SiteId, Vec<CellId>>,
    /// The results of `widened_prefix`, by the template and its last part.
    widened: FxHashMap<(SiteId, u32), ValueId>,
}

fn without_double_wildcards(mut text: String) -> String {
    let mut last = None;
    text.retain(|it| last.replace(it) != Some(WILDCARD) || it != WILDCARD);
    text
}

impl Solver<'_> {
    pub(crate) fn define_template(&mut self, site: SiteId, parts: Vec<CellId>, to: CellId) {
        self.templates.parts.insert(site, parts);
        self.put(to, Value::Template(site));
    }

    /// The cell of the strings and patterns that a cell's values can be. In a template, any value
    /// is text.
    pub(crate) fn names_of(&mut self, cell: CellId, purpose: NameUse) -> CellId {
        let (to, is_new) =
            self.cells.at(CellKey::Names(cell, purpose), Kind::Unlimited, self.cells.site(cell));
        if is_new {
            self.watch(cell, Constraint::AsName { to, purpose });
        }
        to
    }

    pub(crate) fn add_as_name(&mut self, to: CellId, purpose: NameUse, id: ValueId) {
        let is_part = purpose == NameUse::Part;
        let is_any = match self.values.get(id) {
            Value::String(name) if purpose == NameUse::Member => {
                return self.add_member_name(to, name, id);
            }
            Value::String(_) => return self.add(to, id),
            Value::Template(site) => {
                let strings = self.expansion(site);
                return self.watch(strings, Constraint::AsName { to, purpose });
            }
            Value::EscapedString => return self.put(to, Value::String(known::ESCAPED)),
            Value::Key(_) | Value::Scalar if !is_part => return self.add(to, id),
            Value::None | Value::Omitted | Value::Missing | Value::Varying => false,
            Value::Text
            | Value::Unknown
            | Value::Overflow
            | Value::Foreign
            | Value::Selected(_)
            | Value::Pure(_) => true,
            // The object may be an instance of a subclass of `str`.
            Value::Instance { .. } if !self.has_prototypes() => {
                is_part || self.collection_kind(id).is_none()
            }
            _ => is_part,
        };
        if is_any {
            self.put(to, Value::String(known::ANY));
        }
    }

    /// Adds a member name. Each costs an access on every object, so too many are widened to any
    /// name.
    fn add_member_name(&mut self, to: CellId, name: Symbol, id: ValueId) {
        let is_pattern = |text: &str| text.contains(WILDCARD);
        let (known, text) = (self.cells.values(to), self.values.str(name));
        let patterns = known.iter().filter(|it| matches!(self.values.get(**it), Value::String(it) if is_pattern(self.values.str(it))));
        if known.contains(&id) {
        } else if is_unconstrained(text) {
            self.put(to, Value::String(known::ANY));
        } else if known.len() < MAX_MEMBER_NAMES
            && !(is_pattern(text) && patterns.count() >= MAX_MEMBER_PATTERNS)
        {
            self.add(to, id);
        } else {
            self.escape(id, self.cells.site(to));
            self.put(to, Value::String(known::ESCAPED));
        }
    }

    pub(crate) fn add_part(&mut self, to: CellId, separator: char, is_end: bool, string: ValueId) {
        if let Value::String(text) = self.values.get(string)
            && let Some((start, end)) = self.values.text(text).rsplit_once(separator)
        {
            let part = self.values.string(if is_end { end } else { start });
            self.add(to, part);
        }
    }

    /// The cell of the strings that the template's first `parts` parts can form, and whether it is
    /// new.
    fn prefixes(&mut self, template: SiteId, parts: u32) -> (CellId, bool) {
        self.cells.at(CellKey::Step(template, parts), Kind::Unlimited, template)
    }

    pub(crate) fn expansion(&mut self, template: SiteId) -> CellId {
        let count = self.templates.parts[&template].len() as u32;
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
        let names = self.names_of(self.templates.parts[&template][part as usize], NameUse::Part);
        self.watch(names, Constraint::Append { template, part, prefix: self.symbol_of(prefix) });
    }

    pub(crate) fn append(&mut self, template: SiteId, part: u32, prefix: Symbol, suffix: ValueId) {
        let (to, _) = self.prefixes(template, part + 1);
        let parts = [prefix, self.symbol_of(suffix)].map(|it| self.values.str(it));
        let is_widened = parts[0].len() + parts[1].len() > MAX_BYTES
            || self.cells.values(to).len() >= MAX_STRINGS;
        let text = match is_widened {
            true => self.widened_prefix(template, part),
            false => self.values.string(&without_double_wildcards(parts.concat())),
        };
        self.add(to, text);
    }

    /// The template up to this part, with a wildcard for each part that is not a constant.
    fn widened_prefix(&mut self, template: SiteId, last: u32) -> ValueId {
        if let Some(&known) = self.templates.widened.get(&(template, last)) {
            return known;
        }
        let mut text = String::new();
        for part in 0..=last {
            let cell = self.templates.parts[&template][part as usize];
            let is_constant = self.cells.kind(cell) == Kind::Constant;
            match self.cells.values(cell).first().map(|it| self.values.get(*it)) {
                Some(Value::String(part)) if is_constant => text += &self.values.text(part),
                _ => {
                    text.push(WILDCARD);
                    self.escape_into(cell, Value::Text, template);
                }
            }
        }
        let text = self.values.string(&without_double_wildcards(text));
        self.templates.widened.insert((template, last), text);
        text
    }

    /// A constraint that repeats the load or store `access` for each name in the cell `name`.
    pub(crate) fn computed(&mut self, name: CellId, access: Constraint) -> Constraint {
        Constraint::Computed {
            names: self.names_of(name, NameUse::Member),
            access: self.constraints.id(access),
        }
    }

    pub(crate) fn access_computed(&mut self, object: ValueId, access: ConstraintId, name: ValueId) {
        match self.object_model {
            ObjectModel::Classes => self.access_member(object, access, name),
            ObjectModel::Prototypes => self.access_property(object, access, name),
        }
    }

    /// Accesses the object by each matching name. A pattern such as `visit_*` is meant to select
    /// all its matches, but the project's access to a package's object may mean only one, so it is
    /// only possible.
    pub(crate) fn watch_matches(
        &mut self,
        names: CellId,
        object: ValueId,
        access: ConstraintId,
        site: SiteId,
    ) {
        let constraint = Constraint::ComputedName { object, access };
        match self.package_at(site) == ir::PROJECT && self.package_of(object) != ir::PROJECT {
            true => self.watch_in_second_phase(names, constraint),
            false => self.watch(names, constraint),
        }
    }

    pub(crate) fn is_match(&self, pattern: Symbol, name: ValueId) -> bool {
        ir::matches(self.values.str(pattern), self.values.str(self.symbol_of(name)))
    }

    /// Reads a member of a tracked object by an unknown name.
    pub(crate) fn select_any(&mut self, object: ValueId, listing: Listing, read: Read) {
        let package = self.package_at(read.site);
        let is_interface = match self.values.get(object) {
            Value::Function { .. } => self.cells.kind(read.to) != Kind::Unlimited,
            Value::Prototype(_) => listing != Listing::None,
            _ => false,
        };
        if is_interface
            && self.has_prototypes()
            && package != ir::PROJECT
            && package == self.package_of(object)
        {
            return self.put(read.to, Value::AnyMember { object, listing: Listing::Copied });
        }
        // Getters run even if nothing uses their result.
        self.slot(object, Slot::AnyMember(listing));
        self.put(read.to, Value::AnyMember { object, listing });
    }

    /// Reads a member of an unknown value by a pattern.
    pub(crate) fn select_on_unknown(&mut self, read: Read, object: Value) {
        self.read_on_unknown(read.name, read.site);
        let is_any = read.name != known::ESCAPED && is_unconstrained(self.values.str(read.name));
        if is_any && object != Value::Foreign && self.has_prototypes() {
            self.open_escaped_at(read.site, Selectable::Tables);
        }
        let frame = self.frames.site(read.site).frame;
        self.put(
            read.to,
            if is_any && object != Value::Foreign {
                Value::Selected(frame)
            } else {
                object.derived().unwrap_or(object)
            },
        );
    }
}
