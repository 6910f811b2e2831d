//! Collects places, expanding each definition that may hold the flaw into the code that uses or
//! runs it.

use std::collections::{HashMap, HashSet, VecDeque};
use std::rc::Rc;
use std::sync::Arc;

use domain::code::TargetSource;
use indexmap::IndexMap;
use source::paths;

use crate::package::{Catalog, Definition};
use crate::{Guard, Place, Scope};

/// Roughly how many definitions may be visited. Beyond that, the flaw may lie anywhere in the
/// package.
const MAX_STEPS: usize = 20_000_000;
/// The cost of searching one module for a name, in steps.
const STEPS_PER_MODULE: usize = 10;

/// The kind of place that a definition becomes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    Code,
    Instances,
    /// A value that code outside the package may read.
    Value,
    /// The anonymous functions at a file's top level.
    Anonymous,
}

/// The places that have been collected for one flaw.
pub struct PlaceSet<'c> {
    catalog: &'c Catalog,
    /// Whether the call graph tells which classes have instances.
    has_instances: bool,
    chosen: IndexMap<(Definition, Role), Place>,
    aliases: IndexMap<(Definition, String), Place>,
    /// Caches the result of `add_code`, by its arguments.
    added: HashMap<(Definition, TargetSource, bool), bool>,
    /// The classes whose methods have been added as inherited ones.
    inherited: HashSet<(Definition, TargetSource)>,
    readers: HashMap<Definition, Rc<[(Definition, bool)]>>,
    steps: usize,
}

impl<'c> PlaceSet<'c> {
    pub fn new(catalog: &'c Catalog, has_instances: bool) -> Self {
        let (chosen, aliases, added, inherited, readers) = Default::default();
        Self { catalog, has_instances, chosen, aliases, added, inherited, readers, steps: 0 }
    }

    pub fn into_places(self) -> impl Iterator<Item = Place> + use<> {
        self.chosen.into_values().chain(self.aliases.into_values())
    }

    /// Adds a function of which only the statements in these branches have changed.
    pub fn add_guarded(
        &mut self,
        function: &Definition,
        source: &TargetSource,
        proves: bool,
        guards: Vec<Vec<Guard>>,
    ) {
        let earlier = self.chosen.get(&(function.clone(), Role::Code)).map(|it| it.guards.clone());
        self.keep(function, Role::Code, source, proves).guards = match earlier {
            Some(earlier) if earlier.is_empty() || guards.is_empty() => Vec::new(),
            earlier => [earlier.unwrap_or_default(), guards].concat(),
        };
    }

    pub fn is_guarded(&self, function: &Definition) -> bool {
        self.chosen.get(&(function.clone(), Role::Code)).is_some_and(|it| !it.guards.is_empty())
    }

    /// Adds a class that statements outside its body modify, which affects its instances.
    pub fn add_extended(&mut self, class: &Definition, source: &TargetSource, proves: bool) {
        match self.has_instances {
            true => self.add_instances(class, source, proves),
            false => self.add(class, source, false),
        }
    }

    fn add_instances(&mut self, class: &Definition, source: &TargetSource, proves: bool) {
        self.keep(class, Role::Instances, source, proves);
        self.keep(class, Role::Value, source, false);
    }

    /// Adds a class attribute whose name other classes have too. Shared code reads it, so the place
    /// is the class's instances and its own readers. Returns false for any other value.
    fn add_shared_attribute(
        &mut self,
        value: &Definition,
        source: &TargetSource,
        proves: bool,
    ) -> bool {
        let is_shared = self
            .catalog
            .named(value.short_name())
            .iter()
            .any(|it| it.container() != value.container());
        let class =
            value.all_in_file().into_iter().rfind(|it| it.is_class() && value.is_inside(it));
        let Some(class) = class.filter(|_| self.has_instances && is_shared) else { return false };
        let is_own = |it: &&Definition| it.is_inside(&class) || it.has_mention(class.short_name());
        let readers = self.catalog.mentioning(value.short_name()).iter().filter(is_own);
        let readers: Vec<_> = readers.filter(|it| it.is_function()).collect();
        self.add_instances(&class, source, proves && readers.is_empty());
        readers.iter().for_each(|it| _ = self.keep(it, Role::Code, source, proves));
        true
    }

    /// Counts work. Returns false once the budget is used up, after which the set is incomplete.
    pub fn charge(&mut self, steps: usize) -> bool {
        self.steps += steps;
        self.steps <= MAX_STEPS
    }

