//! Lowers imports and exports of ES modules, CommonJS and AMD.

use ir::{Constant, Key, Name, Need, Operation, Var, WILDCARD, hidden};
use oxc_ast::ast::{
    Argument, CallExpression, ExportDefaultDeclarationKind, ExportSpecifier, Expression,
    ImportDeclaration, ImportDeclarationSpecifier, ImportExpression, ModuleDeclaration,
    ModuleExportName, Program, TSImportEqualsDeclaration, TSModuleReference, TSQualifiedName,
    TSTypeName,
};
use oxc_span::Span;

use super::calls::literal;
use super::functions::Open;
use super::{Lowering, NONE, UNKNOWN};
use crate::Origin;

const MODULE: Var = Var::Constant(Constant::Module);

/// What is known of the whole file.
#[derive(Default)]
pub struct Exports {
    exports: Option<Var>,
    /// The TypeScript namespace that an `export` adds to instead.
    pub namespace: Option<Var>,
    /// Whether the file uses `module` or `exports`.
    pub is_common: bool,
    pub mentions_require: bool,
    pub mentions_super: bool,
    /// The positions of `hasOwnProperty` and `hasOwn` tests.
    pub own_tests: Vec<Span>,
    /// How many `with` statements are around the current node.
    pub with_blocks: u32,
}

