//! Adds a node for each class that has instances, since a flaw may lie in a class's own attributes.

use ir::hidden;

use crate::Solver;
use crate::frames::SiteId;
use crate::graph::{Link, Node};
use crate::values::{Value, ValueId};

impl Solver<'_> {
    pub(crate) fn note_instance(&mut self, class: ValueId, site: SiteId, link: Link) {
        if !matches!(self.values.get(class), Value::Class(_)) || self.is_model(class) {
            return;
        }
        let known = self.objects.instantiated.get(&class).copied();
        let node = known.unwrap_or_else(|| {
            let (defined_at, name) = (self.site_of(class), self.field_named(class, "__name__"));
            let name = self.cells.values(name).iter().find_map(|it| match self.values.get(*it) {
                Value::String(name) => Some(self.values.str(name).to_owned()),
                _ => None,
            });
            let node = Node::Instances {
                module: self.frames.at(defined_at).module,
                class: name.unwrap_or_default(),
                line: self.frames.site(defined_at).line,
            };
            self.pseudo_frame(node, defined_at, false)
        });
        self.objects.instantiated.insert(class, node);
        self.add_edge(site, self.frames.site(node).frame, link);
    }

    /// An instance of a class is also an instance of its bases.
    pub(crate) fn link_instances_to_bases(&mut self) {
        self.frames.end_second_phase();
        let mut next = 0;
        while let Some((&class, &site)) = self.objects.instantiated.get_index(next) {
            next += 1;
            let bases = self.field_named(class, hidden::BASES);
            for base in self.cells.values(bases).to_vec() {
                self.note_instance(base, site, Link::Call);
            }
        }
    }
}