    /// Adds a definition. A class expands to its methods, and a value to the code that reads it.
    pub fn add(&mut self, definition: &Definition, source: &TargetSource, certain: bool) {
        let mut seen = IndexMap::from([(definition.clone(), certain)]);
        let (mut next, mut has_code) = (0, false);
        while let Some((current, certain)) = seen.get_index(next).filter(|_| self.charge(1)) {
            let (current, mut certain) = (current.clone(), *certain);
            next += 1;
            if current.is_value() && !current.has_code() && current.container().is_none() {
                self.keep(&current, Role::Value, source, false);
                self.add_aliases(&current, source);
            }
            if current.is_value() && self.add_shared_attribute(&current, source, certain) {
                has_code = true;
                continue;
            }
            if self.add_code(&current, source, certain) {
                has_code = true;
                // In a table that holds a function, the fix may have changed any entry.
                if next > 1 || !current.is_value() || !source.is_change() {
                    continue;
                }
                certain = false;
            }
            let readers = self.readers(&current);
            self.charge(readers.len());
            for (reader, is_clear) in readers.iter() {
                if reader.is_module() {
                    self.keep(reader, Role::Anonymous, source, false);
                } else {
                    seen.entry(reader.clone()).or_insert(certain && *is_clear);
                }
            }
        }
        if !has_code {
            // The value is read by code outside the package, or while its module loads.
            self.keep(&definition.module(), Role::Code, source, false);
        }
    }

    /// Adds the names under which other files may re-export the value.
    fn add_aliases(&mut self, value: &Definition, source: &TargetSource) {
        let (catalog, name) = (self.catalog, value.short_name());
        self.charge(catalog.modules().len() * STEPS_PER_MODULE);
        for module in catalog.modules().iter().filter(|it| it.outline.reads(name)) {
            let exports = || module.outline.exports.iter().map(|it| module.outline.name(*it));
            let is_module = |it: &str| module.outline.imports.iter().any(|(path, _)| path == it);
            if module.file != value.file && exports().all(|it| it != name) {
                let aliases = exports().filter(|it| catalog.named(it).is_empty() && !is_module(it));
                for alias in aliases.map(str::to_owned) {
                    let place =
                        Place { name: alias.clone(), scope: Scope::Value, ..module.place(source) };
                    self.aliases.entry((module.clone(), alias)).or_insert(place);
                }
            }
        }
    }

    /// The definitions that may read the value, each with whether it surely means this one.
    fn readers(&mut self, value: &Definition) -> Rc<[(Definition, bool)]> {
        if !self.readers.contains_key(value) {
            self.charge(self.catalog.modules().len() * STEPS_PER_MODULE);
            self.readers.insert(value.clone(), self.find_readers(value).into());
        }
        self.readers[value].clone()
    }

