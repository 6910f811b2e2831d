//! The call graph that both the linker and the solver produce.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use domain::code::{EntryKind, Link};
use rustc_hash::FxHashSet;

use crate::facts::{FileFacts, FunctionId, MODULE_BODY};
use crate::index::{Code, FileRef, PROJECT, UnitId};
use crate::search::ShortestPaths;

pub type NodeId = u32;
/// Indexes [`Graph::files`].
pub type FileId = u32;

/// A call graph. Every node is reachable from a root, at least over possible edges.
#[derive(Default)]
pub struct Graph {
    pub files: Vec<(FileRef, Arc<FileFacts>)>,
    /// The files that the solver analysed. `files` has those that the linker analysed.
    pub lowered: Vec<LoweredFile>,
    pub nodes: Vec<Node>,
    /// The handlers that seem to require a login.
    pub behind_login: FxHashSet<NodeId>,
    /// Files that are loaded but could not be read, with the cause.
    pub unreadable: Vec<(FileRef, String)>,
    /// Whether linking stopped at its step limit, so that edges are missing.
    pub truncated: bool,
    pub summary: GraphSummary,
    pub shortest_paths: ShortestPaths,
    callers: OnceLock<Vec<Vec<(NodeId, Edge)>>>,
    /// The constant arguments and dead branches of the nodes of lowered files.
    pub constants: solver::Constants,
}

/// Figures about the whole graph that every query needs, computed once.
#[derive(Default)]
pub struct GraphSummary {
    /// The nodes of each package that has any.
    pub units: BTreeMap<UnitId, Vec<NodeId>>,
    pub functions: usize,
    pub entry_points: usize,
    pub entry_kinds: BTreeSet<EntryKind>,
}

pub struct LoweredFile {
    pub path: FileRef,
    code: Arc<Code>,
    pub module: Arc<ir::Module>,
    /// The file's outline, and the definition in the outline for each lowered function. Computed on
    /// first use, since few files need it.
    outline: OnceLock<(Arc<FileFacts>, Vec<FunctionId>)>,
}

impl LoweredFile {
    pub fn new(path: FileRef, code: Arc<Code>, module: Arc<ir::Module>) -> Self {
        Self { path, code, module, outline: OnceLock::new() }
    }

    pub fn text(&self) -> String {
        self.code.text(&self.path.path).unwrap_or_default()
    }

    fn definition(&self, function: ir::FunctionId) -> (&FileFacts, FunctionId) {
        let (facts, definitions) = self.outline.get_or_init(|| {
            let facts =
                self.code.outline(&self.path.path).unwrap_or_else(|_| Arc::new(FileFacts::empty()));
            let mut definitions = facts.innermost(self.module.functions.iter().map(|it| it.offset));
            definitions[ir::MODULE_BODY as usize] = MODULE_BODY;
            (facts, definitions)
        });
        (facts, definitions[function as usize])
    }
}

pub struct Node {
    pub subject: Subject,
    pub edges: Vec<Edge>,
}

/// What a node stands for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    /// A root, whose edges lead to the entry points of one kind.
    Root(EntryKind),
    /// A project file that is not code but names some: configuration, a launch script, a template.
    Mention(String),
    /// A function in a file that the linker analysed. It has one node for each calling context.
    Function { file: FileId, function: FunctionId },
    /// A function in a file that the solver analysed.
    Lowered { file: FileId, function: ir::FunctionId },
    /// The creation of an instance of a class in a lowered file.
    Instances { file: FileId, class: String, line: u32 },
    /// A function of the language or its standard library. Reported paths omit it.
    Platform,
    /// Connects the sites where a value escapes, or a name is read, to the code that may then run.
    Junction,
    /// A member of a package whose source cannot be read. The name is empty for the package itself.
    Opaque { unit: UnitId, name: String },
}

#[derive(Clone, Copy)]
pub struct Edge {
    pub to: NodeId,
    pub link: Link,
    pub line: u32,
}

