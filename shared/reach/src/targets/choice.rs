//! From a definition that may hold the flaw to the code that stands for it.

use std::collections::{HashMap, HashSet, VecDeque};
use std::rc::Rc;
use std::sync::Arc;

use domain::code::TargetSource;
use indexmap::{IndexMap, IndexSet};

use super::definitions::{Catalog, Definition};
use crate::facts::Owner;

/// About how many definitions may be looked at. Past it, the whole package stands in.
const MAX_STEPS: usize = 20_000_000;
/// What searching a module for a name counts for.
const STEPS_PER_MODULE: usize = 10;

/// A definition with code of its own.
pub struct Chosen {
    pub definition: Definition,
    pub sources: Vec<TargetSource>,
    pub certain: bool,
}

pub struct Choice<'c> {
    catalog: &'c Catalog,
    chosen: IndexMap<Definition, Chosen>,
    /// Top-level values, which code outside the package may read too.
    data: IndexSet<Definition>,
    /// Whether each had code of its own, by its source and whether it was certain.
    added: HashMap<(Definition, TargetSource, bool), bool>,
    /// The classes whose methods have been added as inherited ones.
    inherited: HashSet<(Definition, TargetSource)>,
    readers: HashMap<Definition, Rc<[(Definition, bool)]>>,
    steps: usize,
}

impl<'c> Choice<'c> {
    pub fn new(catalog: &'c Catalog) -> Self {
        let (chosen, data, added, inherited, readers) = Default::default();
        Self { catalog, chosen, data, added, inherited, readers, steps: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.chosen.is_empty()
    }

    pub fn into_parts(self) -> (Vec<Chosen>, Vec<Definition>) {
        (self.chosen.into_values().collect(), self.data.into_iter().collect())
    }

    /// Counts work. False once the budget is used up, after which the choice is incomplete.
    pub fn spend(&mut self, steps: usize) -> bool {
        self.steps += steps;
        self.steps <= MAX_STEPS
    }

    /// A class stands for its methods, and a value for the code that reads it.
    pub fn add(&mut self, definition: &Definition, source: &TargetSource, certain: bool) {
        let mut seen = IndexMap::from([(definition.clone(), certain)]);
        let (mut next, mut has_code) = (0, false);
        let is_value = |it: &Definition| matches!(it.owner, Owner::Datum(_)) && !it.is_class();
        if is_value(definition) && !definition.has_code() && !definition.name().contains('.') {
            self.data.insert(definition.clone());
        }
        while let Some((current, certain)) = seen.get_index(next).filter(|_| self.spend(1)) {
            let (current, mut certain) = (current.clone(), *certain);
            next += 1;
            if self.add_code(&current, source, certain) {
                has_code = true;
                // In a table that holds a function, the fix may have changed any entry.
                if next > 1 || !is_value(&current) || !matches!(source, TargetSource::Fix { .. }) {
                    continue;
                }
                certain = false;
            }
            let readers = self.readers(&current);
            self.spend(readers.len());
            for (reader, is_clear) in readers.iter() {
                seen.entry(reader.clone()).or_insert(certain && *is_clear);
            }
        }
        if !has_code {
            // It is read by code outside the package, or as its module loads.
            self.keep(&definition.module(), source, false);
        }
    }

    /// Each with whether it surely means this value.
    fn readers(&mut self, value: &Definition) -> Rc<[(Definition, bool)]> {
        if !self.readers.contains_key(value) {
            self.spend(self.catalog.modules().len() * STEPS_PER_MODULE);
            self.readers.insert(value.clone(), self.find_readers(value).into());
        }
        self.readers[value].clone()
    }

    fn find_readers(&self, value: &Definition) -> Vec<(Definition, bool)> {
        let name = value.short_name();
        let namesakes = self.catalog.named(name);
        let is_unique = namesakes.iter().all(|other| other.file == value.file);
        let mut readers = self.catalog.mentioning(name).to_vec();
        readers.retain(|reader| !reader.is_module());
        let reading: HashSet<Arc<str>> = readers.iter().map(|it| it.file.clone()).collect();
        // A file that has the name in no definition imports it under another.
        let renames = |module: &&Definition| {
            !value.name().contains('.')
                && module.file != value.file
                && !reading.contains(&module.file)
                && module.facts.loads(name)
        };
        let renaming = self.catalog.modules().iter().filter(renames);
        let unnamed: Vec<_> = renaming.flat_map(Definition::neighbours).collect();
        let unnamed = unnamed.into_iter().filter(|it| it.has_code() && !it.is_module());
        // A plain value of that name may be this one, bound again.
        let shadowing = namesakes.iter().filter(|it| it.file != value.file && it.has_code());
        let shadowing: HashSet<&str> = shadowing.map(|it| &*it.file).collect();
        let is_shadowed = |reader: &Definition| shadowing.contains(&*reader.file);
        let named = readers.into_iter().filter(|reader| !is_shadowed(reader)).map(|reader| {
            let is_clear = is_unique || reader.file == value.file;
            (reader, is_clear)
        });
        named.chain(unnamed.map(|reader| (reader, false))).collect()
    }

    /// The methods of the classes that it names, directly or not. Its bases are among those.
    fn add_inherited(&mut self, class: &Definition, source: &TargetSource) {
        let (catalog, mut pending) = (self.catalog, VecDeque::from([class.clone()]));
        while let Some(current) = pending.pop_front() {
            let others = current.mentions().filter(|name| *name != current.short_name());
            for base in others.flat_map(|name| catalog.named(name)).filter(|it| it.is_class()) {
                if self.spend(1)
                    && base != class
                    && self.inherited.insert((base.clone(), source.clone()))
                {
                    self.spend(base.file_size());
                    let methods = base.inner().into_iter().filter(Definition::has_code);
                    methods.for_each(|method| self.keep(&method, source, false));
                    pending.push_back(base.clone());
                }
            }
        }
    }

    /// False if the definition has no code of its own.
    fn add_code(&mut self, definition: &Definition, source: &TargetSource, certain: bool) -> bool {
        let key = (definition.clone(), source.clone(), certain);
        if let Some(has_code) = self.added.get(&key) {
            return *has_code;
        }
        self.spend(definition.file_size());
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
        if let Owner::Function(_) = definition.owner {
            self.keep(definition, source, certain && !definition.is_module());
            return true;
        }
        let mut methods = definition.inner();
        methods.retain(|inner| !inner.functions().is_empty());
        // What the fix changed in a class itself is its bases or decorators, not any one method.
        let each_is_certain = certain && !matches!(source, TargetSource::Fix { .. });
        methods.iter().for_each(|method| self.keep(method, source, each_is_certain));
        if definition.is_class() {
            self.add_inherited(definition, source);
        }
        let has_functions = !definition.functions().is_empty();
        if has_functions {
            self.keep(definition, source, certain);
        }
        has_functions || (definition.is_class() && !methods.is_empty())
    }

    fn keep(&mut self, definition: &Definition, source: &TargetSource, certain: bool) {
        let new = || Chosen { definition: definition.clone(), sources: Vec::new(), certain };
        let chosen = self.chosen.entry(definition.clone()).or_insert_with(new);
        chosen.certain |= certain;
        if !chosen.sources.contains(source) {
            chosen.sources.push(source.clone());
        }
    }
}
