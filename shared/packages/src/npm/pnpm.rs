//! `pnpm-lock.yaml`, versions 5 to 9.
//!
//! Version 5 writes a key as `/name/1.0.0_peers`, version 6 as `/name@1.0.0(peers)`, and version 9
//! drops the slash and moves the edges to `snapshots`. One release with different peers is one copy.

use std::collections::{BTreeMap, HashMap};

use domain::Scope;
use domain::inventory::{Dependency, FileLine, Installed, Member, Origin};
use serde::Deserialize;
use source::paths;

use super::package;
use super::spec::{self, Spec};
use crate::input::{Input, Unreadable};
use crate::lock::{self, Lock, edge};

type References = BTreeMap<String, Reference>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Document {
    lockfile_version: String,
    importers: BTreeMap<String, Node>,
    dependencies: References,
    dev_dependencies: References,
    optional_dependencies: References,
    packages: BTreeMap<String, Node>,
    snapshots: BTreeMap<String, Node>,
}

/// An importer, a package or a snapshot.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Node {
    name: Option<String>,
    version: Option<String>,
    resolution: Resolution,
    dev: bool,
    dependencies: References,
    dev_dependencies: References,
    optional_dependencies: References,
    config_dependencies: References,
    package_manager_dependencies: References,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Resolution {
    integrity: String,
    tarball: Option<String>,
    directory: Option<String>,
    repo: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Reference {
    Plain(String),
    WithSpecifier { version: String },
}

pub fn read(input: &Input) -> Result<Lock, Unreadable> {
    // The file's own size bounds these. The limits on depth and on aliases stay.
    let options = serde_saphyr::options! {
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_events: usize::MAX,
            max_nodes: usize::MAX,
            max_total_scalar_bytes: usize::MAX,
        },
    };
    let documents: Vec<Document> =
        serde_saphyr::from_str_multiple_with_options(&input.text, options).map_err(|error| {
            let line = error.location().and_then(|at| u32::try_from(at.line()).ok());
            let place = line.map(|line| format!(" at line {line}")).unwrap_or_default();
            let at = FileLine { line, ..input.whole() };
            input.error_at(&at, format!("it is not valid YAML of the expected shape{place}"))
        })?;
    if documents.is_empty() {
        return Err(Unreadable::new("it is empty"));
    }
    let mut reader = Reader {
        input,
        lines: (input.text.lines().rev())
            .filter_map(|line| {
                let key = line.trim_end().trim_end_matches(" {}").strip_suffix(':')?.trim();
                Some((key.trim_matches(['\'', '"']), line))
            })
            .collect(),
        lock: Lock::default(),
        copies: HashMap::new(),
        members: BTreeMap::new(),
        is_v5: false,
    };
    for document in documents {
        reader.add(document)?;
    }
    let members = reader.members.into_iter();
    reader.lock.members =
        members.map(|(dir, dependencies)| Member { name: None, dir, dependencies }).collect();
    Ok(reader.lock)
}

struct Reader<'a> {
    input: &'a Input,
    /// The first line that opens each key.
    lines: HashMap<&'a str, &'a str>,
    lock: Lock,
    /// By key, without its peers.
    copies: HashMap<String, usize>,
    members: BTreeMap<String, Vec<Dependency>>,
    is_v5: bool,
}

