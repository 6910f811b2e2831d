//! Presents a project and its packages to the solver, and converts the result to a call graph.

mod entries;
mod graph;
mod handlers;

use std::cell::RefCell;
use std::sync::Arc;

use domain::Scope;
use indexmap::IndexSet;
use ir::{Code, Import, ModuleId, ObjectModel, Source};
use rustc_hash::{FxBuildHasher, FxHashSet};

pub use self::entries::{EntryAction, SolverEntry};
use crate::graph::Graph;
use crate::index::{FileRef, PROJECT, ProjectView, UnitId};
use crate::language::{FrontEnd, ImportTarget};

pub fn link(view: &ProjectView, front_end: &'static dyn FrontEnd) -> Graph {
    let mut program = Program {
        view,
        front_end,
        modules: RefCell::default(),
        loaded_units: RefCell::default(),
        starts: Vec::new(),
    };
    program.starts = entries::of_project(view, front_end);
    let solved = solver::solve(&program, solver::Limits::default());
    graph::convert(&program, solved)
}

/// Whether a package's file is too large to analyse. Such a bundle, for example a compiler, costs
/// more than the rest of a program. It counts as unreadable, which is a gap only for the alerts
/// that it can lead to.
fn is_too_large(module: &ir::Module) -> bool {
    const MAX_VARIABLES: u32 = 100_000;
    module.functions.iter().map(|function| function.slots).sum::<u32>() > MAX_VARIABLES
}

struct Program<'w> {
    view: &'w ProjectView<'w>,
    front_end: &'static dyn FrontEnd,
    /// The import target of each module, by [`ModuleId`].
    modules: RefCell<IndexSet<ImportTarget, FxBuildHasher>>,
    loaded_units: RefCell<FxHashSet<UnitId>>,
    starts: Vec<SolverEntry>,
}

impl Program<'_> {
    fn id(&self, target: ImportTarget) -> ModuleId {
        self.modules.borrow_mut().insert_full(target).0 as ModuleId
    }

    fn ids(&self, targets: Vec<ImportTarget>) -> Vec<ModuleId> {
        let is_module = |target: &ImportTarget| {
            !matches!(target, ImportTarget::Foreign | ImportTarget::Platform | ImportTarget::Data)
        };
        targets.into_iter().filter(is_module).map(|target| self.id(target)).collect()
    }

    fn target(&self, module: ModuleId) -> ImportTarget {
        self.modules.borrow()[module as usize].clone()
    }

    /// The file that a module's imports are resolved from.
    fn importer(&self, module: ModuleId) -> FileRef {
        match self.target(module) {
            ImportTarget::File(file) => file,
            _ => FileRef::new(PROJECT, ""),
        }
    }

    /// Whether a computed import in `from` can find the target. A development package is found only
    /// by its own code and by packages that depend on it.
    fn is_installed_with(&self, target: &ImportTarget, from: &FileRef) -> bool {
        let ImportTarget::File(FileRef { unit, path }) = target else { return true };
        match *unit {
            unit if unit == from.unit => true,
            PROJECT => self.view.ships(path),
            unit => {
                self.view.installed(unit).scope == Scope::Production
                    || (from.unit != PROJECT && self.view.declares(from.unit, unit))
            }
        }
    }

    /// A package may render its own templates once any of its code is loaded.
    fn template_members(&self, unit: UnitId) -> Vec<String> {
        let is_first = unit != PROJECT && self.loaded_units.borrow_mut().insert(unit);
        let code = self.view.code(unit).filter(|_| is_first);
        code.map(|code| code.template_members().to_vec()).unwrap_or_default()
    }
}

impl ir::Program for Program<'_> {
    fn object_model(&self) -> ObjectModel {
        self.front_end.object_model()
    }

    fn builtins(&self) -> ModuleId {
        self.id(ImportTarget::Model("builtins".to_owned()))
    }

    fn protocol_members(&self) -> Vec<&'static str> {
        self.front_end.protocol_members()
    }

    fn entries(&self) -> Vec<ir::Entry> {
        let entry = |start: &SolverEntry| match &start.action {
            EntryAction::Load(target) => ir::Entry::Load(self.id(target.clone())),
            EntryAction::Run(target) => ir::Entry::Run(self.id(target.clone())),
            EntryAction::CallExports(target) => ir::Entry::CallExports(self.id(target.clone())),
            EntryAction::CallMember(target, name) => {
                ir::Entry::CallMember(self.id(target.clone()), name.clone())
            }
            EntryAction::Open(target) => ir::Entry::Open(self.id(target.clone())),
            EntryAction::OpenMember(target, name) => {
                ir::Entry::OpenMember(self.id(target.clone()), name.clone())
            }
            EntryAction::Word(word) => ir::Entry::Word(word.clone()),
            EntryAction::Member(name) => ir::Entry::Member(name.clone()),
        };
        self.starts.iter().map(entry).collect()
    }

    fn source(&self, module: ModuleId) -> Source {
        let (target, view) = (self.target(module), self.view);
        let (code, package) = match &target {
            ImportTarget::File(file) => {
                let lowered = view.code(file.unit).map(|code| code.lowered(&file.path));
                (
                    lowered
                        .map_or(Code::Opaque, |it| it.map_or_else(Code::Unreadable, Code::Lowered)),
                    Some(file.unit),
                )
            }
            ImportTarget::Opaque { unit, .. } => (Code::Opaque, Some(*unit)),
            ImportTarget::Model(name) => {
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
            name: self.front_end.name(view, &target),
            package,
            exports_imports: matches!(&target, ImportTarget::File(file) if file.path.ends_with("__init__.py"))
                && self
                    .starts
                    .iter()
                    .any(|it| matches!(&it.action, EntryAction::CallExports(it) if *it == target)),
            parent: self.front_end.parent(view, &target).map(|parent| self.id(parent)),
            companions: self.ids(self.front_end.companions(view, &target)),
            template_members: self.template_members(package.unwrap_or(PROJECT)),
        }
    }

    fn resolve(&self, from: ModuleId, specifier: &str) -> Vec<Import> {
        let import = |target: &ImportTarget| match target {
            ImportTarget::Foreign => None,
            ImportTarget::Platform => Some(Import::Platform),
            ImportTarget::Data => Some(Import::Data),
            module => Some(Import::Found(self.id(module.clone()))),
        };
        self.view.resolve(&self.importer(from), specifier).iter().filter_map(import).collect()
    }

    fn matching(&self, from: ModuleId, pattern: &str) -> Vec<ModuleId> {
        let from = self.importer(from);
        let mut targets = self.front_end.matching(self.view, &from, pattern);
        targets.retain(|target| self.is_installed_with(target, &from));
        self.ids(targets)
    }

    fn definers(&self, package: ModuleId, name: &str) -> Vec<ModuleId> {
        self.ids(self.front_end.definers(self.view, &self.importer(package), name))
    }

    fn named_by(&self, from: ModuleId, string: &str) -> Vec<ModuleId> {
        let from = self.importer(from);
        let mut targets = self.front_end.named_by(self.view, &from, string);
        targets.retain(|target| self.is_installed_with(target, &from));
        // A tool's settings name tests and examples, which does not make them ship.
        targets.retain(|it| !matches!(it, ImportTarget::File(file) if file.unit == PROJECT && !self.view.ships(&file.path)));
        self.ids(targets)
    }
}
