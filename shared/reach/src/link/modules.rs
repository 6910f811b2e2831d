//! Loading modules.

use domain::code::Link;

use super::cells::CellId;
use super::members::Load;
use super::mentions::Text;
use super::rules::Rule;
use super::values::{FOREIGN, Kind, PLATFORM, UNKNOWN, ValueId};
use super::{Linker, Site};
use crate::facts::{MODULE_BODY, Usage, Var};
use crate::graph::{FileId, NodeId};
use crate::index::{FileRef, PROJECT};
use crate::language::Place;

pub struct Module {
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
    pub(super) fn import(&mut self, file: FileId, specifier: &str, to: CellId, site: Site) {
        let from = self.graph.file(file).0.clone();
        for place in self.world.resolve(&from, specifier).iter() {
            let exports = self.load_place(place, site, Link::Import);
            self.cells.watch(exports, Rule::Copy(to));
        }
    }

    /// Runs a module, and gives the cell with what importing it gives.
    pub(super) fn load_place(&mut self, place: &Place, site: Site, link: Link) -> CellId {
        let value = match place {
            Place::Foreign => {
                self.foreign_importers.insert(self.graph.unit_of(site.node));
                FOREIGN
            }
            Place::Platform | Place::Model(_) | Place::Data => PLATFORM,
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
        bodies.iter().for_each(|(file, frame)| self.set_up(*file, *frame, value));
        self.modules.push(Module {
            value,
            exports,
            bodies,
            mains: Vec::new(),
            starters: Vec::new(),
        });
        self.expose_late(value);
        self.read_templates(site);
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
        Some((file, self.new_frame(file, MODULE_BODY, None)))
    }

    fn set_up(&mut self, file: FileId, frame: NodeId, module: ValueId) {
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
    }
}
