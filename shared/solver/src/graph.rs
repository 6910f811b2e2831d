//! The result: which functions can run, and what makes them run.

use std::collections::VecDeque;

use indexmap::IndexSet;
use ir::{FunctionId, ModuleId};
use rustc_hash::FxBuildHasher;

pub type NodeId = u32;

/// Stands for whatever starts the program. Its edges lead to the entry points.
pub const ROOT: NodeId = 0;

/// Every node can be reached from the root, at least over possible edges.
pub struct CallGraph {
    /// None for the root. A function has a node for each context that it is analysed in.
    pub nodes: Vec<Option<Node>>,
    /// Sorted by the node that they leave.
    pub edges: Vec<Edge>,
    /// Reachable code that could not be followed. No clearing holds that these could change.
    pub problems: Vec<Problem>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub module: ModuleId,
    pub function: FunctionId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Edge {
    pub from: NodeId,
    pub to: NodeId,
    pub line: u32,
    pub link: Link,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Link {
    Resolved,
    /// The language may call it on an object that is made here, as it does to print or compare one.
    Implicit,
    /// It is defined here, and goes to code that is not followed.
    Escaped,
    /// An import whose name is computed may load it.
    ComputedImport,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Problem {
    pub module: ModuleId,
    pub line: u32,
    pub kind: ProblemKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ProblemKind {
    /// With a clause that says why.
    Unreadable(String),
    UnresolvedImport {
        specifier: String,
        is_optional: bool,
    },
}

impl CallGraph {
    pub fn edges_from(&self, node: NodeId) -> &[Edge] {
        let start = self.edges.partition_point(|edge| edge.from < node);
        &self.edges[start..self.edges.partition_point(|edge| edge.from <= node)]
    }

    /// For each node, the last edge of a shortest path to it over the edges that are followed.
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

#[derive(Default)]
pub(crate) struct Builder {
    pub nodes: Vec<Option<Node>>,
    pub edges: IndexSet<Edge, FxBuildHasher>,
    pub problems: IndexSet<Problem, FxBuildHasher>,
}

impl Builder {
    pub fn finish(self) -> CallGraph {
        let mut edges: Vec<Edge> = self.edges.into_iter().collect();
        edges.sort_unstable();
        CallGraph { nodes: self.nodes, edges, problems: self.problems.into_iter().collect() }
    }
}
