//! Loading modules, and the types that frameworks are known to give.

use domain::code::Link;

use super::calls::CallSite;
use super::cells::CellId;
use super::members::Load;
use super::mentions::Text;
use super::rules::Rule;
use super::values::{FOREIGN, Kind, PLATFORM, UNKNOWN, ValueId};
use super::{Linker, Site};
use crate::facts::{CallKind, MODULE_BODY, Usage, Var};
use crate::graph::{FileId, NodeId};
use crate::index::{FileRef, PROJECT};
use crate::language::{Hint, Place, Subject};

pub struct Module {
    pub place: Place,
    pub value: ValueId,
    /// What importing it gives.
    pub exports: CellId,
    /// The top-level code of each of its files.
    pub bodies: Vec<(FileId, NodeId)>,
    pub mains: Vec<ValueId>,
    /// The places that start it as a program.
    pub starters: Vec<Site>,
}

impl Linker<'_> {
    pub(super) fn import(
        &mut self,
        file: FileId,
        specifier: &str,
        default: bool,
        to: CellId,
        site: Site,
    ) {
        let from = self.graph.file(file).0.clone();
        for place in self.world.resolve(&from, specifier).iter() {
            let exports = self.load_place(place, site, Link::Import);
            let body = self
                .module_ids
                .get(place)
                .and_then(|id| self.modules[*id as usize].bodies.first().copied());
            let is_strict = body.is_some_and(|(file, _)| self.graph.file(file).1.strict_default);
            if !(default && is_strict) {
                self.cells.watch(exports, Rule::Copy(to));
            }
            if default && body.is_some() {
                let name = self.symbol("default");
                let load = self.add_load(Load::new(to, name, Usage::Implied, site));
                self.cells.watch(exports, Rule::Load(load));
            }
        }
    }

    /// Runs a module, and gives the cell with what importing it gives.
    pub(super) fn load_place(&mut self, place: &Place, site: Site, link: Link) -> CellId {
        let value = match place {
            Place::Foreign => {
                self.foreign_importers.insert(self.graph.unit_of(site.node));
                FOREIGN
            }
            Place::Platform => PLATFORM,
            Place::Opaque { unit, name } => {
                let (package, name) = (self.symbol(""), self.symbol(name));
                let node = self.opaque_node(*unit, package);
                self.edge(site, node, link);
                self.opaque(*unit, name)
            }
            Place::Member { file, path } => {
                let module = self.load_place(&Place::File(file.clone()), site, link);
                return path.iter().fold(module, |holder, name| {
                    let (to, name) = (self.cells.fresh(), self.symbol(name));
                    let load = self.add_load(Load::new(to, name, Usage::Implied, site));
                    self.cells.watch(holder, Rule::Load(load));
                    to
                });
            }
            Place::File(_) | Place::Package(_) | Place::Namespace(_) => {
                let id = self.module(place, site);
                let exports = self.modules[id as usize].exports;
                for (_, frame) in self.modules[id as usize].bodies.clone() {
                    self.edge(site, frame, link);
                }
                return exports;
            }
        };
        let cell = self.cells.fresh();
        self.cells.add(cell, value);
        cell
    }

    pub(super) fn module(&mut self, place: &Place, importer: Site) -> u32 {
        if let Some(id) = self.module_ids.get(place) {
            return *id;
        }
        let id = self.modules.len() as u32;
        self.module_ids.insert(place.clone(), id);
        let files = match place {
            Place::File(file) => vec![file.clone()],
            Place::Package(folder) => self.world.language().parts(self.world, folder),
            _ => Vec::new(),
        };
        let bodies: Vec<_> = files.iter().filter_map(|file| self.open(file)).collect();
        let site = bodies.first().map_or(importer, |(_, node)| Site { node: *node, line: 1 });
        let (value, exports) = (self.create(Kind::Module(id), site), self.cells.fresh());
        self.cells.add(exports, value);
        bodies.iter().for_each(|(file, frame)| self.set_up(*file, *frame, value, exports));
        self.modules.push(Module {
            place: place.clone(),
            value,
            exports,
            bodies,
            mains: Vec::new(),
            starters: Vec::new(),
        });
        self.expose_late(value);
        self.read_templates(site);
        if let Place::File(path) = place {
            self.join_enclosing(path, value, site);
            self.hint_members(path, value, site);
        }
        id
    }

    /// A package may render its own templates once any of its code is loaded.
    fn read_templates(&mut self, site: Site) {
        let unit = self.graph.unit_of(site.node);
        if unit != PROJECT
            && self.loaded_units.insert(unit)
            && let Some(code) = self.world.code(unit)
        {
            let words =
                code.template_members().iter().map(|name| (site, Text::Member(name.clone())));
            self.texts.unread.extend(words);
        }
    }

    fn open(&mut self, path: &FileRef) -> Option<(FileId, NodeId)> {
        let facts = match self.world.code(path.unit)?.facts(&path.path) {
            Ok(facts) => facts,
            Err(cause) => {
                self.graph.unreadable.push((path.clone(), cause));
                return None;
            }
        };
        let symbols = facts.names.iter().map(|name| self.symbol(name)).collect();
        self.file_symbols.push(symbols);
        self.graph.files.push((path.clone(), facts));
        let file = self.graph.files.len() as FileId - 1;
        Some((file, self.new_frame(file, MODULE_BODY, None, 0)))
    }

    fn set_up(&mut self, file: FileId, frame: NodeId, module: ValueId, exports: CellId) {
        for (var, value) in
            [(Var::UNKNOWN, UNKNOWN), (Var::PLATFORM, PLATFORM), (Var::MODULE, module)]
        {
            self.cells.add(self.cell(frame, var), value);
        }
        for (name, var) in &self.graph.file(file).1.clone().exports {
            let cell = self.cell(frame, *var);
            // Files for different platforms define the same name.
            let member = self.own_member(module, self.file_symbol(file, *name), Some(cell));
            self.cells.connect(cell, member);
        }
        if let Some(member) = self.traits.exports_member {
            let (record, member) =
                (self.create(Kind::Record, Site { node: frame, line: 1 }), self.symbol(member));
            self.cells.add(self.cell(frame, Var::RECORD), record);
            self.own_member(record, member, Some(exports));
            self.cells.watch(exports, Rule::Exported);
        }
    }

    /// A submodule loads its package, and becomes a member of it.
    fn join_enclosing(&mut self, file: &FileRef, module: ValueId, site: Site) {
        let Some((enclosing, name)) = self.world.language().enclosing_module(self.world, file)
        else {
            return;
        };
        let place = Place::File(enclosing);
        self.load_place(&place, site, Link::Import);
        let (package, name) =
            (self.modules[self.module_ids[&place] as usize].value, self.symbol(&name));
        let member = self.own_member(package, name, None);
        self.cells.add(member, module);
    }

    pub(super) fn load_from_module(&mut self, module: u32, id: u32, load: Load) {
        let Module { place, value, bodies, .. } = &self.modules[module as usize];
        let (value, body) = (*value, bodies.first().copied());
        let submodules =
            self.world.language().submodules(self.world, place, self.text_of(load.name));
        for submodule in &submodules {
            let exports = self.load_place(submodule, load.site, Link::Import);
            self.cells.watch(exports, Rule::Loaded(id, value));
        }
        let (Some(fallback), Some((file, _))) = (self.traits.module_fallback, body) else { return };
        let facts = &self.graph.file(file).1;
        let defines =
            |wanted: &str| facts.exports.iter().any(|(name, _)| facts.name(*name) == wanted);
        if !submodules.is_empty() || !defines(fallback) {
            return;
        }
        let (is_defined, path) =
            (defines(self.text_of(load.name)), self.graph.file(file).0.clone());
        self.texts.unread.push((load.site, Text::Lazy(path, id)));
        if !is_defined {
            self.call_member(
                value,
                Some(fallback),
                CallSite::new(load.to, Vec::new(), CallKind::Implicit, load.site),
            );
        }
    }

    fn hint_members(&mut self, file: &FileRef, module: ValueId, site: Site) {
        for hint in self.traits.hints {
            if let Subject::Member { module: holder, name } = hint.subject
                && file.path.starts_with(self.world.language().import_name_of(holder))
                && self.world.resolve(file, holder).contains(&Place::File(file.clone()))
            {
                let name = self.symbol(name);
                let member = self.own_member(module, name, None);
                self.apply_hint(file, hint, member, site);
            }
        }
    }

    pub(super) fn hint_parameter(
        &mut self,
        file: &FileRef,
        parameter: &str,
        cell: CellId,
        site: Site,
    ) {
        for hint in self.traits.hints {
            if matches!(hint.subject, Subject::Parameter(name) if name == parameter)
                && self.is_framework_loaded(file, hint)
            {
                self.apply_hint(file, hint, cell, site);
            }
        }
    }

    fn is_framework_loaded(&self, file: &FileRef, hint: &Hint) -> bool {
        let top = self.world.language().import_name_of(hint.module);
        self.world.resolve(file, top).iter().any(|place| self.module_ids.contains_key(place))
    }

    fn apply_hint(&mut self, file: &FileRef, hint: &Hint, to: CellId, site: Site) {
        for place in self
            .world
            .resolve(file, hint.module)
            .iter()
            .filter(|place| matches!(place, Place::File(_)))
        {
            self.load_place(place, site, Link::Import);
            let class = self.member_of(
                self.modules[self.module_ids[place] as usize].value,
                hint.class,
                site,
            );
            self.cells.watch(class, Rule::InstanceOf(to, site));
        }
    }
}
