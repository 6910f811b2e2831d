//! `conan.lock`: a graph in Conan 1, and plain lists in Conan 2.

use std::collections::{BTreeMap, HashMap};

use domain::Scope;
use domain::inventory::Installed;
use serde::Deserialize;

use super::reference;
use crate::input::{Input, Key, Unreadable};
use crate::lock::{self, Lock, edge};

#[derive(Deserialize)]
struct File<'a> {
    #[serde(borrow)]
    graph_lock: Option<Graph<'a>>,
    #[serde(borrow)]
    requires: Option<Vec<Key<'a>>>,
    #[serde(borrow, default)]
    build_requires: Vec<Key<'a>>,
    #[serde(borrow, default)]
    python_requires: Vec<Key<'a>>,
}

#[derive(Deserialize)]
struct Graph<'a> {
    #[serde(borrow)]
    nodes: BTreeMap<String, Node<'a>>,
}

#[derive(Deserialize)]
struct Node<'a> {
    #[serde(borrow, alias = "pref")]
    r#ref: Option<Key<'a>>,
    /// Only the project's own recipe has one.
    path: Option<String>,
    requires: Option<Ids>,
    build_requires: Option<Ids>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Ids {
    List(Vec<String>),
    ByReference(BTreeMap<String, String>),
}

pub fn read(input: &Input) -> Result<Lock, Unreadable> {
    let file: File = input.json()?;
    let mut lock = Lock::default();
    match (file.graph_lock, file.requires) {
        (Some(graph), _) => add_graph(&mut lock, &graph, input)?,
        (None, Some(requires)) => {
            let tools = file
                .build_requires
                .iter()
                .chain(&file.python_requires)
                .map(|key| (key, Scope::Development));
            for (Key(text), scope) in
                requires.iter().map(|key| (key, Scope::Production)).chain(tools)
            {
                lock.add_named(Installed { scope, ..copy(text, input)? });
            }
        }
        (None, None) => return Err(Unreadable::new("it has neither a graph nor requirements")),
    }
    Ok(lock)
}

fn add_graph(lock: &mut Lock, graph: &Graph, input: &Input) -> Result<(), Unreadable> {
    let mut copies = HashMap::new();
    for (id, node) in graph.nodes.iter().filter(|(_, node)| node.path.is_none()) {
        if let Some(Key(text)) = &node.r#ref {
            copies.insert(id, lock.add_named(copy(text, input)?));
        }
    }
    for (id, node) in &graph.nodes {
        let mut edges = Vec::new();
        for (ids, scope) in
            [(&node.requires, Scope::Production), (&node.build_requires, Scope::Development)]
        {
            let ids: Vec<&String> = match ids {
                Some(Ids::List(ids)) => ids.iter().collect(),
                Some(Ids::ByReference(ids)) => ids.values().collect(),
                None => continue,
            };
            let targets = ids.into_iter().filter_map(|id| copies.get(id));
            edges.extend(targets.map(|&copy| edge(lock.copies[copy].package.name(), copy, scope)));
        }
        match copies.get(id) {
            Some(&copy) => lock.copies[copy].dependencies = Some(edges),
            None => lock.members.push(domain::inventory::Member {
                name: None,
                dir: input.dir().to_owned(),
                dependencies: edges,
            }),
        }
    }
    Ok(())
}

fn copy(text: &str, input: &Input) -> Result<Installed, Unreadable> {
    let at = input.at_slice(text);
    let (package, version) = reference(text)
        .ok_or_else(|| input.error_at(&at, format!("the reference at {at} cannot be read")))?;
    Ok(lock::installed(package, version, at))
}
