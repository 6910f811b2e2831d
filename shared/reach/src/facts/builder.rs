//! Builds the facts of a file: scopes, variables and operations. Every language uses it.

use std::hash::Hasher;
use std::sync::LazyLock;

use indexmap::IndexSet;
use regex::Regex;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use tree_sitter::Node;

use super::outline::{self, Owner, Regions};
use super::*;

/// Deeper syntax is treated as unparsed, which keeps the stack bounded.
const MAX_DEPTH: u32 = 600;
const MAX_WORD_LENGTH: usize = 200;

static WORD: LazyLock<Regex> = LazyLock::new(|| crate::regex(r"^[@\w$./][\w$./:@-]*$"));
static TOKEN: LazyLock<Regex> = LazyLock::new(|| crate::regex(r"[@\p{L}_$][\w$./@-]*"));

struct Scope<'a> {
    names: FxHashMap<&'a str, Var>,
}

pub struct Builder<'a> {
    source: &'a str,
    pub facts: FileFacts,
    names: IndexSet<String, FxBuildHasher>,
    scopes: Vec<Scope<'a>>,
    /// The functions being built, innermost last.
    open: Vec<FunctionId>,
    owners: Vec<Owner>,
    regions: Regions,
    words: FxHashSet<(FunctionId, Name)>,
    read: FxHashSet<Name>,
    /// Whether the imports that are being lowered are required.
    pub need: Need,
    depth: u32,
    line: u32,
}

impl<'a> Builder<'a> {
    pub fn new(source: &'a str) -> Self {
        let body = Function {
            name: "<module>".into(),
            line: 1,
            kind: FunctionKind::Module,
            slots: Var::RESERVED_SLOTS,
            ..Function::default()
        };
        Self {
            source,
            facts: FileFacts { functions: vec![body], ..FileFacts::default() },
            names: IndexSet::default(),
            scopes: vec![Scope { names: FxHashMap::default() }],
            open: vec![MODULE_BODY],
            owners: Vec::new(),
            regions: Regions::default(),
            words: FxHashSet::default(),
            read: FxHashSet::default(),
            need: Need::Required,
            depth: 0,
            line: 1,
        }
    }

    pub fn finish(mut self, root: Option<Node>) -> FileFacts {
        let summaries = root.map(|root| outline::summarise(root, self.source, &self.regions));
        let mut summaries: Vec<_> = summaries.into_iter().flatten().collect();
        summaries.sort_by_key(|(owner, _)| match *owner {
            Owner::Function(id) => (0, id),
            Owner::Datum(id) => (1, id),
        });
        for (owner, summary) in summaries {
            let mut mentions: Vec<Name> =
                summary.mentions.iter().map(|text| self.name(text)).collect();
            mentions.sort_unstable();
            mentions.dedup();
            let text = TokenSummary { digest: summary.digest.finish(), mentions };
            match owner {
                Owner::Function(id) => self.facts.functions[id as usize].text = text,
                Owner::Datum(id) => self.facts.data[id as usize].text = text,
            }
        }
        // Facts stay in memory for every file of every package.
        self.facts.functions.iter_mut().for_each(|function| function.steps.shrink_to_fit());
        self.facts.functions.shrink_to_fit();
        FileFacts { names: self.names.into_iter().collect(), ..self.facts }
    }

