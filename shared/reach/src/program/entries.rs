//! What happens from outside a project's code: its entry points, and what its settings, templates
//! and commands name.

use domain::Scope;
use domain::code::EntryKind;
use indexmap::IndexSet;
use packages::layout::is_side_path;
use rustc_hash::FxHashSet;

use crate::index::{FileRef, PROJECT, UnitId, World};
use crate::language::syntax::listed;
use crate::language::{Exports, FrontEnd, Place, Reference};
use crate::other_files::{Mention, Role};
use crate::started;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Start {
    pub what: Use,
    pub kind: EntryKind,
    /// The project's file and line that name it.
    pub at: Option<(String, u32)>,
}

/// See [`ir::Entry`].
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Use {
    Load(Place),
    Run(Place),
    CallExports(Place),
    CallMember(Place, String),
    Open(Place),
    OpenMember(Place, String),
    Word(String),
    Member(String),
}

struct Starts<'w> {
    world: &'w World<'w>,
    front_end: &'static dyn FrontEnd,
    all: IndexSet<Start>,
    /// Each is followed once, from the first place that names it.
    configured: FxHashSet<Use>,
    /// The import names in the project's own import statements.
    imported: FxHashSet<String>,
}

pub fn of_project(world: &World, front_end: &'static dyn FrontEnd) -> Vec<Start> {
    // An example or a fixture declares a main too.
    if world.project().scope == Scope::Development {
        return Vec::new();
    }
    let (all, configured, imported) = Default::default();
    let mut starts = Starts { world, front_end, all, configured, imported };
    starts.add_own_files();
    starts.all.extend(front_end.framework_starts(world));
    starts.add_mentions();
    starts.add_unnamed_packages();
    starts.all.into_iter().collect()
}

