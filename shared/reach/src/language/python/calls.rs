//! Calls, and the built-ins whose effect on tracked values is known.

use tree_sitter::Node;

use super::statements::is_property;
use super::{Lowering, knowledge};
use crate::facts::{Argument, CallKind, Op, Pattern, Usage, Var};
use crate::language::syntax::{Syntax, listed};

impl Lowering<'_> {
    pub(super) fn call(&mut self, node: Node, usage: Usage) -> Var {
        let Some(function) = node.field("function") else { return Var::UNKNOWN };
        let label = if function.kind() == "call" { "" } else { self.last_name(function) };
        let nodes = match node.field("arguments") {
            Some(list) if list.kind() == "argument_list" => list.parts(),
            other => other.into_iter().collect(),
        };
        let arguments: Vec<Argument> =
            nodes.iter().map(|argument| self.argument(*argument)).collect();
        let values: Vec<Var> = arguments.iter().map(|argument| argument.value).collect();
        let first = values.first().copied().unwrap_or(Var::NOTHING);
        self.b.at(node);

        let is_method = function.kind() == "attribute";
        let from_platform = if is_method {
            function
                .field("object")
                .is_some_and(|object| listed("functools typing t", self.b.text(object)))
        } else {
            self.b.find(label).is_none() || matches!(label, "wraps" | "TypeVar")
        };
        if from_platform && let Some(value) = self.built_in(label, &nodes, &values, usage) {
            if self.has_star_import || is_method {
                // The name may be a package's after all.
                let callee = self.used_as(function, Usage::Implied);
                self.b.escape(callee);
            }
            return value;
        }
        let holder = function.field("object").map_or("", |object| self.b.text(object));
        if listed(knowledge::INERT_MODULES, holder)
            && self.standard_modules.contains(&holder.split('.').next().unwrap_or(holder))
            && label != "Scanner"
            && !listed(knowledge::RUNS_ARGUMENTS, label)
        {
            return Var::PLATFORM;
        }
        // `wraps(f)(g)` is `g`.
        if function.kind() == "call" && self.last_name(function) == "wraps" {
            function.field("arguments").into_iter().for_each(|list| self.calls_in(list));
            return first;
        }

        let (object, callee) = if is_method {
            self.attribute(function, Usage::Called)
        } else {
            (Var::NOTHING, self.used_as(function, Usage::Called))
        };
        self.b.at(function.field("attribute").unwrap_or(node));
        let kind = if listed(knowledge::RUNS_ARGUMENTS, label) {
            CallKind::RunsArguments
        } else {
            CallKind::Plain
        };
        let result = self.b.call(callee, arguments, kind);
        for (_, methods) in knowledge::CALLS_BACK.iter().filter(|(calls, _)| listed(calls, label)) {
            methods.split_whitespace().for_each(|method| self.b.word(method));
        }
        let also = match label {
            "import_module" => Some(self.import_module(&nodes)),
            "attrgetter" => {
                let paths: Vec<Pattern> = nodes.iter().map(|path| self.pattern(*path)).collect();
                paths
                    .iter()
                    .flat_map(|path| path.prefix().split('.'))
                    .for_each(|it| self.b.word(it));
                None
            }
            _ if self.knows_own_path && listed(knowledge::LOADS_FILES, label) => {
                Some(self.b.import_pattern(Pattern::any().with_prefix(".")))
            }
            "getmembers" => Some(self.b.load_pattern(first, Pattern::any(), Usage::Value)),
            _ if is_property(label) => Some(self.b.produce(|to| Op::Getter { to, from: first })),
            _ if is_method && !label.starts_with("partial") => {
                self.collection_method(label, object, &values)
            }
            "enumerate" | "zip" | "chain" => Some(self.b.either(values)),
            "next" => Some(self.b.element(first)),
            "cast" => values.get(1).copied(),
            _ if listed(knowledge::TRANSPARENT, label) => Some(first),
            _ => None,
        };
        if let Some(also) = also {
            self.b.copy(result, also);
        }
        result
    }

    fn argument(&mut self, node: Node) -> Argument {
        if node.kind() == "keyword_argument" {
            let keyword = node.field("name").map(|name| self.b.name(self.b.text(name)));
            return Argument { keyword, value: self.optional(node.field("value")) };
        }
        let value = self.expression(node);
        if node.kind().ends_with("_splat") {
            self.b.escape(value);
            return Var::UNKNOWN.into();
        }
        value.into()
    }

    /// The result of a built-in that needs no call edge.
    fn built_in(
        &mut self,
        name: &str,
        nodes: &[Node],
        values: &[Var],
        usage: Usage,
    ) -> Option<Var> {
        Some(match (name, values) {
            ("getattr", [object, _, default @ ..]) => {
                let pattern = self.pattern(*nodes.get(1)?);
                for spelling in self.b.spellings(self.b.text(*nodes.get(1)?)) {
                    self.b.load_pattern(*object, spelling, usage);
                }
                let member = self.b.load_pattern(*object, pattern, usage);
                self.b.either(default.iter().copied().chain([member]))
            }
            ("setattr", [object, _, value]) => {
                match self.pattern(*nodes.get(1)?).constant() {
                    Some(name) => self.b.store(*object, name, *value),
                    None => self.b.escape(*value),
                }
                Var::NOTHING
            }
            ("vars", [object]) => self.b.load_pattern(*object, Pattern::any(), Usage::Value),
            ("globals" | "locals" | "vars" | "eval" | "exec", _) => {
                if let Some(code) = nodes.first() {
                    self.b.unparsed(*code);
                    self.b.emit(Op::Evaluate);
                }
                self.b.escape_everything();
                Var::UNKNOWN
            }
            ("__import__", _) => {
                let pattern = self.pattern(*nodes.first()?);
                let top = pattern
                    .constant()
                    .and_then(|name| name.split_once('.'))
                    .map(|(top, _)| self.b.import(top, false));
                let module = self.b.import_pattern(pattern);
                let lists = nodes[1..].iter().map(|node| node.field("value").unwrap_or(*node));
                for item in lists.filter(|list| list.kind() == "list").flat_map(Node::parts) {
                    self.b.load(module, self.pattern(item).prefix(), Usage::Implied);
                }
                self.b.either(top.into_iter().chain([module]))
            }
            ("type", [_]) => Var::UNKNOWN,
            _ if listed(knowledge::INERT, name) => Var::PLATFORM,
            _ => return None,
        })
    }

    fn import_module(&mut self, arguments: &[Node]) -> Var {
        let value = |node: &Node<'_>| {
            self.pattern(
                node.field("value").filter(|_| node.kind() == "keyword_argument").unwrap_or(*node),
            )
        };
        let name = arguments.first().map_or_else(Pattern::any, value);
        let spellings = self.b.spellings(arguments.first().map_or("", |name| self.b.text(*name)));
        let package = arguments.get(1).map(value).filter(|package| package.constant().is_some());
        let mut import = |name: Pattern| match package.clone() {
            Some(package) if name.prefix().starts_with('.') => {
                self.b.import_pattern(package.then(name))
            }
            _ => self.b.import_pattern(name),
        };
        spellings.into_iter().for_each(|spelling| _ = import(spelling));
        import(name)
    }

    /// What the method would give if the object were a list, a set or a dictionary.
    fn collection_method(&mut self, name: &str, object: Var, values: &[Var]) -> Option<Var> {
        match (name, values.last()) {
            ("append" | "appendleft" | "add" | "insert" | "setdefault", Some(value)) => {
                self.b.insert(object, *value);
                (name == "setdefault").then(|| self.b.element(object))
            }
            ("extend" | "update", Some(other)) => {
                let element = self.b.element(*other);
                self.b.insert(object, element);
                None
            }
            ("get" | "pop" | "popleft", _) => {
                let element = self.b.element(object);
                Some(self.b.either(values.iter().skip(1).copied().chain([element])))
            }
            ("values" | "items" | "copy", None) => Some(object),
            _ => None,
        }
    }
}
