//! Collects the solver's entry points: the project's own files, and what its settings, templates
//! and commands name.

use domain::Scope;
use domain::code::EntryKind;
use indexmap::IndexSet;
use packages::layout::is_side_path;
use rustc_hash::FxHashSet;

use crate::index::{FileRef, PROJECT, ProjectView, UnitId};
use crate::language::syntax::listed;
use crate::language::{Exports, FrontEnd, ImportTarget, Reference};
use crate::launched;
use crate::other_files::{Mention, Role};

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct SolverEntry {
    pub action: EntryAction,
    pub kind: EntryKind,
    /// The project's file and line that name the entry point.
    pub at: Option<(String, u32)>,
}

/// What outside code does with an entry point. See [`ir::Entry`].
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum EntryAction {
    Load(ImportTarget),
    Run(ImportTarget),
    CallExports(ImportTarget),
    CallMember(ImportTarget, String),
    Open(ImportTarget),
    OpenMember(ImportTarget, String),
    Word(String),
    Member(String),
}

struct EntryCollector<'w> {
    view: &'w ProjectView<'w>,
    front_end: &'static dyn FrontEnd,
    all: IndexSet<SolverEntry>,
    /// The configured actions so far. Each is added once, from the first line that names it.
    configured: FxHashSet<EntryAction>,
    /// The import names in the project's own import statements.
    imported: FxHashSet<String>,
}

pub fn of_project(view: &ProjectView, front_end: &'static dyn FrontEnd) -> Vec<SolverEntry> {
    // An example or a fixture may declare a `main`, but it does not ship.
    if view.project().scope == Scope::Development {
        return Vec::new();
    }
    let (all, configured, imported) = Default::default();
    let mut starts = EntryCollector { view, front_end, all, configured, imported };
    starts.add_own_files();
    starts.all.extend(front_end.framework_starts(view));
    starts.add_mentions();
    starts.add_implicit_packages();
    starts.all.into_iter().collect()
}

