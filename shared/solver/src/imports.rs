//! Loading modules: the built-ins, the entry points, and what imports name.

use std::sync::Arc;

use ir::{Import, ModuleId, PackageId, WILDCARD, hidden};
use rustc_hash::FxHashMap;

use crate::Solver;
use crate::cells::{CellId, Kind, Slot};
use crate::classes::Builtin;
use crate::constraints::Constraint;
use crate::frames::{FrameId, ROOT_SITE, SiteId};
use crate::graph::{Link, Problem, ProblemKind};
use crate::members::Read;
use crate::names::is_unconstrained;
use crate::values::{Symbol, Value, ValueId, Values};

#[derive(Default)]
pub struct Modules {
    loaded: FxHashMap<ModuleId, Loaded>,
    by_package: FxHashMap<PackageId, Vec<ModuleId>>,
}

struct Loaded {
    code: Arc<ir::Module>,
    name: String,
    package: Option<PackageId>,
    frame: FrameId,
    /// By the module's own numbers for them. Each is interned on first use.
    symbols: Vec<Option<Symbol>>,
}

impl Modules {
    pub fn code(&self, module: ModuleId) -> &Arc<ir::Module> {
        &self.loaded[&module].code
    }

    pub fn name(&self, module: ModuleId) -> &str {
        &self.loaded[&module].name
    }

    pub fn package(&self, module: ModuleId) -> PackageId {
        self.loaded[&module].package.unwrap_or(PackageId::MAX)
    }

    pub fn is_model(&self, module: ModuleId) -> bool {
        self.loaded.get(&module).is_some_and(|loaded| loaded.package.is_none())
    }

    pub fn frame(&self, module: ModuleId) -> FrameId {
        self.loaded[&module].frame
    }

    pub fn of_package(&self, package: PackageId) -> Vec<ModuleId> {
        self.by_package.get(&package).cloned().unwrap_or_default()
    }

    pub fn symbol(&mut self, module: ModuleId, name: ir::Name, values: &mut Values) -> Symbol {
        let loaded = self.loaded.get_mut(&module).expect("a frame's module is loaded");
        *loaded.symbols[name as usize].get_or_insert_with(|| values.symbol(loaded.code.name(name)))
    }
}

