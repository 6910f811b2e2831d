//! Loads modules: the built-ins, and the targets of imports.

use std::sync::Arc;

use ir::{Code, Import, ModuleId, Need, PackageId, WILDCARD, hidden, is_unconstrained};
use rustc_hash::FxHashMap;

use crate::Solver;
use crate::cells::CellId;
use crate::constraints::Constraint;
use crate::frames::{FrameId, ROOT_SITE, SiteId};
use crate::graph::{Link, Node, UnresolvedImport};
use crate::objects::{Builtin, Read};
use crate::values::{Symbol, Value, ValueId, Values, known};

#[derive(Default)]
pub struct Modules {
    /// The loaded modules, by id.
    loaded: Vec<Option<Loaded>>,
    by_package: FxHashMap<PackageId, Vec<ModuleId>>,
    opaque_members: FxHashMap<(ModuleId, Symbol), FrameId>,
}

struct Loaded {
    code: Arc<ir::Module>,
    name: String,
    is_opaque: bool,
    frame: FrameId,
    /// The symbol of each of the module's names, interned on first use.
    symbols: Vec<Option<Symbol>>,
}

impl Modules {
    fn get(&self, module: ModuleId) -> &Loaded {
        self.loaded[module as usize].as_ref().expect("a frame's module is loaded")
    }

    fn get_mut(&mut self, module: ModuleId) -> &mut Loaded {
        self.loaded[module as usize].as_mut().expect("a frame's module is loaded")
    }

    pub fn is_loaded(&self, module: ModuleId) -> bool {
        self.loaded.get(module as usize).is_some_and(Option::is_some)
    }

    pub fn code(&self, module: ModuleId) -> &Arc<ir::Module> {
        &self.get(module).code
    }

    pub fn name(&self, module: ModuleId) -> &str {
        &self.get(module).name
    }

    pub fn frame(&self, module: ModuleId) -> FrameId {
        self.get(module).frame
    }

    pub fn of_package(&self, package: PackageId) -> Vec<ModuleId> {
        self.by_package.get(&package).cloned().unwrap_or_default()
    }

    pub fn symbol(&mut self, module: ModuleId, name: ir::Name, values: &mut Values) -> Symbol {
        let loaded = self.get_mut(module);
        *loaded.symbols[name as usize].get_or_insert_with(|| values.symbol(loaded.code.name(name)))
    }
}