impl EntryCollector<'_> {
    fn add_own_files(&mut self) {
        let (view, mut strings) = (self.view, Vec::new());
        let mut entries = view.language().entries(view);
        // A full points-to set keeps its earliest values, so programs, which most likely run, come
        // first.
        entries.sort_by(|one, other| (one.kind, &one.path).cmp(&(other.kind, &other.path)));
        for entry in entries {
            let file = FileRef::new(PROJECT, &entry.path);
            let target = ImportTarget::File(file.clone());
            let called = matches!(entry.exports, Exports::Called)
                .then(|| (EntryAction::CallExports(target.clone()), EntryKind::PublicApi));
            let open = (!matches!(entry.exports, Exports::Closed))
                .then(|| (EntryAction::Open(target.clone()), EntryKind::Exposed));
            let uses =
                [(EntryAction::Run(target), entry.kind)].into_iter().chain(called).chain(open);
            self.all.extend(uses.map(|(action, kind)| SolverEntry { action, kind, at: None }));
            if let Some(module) = view.lowered(&file) {
                let specifiers = module
                    .imports()
                    .map(|it| view.language().import_name_of(it.specifier).to_owned());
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
        for launched::LaunchedFile { by, line, path } in launched::outside_shipped_code(view) {
            let (target, at) = (ImportTarget::File(FileRef::new(PROJECT, &path)), Some((by, line)));
            [EntryAction::Run(target.clone()), EntryAction::Open(target)]
                .into_iter()
                .for_each(|action| self.configure(action, &at));
        }
    }

    /// Adds a file that a string names although its path looks like documentation or an example: an
    /// application's folder may be called `docs`.
    fn add_side_file(&mut self, from: &FileRef, word: &str, at: &Option<(String, u32)>) {
        let reference = word
            .contains('.')
            .then(|| self.view.language().reference(self.view, from, word))
            .flatten();
        if let Some(ImportTarget::File(file)) = reference.map(|it| it.module)
            && file.unit == PROJECT
            && is_side_path(&file.path)
        {
            self.configure(EntryAction::Open(ImportTarget::File(file)), at);
        }
    }

    fn configure(&mut self, action: EntryAction, at: &Option<(String, u32)>) {
        let is_module = !matches!(
            action,
            EntryAction::Open(ImportTarget::Foreign | ImportTarget::Platform | ImportTarget::Data)
        );
        if is_module && self.configured.insert(action.clone()) {
            self.all.insert(SolverEntry { action, kind: EntryKind::Configured, at: at.clone() });
        }
    }

    fn add_mentions(&mut self) {
        for (path, mentions) in self.view.mentions() {
            for Mention { line, text, role } in mentions.iter().flatten() {
                let (from, at) = (FileRef::new(PROJECT, path), Some((path.clone(), *line)));
                match role {
                    Role::Code => {
                        for target in self.view.resolve(&from, text).iter() {
                            self.configure(EntryAction::Open(target.clone()), &at);
                        }
                        self.add_word(&from, text, &at);
                    }
                    Role::Name => self.add_word(&from, text, &at),
                    Role::Member => self.configure(EntryAction::Member(text.clone()), &at),
                    Role::Command => self.launch(text, Scope::Production, &at),
                    Role::DeployedCommand => self.launch(text, Scope::Development, &at),
                }
            }
        }
    }

    fn add_word(&mut self, from: &FileRef, word: &str, at: &Option<(String, u32)>) {
        let view = self.view;
        // A tool's settings name tests and examples, which does not make them ship.
        let ships = |target: &ImportTarget| !matches!(target, ImportTarget::File(file) if file.unit == PROJECT && !view.ships(&file.path));
        match view.language().reference(view, from, word) {
            Some(reference) if !ships(&reference.module) => return,
            Some(Reference { module, member: Some(member), .. }) => {
                self.configure(EntryAction::OpenMember(module, member), at)
            }
            Some(Reference { module, companions, .. }) => {
                [module]
                    .into_iter()
                    .chain(companions)
                    .for_each(|target| self.configure(EntryAction::Open(target), at));
            }
            None => {}
        }
        self.configure(EntryAction::Word(word.to_owned()), at);
        self.add_named_package(word, at);
    }

    /// Loads a direct dependency that the project names in a string but never imports.
    fn add_named_package(&mut self, word: &str, at: &Option<(String, u32)>) {
        let view = self.view;
        for &unit in view.units_called(word) {
            if view.is_direct(unit)
                && view.installed(unit).scope == Scope::Production
                && !self.is_imported(unit)
            {
                self.open_package(unit, view.language().public_files(view, unit), at);
            }
        }
    }

    fn is_imported(&self, unit: UnitId) -> bool {
        self.view.import_names(unit).iter().any(|name| self.imported.contains(name))
    }

    /// Starts the packages of at least this scope that the word names.
    fn launch(&mut self, command: &str, scope: Scope, at: &Option<(String, u32)>) {
        let view = self.view;
        for unit in view.units_launched_by(command, scope) {
            self.start_package(unit, at);
        }
    }

    /// Adds servers, drivers and plug-ins, which run although no code imports them.
    fn add_implicit_packages(&mut self) {
        let (view, language) = (self.view, self.view.language());
        for unit in
            view.package_units().filter(|unit| view.installed(*unit).scope == Scope::Production)
        {
            let copy = view.installed(unit);
            let at = copy.listed_at.first().map(|it| (it.file.clone(), it.line.unwrap_or(1)));
            if listed(language.traits().loaded_without_import, copy.package.name())
                && !self.is_imported(unit)
            {
                self.start_package(unit, &at);
                self.open_package(unit, language.public_files(view, unit), &at);
            }
            for action in self.front_end.plugins(view, unit) {
                self.configure(action, &at);
            }
        }
    }

    fn start_package(&mut self, unit: UnitId, at: &Option<(String, u32)>) {
        let programs = self.view.language().programs(self.view, unit);
        programs.iter().for_each(|file| {
            self.configure(EntryAction::Run(ImportTarget::File(file.clone())), at)
        });
        self.open_package(unit, programs, at);
    }

    fn open_package(&mut self, unit: UnitId, files: Vec<FileRef>, at: &Option<(String, u32)>) {
        let missing = self
            .view
            .code(unit)
            .is_none()
            .then(|| ImportTarget::Opaque { unit, name: String::new() });
        for target in files.into_iter().map(ImportTarget::File).chain(missing) {
            self.configure(EntryAction::Open(target), at);
        }
    }
}
