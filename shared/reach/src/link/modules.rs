//! Loads modules into the linker, and runs their top-level code.

use domain::code::Link;

use super::cells::CellId;
use super::constraints::Constraint;
use super::members::Load;
use super::mentions::Text;
use super::values::{FOREIGN, Kind, PLATFORM, UNKNOWN, ValueId};
use super::{Linker, Site};
use crate::facts::{MODULE_BODY, Usage, Var};
use crate::graph::{FileId, NodeId};
use crate::index::{FileRef, PROJECT};
use crate::language::ImportTarget;

pub struct Module {
    pub value: ValueId,
    /// The cell with the result of importing the module.
    pub exports: CellId,
    /// The top-level frame of each of the module's files.
    pub bodies: Vec<(FileId, NodeId)>,
    pub mains: Vec<ValueId>,
    /// The sites that start the module as a program.
    pub starters: Vec<Site>,
}

impl Linker<'_> {
    pub(super) fn import(&mut self, file: FileId, specifier: &str, to: CellId, site: Site) {
        let from = self.graph.file(file).0.clone();
        for target in self.view.resolve(&from, specifier).iter() {
            let exports = self.load_target(target, site, Link::Import);
            self.cells.watch(exports, Constraint::Copy(to));
        }
    }

    /// Loads a module, and returns the cell with the result of importing it.
    pub(super) fn load_target(&mut self, target: &ImportTarget, site: Site, link: Link) -> CellId {
        let value = match target {
            ImportTarget::Foreign => {
                self.foreign_importers.insert(self.graph.unit_of(site.node));
                FOREIGN
            }
            ImportTarget::Platform | ImportTarget::Model(_) | ImportTarget::Data => PLATFORM,
            ImportTarget::Opaque { unit, name } => {
                let (package, name) = (self.symbol(""), self.symbol(name));
                let node = self.opaque_node(*unit, package);
                self.edge(site, node, link);
                self.opaque(*unit, name)
            }
            ImportTarget::Member { file, path } => {
                let module = self.load_target(&ImportTarget::File(file.clone()), site, link);
                return path.iter().fold(module, |holder, name| {
                    let (to, name) = (self.cells.fresh(), self.symbol(name));
                    let load = self.add_load(Load::new(to, name, Usage::Implied, site));
                    self.cells.watch(holder, Constraint::Load(load));
                    to
                });
            }
            ImportTarget::File(_) | ImportTarget::Package(_) | ImportTarget::Namespace(_) => {
                let id = self.module(target, site);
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

    pub(super) fn module(&mut self, target: &ImportTarget, importer: Site) -> u32 {
        if let Some(id) = self.module_ids.get(target) {
            return *id;
        }
        let id = self.modules.len() as u32;
        self.module_ids.insert(target.clone(), id);
        let files = match target {
            ImportTarget::File(file) => vec![file.clone()],
            ImportTarget::Package(folder) => self.view.language().parts(self.view, folder),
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
        self.escape_with_unit(value);
        self.read_templates(site);
        id
    }

    /// A package may render its own templates once any of its code is loaded.
    fn read_templates(&mut self, site: Site) {
        let unit = self.graph.unit_of(site.node);
        if unit != PROJECT
            && self.loaded_units.insert(unit)
            && let Some(code) = self.view.code(unit)
        {
            let words =
                code.template_members().iter().map(|name| (site, Text::Member(name.clone())));
            self.texts.pending.extend(words);
        }
    }

    fn open(&mut self, path: &FileRef) -> Option<(FileId, NodeId)> {
        let facts = match self.view.code(path.unit)?.facts(&path.path) {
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
            // Files for different platforms may define the same name.
            let member = self.own_member(module, self.file_symbol(file, *name), Some(cell));
            self.cells.connect(cell, member);
        }
    }
}