impl Lowering<'_> {
    /// Lowers the file, and returns the members that the module declares.
    pub(super) fn program(&mut self, program: &Program) -> Vec<Name> {
        let text = program.source_text;
        self.module.is_common = self.uses_global("module") || self.uses_global("exports");
        self.module.mentions_require =
            ["'require", "\"require", "require(\\"].iter().any(|it| text.contains(it));
        self.module.mentions_super = text.contains("super");
        self.module.own_tests =
            text.match_indices("asOwn").map(|(at, _)| Span::empty(at as u32)).collect();
        if self.origin == Origin::Builtins {
            return self.builtins(program);
        }
        let (object, exports) = (self.new_object(), self.out.variable());
        self.out.copy(exports, object);
        self.module.exports = Some(exports);
        self.store(MODULE, "exports", object);
        let this = if self.module.is_common { object } else { self.builtin("globalThis") };
        self.functions.push(Open::module(this));
        self.block(&program.body);
        if self.module.is_common || !program.body.iter().any(|it| it.is_module_declaration()) {
            let whole = self.load(MODULE, "exports");
            let member = self.load(whole, "default");
            [whole, member].into_iter().for_each(|it| self.store(MODULE, hidden::DEFAULT, it));
        }
        if !self.module.is_common
            && !self.uses_global("require")
            && !program.body.iter().any(|it| it.is_module_declaration())
        {
            self.share_variables();
        }
        if text.contains("module.require") || text.contains("module.parent") {
            let require = self.require_function();
            self.store(MODULE, "require", require);
            self.store(MODULE, "parent", MODULE);
        }
        Vec::new()
    }

    /// The scripts of a page share their variables.
    fn share_variables(&mut self) {
        let global = self.builtin("globalThis");
        for symbol in self.symbols_in(self.scoping.root_scope_id()) {
            let (variable, name) = (self.variable(symbol), self.scoping.symbol_name(symbol));
            self.store(global, name, variable);
            if !self.scoping.symbol_flags(symbol).is_const_variable() {
                self.out.copy(variable, Constant::Varying.into());
            }
        }
    }

    /// The model's variables are those of the global object.
    fn builtins(&mut self, program: &Program) -> Vec<Name> {
        let mut declared = Vec::new();
        for symbol in self.symbols_in(self.scoping.root_scope_id()) {
            let name = self.out.name(self.scoping.symbol_name(symbol));
            self.variables[symbol.index()] = Some(Var::Global(name));
            declared.push(name);
        }
        self.functions.push(Open::module(MODULE));
        self.block(&program.body);
        declared
    }

    pub(super) fn exports(&mut self) -> Var {
        self.module.exports.unwrap_or(NONE)
    }

    pub(super) fn import(&mut self, specifier: &str, need: Need) -> Var {
        let need = if need == Need::Required && self.optional_import_depth > 0 {
            Need::Optional
        } else {
            need
        };
        let specifier = self.out.name(specifier);
        self.out.define(|to| Operation::Import { to, specifier, need })
    }

    fn import_computed(&mut self, specifier: &Expression) -> Var {
        let specifier = self.expression(specifier);
        self.out.define(|to| Operation::ImportComputed { to, specifier })
    }

    pub(super) fn require_function(&mut self) -> Var {
        let create = self.builtin("_createRequire");
        self.call_with(create, &[])
    }

    /// Lowers a call to `require`, including the AMD form with a list and a callback.
    pub(super) fn require(&mut self, call: &CallExpression) -> Option<Var> {
        self.at(call);
        let module = match (literal(call.arguments.first()), call.arguments.first()?) {
            (Some(specifier), _) => self.import(specifier, Need::Required),
            (_, Argument::ArrayExpression(_)) => return Some(self.call_factory(call)),
            (_, specifier) => self.import_computed(specifier.as_expression()?),
        };
        Some(self.load(module, "exports"))
    }

    pub(super) fn define_module(&mut self, call: &CallExpression) -> Var {
        let exports = self.call_factory(call);
        self.store(MODULE, "exports", exports);
        NONE
    }

    /// Calls an AMD factory with the modules that are listed before it, and returns its exports.
    fn call_factory(&mut self, call: &CallExpression) -> Var {
        let mut given = vec![self.require_function(), self.exports(), MODULE];
        let exports = self.out.variable();
        for argument in call.arguments.iter().filter_map(Argument::as_expression) {
            if let Expression::ArrayExpression(list) = argument {
                let specifiers = list.elements.iter().filter_map(|it| it.as_expression());
                given = specifiers.map(|it| self.listed_module(it)).collect();
            } else {
                let factory = self.expression(argument);
                let result = self.call_with(factory, &given);
                self.out.copy(exports, if argument.is_function() { result } else { factory });
                self.escape(factory);
            }
        }
        exports
    }

    fn listed_module(&mut self, specifier: &Expression) -> Var {
        let module = match specifier {
            Expression::StringLiteral(it) => match it.value.as_str() {
                "require" => return self.require_function(),
                "exports" => return self.exports(),
                "module" => return MODULE,
                specifier => self.import(specifier, Need::Speculative),
            },
            _ => self.import_computed(specifier),
        };
        self.load(module, "exports")
    }

    pub(super) fn dynamic_import(&mut self, import: &ImportExpression) -> Var {
        import.options.iter().for_each(|it| _ = self.expression(it));
        let module = match &import.source {
            Expression::StringLiteral(it) => self.import(&it.value, Need::Required),
            Expression::TemplateLiteral(it) if let Some(text) = it.single_quasi() => {
                self.import(&text, Need::Required)
            }
            specifier => self.import_computed(specifier),
        };
        let (promise, namespace) = (self.new_promise(), self.namespace_of(module));
        self.insert(promise, Key::Any, namespace);
        promise
    }

    fn namespace_of(&mut self, module: Var) -> Var {
        let (exports, default, with_default) =
            (self.load(module, "exports"), self.load(module, hidden::DEFAULT), self.new_object());
        self.store(with_default, "default", default);
        self.out.union([exports, with_default])
    }

    /// A bundler's import of all the files that match.
    pub(super) fn import_glob(&mut self, call: &CallExpression) -> Var {
        let start =
            literal(call.arguments.first()).and_then(|it| it.split(['*', '{', '[', '?']).next());
        let specifier = self.out.string(&format!(
            "{}{WILDCARD}",
            start.filter(|it| it.starts_with('.')).unwrap_or("./")
        ));
        let modules = self.out.define(|to| Operation::ImportComputed { to, specifier });
        self.escape(modules)
    }

    pub(super) fn import_meta(&mut self) -> Var {
        let (meta, require) = (self.new_object(), self.require_function());
        let (file, folder, resolve) = (
            self.load(MODULE, "filename"),
            self.load(MODULE, "path"),
            self.load(require, "resolve"),
        );
        for (name, value) in [
            ("url", file),
            ("filename", file),
            ("dirname", folder),
            ("resolve", resolve),
            ("env", UNKNOWN),
            ("hot", UNKNOWN),
        ] {
            self.store(meta, name, value);
        }
        meta
    }

    pub(super) fn module_declaration(&mut self, declaration: &ModuleDeclaration) {
        match declaration {
            _ if declaration.is_typescript_syntax()
                && !matches!(declaration, ModuleDeclaration::TSExportAssignment(_)) => {}
            ModuleDeclaration::ImportDeclaration(it) => self.import_declaration(it),
            ModuleDeclaration::ExportDeclaration(it) => {
                self.declaration(&it.declaration);
                self.bound_by(&it.declaration)
                    .into_iter()
                    .for_each(|(name, value)| self.export(&name, value));
            }
            ModuleDeclaration::ExportNamedDeclaration(it) => self.export_all(&it.specifiers, None),
            ModuleDeclaration::ExportFromDeclaration(it) => {
                let module = self.import(&it.source.value, Need::Required);
                self.export_all(&it.specifiers, Some(module));
            }
            ModuleDeclaration::ExportAllDeclaration(it) => {
                let module = self.import(&it.source.value, Need::Required);
                match &it.exported {
                    Some(name) => {
                        let namespace = self.namespace_of(module);
                        self.export(&name.name(), namespace);
                    }
                    None => {
                        let (into, from) = (self.exports(), self.load(module, "exports"));
                        self.copy_properties(into, from);
                    }
                }
            }
            ModuleDeclaration::ExportDefaultDeclaration(it) => {
                let value = match &it.declaration {
                    ExportDefaultDeclarationKind::FunctionDeclaration(it) => {
                        self.function_declaration(it)
                    }
                    ExportDefaultDeclarationKind::ClassDeclaration(it) => {
                        self.class(it, Some("default"))
                    }
                    ExportDefaultDeclarationKind::TSInterfaceDeclaration(_) => return,
                    value => self.named_value(value.to_expression(), Some("default")),
                };
                self.export("default", value);
            }
            ModuleDeclaration::TSExportAssignment(it) => {
                let value = self.expression(&it.expression);
                ["exports", hidden::DEFAULT]
                    .into_iter()
                    .for_each(|name| self.store(MODULE, name, value));
            }
            ModuleDeclaration::TSNamespaceExportDeclaration(_) => {}
        }
    }

    fn export(&mut self, name: &str, value: Var) {
        let holder = self.module.namespace.unwrap_or(self.exports());
        self.store(holder, name, value);
        match name {
            "default" => self.store(MODULE, hidden::DEFAULT, value),
            "module.exports" => self.store(MODULE, "exports", value),
            _ => {}
        }
    }

    fn export_all(&mut self, specifiers: &[ExportSpecifier], module: Option<Var>) {
        for specifier in specifiers.iter().filter(|it| it.export_kind.is_value()) {
            let value = match (module, &specifier.local) {
                (Some(module), name) => self.imported(module, &name.name()),
                (None, ModuleExportName::IdentifierReference(local)) => self.read(local),
                (None, _) => UNKNOWN,
            };
            self.export(&specifier.exported.name(), value);
        }
    }

    fn imported(&mut self, module: Var, name: &str) -> Var {
        if name == "default" {
            return self.load(module, hidden::DEFAULT);
        }
        let exports = self.load(module, "exports");
        self.load(exports, name)
    }

    fn import_declaration(&mut self, import: &ImportDeclaration) {
        let module = self.import(&import.source.value, Need::Required);
        for specifier in import.specifiers.iter().flatten() {
            let value = match specifier {
                ImportDeclarationSpecifier::ImportSpecifier(it) if it.import_kind.is_type() => {
                    continue;
                }
                ImportDeclarationSpecifier::ImportSpecifier(it) => {
                    self.imported(module, &it.imported.name())
                }
                ImportDeclarationSpecifier::ImportDefaultSpecifier(_) => {
                    self.imported(module, "default")
                }
                ImportDeclarationSpecifier::ImportNamespaceSpecifier(_) => {
                    self.namespace_of(module)
                }
            };
            self.bind_name(specifier.local(), value);
        }
    }

    pub(super) fn import_equals(&mut self, import: &TSImportEqualsDeclaration) {
        let value = match &import.module_reference {
            _ if import.import_kind.is_type() => return,
            TSModuleReference::ExternalModuleReference(it) => {
                let module = self.import(&it.expression.value, Need::Required);
                self.load(module, "exports")
            }
            TSModuleReference::IdentifierReference(it) => self.read(it),
            TSModuleReference::QualifiedName(it) => self.qualified_name(it),
        };
        self.bind_name(&import.id, value);
    }

    fn qualified_name(&mut self, name: &TSQualifiedName) -> Var {
        let object = match &name.left {
            TSTypeName::IdentifierReference(it) => self.read(it),
            TSTypeName::QualifiedName(it) => {
                self.nested(|this| this.qualified_name(it)).unwrap_or(NONE)
            }
            TSTypeName::ThisExpression(_) => self.this(),
        };
        self.load(object, &name.right.name)
    }
}
