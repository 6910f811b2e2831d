//! Finds the project's functions that are registered with a framework as handlers. They only decide
//! where a reported path starts: the solver has already shown that each is called.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashMap;
use solver::{CallGraph, Link};

use crate::graph::{Graph, LoweredFile, NodeId, Subject};
use crate::index::PROJECT;
use crate::search::shortened;

/// Matches a line that registers a function as a route, a task or a command.
static REGISTERS: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(
        r"(?i-u)[@.](route|get|post|put|patch|delete|head|options|all|use|websocket|api_route|api_view|action|command|group|task|shared_task|receiver|errorhandler|exception_handler|middleware|\w+_request|query|mutation|cron)\b",
    )
});

/// Matches the name of a decorator or a middleware that requires a login.
static ASKS_FOR_LOGIN: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(
        r"(?i-u)(login|auth|jwt|token|permission|member|roles?)_?required|requires?_?(login|auth|user|admin)|(is|ensure)_?(authenticated|logged)|\bauth(enticate|ed_only)\b|admins?_only|UseGuards|get_current_\w*user",
    )
});

pub struct Handler {
    pub node: NodeId,
    pub needs_login: bool,
}

pub fn find(solved: &CallGraph, graph: &Graph) -> Vec<Handler> {
    let reached = solved.shortest_paths(|edge| edge.link.is_resolved());
    let own = |node: NodeId| match graph.node(node).subject {
        Subject::Lowered { file, function } => {
            (graph.lowered[file as usize].path.unit == PROJECT).then_some((file, function))
        }
        _ => None,
    };
    let (mut texts, mut handlers) = (FxHashMap::<u32, Vec<String>>::default(), Vec::new());
    // Lines are shortened, because a bundle's lines are too long to search once for each call.
    let lines_of = |file: &LoweredFile| file.text().lines().map(shortened).collect();
    for edge in solved.edges.iter().filter(|it| matches!(it.link, Link::Callback | Link::Handler)) {
        let (Some((from, _)), Some((to, function)), Some(_)) =
            (own(edge.from), own(edge.to), reached[edge.from as usize])
        else {
            continue;
        };
        for file in [from, to] {
            texts.entry(file).or_insert_with(|| lines_of(&graph.lowered[file as usize]));
        }
        let registration = texts[&from].get(edge.line as usize - 1).map_or("", String::as_str);
        if edge.link == Link::Handler || REGISTERS.is_match(registration) {
            let line = graph.lowered[to as usize].module.function(function).line;
            let needs_login = heading(&texts[&to], line)
                .chain([registration])
                .any(|it| ASKS_FOR_LOGIN.is_match(it));
            handlers.push(Handler { node: edge.to, needs_login });
        }
    }
    handlers
}

/// A function's first line, and the decorators next to it.
fn heading(lines: &[String], line: u32) -> impl Iterator<Item = &str> {
    let (above, below) = lines.split_at((line as usize - 1).min(lines.len()));
    let is_decorator = |it: &&String| it.trim_start().starts_with('@');
    let count = below.iter().take_while(is_decorator).count() + 1;
    above.iter().rev().take_while(is_decorator).chain(below.iter().take(count)).map(String::as_str)
}
