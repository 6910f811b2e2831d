//! From a definition that may hold the flaw to the code that stands for it.

use domain::code::TargetSource;

use super::definitions::{Catalog, Definition};
use crate::facts::Owner;

/// A definition with code of its own.
pub struct Chosen {
    pub definition: Definition,
    pub sources: Vec<TargetSource>,
    pub certain: bool,
}

pub struct Choice<'c> {
    pub catalog: &'c Catalog,
    pub chosen: Vec<Chosen>,
    /// Top-level values, which code outside the package may read too.
    pub data: Vec<Definition>,
}

impl Choice<'_> {
    /// A class stands for its methods, and a value for the code that reads it.
    pub fn add(&mut self, definition: &Definition, source: &TargetSource, certain: bool) {
        let mut seen = vec![(definition.clone(), certain)];
        let (mut next, mut has_code) = (0, false);
        let is_value = |it: &Definition| matches!(it.owner, Owner::Datum(_)) && !it.is_class();
        if is_value(definition) && !definition.has_code() && !definition.name().contains('.') {
            self.data.push(definition.clone());
        }
        while let Some((current, mut certain)) = seen.get(next).cloned() {
            next += 1;
            if self.add_code(&current, source, certain) {
                has_code = true;
                // In a table that holds a function, the fix may have changed any entry.
                if next > 1 || !is_value(&current) || !matches!(source, TargetSource::Fix { .. }) {
                    continue;
                }
                certain = false;
            }
            for (reader, is_clear) in self.readers(&current) {
                if !seen.iter().any(|(known, _)| *known == reader) {
                    seen.push((reader, certain && is_clear));
                }
            }
        }
        if !has_code {
            // It is read by code outside the package, or as its module loads.
            self.keep(&definition.module(), source, false);
        }
    }

    /// Each with whether it surely means this value.
    fn readers(&self, value: &Definition) -> Vec<(Definition, bool)> {
        let name = value.short_name();
        let namesakes = self.catalog.named(name);
        let is_unique = namesakes.iter().all(|other| other.file == value.file);
        let mut readers = self.catalog.mentioning(name);
        readers.retain(|reader| !reader.is_module());
        // A file that has the name in no definition imports it under another.
        let renames = |module: &&Definition| {
            !value.name().contains('.')
                && module.file != value.file
                && !readers.iter().any(|reader| reader.file == module.file)
                && module.facts.loads(name)
        };
        let renaming = self.catalog.modules().iter().filter(renames);
        let unnamed: Vec<_> = renaming.flat_map(Definition::neighbours).collect();
        let unnamed = unnamed.into_iter().filter(|it| it.has_code() && !it.is_module());
        // A plain value of that name may be this one, bound again.
        let is_shadowed = |reader: &Definition| {
            reader.file != value.file
                && namesakes.iter().any(|other| other.file == reader.file && other.has_code())
        };
        let named = readers.into_iter().filter(|reader| !is_shadowed(reader)).map(|reader| {
            let is_clear = is_unique || reader.file == value.file;
            (reader, is_clear)
        });
        named.chain(unnamed.map(|reader| (reader, false))).collect()
    }

    /// The classes that it names, directly or not. Its bases are among them.
    fn bases(&self, class: &Definition) -> Vec<Definition> {
        let (mut found, mut next) = (vec![class.clone()], 0);
        while let Some(current) = found.get(next).cloned() {
            next += 1;
            let others = current.mentions().filter(|name| *name != current.short_name());
            for base in others.flat_map(|name| self.catalog.named(name)) {
                if base.is_class() && !found.contains(base) {
                    found.push(base.clone());
                }
            }
        }
        found.split_off(1)
    }

    /// False if the definition has no code of its own.
    fn add_code(&mut self, definition: &Definition, source: &TargetSource, certain: bool) -> bool {
        if let Owner::Function(_) = definition.owner {
            self.keep(definition, source, certain && !definition.is_module());
            return true;
        }
        let mut methods = definition.inner();
        methods.retain(|inner| !inner.functions().is_empty());
        // What the fix changed in a class itself is its bases or decorators, not any one method.
        let each_is_certain = certain && !matches!(source, TargetSource::Fix { .. });
        methods.iter().for_each(|method| self.keep(method, source, each_is_certain));
        let bases = if definition.is_class() { self.bases(definition) } else { Vec::new() };
        let inherited = bases.iter().flat_map(Definition::inner).filter(Definition::has_code);
        inherited.for_each(|method| self.keep(&method, source, false));
        let has_functions = !definition.functions().is_empty();
        if has_functions {
            self.keep(definition, source, certain);
        }
        has_functions || (definition.is_class() && !methods.is_empty())
    }

    fn keep(&mut self, definition: &Definition, source: &TargetSource, certain: bool) {
        match self.chosen.iter_mut().find(|chosen| chosen.definition == *definition) {
            Some(chosen) => {
                chosen.certain |= certain;
                if !chosen.sources.contains(source) {
                    chosen.sources.push(source.clone());
                }
            }
            None => self.chosen.push(Chosen {
                definition: definition.clone(),
                sources: vec![source.clone()],
                certain,
            }),
        }
    }
}