impl Starts<'_> {
    fn add_own_files(&mut self) {
        let (world, mut strings) = (self.world, Vec::new());
        let mut entries = world.language().entries(world);
        // A set keeps the values that come first, and those of a program are the likeliest to run.
        entries.sort_by(|one, other| (one.kind, &one.path).cmp(&(other.kind, &other.path)));
        for entry in entries {
            let file = FileRef::new(PROJECT, &entry.path);
            let place = Place::File(file.clone());
            let called = matches!(entry.exports, Exports::Called)
                .then(|| (Use::CallExports(place.clone()), EntryKind::PublicApi));
            let open = (!matches!(entry.exports, Exports::Closed))
                .then(|| (Use::Open(place.clone()), EntryKind::Exposed));
            let uses = [(Use::Run(place), entry.kind)].into_iter().chain(called).chain(open);
            self.all.extend(uses.map(|(what, kind)| Start { what, kind, at: None }));
            if let Some(module) = world.lowered(&file) {
                let specifiers = module
                    .imports()
                    .map(|it| world.language().import_name_of(it.specifier).to_owned());
                self.imported.extend(specifiers);
                strings.push((entry.path, module));
            }
        }
        for (path, module) in strings {
            let (file, at) = (FileRef::new(PROJECT, &path), Some((path, 1)));
            for word in module.strings() {
                self.add_named_package(word, &at);
                self.add_side_file(&file, word, &at);
            }
        }
        for started::Start { by, line, path } in started::outside_shipped_code(world) {
            let (place, at) = (Place::File(FileRef::new(PROJECT, &path)), Some((by, line)));
            [Use::Run(place.clone()), Use::Open(place)]
                .into_iter()
                .for_each(|what| self.configure(what, &at));
        }
    }

    /// Code may name an application whose folder is called `docs`.
    fn add_side_file(&mut self, from: &FileRef, word: &str, at: &Option<(String, u32)>) {
        let reference = word
            .contains('.')
            .then(|| self.world.language().reference(self.world, from, word))
            .flatten();
        if let Some(Place::File(file)) = reference.map(|it| it.module)
            && file.unit == PROJECT
            && is_side_path(&file.path)
        {
            self.configure(Use::Open(Place::File(file)), at);
        }
    }

    fn configure(&mut self, what: Use, at: &Option<(String, u32)>) {
        let is_module = !matches!(what, Use::Open(Place::Foreign | Place::Platform | Place::Data));
        if is_module && self.configured.insert(what.clone()) {
            self.all.insert(Start { what, kind: EntryKind::Configured, at: at.clone() });
        }
    }

    fn add_mentions(&mut self) {
        for (path, mentions) in self.world.mentions() {
            for Mention { line, text, role } in mentions.iter().flatten() {
                let (from, at) = (FileRef::new(PROJECT, path), Some((path.clone(), *line)));
                match role {
                    Role::Code => {
                        for place in self.world.resolve(&from, text).iter() {
                            self.configure(Use::Open(place.clone()), &at);
                        }
                        self.add_word(&from, text, &at);
                    }
                    Role::Name => self.add_word(&from, text, &at),
                    Role::Member => self.configure(Use::Member(text.clone()), &at),
                    Role::Command => self.launch(text, Scope::Production, &at),
                    Role::DeployedCommand => self.launch(text, Scope::Development, &at),
                }
            }
        }
    }

    fn add_word(&mut self, from: &FileRef, word: &str, at: &Option<(String, u32)>) {
        let world = self.world;
        // A tool's settings name tests and examples, which does not make them ship.
        let ships = |place: &Place| !matches!(place, Place::File(file) if file.unit == PROJECT && !world.ships(&file.path));
        match world.language().reference(world, from, word) {
            Some(reference) if !ships(&reference.module) => return,
            Some(Reference { module, member: Some(member), .. }) => {
                self.configure(Use::OpenMember(module, member), at)
            }
            Some(Reference { module, companions, .. }) => {
                [module]
                    .into_iter()
                    .chain(companions)
                    .for_each(|place| self.configure(Use::Open(place), at));
            }
            None => {}
        }
        self.configure(Use::Word(word.to_owned()), at);
        self.add_named_package(word, at);
    }

    /// A package that the project asks for and names, but does not import, is loaded by its name.
    fn add_named_package(&mut self, word: &str, at: &Option<(String, u32)>) {
        let world = self.world;
        for &unit in world.units_called(word) {
            if world.is_direct(unit)
                && world.installed(unit).scope == Scope::Production
                && !self.is_imported(unit)
            {
                self.open_package(unit, world.language().public_files(world, unit), at);
            }
        }
    }

    fn is_imported(&self, unit: UnitId) -> bool {
        self.world.import_names(unit).iter().any(|name| self.imported.contains(name))
    }

    /// Starts the packages of at least this scope that the word names.
    fn launch(&mut self, command: &str, scope: Scope, at: &Option<(String, u32)>) {
        let world = self.world;
        for unit in world.units_launched_by(command, scope) {
            self.start_package(unit, at);
        }
    }

    /// Servers, drivers and plug-ins run although no code imports them.
    fn add_unnamed_packages(&mut self) {
        let (world, language) = (self.world, self.world.language());
        for unit in
            world.package_units().filter(|unit| world.installed(*unit).scope == Scope::Production)
        {
            let copy = world.installed(unit);
            let at = copy.listed_at.first().map(|it| (it.file.clone(), it.line.unwrap_or(1)));
            if listed(language.traits().loaded_unnamed, copy.package.name())
                && !self.is_imported(unit)
            {
                self.start_package(unit, &at);
                self.open_package(unit, language.public_files(world, unit), &at);
            }
            for what in self.front_end.plugins(world, unit) {
                self.configure(what, &at);
            }
        }
    }

    fn start_package(&mut self, unit: UnitId, at: &Option<(String, u32)>) {
        let programs = self.world.language().programs(self.world, unit);
        programs.iter().for_each(|file| self.configure(Use::Run(Place::File(file.clone())), at));
        self.open_package(unit, programs, at);
    }

    fn open_package(&mut self, unit: UnitId, files: Vec<FileRef>, at: &Option<(String, u32)>) {
        let missing =
            self.world.code(unit).is_none().then(|| Place::Opaque { unit, name: String::new() });
        for place in files.into_iter().map(Place::File).chain(missing) {
            self.configure(Use::Open(place), at);
        }
    }
}