impl Reader<'_> {
    fn add(&mut self, mut document: Document) -> Result<(), Unreadable> {
        match document.lockfile_version.split('.').next().and_then(|major| major.parse().ok()) {
            Some(major @ 5..=9_u32) => self.is_v5 = major == 5,
            _ => return Err(Unreadable::new("its lockfileVersion is not one from 5 to 9")),
        }
        if document.importers.is_empty() {
            let root = Node {
                dependencies: document.dependencies,
                dev_dependencies: document.dev_dependencies,
                optional_dependencies: document.optional_dependencies,
                ..Node::default()
            };
            document.importers.insert(".".into(), root);
        }
        let nodes = || document.packages.iter().chain(&document.snapshots);
        let copies: Vec<usize> = nodes().map(|(key, node)| self.copy(key, node)).collect();
        for ((_, node), copy) in nodes().zip(copies) {
            let edges = self.edges(node, self.input.dir());
            self.lock.copies[copy].dependencies.get_or_insert_default().extend(edges);
        }
        for (path, node) in &document.importers {
            // What an importer outside the tree asks for is still installed by this lock.
            let dir =
                paths::join(self.input.dir(), path).unwrap_or_else(|| self.input.dir().to_owned());
            let edges = self.edges(node, &dir);
            self.members.entry(dir).or_default().extend(edges);
        }
        Ok(())
    }

    fn copy(&mut self, key: &str, node: &Node) -> usize {
        let id = self.without_peers(key);
        if let Some(&copy) = self.copies.get(id) {
            let known = &mut self.lock.copies[copy].scope;
            *known = lock::development_if(node.dev).max(*known);
            return copy;
        }
        let (name, version) = match spec::split_name(id) {
            _ if self.is_v5 => id.rsplit_once('/').unwrap_or((id, "")),
            (name, version) => (name, version.unwrap_or_default()),
        };
        let origin = match &node.resolution {
            Resolution { repo: Some(_), .. } => Origin::Git,
            Resolution { directory: Some(_), .. } => Origin::Path,
            Resolution { tarball: Some(address), .. } if node.version.is_some() => {
                spec::origin(address)
            }
            _ => Origin::Registry,
        };
        let at = self
            .lines
            .get(key)
            .map_or_else(|| self.input.whole(), |line| self.input.at_slice(line));
        let package = package(node.name.as_deref().unwrap_or(name));
        let version = spec::locked_version(node.version.as_deref().unwrap_or(version));
        let copy = self.lock.add(Installed {
            scope: lock::development_if(node.dev),
            origin,
            files_at: node
                .resolution
                .directory
                .as_ref()
                .and_then(|dir| paths::join(self.input.dir(), dir)),
            hashes: spec::hashes(&node.resolution.integrity),
            ..lock::installed(package, version, at)
        });
        self.copies.insert(id.to_owned(), copy);
        copy
    }

    fn edges(&mut self, node: &Node, dir: &str) -> Vec<Dependency> {
        let sections = [
            (&node.dependencies, Scope::Production),
            (&node.optional_dependencies, Scope::Production),
            (&node.dev_dependencies, Scope::Development),
            (&node.config_dependencies, Scope::Development),
            (&node.package_manager_dependencies, Scope::Development),
        ];
        let mut edges = Vec::new();
        for (references, scope) in sections {
            for (
                name,
                Reference::Plain(reference) | Reference::WithSpecifier { version: reference },
            ) in references
            {
                if reference
                    .strip_prefix("link:")
                    .is_some_and(|path| paths::join(dir, path).is_some())
                {
                    continue;
                }
                // A reference is a version of that name, or for an alias or an address a whole key.
                let key = format!("{name}{}{reference}", if self.is_v5 { '/' } else { '@' });
                let found = [&key, reference]
                    .into_iter()
                    .find_map(|key| self.copies.get(self.without_peers(key)));
                let copy = found.copied().unwrap_or_else(|| {
                    let spec =
                        Spec::parse(name, reference.split(['(', '_']).next().unwrap_or_default());
                    let copy =
                        self.lock.add_placeholder(package(name), spec.range, self.input.whole());
                    self.lock.copies[copy].origin = spec.origin;
                    copy
                });
                edges.push(edge(name, copy, scope));
            }
        }
        edges
    }

    fn without_peers<'k>(&self, key: &'k str) -> &'k str {
        let key = key.trim_start_matches('/');
        if !self.is_v5 {
            return key.split('(').next().unwrap_or(key);
        }
        let version = key.rfind('/').map_or(0, |slash| slash + 1);
        match key[version..].find('_') {
            Some(peers) if key[version..].starts_with(|c: char| c.is_ascii_digit()) => {
                &key[..version + peers]
            }
            _ => key,
        }
    }
}
