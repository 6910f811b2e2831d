//! The linked program: what runs, and what makes it run.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use domain::code::{EntryKind, Link};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::facts::{FileFacts, FunctionId};
use crate::index::{FileRef, PROJECT, UnitId};
use crate::search::Routes;

pub type NodeId = u32;
/// Indexes [`Graph::files`].
pub type FileId = u32;

/// Every node can be reached from a root, at least over possible edges.
#[derive(Default)]
pub struct Graph {
    pub files: Vec<(FileRef, Arc<FileFacts>)>,
    pub nodes: Vec<Node>,
    /// Files that are loaded but could not be read, with the cause.
    pub unreadable: Vec<(FileRef, String)>,
    /// Linking stopped at its limit, so edges are missing.
    pub truncated: bool,
    pub extent: Extent,
    pub routes: Routes,
    callers: OnceLock<Vec<Vec<(NodeId, Edge)>>>,
    pub opaque_by_last_name: OnceLock<FxHashMap<String, Vec<NodeId>>>,
}

/// What every question asks about the whole graph.
#[derive(Default)]
pub struct Extent {
    /// The nodes of each package that has any.
    pub units: BTreeMap<UnitId, Vec<NodeId>>,
    pub functions: usize,
    pub entry_points: usize,
}

pub struct Node {
    pub subject: Subject,
    pub edges: Vec<Edge>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    /// Its edges lead to the entry points of one kind.
    Root(EntryKind),
    /// A project file that is not code but names some: configuration, a launch script, a template.
    Mention(String),
    /// One function can have several nodes, one for each context that it is followed in.
    Function { file: FileId, function: FunctionId },
    /// Something in a package that cannot be read. The name is empty for the package itself.
    Opaque { unit: UnitId, name: String },
}

#[derive(Clone, Copy)]
pub struct Edge {
    pub to: NodeId,
    pub link: Link,
    pub line: u32,
}

impl Graph {
    pub fn measured(self) -> Self {
        let (mut functions, mut entry_points) = (FxHashSet::default(), FxHashSet::default());
        for node in &self.nodes {
            match node.subject {
                Subject::Root(_) => entry_points.extend(node.edges.iter().map(|edge| edge.to)),
                Subject::Function { file, function } => drop(functions.insert((file, function))),
                Subject::Mention(_) | Subject::Opaque { .. } => {}
            }
        }
        let mut units: BTreeMap<UnitId, Vec<NodeId>> = BTreeMap::new();
        for id in self.ids().filter(|id| self.unit_of(*id) != PROJECT) {
            units.entry(self.unit_of(id)).or_default().push(id);
        }
        let extent = Extent { units, functions: functions.len(), entry_points: entry_points.len() };
        Self { extent, ..self }
    }

    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }

    /// The edges that lead to a node, each with the node that it leaves.
    pub fn callers(&self, id: NodeId) -> &[(NodeId, Edge)] {
        let all = self.callers.get_or_init(|| {
            let mut callers = vec![Vec::new(); self.nodes.len()];
            for from in self.ids() {
                self.node(from)
                    .edges
                    .iter()
                    .for_each(|edge| callers[edge.to as usize].push((from, *edge)));
            }
            callers
        });
        &all[id as usize]
    }

    pub fn file(&self, id: FileId) -> &(FileRef, Arc<FileFacts>) {
        &self.files[id as usize]
    }

    pub fn unit_of(&self, id: NodeId) -> UnitId {
        match self.node(id).subject {
            Subject::Root(_) | Subject::Mention(_) => PROJECT,
            Subject::Function { file, .. } => self.file(file).0.unit,
            Subject::Opaque { unit, .. } => unit,
        }
    }

    pub fn ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        0..self.nodes.len() as NodeId
    }
}
