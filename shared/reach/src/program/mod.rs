//! A project and its packages as the solver asks for them.

mod entries;
mod graph;
mod handlers;

use std::cell::RefCell;
use std::sync::Arc;

use domain::Scope;
use indexmap::IndexSet;
use ir::{Code, Import, ModuleId, ObjectModel, Source};
use rustc_hash::{FxBuildHasher, FxHashSet};

pub use self::entries::{Start, Use};
use crate::graph::Graph;
use crate::index::{FileRef, PROJECT, UnitId, World};
use crate::language::{FrontEnd, Place};

pub fn link(world: &World, front_end: &'static dyn FrontEnd) -> Graph {
    let mut program = Program {
        world,
        front_end,
        modules: RefCell::default(),
        loaded_units: RefCell::default(),
        starts: Vec::new(),
    };
    program.starts = entries::of_project(world, front_end);
    let solved = solver::solve(&program, solver::Limits::default());
    graph::convert(&program, solved)
}

/// A package's bundle of that size, such as a compiler, costs more than the rest of a program. As
/// an unread file it is a gap only for the alerts that it can lead to.
fn is_too_large(module: &ir::Module) -> bool {
    const MAX_VARIABLES: u32 = 100_000;
    module.functions.iter().map(|function| function.slots).sum::<u32>() > MAX_VARIABLES
}

struct Program<'w> {
    world: &'w World<'w>,
    front_end: &'static dyn FrontEnd,
    /// By [`ModuleId`].
    modules: RefCell<IndexSet<Place, FxBuildHasher>>,
    loaded_units: RefCell<FxHashSet<UnitId>>,
    starts: Vec<Start>,
}

impl Program<'_> {
    fn id(&self, place: Place) -> ModuleId {
        self.modules.borrow_mut().insert_full(place).0 as ModuleId
    }

    fn ids(&self, places: Vec<Place>) -> Vec<ModuleId> {
        let is_module =
            |place: &Place| !matches!(place, Place::Foreign | Place::Platform | Place::Data);
        places.into_iter().filter(is_module).map(|place| self.id(place)).collect()
    }

    fn place(&self, module: ModuleId) -> Place {
        self.modules.borrow()[module as usize].clone()
    }

    /// The file that a module's imports are resolved from.
    fn importer(&self, module: ModuleId) -> FileRef {
        match self.place(module) {
            Place::File(file) => file,
            _ => FileRef::new(PROJECT, ""),
        }
    }

    /// Whether a computed import in `from` can find it. What only development uses is there for
    /// its own code and for that of the packages which depend on it.
    fn is_installed_with(&self, place: &Place, from: &FileRef) -> bool {
        let Place::File(FileRef { unit, path }) = place else { return true };
        match *unit {
            unit if unit == from.unit => true,
            PROJECT => self.world.ships(path),
            unit => {
                self.world.installed(unit).scope == Scope::Production
                    || (from.unit != PROJECT && self.world.declares(from.unit, unit))
            }
        }
    }

    /// A package may render its own templates once any of its code is loaded.
    fn template_members(&self, unit: UnitId) -> Vec<String> {
        let is_first = unit != PROJECT && self.loaded_units.borrow_mut().insert(unit);
        let code = self.world.code(unit).filter(|_| is_first);
        code.map(|code| code.template_members().to_vec()).unwrap_or_default()
    }
}

impl ir::Program for Program<'_> {
    fn object_model(&self) -> ObjectModel {
        self.front_end.object_model()
    }

    fn builtins(&self) -> ModuleId {
        self.id(Place::Model("builtins".to_owned()))
    }

    fn protocol_members(&self) -> Vec<&'static str> {
        self.front_end.protocol_members()
    }

    fn entries(&self) -> Vec<ir::Entry> {
        let entry = |start: &Start| match &start.what {
            Use::Load(place) => ir::Entry::Load(self.id(place.clone())),
            Use::Run(place) => ir::Entry::Run(self.id(place.clone())),
            Use::CallExports(place) => ir::Entry::CallExports(self.id(place.clone())),
            Use::CallMember(place, name) => {
                ir::Entry::CallMember(self.id(place.clone()), name.clone())
            }
            Use::Open(place) => ir::Entry::Open(self.id(place.clone())),
            Use::OpenMember(place, name) => {
                ir::Entry::OpenMember(self.id(place.clone()), name.clone())
            }
            Use::Word(word) => ir::Entry::Word(word.clone()),
            Use::Member(name) => ir::Entry::Member(name.clone()),
        };
        self.starts.iter().map(entry).collect()
    }

    fn source(&self, module: ModuleId) -> Source {
        let (place, world) = (self.place(module), self.world);
        let (code, package) = match &place {
            Place::File(file) => {
                let lowered = world.code(file.unit).map(|code| code.lowered(&file.path));
                (
                    lowered
                        .map_or(Code::Opaque, |it| it.map_or_else(Code::Unreadable, Code::Lowered)),
                    Some(file.unit),
                )
            }
            Place::Opaque { unit, .. } => (Code::Opaque, Some(*unit)),
            Place::Model(name) => {
                (self.front_end.model(name).map_or(Code::Opaque, Code::Lowered), None)
            }
            _ => (
                Code::Lowered(Arc::new(ir::Builder::default().finish(Vec::new(), Vec::new()))),
                Some(PROJECT),
            ),
        };
        let code = match code {
            Code::Lowered(module) if package != Some(PROJECT) && is_too_large(&module) => {
                Code::Unreadable("it is too large to follow".to_owned())
            }
            code => code,
        };
        Source {
            code,
            name: self.front_end.name(world, &place),
            package,
            offers_imports: matches!(&place, Place::File(file) if file.path.ends_with("__init__.py"))
                && self
                    .starts
                    .iter()
                    .any(|it| matches!(&it.what, Use::CallExports(it) if *it == place)),
            parent: self.front_end.parent(world, &place).map(|parent| self.id(parent)),
            companions: self.ids(self.front_end.companions(world, &place)),
            template_members: self.template_members(package.unwrap_or(PROJECT)),
        }
    }

    fn resolve(&self, from: ModuleId, specifier: &str) -> Vec<Import> {
        let import = |place: &Place| match place {
            Place::Foreign => None,
            Place::Platform => Some(Import::Platform),
            Place::Data => Some(Import::Data),
            module => Some(Import::Found(self.id(module.clone()))),
        };
        self.world.resolve(&self.importer(from), specifier).iter().filter_map(import).collect()
    }

    fn matching(&self, from: ModuleId, pattern: &str) -> Vec<ModuleId> {
        let from = self.importer(from);
        let mut places = self.front_end.matching(self.world, &from, pattern);
        places.retain(|place| self.is_installed_with(place, &from));
        self.ids(places)
    }

    fn definers(&self, package: ModuleId, name: &str) -> Vec<ModuleId> {
        self.ids(self.front_end.definers(self.world, &self.importer(package), name))
    }

    fn named_by(&self, from: ModuleId, string: &str) -> Vec<ModuleId> {
        let from = self.importer(from);
        let mut places = self.front_end.named_by(self.world, &from, string);
        places.retain(|place| self.is_installed_with(place, &from));
        // A tool's settings name tests and examples, which does not make them ship.
        places.retain(|it| !matches!(it, Place::File(file) if file.unit == PROJECT && !self.world.ships(&file.path)));
        self.ids(places)
    }
}