impl Solver<'_> {
    pub(crate) fn load_builtins(&mut self) {
        let builtins = self.load_module(self.program.builtins(), ROOT_SITE, Link::Resolved);
        self.propagate();
        let mut class = |name| {
            let field = self.field_named(builtins, name);
            *self.cells.values(field).first().expect("the built-in model defines this class")
        };
        self.classes.builtin = Builtin {
            is_loaded: true,
            object: class("object"),
            metaclass: class("type"),
            sequence: class("list"),
            mapping: class("dict"),
            function: class("_Function"),
            text: class("_text"),
        };
    }

    pub(crate) fn load_entries(&mut self) {
        let mut entries = self.program.entries();
        // A limit keeps the values that come first, so the order must not be the caller's.
        entries.sort_by_cached_key(|entry| self.program.source(entry.module).name);
        for entry in entries {
            let module = self.load_module(entry.module, ROOT_SITE, Link::Resolved);
            let is_main = self.field_named(module, hidden::IS_MAIN);
            self.put(is_main, Value::True);
            if entry.is_library {
                self.watch_exports(module);
            }
            self.escape(module, ir::PROJECT);
        }
        let mut words = self.program.words();
        words.sort_unstable();
        words.iter().for_each(|word| self.use_word(word));
    }

    fn watch_exports(&mut self, object: ValueId) {
        let names = self.slot(object, Slot::FieldNames);
        self.watch(names, Constraint::Export { object });
    }

    pub(crate) fn export(&mut self, object: ValueId, name: ValueId) {
        let name = self.symbol_of(name);
        if !self.values.text(name).starts_with('_') {
            let owner = match self.values.get(object) {
                Value::Class(site) => self.instance(object, None, site),
                _ => object,
            };
            let to = self.cells.allocate(1, Kind::Limited, ir::PROJECT);
            self.load(Read::new(name, to, ROOT_SITE), owner);
            self.watch(to, Constraint::Exported);
        }
    }

    /// The library's users call what it defines. They can also get at all else that it offers.
    pub(crate) fn call_exported(&mut self, member: ValueId) {
        let value = self.values.get(member);
        let is_code =
            matches!(value, Value::Function { .. } | Value::Method { .. } | Value::Class(_));
        if is_code && self.package_of(member) == ir::PROJECT {
            let call = self.unknown_call(ROOT_SITE, Link::Resolved);
            self.call(call, member);
            if let Value::Class(_) = value {
                self.watch_exports(member);
            }
        }
    }

    pub(crate) fn load_module(&mut self, id: ModuleId, site: SiteId, link: Link) -> ValueId {
        let module = self.values.id(Value::Module(id));
        if !self.modules.loaded.contains_key(&id) {
            self.define_module(id, module);
        }
        self.add_edge(site, self.modules.frame(id), link);
        module
    }

    fn define_module(&mut self, id: ModuleId, module: ValueId) {
        let ir::Source { code, name, package, parent } = self.program.source(id);
        let is_readable = code.is_ok();
        let code = code.unwrap_or_else(|cause| {
            self.graph.problems.insert(Problem {
                module: id,
                line: 1,
                kind: ProblemKind::Unreadable(cause),
            });
            Arc::new(ir::Builder::default().finish(Vec::new(), Vec::new()))
        });
        let symbols = vec![None; code.names.len()];
        self.modules.loaded.insert(
            id,
            Loaded { code: code.clone(), name: name.clone(), package, frame: 0, symbols },
        );
        let package = self.modules.package(id);
        let frame = self.enter_module(id, package);
        self.modules.loaded.entry(id).and_modify(|loaded| loaded.frame = frame);
        self.modules.by_package.entry(package).or_default().push(id);
        for name in &code.declared {
            let name = self.symbol_in(frame, *name);
            self.classes.declared.insert((module, name));
        }
        let bases = self.field_named(module, hidden::BASES);
        self.put(bases, if is_readable { Value::Missing } else { Value::Foreign });
        let (outer, own_name) = name.rsplit_once('.').unwrap_or(("", &name));
        for (member, text) in
            [("__name__", &*name), ("__package__", &*name), ("__package__", outer)]
        {
            let (field, text) = (self.field_named(module, member), self.values.string(text));
            self.add(field, text);
        }
        for member in ["__file__", "__path__", "__doc__"] {
            let field = self.field_named(module, member);
            self.put(field, Value::Text);
        }
        if let Some(parent) = parent {
            let parent = self.load_module(parent, self.frames.start_of(frame), Link::Resolved);
            let own_name = self.values.symbol(own_name);
            let (member, above) =
                (self.field(parent, own_name), self.field_named(module, hidden::PARENT));
            self.add(member, module);
            self.add(above, parent);
        }
        self.quote_if_evaluated(id);
    }

    pub(crate) fn import(&mut self, site: SiteId, specifier: Symbol, need: ir::Need, to: CellId) {
        let (specifier, module) = (self.values.text(specifier), self.frames.at(site).module);
        match self.program.resolve(module, &specifier) {
            Import::Found(found) => {
                let found = self.load_module(found, site, Link::Resolved);
                self.add(to, found);
            }
            _ if need == ir::Need::Guessed => {}
            Import::Platform => self.put(to, Value::Foreign),
            Import::Unresolved => {
                let is_optional = need == ir::Need::Optional;
                let kind =
                    ProblemKind::UnresolvedImport { specifier: specifier.to_string(), is_optional };
                self.graph.problems.insert(Problem {
                    module,
                    line: self.frames.site(site).line,
                    kind,
                });
                // Where the import fails, nothing is bound. The project's may be of a module that a build adds.
                if self.package_at(site) == ir::PROJECT && !is_optional {
                    self.put(to, Value::Foreign);
                }
            }
        }
    }

    pub(crate) fn import_computed(&mut self, to: CellId, site: SiteId, name: ValueId) {
        let symbol = self.symbol_of(name);
        let name = self.values.text(symbol);
        if !name.contains(WILDCARD) {
            if self.program.resolve(self.frames.at(site).module, &name) == Import::Platform {
                self.put(to, Value::Foreign);
            }
            return self.import(site, symbol, ir::Need::Guessed, to);
        }
        if is_unconstrained(&name) && self.package_at(site) != ir::PROJECT {
            self.use_strings_as_modules(site);
            return self.put(to, Value::Unknown);
        }
        for module in self.program.matching(&name) {
            let module = self.load_module(module, site, Link::ComputedImport);
            self.add(to, module);
        }
    }
}
