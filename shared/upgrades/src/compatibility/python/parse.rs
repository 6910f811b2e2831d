//! Reads what one Python file defines, and the imported names that it uses.

use std::collections::{BTreeMap, HashMap};

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, Expr, PySourceType, Stmt};
use ruff_source_file::LineIndex;
use ruff_text_size::Ranged;
use serde::{Deserialize, Serialize};

/// Deeper expressions are skipped, to bound the recursion.
const MAX_DEPTH: usize = 200;
/// Code that adds names to its module while it runs.
const COMPUTED_NAMES: [&str; 4] =
    ["globals()[", "globals().update", "locals().update", "sys.modules["];

#[derive(Default, Serialize, Deserialize)]
pub struct Module {
    pub names: BTreeMap<String, Definition>,
    pub star_imports: Vec<String>,
    /// Whether it may have names that its text does not show.
    pub is_open: bool,
    pub uses: Vec<Use>,
}

#[derive(Serialize, Deserialize)]
pub enum Definition {
    Function(Parameters),
    Class(BTreeMap<String, Definition>),
    /// With the dotted path that it is imported from.
    Import(String),
    Other,
}

/// A method's are without `self`.
#[derive(Serialize, Deserialize)]
pub struct Parameters {
    /// Each with whether it is required. The first `positional` can be passed by position.
    pub named: Vec<(String, bool)>,
    pub positional: usize,
    /// None with `*args`.
    pub most_positional: Option<usize>,
    pub takes_any_keyword: bool,
}

/// An import, or an expression that starts with an imported name. Those in a `try` are left out,
/// because the code expects them to fail.
#[derive(Serialize, Deserialize)]
pub struct Use {
    pub path: String,
    pub line: u32,
    /// Whether it is outside every function and condition.
    pub is_needed_to_load: bool,
    pub call: Option<Call>,
}

#[derive(Serialize, Deserialize)]
pub struct Call {
    pub positional: usize,
    pub keywords: Vec<String>,
    /// Whether `*` or `**` passes more.
    pub is_unpacked: bool,
}

struct Reader<'a> {
    module: Module,
    /// The dotted name of the file's folder.
    package: &'a str,
    lines: LineIndex,
    imported: HashMap<String, String>,
    /// The members of the top-level class that is being read.
    class: Option<BTreeMap<String, Definition>>,
    strings: Vec<String>,
    context: Context,
    depth: usize,
}

#[derive(Clone, Copy, Default)]
struct Context {
    in_function: bool,
    in_condition: bool,
    in_try: bool,
}

impl Module {
    pub fn parse(text: &str, package: &str) -> Self {
        let parsed = ruff_python_parser::parse_unchecked_source(text, PySourceType::Python);
        let is_open =
            parsed.has_invalid_syntax() || COMPUTED_NAMES.iter().any(|it| text.contains(it));
        let mut reader = Reader {
            module: Self { is_open, ..Self::default() },
            package,
            lines: LineIndex::from_source_text(text),
            imported: HashMap::new(),
            class: None,
            strings: Vec::new(),
            context: Context::default(),
            depth: 0,
        };
        reader.visit_body(parsed.suite());
        let Reader { mut module, strings, .. } = reader;
        // A module's `__getattr__` serves deprecated names, which it lists as strings.
        match module.names.get("__getattr__") {
            Some(Definition::Function(_)) => strings
                .into_iter()
                .for_each(|it| _ = module.names.entry(it).or_insert(Definition::Other)),
            Some(_) => module.is_open = true,
            None => {}
        }
        module
    }
}

impl Reader<'_> {
    fn define(&mut self, name: &str, definition: Definition) {
        if !self.context.in_function {
            self.class
                .as_mut()
                .unwrap_or(&mut self.module.names)
                .insert(name.to_owned(), definition);
        }
    }

    fn note_use(&mut self, path: String, at: &impl Ranged, call: Option<Call>) {
        let Context { in_function, in_condition, in_try } = self.context;
        let (line, is_needed_to_load) =
            (self.lines.line_index(at.start()).get() as u32, !in_function && !in_condition);
        self.module.uses.extend((!in_try).then_some(Use { path, line, is_needed_to_load, call }));
    }

    fn import(&mut self, alias: &ast::Alias, path: String, bound: &str, target: String) {
        self.note_use(path, alias, None);
        if !self.context.in_try && !self.context.in_condition {
            self.imported.insert(bound.to_owned(), target.clone());
        }
        self.define(bound, Definition::Import(target));
    }

    fn import_from(&mut self, import: &ast::StmtImportFrom) {
        let mut parts: Vec<&str> =
            self.package.split('.').filter(|it| import.level > 0 && !it.is_empty()).collect();
        parts.truncate((parts.len() + 1).saturating_sub(import.level as usize).max(1));
        parts.extend(import.module.as_ref().map(|it| it.as_str()));
        let from = parts.join(".");
        for alias in &import.names {
            let path = format!("{from}.{}", alias.name);
            match alias.name.as_str() {
                "*" => {
                    self.note_use(from.clone(), alias, None);
                    self.module.star_imports.push(from.clone());
                }
                _ => self.import(
                    alias,
                    path.clone(),
                    alias.asname.as_ref().unwrap_or(&alias.name),
                    path,
                ),
            }
        }
    }

    fn within(&mut self, context: Context, read: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.context, context);
        read(self);
        self.context = outer;
    }

    fn dotted(&self, mut expression: &Expr) -> Option<String> {
        let mut parts = Vec::new();
        while let Expr::Attribute(attribute) = expression {
            parts.push(attribute.attr.as_str());
            expression = &attribute.value;
        }
        parts.push(self.imported.get(expression.as_name_expr()?.id.as_str())?);
        parts.reverse();
        Some(parts.join("."))
    }

    fn function(&self, function: &ast::StmtFunctionDef) -> Definition {
        // A decorator may change the parameters.
        if !function.decorator_list.is_empty() {
            return Definition::Other;
        }
        let ast::Parameters { posonlyargs, args, vararg, kwonlyargs, kwarg, .. } =
            &*function.parameters;
        let receivers = usize::from(self.class.is_some());
        let positional = (posonlyargs.len() + args.len()).saturating_sub(receivers);
        let all = posonlyargs.iter().chain(args).skip(receivers).chain(kwonlyargs);
        Definition::Function(Parameters {
            named: all.map(|it| (it.parameter.name.to_string(), it.default.is_none())).collect(),
            positional,
            most_positional: vararg.is_none().then_some(positional),
            takes_any_keyword: kwarg.is_some(),
        })
    }
}