    /// In Python, the files that name a top-level value's module. Returns `None` if other files can
    /// get the value too.
    fn importers(&self, value: &Definition) -> Option<HashSet<&'c str>> {
        let stem = |path| paths::file_name(path).trim_end_matches(".py");
        let own = Some(stem(&value.file))
            .filter(|it| self.has_instances && value.container().is_none() && *it != "__init__")?;
        let names_it = |module: &&Definition| {
            module.outline.names.iter().any(|it| it.split('.').any(|part| part == own))
        };
        let modules = self.catalog.modules().iter();
        let importers: Vec<&Definition> =
            modules.filter(|it| it.file == value.file || names_it(it)).collect();
        // Other files can get the value from a file that re-exports it.
        let passes_it_on = |module: &&Definition| {
            let (outline, name) = (&module.outline, value.short_name());
            module.file != value.file
                && (module.file.ends_with("__init__.py")
                    || outline.exports.iter().any(|it| outline.name(*it) == name))
        };
        (!importers.iter().any(passes_it_on))
            .then(|| importers.iter().map(|it| &*it.file).collect())
    }

    fn find_readers(&self, value: &Definition) -> Vec<(Definition, bool)> {
        let name = value.short_name();
        let same_named = self.catalog.named(name);
        let is_unique = same_named.iter().all(|other| other.file == value.file);
        let mut readers = self.catalog.mentioning(name).to_vec();
        let importers = self.importers(value);
        let sees_it =
            |it: &Definition| importers.as_ref().is_none_or(|files| files.contains(&*it.file));
        readers.retain(|it| sees_it(it) && !(it.is_module() && it.outline.anonymous.is_empty()));
        let reading = readers.iter().filter(|it| !it.is_module());
        let reading: HashSet<Arc<str>> = reading.map(|it| it.file.clone()).collect();
        // A file that reads the name, but in no definition, imports it under another name.
        let renames = |module: &&Definition| {
            !value.name().contains('.')
                && module.file != value.file
                && !reading.contains(&module.file)
                && sees_it(module)
                && module.outline.reads(name)
        };
        let renaming = self.catalog.modules().iter().filter(renames);
        let unnamed: Vec<_> = renaming.flat_map(Definition::all_in_file).collect();
        let unnamed = unnamed.into_iter().filter(|it| it.has_code() && !it.is_module());
        // A plain value of the same name may be this one, bound again, so only code shadows it.
        let shadowing = same_named.iter().filter(|it| it.file != value.file && it.has_code());
        let shadowing: HashSet<&str> = shadowing.map(|it| &*it.file).collect();
        let is_shadowed = |reader: &Definition| shadowing.contains(&*reader.file);
        let named = readers.into_iter().filter(|reader| !is_shadowed(reader)).map(|reader| {
            let is_clear = is_unique || reader.file == value.file;
            (reader, is_clear)
        });
        // Top-level statements may build other values from this one.
        let module = value.module();
        let is_built = |it: &Definition| it.is_value() && module.has_mention(it.short_name());
        let built = module
            .has_mention(name)
            .then(|| value.all_in_file())
            .into_iter()
            .flatten()
            .filter(is_built);
        named.chain(unnamed.chain(built).map(|reader| (reader, false))).collect()
    }

    /// Adds the methods of the classes that this one mentions, directly or not. They include its
    /// bases.
    fn add_inherited(&mut self, class: &Definition, source: &TargetSource) {
        let (catalog, mut pending) = (self.catalog, VecDeque::from([class.clone()]));
        while let Some(current) = pending.pop_front() {
            let others = current.mentions().filter(|name| *name != current.short_name());
            for base in others.flat_map(|name| catalog.named(name)).filter(|it| it.is_class()) {
                if self.charge(1)
                    && base != class
                    && self.inherited.insert((base.clone(), source.clone()))
                {
                    self.charge(base.file_size());
                    let methods = base.inner().into_iter().filter(Definition::has_code);
                    methods.for_each(|method| _ = self.keep(&method, Role::Code, source, false));
                    pending.push_back(base.clone());
                }
            }
        }
    }

    /// Adds a definition's code. Returns false if it has none of its own.
    fn add_code(&mut self, definition: &Definition, source: &TargetSource, certain: bool) -> bool {
        let key = (definition.clone(), source.clone(), certain);
        if let Some(has_code) = self.added.get(&key) {
            return *has_code;
        }
        self.charge(definition.file_size());
        let has_code = self.add_new_code(definition, source, certain);
        self.added.insert(key, has_code);
        has_code
    }

    fn add_new_code(
        &mut self,
        definition: &Definition,
        source: &TargetSource,
        certain: bool,
    ) -> bool {
        if definition.is_function() || definition.is_module() {
            self.keep(definition, Role::Code, source, certain && !definition.is_module());
            return true;
        }
        let mut methods = definition.inner();
        methods.retain(Definition::has_functions);
        // A change to a class itself is to its bases or decorators, so no single method proves.
        let each_is_certain = certain && !source.is_change();
        methods
            .iter()
            .for_each(|method| _ = self.keep(method, Role::Code, source, each_is_certain));
        if definition.is_class() && self.has_instances {
            self.add_instances(definition, source, certain && methods.is_empty());
            return true;
        } else if definition.is_class() && source.is_change() && has_no_bases(definition) {
            let mut users = self.catalog.mentioning(definition.short_name()).to_vec();
            users.retain(|it| {
                it.is_function() && paths::parent(&it.file) == paths::parent(&definition.file)
            });
            users.iter().for_each(|user| _ = self.keep(user, Role::Code, source, false));
        } else if definition.is_class() {
            self.add_inherited(definition, source);
        }
        if definition.has_functions() {
            self.keep(definition, Role::Code, source, certain);
        }
        definition.has_functions() || (definition.is_class() && !methods.is_empty())
    }

    fn keep(
        &mut self,
        definition: &Definition,
        role: Role,
        source: &TargetSource,
        certain: bool,
    ) -> &mut Place {
        let place = self.chosen.entry((definition.clone(), role)).or_insert_with(|| match role {
            Role::Code => definition.place(source),
            Role::Instances => Place { scope: Scope::Instances, ..definition.place(source) },
            Role::Anonymous => {
                let keys = definition.outline.anonymous.iter().map(|(key, _)| key.clone());
                let name = "its functions with no name".to_owned();
                Place { name, scope: Scope::Functions(keys.collect()), ..definition.place(source) }
            }
            Role::Value => Place { scope: Scope::Value, ..definition.place(source) },
        });
        place.proves |= certain;
        // The text only confirms a change. Any other source applies to the whole function, without
        // guards.
        if *source != TargetSource::AdvisoryText {
            place.guards.clear();
        }
        if !place.sources.contains(source) {
            place.sources.push(source.clone());
        }
        place
    }
}

/// Whether the type is in Go or Rust, where the types that it mentions are fields and not bases.
pub fn has_no_bases(class: &Definition) -> bool {
    crate::listed("go rs", paths::extension(&class.file))
}
