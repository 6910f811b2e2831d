//! Records what constants decide in each frame: the branches that cannot run, and the arguments.

use std::collections::BTreeSet;

use ir::{Operation, Statement};
use rustc_hash::FxHashMap;

use crate::Solver;
use crate::cells::{CellId, Kind};
use crate::graph::NodeId;
use crate::values::{Symbol, Value};

#[derive(Default)]
pub struct Constants {
    /// By node, the blocks that never run. Each is given by the positions of the guards that lead
    /// to it.
    pub(crate) refuted: FxHashMap<NodeId, Vec<Vec<usize>>>,
    /// By node, the cell of the frame's first variable.
    pub(crate) first_cells: Vec<CellId>,
    /// The kinds of argument, by the cell of the parameter.
    arguments: Vec<Arguments>,
}

/// The kinds of value that calls give one parameter.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Arguments(u8);

#[derive(Clone, Copy)]
pub enum Argument {
    None,
    False,
    True,
    /// A number or a string.
    OtherConstant,
    Varying,
}

/// The lines of a frame's statements that can run, and of those that cannot.
#[derive(Default)]
pub struct Lines {
    pub running: BTreeSet<u32>,
    pub refuted: BTreeSet<u32>,
}

impl Arguments {
    pub fn has(self, kind: Argument) -> bool {
        self.0 & (1 << kind as u8) != 0
    }

    fn add(&mut self, kind: Argument) {
        self.0 |= 1 << kind as u8;
    }
}

impl Constants {
    pub fn arguments(&self, node: NodeId, parameter: &ir::Parameter) -> Arguments {
        let cell = self.first_cells[node as usize] + parameter.slot;
        self.arguments.get(cell as usize).copied().unwrap_or_default()
    }

    /// The lines of a node, whose code is `function`.
    pub fn lines(&self, node: NodeId, function: &ir::Function) -> Lines {
        let refuted = self.refuted.get(&node).map_or(&[][..], Vec::as_slice);
        let (mut lines, mut blocks) = (Lines::default(), vec![(&function.body, Vec::new(), true)]);
        while let Some((body, path, runs)) = blocks.pop() {
            for (position, Statement { line, operation }) in body.iter().enumerate() {
                if let Operation::Guard { body, .. } = operation {
                    let path = [&path[..], &[position]].concat();
                    let runs = runs && !refuted.contains(&path);
                    blocks.push((body, path, runs));
                } else {
                    if runs { &mut lines.running } else { &mut lines.refuted }.insert(*line);
                }
            }
        }
        lines
    }
}

impl Solver<'_> {
    /// Records a variable whose name is spelled like a class. Its values are assumed to be
    /// complete, so a class in it can decide a guard.
    pub(crate) fn note_class_name(&mut self, cell: CellId, name: Symbol) {
        let text = self.values.str(name);
        if !self.has_prototypes()
            && text.starts_with(char::is_uppercase)
            && text.contains(char::is_lowercase)
        {
            self.objects.class_names.insert(cell);
        }
    }

    /// Records the kinds of argument for a parameter. `may_be_spread` says that a spread mapping of
    /// keyword arguments may supply it too.
    pub(crate) fn note_argument(&mut self, to: CellId, sources: &[CellId], may_be_spread: bool) {
        let all = &mut self.graph.constants.arguments;
        all.resize(all.len().max(to as usize + 1), Arguments::default());
        let known = &mut all[to as usize];
        if may_be_spread {
            known.add(Argument::Varying);
        } else if sources.is_empty() {
            known.add(Argument::None);
        }
        for &cell in sources {
            let value = self.cells.values(cell).first().map(|it| self.values.get(*it));
            known.add(match value.filter(|_| self.cells.kind(cell) == Kind::Constant) {
                Some(Value::None) => Argument::None,
                Some(Value::False) => Argument::False,
                Some(Value::True) => Argument::True,
                Some(Value::Scalar | Value::String(_) | Value::Text) => Argument::OtherConstant,
                _ => Argument::Varying,
            });
        }
    }
}