impl Graph {
    pub fn with_summary(self) -> Self {
        let (mut functions, mut entry_points) = (FxHashSet::default(), FxHashSet::default());
        let mut entry_kinds = BTreeSet::new();
        for node in &self.nodes {
            match node.subject {
                Subject::Root(kind) => {
                    entry_kinds.extend((!node.edges.is_empty()).then_some(kind));
                    let behind = |edge: &Edge| match self.node(edge.to) {
                        Node { subject: Subject::Junction, edges } => {
                            edges.iter().map(|it| it.to).filter(|it| !self.is_hidden(*it)).collect()
                        }
                        _ => vec![edge.to],
                    };
                    entry_points.extend(node.edges.iter().flat_map(behind));
                }
                Subject::Function { file, function } | Subject::Lowered { file, function } => {
                    functions.insert((file, function));
                }
                Subject::Mention(_)
                | Subject::Instances { .. }
                | Subject::Opaque { .. }
                | Subject::Platform
                | Subject::Junction => {}
            }
        }
        let mut units: BTreeMap<UnitId, Vec<NodeId>> = BTreeMap::new();
        for id in self.ids().filter(|id| self.unit_of(*id) != PROJECT) {
            units.entry(self.unit_of(id)).or_default().push(id);
        }
        let summary = GraphSummary {
            units,
            functions: functions.len(),
            entry_points: entry_points.len(),
            entry_kinds,
        };
        Self { summary, ..self }
    }

    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }

    /// The edges that lead to a node, each with its source node.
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

    /// Whether the project's own code may read a member of this name.
    pub fn project_reads(&self, name: &str) -> bool {
        let mut lowered = self.lowered.iter().filter(|it| it.path.unit == PROJECT);
        self.files.iter().any(|(file, facts)| file.unit == PROJECT && facts.loads(name))
            || lowered.any(|file| file.module.names.iter().any(|it| it == name))
    }

    /// The lowered files of other units that call or import one of these nodes.
    pub fn files_using(&self, nodes: &[NodeId]) -> Vec<&ir::Module> {
        let callers = nodes.iter().flat_map(|node| {
            self.callers(*node).iter().filter(|(it, _)| self.unit_of(*it) != self.unit_of(*node))
        });
        let files = callers.filter_map(|(caller, _)| match self.node(*caller).subject {
            Subject::Lowered { file, .. } => Some(file),
            _ => None,
        });
        let files = files.collect::<FxHashSet<_>>().into_iter();
        files.map(|file| self.lowered[file as usize].module.as_ref()).collect()
    }

    /// Every file that is loaded.
    pub fn paths(&self) -> impl Iterator<Item = &FileRef> {
        self.files.iter().map(|(path, _)| path).chain(self.lowered.iter().map(|it| &it.path))
    }

    pub fn path_of(&self, id: NodeId) -> Option<&FileRef> {
        match self.node(id).subject {
            Subject::Function { file, .. } => Some(&self.file(file).0),
            Subject::Lowered { file, .. } | Subject::Instances { file, .. } => {
                Some(&self.lowered[file as usize].path)
            }
            _ => None,
        }
    }

    /// For a function's node: the facts of its file, and its id in them.
    pub fn definition(&self, id: NodeId) -> Option<(&FileFacts, FunctionId)> {
        match self.node(id).subject {
            Subject::Function { file, function } => Some((&self.file(file).1, function)),
            Subject::Lowered { file, function } => {
                Some(self.lowered[file as usize].definition(function))
            }
            _ => None,
        }
    }

    /// The name and first line of a function or class. Unlike [`Self::definition`], it parses nothing.
    pub fn name_of(&self, id: NodeId) -> Option<(&str, u32)> {
        match &self.node(id).subject {
            Subject::Function { file, function } => {
                Some(self.file(*file).1.function(*function)).map(|it| (&*it.name, it.line))
            }
            Subject::Lowered { file, function } => {
                let function = &self.lowered[*file as usize].module.functions[*function as usize];
                Some((&function.name, function.line))
            }
            Subject::Instances { class, line, .. } => Some((class, *line)),
            Subject::Opaque { name, .. } => Some((name, 0)),
            _ => None,
        }
    }

    pub fn is_minified(&self, id: NodeId) -> bool {
        self.definition(id).is_some_and(|(facts, _)| facts.minified)
    }

    /// Whether the node only connects edges, and is omitted from reported paths.
    pub fn is_hidden(&self, id: NodeId) -> bool {
        matches!(self.node(id).subject, Subject::Platform | Subject::Junction)
    }

    pub fn unit_of(&self, id: NodeId) -> UnitId {
        match self.node(id).subject {
            Subject::Root(_) | Subject::Mention(_) | Subject::Platform | Subject::Junction => {
                PROJECT
            }
            Subject::Lowered { file, .. } | Subject::Instances { file, .. } => {
                self.lowered[file as usize].path.unit
            }
            Subject::Function { file, .. } => self.file(file).0.unit,
            Subject::Opaque { unit, .. } => unit,
        }
    }

    pub fn ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        0..self.nodes.len() as NodeId
    }
}