impl<'a> Visitor<'a> for Reader<'_> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        let context = self.context;
        let walk = |reader: &mut Self| visitor::walk_stmt(reader, statement);
        match statement {
            Stmt::Import(import) => {
                for alias in &import.names {
                    let (path, top) =
                        (alias.name.as_str(), alias.name.split('.').next().unwrap_or_default());
                    let (bound, target) =
                        alias.asname.as_ref().map_or((top, top), |it| (it.as_str(), path));
                    self.import(alias, path.to_owned(), bound, target.to_owned());
                }
            }
            Stmt::ImportFrom(import) => self.import_from(import),
            Stmt::FunctionDef(function) => {
                self.define(&function.name, self.function(function));
                function.decorator_list.iter().for_each(|it| self.visit_decorator(it));
                self.within(Context { in_function: true, ..context }, |it| {
                    it.visit_body(&function.body)
                });
            }
            Stmt::ClassDef(class) => {
                let outer = self.class.replace(BTreeMap::new());
                walk(self);
                let members = std::mem::replace(&mut self.class, outer);
                self.define(&class.name, Definition::Class(members.unwrap_or_default()));
            }
            Stmt::Global(global) => {
                let names = global.names.iter().map(|it| it.to_string());
                names.for_each(|it| _ = self.module.names.entry(it).or_insert(Definition::Other));
            }
            Stmt::If(_) => self.within(Context { in_condition: true, ..context }, walk),
            Stmt::Try(attempt) if attempt.handlers.iter().any(catches_missing_name) => {
                self.within(Context { in_try: true, ..context }, walk)
            }
            _ => walk(self),
        }
    }

    fn visit_annotation(&mut self, _: &'a Expr) {}

    fn visit_expr(&mut self, expression: &'a Expr) {
        match expression {
            _ if self.depth > MAX_DEPTH => return,
            Expr::Name(name) if name.ctx.is_store() => {
                return self.define(&name.id, Definition::Other);
            }
            Expr::StringLiteral(string) if string.value.len() < 100 => {
                self.strings.push(string.value.to_string())
            }
            Expr::Attribute(attribute) if attribute.ctx.is_store() => {
                // `self.name = …` defines a member.
                if let Some(members) = &mut self.class {
                    members.entry(attribute.attr.to_string()).or_insert(Definition::Other);
                }
            }
            Expr::Name(_) | Expr::Attribute(_) => {
                if let Some(path) = self.dotted(expression) {
                    return self.note_use(path, expression, None);
                }
            }
            Expr::Call(ast::ExprCall { func, arguments, .. }) => {
                if let Some(path) = self.dotted(func) {
                    let keywords: Vec<String> = arguments
                        .keywords
                        .iter()
                        .filter_map(|it| Some(it.arg.as_ref()?.to_string()))
                        .collect();
                    let positional =
                        arguments.args.iter().filter(|it| !it.is_starred_expr()).count();
                    let is_unpacked = positional + keywords.len() < arguments.len();
                    self.note_use(path, &**func, Some(Call { positional, keywords, is_unpacked }));
                }
            }
            _ => {}
        }
        let in_function = self.context.in_function || expression.is_lambda_expr();
        let in_condition = self.context.in_condition || expression.is_if_expr();
        self.depth += 1;
        self.within(Context { in_function, in_condition, ..self.context }, |it| {
            visitor::walk_expr(it, expression)
        });
        self.depth -= 1;
    }
}

fn catches_missing_name(ast::ExceptHandler::ExceptHandler(handler): &ast::ExceptHandler) -> bool {
    let is_wide = |caught: &Expr| {
        let names =
            ["ImportError", "ModuleNotFoundError", "AttributeError", "Exception", "BaseException"];
        caught.as_name_expr().is_some_and(|it| names.contains(&it.id.as_str()))
    };
    match handler.type_.as_deref() {
        Some(Expr::Tuple(all)) => all.iter().any(is_wide),
        caught => caught.is_none_or(is_wide),
    }
}
