//! The solver's result: the call graph.

use std::collections::VecDeque;

use ir::{FunctionId, ModuleId};

use crate::constants::Constants;

pub type NodeId = u32;

/// Stands for whatever starts the program. Its edges lead to the entries.
pub const ROOT: NodeId = 0;

/// Every node can be reached from the root, at least over possible edges.
pub struct CallGraph {
    pub nodes: Vec<Node>,
    /// Sorted by their source node.
    pub edges: Vec<Edge>,
    /// The modules that are loaded and cannot be read, each with a clause that says why.
    pub unreadable: Vec<(ModuleId, String)>,
    pub unresolved: Vec<UnresolvedImport>,
    pub constants: Constants,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Root,
    /// An entry point, by its position among the program's entries.
    Entry(usize),
    /// A function has a node for each context that it is analysed in.
    Function {
        module: ModuleId,
        function: FunctionId,
    },
    /// The creation of an instance of a class. Only in languages where classes are not functions.
    Instances {
        module: ModuleId,
        class: String,
        line: u32,
    },
    /// A member of a module that has no source. The name is empty for the module itself.
    Opaque {
        module: ModuleId,
        name: String,
    },
    /// Connects the sites where a value escapes, or a name is read, to the code that may then run.
    Junction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Edge {
    pub from: NodeId,
    pub to: NodeId,
    pub line: u32,
    pub link: Link,
}

/// Why an edge exists. The variants up to `Handler` are resolved, and the rest are possible.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Link {
    Call,
    Import,
    /// The function is passed to untracked code that is expected to call it.
    Callback,
    /// The function is registered with a framework as a handler.
    Handler,
    /// The language may call the method on an object that is created here, to print or compare it.
    Implicit,
    /// A look-up or an import with a computed name may select the target.
    Computed,
    /// A member of the same name is used on an unknown value.
    SameName,
    /// The target escapes to untracked code.
    Escaped,
}

/// A reachable import that cannot be resolved.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct UnresolvedImport {
    pub module: ModuleId,
    pub line: u32,
    pub specifier: String,
    pub is_optional: bool,
}

impl Link {
    pub fn is_resolved(self) -> bool {
        self <= Self::Handler
    }
}

impl CallGraph {
    pub fn edges_from(&self, node: NodeId) -> &[Edge] {
        let start = self.edges.partition_point(|edge| edge.from < node);
        &self.edges[start..self.edges.partition_point(|edge| edge.from <= node)]
    }

    /// For each node, the last edge of a shortest path to it over the edges that `follows` accepts.
    pub fn shortest_paths(&self, follows: impl Fn(&Edge) -> bool) -> Vec<Option<Edge>> {
        let (mut arrivals, mut queue) = (vec![None; self.nodes.len()], VecDeque::from([ROOT]));
        while let Some(node) = queue.pop_front() {
            for edge in self.edges_from(node) {
                if arrivals[edge.to as usize].is_none() && follows(edge) {
                    arrivals[edge.to as usize] = Some(*edge);
                    queue.push_back(edge.to);
                }
            }
        }
        arrivals
    }
}

pub(crate) struct Builder {
    pub nodes: Vec<Node>,
    /// The first `sorted` edges are sorted and distinct.
    edges: Vec<Edge>,
    sorted: usize,
    pub unreadable: Vec<(ModuleId, String)>,
    pub unresolved: Vec<UnresolvedImport>,
    pub constants: Constants,
}

impl Default for Builder {
    fn default() -> Self {
        let (edges, unreadable, unresolved, constants) = Default::default();
        Self { nodes: vec![Node::Root], edges, sorted: 0, unreadable, unresolved, constants }
    }
}

impl Builder {
    /// Duplicates are removed in batches, since a hash set of millions of edges is slow.
    pub fn add_edge(&mut self, edge: Edge) {
        const MIN_BATCH: usize = 1 << 20;
        if self.edges.last() != Some(&edge) {
            self.edges.push(edge);
        }
        if self.edges.len() > 2 * self.sorted + MIN_BATCH {
            self.sort_edges();
        }
    }

    fn sort_edges(&mut self) {
        self.edges.sort_unstable_by_key(|it| {
            (u64::from(it.from) << 32 | u64::from(it.to), it.line, it.link)
        });
        self.edges.dedup();
        self.sorted = self.edges.len();
    }

    pub fn finish(mut self) -> CallGraph {
        self.sort_edges();
        let Self { nodes, edges, unreadable, mut unresolved, constants, .. } = self;
        unresolved.sort_unstable();
        unresolved.dedup();
        CallGraph { nodes, edges, unreadable, unresolved, constants }
    }
}