impl Solver<'_> {
    pub(crate) fn is_model_module(&self, module: ModuleId) -> bool {
        self.frames.get(self.modules.frame(module)).is_model
    }

    /// A site that belongs to no package.
    pub(crate) fn platform_site(&self) -> SiteId {
        self.site_of(self.objects.builtin.object)
    }

    pub(crate) fn load_builtins(&mut self) {
        let id = self.program.builtins();
        let builtins = self.load_module(id, ROOT_SITE, Link::Import);
        if self.has_prototypes() {
            return self.find_constructors(id, builtins);
        }
        self.propagate();
        let mut class = |name| {
            let field = self.field_named(builtins, name);
            *self.cells.values(field).first().expect("the built-in model defines this class")
        };
        let object = class("object");
        self.objects.builtin = Builtin {
            is_loaded: true,
            object,
            metaclass: class("type"),
            sequence: class("list"),
            mapping: class("dict"),
            function: class("_Function"),
            text: class("_text"),
            promise: object,
            global: builtins,
        };
    }

    pub(crate) fn load_module(&mut self, id: ModuleId, site: SiteId, link: Link) -> ValueId {
        if !self.modules.is_loaded(id) {
            self.define_module(id);
        }
        self.add_edge(site, self.modules.frame(id), link);
        match self.modules.get(id).is_opaque {
            true => {
                let name = self.modules.get(id).name.rsplit('.').next().unwrap_or_default();
                let name = self.values.symbol(name);
                self.values.id(Value::Opaque { module: id, name })
            }
            false => self.values.id(Value::Module(id)),
        }
    }

    fn define_module(&mut self, id: ModuleId) {
        let ir::Source {
            code,
            name,
            package,
            parent,
            companions,
            template_members,
            exports_imports,
        } = self.program.source(id);
        let is_opaque = !matches!(code, Code::Lowered(_));
        if let Code::Unreadable(cause) = &code {
            self.graph.unreadable.push((id, cause.clone()));
        }
        let code = match code {
            Code::Lowered(code) => code,
            _ => Arc::new(ir::Builder::default().finish(Vec::new(), Vec::new())),
        };
        if let Some(package) = package {
            self.budget.add_variables(package, code.functions.iter().map(|it| it.slots).sum());
        }
        let symbols = vec![None; code.names.len()];
        let length = self.modules.loaded.len().max(id as usize + 1);
        self.modules.loaded.resize_with(length, || None);
        self.modules.loaded[id as usize] =
            Some(Loaded { code: code.clone(), name: name.clone(), is_opaque, frame: 0, symbols });
        let frame = self.enter_module(id, package);
        self.modules.get_mut(id).frame = frame;
        let (module, site) = (self.values.id(Value::Module(id)), self.frames.start_of(frame));
        self.modules.by_package.entry(self.package_at(site)).or_default().push(id);
        for name in &code.declared {
            let name = self.symbol_in(frame, *name);
            self.objects.declared.insert((module, name));
        }
        for name in code.imported.iter().filter(|_| !exports_imports) {
            let name = self.symbol_in(frame, *name);
            self.objects.imported.insert((module, name));
        }
        if is_opaque {
            self.graph.nodes[frame as usize] = Node::Opaque { module: id, name: String::new() };
        } else if self.has_prototypes() {
            let folder = name.rsplit_once('/').map_or("", |(folder, _)| folder);
            self.set_strings(module, &[("filename", &name), ("path", folder)]);
        } else {
            self.define_python_module(module, &name);
        }
        if let Some(parent) = parent {
            let parent = self.load_module(parent, site, Link::Import);
            let own_name = name.rsplit('.').next().unwrap_or(&name);
            let (member, above) =
                (self.field_named(parent, own_name), self.field_named(module, hidden::PARENT));
            let itself = self.load_module(id, site, Link::Import);
            self.add(member, itself);
            self.add(above, parent);
        }
        for companion in companions {
            self.load_module(companion, site, Link::Import);
        }
        for member in template_members {
            let member = self.values.symbol(&member);
            self.read_on_unknown(member, site);
        }
        self.use_words_if_evaluated(id);
    }

    fn set_strings(&mut self, module: ValueId, members: &[(&str, &str)]) {
        for (member, text) in members {
            let (field, text) = (self.field_named(module, member), self.values.string(text));
            self.add(field, text);
        }
    }

    fn define_python_module(&mut self, module: ValueId, name: &str) {
        let (bases, outer) = (self.bases(module), name.rsplit_once('.').map_or("", |it| it.0));
        self.put(bases, Value::Missing);
        let members = [("__name__", name), ("__package__", name), ("__package__", outer)];
        self.set_strings(module, &members);
        for member in ["__file__", "__path__", "__doc__"] {
            let field = self.field_named(module, member);
            self.put(field, Value::Text);
        }
    }

    /// The site whose module an import is resolved from. For a model, that is the code which calls
    /// it.
    pub(crate) fn importer(&self, site: SiteId) -> SiteId {
        let mut frame = self.frames.at(site);
        let mut site = site;
        while frame.is_model
            && let Some(caller) = self.frames.get(frame.parent).caller.or(frame.caller)
        {
            (site, frame) = (caller, self.frames.at(caller));
        }
        site
    }

    pub(crate) fn import(&mut self, site: SiteId, specifier: Symbol, need: Need, to: CellId) {
        let (specifier, importer) = (self.values.text(specifier), self.importer(site));
        let module = self.frames.at(importer).module;
        let found = self.program.resolve(module, &specifier);
        if found.is_empty() && need != Need::Speculative {
            let (line, is_optional) = (self.frames.site(importer).line, need == Need::Optional);
            self.graph.unresolved.push(UnresolvedImport {
                module,
                line,
                specifier: specifier.to_string(),
                is_optional,
            });
            // An optional import of the project may be of a module that a build adds.
            if !is_optional || self.package_at(site) == ir::PROJECT {
                self.put(to, Value::Foreign);
            }
            // The missing module may itself import any name that it is given.
            if !is_optional && !specifier.starts_with('.') {
                self.import_any_later(importer);
            }
        }
        for import in found {
            match import {
                Import::Found(found) => {
                    let found = self.load_module(found, site, Link::Import);
                    if self.has_prototypes()
                        && matches!(self.values.get(found), Value::Opaque { .. })
                    {
                        self.import_any_later(importer);
                    }
                    self.add(to, found);
                }
                Import::Platform => self.put(to, Value::Foreign),
                Import::Data => self.put(to, Value::Unknown),
            }
        }
    }

    fn import_any_later(&mut self, site: SiteId) {
        let (name, to) = (self.constant_of(Value::String(known::ESCAPED)), self.unused());
        self.watch_in_second_phase(name, Constraint::ImportMatching { to, site });
    }

    /// Loads a member that a package creates on demand, which may come from any module below it.
    pub(crate) fn load_lazy_member(&mut self, read: Read, package: ValueId) {
        let Value::Module(package) = self.values.get(package) else { return };
        for module in self.program.definers(package, self.values.str(read.name)) {
            let module = self.load_module(module, read.site, Link::Computed);
            self.enqueue(Constraint::Read(read), module);
        }
    }

    pub(crate) fn import_computed(&mut self, to: CellId, site: SiteId, name: ValueId) {
        let symbol = match self.values.get(name) {
            Value::String(symbol) => symbol,
            Value::Key(_) => known::ANY,
            _ => return,
        };
        // The folder that an absolute path is resolved from does not matter.
        let text = self.values.text(symbol);
        let absolute = text.strip_prefix("*/").filter(|it| it.starts_with('/'));
        let symbol = absolute.map_or(symbol, |it| self.values.symbol(it));
        if !self.values.str(symbol).contains(WILDCARD) {
            return self.import(site, symbol, Need::Speculative, to);
        }
        let name = self.constant_of(Value::String(symbol));
        self.watch_in_second_phase(name, Constraint::ImportMatching { to, site });
    }

    pub(crate) fn import_matching(&mut self, to: CellId, site: SiteId, pattern: ValueId) {
        let symbol = self.symbol_of(pattern);
        let (pattern, importer) = (self.values.text(symbol), self.importer(site));
        if is_unconstrained(&pattern) && !pattern.starts_with(['.', '/']) {
            self.use_strings_as_modules(importer);
            self.put(to, Value::Unknown);
        }
        let is_from_outside = is_unconstrained(&pattern)
            && !pattern.starts_with(['.', '/'])
            && (self.package_at(site) != ir::PROJECT || symbol != known::ANY);
        if symbol != known::ESCAPED && !is_from_outside {
            for module in self.program.matching(self.frames.at(importer).module, &pattern) {
                let module = self.load_module(module, site, Link::Computed);
                match symbol {
                    // The module's members are used only by the names that the importer spells out.
                    known::ANY => {
                        let (exports, site) = (self.exports(module), self.uncertain_site(module));
                        self.watch(exports, Constraint::UsedByName { site });
                    }
                    _ => self.add(to, module),
                }
            }
        }
    }

    /// Records the use of a member of a module that has no source.
    pub(crate) fn use_opaque(&mut self, module: ModuleId, name: Symbol, site: SiteId, link: Link) {
        let node = match self.modules.opaque_members.get(&(module, name)) {
            Some(node) => *node,
            None => {
                let node = Node::Opaque { module, name: self.values.str(name).to_owned() };
                let start = self.frames.start_of(self.modules.frame(module));
                let start = self.pseudo_frame(node, start, true);
                let node = self.frames.site(start).frame;
                self.modules.opaque_members.insert((module, name), node);
                node
            }
        };
        self.add_edge(site, node, link);
    }
}
