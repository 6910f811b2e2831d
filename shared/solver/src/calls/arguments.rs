//! Binds a call's arguments to the parameters of the callee's frame.

use ir::{Access, Collection, ParameterKind};
use smallvec::SmallVec;

use super::Call;
use crate::Solver;
use crate::cells::{CellId, Kind, Slot};
use crate::constraints::Constraint;
use crate::frames::FrameId;
use crate::items::{Key, TRACKED_POSITIONS};
use crate::values::{Symbol, Value, ValueId};

impl Solver<'_> {
    pub(super) fn bind_arguments(
        &mut self,
        call: &Call,
        parent: FrameId,
        frame: FrameId,
        function: &ir::Function,
    ) {
        let (mut position, mut named, site) = (0, Vec::new(), call.site);
        for parameter in &function.parameters {
            let (to, name) = (
                self.frames.get(frame).cells + parameter.slot,
                self.symbol_in(frame, parameter.name),
            );
            let mut sources = SmallVec::<[CellId; 4]>::new();
            let mut is_given = false;
            match parameter.kind {
                ParameterKind::Rest => {
                    self.collect_positional(call, position, frame, to);
                    continue;
                }
                ParameterKind::Arguments => {
                    self.collect_positional(call, 0, frame, to);
                    continue;
                }
                ParameterKind::KeywordRest => {
                    self.collect_keywords(call, &named, frame, to);
                    continue;
                }
                ParameterKind::PositionalOnly | ParameterKind::Positional => {
                    sources.extend(call.positional.get(position).copied().or(call.more));
                    is_given = position < call.given as usize;
                    position += 1;
                }
                ParameterKind::KeywordOnly => {}
            }
            if parameter.kind != ParameterKind::PositionalOnly && !is_given {
                named.push(name);
                if let Some((_, cell)) = call.keywords.iter().find(|(keyword, _)| *keyword == name)
                {
                    (sources, is_given) = (SmallVec::from_slice(&[*cell]), true);
                }
                for mapping in call.mappings.iter().filter(|_| !is_given) {
                    let key = Key::Value(self.constant_of(Value::String(name)));
                    self.watch(
                        *mapping,
                        Constraint::GetItem { key, access: Access::Overridable, to, site },
                    );
                }
            }
            if self.has_prototypes() {
                // An argument that is `undefined` counts as left out.
                let undefined = self.constant_of(Value::None);
                is_given &= sources
                    .iter()
                    .all(|it| *it != undefined && self.cells.kind(*it) == Kind::Constant);
                sources.extend(
                    (!is_given && parameter.default.is_none() && parameter.is_tested)
                        .then_some(undefined),
                );
            }
            sources.extend(
                parameter.default.filter(|_| !is_given).map(|it| self.variable(parent, it)),
            );
            let is_constant = sources.iter().all(|cell| self.cells.kind(*cell) == Kind::Constant)
                && (is_given || call.mappings.is_empty())
                && !sources.is_empty();
            self.note_argument(to, &sources, !is_given && !call.mappings.is_empty());
            match sources[..] {
                _ if !parameter.is_tested || is_constant => {}
                [from] if is_given && self.objects.class_names.contains(&from) => {
                    self.watch(from, Constraint::VaryUnlessClass { to });
                }
                _ => self.put(to, Value::Varying),
            }
            sources.into_iter().for_each(|from| self.copy(to, from));
        }
    }

    fn collect_positional(&mut self, call: &Call, start: usize, frame: FrameId, to: CellId) {
        let rest = self.rest(Collection::Sequence, frame, to);
        let given = call.positional.get(start..).unwrap_or_default();
        for (index, from) in (0..).zip(given) {
            let item = self.slot(rest, Slot::Index(index));
            self.copy(item, *from);
        }
        if let Some(more) = call.more {
            for slot in (given.len() as u32..TRACKED_POSITIONS).map(Slot::Index).chain([Slot::Tail])
            {
                let item = self.slot(rest, slot);
                self.copy(item, more);
            }
        }
    }

    fn collect_keywords(&mut self, call: &Call, named: &[Symbol], frame: FrameId, to: CellId) {
        let rest = self.rest(Collection::Mapping, frame, to);
        for (name, from) in call.keywords.iter().filter(|(name, _)| !named.contains(name)) {
            let key = self.values.id(Value::String(*name));
            self.set_by_key(rest, *from, key);
        }
        for mapping in &call.mappings {
            self.watch(*mapping, Constraint::Merge { into: rest, site: call.site });
        }
    }

    /// The collection in a frame's rest parameter.
    fn rest(&mut self, kind: Collection, frame: FrameId, parameter: CellId) -> ValueId {
        let site = self.frames.start_of(frame);
        let collection = self.collection(kind, site);
        self.add(parameter, collection);
        collection
    }
}