    pub fn text(&self, node: Node) -> &'a str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    pub fn name(&mut self, text: &str) -> Name {
        let known = self.names.get_index_of(text);
        known.unwrap_or_else(|| self.names.insert_full(text.to_owned()).0) as Name
    }

    /// Later operations belong to this node's line.
    pub fn at(&mut self, node: Node) {
        self.line = line_of(node);
    }

    pub fn line(&self) -> u32 {
        self.line
    }

    pub fn at_line(&mut self, line: u32) {
        self.line = line;
    }

    /// Call before lowering a node's children, and [`Self::ascend`] after. False means too deep:
    /// the node has been recorded as unparsed.
    pub fn descend(&mut self, node: Node) -> bool {
        if self.depth >= MAX_DEPTH {
            self.unparsed(node);
            return false;
        }
        self.depth += 1;
        true
    }

    pub fn ascend(&mut self) {
        self.depth -= 1;
    }

    // Functions and named definitions

    pub fn current(&self) -> FunctionId {
        self.open.last().copied().unwrap_or(MODULE_BODY)
    }

    pub fn function(&mut self) -> &mut Function {
        let current = self.current();
        &mut self.facts.functions[current as usize]
    }

    pub fn at_top_level(&self) -> bool {
        self.facts.function(self.current()).kind == FunctionKind::Module
    }

    /// Starts a function and its scope. An anonymous function's tokens count towards the enclosing
    /// definition.
    pub fn open_function(
        &mut self,
        node: Node,
        name: String,
        named: bool,
        kind: FunctionKind,
    ) -> FunctionId {
        let id = self.facts.functions.len() as FunctionId;
        let around = self.owners.last().copied().unwrap_or(Owner::Function(MODULE_BODY));
        let part_of = (!named).then_some(around);
        self.facts.functions.push(Function {
            name,
            line: line_of(node),
            lines: (line_of(node), last_line_of(node)),
            span: (node.start_byte() as u32, node.end_byte() as u32),
            kind,
            slots: 2,
            part_of,
            ..Function::default()
        });
        if named {
            self.regions.insert(node.id(), Some(Owner::Function(id)));
        }
        self.owners.push(part_of.unwrap_or(Owner::Function(id)));
        self.open.push(id);
        self.open_scope();
        id
    }

    /// Starts a named function of a compiled file, which has no syntax node.
    pub fn open_compiled(&mut self, name: String, kind: FunctionKind) {
        let id = self.facts.functions.len() as FunctionId;
        self.facts.functions.push(Function {
            name,
            line: 1,
            kind,
            slots: 2,
            ..Function::default()
        });
        self.owners.push(Owner::Function(id));
        self.open.push(id);
        self.open_scope();
    }

    /// Ends the function, and returns a variable of the enclosing function that holds it.
    pub fn close_function(&mut self) -> Var {
        let function = self.current();
        self.line = self.function().line;
        self.close_scope();
        self.owners.pop();
        self.open.pop();
        self.produce(|to| Op::Function { to, function })
    }

    pub fn open_datum(&mut self, node: Node, name: String, is_class: bool) {
        let owner = Owner::Datum(self.facts.data.len() as u32);
        self.facts.data.push(Datum {
            name,
            line: line_of(node),
            last_line: last_line_of(node),
            is_class,
            text: TokenSummary::default(),
        });
        self.regions.insert(node.id(), Some(owner));
        self.owners.push(owner);
    }

    pub fn close_datum(&mut self) {
        self.owners.pop();
    }

    /// Leaves the node out of the enclosing definition's digest.
    pub fn ignore_text(&mut self, node: Node) {
        self.regions.insert(node.id(), None);
    }

    /// Leaves everything in `whole` except `value` out of the digest. `whole` only names `value`.
    pub fn ignore_around(&mut self, whole: Node, value: Node) {
        let mut cursor = whole.walk();
        whole
            .children(&mut cursor)
            .filter(|child| *child != value)
            .for_each(|child| self.ignore_text(child));
    }

    pub fn this(&self) -> Var {
        Var { function: self.current(), slot: Var::THIS_SLOT }
    }

    pub fn returns(&mut self, value: Var) {
        self.copy(Var { function: self.current(), slot: Var::RESULT_SLOT }, value);
    }

    pub fn parameter(&mut self, name: Option<&str>, var: Var, positional: bool) {
        let name = name.map(|name| self.name(name));
        self.function().parameters.push(Parameter { name, var, positional });
    }

    // Scopes and variables

    pub fn open_scope(&mut self) {
        self.scopes.push(Scope { names: FxHashMap::default() });
    }

    pub fn close_scope(&mut self) {
        self.scopes.pop();
    }

    pub fn temporary(&mut self) -> Var {
        let function = self.current();
        let slots = &mut self.function().slots;
        *slots += 1;
        Var { function, slot: *slots - 1 }
    }

    pub fn declare(&mut self, name: &'a str) -> Var {
        let existing = self.scopes.last().and_then(|scope| scope.names.get(name)).copied();
        let var = existing.unwrap_or_else(|| self.temporary());
        self.alias(name, var);
        var
    }

    pub fn alias(&mut self, name: &'a str, var: Var) {
        if let Some(scope) = self.scopes.last_mut() {
            scope.names.insert(name, var);
        }
    }

    pub fn find(&self, name: &str) -> Option<Var> {
        self.scopes.iter().rev().find_map(|scope| scope.names.get(name).copied())
    }

    // Operations

    pub fn emit(&mut self, op: Op) {
        let line = self.line;
        self.function().steps.push(Step { line, op });
    }

    pub fn produce(&mut self, op: impl FnOnce(Var) -> Op) -> Var {
        let to = self.temporary();
        self.emit(op(to));
        to
    }

    pub fn copy(&mut self, to: Var, from: Var) {
        if from != Var::NOTHING && from != to {
            self.emit(Op::Copy { to, from });
        }
    }

    pub fn either(&mut self, values: impl IntoIterator<Item = Var>) -> Var {
        let to = self.temporary();
        values.into_iter().for_each(|from| self.copy(to, from));
        to
    }

    pub fn object(&mut self, kind: ObjectKind) -> Var {
        self.produce(|to| Op::Object { to, kind })
    }

    pub fn typed(&mut self, class: Var, from: Var) -> Var {
        self.produce(|to| Op::Typed { to, class, from })
    }

    pub fn import(&mut self, specifier: &str) -> Var {
        let specifier = self.name(specifier);
        let need = self.need;
        self.produce(|to| Op::Import { to, specifier, need })
    }

    /// Lowers imports whose specifiers may name no module at all.
    pub fn with_speculative_imports<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let around = std::mem::replace(&mut self.need, Need::Speculative);
        let lowered = lower(self);
        self.need = around;
        lowered
    }

    pub fn load(&mut self, object: Var, name: &str, usage: Usage) -> Var {
        self.load_for(object, name, usage, None)
    }

    pub fn load_for(
        &mut self,
        object: Var,
        name: &str,
        usage: Usage,
        receiver: Option<Var>,
    ) -> Var {
        if object == Var::NOTHING {
            return Var::PLATFORM;
        }
        let name = self.name(name);
        self.produce(|to| Op::Load { to, object, name, usage, receiver })
    }

    pub fn load_pattern(&mut self, object: Var, pattern: Pattern, usage: Usage) -> Var {
        if let Some(name) = pattern.constant() {
            return self.load(object, name, usage);
        }
        self.emit(Op::LoadComputed { object, pattern, called: usage == Usage::Called });
        self.element(object)
    }

    /// Records that some code reads a member of this name. Only outlines use it.
    pub fn note_read(&mut self, name: Option<Node>) {
        if let Some(name) =
            name.map(|name| self.name(self.text(name))).filter(|name| self.read.insert(*name))
        {
            let (to, object, usage) = (Var::NOTHING, Var::UNKNOWN, Usage::Value);
            self.emit(Op::Load { to, object, name, usage, receiver: None });
        }
    }

    pub fn store(&mut self, object: Var, name: &str, from: Var) {
        if from != Var::NOTHING {
            let name = self.name(name);
            self.emit(Op::Store { object, name, from });
        }
    }

    pub fn element(&mut self, container: Var) -> Var {
        if container == Var::NOTHING || container == Var::UNKNOWN {
            return container;
        }
        self.produce(|to| Op::Element { to, container })
    }

    pub fn insert(&mut self, container: Var, from: Var) {
        if from != Var::NOTHING {
            self.emit(Op::Insert { container, from });
        }
    }

    /// Makes a top-level variable a member of the module.
    pub fn export(&mut self, name: &str, var: Var) {
        let name = self.name(name);
        self.facts.exports.push((name, var));
    }

    pub fn inherit(&mut self, child: Var, parent: Var, kind: Inheritance) {
        self.emit(Op::Inherit { child, parent, kind });
    }

    pub fn call(&mut self, callee: Var, arguments: Vec<Argument>, kind: CallKind) -> Var {
        self.produce(|result| Op::Call(Box::new(Call { result, callee, arguments, kind })))
    }

    pub fn escape(&mut self, value: Var) {
        if value != Var::NOTHING && value != Var::UNKNOWN {
            self.emit(Op::Escape { value });
        }
    }

    pub fn word(&mut self, text: &str) {
        if text.len() <= MAX_WORD_LENGTH && WORD.is_match(text) {
            let text = self.name(text);
            if self.words.insert((self.current(), text)) {
                self.emit(Op::Word { text });
            }
        }
    }

    pub fn unparsed(&mut self, node: Node) {
        self.at(node);
        self.unparsed_text(self.text(node));
    }

    /// Every name in the text counts as a possible call or import.
    pub fn unparsed_text(&mut self, text: &str) {
        for token in TOKEN.find_iter(text).map(|m| m.as_str()).collect::<IndexSet<_>>() {
            let text = self.name(token);
            self.emit(Op::Unparsed { text });
        }
        self.mentioned_in(text);
    }

    /// Every name in the text, as a variable or a member, counts as a possible call.
    pub fn mentioned_in(&mut self, text: &str) {
        let is_separator = |c: char| !(c.is_alphanumeric() || c == '_' || c == '$');
        for name in
            text.split(is_separator).filter(|name| !name.is_empty()).collect::<IndexSet<_>>()
        {
            self.load(Var::UNKNOWN, name, Usage::Value);
            if let Some(var) = self.find(name) {
                self.escape(var);
            }
        }
    }
}

fn line_of(node: Node) -> u32 {
    node.start_position().row as u32 + 1
}

fn last_line_of(node: Node) -> u32 {
    node.end_position().row as u32 + 1
}
