//! All the paths of a result as one graph, laid out on a grid for the console and the HTML report.
//!
//! The shown path is the first column. Each other path gets a column of its own, down to where it
//! joins one that is already placed.

use domain::code::{CallPath, CodeEvidence, Hop};
use domain::untrusted::name;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::wording::path;

/// The middle of a longer path is left out.
const MAX_HOPS: usize = 24;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PathGraph {
    pub nodes: Vec<GraphNode>,
    pub edges: Vec<GraphEdge>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct GraphNode {
    pub function: String,
    /// The file, after the package if it is in one.
    pub location: String,
    pub column: usize,
    pub row: usize,
    /// Set where a path starts: the kind of entry point, to follow "from".
    pub entry: Option<String>,
    /// Whether a path ends here.
    pub is_end: bool,
}

/// It leads one row down.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct GraphEdge {
    /// Indexes `nodes`, as `to` does.
    pub from: usize,
    pub to: usize,
    /// False for a possible call, and where calls are left out.
    pub resolved: bool,
}

impl PathGraph {
    /// None unless there is more to draw than the result's own path.
    pub(crate) fn of(code: &CodeEvidence) -> Option<Self> {
        let related: Vec<_> =
            code.related.from_other_entries.iter().chain(&code.related.nearest).collect();
        related.first()?;
        let mut graph = Self::default();
        // Rows start far down, because a later path may be longer.
        let paths = code.reach.path().into_iter().chain(related);
        paths.enumerate().for_each(|(column, path)| graph.add(path, column, MAX_HOPS * 8));
        let top = graph.nodes.iter().map(|it| it.row).min()?;
        graph.nodes.iter_mut().for_each(|it| it.row -= top);
        Some(graph)
    }

    fn add(&mut self, found: &CallPath, column: usize, last_row: usize) {
        let hops: Vec<(usize, &Hop)> = path::ends(found, MAX_HOPS).collect();
        let is_same = |node: &GraphNode, hop: &Hop| {
            node.function == name(&hop.function) && node.location == location(hop)
        };
        let placed = |(at, (_, hop)): (usize, &(usize, &Hop))| {
            Some((at, self.nodes.iter().position(|it| is_same(it, hop))?))
        };
        let join = hops.iter().enumerate().skip(1).find_map(placed);
        let (length, below) =
            join.map_or((hops.len(), last_row + 1), |(at, node)| (at, self.nodes[node].row));
        for (at, &(index, hop)) in hops.iter().enumerate().take(length) {
            let from = self.nodes.len();
            self.nodes.push(GraphNode {
                function: name(&hop.function),
                location: location(hop),
                column,
                row: below - length + at,
                entry: (at == 0).then(|| path::entry(found.entry).to_owned()),
                is_end: at + 1 == hops.len(),
            });
            let to = if at + 1 < length { Some(from + 1) } else { join.map(|(_, node)| node) };
            let resolved = hop.link.is_some_and(|it| it.is_resolved())
                && hops.get(at + 1).is_some_and(|it| it.0 == index + 1);
            self.edges.extend(to.map(|to| GraphEdge { from, to, resolved }));
        }
    }
}

fn location(hop: &Hop) -> String {
    name(
        [&hop.package, &hop.file]
            .into_iter()
            .flatten()
            .map(String::as_str)
            .collect::<Vec<_>>()
            .join(" "),
    )
}
